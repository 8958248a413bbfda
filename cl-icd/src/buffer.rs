//! Buffers and sub-buffers.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use cl_core::opencl::Memory;
use opencl_sys::*;

use crate::abi::{Answer, In, Out};
use crate::bound::Lifetime;
use crate::context::Context;
use crate::device_info::{BASE_ALIGNMENT, max_allocation};
use crate::handle::{Handle, Held, Kind, Object};
use crate::pipe::Pipe;
use crate::status::{Result, created, require};
use crate::svm;

const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_MEMORY: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

pub struct Buffer {
    pub core: Arc<Memory>,
    pub context: Held<Context>,
    pub flags: cl_mem_flags,
    /// The address of the program's memory that it uses, or zero.
    pub host_address: usize,
    pub parent: Option<Held<Buffer>>,
    pub properties: Vec<cl_mem_properties>,
    pub pipe: Option<Pipe>,
    pub _lifetime: Lifetime,
}

impl Kind for Buffer {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;
}

impl Buffer {
    /// One with no parent, no properties and none of the program's memory.
    pub fn plain(core: Arc<Memory>, context: &Object<Context>, flags: cl_mem_flags) -> Self {
        Self {
            core,
            context: context.hold(),
            flags,
            host_address: 0,
            parent: None,
            properties: Vec::new(),
            pipe: None,
            _lifetime: Lifetime,
        }
    }

    pub fn parent_handle(&self) -> Handle<Buffer> {
        self.parent.as_ref().map(|parent| parent.handle()).unwrap_or_default()
    }

    pub fn answer(&self, name: cl_mem_info) -> Result<Answer> {
        Ok(match name {
            CL_MEM_TYPE => Answer::uint(self.pipe.map_or(CL_MEM_OBJECT_BUFFER, |_| CL_MEM_OBJECT_PIPE)),
            CL_MEM_FLAGS => Answer::ulong(self.flags),
            CL_MEM_SIZE => Answer::size(self.core.size()),
            CL_MEM_HOST_PTR => Answer::size(self.host_address),
            CL_MEM_MAP_COUNT => Answer::uint(self.core.map_count() as u32),
            CL_MEM_CONTEXT => self.context.handle().answer(),
            CL_MEM_ASSOCIATED_MEMOBJECT => self.parent_handle().answer(),
            CL_MEM_OFFSET => Answer::size(
                self.parent.as_ref().map_or(0, |parent| self.core.offset() - parent.core.offset()),
            ),
            CL_MEM_USES_SVM_POINTER => Answer::bool(self.context.shared.find(self.host_address).is_some()),
            CL_MEM_PROPERTIES => Answer::of(&self.properties[..]),
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    /// `size` bytes from `offset`, which are some, and lie within the buffer.
    pub fn range(&self, offset: usize, size: usize) -> Result<Range<usize>> {
        let end = offset.checked_add(size).filter(|&end| size > 0 && end <= self.core.size());
        Ok(offset..end.ok_or(CL_INVALID_VALUE)?)
    }

    pub fn check_host_read(&self) -> Result {
        require(self.flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS) == 0, CL_INVALID_OPERATION)
    }

    pub fn check_host_write(&self) -> Result {
        require(self.flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS) == 0, CL_INVALID_OPERATION)
    }
}

pub fn check_flags(flags: cl_mem_flags) -> Result {
    let is_known = flags & !(KERNEL_ACCESS | HOST_ACCESS | HOST_MEMORY) == 0;
    let is_single = |group: cl_mem_flags| (flags & group).count_ones() <= 1;
    let is_consistent = is_single(KERNEL_ACCESS)
        && is_single(HOST_ACCESS)
        && (flags & CL_MEM_USE_HOST_PTR == 0 || is_single(HOST_MEMORY));
    require(is_known && is_consistent, CL_INVALID_VALUE)
}

pub fn check_host_pointer(flags: cl_mem_flags, host: Option<NonNull<u8>>) -> Result {
    require(
        host.is_some() == (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0),
        CL_INVALID_HOST_PTR,
    )
}

fn new(
    context: Handle<Context>,
    properties: &[cl_mem_properties],
    flags: cl_mem_flags,
    size: usize,
    host: Option<NonNull<u8>>,
) -> Result<Handle<Buffer>> {
    let context = context.get()?;
    require(properties.len() <= 1, CL_INVALID_PROPERTY)?;
    check_flags(flags)?;
    require(
        size > 0 && context.devices.iter().any(|device| size <= max_allocation(device)),
        CL_INVALID_BUFFER_SIZE,
    )?;
    check_host_pointer(flags, host)?;

    let (is_read_only, used) =
        (flags & CL_MEM_READ_ONLY != 0, host.filter(|_| flags & CL_MEM_USE_HOST_PTR != 0));
    let shared = used
        .map(|start| svm::find(context, start.addr().get(), size).map_err(|_| CL_INVALID_BUFFER_SIZE))
        .transpose()?
        .flatten();
    // SAFETY: the program's memory has `size` bytes. With CL_MEM_USE_HOST_PTR it keeps them until the destructors.
    let core = unsafe {
        match (shared, used) {
            (Some((memory, range)), _) => memory.part(range, is_read_only),
            (_, Some(start)) => Memory::using(&context.core, start, size, is_read_only),
            (_, None) => Memory::new(
                &context.core,
                size,
                is_read_only,
                host.map(|start| NonNull::slice_from_raw_parts(start, size).as_ref()),
            ),
        }
    };
    Ok(Handle::new(Buffer {
        core: core.map_err(|error| context.report(error))?,
        context: context.hold(),
        flags,
        host_address: used.map_or(0, |start| start.addr().get()),
        parent: None,
        properties: properties.into(),
        pipe: None,
        _lifetime: Lifetime,
    }))
}

pub extern "C" fn create(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: Option<NonNull<u8>>,
    code: Out<cl_int>,
) -> Handle<Buffer> {
    created(code, || new(context, &[], flags, size, host))
}

pub extern "C" fn create_with_properties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: Option<NonNull<u8>>,
    code: Out<cl_int>,
) -> Handle<Buffer> {
    created(code, || new(context, properties.terminated(2), flags, size, host))
}

/// A sub-buffer's flags: its own where it has some, which may only narrow its parent's, and else the parent's.
pub fn inherit(parent: cl_mem_flags, own: cl_mem_flags) -> Result<cl_mem_flags> {
    check_flags(own)?;
    require(own & HOST_MEMORY == 0, CL_INVALID_VALUE)?;
    let narrow = |group: cl_mem_flags, widest: cl_mem_flags, narrowest: cl_mem_flags| match (
        parent & group,
        own & group,
    ) {
        (inherited, 0) => Ok(inherited),
        (inherited, own) if [0, widest, own].contains(&inherited) || own == narrowest => Ok(own),
        _ => Err(CL_INVALID_VALUE),
    };
    Ok(narrow(KERNEL_ACCESS, CL_MEM_READ_WRITE, 0)?
        | narrow(HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)?
        | parent & HOST_MEMORY)
}

pub extern "C" fn create_part(
    parent: Handle<Buffer>,
    flags: cl_mem_flags,
    create_type: cl_buffer_create_type,
    region: In<cl_buffer_region>,
    code: Out<cl_int>,
) -> Handle<Buffer> {
    created(code, || {
        let parent = parent.get()?;
        require(parent.parent.is_none() && parent.pipe.is_none(), CL_INVALID_MEM_OBJECT)?;
        let flags = inherit(parent.flags, flags)?;
        require(create_type == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE)?;
        let cl_buffer_region { origin, size } = region.read().ok_or(CL_INVALID_VALUE)?;
        require(size > 0, CL_INVALID_BUFFER_SIZE)?;
        let range = parent.range(origin, size)?;
        require(origin.is_multiple_of(BASE_ALIGNMENT), CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
        Ok(Handle::new(Buffer {
            core: parent
                .core
                .part(range, flags & CL_MEM_READ_ONLY != 0)
                .map_err(|error| parent.context.report(error))?,
            context: parent.context.clone(),
            flags,
            host_address: if parent.host_address == 0 { 0 } else { parent.host_address + origin },
            parent: Some(parent.hold()),
            properties: Vec::new(),
            pipe: None,
            _lifetime: Lifetime,
        }))
    })
}
