//! The random choices of a hostile machine. A friendly one never takes any.

use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

pub struct Chaos(Option<Mutex<fastrand::Rng>>);

impl Chaos {
    pub fn new(seed: Option<u64>) -> Self {
        Self(seed.map(|seed| Mutex::new(fastrand::Rng::with_seed(seed))))
    }

    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    pub fn one_in(&self, cases: u32) -> bool {
        self.0.as_ref().is_some_and(|random| random.lock().u32(..cases) == 0)
    }

    /// Sometimes lets other threads get ahead.
    pub fn delay(&self) {
        if let Some(random) = self.0.as_ref().filter(|_| self.one_in(4)) {
            let pause = Duration::from_micros(random.lock().u64(..300));
            thread::sleep(pause);
        }
    }

    pub fn shuffle<T>(&self, items: &mut [T]) {
        if let Some(random) = &self.0 {
            random.lock().shuffle(items);
        }
    }
}
