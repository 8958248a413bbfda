//! Makes every call that `/dev/kfd` answers without a GPU, right and wrong, and prints one line for each.
//!
//! It calls Linux, or the software machine that its argument describes. `scripts/compare-kernels` compares
//! the two.

use std::fmt::Debug;
use std::ptr;
use std::time::Duration;

use kfd::uapi::{self, Request};
use kfd::{Access, Driver, Errno, Linux, System};

/// No GPU has this id.
const GPU: u32 = 0x7777;

fn call<R: Request>(driver: &Driver, request: R) -> Result<R, Option<Errno>> {
    // SAFETY: there is no GPU, and the requests here point only at live arrays of the sizes that they state.
    unsafe { driver.ioctl(request) }.map_err(kfd::Error::errno)
}

fn show<R: Request + Debug + Copy>(driver: &Driver, request: R) {
    println!("{request:?}: {:?}", call(driver, request));
}

/// For requests that hold an address.
fn show_status<R: Request>(driver: &Driver, case: &str, request: R) {
    println!("{} {case}: {:?}", R::NAME, call(driver, request).map(drop));
}

fn wait(driver: &Driver, case: &str, events: &[(u32, u64)], wait_for_all: u32, timeout: u32) {
    let event =
        |&(event_id, age)| uapi::EventData { event_id, _payload: [age, 0, 0, 0], ..Default::default() };
    let mut data: Vec<_> = events.iter().map(event).collect();
    let (events_ptr, num_events) = (data.as_mut_ptr().expose_provenance() as u64, data.len() as u32);
    let answer =
        call(driver, uapi::WaitEvents { events_ptr, num_events, wait_for_all, timeout, wait_result: 9 });
    let ages: Vec<_> = data.iter().map(|event| event._payload[0]).collect();
    println!("wait, {case}: {:?}, ages {ages:?}", answer.map(|answer| answer.wait_result));
}

fn events(driver: &Driver) {
    let create = |event_type, auto_reset| {
        let created = call(driver, uapi::CreateEvent { event_type, auto_reset, ..Default::default() });
        println!("event of type {event_type}: {created:?}");
        created.map_or(u32::MAX, |created| created.event_id)
    };
    let (auto, manual) = (create(uapi::EVENT_SIGNAL, 1), create(uapi::EVENT_SIGNAL, 0));
    let (memory, hardware) = (create(uapi::EVENT_MEMORY, 0), create(uapi::EVENT_HW_EXCEPTION, 0));
    show(driver, uapi::CreateEvent { event_page_offset: u64::from(GPU) << 32, ..Default::default() });

    wait(driver, "unset", &[(auto, 0), (manual, 0), (memory, 0), (hardware, 0)], 0, 0);
    wait(driver, "unset for a while", &[(auto, 0)], 0, 20);
    for event_id in [auto, manual, memory, hardware, 999] {
        show(driver, uapi::SetEvent { event_id, pad: 0 });
    }
    wait(driver, "both set", &[(auto, 0), (manual, 0)], 1, 0);
    wait(driver, "auto-reset again", &[(auto, 0)], 0, 0);
    wait(driver, "manual again", &[(manual, 0)], 0, 0);
    wait(driver, "all of one set and one unset", &[(manual, 0), (memory, 0)], 1, 0);
    wait(driver, "an old age", &[(auto, 1)], 0, 0);
    wait(driver, "the current age", &[(auto, 2)], 0, 0);
    wait(driver, "no such event", &[(999, 0)], 0, 0);
    wait(driver, "no events", &[], 0, 0);
    show_status(driver, "null", uapi::WaitEvents { num_events: 1, ..Default::default() });
    for event_id in [manual, memory, hardware, 999] {
        show(driver, uapi::ResetEvent { event_id, pad: 0 });
    }
    wait(driver, "after a reset", &[(manual, 0)], 0, 0);

    let during_wait = |case: &str, act: &(dyn Fn() -> bool + Sync)| {
        std::thread::scope(|scope| {
            let actor = scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(500));
                act()
            });
            wait(driver, case, &[(auto, 0)], 0, 30_000);
            assert!(actor.join().is_ok_and(|has_acted| has_acted));
        });
    };
    during_wait("set meanwhile", &|| call(driver, uapi::SetEvent { event_id: auto, pad: 0 }).is_ok());
    wait(driver, "after it woke a waiter", &[(auto, 0)], 0, 0);
    during_wait("destroyed meanwhile", &|| {
        call(driver, uapi::DestroyEvent { event_id: auto, pad: 0 }).is_ok()
    });
    show(driver, uapi::DestroyEvent { event_id: auto, pad: 0 });
    create(uapi::EVENT_SIGNAL, 1);

    let more = || call(driver, uapi::CreateEvent::default());
    let count = std::iter::repeat_with(more).take(10_000).take_while(Result::is_ok).count();
    println!("{count} more signal events, and then {:?}", more());
}

fn clocks(driver: &Driver) {
    let sample = || call(driver, uapi::GetClockCounters { gpu_id: GPU, ..Default::default() });
    let advance = sample().and_then(|first| {
        std::thread::sleep(Duration::from_millis(10));
        let last = sample()?;
        let elapsed = [
            last.cpu_clock_counter - first.cpu_clock_counter,
            last.system_clock_counter - first.system_clock_counter,
        ];
        Ok((last.gpu_clock_counter, last.system_clock_freq, elapsed.map(|nanos| nanos >= 9_000_000)))
    });
    println!("GPU counter, system rate, and whether both host clocks count nanoseconds: {advance:?}");
}

fn without_a_gpu(driver: &Driver) {
    show(driver, uapi::GetProcessAperturesNew::default());
    show(driver, uapi::AcquireVm { drm_fd: 1, gpu_id: GPU });
    show(driver, uapi::AcquireVm { drm_fd: 900, gpu_id: GPU });
    show(driver, uapi::AvailableMemory { gpu_id: GPU, ..Default::default() });
    for default_policy in [0, 7] {
        show(driver, uapi::SetMemoryPolicy { gpu_id: GPU, default_policy, ..Default::default() });
    }
    show(driver, uapi::SetTrapHandler { gpu_id: GPU, ..Default::default() });
    show(driver, uapi::SetScratchBackingVa { gpu_id: GPU, ..Default::default() });
    for size in [0, 4096] {
        show(
            driver,
            uapi::AllocMemoryOfGpu {
                va_addr: 1 << 32,
                size,
                gpu_id: GPU,
                flags: uapi::GTT,
                ..Default::default()
            },
        );
    }
    let (handle, device_ids_array_ptr) =
        (u64::from(GPU) << 32, ptr::from_ref(&GPU).expose_provenance() as u64);
    show(driver, uapi::FreeMemoryOfGpu { handle });
    for (case, n_devices, n_success) in [("one", 1, 0), ("none", 0, 0), ("past the end", 1, 2)] {
        show_status(
            driver,
            case,
            uapi::MapMemoryToGpu { handle, device_ids_array_ptr, n_devices, n_success },
        );
        show_status(
            driver,
            case,
            uapi::UnmapMemoryFromGpu { handle, device_ids_array_ptr, n_devices, n_success },
        );
    }
    for (ring_size, queue_type, queue_percentage) in
        [(4096, 2, 100), (4097, 2, 100), (4096, 99, 100), (4096, 2, 101)]
    {
        let request =
            uapi::CreateQueue { ring_size, queue_type, queue_percentage, gpu_id: GPU, ..Default::default() };
        show_status(driver, &format!("{ring_size} {queue_type} {queue_percentage}"), request);
        show(driver, uapi::UpdateQueue { queue_id: 5, ring_size, queue_percentage, ..Default::default() });
    }
    show(driver, uapi::DestroyQueue { queue_id: 5, pad: 0 });
    for num_cu_mask in [0, 31, 32] {
        let request = uapi::SetCuMask { queue_id: 5, num_cu_mask, cu_mask_ptr: device_ids_array_ptr };
        show_status(driver, &num_cu_mask.to_string(), request);
    }
    for xnack_enabled in [-1, 0, 1, -1] {
        show(driver, uapi::SetXnackMode { xnack_enabled });
    }
    for mode_mask in [1, 1, 0] {
        show(driver, uapi::RuntimeEnable { mode_mask, ..Default::default() });
    }
}

fn unknown_requests(system: &dyn System) -> Result<(), Errno> {
    let fd = system.open(c"/dev/kfd", Access::ReadWrite)?;
    for number in [0, 0x7f] {
        let (request, mut argument) = (uapi::GetVersion::CODE & !0xff | number, [0; 8]);
        // SAFETY: the descriptor is open, and the argument has the size that the request states.
        println!("request {number}: {:?}", unsafe { system.ioctl(fd, request, argument.as_mut_ptr()) });
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let system: &dyn System = match std::env::args().nth(1) {
        Some(config) => Box::leak(Box::new(softgpu::Machine::new(config.parse()?))),
        None => &Linux,
    };
    println!("topology: {:?}", kfd::Topology::scan(system));
    match Driver::open(system) {
        Ok(driver) => {
            assert!(driver.nodes().is_empty(), "this program is for a machine with no GPU");
            println!("interface {}: {}", driver.version(), driver.explain_absence());
            events(&driver);
            clocks(&driver);
            without_a_gpu(&driver);
            println!("second descriptor: {:?}", unknown_requests(system));
        }
        Err(error) => println!("open: {error}; {:?}", system.open(c"/dev/kfd", Access::ReadWrite)),
    }
    println!("end of probe");
    Ok(())
}
