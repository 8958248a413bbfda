//! Vector ALU instructions. Sources that are not plain registers go through temporary rows, and so do results
//! that need modifiers, so that an operation's kernel sees nothing but rows.

use super::Lowered;
use crate::decode::{Operand, Source, VectorForm, VectorInstruction};
use crate::ops::integer::v_mov_b32;
use crate::ops::kernel::{Slots, VectorOp};
use crate::ops::matrix::{Matrix, Product};
use crate::ops::rounding::Rounding;
use crate::ops::scalar::s_cmp_lg_u32;
use crate::ops::value::Ty;
use crate::row::{LARGEST_NUMBER, NUMBERS};
use crate::step::{
    Compute, Destination, Finish, LaneStep, Part, Pattern, Prepare, Relative, Route, Scalar, Shuffle, Step,
};
use crate::wave::{Mode, register};

/// An operation whose sources lie in rows.
#[derive(Clone, Copy)]
struct Ready {
    op: &'static VectorOp,
    src: [u16; 3],
    lanes: u8,
}

/// How a source is read.
#[derive(Clone, Copy)]
struct Reading {
    ty: Ty,
    flush: bool,
    widen: bool,
}

fn vgpr(operand: Operand) -> Option<u16> {
    match operand {
        Operand::Vgpr(number) => Some(number.into()),
        _ => None,
    }
}

fn part_of(ty: Ty, high: bool) -> Part {
    if ty.bits() == 16 { Part::half(high) } else { Part::Whole }
}

impl Lowered {
    pub(super) fn vector(&mut self, mut instruction: VectorInstruction) -> Option<()> {
        let VectorInstruction { form, dst, src, .. } = instruction;
        match form {
            VectorForm::Plain(_) | VectorForm::Accumulate(_) | VectorForm::Dot(_) | VectorForm::Mixed(..) => {
                match form {
                    VectorForm::Dot(op) if op.signature.src[0] == Ty::U32 => {
                        // On integers, the bits that would negate a source make it signed.
                        instruction.control = u8::from(src[0].negate) | u8::from(src[1].negate) << 1;
                        instruction.src = src.map(|source| source.operand.into());
                    }
                    VectorForm::Mixed(_, part) => instruction.dst_high = part == Part::High,
                    _ => {}
                }
                let ready = self.gather(&instruction)?;
                self.compute_into_destination(ready, &instruction)
            }
            VectorForm::Packed(_) | VectorForm::PackedAccumulate(_) => {
                if let VectorForm::PackedAccumulate(op) = form {
                    (instruction.form, instruction.src[2]) = (VectorForm::Packed(op), dst.into());
                }
                let src = instruction.src.map(|source| Source {
                    high: source.second_high,
                    negate: source.second_negate,
                    ..source
                });
                self.simultaneously([instruction, VectorInstruction { src, dst_high: true, ..instruction }])
            }
            VectorForm::Swap(op) => {
                instruction.form = VectorForm::Plain(op);
                let mut back =
                    VectorInstruction { dst: src[0].operand, dst_high: src[0].high, ..instruction };
                back.src[0] = Source { high: instruction.dst_high, ..dst.into() };
                self.simultaneously([instruction, back])
            }
            VectorForm::Nop => {
                self.counted = false;
                Some(())
            }
            _ if instruction.route.is_some() => None,
            VectorForm::Matrix(matrix) => self.matrix(matrix, &instruction),
            _ => self.across_lanes(form, dst, src),
        }
    }

    fn across_lanes(&mut self, form: VectorForm, dst: Operand, src: [Source; 3]) -> Option<()> {
        let [first, second, third] = src.map(|source| source.operand);
        let step = match form {
            VectorForm::ReadFirstLane | VectorForm::ReadLane => {
                let lane = match form {
                    VectorForm::ReadLane => Some(self.source(second, Ty::U32)?),
                    _ => None,
                };
                LaneStep::Read {
                    src: self.row(first, Ty::U32, Part::Whole)?,
                    lane,
                    dst: self.destination(dst, Ty::U32)?,
                }
            }
            VectorForm::WriteLane => LaneStep::Write {
                dst: self.row(dst, Ty::U32, Part::Whole)?,
                src: self.source(first, Ty::U32)?,
                lane: self.source(second, Ty::U32)?,
            },
            VectorForm::MoveRelative(relative) => {
                if relative != Relative::Destination {
                    vgpr(first)?;
                }
                LaneStep::MoveVector {
                    dst: self.row(dst, Ty::U32, Part::Whole)?,
                    src: self.row(first, Ty::U32, Part::Whole)?,
                    relative,
                }
            }
            VectorForm::PermuteRows { across } => {
                let selectors = [self.source(second, Ty::U32)?, self.source(third, Ty::U32)?];
                // The bits that select halves elsewhere are switches here.
                let (reads_inactive, zero_fill) = (src[0].high, src[1].high);
                let pattern = Pattern::Selected { selectors, across };
                return self.permute(
                    dst,
                    first,
                    Route { reads_inactive, zero_fill, ..Route::zero_filled(pattern) },
                );
            }
            VectorForm::SwapHalves => {
                let enabled = if self.wave64 { u64::MAX } else { 0 };
                return self.permute(
                    dst,
                    first,
                    Route { enabled, reads_inactive: true, ..Route::zero_filled(Pattern::OtherHalf) },
                );
            }
            _ => return None,
        };
        self.steps.push(Step::Lanes(step));
        Some(())
    }

    fn matrix(&mut self, matrix: Matrix, instruction: &VectorInstruction) -> Option<()> {
        let VectorInstruction { dst, src: [a, b, c], clamp, .. } = *instruction;
        let (inputs, outputs) = (matrix.input_registers(), if self.wave64 { 4 } else { 8 });
        let mut rows =
            |operand, count| vgpr(operand).inspect(|&row| self.use_vectors(row, count, Part::Whole));
        let (dst, factors) = (rows(dst, outputs)?, [rows(a.operand, inputs)?, rows(b.operand, inputs)?]);
        let (addend, addend_stride) = match rows(c.operand, outputs) {
            Some(row) => (row, 1),
            None => (self.row(c.operand, matrix.output, Part::Whole)?, 0),
        };
        let switches = [a, b, c].map(|source| [source.negate, source.second_negate]);
        let part = part_of(matrix.output, c.high);
        let product = Product { matrix, dst, factors, addend, addend_stride, switches, part, clamp };
        self.steps.push(Step::Lanes(LaneStep::Matrix(Box::new(product))));
        Some(())
    }

    fn permute(&mut self, dst: Operand, src: Operand, route: Route) -> Option<()> {
        let (dst, src) = (self.row(dst, Ty::U32, Part::Whole)?, self.row(src, Ty::U32, Part::Whole)?);
        let shuffled = self.shuffle(src, route);
        self.move_row(dst, shuffled, register::SHUFFLED);
        Some(())
    }

    /// Two operations that both read their sources before either writes.
    pub(super) fn simultaneously(&mut self, [first, second]: [VectorInstruction; 2]) -> Option<()> {
        let (first_ready, mut second_ready) = (self.gather(&first)?, self.gather(&second)?);
        let written = vgpr(first.dst)?;
        if second_ready.src.contains(&written) {
            let copy = self.temporary();
            self.move_row(copy, written, register::EXEC);
            second_ready.src = second_ready.src.map(|row| if row == written { copy } else { row });
        }
        self.compute_into_destination(first_ready, &first)?;
        self.compute_into_destination(second_ready, &second)
    }

    /// Runs a vector operation on lane 0 of temporary rows.
    pub(super) fn scalar_float(&mut self, instruction: VectorInstruction) -> Option<()> {
        let ready = Ready { lanes: register::FIRST_LANE, ..self.gather(&instruction)? };
        let (result, signature) = (self.temporary(), ready.op.signature);
        // The high half of a 16-bit result is zero.
        self.move_row(result, NUMBERS, ready.lanes);
        let flags = [register::SINK, register::SAVED];
        self.compute(ready, &instruction, result, flags);
        let step = if signature.writes_flags {
            let src = [Scalar::Word(register::SAVED), Scalar::Constant(0)];
            Step::Scalar { run: s_cmp_lg_u32.run, dst: Destination::NONE, src }
        } else {
            let dst = self.destination(instruction.dst, Ty::U32)?;
            Step::Lanes(LaneStep::Read { dst, src: result, lane: Some(Scalar::Constant(0)) })
        };
        self.steps.push(step);
        Some(())
    }

    /// Brings an instruction's sources into rows.
    fn gather(&mut self, instruction: &VectorInstruction) -> Option<Ready> {
        let (op, mut sources) = (instruction.form.op()?, instruction.src);
        if let VectorForm::Accumulate(_) = instruction.form {
            sources[2] = Source { high: instruction.dst_high, ..instruction.dst.into() };
        }
        if op.signature.dst == Ty::F16 && self.mode.has(Mode::FP16_OVERFLOW) {
            return None;
        }
        let mut ready = Ready { op, src: [NUMBERS; 3], lanes: register::EXEC };
        for (n, mut source) in sources.into_iter().enumerate().take(op.signature.sources()) {
            let (mut ty, mut widen) = (op.signature.src[n], false);
            match instruction.form {
                VectorForm::Mixed(..) => {
                    source.absolute = source.second_negate;
                    widen = source.second_high;
                    ty = if widen { Ty::F16 } else { ty };
                }
                VectorForm::Dot(_) => {}
                _ => source.second_negate = source.negate,
            }
            let mut row = self.row(source.operand, ty, part_of(ty, source.high))?;
            if let (0, Some(route)) = (n, instruction.route) {
                if ty.bits() == 64 {
                    return None;
                }
                (row, ready.lanes) = (self.shuffle(row, route), register::SHUFFLED);
            }
            let flush = !op.keeps_subnormals && self.mode.flushes_inputs(ty);
            ready.src[n] = self.modified(row, source, Reading { ty, flush, widen });
        }
        Some(ready)
    }

    /// A row that holds an operand.
    fn row(&mut self, operand: Operand, ty: Ty, part: Part) -> Option<u16> {
        if let Some(row) = vgpr(operand) {
            self.use_vectors(row, ty.registers(), part);
            return Some(row);
        }
        let pair = ty.registers() == 2;
        Some(match self.source(operand, ty)? {
            Scalar::Constant(number) if !pair && number <= LARGEST_NUMBER.into() => NUMBERS + number as u16,
            src => {
                let dst = self.temporary();
                self.steps.push(Step::Splat { dst, src, pair });
                dst
            }
        })
    }

    fn modified(&mut self, src: u16, source: Source, Reading { ty, flush, widen }: Reading) -> u16 {
        let part = part_of(ty, source.high);
        let (sign, second_sign) = match ty.bits() {
            _ if ty.is_pair() => (1 << 15, 1 << 31),
            16 => (1 << 15, 0),
            _ => (1 << 31, 0),
        };
        let only_if = |wanted: bool, bits: u32| if wanted { bits } else { 0 };
        let clear = only_if(source.absolute, sign | second_sign);
        let flip = only_if(source.negate, sign) | only_if(source.second_negate, second_sign);
        if part != Part::High && clear | flip == 0 && !flush && !widen {
            return src;
        }
        let dst = self.temporary();
        self.steps.push(Step::Prepare(Prepare { dst, src, ty, part, clear, flip, flush, widen }));
        dst
    }

    pub(super) fn shuffle(&mut self, src: u16, route: Route) -> u16 {
        let dst = self.temporary();
        self.steps.push(Step::Lanes(LaneStep::Shuffle(Box::new(Shuffle { dst, src, route }))));
        dst
    }

    pub(super) fn move_row(&mut self, dst: u16, src: u16, lanes: u8) {
        let ready = Ready { op: &v_mov_b32, src: [src; 3], lanes };
        self.compute(ready, &VectorInstruction::default(), dst, [register::SINK; 2]);
    }

    fn compute_into_destination(&mut self, ready: Ready, instruction: &VectorInstruction) -> Option<()> {
        let (signature, mask) = (ready.op.signature, self.mask_type());
        let mut flags = [register::SINK; 2];
        if signature.reads_flags {
            flags[0] = match self.source(instruction.flags_in, mask)? {
                Scalar::Word(register) | Scalar::Pair(register) => register,
                other => {
                    self.copy(Destination { register: register::SAVED, pair: true }, other);
                    register::SAVED
                }
            };
        }
        if signature.writes_flags {
            flags[1] = self.destination(instruction.flags_out, mask)?.register;
        }
        let mut dst = 0;
        if signature.dst != Ty::None {
            dst = vgpr(instruction.dst)?;
            self.use_vectors(dst, signature.dst.registers(), part_of(signature.dst, instruction.dst_high));
        }
        self.compute(ready, instruction, dst, flags);
        Some(())
    }

    fn compute(
        &mut self,
        ready: Ready,
        instruction: &VectorInstruction,
        dst: u16,
        [flags_in, flags_out]: [u8; 2],
    ) {
        let (Ready { op, src, lanes }, mode) = (ready, self.mode);
        let (ty, ieee) = (op.signature.dst, mode.has(Mode::IEEE));
        let (part, flush) = (part_of(ty, instruction.dst_high), mode.flushes_results(ty));
        // The hardware ignores the output scale in IEEE mode and where results may be subnormal.
        let scale = if flush && !ieee { instruction.scale } else { 0 };
        let clamp = instruction.clamp && ty.format().is_some();
        let direct = part == Part::Whole && !flush && !clamp;
        let result = if direct { dst } else { self.temporary() };
        let slots = Slots { src, dst: result, control: instruction.control, clamp: instruction.clamp };
        let rounding = if op.exact.is_some() { mode.rounding(ty) } else { Rounding::NearestEven };
        self.steps.push(Step::Compute(Compute { op, slots, lanes, flags_in, flags_out, ieee, rounding }));
        if !direct {
            let clamps_nan = mode.has(Mode::DX10_CLAMP);
            self.steps.push(Step::Finish(Finish {
                dst,
                src: result,
                ty,
                part,
                lanes,
                scale,
                flush,
                clamp,
                clamps_nan,
            }));
        }
    }
}
