//! Reads what clang builds, whole and damaged.

mod damage;
mod image;
mod kernels;
mod targets;

use codeobj::Target;
use gfx_chip::Chip;
use testkit::DeviceCode;

/// Has arguments of several kinds, local memory, scratch, a variable and a relocation.
const SAMPLE: &str = "
    global int table[4] = {1, 2, 3, 4};
    global int *global cursor = &table[2];
    kernel void sample(global int *out, local float4 *shared, int n) {
        local int tile[64];
        volatile int stack[100];
        stack[n] = *cursor++;
        tile[get_local_id(0)] = stack[out[0]];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = tile[n] + shared[n].x + table[n];
    }
";

fn sample() -> DeviceCode {
    DeviceCode::opencl(SAMPLE)
}

/// A device from a target id such as `gfx90a:xnack+`. Features that are not named are off.
fn device(id: &str) -> Target {
    let chip = Chip::by_name(id.split(':').next().unwrap()).unwrap();
    Target { chip, xnack: id.contains("xnack+"), sramecc: id.contains("sramecc+") }
}

fn find(bytes: &[u8], part: &[u8]) -> usize {
    bytes.windows(part.len()).position(|window| window == part).expect("the bytes are in the file")
}

fn read_u64(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..][..8].try_into().unwrap())
}

/// A copy of `bytes` with `new` written at `at`.
fn patched(bytes: &[u8], at: usize, new: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[at..][..new.len()].copy_from_slice(new);
    bytes
}

/// The places of the section headers with an ELF type.
fn section_headers(elf: &[u8], kind: u8) -> impl Iterator<Item = usize> {
    let first = read_u64(elf, 40) as usize;
    (0..usize::from(elf[60]))
        .map(move |n| first + 64 * n)
        .filter(move |&at| elf[at + 4..at + 8] == [kind, 0, 0, 0])
}

/// The place of the first dynamic relocation.
fn first_relocation(elf: &[u8]) -> usize {
    read_u64(elf, section_headers(elf, 4).next().unwrap() + 24) as usize
}
