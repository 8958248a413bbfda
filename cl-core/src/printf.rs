//! Kernels that print: each launch gets a buffer, which the host formats afterwards.

use alloc::sync::Arc;
use alloc::vec;

use ockl::printf::{self, HEADER_BYTES};

use crate::history::Resource;
use crate::{Event, Program, Queue, Result, View, ViewMut};

/// How much one launch can print, counted in the bytes of `printf`'s arguments. Further calls return -1.
pub const PRINTF_BUFFER_BYTES: usize = 1 << 20;

/// Enqueues a launch that prints to this buffer.
type Launch<'a> = &'a dyn Fn(&Arc<Resource>) -> Result<[Event; 2]>;

/// It holds its code as a pointer, so that only programs that ask for printing link the formatter.
#[derive(Clone, Copy)]
pub(crate) struct Printer {
    sink: fn(&[u8]),
    run: fn(Printer, &Queue, &Program, Launch) -> Result<[Event; 2]>,
}

impl Printer {
    pub fn new(sink: fn(&[u8])) -> Self {
        Self { sink, run }
    }

    /// Enqueues `launch`, and behind it the printing. It returns the launch's events.
    pub fn around(self, queue: &Queue, program: &Program, launch: Launch) -> Result<[Event; 2]> {
        (self.run)(self, queue, program, launch)
    }
}

fn run(printer: Printer, queue: &Queue, program: &Program, launch: Launch) -> Result<[Event; 2]> {
    // It is device memory, as the link to the host may carry no atomics.
    let buffer = queue.allocate::<u8>(PRINTF_BUFFER_BYTES)?;
    let resource = View::from(&buffer).resource;
    let header = ViewMut(View::new(resource, 0, HEADER_BYTES));
    queue.write_staged(header, |header| {
        printf::begin(header, PRINTF_BUFFER_BYTES);
        Ok(())
    })?;
    let (events, program) = (launch(resource)?, program.clone());
    queue.run_on_host(move |queue| {
        let mut records = vec![0; HEADER_BYTES];
        queue.read(buffer.view(..HEADER_BYTES)?, &mut records)?;
        records.resize(printf::used_bytes(&records).min(PRINTF_BUFFER_BYTES), 0);
        queue.read(buffer.view(..records.len())?, &mut records)?;
        printf::format(&records, program.printf_formats(), &mut |text| (printer.sink)(text));
        Ok(())
    })?;
    Ok(events)
}
