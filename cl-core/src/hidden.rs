//! The arguments that the runtime passes behind a kernel's own. LLVM's `AMDGPUUsage` and its metadata give
//! their places, which a code-object version fixes.

use core::mem::offset_of;
use core::ptr::NonNull;

use codeobj::HiddenKind;

use crate::LaunchProblem;
use crate::engine::Engine;
use crate::grid::Shape;

/// The block of version 4, whose kernels read their sizes from the packet.
#[repr(C)]
struct Version4 {
    offset: [u64; 3],
    /// Printf or host calls, default queue, completion action, multi-grid state.
    services: [u64; 4],
}

/// The start of the block of versions 5 and 6.
#[repr(C)]
struct Version5 {
    whole_groups: [u32; 3],
    group: [u16; 3],
    remainder: [u16; 3],
    reserved: [u64; 2],
    offset: [u64; 3],
    dimensions: u64,
    /// Printf, host calls, multi-grid state, heap, default queue, completion action.
    services: [u64; 6],
    dynamic_local_bytes: u32,
}

/// The end of that block, which few kernels read.
#[repr(C)]
struct Version5Tail {
    private_base: u32,
    shared_base: u32,
    queue: u64,
}

const TAIL_OFFSET: usize = 192;

/// Which block a kernel takes, and where in its arguments.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Hidden {
    start: u32,
    has_version_4: bool,
    has_version_5: bool,
    has_tail: bool,
}

impl Hidden {
    pub fn of(
        kernel: &codeobj::Kernel,
        version: u32,
        host_calls_are_printf: bool,
        enqueues: bool,
        has_regions: bool,
    ) -> Result<Self, LaunchProblem> {
        let lists = |kind| kernel.hidden_arguments.iter().any(|argument| argument.kind == kind);
        // Where the compiler cannot see what a kernel calls, as at -O0, it lists every service. Those are null.
        let is_guess = lists(HiddenKind::MultigridSync);
        let services = [
            (lists(HiddenKind::HostcallBuffer) && !host_calls_are_printf, "calls to the host"),
            (lists(HiddenKind::Heap) && !has_regions, "a device heap"),
            (lists(HiddenKind::DefaultQueue) && !enqueues, "another runtime's device enqueue"),
        ];
        if let Some((_, service)) = services.into_iter().find(|&(is_missing, _)| !is_guess && is_missing) {
            return Err(LaunchProblem::Unsupported(service));
        }

        let mut starts = kernel.hidden_arguments.iter().map(|argument| {
            let place = if version == 4 {
                place_in_version_4(argument.kind)?
            } else {
                place_in_version_5(argument.kind)
            };
            argument.offset.checked_sub(place as u32)
        });
        let Some(first) = starts.next() else { return Ok(Self::default()) };
        let own_end =
            kernel.arguments.iter().map(|argument| argument.offset + argument.size).max().unwrap_or(0);
        let start = first
            .filter(|&start| start >= own_end && starts.all(|other| other == first))
            .ok_or(LaunchProblem::Unsupported("hidden arguments in places of its own"))?;
        let has_tail =
            [HiddenKind::PrivateBase, HiddenKind::SharedBase, HiddenKind::QueuePtr].into_iter().any(lists);
        Ok(Self { start, has_version_4: version == 4, has_version_5: version != 4, has_tail })
    }

    /// The end of what [`write`](Self::write) writes.
    pub fn end(self) -> usize {
        let version_5 = usize::from(self.has_version_5) * (TAIL_OFFSET + size_of::<Version5Tail>());
        self.start as usize + usize::from(self.has_version_4) * size_of::<Version4>() + version_5
    }

    /// # Safety
    ///
    /// `arguments` can be written up to [`end`](Self::end).
    #[inline(always)]
    pub unsafe fn write(
        &self,
        arguments: NonNull<u8>,
        shape: &Shape,
        dynamic_local_bytes: u32,
        [printf, regions, log, task]: [u64; 4],
        engine: &Engine,
    ) {
        let halves = |[x, y, z]: [u32; 3]| [x as u16, y as u16, z as u16];
        if self.has_version_5 {
            let block = Version5 {
                whole_groups: shape.whole_groups,
                group: halves(shape.group),
                remainder: halves(shape.remainder),
                reserved: [0; 2],
                offset: shape.offset,
                dimensions: shape.dimensions.into(),
                services: [printf, printf, 0, regions, log, task],
                dynamic_local_bytes,
            };
            // SAFETY: the block ends before its tail starts.
            unsafe { arguments.add(self.start as usize).cast().write_unaligned(block) };
            if self.has_tail {
                let apertures = engine.context.gpu.apertures();
                let tail = Version5Tail {
                    private_base: (apertures.scratch_base >> 32) as u32,
                    shared_base: (apertures.lds_base >> 32) as u32,
                    queue: engine.address,
                };
                // SAFETY: the tail ends at `end`.
                unsafe { arguments.add(self.start as usize + TAIL_OFFSET).cast().write_unaligned(tail) };
            }
        } else if self.has_version_4 {
            let block = Version4 { offset: shape.offset, services: [printf, log, task, 0] };
            // SAFETY: the block ends at `end`.
            unsafe { arguments.add(self.start as usize).cast().write_unaligned(block) };
        }
    }
}

fn place_in_version_4(kind: HiddenKind) -> Option<usize> {
    let service = |index: usize| Some(offset_of!(Version4, services) + 8 * index);
    match kind {
        HiddenKind::GlobalOffset(axis) => Some(8 * usize::from(axis)),
        HiddenKind::PrintfBuffer | HiddenKind::HostcallBuffer => service(0),
        HiddenKind::DefaultQueue => service(1),
        HiddenKind::CompletionAction => service(2),
        HiddenKind::MultigridSync => service(3),
        _ => None,
    }
}

fn place_in_version_5(kind: HiddenKind) -> usize {
    let service = |index: usize| offset_of!(Version5, services) + 8 * index;
    let element = |array: usize, axis: u8| array + kind.size() as usize * usize::from(axis);
    match kind {
        HiddenKind::BlockCount(axis) => element(offset_of!(Version5, whole_groups), axis),
        HiddenKind::GroupSize(axis) => element(offset_of!(Version5, group), axis),
        HiddenKind::Remainder(axis) => element(offset_of!(Version5, remainder), axis),
        HiddenKind::GlobalOffset(axis) => element(offset_of!(Version5, offset), axis),
        HiddenKind::GridDims => offset_of!(Version5, dimensions),
        HiddenKind::PrintfBuffer => service(0),
        HiddenKind::HostcallBuffer => service(1),
        HiddenKind::MultigridSync => service(2),
        HiddenKind::Heap => service(3),
        HiddenKind::DefaultQueue => service(4),
        HiddenKind::CompletionAction => service(5),
        HiddenKind::DynamicLdsSize => offset_of!(Version5, dynamic_local_bytes),
        HiddenKind::PrivateBase => TAIL_OFFSET + offset_of!(Version5Tail, private_base),
        HiddenKind::SharedBase => TAIL_OFFSET + offset_of!(Version5Tail, shared_base),
        HiddenKind::QueuePtr => TAIL_OFFSET + offset_of!(Version5Tail, queue),
    }
}
