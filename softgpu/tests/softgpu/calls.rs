//! What Linux refuses is refused with the same error, and breaks no rule.

use kfd::uapi::{self, Request};
use kfd::{Errno, MapFlags, ProtFlags, System};

use crate::raw::{HOST, PAGE, Plan, READ_WRITE, Raw, SAVE_AREA, VRAM, address_of};
use crate::rig::machine;

#[test]
fn nothing_works_before_the_vm_is_acquired() {
    let raw = Raw::unacquired(machine("gfx1100"), 0);
    let gpu_id = raw.gpu_id;
    assert_eq!(raw.allocate(PAGE, HOST).err(), Some(Errno::NODEV));
    assert_eq!(raw.call(uapi::CreateQueue { gpu_id, ..Default::default() }).err(), Some(Errno::SRCH));
    assert_eq!(raw.call(uapi::SetTrapHandler { gpu_id, ..Default::default() }).err(), Some(Errno::SRCH));
    assert_eq!(Raw { gpu_id: gpu_id + 1, ..raw }.acquire(), Err(Errno::INVAL));
    assert_eq!(Raw { render: raw.kfd, ..raw }.acquire(), Err(Errno::INVAL));
}

#[test]
fn the_vm_belongs_to_one_open_file_and_survives_close() {
    let raw = Raw::new("");
    let memory = raw.memory(PAGE, HOST);
    assert_eq!(raw.acquire(), Ok(()));
    let second = Raw::unacquired(raw.machine, 0);
    // SAFETY: the descriptor is used again only to see it refused.
    unsafe { raw.machine.close(raw.kfd) };
    assert_eq!(raw.unmap(memory), Err(Errno::BADF));
    assert_eq!((second.acquire(), second.map_for_cpu(memory, PAGE)), (Err(Errno::BUSY), Err(Errno::ACCESS)));
    assert_eq!(second.unmap(memory), Ok(()));
    assert_eq!(Raw::unacquired(machine("gfx1100+vm-taken"), 0).acquire(), Err(Errno::BUSY));
}

#[test]
fn the_runtime_is_enabled_once_and_before_queues() {
    let raw = Raw::new("");
    let queue = raw.sdma().create();
    assert_eq!(raw.enable_runtime(), Err(Errno::EXIST));
    assert_eq!(raw.call(uapi::SetXnackMode { xnack_enabled: 0 }).err(), Some(Errno::BUSY));
    assert_eq!((queue.destroy(), queue.destroy()), (Ok(()), Err(Errno::INVAL)));
    assert_eq!((raw.enable_runtime(), raw.enable_runtime()), (Ok(()), Err(Errno::BUSY)));
    assert_eq!(raw.call(uapi::SetXnackMode { xnack_enabled: 1 }).err(), Some(Errno::PERM));
    assert_eq!(Raw::new("+linux=6.1").enable_runtime(), Err(Errno::NOTTY));
}

#[test]
fn a_kernel_without_shared_virtual_memory_has_no_xnack_mode() {
    let query = |options| {
        Raw::new(options).call(uapi::SetXnackMode { xnack_enabled: -1 }).map(|mode| mode.xnack_enabled)
    };
    assert_eq!(["", "+no-svm"].map(query), [Ok(0), Err(Errno::PERM)]);
}

#[test]
fn ioctls_go_by_number_and_size() {
    let raw = Raw::new("");
    let mut version = [9_u32; 2];
    // SAFETY: the machine writes no more than the request states, and refuses a bad pointer.
    let ioctl = |request, argument: *mut u32| unsafe { raw.machine.ioctl(raw.kfd, request, argument.cast()) };
    assert_eq!(ioctl(uapi::GetVersion::CODE - (4 << 16), version.as_mut_ptr()), Ok(()));
    assert_eq!(version, [1, 9]);
    assert_eq!(ioctl(uapi::GetVersion::CODE | 0x7e, version.as_mut_ptr()), Err(Errno::NOTTY));
    assert_eq!(ioctl(uapi::GetVersion::CODE, std::ptr::null_mut()), Err(Errno::FAULT));
}

#[test]
fn allocation_has_linuxs_limits() {
    let raw = Raw::new("+vram=8+no-mmio");
    for (size, flags, errno) in [
        (0, HOST, Errno::INVAL),
        (PAGE, uapi::WRITABLE, Errno::INVAL),
        (PAGE, VRAM | uapi::PUBLIC, Errno::INVAL),
        (PAGE, uapi::DOORBELL, Errno::INVAL),
        (PAGE, uapi::MMIO_REMAP, Errno::NOMEM),
        (9 << 20, VRAM, Errno::NOMEM),
        (9 << 30, HOST, Errno::NOMEM),
    ] {
        assert_eq!(raw.allocate(size, flags).err(), Some(errno), "{size} bytes, flags {flags:#x}");
    }
    let most = raw.allocate(6 << 20, VRAM).unwrap();
    let available =
        raw.call(uapi::AvailableMemory { gpu_id: raw.gpu_id, ..Default::default() }).unwrap().available;
    assert_eq!((available, raw.allocate(3 << 20, VRAM).err()), (2 << 20, Some(Errno::NOMEM)));
    raw.free(most).unwrap();
    raw.allocate(8 << 20, VRAM).unwrap();
    assert_eq!(raw.machine.counters().live_allocations, 1);
}

#[test]
fn addresses_are_judged_when_they_are_mapped() {
    let raw = Raw::new("");
    let taken = raw.memory(2 * PAGE, HOST).address;
    for address in [0x1000, 0x10_0800, (1 << 47) - PAGE, u64::MAX - 0xfff, taken + PAGE, taken - PAGE] {
        assert_eq!(
            raw.map(raw.allocate_at(address, 2 * PAGE, VRAM).unwrap()),
            Err(Errno::INVAL),
            "{address:#x}"
        );
    }
}

#[test]
fn teardown_has_an_order() {
    let raw = Raw::new("");
    let queue = raw.aql().create();
    let ring = queue.plan.ring;
    assert_eq!((raw.unmap(ring), raw.free(ring)), (Err(Errno::BUSY), Err(Errno::BUSY)));
    queue.destroy().unwrap();
    assert_eq!((raw.unmap(ring), raw.unmap(ring)), (Ok(()), Err(Errno::INVAL)));
    assert_eq!(
        (raw.free(ring), raw.free(ring), raw.map(ring)),
        (Ok(()), Err(Errno::INVAL), Err(Errno::NOMEM))
    );
    raw.assert_no_violation();
}

#[test]
fn user_pages_must_be_aligned_and_writable() {
    let (raw, flags) = (Raw::new(""), uapi::USERPTR | uapi::WRITABLE);
    assert_eq!(raw.allocate_at(raw.pages(2 * PAGE, READ_WRITE) + 8, PAGE, flags).err(), Some(Errno::INVAL));
    assert_eq!(raw.allocate_at(raw.pages(PAGE, ProtFlags::READ), PAGE, flags).err(), Some(Errno::FAULT));
    assert_eq!(raw.map_for_cpu(raw.allocate(PAGE, flags).unwrap(), PAGE), Err(Errno::PERM));
    assert_eq!(Raw::new("+no-userptr").allocate(PAGE, flags).err(), Some(Errno::OPNOTSUPP));
}

#[test]
fn a_peer_reaches_vram_only_through_a_large_bar() {
    let machine = machine("gfx1100,gfx1100+large-bar");
    let [small, large] = [0, 1].map(|gpu| Raw::unacquired(machine, gpu));
    small.acquire().unwrap();
    let (private, host) = (small.memory(PAGE, VRAM), small.memory(PAGE, HOST));
    assert_eq!(large.map(host), Err(Errno::NODEV));
    large.acquire().unwrap();
    assert_eq!((large.map(private), small.map(large.memory(PAGE, VRAM))), (Err(Errno::INVAL), Ok(())));
    assert_eq!((large.map(host), large.map_for_cpu(host, PAGE)), (Ok(()), Err(Errno::INVAL)));
    // The scheduler cannot read a write pointer that belongs to another GPU.
    let plan = large.sdma().with(|plan| plan.request.write_pointer_address = host.address);
    assert_eq!(plan.try_create().err(), Some(Errno::INVAL));
}

#[test]
fn mappings_need_the_right_file_length_and_sharing() {
    let raw = Raw::new("");
    let (buffer, doorbell) = (raw.memory(PAGE, HOST), raw.sdma().create().plan.request.doorbell_offset);
    assert_eq!((doorbell >> 62, doorbell >> 46 & 0xffff), (3, raw.gpu_id.into()));
    assert_ne!(doorbell & 0x1fff, 0);
    let slice = doorbell & !0x1fff;
    for (fd, offset, len, flags, errno) in [
        (raw.kfd, slice, PAGE, MapFlags::SHARED, Errno::INVAL),
        (raw.kfd, buffer.mmap_offset, PAGE, MapFlags::SHARED, Errno::NODEV),
        (raw.render, slice, 2 * PAGE, MapFlags::SHARED, Errno::INVAL),
        (raw.render, buffer.mmap_offset, 2 * PAGE, MapFlags::SHARED, Errno::INVAL),
        (raw.render, buffer.mmap_offset, PAGE, MapFlags::PRIVATE, Errno::INVAL),
    ] {
        assert_eq!(raw.mmap(0, len, READ_WRITE, flags, Some((fd, offset))), Err(errno), "{offset:#x}");
    }
    raw.assert_no_violation();
}

#[test]
fn queue_parameters_are_validated() {
    let changes: [fn(&mut Plan); 9] = [
        |plan| plan.request.queue_percentage = 101,
        |plan| plan.request.queue_priority = 16,
        |plan| plan.request.ring_size = 3000,
        |plan| plan.request.ring_base_address = plan.raw.memory(2 * PAGE, HOST).address,
        |plan| plan.request.read_pointer_address = plan.raw.memory(2 * PAGE, HOST).address,
        |plan| plan.request.eop_buffer_size = 2048,
        |plan| plan.request.ctl_stack_size += 0x1000,
        |plan| plan.request.ctx_save_restore_size -= 0x1000,
        // It lacks the debug area.
        |plan| plan.request.ctx_save_restore_address = plan.raw.memory(SAVE_AREA.1.into(), HOST).address,
    ];
    for linux in ["+linux=6.12", "+linux=current"] {
        let raw = Raw::new(linux);
        for (case, change) in changes.into_iter().enumerate() {
            assert_eq!(raw.aql().with(change).try_create().err(), Some(Errno::INVAL), "case {case}");
        }
        let larger = raw.aql_with(HOST, HOST, (0x1000, 0xf0000, 0x800)).try_create();
        assert_eq!(larger.is_ok(), linux == "+linux=current");
        raw.assert_no_violation();
    }
}

#[test]
fn queues_run_out() {
    let raw = Raw::new("");
    let fill = |plan: Plan| {
        let made: Vec<_> = std::iter::from_fn(|| plan.try_create().ok()).collect();
        let outcome = (made.len(), plan.try_create().err().unwrap());
        made.iter().for_each(|queue| queue.destroy().unwrap());
        outcome
    };
    assert_eq!((fill(raw.sdma()), fill(raw.aql())), ((12, Errno::NOMEM), (127, Errno::NOSPC)));
    assert_eq!(raw.machine.counters().live_queues, 0);
    assert_eq!(Raw::new("+no-sdma").sdma().try_create().err(), Some(Errno::NOMEM));
}

#[test]
fn a_cu_mask_holds_whole_pairs() {
    let raw = Raw::new("");
    let queue_id = raw.aql().create().plan.request.queue_id;
    let set = |mut mask: u32, num_cu_mask| {
        raw.call(uapi::SetCuMask { queue_id, num_cu_mask, cu_mask_ptr: address_of(&mut mask) }).err()
    };
    assert_eq!([set(0b11, 32), set(0b110, 32), set(0b11, 2)], [None, Some(Errno::INVAL), Some(Errno::INVAL)]);
}

#[test]
fn a_forked_child_is_refused() {
    let raw = Raw::new("");
    // SAFETY: the child takes no lock, allocates nothing, and leaves at once.
    let status = unsafe {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            libc::_exit(raw.call(uapi::GetVersion::default()).err().map_or(0, Errno::raw_os_error));
        }
        libc::waitpid(child, &mut status, 0);
        status
    };
    assert_eq!(libc::WEXITSTATUS(status), libc::EBADF);
}

#[test]
fn one_call_can_be_made_to_fail() {
    let raw = Raw::new("");
    raw.machine.fail_call(2, Errno::NOMEM);
    let outcomes = [(); 4].map(|()| raw.call(uapi::GetVersion::default()).err());
    assert_eq!(outcomes, [None, None, Some(Errno::NOMEM), None]);
}

/// Fields are drawn from values that mean something to the kernel, so that calls get past the first check.
#[test]
fn arbitrary_ioctls_give_an_answer() {
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for linux in ["+linux=6.1", "+linux=current"].repeat(10) {
        let raw = Raw::new(linux);
        let (plan, scrap) = (raw.aql(), raw.memory(16 * PAGE, HOST));
        let id = u64::from(raw.gpu_id);
        let values = [
            0,
            0,
            1,
            2,
            id,
            id << 32,
            id << 32 | 1,
            PAGE,
            u64::MAX,
            1 << 63,
            1 << 46,
            scrap.address,
            plan.ring.address,
            id | u64::from(HOST) << 32,
        ];
        for _ in 0..500 {
            let &(name, code) = random.choice(uapi::REQUESTS).unwrap();
            let mut argument: [u64; 12] = match name.ends_with("CREATE_QUEUE") {
                true => zerocopy::transmute!(plan.request),
                false => [0; 12],
            };
            for word in &mut argument {
                if *word == 0 || random.u8(..8) == 0 {
                    *word = random.choice(values).unwrap();
                }
            }
            if name.ends_with("WAIT_EVENTS") {
                argument[2] = 0;
            }
            let fd = if name.starts_with("DRM") { raw.render } else { raw.kfd };
            // SAFETY: the only valid pointers among the values lead to this test's own buffers.
            accepted +=
                usize::from(unsafe { raw.machine.ioctl(fd, code, argument.as_mut_ptr().cast()) }.is_ok());
        }
        assert!(raw.machine.violations().iter().all(|broken| !broken.detail.contains("panicked")));
        (0..127).for_each(|queue_id| _ = raw.call(uapi::DestroyQueue { queue_id, pad: 0 }));
    }
    assert!(accepted > 1000, "{accepted}");
}
