//! Code objects, their metadata, and bundles of them.

use std::sync::LazyLock;

use codeobj::{CodeObject, Target, limits};
use testkit::DeviceCode;
use zerocopy::IntoBytes;

use super::{Parser, allocation};

/// Has arguments of several kinds, local memory, scratch, a variable, a relocation and a `printf` format.
const SOURCE: &str = r#"
    global int *global cursor = 0, *global *global link = &cursor;
    __attribute__((reqd_work_group_size(64, 1, 1), vec_type_hint(int2)))
    kernel void first(global int *restrict out, local float4 *shared, int n, read_only image2d_t image) {
        volatile int stack[100];
        stack[n] = **link;
        out[get_global_id(0)] = stack[out[0]] + shared[n].x;
    }
    __attribute__((used)) global char *__printf_alloc(uint bytes) { return (global char *)4096; }
    kernel void second(constant int *n) { printf("%d:%s\n", *n, "text"); }
"#;

pub const CODE_OBJECT: Parser = Parser {
    samples: || {
        let version_4 = sample().flag("-mcode-object-version=4").build("gfx90a:xnack+");
        vec![version_4, sample().build("gfx1100"), sample().build("gfx12-generic")]
    },
    check: check_code_object,
};

/// The input is the note of a code object that is otherwise whole.
pub const METADATA: Parser =
    Parser { samples: || vec![HOST.note().to_vec()], check: |note| check_code_object(&HOST.with_note(note)) };

pub const BUNDLE: Parser = Parser {
    samples: || {
        let entries = ["gfx90a", "gfx11-generic"].map(|target| (target, sample().build(target)));
        [None, Some(1), Some(2), Some(3)].map(|version| testkit::bundle(&entries, version)).into()
    },
    check: |file| {
        let expanded = if file.starts_with(b"CCOB") { limits::decompressed_size(file.len()) } else { 0 };
        let budget = budget(file) + 3 * expanded as usize;
        let device =
            Target { chip: gfx_chip::Chip::by_name("gfx1100").unwrap(), xnack: false, sramecc: false };
        let all = allocation::within(budget, || CodeObject::parse_all(file)).unwrap_or_default();
        all.iter().flatten().for_each(check_promises);
        let Ok(best) = allocation::within(budget, || CodeObject::select(file, device)) else { return false };
        assert!(all.iter().flatten().any(|object| object.bytes() == best.bytes()));
        true
    },
};

fn sample() -> DeviceCode {
    DeviceCode::opencl(SOURCE).flag("-cl-kernel-arg-info")
}

/// A list that doubles as it grows holds three times its items for a moment, and an item can be larger than its text.
fn budget(file: &[u8]) -> usize {
    4096 + 16 * file.len()
}

fn check_code_object(file: &[u8]) -> bool {
    allocation::within(budget(file), || CodeObject::parse(file)).inspect(check_promises).is_ok()
}

fn check_promises(object: &CodeObject<'_>) {
    let size = object.image_size() as u64;
    assert!(object.contents().symbols().iter().all(|symbol| symbol.offset + symbol.size <= size));
    for kernel in object.contents().kernels() {
        let entry = kernel.descriptor.entry(kernel.descriptor_offset);
        assert!(kernel.descriptor_offset % 64 == 0 && entry % 256 == 0 && entry < size);
        let explicit = kernel.arguments.iter().map(|argument| (argument.offset, argument.size));
        let hidden = kernel.hidden_arguments.iter().map(|hidden| (hidden.offset, hidden.kind.size()));
        let end = explicit.chain(hidden).fold(0, |end, (offset, size)| {
            assert!(offset >= end);
            offset + size
        });
        assert!(end <= kernel.kernarg_size && kernel.kernarg_size <= limits::KERNARG_SIZE);
    }
    // A huge zero-filled variable is legal, but slow to write out.
    if size < 1 << 20 {
        let mut image = vec![0; object.image_size()];
        object.write_image(1 << 40, &mut image).unwrap();
        for kernel in object.contents().kernels() {
            assert!(image[kernel.descriptor_offset as usize..].starts_with(kernel.descriptor.as_bytes()));
        }
    }
}

static HOST: LazyLock<NoteHost> = LazyLock::new(|| NoteHost::new(sample().build("gfx1100")));

/// A code object, and the place of the program header of its one note.
struct NoteHost {
    file: Vec<u8>,
    header: usize,
}

impl NoteHost {
    /// Three words and the name `AMDGPU`.
    const NOTE_HEAD: usize = 20;

    fn new(file: Vec<u8>) -> Self {
        let header = (64..).step_by(56).find(|&at| file[at..].starts_with(&[4, 0, 0, 0])).unwrap();
        Self { file, header }
    }

    fn word(&self, at: usize) -> usize {
        u32::from_le_bytes(*self.file[at..].first_chunk().unwrap()) as usize
    }

    fn start(&self) -> usize {
        self.word(self.header + 8)
    }

    fn note(&self) -> &[u8] {
        &self.file[self.start() + Self::NOTE_HEAD..][..self.word(self.start() + 4)]
    }

    fn with_note(&self, note: &[u8]) -> Vec<u8> {
        let mut file = [&self.file, &self.file[self.start()..][..Self::NOTE_HEAD], note].concat();
        let (start, size) = (self.file.len(), (Self::NOTE_HEAD + note.len()).next_multiple_of(4));
        file.resize(start + size, 0);
        for (at, value) in [(self.header + 8, start), (self.header + 32, size), (start + 4, note.len())] {
            file[at..][..4].copy_from_slice(&(value as u32).to_le_bytes());
        }
        file
    }
}
