//! Pipes: queues of packets from one kernel to another.

use core::fmt;
use core::marker::PhantomData;

use codeobj::ArgumentKind;

use crate::arguments::{Argument, Form, Value};
use crate::history::Access;
use crate::{Buffer, Element, Error, Queue, Result, View};

/// A `pipe` of `T`, which only kernels read and write. Pass `&mut pipe` to either end.
pub struct Pipe<T> {
    memory: Buffer<u8>,
    packet: PhantomData<fn() -> T>,
}

impl Queue {
    /// Makes an empty pipe with room for `capacity` packets: at least one, and at most 2³⁰.
    pub fn pipe<T: Element>(&self, capacity: usize) -> Result<Pipe<T>> {
        let (bytes, header) = ockl::pipe::empty(size_of::<T>(), capacity).ok_or(Error::PipeSize(capacity))?;
        let mut memory = self.allocate(bytes)?;
        self.write(memory.view_mut(..header.len())?, &header)?;
        Ok(Pipe { memory, packet: PhantomData })
    }
}

impl<T> Argument for &mut Pipe<T> {
    #[inline(always)]
    fn value(&self) -> Value<'_> {
        let view = View::from(&self.memory);
        Value(Form::Pointer(ArgumentKind::Pipe, view.address, Some((view.resource, Access::Write))))
    }
}

impl<T> fmt::Debug for Pipe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pipe<{}> at {:#x}", core::any::type_name::<T>(), self.memory.address())
    }
}
