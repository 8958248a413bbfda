//! The size of the memory into which the GPU saves a preempted queue's waves.
//!
//! From Linux 6.12 the kernel refuses any size but its own (`kfd_queue_ctx_save_restore_size` in
//! `kfd_queue.c`), and before that a small one is overrun.

use gfx_chip::{Chip, Generation};

use crate::uapi::{PAGE_SIZE, SaveAreaHeader};
use crate::{Error, Node};

const SGPR_BYTES_PER_CU: u64 = 0x4000;
const HARDWARE_REGISTER_BYTES_PER_CU: u64 = 0x1000;
const DEBUGGER_BYTES_PER_WAVE: u64 = 32;
/// What the first kernels that check the size assume for gfx1151, which has more.
const UNDERSTATED_VGPR_BYTES: u32 = 0x4_0000;

/// The sizes of a compute queue's save area. The areas of all XCCs come first, then their debugger parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SaveArea {
    /// One XCC's area, its control stack included.
    pub bytes_per_xcc: u32,
    /// The control stack, at the start of each area.
    pub control_stack_bytes: u32,
    /// One XCC's part for a debugger.
    pub debugger_bytes_per_xcc: u32,
    /// The count of XCCs.
    pub xccs: u32,
}

impl SaveArea {
    /// The sizes that the kernel states or, where it does not, those that the chip needs.
    pub fn new(node: &Node, chip: &Chip) -> Result<Self, Error> {
        let mut area = Self::computed(node, chip, chip.vgpr_bytes_per_cu)?;
        if let Some(stated) = node.stated_save_area {
            (area.bytes_per_xcc, area.control_stack_bytes) = stated;
        }
        // The header holds offsets across all the areas in 32 bits.
        u32::try_from(area.total_bytes()).map(|_| area).map_err(|_| Error::BadTopology("cwsr_size"))
    }

    /// The too small area that some kernels demand for this node, if there are such kernels.
    pub(crate) fn understated(node: &Node, chip: &Chip) -> Option<Self> {
        let affected = chip.name == "gfx1151" && node.stated_save_area.is_none();
        Self::computed(node, chip, UNDERSTATED_VGPR_BYTES).ok().filter(|_| affected)
    }

    fn computed(node: &Node, chip: &Chip, vgpr_bytes_per_cu: u32) -> Result<Self, Error> {
        let pages = |bytes: u64| bytes.next_multiple_of(PAGE_SIZE as u64);
        let cus = u64::from(node.compute_units / node.xccs);
        let (waves, stack_bytes_per_wave) = match chip.generation {
            Generation::Gfx9 => ((cus * 40).min(u64::from(node.shader_engines) * 512), 8),
            _ => (cus * 32, 12),
        };
        let mut stack = pages(size_of::<SaveAreaHeader>() as u64 + 8 + waves * stack_bytes_per_wave);
        if matches!(chip.generation, Generation::Gfx10_1 | Generation::Gfx10_3) {
            stack = stack.min(0x7000);
        }
        let per_cu = u64::from(vgpr_bytes_per_cu)
            + u64::from(chip.max_lds_per_group)
            + SGPR_BYTES_PER_CU
            + HARDWARE_REGISTER_BYTES_PER_CU;
        let narrow = |bytes: u64| u32::try_from(bytes).map_err(|_| Error::BadTopology("simd_count"));
        Ok(Self {
            bytes_per_xcc: narrow(stack + pages(cus * per_cu))?,
            control_stack_bytes: narrow(stack)?,
            debugger_bytes_per_xcc: narrow((waves * DEBUGGER_BYTES_PER_WAVE).next_multiple_of(64))?,
            xccs: node.xccs,
        })
    }

    /// The size of the whole mapping.
    pub fn total_bytes(&self) -> usize {
        let per_xcc = self.bytes_per_xcc as usize + self.debugger_bytes_per_xcc as usize;
        (per_xcc * self.xccs as usize).next_multiple_of(PAGE_SIZE)
    }

    /// Each XCC's header and its offset, for a queue whose errors go to `payload` and set `event_id`.
    pub(crate) fn headers(
        self,
        payload: u64,
        event_id: u32,
    ) -> impl Iterator<Item = (usize, SaveAreaHeader)> {
        (0..self.xccs).map(move |xcc| {
            let header = SaveAreaHeader {
                debug_offset: (self.xccs - xcc) * self.bytes_per_xcc,
                debug_size: self.debugger_bytes_per_xcc * self.xccs,
                err_payload_addr: payload,
                err_event_id: event_id,
                ..SaveAreaHeader::default()
            };
            ((xcc * self.bytes_per_xcc) as usize, header)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn area(chip: &str, compute_units: u32, shader_engines: u32, xccs: u32) -> SaveArea {
        let node = Node { compute_units, shader_engines, xccs, ..Node::default() };
        SaveArea::new(&node, Chip::by_name(chip).unwrap()).unwrap()
    }

    /// The figures are from traces of real machines: ROCm/rocm-systems pull request 11299 and tinygrad
    /// issue 9363.
    #[test]
    fn sizes_match_real_machines() {
        let gfx1012 = area("gfx1012", 20, 1, 1);
        assert_eq!((gfx1012.bytes_per_xcc, gfx1012.total_bytes()), (0x6a_6000, 0x6a_b000));
        assert_eq!(area("gfx1030", 80, 4, 1).total_bytes(), 0x1aa_b000);
    }

    /// The figures are what ROCr 6.3.3 passes to `CREATE_QUEUE`.
    #[test]
    fn sizes_match_rocr() {
        for (area, control_stack, bytes) in [
            (area("gfx90a", 104, 8, 1), 0x9000, 0x3c9_1000),
            (area("gfx942", 304, 32, 8), 0x3000, 0x162_1000),
            (area("gfx1030", 80, 4, 1), 0x7000, 0x1a9_7000),
            (area("gfx1100", 96, 6, 1), 0xa000, 0x2be_a000),
            (area("gfx1201", 64, 4, 1), 0x7000, 0x1d4_7000),
        ] {
            assert_eq!((area.control_stack_bytes, area.bytes_per_xcc), (control_stack, bytes));
        }
    }

    #[test]
    fn every_xcc_points_at_the_one_debugger_part() {
        let area = area("gfx942", 304, 32, 8);
        assert_eq!(area.headers(0, 0).count(), 8);
        for (offset, header) in area.headers(0, 0) {
            assert_eq!(offset + header.debug_offset as usize, 8 * 0x162_1000);
        }
    }
}
