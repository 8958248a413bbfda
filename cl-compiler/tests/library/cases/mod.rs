//! One kernel for each function of the library, with its inputs and its reference. The benchmark counts the
//! instructions of the same kernels.

pub mod atomic;
pub mod maths;
pub mod plain;
mod suite;
mod value;
pub mod wave;

use fastrand::Rng;
pub use suite::{Builder, Suite, wave_options};
pub use value::*;

/// A work-item's operands `a`, `b` and `c`, and whether it is active.
pub type Row = [u64; 4];

/// Each work-group has this many rows, whatever its size.
const STRIDE: usize = 256;

/// The work-items that a function looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Item,
    /// All of a wave, which may be short.
    Wave,
    /// Those of a wave that are not idle.
    ActiveLanes,
    Group,
}

impl Reach {
    /// The last waves have 8, 1, 17, 16 and 49 lanes, or 32 more or fewer.
    pub fn group_sizes(self) -> &'static [usize] {
        if self == Self::Item { &[256] } else { &[200, 1, 17, 48, 113, 256] }
    }
}

/// How an operand is drawn, given the rows of its wave, in which the active lanes and earlier operands are set.
pub type Draw = Box<dyn Fn(&mut Rng, &[Row], usize) -> Vec<u64>>;

pub fn each(value: impl Fn(&mut Rng) -> u64 + 'static) -> Draw {
    Box::new(move |random, rows, _| rows.iter().map(|_| value(random)).collect())
}

pub fn any(ty: Type) -> (Type, Draw) {
    (ty, each(move |random| ty.random(random)))
}

/// What one work-item can see.
pub struct View<'a> {
    /// The rows within the function's reach.
    pub rows: &'a [Row],
    pub own: usize,
    pub wave_size: usize,
}

impl View<'_> {
    pub fn operands(&self) -> [u64; 3] {
        *self.rows[self.own].first_chunk().unwrap()
    }

    /// The place and the first operand of each active work-item.
    pub fn active(&self) -> impl Iterator<Item = (usize, u64)> {
        self.rows.iter().enumerate().filter(|(_, row)| row[3] != 0).map(|(at, row)| (at, row[0]))
    }
}

/// Says what is wrong with a result, or whether it is defined at all.
type Judge = Box<dyn Fn(&View, u64) -> Result<bool, String>>;

pub struct Case {
    /// An expression of `a`, `b` and `c`.
    pub call: String,
    pub result: Type,
    pub operands: Vec<(Type, Draw)>,
    pub reach: Reach,
    pub amd_has_it: bool,
    /// Whether there is only one right result.
    pub is_exact: bool,
    pub groups: usize,
    pub judge: Judge,
}

pub struct Input {
    pub rows: Vec<Row>,
    pub items: usize,
    pub wave_size: usize,
}

impl Case {
    /// A function with one right result, where `reference` gives one.
    pub fn exact(
        call: String,
        result: Type,
        operands: Vec<(Type, Draw)>,
        reach: Reach,
        reference: impl Fn(&View) -> Option<u64> + 'static,
    ) -> Self {
        let judge = Box::new(move |view: &View, got| match reference(view) {
            Some(expected) if !result.same(got, expected) => Err(format!("not {}", result.show(expected))),
            expected => Ok(expected.is_some()),
        });
        Self { call, result, operands, reach, amd_has_it: true, is_exact: true, groups: 2, judge }
    }

    pub fn only_ours(self) -> Self {
        Self { amd_has_it: false, ..self }
    }

    fn span(&self, items: usize, wave_size: usize) -> usize {
        if self.reach == Reach::Group { items } else { wave_size }
    }

    pub fn input(&self, items: usize, wave_size: usize) -> Input {
        let mut random = Rng::with_seed(self.call.bytes().map(u64::from).sum::<u64>() << 16 | items as u64);
        let mut rows = vec![Row::default(); self.groups * STRIDE];
        for group in rows.chunks_mut(STRIDE) {
            for span in group[..items].chunks_mut(self.span(items, wave_size)) {
                let idle_share = if self.reach == Reach::ActiveLanes {
                    [0.0, 0.1, 0.5, 0.95][random.usize(..4)]
                } else {
                    0.0
                };
                span.iter_mut().for_each(|row| row[3] = (random.f32() >= idle_share).into());
                span[random.usize(..span.len())][3] = 1;
                for (column, (_, draw)) in self.operands.iter().enumerate() {
                    let values = draw(&mut random, span, wave_size);
                    span.iter_mut().zip(values).for_each(|(row, value)| row[column] = value);
                }
            }
        }
        Input { rows, items, wave_size }
    }

    pub fn judge(&self, input: &Input, ours: &[Row], amds: Option<&[Row]>) -> Result<(), String> {
        let &Input { ref rows, items, wave_size } = input;
        let span = self.span(items, wave_size);
        for (at, row) in rows.iter().enumerate() {
            let (item, got) = (at % STRIDE, self.result.wrap(ours[at][0].into()));
            let complain = |problem: String| {
                let operands = self.operands.iter().zip(row).map(|((ty, _), &bits)| ty.show(bits));
                let (operands, got) = (operands.collect::<Vec<_>>().join(", "), self.result.show(got));
                format!(
                    "{} {} of {operands} in item {item} of {items}: {got}, {problem}",
                    self.result.name, self.call
                )
            };
            if row[3] == 0 {
                assert_eq!(ours[at], *row, "{} ran in an idle lane", self.call);
                continue;
            }
            let own = item % span;
            let view = View { rows: &rows[at - own..][..span.min(items - (item - own))], own, wave_size };
            let is_defined = (self.judge)(&view, got).map_err(complain)?;
            let amds = amds.map(|amds| self.result.wrap(amds[at][0].into()));
            if let Some(amds) = amds.filter(|&amds| is_defined && !self.result.same(got, amds)) {
                return Err(complain(format!("but AMD's gives {}", self.result.show(amds))));
            }
        }
        Ok(())
    }
}
