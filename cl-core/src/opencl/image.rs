//! Images and samplers. An image's texels are a [`Memory`], which the transfers of buffers read, write and copy.

use alloc::boxed::Box;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::ptr::NonNull;

use codeobj::ArgumentKind;
use kfd::Mutex;
use ockl::image::{self, Color, Layout, Sampling, Spec};

use super::{Context, Event, HostMemory, Memory, Placement, Queue, Region};
use crate::arguments::{Described, Form};
use crate::history::{Access, Resource};
use crate::lazy::Lazy;
use crate::{Area, Error, Result, ViewMut};

/// An image of a context.
pub struct Image {
    memory: Arc<Memory>,
    layout: Layout,
    /// The program's memory, if maps show the image there.
    host: Option<HostMemory>,
    descriptors: Descriptors,
    mappings: Mutex<Vec<Mapped>>,
}

// SAFETY: the host's addresses are only passed on, to commands that the program orders as OpenCL demands.
unsafe impl Sync for Image {}

/// A sampler of a context.
pub struct Sampler {
    sampling: Sampling,
    descriptors: Descriptors,
}

/// One for each GPU, made at the first launch there.
struct Descriptors(Box<[Lazy<Arc<Resource>>]>);

struct Mapped {
    host: HostMemory,
    place: Placement,
    region: Region,
    is_write: bool,
}

/// An image or a sampler as a kernel's argument. OpenCL does not let a kernel keep an image alive.
#[derive(Clone)]
pub(super) enum Opaque<I = Weak<Image>> {
    Image(I),
    Sampler(Arc<Sampler>),
}

impl Descriptors {
    fn new(context: &Context) -> Self {
        Self(context.gpus.iter().map(|_| Lazy::new()).collect())
    }

    fn on<const N: usize>(
        &self,
        queue: &Queue,
        make: impl FnOnce() -> Result<[u32; N]>,
    ) -> Result<&Arc<Resource>> {
        self.0[queue.gpu].get_or_make(|| queue.main.publish_words(&make()?))
    }
}

impl Context {
    /// The first GPU that has images. Its layouts are the context's.
    pub fn image_chip(&self) -> Option<&'static gfx_chip::Chip> {
        self.gpus.iter().map(|gpu| gpu.chip()).find(|chip| chip.has_images)
    }
}

impl Image {
    /// Makes an image, which starts as `contents` if there are any. With `maps_there`, maps show it in their place.
    ///
    /// # Safety
    ///
    /// The contents can be read. With `maps_there` they stay valid until the memory's destructors run.
    pub unsafe fn new(
        context: &Arc<Context>,
        layout: Layout,
        is_read_only: bool,
        contents: Option<HostMemory>,
        maps_there: bool,
    ) -> Result<Arc<Self>> {
        let memory = Memory::new(context, layout.bytes(), is_read_only, None)?;
        if let Some(contents) = contents {
            let (place, region) =
                Area { level: 0, origin: [0; 3], size: layout.spec().size }.within(&layout)?;
            // SAFETY: as the caller vouches.
            unsafe { memory.start_as(contents, place, region) }?;
        }
        Ok(Self::of(memory, layout, contents.filter(|_| maps_there)))
    }

    /// Makes an image of the first bytes of a buffer, which has enough.
    pub fn over(buffer: &Arc<Memory>, layout: Layout, is_read_only: bool) -> Result<Arc<Self>> {
        Ok(Self::of(buffer.part(0..layout.bytes(), is_read_only)?, layout, None))
    }

    /// Makes an image of the same texels, with a layout that differs only in the order of channels.
    pub fn view(&self, layout: Layout, is_read_only: bool) -> Result<Arc<Self>> {
        // Maps would otherwise reach past the program's memory.
        let (ours, theirs) = (self.layout.spec(), layout.spec());
        if (Spec { format: ours.format, ..*theirs }, theirs.format.bytes()) != (*ours, ours.format.bytes()) {
            return Err(image::Error::Mismatch.into());
        }
        Ok(Self::of(self.memory.part(0..layout.bytes(), is_read_only)?, layout, self.host))
    }

    fn of(memory: Arc<Memory>, layout: Layout, host: Option<HostMemory>) -> Arc<Self> {
        let descriptors = Descriptors::new(&memory.storage.context);
        Arc::new(Self { memory, layout, host, descriptors, mappings: Mutex::default() })
    }

    /// Its texels.
    pub fn memory(&self) -> &Arc<Memory> {
        &self.memory
    }

    /// Where they lie in their memory.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// How many maps have no unmap yet.
    pub fn map_count(&self) -> usize {
        self.mappings.lock().len()
    }

    /// The descriptor for a GPU that lays the image out as the context does.
    fn words(&self, queue: &Queue) -> Result<[u32; image::IMAGE_WORDS]> {
        let (spec @ Spec { levels, .. }, row_pitch) = (*self.layout.spec(), self.layout.level(0).row_pitch);
        let own = Layout::with_pitch(queue.main.device().chip(), spec, row_pitch)?;
        if (0..levels).any(|level| own.level(level) != self.layout.level(level)) {
            return Err(image::Error::Pitch(row_pitch).into());
        }
        Ok(own.descriptor(self.memory.view(queue.gpu)?.address)?)
    }
}

impl Sampler {
    /// Makes a sampler.
    pub fn new(context: &Context, sampling: Sampling) -> Result<Arc<Self>> {
        sampling.check()?;
        Ok(Arc::new(Self { sampling, descriptors: Descriptors::new(context) }))
    }

    /// How it samples.
    pub fn sampling(&self) -> &Sampling {
        &self.sampling
    }
}

impl Opaque {
    /// Keeps it alive, unless it is gone.
    pub fn hold(&self) -> Option<Opaque<Arc<Image>>> {
        Some(match self {
            Self::Image(image) => Opaque::Image(image.upgrade()?),
            Self::Sampler(sampler) => Opaque::Sampler(sampler.clone()),
        })
    }
}

impl Opaque<Arc<Image>> {
    /// The argument on `queue`'s GPU, and the memory behind it.
    pub fn on(&self, queue: &Queue) -> Result<(Form<'_>, Option<&Memory>)> {
        let (kind, descriptor, memory) = match self {
            Self::Image(image) => (
                ArgumentKind::Image,
                image.descriptors.on(queue, || image.words(queue))?,
                Some(&*image.memory),
            ),
            Self::Sampler(sampler) => {
                let words = || Ok(sampler.sampling.descriptor(queue.main.device().chip())?);
                (ArgumentKind::Sampler, sampler.descriptors.on(queue, words)?, None)
            }
        };
        let texels = memory.map(|memory| memory.view(queue.gpu)).transpose()?.map(|view| view.resource);
        Ok((Form::Described(Described { kind, descriptor, texels, access: Access::Read }), memory))
    }
}

impl Queue {
    /// Sets every texel of an area to the one that is nearest to `color`.
    pub fn fill_image(&self, to: &Image, area: Area, color: Color, waits: &[&Event]) -> Result<Event> {
        let ((place, region), texel) = (area.within(&to.layout)?, to.layout.spec().format.pack(color)?);
        let view = ViewMut(to.memory.view(self.gpu)?);
        self.submit(waits, &[(&to.memory, super::transfer::span(place, region), true)], |queue| {
            queue.fill_box(view, place, region, &texel).map(Event::spanning)
        })
    }

    /// Shows an area on the host, from the address that the answer's placement counts from. With `discards`,
    /// its texels are not fetched.
    ///
    /// # Safety
    ///
    /// As for [`map`](Self::map).
    pub unsafe fn map_image(
        &self,
        image: &Image,
        area: Area,
        [is_write, discards, is_blocking]: [bool; 3],
        waits: &[&Event],
    ) -> Result<(HostMemory, Event)> {
        let (place, region) = area.within(&image.layout)?;
        let (base, shown): (NonNull<u8>, _) = match image.host {
            Some(HostMemory { base, place: whole }) => {
                let [x, y, z] = area.origin;
                (base, Placement { offset: x * image.layout.spec().format.bytes(), ..whole }.at(y, z))
            }
            None => (image.memory.host_start()?, place),
        };
        // SAFETY: the area lies within the host's copy.
        let base = unsafe { base.add(shown.offset) };
        let host = HostMemory { base, place: Placement { offset: 0, ..shown } };
        let event = if discards {
            self.migrate(&[], waits)?.awaited_if(is_blocking)?
        } else {
            // SAFETY: the host's copy lives as long as the memory, and the caller vouches for the rest.
            unsafe { self.read(&image.memory, place, host, region, is_blocking, waits) }?
        };
        image.mappings.lock().push(Mapped { host, place, region, is_write });
        Ok((host, event))
    }

    /// Ends the latest of the maps that gave `pointer`.
    ///
    /// # Safety
    ///
    /// As for [`unmap`](Self::unmap).
    pub unsafe fn unmap_image(&self, image: &Image, pointer: *const u8, waits: &[&Event]) -> Result<Event> {
        let mut mappings = image.mappings.lock();
        let latest = mappings.iter().rposition(|mapped| mapped.host.base.addr().get() == pointer.addr());
        let Mapped { host, place, region, is_write } = mappings.remove(latest.ok_or(Error::NotMapped)?);
        drop(mappings);
        if !is_write {
            return self.migrate(&[], waits);
        }
        // SAFETY: the host's copy lives as long as the memory, and the caller vouches for the rest.
        unsafe { self.write(&image.memory, place, host, region, false, waits) }
    }
}
