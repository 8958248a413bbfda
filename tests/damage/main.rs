//! Seeded random damage to the input of each parser. `scripts/fuzz` makes the same checks for longer.

mod parsers;

use fastrand::Rng;
use parsers::Parser;

fn damage(rng: &mut Rng, input: &mut Vec<u8>) {
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..input.len() - 8);
        match rng.u8(..7) {
            0 => input[at] ^= 1 << rng.u8(..8),
            1 => input[at] = rng.u8(..),
            2 => input[at..at + rng.usize(1..=8)].fill([0, 0xff, b'0', b'9'][rng.usize(..4)]),
            3 => input[at & !7..][..8].copy_from_slice(&(rng.u64(..) >> rng.u8(..64)).to_le_bytes()),
            4 => input.copy_within(at..at + 8, rng.usize(..=at)),
            5 => drop(input.drain(at..at + rng.usize(1..=8))),
            _ => drop(input.splice(at..at, (rng.u64(..) >> rng.u8(..64)).to_string().into_bytes())),
        }
    }
}

fn survives(parser: &Parser, rounds: u64) {
    let mut accepted = 0;
    let samples = (parser.samples)();
    for (index, sample) in samples.iter().enumerate() {
        assert!((parser.check)(sample), "sample {index} is refused");
        for seed in 0..rounds {
            let mut input = sample.clone();
            damage(&mut Rng::with_seed(seed), &mut input);
            let outcome = std::panic::catch_unwind(|| (parser.check)(&input));
            accepted += u64::from(outcome.unwrap_or_else(|_| panic!("with sample {index} and seed {seed}")));
        }
    }
    // Otherwise the damage or the checks have stopped reaching one side.
    assert!((rounds / 100..rounds * samples.len() as u64).contains(&accepted), "{accepted} were accepted");
}

#[test]
fn code_objects() {
    survives(&parsers::CODE_OBJECT, 4000);
}

#[test]
fn metadata() {
    survives(&parsers::METADATA, 5000);
}

#[test]
fn bundles() {
    survives(&parsers::BUNDLE, 300);
}

#[test]
fn topology() {
    survives(&parsers::TOPOLOGY, 3000);
}

#[test]
fn printf_buffers() {
    survives(&parsers::PRINTF, 200);
}

#[test]
fn build_options() {
    survives(&parsers::OPTIONS, 3000);
}
