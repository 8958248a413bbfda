//! A process that makes its own system calls, so that tests can get each of them wrong.

use std::cell::Cell;
use std::ffi::CString;
use std::ptr::{self, NonNull};

use hsa_queue::layout::{self, AmdQueue, AmdSignal, DispatchPacket, Header, HsaQueue, Pm4Packet};
use kfd::uapi::{self, CreateQueue, Request, SaveAreaHeader};
use kfd::{Access, Errno, Fd, MapFlags, MapRequest, ProtFlags, System};
use softgpu::Machine;
use testkit::DeviceCode;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::rig::{IMAGE_BYTES, eventually, image, machine};

pub const PAGE: u64 = 4096;
pub const VRAM: u32 = uapi::VRAM | uapi::WRITABLE | uapi::EXECUTABLE;
pub const CACHED: u32 = uapi::GTT | uapi::WRITABLE | uapi::EXECUTABLE;
pub const HOST: u32 = CACHED | uapi::COHERENT | uapi::UNCACHED;
pub const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

/// A gfx1100 with two compute units: the control stack, the context and the debug area.
pub const SAVE_AREA: (u32, u32, u32) = (0x1000, 0xeb000, 0x800);
pub const SLOTS: u64 = 64;
pub const INACTIVE_SIGNAL: u64 = 0x800;
pub const ERROR_PAYLOAD: u64 = 0x840;

#[derive(Clone, Copy)]
pub struct Raw {
    pub machine: &'static Machine,
    pub kfd: Fd,
    pub render: Fd,
    pub gpu_id: u32,
}

#[derive(Clone, Copy)]
pub struct Memory {
    pub address: u64,
    pub handle: u64,
    pub mmap_offset: u64,
}

impl Memory {
    fn pointer<T>(self, offset: u64) -> *mut T {
        ptr::with_exposed_provenance_mut((self.address + offset) as usize)
    }

    pub fn put<T: IntoBytes + Immutable + ?Sized>(self, offset: u64, value: &T) {
        // SAFETY: tests stay within memory that they mapped.
        unsafe { self.pointer::<u8>(offset).copy_from(value.as_bytes().as_ptr(), size_of_val(value)) }
    }

    pub fn get<T: FromBytes>(self, offset: u64) -> T {
        // SAFETY: as above.
        unsafe { self.pointer::<T>(offset).read_volatile() }
    }

    /// One store, as a doorbell or a pointer needs.
    pub fn store<T: IntoBytes>(self, offset: u64, value: T) {
        // SAFETY: as above.
        unsafe { self.pointer::<T>(offset).write_volatile(value) }
    }

    /// The value of a signal at the start.
    pub fn value(self) -> i64 {
        self.get(8)
    }
}

pub fn address_of<T: ?Sized>(value: &mut T) -> u64 {
    ptr::from_mut(value).expose_provenance() as u64
}

pub fn header(packet_type: u8) -> Header {
    let scope = layout::FENCE_SCOPE_SYSTEM;
    Header::new()
        .with_packet_type(packet_type)
        .with_barrier(true)
        .with_acquire_scope(scope)
        .with_release_scope(scope)
}

impl Raw {
    /// A small gfx1100 with these options, acquired.
    pub fn new(options: &str) -> Self {
        Self::on(&format!("gfx1100+cus=2{options}"))
    }

    /// A machine's first GPU, acquired.
    pub fn on(config: &str) -> Self {
        let raw = Self::unacquired(machine(config), 0);
        raw.acquire().unwrap();
        raw
    }

    pub fn unacquired(machine: &'static Machine, gpu: usize) -> Self {
        let open = |path: String| {
            let path = CString::new(path).unwrap();
            rustix::io::retry_on_intr(|| machine.open(&path, Access::ReadWrite)).unwrap()
        };
        let (kfd, render) = (open("/dev/kfd".into()), open(format!("/dev/dri/renderD{}", 128 + gpu)));
        let raw = Self { machine, kfd, render, gpu_id: 0 };
        let mut apertures = vec![uapi::Apertures::default(); gpu + 1];
        let kfd_process_device_apertures_ptr = address_of(apertures.as_mut_slice());
        raw.call(uapi::GetProcessAperturesNew {
            kfd_process_device_apertures_ptr,
            num_of_nodes: gpu as u32 + 1,
            pad: 0,
        })
        .unwrap();
        Self { gpu_id: apertures[gpu].gpu_id, ..raw }
    }

    pub fn acquire(self) -> Result<(), Errno> {
        self.call(uapi::AcquireVm { drm_fd: self.render.0 as u32, gpu_id: self.gpu_id })?;
        self.call(uapi::SetMemoryPolicy { gpu_id: self.gpu_id, ..Default::default() }).map(drop)
    }

    pub fn call<R: Request>(self, mut request: R) -> Result<R, Errno> {
        loop {
            // SAFETY: the request has its size, and the machine refuses bad pointers.
            match unsafe { self.machine.ioctl(self.kfd, R::CODE, request.as_mut_bytes().as_mut_ptr()) } {
                Err(Errno::INTR | Errno::AGAIN) => {}
                result => return result.map(|()| request),
            }
        }
    }

    /// Maps a file, or reserves addresses. A fixed `address` is the test's own.
    pub fn mmap(
        self,
        address: u64,
        len: u64,
        protection: ProtFlags,
        mut flags: MapFlags,
        file: Option<(Fd, u64)>,
    ) -> Result<u64, Errno> {
        flags.set(MapFlags::FIXED, address != 0);
        let address = ptr::with_exposed_provenance_mut(address as usize);
        // SAFETY: only a test's own reservation is replaced.
        let mapped =
            unsafe { self.machine.map(MapRequest { address, len: len as usize, protection, flags, file }) };
        mapped.map(|start| start.expose_provenance().get() as u64)
    }

    pub fn pages(self, len: u64, protection: ProtFlags) -> u64 {
        self.mmap(0, len, protection, MapFlags::PRIVATE, None).unwrap()
    }

    /// Makes pages vanish.
    pub fn munmap(self, address: u64, len: u64) {
        // SAFETY: the pages are the test's own.
        unsafe { self.machine.unmap(NonNull::new(address as *mut u8).unwrap(), len as usize) }.unwrap();
    }

    pub fn allocate_at(self, va_addr: u64, size: u64, flags: u32) -> Result<Memory, Errno> {
        let request = uapi::AllocMemoryOfGpu {
            va_addr,
            size,
            handle: 0,
            mmap_offset: va_addr,
            gpu_id: self.gpu_id,
            flags,
        };
        self.call(request).map(|made| Memory {
            address: va_addr,
            handle: made.handle,
            mmap_offset: made.mmap_offset,
        })
    }

    pub fn allocate(self, size: u64, flags: u32) -> Result<Memory, Errno> {
        let protection = if flags & uapi::USERPTR != 0 { READ_WRITE } else { ProtFlags::empty() };
        self.allocate_at(self.pages(size + PAGE, protection), size, flags)
    }

    pub fn map(self, memory: Memory) -> Result<(), Errno> {
        let (handle, mut gpu_id) = (memory.handle, self.gpu_id);
        self.call(uapi::MapMemoryToGpu {
            handle,
            device_ids_array_ptr: address_of(&mut gpu_id),
            n_devices: 1,
            n_success: 0,
        })
        .map(drop)
    }

    pub fn unmap(self, memory: Memory) -> Result<(), Errno> {
        let (handle, mut gpu_id) = (memory.handle, self.gpu_id);
        self.call(uapi::UnmapMemoryFromGpu {
            handle,
            device_ids_array_ptr: address_of(&mut gpu_id),
            n_devices: 1,
            n_success: 0,
        })
        .map(drop)
    }

    pub fn free(self, memory: Memory) -> Result<(), Errno> {
        self.call(uapi::FreeMemoryOfGpu { handle: memory.handle }).map(drop)
    }

    pub fn map_for_cpu(self, memory: Memory, size: u64) -> Result<u64, Errno> {
        self.mmap(memory.address, size, READ_WRITE, MapFlags::SHARED, Some((self.render, memory.mmap_offset)))
    }

    /// Memory on the GPU, and on the CPU if that can see it.
    pub fn memory(self, size: u64, flags: u32) -> Memory {
        let memory = self.allocate(size, flags).unwrap();
        self.map(memory).unwrap();
        if flags & (uapi::GTT | uapi::PUBLIC) != 0 {
            self.map_for_cpu(memory, size).unwrap();
        }
        memory
    }

    pub fn host<T: IntoBytes + Immutable + ?Sized>(self, contents: &T) -> Memory {
        let memory = self.memory(PAGE, HOST);
        memory.put(0, contents);
        memory
    }

    /// A pending signal.
    pub fn signal(self) -> Memory {
        self.host(&AmdSignal { kind: layout::SIGNAL_KIND_USER, value: 1, ..AmdSignal::default() })
    }

    pub fn event(self, event_type: u32, auto_reset: u32) -> Result<u32, Errno> {
        self.call(uapi::CreateEvent { event_type, auto_reset, ..Default::default() })
            .map(|made| made.event_id)
    }

    pub fn give_event_page(self, page: Memory) -> Result<u32, Errno> {
        self.call(uapi::CreateEvent { event_page_offset: page.handle, auto_reset: 1, ..Default::default() })
            .map(|made| made.event_id)
    }

    /// The event's payload, or `None` after a timeout.
    pub fn wait(self, event_id: u32, last_age: u64, timeout: u32) -> Result<Option<[u64; 4]>, Errno> {
        let mut data = uapi::EventData { event_id, _payload: [last_age, 0, 0, 0], ..Default::default() };
        let answer = self.call(uapi::WaitEvents {
            events_ptr: address_of(&mut data),
            num_events: 1,
            timeout,
            ..Default::default()
        })?;
        Ok((answer.wait_result == uapi::WAIT_RESULT_COMPLETE).then_some(data._payload))
    }

    pub fn enable_runtime(self) -> Result<(), Errno> {
        self.call(uapi::RuntimeEnable { mode_mask: 1, ..Default::default() }).map(drop)
    }

    /// A dispatch of one work-item of the kernel `k`, which lies in memory with these flags.
    pub fn load(self, source: &str, flags: u32, arguments: &[u64]) -> (DispatchPacket, Memory) {
        let code = self.memory(IMAGE_BYTES as u64, flags);
        let (image, kernel) = image(&DeviceCode::opencl(source), "gfx1100", code.address);
        code.put(0, image.as_slice());
        let packet = DispatchPacket {
            header: header(layout::PACKET_TYPE_KERNEL_DISPATCH),
            setup: 1,
            workgroup_size_x: 1,
            workgroup_size_y: 1,
            workgroup_size_z: 1,
            grid_size_x: 1,
            grid_size_y: 1,
            grid_size_z: 1,
            private_segment_size: kernel.private_segment_size,
            kernel_object: code.address + kernel.descriptor_offset,
            kernarg_address: self.host(arguments).address,
            ..DispatchPacket::default()
        };
        (packet, code)
    }

    pub fn dispatch(self, source: &str, arguments: &[u64]) -> DispatchPacket {
        self.load(source, HOST, arguments).0
    }

    /// The packet that jumps to PM4 commands.
    pub fn pm4(self, commands: &[u32]) -> Pm4Packet {
        let address = self.host(commands).address;
        let jump = [0xc002_3f00, address as u32, (address >> 32) as u32, commands.len() as u32 | 1 << 23];
        Pm4Packet { format: 1, jump, remaining_dwords: 10, ..Pm4Packet::default() }
    }

    /// A right AQL queue, not yet created.
    pub fn aql(self) -> Plan {
        self.aql_with(HOST, HOST, SAVE_AREA)
    }

    pub fn aql_with(
        self,
        ring_flags: u32,
        control_flags: u32,
        (stack, context, debug): (u32, u32, u32),
    ) -> Plan {
        let (ring, control) = (self.memory(PAGE, ring_flags), self.memory(PAGE, control_flags));
        (0..SLOTS).for_each(|slot| ring.put(slot * 64, &layout::PACKET_TYPE_INVALID));
        control.put(INACTIVE_SIGNAL, &layout::SIGNAL_KIND_USER);
        let save_area = self.memory(u64::from(context + debug).next_multiple_of(PAGE), HOST);
        let err_payload_addr = control.address + ERROR_PAYLOAD;
        save_area.put(
            0,
            &SaveAreaHeader {
                debug_offset: context,
                debug_size: debug,
                err_payload_addr,
                ..Default::default()
            },
        );
        let request = CreateQueue {
            queue_type: uapi::QUEUE_TYPE_COMPUTE_AQL,
            eop_buffer_address: self.memory(PAGE, VRAM).address,
            eop_buffer_size: PAGE,
            ctx_save_restore_address: save_area.address,
            ctx_save_restore_size: context,
            ctl_stack_size: stack,
            ..self.queue_request(ring, control)
        };
        let description = AmdQueue {
            hsa_queue: HsaQueue { base_address: ring.address, size: SLOTS as u32, ..HsaQueue::default() },
            group_segment_aperture_base_hi: 1 << 16,
            private_segment_aperture_base_hi: 2 << 16,
            max_cu_id: 1,
            max_wave_id: 31,
            read_dispatch_id_field_base_byte_offset: 0x80,
            queue_properties: layout::QUEUE_PROPERTIES_IS_PTR64,
            queue_inactive_signal: control.address + INACTIVE_SIGNAL,
            ..AmdQueue::default()
        };
        Plan { raw: self, request, description, ring, control, save_area: Some(save_area) }
    }

    /// A right SDMA queue, not yet created.
    pub fn sdma(self) -> Plan {
        let (ring, control) = (self.memory(PAGE, HOST), self.memory(PAGE, HOST));
        let request = self.queue_request(ring, control);
        Plan { raw: self, request, description: AmdQueue::default(), ring, control, save_area: None }
    }

    fn queue_request(self, ring: Memory, control: Memory) -> CreateQueue {
        CreateQueue {
            ring_base_address: ring.address,
            ring_size: PAGE as u32,
            write_pointer_address: control.address + 0x38,
            read_pointer_address: control.address + 0x80,
            gpu_id: self.gpu_id,
            queue_type: uapi::QUEUE_TYPE_SDMA,
            queue_percentage: 100,
            ..Default::default()
        }
    }

    #[track_caller]
    pub fn assert_no_violation(self) {
        assert_eq!(self.machine.violations(), []);
    }
}

#[derive(Clone, Copy)]
pub struct Plan {
    pub raw: Raw,
    pub request: CreateQueue,
    pub description: AmdQueue,
    pub ring: Memory,
    pub control: Memory,
    pub save_area: Option<Memory>,
}

impl Plan {
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// Gives each of `waves` slots 8 KiB of scratch, in a buffer of `bytes`.
    pub fn with_scratch(mut self, waves: u32, bytes: u64) -> Self {
        let address = self.raw.memory(bytes, VRAM).address;
        self.description.compute_tmpring_size = waves | 32 << 12;
        self.description.scratch_resource_descriptor =
            [address as u32, (address >> 32) as u32 | 1 << 30, waves * 8192, 0x2081_4fac];
        self.description.scratch_backing_memory_location = address;
        self.description.scratch_wave64_lane_byte_size = 128;
        self
    }

    pub fn try_create(self) -> Result<Queue, Errno> {
        self.control.put(0, &self.description);
        let made = self.raw.call(self.request)?;
        let slice = Some((self.raw.kfd, made.doorbell_offset & !0x1fff));
        let address =
            self.raw.mmap(0, 0x2000, READ_WRITE, MapFlags::SHARED, slice)? + (made.doorbell_offset & 0x1fff);
        Ok(Queue {
            plan: Self { request: made, ..self },
            doorbell: Memory { address, ..self.ring },
            written: Cell::new(0),
        })
    }

    pub fn create(self) -> Queue {
        self.try_create().unwrap()
    }
}

pub struct Queue {
    pub plan: Plan,
    pub doorbell: Memory,
    written: Cell<u64>,
}

impl Queue {
    pub fn set_write_pointer(&self, value: u64) {
        self.written.set(value);
        self.plan.control.store(0x38, value);
    }

    pub fn read_pointer(&self) -> u64 {
        self.plan.control.get(0x80)
    }

    pub fn ring(&self, value: u64) {
        self.doorbell.store(0, value);
    }

    /// Publishes an AQL packet without ringing, and returns its index.
    pub fn write<P: IntoBytes + Immutable>(&self, packet: P) -> u64 {
        let (index, (head, body)) = (self.written.get(), packet.as_bytes().split_first_chunk().unwrap());
        self.plan.ring.put(index % SLOTS * 64 + 4, body);
        self.plan.ring.store(index % SLOTS * 64, u32::from_le_bytes(*head));
        self.set_write_pointer(index + 1);
        index
    }

    pub fn push<P: IntoBytes + Immutable>(&self, packet: P) {
        self.ring(self.write(packet));
    }

    /// Pushes an AQL packet with a new completion signal.
    pub fn start<P: IntoBytes + Immutable>(&self, packet: P) -> Memory {
        let (signal, mut words) =
            (self.plan.raw.signal(), <[u64; 8]>::read_from_bytes(packet.as_bytes()).unwrap());
        words[7] = signal.address;
        self.push(words);
        signal
    }

    #[track_caller]
    pub fn run<P: IntoBytes + Immutable>(&self, packet: P) {
        let signal = self.start(packet);
        eventually(|| {
            self.plan.raw.assert_no_violation();
            signal.value() == 0
        });
    }

    /// Submits SDMA packets.
    pub fn submit(&self, packets: &[&[u32]]) {
        let dwords = packets.concat();
        for (dword, offset) in dwords.iter().zip((self.written.get()..).step_by(4)) {
            self.plan.ring.put(offset % PAGE, dword);
        }
        self.set_write_pointer(self.written.get() + dwords.len() as u64 * 4);
        self.ring(self.written.get());
    }

    pub fn set_percentage(&self, queue_percentage: u32) {
        let CreateQueue { ring_base_address, ring_size, queue_id, .. } = self.plan.request;
        self.plan
            .raw
            .call(uapi::UpdateQueue {
                ring_base_address,
                ring_size,
                queue_id,
                queue_percentage,
                queue_priority: 0,
            })
            .unwrap();
    }

    pub fn destroy(&self) -> Result<(), Errno> {
        self.plan.raw.call(uapi::DestroyQueue { queue_id: self.plan.request.queue_id, pad: 0 }).map(drop)
    }
}

/// Packets, as ROCr writes them, and kernels.
pub mod samples {
    use hsa_queue::layout::{BarrierPacket, PACKET_TYPE_BARRIER_AND};

    pub const INVALIDATE_CODE: [u32; 8] = [0xc006_5800, 0, u32::MAX, 0xff, 0, 0, 0, 0x4381];
    pub const ACQUIRE: [u32; 5] = [0x111, 0, 0xc3c0_0000, 0, 0];
    pub const RELEASE: [u32; 5] = [0x111, 0, 0x8040_0000, 0, 0];

    pub const INCREMENT: &str = "kernel void k(global uint *to, global uint *from) { *to = *from + 1; }";
    /// It sets `flags[0]` and waits for `flags[1]`, and it reads its packet.
    pub const SPIN: &str = "kernel void k(volatile global uint *flags) {
        flags[0] = ((constant uint *)__builtin_amdgcn_dispatch_ptr())[3];
        while (!flags[1]) {}
    }";
    pub const SPILL: &str = "kernel void k(global uint *out, uint index) {
        volatile uint table[32];
        for (uint i = 0; i < 32; i++) table[i] = i * i;
        *out = table[index];
    }";

    pub fn barrier() -> BarrierPacket {
        BarrierPacket { header: super::header(PACKET_TYPE_BARRIER_AND), ..BarrierPacket::default() }
    }

    pub fn copy(to: u64, from: u64, len: u32) -> [u32; 7] {
        [1, len - 1, 0, from as u32, (from >> 32) as u32, to as u32, (to >> 32) as u32]
    }

    pub fn fence(address: u64, value: u32) -> [u32; 4] {
        [0x3_0005, address as u32, (address >> 32) as u32, value]
    }

    pub fn decrement(address: u64) -> [u32; 8] {
        [0x5e00_000a, address as u32, (address >> 32) as u32, u32::MAX, u32::MAX, 0, 0, 0]
    }
}
