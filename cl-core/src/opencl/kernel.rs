//! A kernel with its arguments, and its launch.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::sync::{Arc, Weak};
use alloc::vec;
use alloc::vec::Vec;
use core::mem::ManuallyDrop;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicU64, Ordering};

use codeobj::ArgumentKind;
use zerocopy::{FromBytes, IntoBytes};

use super::image::Opaque;
use super::memory::EPOCH;
use super::{Event, Image, Memory, Queue, Sampler};
use crate::arguments::{Form, Value};
use crate::device_queue::DeviceQueues;
use crate::history::{Access, Resource};
use crate::kernel::Parameter;
use crate::launch::{Launch, Payload};
use crate::{Grid, LaunchProblem, Result};

/// Arguments are copied this much at a time. A kernel's room for them is a multiple of it.
type Chunk = [u64; 4];

/// One kernel on each device that it was built for, and its arguments.
#[derive(Clone)]
pub struct Kernel {
    /// The first device's, which the image is laid out for.
    first: crate::Kernel,
    variants: Box<[Option<crate::Kernel>]>,
    slots: Box<[Slot]>,
    /// The arguments as the kernel reads them. Addresses are right only in a context of one GPU.
    image: Box<[Chunk]>,
    /// One for each pointer, and then none.
    used: Box<[Option<Used>]>,
    /// The end of the arguments' local memory.
    local_end: u64,
    /// How many arguments are not set, and one more if there are several devices, or any is [`Opaque`]. At zero
    /// the image is ready.
    unready: usize,
    ready_in: Epoch,
}

/// The last [`EPOCH`] in which a kernel's image was ready and its buffers were alive.
#[derive(Default)]
struct Epoch(AtomicU64);

impl Clone for Epoch {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// What a launch uses for a pointer in a context of one GPU: the buffer's resource while that lives, or else the
/// program's.
#[derive(Clone, Copy)]
struct Used(NonNull<Resource>);

// SAFETY: it only reads a `Resource`, which is `Sync`.
unsafe impl Send for Used {}
// SAFETY: as above.
unsafe impl Sync for Used {}

impl Used {
    #[inline(always)]
    fn of(resource: &Arc<Resource>) -> Option<Self> {
        NonNull::new(Arc::as_ptr(resource).cast_mut()).map(Self)
    }
}

#[derive(Clone)]
struct Slot {
    parameter: Parameter,
    is_set: bool,
    /// The place in `used`, or the bytes of local memory.
    detail: usize,
    /// OpenCL does not let a kernel keep a buffer alive.
    buffer: Option<Weak<Memory>>,
    opaque: Option<Opaque>,
}

#[inline(always)]
fn is_pointer(kind: ArgumentKind) -> bool {
    !matches!(kind, ArgumentKind::ByValue | ArgumentKind::DynamicSharedPointer)
}

impl Kernel {
    pub(super) fn new(variants: Box<[Option<crate::Kernel>]>) -> Option<Self> {
        let first = variants.iter().flatten().next()?.clone();
        let signature = |kernel: &crate::Kernel| {
            kernel.parameters.iter().map(|parameter| (parameter.kind, parameter.size)).collect::<Vec<_>>()
        };
        if variants.iter().flatten().any(|other| signature(other) != signature(&first)) {
            return None;
        }
        let mut pointers = 0;
        let slot = |&parameter: &Parameter| {
            let is_pointer = is_pointer(parameter.kind);
            pointers += usize::from(is_pointer);
            Slot {
                parameter,
                is_set: false,
                detail: if is_pointer { pointers - 1 } else { 0 },
                buffer: None,
                opaque: None,
            }
        };
        let slots: Box<[_]> = first.parameters.iter().map(slot).collect();
        let is_opaque =
            |slot: &Slot| matches!(slot.parameter.kind, ArgumentKind::Image | ArgumentKind::Sampler);
        let end =
            first.parameters.iter().map(|parameter| parameter.offset + parameter.size).max().unwrap_or(0);
        Some(Self {
            image: vec![Chunk::default(); (end as usize).div_ceil(size_of::<Chunk>())].into(),
            used: core::iter::repeat_n(Used::of(&first.code), pointers).chain([None]).collect(),
            local_end: first.fixed_local_bytes.into(),
            unready: slots.len() + usize::from(variants.len() > 1 || slots.iter().any(is_opaque)),
            ready_in: Epoch::default(),
            first,
            variants,
            slots,
        })
    }

    /// The kernel on one of the context's devices, if it was built for that.
    #[inline]
    pub fn on(&self, device: usize) -> Option<&crate::Kernel> {
        self.variants[device].as_ref()
    }

    /// What holds on every device: the name, the arguments and the attributes.
    pub fn facts(&self) -> &codeobj::Kernel {
        self.first.facts()
    }

    /// The kind and the size of an argument, if there is one at `index`.
    #[inline(always)]
    pub fn parameter(&self, index: usize) -> Option<(ArgumentKind, usize)> {
        self.slots.get(index).map(|slot| (slot.parameter.kind, slot.parameter.size as usize))
    }

    /// The local memory that the arguments so far add to a work-group, with their padding.
    pub fn argument_local_bytes(&self) -> u64 {
        self.local_end - u64::from(self.first.fixed_local_bytes)
    }

    /// Sets an argument that is passed by value, and has that size.
    #[inline(always)]
    pub fn set_bytes(&mut self, index: usize, bytes: &[u8]) {
        let offset = self.begin_set(index, |parameter| {
            parameter.kind == ArgumentKind::ByValue && parameter.size as usize == bytes.len()
        });
        let place = &mut self.image.as_mut_bytes()[offset..][..bytes.len()];
        // The usual sizes become single moves.
        match bytes.len() {
            4 => place[..4].copy_from_slice(&bytes[..4]),
            8 => place[..8].copy_from_slice(&bytes[..8]),
            _ => place.copy_from_slice(bytes),
        }
    }

    /// Sets any kind of pointer to a buffer of the kernel's context.
    #[inline(always)]
    pub fn set_buffer(&mut self, index: usize, memory: &Arc<Memory>) {
        self.set_pointer(index, memory.only_copy.as_ref().map_or(0, |(_, address)| *address), Some(memory));
    }

    /// Sets any kind of pointer to a value that is the same on every device, such as one into shared memory.
    pub fn set_address(&mut self, index: usize, address: u64) {
        self.set_pointer(index, address, None);
    }

    #[inline(always)]
    fn set_pointer(&mut self, index: usize, address: u64, memory: Option<&Arc<Memory>>) {
        let offset = self.begin_set(index, |parameter| is_pointer(parameter.kind));
        let copy =
            memory.and_then(|memory| memory.only_copy.as_ref()).map_or(&self.first.code, |(copy, _)| copy);
        let (used, slot) = (Used::of(copy), &mut self.slots[index]);
        // SAFETY: `new` made room for every parameter, and a place for every pointer.
        unsafe {
            self.image.as_mut_ptr().byte_add(offset).cast::<u64>().write_unaligned(address);
            *self.used.get_unchecked_mut(slot.detail) = used;
        }
        slot.buffer = memory.map(Arc::downgrade);
    }

    /// Sets an image of the kernel's context.
    pub fn set_image(&mut self, index: usize, image: &Arc<Image>) {
        self.begin_set(index, |parameter| parameter.kind == ArgumentKind::Image);
        self.slots[index].opaque = Some(Opaque::Image(Arc::downgrade(image)));
    }

    /// Sets a sampler of the kernel's context.
    pub fn set_sampler(&mut self, index: usize, sampler: &Arc<Sampler>) {
        self.begin_set(index, |parameter| parameter.kind == ArgumentKind::Sampler);
        self.slots[index].opaque = Some(Opaque::Sampler(sampler.clone()));
    }

    /// Sets the size of a `local` argument.
    pub fn set_local(&mut self, index: usize, bytes: usize) {
        self.begin_set(index, |parameter| parameter.kind == ArgumentKind::DynamicSharedPointer);
        self.slots[index].detail = bytes;
        self.local_end = self.first.fixed_local_bytes.into();
        for Slot { parameter, detail, .. } in &self.slots {
            if parameter.kind == ArgumentKind::DynamicSharedPointer {
                let start = parameter.place_local(&mut self.local_end, *detail);
                self.image.as_mut_bytes()[parameter.offset as usize..][..4].copy_from_slice(start.as_bytes());
            }
        }
    }

    /// Notes that an argument is set, and returns its offset.
    #[inline(always)]
    fn begin_set(&mut self, index: usize, suits: impl FnOnce(&Parameter) -> bool) -> usize {
        let slot = &mut self.slots[index];
        assert!(suits(&slot.parameter));
        if !slot.is_set {
            core::hint::cold_path();
            slot.is_set = true;
            self.unready -= 1;
        }
        slot.parameter.offset as usize
    }

    /// Whether the image is ready, and every buffer is alive. Setting an argument never makes that false.
    #[inline(always)]
    fn is_ready(&self) -> bool {
        EPOCH.load(Ordering::Relaxed) == self.ready_in.0.load(Ordering::Relaxed) || self.is_ready_anew()
    }

    #[cold]
    fn is_ready_anew(&self) -> bool {
        let (epoch, mut buffers) =
            (EPOCH.load(Ordering::Acquire), self.slots.iter().flat_map(|slot| &slot.buffer));
        let is_ready = self.unready == 0 && buffers.all(|buffer| buffer.strong_count() > 0);
        if is_ready {
            self.ready_in.0.store(epoch, Ordering::Relaxed);
        }
        is_ready
    }

    /// Each pointer's buffer, kept alive.
    fn hold_buffers(&self) -> Result<Vec<Option<Arc<Memory>>>, LaunchProblem> {
        let mut held = Vec::new();
        for (index, slot) in self.slots.iter().enumerate() {
            let unset = LaunchProblem::ArgumentUnset { index };
            if !slot.is_set {
                return Err(unset);
            }
            if is_pointer(slot.parameter.kind) {
                held.push(slot.buffer.as_ref().map(|buffer| buffer.upgrade().ok_or(unset)).transpose()?);
            }
        }
        Ok(held)
    }

    /// The images and samplers in order, kept alive.
    fn hold_opaque(&self) -> Result<Vec<Opaque<Arc<Image>>>, LaunchProblem> {
        let set =
            self.slots.iter().enumerate().filter_map(|(index, slot)| Some((index, slot.opaque.as_ref()?)));
        set.map(|(index, opaque)| opaque.hold().ok_or(LaunchProblem::ArgumentUnset { index })).collect()
    }
}

/// The image of a kernel that [is ready](Kernel::is_ready), and whose buffers no other thread releases.
struct Ready<'a>(&'a Kernel);

impl Payload for Ready<'_> {
    const IS_ORDERING: bool = false;

    #[inline(always)]
    fn check(&self, _: &crate::Kernel, _: u64) -> Result<u64, LaunchProblem> {
        Ok(self.0.local_end)
    }

    #[inline(always)]
    fn for_each_use(&self, mut visit: impl FnMut(&Arc<Resource>, Access)) {
        // A loop with a count would be unrolled, which costs more than it saves for a few buffers.
        let mut next = self.0.used.as_ptr();
        // SAFETY: the list ends with none. Each resource is an `Arc`'s, which the program keeps, or a buffer that
        // is alive. No count is given up.
        unsafe {
            while let Some(Used(resource)) = *next {
                visit(&ManuallyDrop::new(Arc::from_raw(resource.as_ptr())), Access::Read);
                next = next.add(1);
            }
        }
    }

    #[inline(always)]
    unsafe fn write(&self, _: &crate::Kernel, _: u64, arguments: NonNull<u8>) {
        // A call of `memcpy` would send the launch's values to the stack.
        // SAFETY: the kernel's room is a whole number of chunks, and covers the image.
        let put = |place: usize, chunk: Chunk| unsafe {
            arguments.cast::<Chunk>().add(place).write_unaligned(chunk)
        };
        match &*self.0.image {
            [only] => put(0, *only),
            image => image.iter().enumerate().for_each(|(place, chunk)| put(place, *chunk)),
        }
    }
}

impl Queue {
    /// Publishes a launch if it is valid, has nothing to wait for, and needs nothing but its place in the ring.
    /// It shows the launch's event to `keep`. Otherwise it does nothing.
    ///
    /// # Safety
    ///
    /// As for [`launch`](Self::launch), and no other thread releases one of the kernel's buffers meanwhile.
    #[inline(always)]
    pub unsafe fn launch_in_order<const N: usize, T>(
        &self,
        kernel: &Kernel,
        grid: &Grid<N>,
        keep: impl FnOnce(&crate::Event) -> T,
    ) -> Option<T> {
        let ready = kernel.is_ready().then_some(Ready(kernel))?;
        // SAFETY: as the caller vouches.
        unsafe { Launch::new(&kernel.first, grid, &ready).ok()?.publish_in_order(&self.main, keep) }
    }

    /// Launches a kernel of this queue's context, which was built for its device.
    ///
    /// # Safety
    ///
    /// The kernel stays within its buffers, its program's variables and its stack.
    pub unsafe fn launch<const N: usize>(
        &self,
        kernel: &Kernel,
        grid: &Grid<N>,
        device_queues: impl FnOnce() -> DeviceQueues,
        waits: &[&Event],
    ) -> Result<Event> {
        let mut variant = Cow::Borrowed(kernel.on(self.device).expect("the kernel was built for the device"));
        if variant.enqueues {
            variant.to_mut().device_queues = device_queues();
        }
        let variant = &*variant;
        let held = kernel.hold_buffers().map_err(|problem| variant.refuse(problem))?;
        let opaque = kernel.hold_opaque().map_err(|problem| variant.refuse(problem))?;
        let (mut values, mut uses, mut opaque) = (Vec::new(), Vec::new(), opaque.iter());
        for (Slot { parameter, detail, .. }, facts) in kernel.slots.iter().zip(&variant.facts().arguments) {
            let bytes = &kernel.image.as_bytes()[parameter.offset as usize..][..parameter.size as usize];
            values.push(Value(match parameter.kind {
                ArgumentKind::ByValue => Form::Bytes(bytes),
                ArgumentKind::DynamicSharedPointer => Form::Local(*detail),
                ArgumentKind::Image | ArgumentKind::Sampler => {
                    let (form, texels) = opaque.next().expect("every argument is set").on(self)?;
                    let is_write = facts.access != Some(codeobj::Access::ReadOnly);
                    uses.extend(texels.map(|texels| (texels, 0..texels.size(), is_write)));
                    form
                }
                kind => match &held[*detail] {
                    Some(memory) => {
                        let only_reads = memory.is_read_only
                            || kind != ArgumentKind::Pipe
                                && facts.actual_access == Some(codeobj::Access::ReadOnly)
                            || facts.address_space == Some(codeobj::AddressSpace::Constant);
                        uses.push((&**memory, 0..memory.size(), !only_reads));
                        let view = memory.view(self.gpu)?;
                        Form::Pointer(kind, view.address, Some((view.resource, Access::Read)))
                    }
                    None => Form::Pointer(kind, u64::read_from_bytes(bytes).unwrap_or(0), None),
                },
            }));
        }
        let launch = Launch::new(variant, grid, &values[..]).map_err(|problem| variant.refuse(problem))?;
        self.submit(waits, &uses, |queue| {
            // SAFETY: as the caller vouches.
            if let Some(event) = unsafe { launch.publish_in_order(queue, crate::Event::clone) } {
                return Ok(event.into());
            }
            // SAFETY: as above.
            let [event, complete] = unsafe { launch.enqueue(queue) }?;
            // By the time that the command is complete, its text is printed and its regions are read.
            let last = if variant.prints || variant.has_regions && queue.tape.is_none() {
                queue.wait_for([])?
            } else {
                complete
            };
            Ok(Event { ends_with_first: true, ..Event::spanning([event, last]) })
        })
    }
}
