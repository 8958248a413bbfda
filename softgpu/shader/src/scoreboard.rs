//! Which registers wait for a load.
//!
//! Loads complete at once here, but on hardware a register is valid only after a wait on the counter that covers
//! its load ("Memory Model" in LLVM's `AMDGPUUsage.rst`). That depends on the path through the code and not on
//! any data, so each block is checked once for each state that it is entered in.

use std::fmt;

use crate::row::ACCUMULATORS;
use crate::step::Part;
use crate::wave::register;

/// A set of wait counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counters(u8);

impl Counters {
    /// For the counters that guard no register, such as that of exports.
    pub const NONE: Self = Self(0);
    pub const VECTOR: Self = Self(1);
    pub const LDS: Self = Self(2);
    /// Image instructions that use a sampler, from gfx12 on.
    pub const SAMPLE: Self = Self(4);
    /// Scalar loads and messages, which return in any order.
    pub const SCALAR: Self = Self(8);

    pub const LDS_AND_SCALAR: Self = Self(Self::LDS.0 | Self::SCALAR.0);
    pub const ALL: Self = Self(15);

    const COUNT: usize = 4;
    const IN_ORDER: usize = 3;
    /// A wave stalls rather than let a counter pass this.
    const LARGEST: u8 = 63;

    fn has(self, counter: usize) -> bool {
        self.0 >> counter & 1 != 0
    }
}

/// A run of registers, counted in halves because 16-bit operands share a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub vector: bool,
    start: u16,
    end: u16,
}

impl Span {
    pub fn scalars(first: u8, count: u8) -> Self {
        Self { vector: false, ..Self::vectors(first.into(), count, Part::Whole) }
    }

    pub fn vectors(first: u16, count: u8, part: Part) -> Self {
        let start = 2 * first + u16::from(part == Part::High);
        Self { vector: true, start, end: start + if part == Part::Whole { 2 * u16::from(count) } else { 1 } }
    }

    pub fn registers(self) -> std::ops::Range<u16> {
        self.start / 2..self.end.div_ceil(2)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.vector == other.vector && self.start < other.end && other.start < self.end
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let registers = self.registers();
        let (name, first) = match (self.vector, registers.start as u8) {
            (true, _) if registers.start >= ACCUMULATORS => ("a", registers.start - ACCUMULATORS),
            (true, _) => ("v", registers.start),
            (_, register::VCC) => return f.write_str("vcc"),
            (_, register::M0) => return f.write_str("m0"),
            (_, first @ register::TTMP..register::M0) => ("ttmp", (first - register::TTMP).into()),
            _ => ("s", registers.start),
        };
        match registers.len() {
            1 => write!(f, "{name}{first}"),
            count => write!(f, "{name}[{first}:{}]", usize::from(first) + count - 1),
        }
    }
}

/// What an instruction does to registers and counters.
#[derive(Clone, Copy, Debug)]
pub enum Effect {
    /// Reads or writes registers at once.
    Use(Span),
    /// Raises counters, and writes the registers, if any, on completion.
    Issue(Counters, Option<Span>),
    /// Waits until the counters are no higher than this.
    Wait(Counters, u8),
}

impl Effect {
    pub fn span(self) -> Option<Span> {
        match self {
            Self::Use(span) => Some(span),
            Self::Issue(_, span) => span,
            Self::Wait(..) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Load {
    span: Span,
    /// For each counter that still covers the load, how many later operations must complete after it.
    followers: [Option<u8>; Counters::COUNT],
}

/// The loads that no wait has covered yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scoreboard(Vec<Load>);

impl Scoreboard {
    /// Applies an effect, or gives the registers of the outstanding load that it conflicts with.
    pub fn apply(&mut self, effect: Effect) -> Result<(), Span> {
        match effect {
            Effect::Use(span) => self.check(span, |_| true)?,
            Effect::Issue(counters, span) => {
                let ordered = |counter| counter < Counters::IN_ORDER && counters.has(counter);
                for load in &mut self.0 {
                    for counter in (0..Counters::COUNT).filter(|&counter| ordered(counter)) {
                        load.followers[counter] = load.followers[counter].map(|count| count + 1);
                    }
                }
                self.retire(Counters::ALL, Counters::LARGEST);
                if let Some(span) = span {
                    // Two loads into one register are fine if they return in order.
                    self.check(span, |counter| !ordered(counter))?;
                    self.0.retain(|load| load.span != span);
                    self.0.push(Load {
                        span,
                        followers: std::array::from_fn(|n| counters.has(n).then_some(0)),
                    });
                }
            }
            Effect::Wait(counters, count) => self.retire(counters, count),
        }
        Ok(())
    }

    fn check(&self, span: Span, matters: impl Fn(usize) -> bool) -> Result<(), Span> {
        let outstanding = |load: &Load| {
            (0..Counters::COUNT).any(|counter| load.followers[counter].is_some() && matters(counter))
        };
        self.0
            .iter()
            .find(|load| load.span.overlaps(span) && outstanding(load))
            .map_or(Ok(()), |load| Err(load.span))
    }

    fn retire(&mut self, counters: Counters, count: u8) {
        self.0.retain_mut(|load| {
            for counter in (0..Counters::COUNT).filter(|&counter| counters.has(counter)) {
                load.followers[counter].take_if(|followers| *followers >= count);
            }
            load.followers != [None; Counters::COUNT]
        });
    }
}
