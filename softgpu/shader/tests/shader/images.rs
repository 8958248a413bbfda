//! The texture unit, with descriptors that are written out by hand from AMD's manual.

use softgpu_shader::Rule;

use crate::assembly::{Program, STORE_V1};

/// An image of 64 x 2 unsigned words, after its address.
const IMAGE: [u32; 7] = [20 << 20 | 3 << 30, 15 | 1 << 14, 9 << 28 | 0xfac, 0, 0, 0, 0];
const LOAD: &str = "image_load v1, v[2:3], s[8:15] dmask:1 dim:SQ_RSRC_IMG_2D";
const SAMPLE: &str = "image_sample_lz v1, v[2:3], s[8:15], s[16:19] dmask:1 dim:SQ_RSRC_IMG_2D";

/// Each lane reads at (lane, 1) of an image whose texels count up, with a sampler of zeros. `flips` are bits of
/// the descriptors, which lie one after the other.
fn reading(instruction: &str, flips: &[usize]) -> Program {
    let mut program = Program::new("");
    let address = program.rig.upload(&Vec::from_iter(0..256u32)) >> 8;
    let mut words = [&[address as u32][..], &IMAGE, &[0; 4]].concat();
    words[1] |= (address >> 32) as u32;
    flips.iter().for_each(|bit| words[bit / 32] ^= 1 << (bit % 32));
    let moves: String = words.iter().zip(8..).map(|(word, n)| format!("s_mov_b32 s{n}, {word}\n")).collect();
    let mut program = Program::new(&format!(
        "{moves} v_mov_b32 v2, v0\n v_mov_b32 v3, 1\n {instruction}\n s_waitcnt vmcnt(0)\n {STORE_V1}"
    ));
    // Every rig places its allocations alike.
    assert_eq!(program.rig.upload(&Vec::from_iter(0..256u32)) >> 8, address);
    program
}

#[test]
fn rows_lie_as_far_apart_as_the_descriptor_says() {
    assert_eq!(reading(LOAD, &[]).results(), Vec::from_iter(64..96));
    let pitch_of_128 = Vec::from_iter(128..135);
    assert_eq!(reading(LOAD, &pitch_of_128).results(), Vec::from_iter(128..160));
}

#[test]
fn a_descriptor_that_hardware_would_misread_is_refused() {
    reading(SAMPLE, &[]).run().unwrap();
    for (instruction, flips) in [
        // No format, a reserved selector, tiles, a 1D type, a reserved bit and a level beyond the last.
        (LOAD, &[54, 56][..]),
        (LOAD, &[97, 98]),
        (LOAD, &[116]),
        (LOAD, &[124]),
        (LOAD, &[95]),
        (LOAD, &[112]),
        // A pitch of 65, and an anisotropic sampler.
        (LOAD, &[134]),
        (SAMPLE, &[256 + 9]),
    ] {
        reading(instruction, flips).breaks(Rule::ImageDescriptor);
    }
    reading(&format!("{LOAD}\n v_mov_b32 v4, v1"), &[]).breaks(Rule::LoadOutstanding);
}
