//! What must hold of each parser, whatever its input. The fuzz targets use this too.

mod allocation;
mod code;
mod options;
mod printf;
mod topology;

pub use code::{BUNDLE, CODE_OBJECT, METADATA};
pub use options::OPTIONS;
pub use printf::PRINTF;
pub use topology::TOPOLOGY;

pub struct Parser {
    /// Good inputs, to damage.
    pub samples: fn() -> Vec<Vec<u8>>,
    /// Panics if a promise is broken, and says whether the input was accepted.
    pub check: fn(&[u8]) -> bool,
}
