//! Each system call of a whole job fails in turn.

use barecl::{Error, Platform, Result};
use kfd::Errno;
use softgpu::{Holdings, Machine};
use testkit::DeviceCode;

use crate::rig::{APPEND, Referee, Rig, scratch_user};

/// It asks for the XNACK mode, has an end-of-pipe buffer, and is small enough to start often.
const GPU: &str = "gfx90a+cus=8";

/// The errors that a job has seen.
#[derive(Default)]
struct Setbacks(Vec<Error>);

impl Setbacks {
    /// A step that gives an error is tried once more, and must work then.
    #[track_caller]
    fn step<T>(&mut self, mut work: impl FnMut() -> Result<T>) -> T {
        let outcome = work().map_err(|error| self.0.push(error)).or_else(|()| work());
        outcome.map_err(|error| (error, &self.0)).unwrap()
    }
}

struct Outcome {
    seen: Vec<Error>,
    /// Whether the job made fewer calls than were to pass.
    was_spared: bool,
    kept: Holdings,
}

/// Starts up, loads, launches, copies and frees.
fn job(machine: &'static Machine, code: &[u8]) -> Outcome {
    let mut seen = Setbacks::default();
    let platform = seen.step(|| Platform::open(machine));
    let device = seen.step(|| platform.first_device());
    let queue = seen.step(|| device.queue());
    let program = seen.step(|| device.load(code));
    let [append, spill] = ["append", "spill"].map(|name| program.kernel(name).unwrap());
    let mut buffer = seen.step(|| queue.upload(&[1u64; 40_000]));
    // SAFETY: the kernel writes one element.
    seen.step(|| unsafe { queue.launch(&append, 1, (&mut buffer, 2u32)) });

    // Behind a user event, the scratch is installed where no caller can be told of a failure.
    let user = device.user_event();
    seen.step(|| queue.wait_for([user.event()]));
    // SAFETY: the kernel writes one element.
    seen.step(|| unsafe { queue.launch(&spill, 1, (&mut buffer,)) });
    user.complete();

    let result = seen.step(|| queue.download(&buffer));
    assert!(result[0] == 31 && result[1..] == [1; 39_999]);
    seen.step(|| queue.wait_for([])?.times());
    drop((buffer, program, append, spill));
    seen.step(|| queue.finish());
    let was_spared = machine.call_off_failure();
    // A shortage gives back the blocks that were kept for later.
    assert!(queue.allocate::<u8>(1 << 60).is_err());
    // How many addresses are reserved depends on what was tried.
    Outcome { seen: seen.0, was_spared, kept: Holdings { reserved_bytes: 0, ..machine.holdings() } }
}

/// Returns the errors that the job saw.
fn sweep(errno: Errno) -> Vec<Error> {
    let code = DeviceCode::opencl(&[APPEND, &scratch_user(20)].concat()).build("gfx90a");
    // Kernels stand in for a copy engine that could not be had.
    let clean = ["", "+no-sdma"].map(|option| {
        let referee = Referee::new(&format!("{GPU}{option}"));
        let Outcome { seen, kept, .. } = job(referee.machine, &code);
        assert_eq!(seen, []);
        kept
    });
    let mut errors = Vec::new();
    for call in 0.. {
        let referee = Referee::new(GPU);
        referee.machine.fail_call(call, errno);
        let Outcome { seen, was_spared, kept } = job(referee.machine, &code);
        if was_spared {
            println!("{call} calls failed in turn, and {} gave an error", errors.len());
            break;
        }
        let is_explained = |error: &Error| match error {
            Error::Driver(kfd::Error::OutOfMemory { .. }) => errno == Errno::NOMEM,
            Error::Driver(cause) => cause.errno() == Some(errno) && !cause.to_string().contains("errno"),
            _ => false,
        };
        assert!(seen.len() <= 1 && seen.iter().all(is_explained), "call {call}: {seen:?}");
        assert!(clean.contains(&kept), "call {call}, {seen:?}: {kept:?} is none of {clean:?}");
        errors.extend(seen);
    }
    errors
}

#[test]
fn running_out_of_memory_leaks_nothing_and_leaves_the_device_usable() {
    assert!(sweep(Errno::NOMEM).len() > 40);
}

#[test]
fn an_interrupted_ioctl_is_repeated_and_other_calls_leak_nothing() {
    for errno in [Errno::INTR, Errno::AGAIN] {
        let calls: Vec<_> = sweep(errno).iter().map(ToString::to_string).collect();
        // Ioctls have names in capitals.
        assert!(
            !calls.is_empty() && calls.iter().all(|call| call.starts_with(char::is_lowercase)),
            "{calls:#?}"
        );
    }
}

#[test]
fn a_refused_allocation_gives_its_addresses_back() {
    let rig = Rig::new("gfx1100+vram=256");
    let before = rig.machine.holdings().reserved_bytes;
    assert!((0..20).all(|_| rig.queue.allocate::<u8>(1 << 30).is_err()));
    assert!(rig.machine.holdings().reserved_bytes <= before);
}
