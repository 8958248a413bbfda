//! The loaded image.

use codeobj::{CodeObject, Error};
use testkit::DeviceCode;
use zerocopy::IntoBytes;

use crate::{device, first_relocation, patched, read_u64, sample};

const BASE: u64 = 0x7f12_3456_7000;

fn load(object: &CodeObject<'_>) -> Vec<u8> {
    let mut image = vec![0xaa; object.image_size()];
    object.write_image(BASE, &mut image).unwrap();
    image
}

#[test]
fn the_image_holds_code_descriptor_and_relocated_data() {
    let file = sample().build("gfx1100");
    let object = CodeObject::parse(&file).unwrap();
    let (image, contents) = (load(&object), object.contents());
    let kernel = contents.kernel("sample").unwrap();
    assert!(image[kernel.descriptor_offset as usize..].starts_with(kernel.descriptor.as_bytes()));
    let entry = kernel.descriptor.entry(kernel.descriptor_offset);
    assert!(image[entry as usize..].starts_with(&testkit::text_section(&file)));

    let (table, cursor) = (contents.symbol("table").unwrap(), contents.symbol("cursor").unwrap());
    assert_eq!(&image[table.offset as usize..][..table.size as usize], [1, 2, 3, 4].as_bytes());
    assert_eq!(read_u64(&image, cursor.offset as usize), BASE + table.offset + 8);

    let mut over_zeros = vec![0; image.len()];
    object.write_image(BASE, &mut over_zeros).unwrap();
    assert!(over_zeros == image, "every byte is written");
}

#[test]
fn zero_filled_variables_take_room_only_in_the_image() {
    let file =
        DeviceCode::hip("__device__ char big[1 << 20]; __global__ void k() { big[5] = 1; }").build("gfx1100");
    let object = CodeObject::parse(&file).unwrap();
    let big = object.contents().symbol("big").unwrap();
    assert!(file.len() < 1 << 16 && big.size == 1 << 20);
    assert!(load(&object)[big.offset as usize..][..1 << 20].iter().all(|&byte| byte == 0));
}

const POINTERS: &str = r#"
    #pragma GCC visibility push(default)
    int target[4] = {1};
    extern __attribute__((weak)) int optional;
    int *pointer = &target[3], *optional_pointer = &optional;
    __attribute__((amdgpu_kernel)) void k(void) {}
"#;

#[test]
fn relocations_against_symbols() {
    let file = DeviceCode::c(POINTERS).build("gfx1100");
    let word = |file: &[u8], name| {
        let object = CodeObject::parse(file).unwrap();
        read_u64(&load(&object), object.contents().symbol(name).unwrap().offset as usize)
    };
    let address = BASE + CodeObject::parse(&file).unwrap().contents().symbol("target").unwrap().offset + 12;
    assert_eq!((word(&file, "pointer"), word(&file, "optional_pointer")), (address, 0));

    // lld makes no 32-bit dynamic relocations, so retype both records.
    let types = first_relocation(&file) + 8;
    for (kind, expected) in
        [(0, 0), (1, address & 0xffff_ffff), (2, address >> 32), (6, address & 0xffff_ffff)]
    {
        let retyped = patched(&patched(&file, types, &[kind]), types + 24, &[kind]);
        assert_eq!(word(&retyped, "pointer"), expected, "type {kind}");
    }
    assert_eq!(CodeObject::parse(&patched(&file, types, &[5])).unwrap_err(), Error::UnsupportedRelocation(5));
}

#[test]
fn an_undefined_symbol_is_named() {
    let source = POINTERS.replace("__attribute__((weak))", "");
    let file = DeviceCode::c(&source).flag("-Wl,-z,undefs").build("gfx1100");
    assert_eq!(CodeObject::parse(&file).unwrap_err(), Error::UndefinedSymbol("optional".into()));
}

#[test]
fn a_file_can_have_any_alignment() {
    let bundle = sample().build_bundle(&["gfx1100"]);
    let expected = load(&CodeObject::select(&bundle, device("gfx1100")).unwrap());
    for shift in 1..8 {
        let shifted = [&[0; 8][..shift], &bundle].concat();
        assert!(load(&CodeObject::select(&shifted[shift..], device("gfx1100")).unwrap()) == expected);
    }
}

#[test]
fn a_bad_base_or_a_short_buffer_is_refused() {
    let file = sample().build("gfx1100");
    let object = CodeObject::parse(&file).unwrap();
    let mut image = vec![0; object.image_size()];
    for base in [BASE + 256, !0xfff] {
        assert_eq!(object.write_image(base, &mut image), Err(Error::BadBase(base)));
    }
    assert_eq!(object.write_image(BASE, &mut image[1..]), Err(Error::BufferTooSmall(object.image_size())));
}
