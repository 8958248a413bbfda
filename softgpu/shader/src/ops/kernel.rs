//! Turns the function of one lane into an operation on rows of 32.

use super::rounding::{self, Exact, Rounding};
use super::value::{Outcome, Ty, Value};
use crate::row::{self, File, LANES, Row};
use crate::simd::Simd;

/// The operands of a vector operation.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub src: [Ty; 3],
    pub dst: Ty,
    /// Whether it reads a lane mask.
    pub reads_flags: bool,
    /// Whether it writes a lane mask.
    pub writes_flags: bool,
}

impl Signature {
    pub fn sources(self) -> usize {
        self.src.iter().filter(|&&ty| ty != Ty::None).count()
    }

    pub const fn of<A: Arguments, R: Outcome>() -> Self {
        Self { src: A::TYPES, dst: R::TY, reads_flags: A::READS_FLAGS, writes_flags: R::HAS_FLAG }
    }
}

/// What an instruction fixes: the rows that hold its operands, and its switches.
#[derive(Clone, Copy, Debug)]
pub struct Slots {
    pub src: [u16; 3],
    pub dst: u16,
    pub control: u8,
    pub clamp: bool,
}

/// What the wave contributes.
#[derive(Clone, Copy, Debug)]
pub struct Env {
    pub exec: u32,
    pub flags: u32,
    pub ieee: bool,
    pub first_lane: u8,
}

/// Computes and stores the active lanes of a row, and returns their flags.
pub type Kernel = unsafe fn(&mut File, &Slots, Env) -> u32;

/// A vector operation.
#[derive(Debug)]
pub struct VectorOp {
    pub signature: Signature,
    pub lane: fn(&View, usize) -> (u64, bool),
    /// The baseline and the wide kernel, for operations that are common enough to have them.
    pub kernels: Option<[Kernel; 2]>,
    /// How to compute the result when the mode is not round-to-nearest. `None` if the mode does not matter.
    pub exact: Option<Exact>,
    /// Whether the function chooses its NaNs itself.
    pub own_nans: bool,
    /// Whether subnormal inputs are read as they are in every mode.
    pub keeps_subnormals: bool,
}

impl VectorOp {
    pub const fn new(signature: Signature, lane: fn(&View, usize) -> (u64, bool)) -> Self {
        Self { signature, lane, kernels: None, exact: None, own_nans: false, keeps_subnormals: false }
    }

    #[inline(always)]
    pub fn run(&self, simd: Simd, file: &mut File, slots: &Slots, env: Env, rounding: Rounding) -> u32 {
        match &self.kernels {
            // SAFETY: the second kernel needs the features that a wide `Simd` proves; the first needs none.
            Some(kernels) if rounding == Rounding::NearestEven => unsafe {
                kernels[usize::from(simd.is_wide())](file, slots, env)
            },
            _ => self.run_lanes(file, slots, env, rounding),
        }
    }

    /// Runs the operation one lane at a time.
    #[inline(never)]
    pub fn run_lanes(&self, file: &mut File, slots: &Slots, env: Env, rounding: Rounding) -> u32 {
        let Signature { src, dst, .. } = self.signature;
        let exact = self.exact.filter(|_| rounding != Rounding::NearestEven);
        let float = dst.format().filter(|_| !self.own_nans);
        let (flags_in, mut flags) = (Simd::BASELINE.spread(env.flags), 0);
        for lane in row::each(env.exec) {
            let view = View { file, slots: *slots, env, flags: &flags_in };
            let inputs = || [0, 1, 2].map(|n| (src[n], view.raw(n, src[n], lane)));
            let (mut raw, flag) = (self.lane)(&view, lane);
            if float.is_some_and(|format| format.is_nan(raw)) {
                raw = rounding::resulting_nan(inputs(), dst);
            } else if let Some(exact) = exact {
                raw = exact.evaluate(inputs(), dst, rounding);
            }
            flags |= u32::from(flag) << lane;
            for register in 0..u16::from(dst.registers()) {
                file[slots.dst + register].0[lane] = (raw >> (32 * register)) as u32;
            }
        }
        flags
    }

    /// The body of a kernel.
    #[inline(always)]
    pub fn run_row<A: Arguments, R: Outcome>(
        &self,
        simd: Simd,
        file: &mut File,
        slots: &Slots,
        env: Env,
        function: impl Fn(A) -> R,
    ) -> u32 {
        let view = View { file, slots: *slots, env, flags: &simd.spread(env.flags) };
        let [mut low, mut high, mut flags, mut nans] = [Row::ZERO; 4];
        for lane in 0..LANES {
            let (raw, flag) = function(A::load(&view, lane)).split();
            let nan = match R::TY {
                Ty::F32 => f32::from_raw(raw).is_nan(),
                Ty::F64 => f64::from_raw(raw).is_nan(),
                ty => ty.format().is_some_and(|format| format.is_nan(raw)),
            };
            (low.0[lane], high.0[lane]) = (raw as u32, (raw >> 32) as u32);
            (flags.0[lane], nans.0[lane]) = (u32::from(flag).wrapping_neg(), u32::from(nan).wrapping_neg());
        }
        // Which NaN the host gives depends on how the compiler ordered the operands.
        if R::TY.format().is_some() && !self.own_nans && simd.signs(&nans) & env.exec != 0 {
            return self.run_lanes(file, slots, env, Rounding::NearestEven);
        }
        if R::TY.registers() > 0 {
            simd.merge(&mut file[slots.dst], &low, env.exec);
        }
        if R::TY.registers() > 1 {
            simd.merge(&mut file[slots.dst.wrapping_add(1)], &high, env.exec);
        }
        if R::HAS_FLAG { simd.signs(&flags) & env.exec } else { 0 }
    }
}

/// Everything that a lane's function can read.
pub struct View<'a> {
    file: &'a File,
    slots: Slots,
    env: Env,
    /// The mask operand, spread over the lanes.
    flags: &'a Row,
}

impl View<'_> {
    #[inline(always)]
    fn raw(&self, source: usize, ty: Ty, lane: usize) -> u64 {
        let row = self.slots.src[source];
        let high = if ty.bits() == 64 { self.file[row.wrapping_add(1)].0[lane % LANES] } else { 0 };
        u64::from(self.file[row].0[lane % LANES]) | u64::from(high) << 32
    }
}

/// A parameter of a lane's function: a source operand, or one of the switches that may follow the sources.
pub trait Argument {
    const TY: Ty = Ty::None;
    const IS_FLAG: bool = false;
    fn load(view: &View, position: usize, lane: usize) -> Self;
}

impl<T: Value> Argument for T {
    const TY: Ty = T::TY;

    #[inline(always)]
    fn load(view: &View, position: usize, lane: usize) -> Self {
        T::from_raw(view.raw(position, T::TY, lane))
    }
}

macro_rules! switches {
    ($($(#[$doc:meta])* $name:ident($type:ty), $is_flag:literal, |$view:pat_param, $lane:pat_param| $value:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name(pub $type);

        impl Argument for $name {
            const IS_FLAG: bool = $is_flag;

            #[inline(always)]
            fn load($view: &View, _: usize, $lane: usize) -> Self {
                Self($value)
            }
        }
    )*};
}

switches! {
    /// The lane's bit of the mask operand.
    Flag(bool), true, |view, lane| view.flags.0[lane % LANES] != 0;
    /// The instruction's clamp bit, which saturates integers.
    Clamp(bool), false, |view, _| view.slots.clamp;
    /// A comparison's condition, or the signedness of a dot product's sources.
    Control(u8), false, |view, _| view.slots.control;
    /// Whether the wave is in IEEE mode.
    Ieee(bool), false, |view, _| view.env.ieee;
    /// The lane's number in its wave.
    LaneId(u32), false, |view, lane| u32::from(view.env.first_lane) | lane as u32;
}

impl Control {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const UNORDERED: u8 = 8;

    /// Whether the relation of `a` to `b` is one of those that the condition accepts.
    #[inline(always)]
    pub fn accepts<T: PartialOrd>(self, a: T, b: T) -> bool {
        let (less, equal, greater) = (a < b, a == b, a > b);
        let wants = |relation| self.0 & relation != 0;
        (less & wants(Self::LESS))
            | (equal & wants(Self::EQUAL))
            | (greater & wants(Self::GREATER))
            | (!(less | equal | greater) & wants(Self::UNORDERED))
    }
}

/// The parameters of a lane's function, as a tuple.
pub trait Arguments {
    const TYPES: [Ty; 3];
    const READS_FLAGS: bool;
    fn load(view: &View, lane: usize) -> Self;
}

macro_rules! tuples {
    ($(($($name:ident $position:tt),*))*) => {$(
        impl<$($name: Argument),*> Arguments for ($($name,)*) {
            const TYPES: [Ty; 3] = {
                let all = [$($name::TY,)* Ty::None, Ty::None];
                [all[0], all[1], all[2]]
            };
            const READS_FLAGS: bool = $($name::IS_FLAG)||*;

            #[inline(always)]
            fn load(view: &View, lane: usize) -> Self {
                ($($name::load(view, $position, lane),)*)
            }
        }
    )*};
}

tuples! { (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) }

/// Defines vector operations from the functions of one lane: `SPEED name(parameters) -> Type [fields] { body }`.
///
/// `simd` operations get kernels. `lane` ones are rare or would not vectorise, and cost less to compile.
macro_rules! vector_ops {
    ($($(#[$doc:meta])* $speed:ident $name:ident($($parameter:ident: $type:ty),*) -> $outcome:ty
        $([$($field:ident: $value:expr),*])? $body:block)*) => {$(
        $(#[$doc])*
        pub static $name: $crate::ops::kernel::VectorOp = {
            use $crate::ops::kernel::{Arguments, Signature, VectorOp};
            type Parameters = ($($type,)*);

            #[inline(always)]
            fn function(($($parameter,)*): Parameters) -> $outcome $body

            VectorOp {
                kernels: vector_ops!(@$speed $name function),
                $($($field: $value,)*)?
                ..VectorOp::new(Signature::of::<Parameters, $outcome>(), |view, lane| {
                    $crate::ops::value::Outcome::split(function(Parameters::load(view, lane)))
                })
            }
        };
    )*};
    (@lane $name:ident $function:ident) => { None };
    (@simd $name:ident $function:ident) => {{
        use $crate::ops::kernel::{Env, Slots};
        use $crate::row::File;
        use $crate::simd::Simd;

        fn baseline(file: &mut File, slots: &Slots, env: Env) -> u32 {
            $name.run_row(Simd::BASELINE, file, slots, env, $function)
        }
        $crate::simd::wide! {
            fn wide(file: &mut File, slots: &Slots, env: Env) -> u32 {
                $name.run_row(Simd::wide(), file, slots, env, $function)
            }
        }
        Some([baseline, wide])
    }};
}
pub(crate) use vector_ops;
