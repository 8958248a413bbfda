//! Vector registers, in rows of 32 lanes. A wave of 64 has two files of them, and runs each instruction on both.

use std::ops::{Index, IndexMut};

/// Lanes in a [`Row`].
pub const LANES: usize = 32;

/// The row of the first accumulation register.
pub const ACCUMULATORS: u16 = 256;

/// The first row of a [`File`] that no instruction can name. The executor keeps intermediate values from here on.
pub const TEMPORARY: u16 = 512;

/// A row that holds four times each lane's number.
pub const LANE_OFFSETS: u16 = 575;

/// The first of the rows that hold the numbers 0 to [`LARGEST_NUMBER`] in every lane.
pub const NUMBERS: u16 = 576;
pub const ZEROS: u16 = NUMBERS;
pub const LARGEST_NUMBER: u16 = 64;

/// One register of 32 lanes.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Row(pub [u32; LANES]);

impl Row {
    pub const ZERO: Self = Self([0; LANES]);

    #[inline(always)]
    pub fn splat(value: u32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> u32) -> Self {
        let mut row = Self::ZERO;
        for (lane, place) in row.0.iter_mut().enumerate() {
            *place = value(lane);
        }
        row
    }

    #[inline(always)]
    pub fn map(&self, change: impl Fn(u32) -> u32) -> Self {
        Self::from_fn(|lane| change(self.0[lane]))
    }
}

/// The lanes of a mask, lowest first.
#[inline(always)]
pub fn each(mut lanes: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize % LANES);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

/// The vector registers of 32 lanes, then the temporaries and the constant rows.
#[derive(Clone, Debug)]
pub struct File(Box<[Row; Self::ROWS]>);

impl File {
    const ROWS: usize = (NUMBERS + LARGEST_NUMBER + 1) as usize;

    pub fn new(first_lane: usize) -> Self {
        let mut file = Self(Box::new([Row::ZERO; Self::ROWS]));
        file[LANE_OFFSETS] = Row::from_fn(|lane| 4 * (first_lane + lane) as u32);
        for number in 0..=LARGEST_NUMBER {
            file[NUMBERS + number] = Row::splat(number.into());
        }
        file
    }
}

impl Index<u16> for File {
    type Output = Row;

    #[inline(always)]
    fn index(&self, row: u16) -> &Row {
        &self.0[usize::from(row).min(Self::ROWS - 1)]
    }
}

impl IndexMut<u16> for File {
    #[inline(always)]
    fn index_mut(&mut self, row: u16) -> &mut Row {
        &mut self.0[usize::from(row).min(Self::ROWS - 1)]
    }
}
