//! The choice between baseline x86-64 and AVX2, made at run time.
//!
//! The compiler vectorises arithmetic on rows well, but not the step between rows and lane masks, so that step is
//! written out here.

use std::arch::x86_64::*;

use zerocopy::transmute;

use crate::row::{LANES, Row};

/// Defines a function that may use every feature that [`Simd::best`] checks for.
macro_rules! wide {
    ($function:item) => {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
        $function
    };
}
pub(crate) use wide;

/// Which copy of the hot code runs. A wide value proves that the host has the features.
#[derive(Clone, Copy, Debug)]
pub struct Simd {
    wide: bool,
}

const LANE_BITS: Row = {
    let mut row = Row::ZERO;
    let mut lane = 0;
    while lane < LANES {
        row.0[lane] = 1 << lane;
        lane += 1;
    }
    row
};

/// Runs `$body` with `$vectors` as the type of a row's vectors, and the aliases as that width's intrinsics.
macro_rules! in_either_width {
    ($simd:expr, $vectors:ident, [$($alias:ident = $wide:ident | $baseline:ident),*], $body:block) => {
        if $simd.wide {
            use {$($wide as $alias),*};
            type $vectors = [__m256i; 4];
            // SAFETY: a wide value proves that the host has AVX2.
            unsafe { $body }
        } else {
            use {$($baseline as $alias),*};
            type $vectors = [__m128i; 8];
            // SAFETY: every x86-64 host has SSE2.
            unsafe { $body }
        }
    };
}

impl Simd {
    pub const BASELINE: Self = Self { wide: false };

    pub fn best() -> Self {
        let wide = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt");
        Self { wide }
    }

    wide! {
        /// The wide value, for code that already has the features.
        #[inline]
        pub fn wide() -> Self {
            Self { wide: true }
        }
    }

    pub fn is_wide(self) -> bool {
        self.wide
    }

    /// Runs `body`, which must be `#[inline(always)]` to be compiled once for each choice.
    #[inline(always)]
    pub fn run<R>(self, body: impl FnOnce(Self) -> R) -> R {
        wide! { fn wide<R>(body: impl FnOnce(Simd) -> R) -> R { body(Simd::wide()) } }
        #[inline(never)]
        fn baseline<R>(body: impl FnOnce(Simd) -> R) -> R {
            body(Simd::BASELINE)
        }
        // SAFETY: a wide value proves that the host has the features.
        if self.wide { unsafe { wide(body) } } else { baseline(body) }
    }

    /// All ones in the given lanes, and zero in the others.
    #[inline(always)]
    pub fn spread(self, lanes: u32) -> Row {
        in_either_width!(
            self,
            Vectors,
            [
                splat = _mm256_set1_epi32 | _mm_set1_epi32,
                and = _mm256_and_si256 | _mm_and_si128,
                equal = _mm256_cmpeq_epi32 | _mm_cmpeq_epi32
            ],
            {
                let mut vectors: Vectors = transmute!(LANE_BITS.0);
                for bits in &mut vectors {
                    *bits = equal(and(splat(lanes as i32), *bits), *bits);
                }
                Row(transmute!(vectors))
            }
        )
    }

    /// The lanes whose top bit is set.
    #[inline(always)]
    pub fn signs(self, row: &Row) -> u32 {
        in_either_width!(
            self,
            Vectors,
            [
                signs = _mm256_movemask_ps | _mm_movemask_ps,
                as_floats = _mm256_castsi256_ps | _mm_castsi128_ps
            ],
            {
                let (vectors, mut lanes): (Vectors, u32) = (transmute!(row.0), 0);
                for (n, &vector) in vectors.iter().enumerate() {
                    lanes |= (signs(as_floats(vector)) as u32) << (n * LANES / vectors.len());
                }
                lanes
            }
        )
    }

    /// The lanes in which two rows are equal.
    #[inline(always)]
    pub fn equal(self, a: &Row, b: &Row) -> u32 {
        self.signs(&in_either_width!(self, Vectors, [equal = _mm256_cmpeq_epi32 | _mm_cmpeq_epi32], {
            let (mut a, b): (Vectors, Vectors) = (transmute!(a.0), transmute!(b.0));
            for (a, b) in a.iter_mut().zip(b) {
                *a = equal(*a, b);
            }
            Row(transmute!(a))
        }))
    }

    /// The lanes whose value lies in `lowest..=highest`, which must not be empty.
    #[inline(always)]
    pub fn within(self, row: &Row, lowest: u32, highest: u32) -> u32 {
        // Moving the range to the bottom of the signed numbers leaves one comparison.
        let shift = i32::MIN.wrapping_sub(lowest as i32);
        !self.signs(&in_either_width!(
            self,
            Vectors,
            [
                splat = _mm256_set1_epi32 | _mm_set1_epi32,
                add = _mm256_add_epi32 | _mm_add_epi32,
                greater = _mm256_cmpgt_epi32 | _mm_cmpgt_epi32
            ],
            {
                let mut vectors: Vectors = transmute!(row.0);
                for vector in &mut vectors {
                    *vector = greater(add(*vector, splat(shift)), splat(shift.wrapping_add(highest as i32)));
                }
                Row(transmute!(vectors))
            }
        ))
    }

    /// Gives `row` the given lanes of `new`.
    #[inline(always)]
    pub fn merge(self, row: &mut Row, new: &Row, lanes: u32) {
        if lanes == u32::MAX {
            *row = *new;
            return;
        }
        *row = in_either_width!(
            self,
            Vectors,
            [and = _mm256_and_si256 | _mm_and_si128, xor = _mm256_xor_si256 | _mm_xor_si128],
            {
                let (mut old, new): (Vectors, Vectors) = (transmute!(row.0), transmute!(new.0));
                let chosen: Vectors = transmute!(self.spread(lanes).0);
                for n in 0..old.len() {
                    old[n] = xor(old[n], and(xor(old[n], new[n]), chosen[n]));
                }
                Row(transmute!(old))
            }
        );
    }
}
