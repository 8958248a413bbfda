//! Image and formatted-buffer instructions.

use super::Instruction;
use super::decoder::Decoder;
use super::memory::BufferAccess;

impl Decoder<'_> {
    pub(super) fn image(&mut self) -> Option<Instruction> {
        None
    }

    pub(super) fn formatted_buffer(&mut self, _: BufferAccess) -> Option<Instruction> {
        None
    }
}
