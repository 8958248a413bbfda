//! A kernel, with all that a launch needs worked out beforehand.

use alloc::boxed::Box;
use alloc::sync::Arc;
use core::fmt;

use codeobj::{ArgumentKind, HiddenKind};

use crate::grid::GroupRules;
use crate::heap::GRANULE;
use crate::hidden::Hidden;
use crate::history::Resource;
use crate::ring::ARGUMENT_BYTES;
use crate::{Error, LaunchProblem, Program, Result};

/// A work-item's stack, where the compiler cannot bound it. It is the most that AMD's runtime allows.
const DEFAULT_STACK_BYTES: u32 = 16 << 10;
/// Scalar loads may be widened to a cache line.
const ARGUMENT_PADDING: usize = 64;

/// A kernel of a loaded [`Program`], which it keeps loaded.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) program: Program,
    index: usize,
    /// The program's, one pointer nearer.
    pub(crate) code: Arc<Resource>,
    pub(crate) descriptor: u64,
    pub(crate) parameters: Box<[Parameter]>,
    pub(crate) hidden: Hidden,
    pub(crate) argument_bytes: usize,
    /// Whether the arguments can go in a slot of a ring.
    pub(crate) fits_slot: bool,
    pub(crate) prints: bool,
    #[cfg(feature = "profile")]
    pub(crate) has_regions: bool,
    /// What a tracer knows it by.
    pub(crate) subject: u32,
    /// Whether it uses a device queue.
    #[cfg(feature = "device-enqueue")]
    pub(crate) enqueues: bool,
    #[cfg(feature = "device-enqueue")]
    pub(crate) device_queues: crate::device_queue::DeviceQueues,
    pub(crate) groups: GroupRules,
    pub(crate) fixed_local_bytes: u32,
    pub(crate) max_local_bytes: u32,
    pub(crate) private_bytes: u32,
    pub(crate) scratch_per_wave: u64,
    /// The same, or more than any ring has if its arguments fit no slot or it needs a service from the host.
    pub(crate) scratch_in_order: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    pub offset: u32,
    pub size: u32,
    /// For local memory.
    alignment: u32,
    pub kind: ArgumentKind,
}

impl Kernel {
    pub(crate) fn new(program: &Program, index: usize) -> Result<Self> {
        let (facts, code) = (&program.kernels()[index], program.code().clone());
        let lists = |kind| facts.hidden_arguments.iter().any(|argument| argument.kind == kind);
        let enqueues = cfg!(feature = "device-enqueue")
            && lists(HiddenKind::DefaultQueue)
            && program.has_symbol(ockl::enqueue::MARKER);
        let has_regions =
            cfg!(feature = "profile") && lists(HiddenKind::Heap) && program.has_symbol(ockl::regions::MARKER);
        let may_print = lists(HiddenKind::PrintfBuffer);
        let is_marked = may_print && program.version() > 4 && program.has_symbol(ockl::printf::MARKER);
        // The kernels that it enqueues share its buffer.
        let prints = may_print && (!is_marked || enqueues || lists(HiddenKind::HostcallBuffer));
        let hidden = Hidden::of(facts, program.version(), is_marked, enqueues, has_regions)
            .map_err(|problem| Error::Launch { kernel: facts.name.clone(), problem })?;
        let argument_bytes = hidden.end().max(facts.kernarg_size as usize).next_multiple_of(ARGUMENT_PADDING);
        let parameter = |argument: &codeobj::Argument| Parameter {
            offset: argument.offset,
            size: argument.size,
            alignment: facts
                .device_enqueue_symbol
                .as_ref()
                .map_or(argument.pointee_align, |_| ockl::enqueue::LOCAL_ALIGNMENT),
            kind: argument.kind,
        };
        let fits_slot = argument_bytes <= ARGUMENT_BYTES && facts.kernarg_align as usize <= GRANULE;
        let kernel = Self {
            program: program.clone(),
            index,
            descriptor: code.address + facts.descriptor_offset,
            parameters: facts.arguments.iter().map(parameter).collect(),
            hidden,
            argument_bytes,
            fits_slot,
            prints,
            #[cfg(feature = "profile")]
            has_regions,
            subject: 0,
            #[cfg(feature = "device-enqueue")]
            enqueues,
            #[cfg(feature = "device-enqueue")]
            device_queues: Default::default(),
            groups: GroupRules::new(
                facts.max_flat_work_group_size,
                facts.required_work_group_size,
                facts.uniform_work_group_size,
                program.device().chip().max_groups_in_y_and_z,
            ),
            fixed_local_bytes: facts.group_segment_size,
            max_local_bytes: code.context.target.chip.max_lds_per_group,
            private_bytes: 0,
            scratch_per_wave: 0,
            scratch_in_order: if fits_slot && !prints && !enqueues && !has_regions { 0 } else { u64::MAX },
            code,
        };
        let kernel = kernel.with_stack(DEFAULT_STACK_BYTES);
        let tracer = program.device().tracer();
        Ok(Self { subject: tracer.map_or(0, |tracer| tracer.kernel(&kernel)), ..kernel })
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.facts().name
    }

    /// What the code object says of the kernel: arguments, registers, memory and more.
    pub fn facts(&self) -> &codeobj::Kernel {
        &self.program.kernels()[self.index]
    }

    /// The address of its descriptor, by which a packet names it.
    pub fn address(&self) -> u64 {
        self.descriptor
    }

    /// The program that has this kernel.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Sets a work-item's stack, for a kernel that recurses or calls through pointers. The default is 16 KiB.
    /// No kernel gets less than the compiler knows it to need.
    #[must_use]
    pub fn with_stack(mut self, bytes: u32) -> Self {
        let facts = self.facts();
        let private_bytes = facts.private_segment_size.max(if facts.uses_dynamic_stack { bytes } else { 0 });
        self.scratch_per_wave = u64::from(private_bytes) * u64::from(facts.wave_size);
        if self.scratch_in_order != u64::MAX {
            self.scratch_in_order = self.scratch_per_wave;
        }
        self.private_bytes = private_bytes;
        self
    }

    #[cold]
    pub(crate) fn refuse(&self, problem: LaunchProblem) -> Error {
        Error::Launch { kernel: self.name().into(), problem }
    }
}

impl Parameter {
    /// Checks that this, the parameter at `index`, takes an argument of that kind and size.
    #[inline(always)]
    pub fn check(&self, index: usize, kind: ArgumentKind, size: usize) -> Result<(), LaunchProblem> {
        if kind == self.kind && size == self.size as usize {
            Ok(())
        } else {
            Err(self.mismatch(index, kind, size))
        }
    }

    /// Puts `bytes` of local memory at or behind `end`, moves that on, and returns where they start.
    #[inline(always)]
    pub fn place_local(&self, end: &mut u64, bytes: usize) -> u32 {
        let mask = u64::from(self.alignment) - 1;
        let start = end.saturating_add(mask) & !mask;
        *end = start.saturating_add(bytes as u64);
        start as u32
    }

    #[inline]
    fn mismatch(&self, index: usize, kind: ArgumentKind, size: usize) -> LaunchProblem {
        let name = |kind| match kind {
            ArgumentKind::ByValue => "a value",
            ArgumentKind::GlobalBuffer => "a buffer",
            ArgumentKind::DynamicSharedPointer => "local memory",
            ArgumentKind::Sampler => "a sampler",
            ArgumentKind::Image => "an image",
            ArgumentKind::Pipe => "a pipe",
            ArgumentKind::Queue => "a device queue",
        };
        if kind == self.kind {
            LaunchProblem::ArgumentSize { index, expected: self.size as usize, given: size }
        } else {
            LaunchProblem::ArgumentKind { index, expected: name(self.kind), given: name(kind) }
        }
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name()).finish()
    }
}
