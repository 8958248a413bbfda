//! Each kind of damage has an error that names it.

use codeobj::{CodeObject, Error, KernelDescriptor, KernelProblem};
use testkit::DeviceCode;
use zerocopy::IntoBytes;

use crate::{device, find, first_relocation, patched, read_u64, sample, section_headers};

fn refusal(file: &[u8]) -> Error {
    CodeObject::select(file, device("gfx1100")).unwrap_err()
}

#[track_caller]
fn assert_says(file: &[u8], words: &str) {
    let message = refusal(file).to_string();
    assert!(message.contains(words), "`{message}` does not say `{words}`");
}

/// A copy with the value after the first `key` in the metadata overwritten.
fn with_value(file: &[u8], key: &str, value: &[u8]) -> Vec<u8> {
    patched(file, find(file, key.as_bytes()) + key.len(), value)
}

#[test]
fn files_of_other_kinds() {
    let host_program = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    for file in [&b""[..], b"kernel void k() {}", &host_program] {
        assert_eq!(refusal(file), Error::NotACodeObject);
    }
    assert_eq!(refusal(&sample().flag("-c").build("gfx1100")), Error::NotLinked);
    assert_says(&DeviceCode::assembly("s_endpgm").build("gfx1100"), "no metadata");
    let file = sample().build("gfx1100");
    assert_eq!(refusal(&patched(&file, 8, &[1])), Error::UnsupportedVersion(3));
    assert_eq!(refusal(&patched(&file, 8, &[5])), Error::UnsupportedVersion(7));
    let bitcode = sample().flags(["-c", "-emit-llvm"]).build_bundle(&["gfx1100"]);
    assert_says(&bitcode, "gfx1100 (not a code object)");
}

#[test]
fn every_truncation_is_refused() {
    let entries = [("gfx1100", sample().build("gfx1100"))];
    for file in [&entries[0].1, &testkit::bundle(&entries, None), &testkit::bundle(&entries, Some(3))] {
        for length in 24..file.len() {
            assert!(matches!(refusal(&file[..length]), Error::Damaged(_)), "{length} of {}", file.len());
        }
    }
}

#[test]
fn bad_descriptors() {
    let file = sample().build("gfx1100");
    let good = CodeObject::parse(&file).unwrap().contents().kernels()[0].descriptor;
    type Change = fn(&mut KernelDescriptor);
    let cases: [(Change, &str); 15] = [
        (|d| d.entry_offset += 64, "entry point is not aligned"),
        (|d| d.entry_offset -= 4096, "outside the executable code"),
        (|d| d.entry_offset += 1 << 40, "outside the executable code"),
        (|d| d.group_segment_fixed_size = 4, "local memory size is 256 in the metadata but 4"),
        (|d| d.group_segment_fixed_size = 65540, "more local memory"),
        (|d| d.private_segment_fixed_size += 4, "private memory size"),
        (|d| d.kernarg_size += 8, "kernarg size"),
        (|d| d.properties.set_wave32(false), "wave size is 32 in the metadata but 64"),
        (|d| d.rsrc1.set_vgpr_blocks(32), "more vector registers"),
        (|d| d.rsrc1.set_privileged(true), "only the command processor"),
        (|d| d.rsrc2.set_lds_blocks(1), "only the command processor"),
        (|d| d.rsrc2.set_user_sgpr_count(17), "user SGPRs"),
        (|d| d.rsrc2.set_user_sgpr_count(1), "user SGPRs"),
        (|d| d.rsrc2.set_workitem_id(3), "four work-item ids"),
        (|d| d.kernarg_preload.set_offset(500), "preloading"),
    ];
    for (change, words) in cases {
        let mut descriptor = good;
        change(&mut descriptor);
        let damaged = patched(&file, find(&file, good.as_bytes()), descriptor.as_bytes());
        assert_says(&damaged, "kernel `sample`");
        assert_says(&damaged, words);
    }
    let relabelled_gfx900 = patched(&file, 48, &[0x2c]);
    assert!(CodeObject::parse(&relabelled_gfx900).unwrap_err().to_string().contains("32-lane"));
}

#[test]
fn bad_metadata() {
    let file = sample().build("gfx1100");
    let cases: [(&str, &[u8], &str); 13] = [
        (".offset", &[4], "argument at offset 4 has the wrong size or alignment"),
        (".offset", &[8], "argument at offset 8 overlaps"),
        (".size", &[4], "argument at offset 0 has the wrong size"),
        (".size", &[0xff], "expected a 32-bit unsigned integer"),
        (".pointee_align", &[3], "argument at offset 8 has the wrong size or alignment"),
        (".value_kind", b"\xadG", "unknown kind `Global_buffer`"),
        (".kernarg_segment_size", &[0xcd, 0, 80], "argument at offset 136 overlaps another or lies outside"),
        (".kernarg_segment_align", &[12], "not a power of two"),
        (".max_flat_workgroup_size", &[0xcd, 4, 1], "work-group size"),
        (".vgpr_count", &[127], "vector register count is 127"),
        (".symbol", b"\xa9S", "descriptor is missing"),
        (".symbo", b"L", "expected a kernel's .symbol"),
        ("amdhsa.version", &[0x92, 2], "expected metadata version 1"),
    ];
    for (key, value, words) in cases {
        assert_says(&with_value(&file, key, value), words);
    }
}

#[test]
fn bad_segments_symbols_and_relocations() {
    let file = sample().build("gfx1100");
    let descriptor = CodeObject::parse(&file).unwrap().contents().kernels()[0].descriptor_offset;
    let with = |at: usize, value: u64| patched(&file, at, &value.to_le_bytes());

    let last_load =
        (0..usize::from(file[56])).map(|n| 64 + 56 * n).rfind(|&at| file[at..at + 4] == [1, 0, 0, 0]);
    let last_load = last_load.unwrap();
    assert_says(&with(last_load + 16, 0), "segment overlaps");
    assert_says(&with(last_load + 40, 1 << 30), "larger than their sections");
    assert_says(&with(last_load + 40, 1 << 40), "the image's size");
    assert_says(&with(last_load + 48, 1 << 30), "the image's alignment");

    let symbol_value = find(&file, [descriptor, 64].as_bytes());
    assert_says(&with(symbol_value, descriptor - 4), "descriptor is not aligned");
    assert_says(&with(symbol_value, 1 << 30), "symbol lies outside");

    assert_says(&with(first_relocation(&file), u64::MAX - 3), "relocation lies outside");
    for place in [descriptor - 7, descriptor + 63] {
        let problem = KernelProblem::RelocatedDescriptor;
        assert_eq!(
            refusal(&with(first_relocation(&file), place)),
            Error::Kernel { name: "sample".into(), problem }
        );
    }
    assert_says(&patched(&file, section_headers(&file, 4).next().unwrap() + 4, &[19]), "packed");
}

#[test]
fn bundles_past_the_limits() {
    let entries = [("gfx1100", sample().build("gfx1100"))];
    let (plain, compressed) = (testkit::bundle(&entries, None), testkit::bundle(&entries, Some(3)));
    assert_says(&patched(&plain, 24, &[0xff; 8]), "number of bundle entries");
    assert_says(&patched(&compressed, 16, &(1_u64 << 30).to_le_bytes()), "expanded size");
    let second_entry = 32 + 24 + read_u64(&plain, 48) as usize;
    assert_says(&patched(&plain, 32, &plain[second_entry..][..16]), "overlap");
}

#[test]
fn unknown_keys_are_stepped_over_however_deep() {
    let with_extra = |value: &str| {
        let note = format!(
            r#".section .note, "a", @note
               .long 7, 2f - 1f, 32
               .ascii "AMDGPU\0\0"
            1: .ascii "\203\241x"
               {value}
               .ascii "\256amdhsa.kernels\220\256amdhsa.version\222\1\2"
            2: .p2align 2"#
        );
        DeviceCode::assembly(&note).build("gfx1100")
    };
    let every_width = r#".byte 0xdc,0,9, 0xde,0,1,0xc0,0xff, 0xc4,1,0, 0xda,0,1,65, 0xc7,1,5,0, 0xd5,5,0,0
        .byte 0xca,0,0,0,0, 0xd1,0,0, 0xdd,0,0,0,1,0xc3, 0xcf,0,0,0,0,0,0,0,0"#;
    for value in [every_width, ".fill 1000000, 1, 0x91\n.byte 0"] {
        assert_eq!(CodeObject::parse(&with_extra(value)).unwrap().contents().kernels(), []);
    }
    assert_says(&with_extra(".byte 0xdf, 255, 255, 255, 255"), "expected a whole value");
}
