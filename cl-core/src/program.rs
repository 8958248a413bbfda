//! A code object in a GPU's memory.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec;
use core::fmt::{self, Write};

use codeobj::{CodeObject, Contents, KernelRole};
use kfd::{Mutex, Usage};

use crate::arguments::Value;
use crate::command::{Command, Work};
use crate::context::Context;
use crate::history::{Access, Resource};
use crate::launch::{Launch, Services};
use crate::memory::Extent;
use crate::{Device, Element, Error, Event, Grid, Kernel, Queue, Result, View, ViewMut};

/// Instruction fetch runs ahead of a wave by up to this, so that much stays mapped behind an image.
const PREFETCH_BYTES: usize = 32 << 10;
/// The kernel's buffers are aligned to a page, or to this if they are as large.
const LARGE_PAGE_SIZE: usize = 2 << 20;
/// How many kernels an error lists.
const LISTED_KERNELS: usize = 8;

/// Kernels and global variables, loaded on one device. Clones share them.
#[derive(Clone)]
pub struct Program(Arc<Loaded>);

struct Loaded {
    code: Arc<Resource>,
    contents: Arc<Contents>,
    version: u32,
    #[cfg(feature = "profile")]
    image_bytes: usize,
    #[cfg(feature = "profile")]
    regions: Mutex<crate::regions::Regions>,
    /// How many of the kernels were looked at, and enqueued if they are constructors.
    constructed: Mutex<usize>,
}

impl Program {
    /// Loads `file` into device memory, which only a kernel can write.
    pub(crate) fn load(context: &'static Context, file: &[u8]) -> Result<Self> {
        let object = CodeObject::select(file, context.target)?;
        let queue = Queue::on(context.engine_for_errand()?);
        let allocate = || Ok(context.gpu.allocate_device(mapped_size(&object), Usage::Executable)?);
        let memory = context.allocator.retry_when_short(context, allocate)?;
        let code = Resource::new(queue.engine, Some(Extent::own(memory, Some(object.shared_contents()))));
        let image = ViewMut(View::new(&code, 0, object.image_size()));
        queue.write_staged(image, |bytes| {
            object.write_image(code.address, bytes)?;
            #[cfg(feature = "device-enqueue")]
            crate::device_queue::fill_handles(&object, code.address, bytes);
            Ok(())
        })?;
        Self::activate(&queue, code, object)
    }

    /// Loads `file` into host memory, which takes no kernel.
    pub(crate) fn load_on_host(queue: &Queue, file: &[u8]) -> Result<Self> {
        let context = queue.engine.context;
        let object = CodeObject::select(file, context.target)?;
        let mut memory = context.gpu.allocate_host(mapped_size(&object), Usage::Executable)?;
        let mut image = vec![0; object.image_size()];
        object.write_image(memory.address(), &mut image)?;
        memory.write(0, &image);
        let code = Resource::new(queue.engine, Some(Extent::own(memory.into_memory(), None)));
        Self::activate(queue, code, object)
    }

    /// Drops what the GPU has cached of earlier code at these addresses.
    fn activate(queue: &Queue, code: Arc<Resource>, object: CodeObject) -> Result<Self> {
        let invalidation = Work::Packet(queue.engine.ring.lock().queue.code_cache_invalidation());
        // SAFETY: the packet reads only its own queue's memory.
        unsafe { Command::new(queue.engine, invalidation, vec![(code.clone(), Access::Write)]) }
            .enqueue()?
            .wait()?;
        let contents = object.shared_contents();
        code.context.images.add(code.address, &contents);
        if contents.kernels().iter().any(|kernel| kernel.role == KernelRole::Init) {
            code.keep_out_of_order();
        }
        Ok(Self(Arc::new(Loaded {
            code,
            contents,
            version: object.version(),
            #[cfg(feature = "profile")]
            image_bytes: object.image_size(),
            #[cfg(feature = "profile")]
            regions: Mutex::default(),
            constructed: Mutex::new(0),
        })))
    }

    /// The kernel called `name`, which for C++ is the mangled name.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        match self.0.contents.kernel_index(name) {
            Some(index) => Kernel::new(self, index),
            None => Err(Error::NoSuchKernel { name: name.into(), known: self.list_kernels() }),
        }
    }

    /// What the code object says of each kernel.
    pub fn kernels(&self) -> &[codeobj::Kernel] {
        self.0.contents.kernels()
    }

    /// The device that has the program.
    pub fn device(&self) -> Device {
        self.0.code.context.device
    }

    /// The bytes of the program's variables and constants.
    pub fn variable_bytes(&self) -> u64 {
        let names = self.0.contents.symbols().iter().filter(|symbol| !symbol.name.ends_with(".kd"));
        let places: BTreeMap<_, _> = names.map(|symbol| (symbol.offset, symbol.size)).collect();
        places.values().sum()
    }

    /// Reads a whole global variable, once the program's launches so far are complete.
    pub fn read_global<T: Element>(&self, name: &str, to: &mut [T]) -> Result<()> {
        let variable = self.global(name)?;
        self.queue_behind_launches()?.read(variable, zerocopy::IntoBytes::as_mut_bytes(to))
    }

    /// Writes a whole global variable, once the program's launches so far are complete.
    ///
    /// Constructors run at the first launch, and may overwrite it.
    pub fn write_global<T: Element>(&self, name: &str, from: &[T]) -> Result<()> {
        let (variable, queue) = (self.global(name)?, self.queue_behind_launches()?);
        queue.write(ViewMut(variable), zerocopy::IntoBytes::as_bytes(from))?;
        queue.finish()
    }

    fn global(&self, name: &str) -> Result<View<'_, u8>> {
        // A kernel's descriptor is a symbol too, and changing one would make its launches unsound.
        let symbol = self.0.contents.symbol(name).filter(|_| !name.ends_with(".kd"));
        let symbol = symbol.ok_or_else(|| Error::NoSuchGlobal(name.into()))?;
        Ok(View::new(&self.0.code, symbol.offset, symbol.size as usize))
    }

    /// Launches count as reading their program, so that they can overlap. But they may write its variables.
    fn queue_behind_launches(&self) -> Result<Queue> {
        self.0.code.pending_uses()?.iter().try_for_each(Event::wait)?;
        Ok(Queue::on(self.0.code.context.engine_for_errand()?))
    }

    /// Enqueues the constructors of global variables, unless that was done. They are foreign code, so they
    /// wait for the first launch.
    ///
    /// # Safety
    ///
    /// The constructors are sound to run.
    pub(crate) unsafe fn construct(&self, queue: &Queue) -> Result<()> {
        let mut constructed = self.0.constructed.lock();
        while let Some(facts) = self.kernels().get(*constructed) {
            if facts.role == KernelRole::Init {
                let kernel = Kernel::new(self, *constructed)?;
                let launch = Launch::<[Value]>::new(&kernel, &Grid::from(1), &[])
                    .map_err(|problem| kernel.refuse(problem))?;
                // They get a queue of their own, where no user event can cancel them.
                // SAFETY: as the caller vouches.
                unsafe {
                    launch.enqueue_alone(&Queue::on(queue.engine), Access::Write, &Services::default())
                }?;
            }
            *constructed += 1;
        }
        self.0.code.allow_in_order();
        Ok(())
    }

    pub(crate) fn code(&self) -> &Arc<Resource> {
        &self.0.code
    }

    #[cfg(feature = "profile")]
    pub(crate) fn image_bytes(&self) -> usize {
        self.0.image_bytes
    }

    #[cfg(feature = "profile")]
    pub(crate) fn regions(&self) -> &Mutex<crate::regions::Regions> {
        &self.0.regions
    }

    pub(crate) fn has_symbol(&self, name: &str) -> bool {
        self.0.contents.symbol(name).is_some()
    }

    pub(crate) fn printf_formats(&self) -> &[codeobj::PrintfFormat] {
        self.0.contents.printf_formats()
    }

    pub(crate) fn version(&self) -> u32 {
        self.0.version
    }

    fn list_kernels(&self) -> String {
        let mut list = String::from(if self.kernels().is_empty() { "none" } else { "" });
        // Writing to a string cannot fail.
        for (index, kernel) in self.kernels().iter().take(LISTED_KERNELS).enumerate() {
            let _ = write!(list, "{}{:?}", if index == 0 { "" } else { ", " }, kernel.name);
        }
        if self.kernels().len() > LISTED_KERNELS {
            let _ = write!(list, " and {} more", self.kernels().len() - LISTED_KERNELS);
        }
        list
    }
}

/// The size of a buffer that has the image's alignment, and room for prefetch behind it.
fn mapped_size(object: &CodeObject) -> usize {
    let least = if object.image_align() > kfd::uapi::PAGE_SIZE as u64 { LARGE_PAGE_SIZE } else { 0 };
    (object.image_size() + PREFETCH_BYTES).max(least)
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({})", self.list_kernels())
    }
}
