//! What kernels have executed.

use std::ops::AddAssign;

use crate::decode::{Instruction, ScalarForm};
use crate::step::{Action, Space, Transfer};

/// The kinds of instruction, in the order of [`Counts::by_class`].
pub const CLASSES: [&str; 8] =
    ["scalar", "vector", "branch", "scalar memory", "vector memory", "local memory", "image", "other"];

/// A position in [`CLASSES`].
#[derive(Clone, Copy)]
pub enum Class {
    Scalar,
    Vector,
    Branch,
    ScalarMemory,
    VectorMemory,
    LocalMemory,
    Image,
    Other,
}

impl Class {
    pub fn of(instruction: &Instruction) -> Self {
        use ScalarForm as S;
        match instruction {
            Instruction::Scalar(scalar) => match scalar.form {
                S::Branch(_) | S::SetPc | S::SwapPc | S::Call => Self::Branch,
                S::Barrier
                | S::Arrive { .. }
                | S::End
                | S::Trap
                | S::ReturnFromTrap
                | S::SetHalt
                | S::SendAndHalt => Self::Other,
                _ => Self::Scalar,
            },
            Instruction::ScalarFloat(_)
            | Instruction::GetRegister { .. }
            | Instruction::SetRegister { .. } => Self::Scalar,
            Instruction::Vector(_) | Instruction::Dual(_) => Self::Vector,
            Instruction::ScalarLoad(_) => Self::ScalarMemory,
            Instruction::Transfer(transfer) if transfer.space != Space::Local => Self::VectorMemory,
            Instruction::Transfer(_)
            | Instruction::TransferPair(_)
            | Instruction::Tally(_)
            | Instruction::Crossbar { .. } => Self::LocalMemory,
            Instruction::Image { .. } | Instruction::Formatted { .. } => Self::Image,
            _ => Self::Other,
        }
    }
}

/// Executed instructions, leaving out waits, no-ops, scheduling hints and cache operations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Instructions, counted once for each wave.
    pub wave_instructions: u64,
    /// The same, for each of the [`CLASSES`].
    pub by_class: [u64; CLASSES.len()],
    /// Instructions, counted once for each active lane.
    pub lane_instructions: u64,
    /// Bytes that active lanes read with global, flat, buffer, image and scratch instructions, atomics included.
    pub bytes_loaded: u64,
    /// Bytes that they wrote, likewise.
    pub bytes_stored: u64,
    /// Bytes that active lanes accessed with local memory's own instructions.
    pub local_bytes: u64,
}

impl Counts {
    #[inline(always)]
    pub(crate) fn add_instructions(&mut self, by_class: &[u64; CLASSES.len()]) {
        self.by_class.iter_mut().zip(by_class).for_each(|(total, more)| *total += more);
    }

    #[inline(always)]
    pub(crate) fn add_transfer(&mut self, transfer: &Transfer, lanes: u32) {
        let bytes = u64::from(transfer.action.bytes() * lanes);
        match transfer.action {
            _ if transfer.space == Space::Local => self.local_bytes += bytes,
            Action::Load { .. } => self.bytes_loaded += bytes,
            Action::Store { .. } => self.bytes_stored += bytes,
            Action::Atomic { .. } => {
                self.bytes_loaded += bytes;
                self.bytes_stored += bytes;
            }
        }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.add_instructions(&more.by_class);
        self.wave_instructions += more.wave_instructions;
        self.lane_instructions += more.lane_instructions;
        self.bytes_loaded += more.bytes_loaded;
        self.bytes_stored += more.bytes_stored;
        self.local_bytes += more.local_bytes;
    }
}
