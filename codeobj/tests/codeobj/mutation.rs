//! Seeded random damage: whatever is accepted keeps the crate's promises, and nothing costs much memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use codeobj::CodeObject;
use fastrand::Rng;
use zerocopy::IntoBytes;

use crate::{device, sample, zlib_version_1};

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().wrapping_add(layout.size()));
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `alloc` got the block from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn mutate(rng: &mut Rng, file: &mut [u8]) {
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..file.len() - 8);
        match rng.u8(..5) {
            0 => file[at] ^= 1 << rng.u8(..8),
            1 => file[at] = rng.u8(..),
            2 => file[at..at + rng.usize(1..=8)].fill([0, 0xff][rng.usize(..2)]),
            3 => file[at & !7..][..8].copy_from_slice(&(rng.u64(..) >> rng.u8(..64)).to_le_bytes()),
            _ => file.copy_within(at..at + 8, rng.usize(..=at)),
        }
    }
}

fn check_promises(object: &CodeObject<'_>) {
    let mut image = vec![0; object.image_size()];
    object.write_image(1 << 40, &mut image).unwrap();
    for symbol in object.contents().symbols() {
        assert!(symbol.offset + symbol.size <= image.len() as u64);
    }
    for kernel in object.contents().kernels() {
        assert!(image[kernel.descriptor_offset as usize..].starts_with(kernel.descriptor.as_bytes()));
        let entry = kernel.descriptor.entry(kernel.descriptor_offset);
        assert!(kernel.descriptor_offset % 64 == 0 && entry % 256 == 0 && entry < image.len() as u64);
        let explicit = kernel.arguments.iter().map(|argument| (argument.offset, argument.size));
        let hidden = kernel.hidden_arguments.iter().map(|hidden| (hidden.offset, hidden.kind.size()));
        let end = explicit.chain(hidden).fold(0, |end, (offset, size)| {
            assert!(offset >= end);
            offset + size
        });
        assert!(end <= kernel.kernarg_size);
    }
}

fn fuzz(file: &[u8], rounds: u64, most_bytes: usize) -> u64 {
    let mut accepted = 0;
    for seed in 0..rounds {
        let mut damaged = file.to_vec();
        mutate(&mut Rng::with_seed(seed), &mut damaged);
        ALLOCATED.set(0);
        let result = CodeObject::select(&damaged, device("gfx1100"));
        assert!(ALLOCATED.get() <= most_bytes, "seed {seed} allocated {} bytes", ALLOCATED.get());
        // Two changes can agree on a huge zero-filled variable, which is legal but slow to write out.
        if let Some(object) = result.ok().filter(|object| object.image_size() < 1 << 26) {
            check_promises(&object);
            accepted += 1;
        }
    }
    accepted
}

#[test]
fn code_objects_and_plain_bundles() {
    let version_4 = sample().flag("-mcode-object-version=4").build("gfx1100");
    for file in [version_4, sample().build_bundle(&["gfx11-generic"])] {
        let accepted = fuzz(&file, 15_000, 2 * file.len());
        assert!((1000..14_000).contains(&accepted), "{accepted} were accepted");
    }
}

#[test]
fn compressed_bundles() {
    let entries = [("gfx1100", sample().build("gfx1100"))];
    let zstd = testkit::bundle(&entries, Some(2));
    for file in [zlib_version_1(&testkit::bundle(&entries, None), &zstd), zstd] {
        // A few changes leave the bytes as they were, or touch only padding bits.
        assert!(fuzz(&file, 1000, 4 << 20) < 50);
    }
}
