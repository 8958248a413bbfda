//! A software GPU that only gives memory. Its queues never run, and its one signal event is a model.

use std::ffi::CStr;
use std::ptr::NonNull;

use kfd::uapi::{self, Request};
use kfd::{Access, Advice, Driver, Errno, Fd, MapRequest, System};
use loom::sync::{Condvar, Mutex};
use loom::thread::{self, JoinHandle};
use softgpu::Machine;

use crate::{Monitor, sync};

const EVENT: usize = 1;
const STACK_WORDS: usize = 1 << 15;

/// Runs `model` in each order that has at most so many preemptions, with a new monitor each time.
pub fn check(preemptions: usize, model: fn(&'static Monitor<'static>)) {
    let kernel = Box::leak(Box::new(Kernel(Machine::new("gfx1100+cus=4+linux=6.1".parse().unwrap()))));
    let driver = Box::leak(Box::new(Driver::open(kernel).unwrap()));
    let gpu = &*Box::leak(Box::new(driver.open_render_node(&driver.nodes()[0]).unwrap().acquire().unwrap()));
    let run = move || {
        sync::futex::start_run();
        sync::place(EVENT, Event::default());
        let monitor = Box::new(Monitor::new(gpu).unwrap());
        // SAFETY: a model joins its threads and drops what it made.
        model(unsafe { &*std::ptr::from_ref(&*monitor) });
        sync::end_run();
    };
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    let runs = &*Box::leak(Box::new(std::sync::atomic::AtomicUsize::new(0)));
    builder.check(move || {
        runs.fetch_add(1, sync::Ordering::Relaxed);
        spawn(run).join().unwrap();
    });
    println!("{runs:?} orders");
}

pub fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    thread::Builder::new().stack_size(STACK_WORDS).spawn(work).unwrap()
}

/// An event as before interface 1.14: it wakes the threads that sleep on it, or else the next one to come.
#[derive(Default)]
struct Event {
    state: Mutex<EventState>,
    woken: Condvar,
}

#[derive(Default)]
struct EventState {
    sleepers: usize,
    is_set: bool,
}

pub fn interrupt() {
    let event = sync::at::<Event>(EVENT);
    let mut state = event.state.lock().unwrap();
    state.is_set = std::mem::take(&mut state.sleepers) == 0;
    event.woken.notify_all();
}

fn sleep() {
    let event = sync::at::<Event>(EVENT);
    let mut state = event.state.lock().unwrap();
    if !std::mem::take(&mut state.is_set) {
        state.sleepers += 1;
        drop(event.woken.wait(state));
    }
}

struct Kernel(Machine);

// SAFETY: all that touches memory goes to the software GPU unchanged.
unsafe impl System for Kernel {
    unsafe fn ioctl(&self, fd: Fd, request: u32, argument: *mut u8) -> Result<(), Errno> {
        match request {
            uapi::SetEvent::CODE => interrupt(),
            uapi::WaitEvents::CODE => {
                // SAFETY: that is this request's argument.
                let wait = unsafe { &mut *argument.cast::<uapi::WaitEvents>() };
                wait.wait_result = uapi::WAIT_RESULT_TIMEOUT;
                if wait.timeout > 0 {
                    sleep();
                    wait.wait_result = uapi::WAIT_RESULT_COMPLETE;
                }
            }
            uapi::CreateQueue::CODE | uapi::DestroyQueue::CODE => {}
            // SAFETY: as the caller vouches.
            _ => unsafe { self.0.ioctl(fd, request, argument) }?,
        }
        Ok(())
    }

    unsafe fn map(&self, request: MapRequest) -> Result<NonNull<u8>, Errno> {
        // No queue was made, so the doorbells are plain memory.
        let file = request.file.filter(|_| !request.address.is_null());
        // SAFETY: as the caller vouches.
        unsafe { self.0.map(MapRequest { file, ..request }) }
    }

    fn open(&self, path: &CStr, access: Access) -> Result<Fd, Errno> {
        self.0.open(path, access)
    }

    fn list(&self, path: &CStr, visit: &mut dyn FnMut(&CStr)) -> Result<(), Errno> {
        self.0.list(path, visit)
    }

    unsafe fn close(&self, fd: Fd) {
        // SAFETY: as the caller vouches.
        unsafe { self.0.close(fd) }
    }

    unsafe fn read(&self, fd: Fd, buffer: &mut [u8]) -> Result<usize, Errno> {
        // SAFETY: as the caller vouches.
        unsafe { self.0.read(fd, buffer) }
    }

    unsafe fn unmap(&self, address: NonNull<u8>, len: usize) -> Result<(), Errno> {
        // SAFETY: as the caller vouches.
        unsafe { self.0.unmap(address, len) }
    }

    unsafe fn advise(&self, address: NonNull<u8>, len: usize, advice: Advice) -> Result<(), Errno> {
        // SAFETY: as the caller vouches.
        unsafe { self.0.advise(address, len, advice) }
    }
}
