//! Decodes ioctls as `kfd_ioctl` in `kfd_chardev.c` does, and answers those that need no file of their own.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use kfd::Errno;
use kfd::uapi::{self, Request};
use rustix::time::{ClockId, clock_gettime};
use softgpu_shader::TrapHandler;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Caller, File, Process, UserMemory};
use crate::config::Linux;
use crate::gpu::{APERTURE_BYTES, GPUVM, LDS_APERTURE, SCRATCH_APERTURE};
use crate::model::Replay;
use crate::report::violation;

/// The number of `AMDKFD_IOC_SVM`.
const SVM: u8 = 0x20;

/// An ioctl's argument in the caller's memory.
#[derive(Clone, Copy)]
pub struct Argument {
    memory: UserMemory,
    address: u64,
    /// The size that the request states. A short struct is extended with zeros.
    len: usize,
}

impl Argument {
    /// Lets `handler` work on a copy. As in Linux, the copy goes back even if the handler fails.
    pub fn with<T: FromBytes + IntoBytes + Immutable>(
        self,
        code: u32,
        handler: impl FnOnce(&mut T) -> Result<(), Errno>,
    ) -> Result<(), Errno> {
        const TO_KERNEL: u32 = 1 << 30;
        const TO_USER: u32 = 1 << 31;
        let (mut value, len) = (T::new_zeroed(), self.len.min(size_of::<T>()));
        if code & TO_KERNEL != 0 {
            self.memory.read(self.address, &mut value.as_mut_bytes()[..len])?;
        }
        let result = handler(&mut value);
        if code & TO_USER != 0 {
            self.memory.write(self.address, &value.as_bytes()[..len])?;
        }
        result
    }
}

impl Process {
    pub fn ioctl(&self, caller: &dyn Caller, file: &File, request: u32, address: u64) -> Result<(), Errno> {
        self.platform.log.counters.lock().ioctls += 1;
        if self.platform.chaos.one_in(16) {
            return Err(if self.platform.chaos.one_in(2) { Errno::INTR } else { Errno::AGAIN });
        }
        let argument = Argument { memory: self.memory, address, len: (request >> 16 & 0x3fff) as usize };
        match file.gpu {
            Some(gpu) => self.drm_ioctl(&self.platform.gpus[gpu], request, argument),
            None => self.kfd_ioctl(caller, request as u8, argument),
        }
    }

    fn kfd_ioctl(&self, caller: &dyn Caller, number: u8, argument: Argument) -> Result<(), Errno> {
        let linux = self.platform.config.linux;
        macro_rules! serve {
            ($($request:ident($value:ident $(, $padding:ident)?) => $answer:expr,)*) => {
                match number {
                    $(uapi::$request::NUMBER => argument.with(uapi::$request::CODE, |$value: &mut uapi::$request| {
                        $(self.check_padding(uapi::$request::NAME, $value.$padding);)?
                        $answer
                    }),)*
                    SVM if self.platform.config.no_svm => Err(Errno::PERM),
                    _ => Err(Errno::NOTTY),
                }
            };
        }
        serve! {
            GetVersion(version) => {
                *version = uapi::GetVersion { major_version: 1, minor_version: linux.interface() };
                Ok(())
            },
            GetClockCounters(request, pad) => {
                self.read_clocks(request);
                Ok(())
            },
            GetProcessAperturesNew(request, pad) => self.apertures(request),
            AcquireVm(request) => self.acquire_vm(caller, request),
            SetMemoryPolicy(request, misc_process_flag) => self.set_memory_policy(request),
            SetScratchBackingVa(request, pad) => {
                self.acquired_vm(&self.state.lock(), request.gpu_id, Errno::NODEV).map(drop)
            },
            SetTrapHandler(request, pad) => self.set_trap_handler(request),
            SetXnackMode(request) => self.set_xnack_mode(request),
            RuntimeEnable(request) => if linux == Linux::V6_1 { Err(Errno::NOTTY) } else { self.runtime_enable(request) },
            AvailableMemory(request, pad) => self.available_memory(request),
            AllocMemoryOfGpu(request) => self.allocate(request),
            FreeMemoryOfGpu(request) => self.free(request.handle),
            MapMemoryToGpu(request) => self.map_to_gpus(request),
            UnmapMemoryFromGpu(request) => self.unmap_from_gpus(request),
            CreateQueue(request, pad) => self.create_queue(request),
            UpdateQueue(request) => self.update_queue(request),
            SetCuMask(request) => self.set_cu_mask(request),
            DestroyQueue(request, pad) => self.destroy_queue(request.queue_id),
            CreateEvent(request) => self.create_event(request),
            DestroyEvent(request, pad) => self.events.destroy(request.event_id),
            SetEvent(request, pad) => self.events.set(request.event_id),
            ResetEvent(request, pad) => self.events.reset(request.event_id),
            WaitEvents(request) => {
                // The engines doze when idle, and someone now waits for them.
                self.state.lock().queues.values().for_each(|queue| queue.engine.wake());
                self.events.wait(caller, request)
            },
        }
    }

    fn check_padding(&self, request: &str, padding: u32) {
        if padding != 0 {
            self.flag(violation!(PaddingNotZero, "{request} has {padding:#x} in its padding"));
        }
    }

    fn read_clocks(&self, request: &mut uapi::GetClockCounters) {
        let nanoseconds = |clock| {
            let time = clock_gettime(clock);
            time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
        };
        request.gpu_clock_counter = self.vm(request.gpu_id).map_or(0, |vm| vm.gpu.ticks());
        request.cpu_clock_counter = nanoseconds(ClockId::MonotonicRaw);
        request.system_clock_counter = nanoseconds(ClockId::Boottime);
        request.system_clock_freq = 1_000_000_000;
    }

    fn apertures(&self, request: &mut uapi::GetProcessAperturesNew) -> Result<(), Errno> {
        let room = request.num_of_nodes as usize;
        if room > self.platform.config.cpu_nodes as usize + self.platform.gpus.len() {
            return Err(Errno::INVAL);
        }
        let describe = |gpu_id| uapi::Apertures {
            lds_base: LDS_APERTURE,
            lds_limit: LDS_APERTURE + APERTURE_BYTES - 1,
            scratch_base: SCRATCH_APERTURE,
            scratch_limit: SCRATCH_APERTURE + APERTURE_BYTES - 1,
            gpuvm_base: GPUVM.start,
            gpuvm_limit: GPUVM.end - 1,
            gpu_id,
            pad: 0,
        };
        let all: Vec<_> = self.vms.iter().take(room).map(|vm| describe(vm.gpu.id)).collect();
        request.num_of_nodes = if room == 0 { self.vms.len() } else { all.len() } as u32;
        self.memory.put(request.kfd_process_device_apertures_ptr, all.as_slice())
    }

    fn acquire_vm(&self, caller: &dyn Caller, request: &uapi::AcquireVm) -> Result<(), Errno> {
        let file = caller.file(request.drm_fd as i32).ok_or(Errno::INVAL)?;
        let (gpu, mut state) = (&self.vm(request.gpu_id)?.gpu, self.state.lock());
        match state.render_files.get(&gpu.id) {
            Some(held) if Arc::ptr_eq(held, &file) => Ok(()),
            Some(_) => Err(Errno::BUSY),
            None if gpu.config.vm_taken => Err(Errno::BUSY),
            None if file.gpu != Some(gpu.index) => Err(Errno::INVAL),
            None => {
                state.render_files.insert(gpu.id, file);
                Ok(())
            }
        }
    }

    fn set_memory_policy(&self, request: &uapi::SetMemoryPolicy) -> Result<(), Errno> {
        if request.default_policy.max(request.alternate_policy) > uapi::CACHE_POLICY_NONCOHERENT {
            return Err(Errno::INVAL);
        }
        let vm = self.acquired_vm(&self.state.lock(), request.gpu_id, Errno::SRCH)?;
        vm.has_memory_policy.store(true, Relaxed);
        Ok(())
    }

    fn set_trap_handler(&self, request: &uapi::SetTrapHandler) -> Result<(), Errno> {
        let handler = TrapHandler { code: request.tba_addr, data: request.tma_addr };
        let vm = self.acquired_vm(&self.state.lock(), request.gpu_id, Errno::SRCH)?;
        *vm.trap_handler.lock() = (handler.code != 0).then_some(handler);
        Ok(())
    }

    /// The mode holds for all the process's GPUs. Nothing is ever replayed, as no fault can be repaired.
    fn set_xnack_mode(&self, request: &mut uapi::SetXnackMode) -> Result<(), Errno> {
        let mut state = self.state.lock();
        let all = |allowed: &[Replay]| {
            !self.vms.is_empty() && self.vms.iter().all(|vm| allowed.contains(&vm.gpu.config.traits.replay))
        };
        match request.xnack_enabled {
            _ if self.platform.config.no_svm => return Err(Errno::PERM),
            ..=-1 => request.xnack_enabled = state.xnack.unwrap_or(all(&[Replay::ByDefault])).into(),
            _ if !state.queues.is_empty() => return Err(Errno::BUSY),
            1.. if !all(&[Replay::ByDefault, Replay::OnRequest]) => return Err(Errno::PERM),
            mode => state.xnack = Some(mode != 0),
        }
        Ok(())
    }

    fn runtime_enable(&self, request: &uapi::RuntimeEnable) -> Result<(), Errno> {
        let (state, enable) =
            (self.state.lock(), request.mode_mask & uapi::RUNTIME_ENABLE_MODE_ENABLE_MASK != 0);
        if enable && self.events.reports_queue_errors() {
            return Err(Errno::BUSY);
        }
        if enable && !state.queues.is_empty() {
            return Err(Errno::EXIST);
        }
        self.events.set_reports_queue_errors(enable);
        Ok(())
    }

    fn create_event(&self, request: &mut uapi::CreateEvent) -> Result<(), Errno> {
        if request.event_page_offset != 0 {
            self.set_event_page(request.event_page_offset)?;
        }
        self.events.create(request, self.offsets.of_events())
    }
}
