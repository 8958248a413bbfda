//! The choice between baseline x86-64 and AVX2, made at run time.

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

    pub fn is_wide(self) -> bool {
        self.wide
    }

    /// Runs `body`, which must be `#[inline(always)]` to be compiled once for each choice.
    #[inline(always)]
    pub fn run<R>(self, body: impl FnOnce() -> R) -> R {
        wide! { fn wide<R>(body: impl FnOnce() -> R) -> R { body() } }
        #[inline(never)]
        fn baseline<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        if self.wide {
            // SAFETY: only `best` makes a wide value, after it found the features.
            unsafe { wide(body) }
        } else {
            baseline(body)
        }
    }
}
