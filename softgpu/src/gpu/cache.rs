//! The L2 cache: shaders work on copies of memory, which only fences write back or refresh.
//!
//! A missing fence therefore gives stale data every time, where hardware gives it now and then.

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use zerocopy::IntoBytes;

use super::vm::Place;
use super::{Buffer, Halt};

/// Far larger than a real line, so that shaders seldom leave one.
const LINE_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub struct L2(Mutex<BTreeMap<u64, Entry>>);

/// What shaders read and write.
pub struct Line {
    pub address: u64,
    words: Box<[AtomicU64]>,
}

struct Entry {
    line: Arc<Line>,
    buffer: Arc<Buffer>,
    /// The words as they were in memory. A byte that differs from this is dirty.
    clean: Vec<u64>,
    is_written: bool,
}

impl Line {
    pub fn size(&self) -> u64 {
        self.words.len() as u64 * 8
    }

    pub fn pointer(&self) -> NonNull<u8> {
        NonNull::from(&*self.words).cast()
    }
}

impl L2 {
    /// The line that holds `place`.
    pub fn line(&self, place: &Place, is_write: bool) -> Result<Arc<Line>, Halt> {
        let (buffer, offset) = (&place.buffer, place.offset / LINE_BYTES * LINE_BYTES);
        let (mut entries, address) = (self.0.lock(), buffer.address + offset);
        if let Some(entry) = entries.get_mut(&address).filter(|entry| Arc::ptr_eq(&entry.buffer, buffer)) {
            if is_write && !entry.is_written {
                // A store that equals a stale byte would otherwise not count as dirty.
                entry.refresh()?;
                entry.is_written = true;
            }
            return Ok(Arc::clone(&entry.line));
        }
        let mut clean = vec![0; LINE_BYTES.min(buffer.len - offset) as usize / 8];
        buffer.read(offset, clean.as_mut_bytes())?;
        let line = Arc::new(Line { address, words: clean.iter().copied().map(AtomicU64::new).collect() });
        entries.insert(
            address,
            Entry { line: Arc::clone(&line), buffer: Arc::clone(buffer), clean, is_written: is_write },
        );
        Ok(line)
    }

    /// Makes what shaders wrote visible outside the GPU.
    pub fn write_back(&self) -> Result<(), Halt> {
        let mut entries = self.0.lock();
        let mut written: Vec<_> = entries.extract_if(.., |_, entry| entry.is_written).collect();
        for (address, mut entry) in written.drain(..) {
            // Asked first: a shader that lets go afterwards may have written after the write-back.
            let is_in_use = entry.is_in_use();
            entry.write_back()?;
            entries.extend(is_in_use.then_some((address, entry)));
        }
        Ok(())
    }

    /// Makes what was written outside the GPU visible to shaders. Dirty bytes stay.
    pub fn invalidate(&self) -> Result<(), Halt> {
        let mut entries = self.0.lock();
        entries.retain(|_, entry| entry.is_written || entry.is_in_use());
        entries.values_mut().try_for_each(Entry::refresh)
    }

    /// Drops what is held of a kernel's arguments. HIP writes them to cached memory beside those of a running
    /// kernel, and fences only at agent scope. A real line is too short to hold both.
    pub fn refresh_arguments(&self, bytes: Range<u64>) -> Result<(), Halt> {
        for (&start, entry) in self.0.lock().range_mut(bytes.start.saturating_sub(LINE_BYTES)..bytes.end) {
            let word = |address: u64| (address.saturating_sub(start).min(entry.line.size()) / 8) as usize;
            let words = word(bytes.start)..word(bytes.end.next_multiple_of(8));
            if !words.is_empty() {
                entry.refresh_words(words)?;
            }
        }
        Ok(())
    }

    /// Forgets a buffer that is being unmapped, with whatever was not written back.
    pub fn evict(&self, buffer: &Buffer) {
        self.0.lock().extract_if(buffer.address..buffer.address + buffer.len, |_, _| true).for_each(drop);
    }
}

impl Entry {
    fn is_in_use(&mut self) -> bool {
        Arc::get_mut(&mut self.line).is_none()
    }

    fn offset(&self) -> u64 {
        self.line.address - self.buffer.address
    }

    /// Only dirty bytes are written, since others may be writing their neighbours.
    fn write_back(&mut self) -> Result<(), Halt> {
        let now: Vec<u64> = self.line.words.iter().map(|word| word.load(Relaxed)).collect();
        let (new, old) = (now.as_bytes(), self.clean.as_bytes());
        let mut end = if new == old { new.len() } else { 0 };
        while let Some(start) = (end..new.len()).find(|&at| new[at] != old[at]) {
            end = (start..new.len()).find(|&at| new[at] == old[at]).unwrap_or(new.len());
            self.buffer.write(self.offset() + start as u64, &new[start..end])?;
        }
        self.clean = now;
        Ok(())
    }

    fn refresh(&mut self) -> Result<(), Halt> {
        self.refresh_words(0..self.clean.len())
    }

    fn refresh_words(&mut self, words: Range<usize>) -> Result<(), Halt> {
        let mut memory = vec![0_u64; words.len()];
        self.buffer.read(self.offset() + 8 * words.start as u64, memory.as_mut_bytes())?;
        let words = self.line.words[words.clone()].iter().zip(&mut self.clean[words]).zip(memory);
        for ((word, clean), fresh) in words.filter(|((_, clean), fresh)| **clean != *fresh) {
            let dirty = |now: u64| {
                u64::from_ne_bytes((now ^ *clean).to_ne_bytes().map(|byte| if byte == 0 { 0 } else { 0xff }))
            };
            let kept = dirty(word.update(Relaxed, Relaxed, |now| now & dirty(now) | fresh & !dirty(now)));
            *clean = *clean & kept | fresh & !kept;
        }
        Ok(())
    }
}
