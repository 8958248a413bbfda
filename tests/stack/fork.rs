//! A forked child leaves its parent's GPU alone.

use barecl::Error;

use crate::rig::{APPEND, Rig};

#[test]
fn a_child_gets_errors_and_its_destructors_touch_nothing() {
    let rig = Rig::usual();
    let (kernel, mut buffer) = (rig.kernel(APPEND), rig.queue.upload(&[1u64]).unwrap());
    let (event, user) = (rig.queue.wait_for([]).unwrap(), rig.device.user_event());
    rig.queue.finish().unwrap();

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
            user.event().wait(),
        ];
        drop((kernel, buffer, event, user));
        let wrong = outcomes.iter().position(|outcome| *outcome != Err(Error::Driver(kfd::Error::Forked)));
        // SAFETY: it ends the process.
        unsafe { libc::_exit(wrong.map_or(0, |index| index as i32 + 1)) }
    }
    let mut status = -1;
    // SAFETY: the call writes `status`.
    assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
    // SAFETY: the kernel writes one element.
    unsafe { rig.queue.launch(&kernel, 1, (&mut buffer, 2u32)) }.unwrap();
    assert_eq!(rig.queue.download(&buffer).unwrap(), [12]);
}
