//! A forked child leaves its parent's GPU alone.

use barecl::Error;

use crate::rig::{APPEND, Rig};

#[test]
fn a_child_gets_errors_and_leaves_the_work_in_flight_alone() {
    let rig = Rig::usual();
    let (kernel, mut buffer) = (rig.kernel(APPEND), rig.queue.upload(&[1u64]).unwrap());
    let (event, user) = (rig.queue.wait_for([]).unwrap(), rig.device.user_event());
    let gate = rig.gate(&rig.queue);
    // SAFETY: the kernel writes one element.
    let [in_flight, deferred] = [(2u32, &event), (3, user.event())].map(|(digit, awaited)| unsafe {
        rig.queue.wait_for([awaited]).unwrap();
        rig.queue.launch(&kernel, 1, (&mut buffer, digit)).unwrap()
    });
    // With this the library's thread waits for the GPU, and so may hold any lock.
    in_flight.on_complete(drop);

    // SAFETY: the child only allocates, which glibc keeps working, and leaves without unwinding.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let outcomes = [
            // SAFETY: the kernel writes one element.
            unsafe { rig.queue.launch(&kernel, 1, (&mut buffer, 9u32)) }.map(drop),
            rig.queue.download(&buffer).map(drop),
            rig.queue.fill(&mut buffer, 9).map(drop),
            rig.queue.finish(),
            rig.device.queue().map(drop),
            event.wait(),
            in_flight.wait(),
            deferred.wait(),
            user.event().wait(),
        ];
        drop((kernel, buffer, event, user, in_flight, deferred, gate));
        let wrong = outcomes.iter().position(|outcome| *outcome != Err(Error::Driver(kfd::Error::Forked)));
        // SAFETY: it ends the process.
        unsafe { libc::_exit(wrong.map_or(0, |index| index as i32 + 1)) }
    }
    let mut status = -1;
    // SAFETY: the call writes `status`.
    assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
    user.complete();
    gate.open();
    // SAFETY: the kernel writes one element.
    unsafe { rig.queue.launch(&kernel, 1, (&mut buffer, 4u32)) }.unwrap();
    assert_eq!(rig.queue.download(&buffer).unwrap(), [1234]);
}
