//! The texture unit: "Vector Memory Image Instructions" in AMD's instruction set manuals.
//!
//! It knows only the descriptors' bits. So it shares no table and no code with the driver that writes them.

mod cube;
mod filter;
mod format;
mod instruction;
mod sampler;
mod surface;

pub use filter::{Fetch, Sample};
pub use format::Format;
pub use instruction::{Data, Dimension, FormattedAccess, ImageAccess, Lod, Operation};
pub use sampler::Sampler;
pub use surface::Surface;

use crate::Rule;
use crate::memory::Fault;

/// Four channels, as floats or as integers.
pub type Texel = [u32; 4];

/// A descriptor's bits. Reading a field clears it, so that what nobody understood is left.
struct Bits([u128; 2]);

impl Bits {
    fn new(words: &[u32]) -> Self {
        let half =
            |n: usize| words.iter().skip(4 * n).take(4).rfold(0, |all, &word| all << 32 | u128::from(word));
        Self([half(0), half(1)])
    }

    fn take(&mut self, (first, width): (u32, u32)) -> u64 {
        let (half, mask) = (&mut self.0[first as usize / 128], ((1 << width) - 1) << (first % 128));
        let field = (*half & mask) >> (first % 128);
        *half &= !mask;
        field as u64
    }

    fn finish(self, name: &str) -> Result<(), Fault> {
        match (0..2).find(|&half| self.0[half] != 0) {
            Some(half) => {
                let bit = 128 * half as u32 + self.0[half].trailing_zeros();
                Err(refusal(format!("bit {bit} of the {name} is reserved, or is not emulated")))
            }
            None => Ok(()),
        }
    }
}

pub fn refusal(detail: String) -> Fault {
    Fault::rule(Rule::ImageDescriptor, detail)
}
