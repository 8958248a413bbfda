//! Vector ALU instructions. Sources that are not plain registers go through temporary rows, and so do results
//! that need modifiers, so that an operation's kernel sees nothing but rows.

use gfx_chip::Generation;

use super::Lowered;
use super::scalar::SAVED;
use crate::decode::{Operand, Piece, Source, VectorForm, VectorInstruction};
use crate::ops::integer::{v_bfe_i32, v_bfe_u32, v_bfi_b32, v_lshlrev_b32, v_mov_b32, v_perm_b32};
use crate::ops::kernel::{Slots, VectorOp};
use crate::ops::rounding::Rounding;
use crate::ops::scalar::s_cmp_lg_u32;
use crate::ops::value::Ty;
use crate::row::{ACCUMULATORS, LARGEST_NUMBER, NUMBERS, ZEROS};
use crate::step::{
    Compute, Destination, Finish, LaneStep, Part, Prepare, Relative, Route, Scalar, Shuffle, Step,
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

pub fn vgpr(operand: Operand) -> Option<u16> {
    match operand {
        Operand::Vgpr(number) => Some(number.into()),
        Operand::Agpr(number) => Some(ACCUMULATORS + u16::from(number)),
        _ => None,
    }
}

/// Register `n` of a run. A constant is as wide as the run.
fn word(operand: Operand, n: u8) -> Option<Operand> {
    Some(match operand {
        _ if n == 0 => operand,
        Operand::Vgpr(first) => Operand::Vgpr(first.checked_add(n)?),
        Operand::Sgpr(first) => Operand::Sgpr(first + n),
        Operand::Integer(..0) => Operand::Integer(-1),
        _ => Operand::Integer(0),
    })
}

/// The sources of the second operation of a packed instruction.
fn second_sources(src: [Source; 3]) -> [Source; 3] {
    src.map(|source| Source { high: source.second_high, negate: source.second_negate, ..source })
}

/// Where in its register an instruction's result goes.
fn result_part(ty: Ty, instruction: &VectorInstruction) -> Part {
    if instruction.clears_high && !instruction.dst_high {
        Part::Whole
    } else {
        part_of(ty, instruction.dst_high)
    }
}

pub fn part_of(ty: Ty, high: bool) -> Part {
    if ty.bits() == 16 { Part::half(high) } else { Part::Whole }
}

impl Lowered {
    pub(super) fn vector(&mut self, mut instruction: VectorInstruction) -> Option<()> {
        let VectorInstruction { form, dst, src, .. } = instruction;
        match form {
            // Compilers index nothing but moves.
            _ if self.mode.has(Mode::VGPR_INDEXING) => {
                form.op().filter(|&op| std::ptr::eq(op, &v_mov_b32) && instruction.route.is_none())?;
                self.across_lanes(VectorForm::MoveRelative(Relative::Selected), dst, src)
            }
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
                let src = second_sources(instruction.src);
                instruction.clears_high = false;
                self.simultaneously([instruction, VectorInstruction { src, dst_high: true, ..instruction }])
            }
            VectorForm::PackedWords(op) => self.on_words(op, &instruction, [src, second_sources(src)]),
            VectorForm::JoinWords => self.on_words(&v_mov_b32, &instruction, [[src[0]; 3], [src[1]; 3]]),
            VectorForm::FourWords(op) => (0..4).try_for_each(|n| {
                let src = [src[0], src[1], word(src[2].operand, n)?.into()];
                let (form, dst) = (VectorForm::Plain(op), word(dst, n)?);
                self.vector(VectorInstruction { form, dst, src, control: n, ..instruction })
            }),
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

    /// Fills a pair of registers. Each source's `high` selects a register of its own pair.
    fn on_words(
        &mut self,
        op: &'static VectorOp,
        instruction: &VectorInstruction,
        src: [[Source; 3]; 2],
    ) -> Option<()> {
        let half = |n: u8| {
            let mut src = src[usize::from(n)];
            for source in &mut src[..op.signature.sources()] {
                source.operand = word(source.operand, source.high.into())?;
            }
            Some(VectorInstruction {
                form: VectorForm::Plain(op),
                dst: word(instruction.dst, n)?,
                src,
                ..*instruction
            })
        };
        self.simultaneously([half(0)?, half(1)?])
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
        self.move_row(result, ZEROS, ready.lanes);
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
                let dst = self.shuffle(row, route);
                if ty.bits() == 64 {
                    let upper = Shuffle { dst: dst + 1, src: row + 1, route };
                    self.steps.push(Step::Lanes(LaneStep::Shuffle(Box::new(upper))));
                }
                (row, ready.lanes) = (dst, register::SHUFFLED);
            }
            if let Some(piece) = source.piece {
                row = self.extract(row, piece);
            }
            if matches!(instruction.form, VectorForm::Dot(_))
                && ty.is_pair()
                && (source.high || !source.second_high)
            {
                let bytes = |high| if high { 0x0302 } else { 0x0100 };
                let selectors = self.constant(bytes(source.second_high) << 16 | bytes(source.high));
                row = self.derive(&v_perm_b32, [row, row, selectors]);
            }
            let flush = !op.keeps_subnormals && self.mode.flushes_inputs(ty);
            ready.src[n] = self.modified(row, source, Reading { ty, flush, widen });
        }
        Some(ready)
    }

    /// A temporary row with the result of a plain operation on rows.
    fn derive(&mut self, op: &'static VectorOp, src: [u16; 3]) -> u16 {
        let (dst, ready) = (self.temporary(), Ready { op, src, lanes: register::EXEC });
        self.compute(ready, &VectorInstruction::default(), dst, [register::SINK; 2]);
        dst
    }

    fn constant(&mut self, value: u32) -> u16 {
        let dst = self.temporary();
        self.steps.push(Step::Splat { dst, src: Scalar::Constant(value.into()), pair: false });
        dst
    }

    fn extract(&mut self, row: u16, Piece { shift, bits, signed }: Piece) -> u16 {
        let [shift, bits] = [shift, bits].map(|number| NUMBERS + u16::from(number));
        self.derive(if signed { &v_bfe_i32 } else { &v_bfe_u32 }, [row, shift, bits])
    }

    /// Puts the low bits of `src` in a piece of `dst`.
    fn insert(&mut self, dst: u16, src: u16, piece: Piece, keeps_rest: bool) {
        let cut = self.extract(src, Piece { shift: 0, ..piece });
        let mut placed = self.derive(&v_lshlrev_b32, [NUMBERS + u16::from(piece.shift), cut, ZEROS]);
        if keeps_rest {
            let mask = self.constant(!(u32::MAX << piece.bits) << piece.shift);
            placed = self.derive(&v_bfi_b32, [mask, placed, dst]);
        }
        self.move_row(dst, placed, register::EXEC);
    }

    /// A row that holds an operand.
    pub(super) fn row(&mut self, operand: Operand, ty: Ty, part: Part) -> Option<u16> {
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
                    self.copy(SAVED, other);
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
            self.use_vectors(dst, signature.dst.registers(), result_part(signature.dst, instruction));
        }
        match instruction.dst_piece {
            None => self.compute(ready, instruction, dst, flags),
            Some((piece, keeps_rest)) => {
                let result = self.temporary();
                self.compute(ready, instruction, result, flags);
                self.insert(dst, result, piece, keeps_rest);
            }
        }
        if instruction.flags_to_exec {
            let exec = self.destination(Operand::Sgpr(register::EXEC), mask)?;
            self.copy(exec, Scalar::Pair(flags[1]));
        }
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
        let (part, mut flush) = (result_part(ty, instruction), mode.flushes_results(ty));
        let is_gfx12 = self.generation == Generation::Gfx12;
        // On gfx12 the output scale flushes. Before, it is ignored in IEEE mode and where results may be subnormal.
        flush |= is_gfx12 && instruction.scale != 0 && ty.format().is_some();
        let scale = if flush && !ieee { instruction.scale } else { 0 };
        let clamp = instruction.clamp && ty.format().is_some();
        let direct = part == Part::Whole && !flush && !clamp;
        let result = if direct { dst } else { self.temporary() };
        let slots = Slots { src, dst: result, control: instruction.control, clamp: instruction.clamp };
        let rounding = if op.exact.is_some() { mode.rounding(ty) } else { Rounding::NearestEven };
        self.steps.push(Step::Compute(Compute { op, slots, lanes, flags_in, flags_out, ieee, rounding }));
        if !direct {
            let clamps_nan = is_gfx12 || mode.has(Mode::DX10_CLAMP);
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
