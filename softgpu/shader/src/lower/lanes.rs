//! Vector instructions that move values between lanes, or between registers chosen at run time.

use super::Lowered;
use super::scalar::SAVED;
use super::vector::{part_of, vgpr};
use crate::decode::{Operand, Source, VectorForm, VectorInstruction};
use crate::ops::matrix::{Matrix, Product};
use crate::ops::value::Ty;
use crate::step::{LaneStep, Part, Pattern, Relative, Route, Scalar, Step};
use crate::wave::register;

impl Lowered {
    pub(super) fn across_lanes(&mut self, form: VectorForm, dst: Operand, src: [Source; 3]) -> Option<()> {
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
                if !matches!(relative, Relative::Destination | Relative::Selected) {
                    vgpr(first)?;
                }
                LaneStep::MoveVector {
                    dst: self.row(dst, Ty::U32, Part::Whole)?,
                    src: self.row(first, Ty::U32, Part::Whole)?,
                    relative,
                }
            }
            VectorForm::PermuteRows { across, by_lane } => {
                let pattern = if by_lane {
                    Pattern::SelectedByLane { selectors: self.row(second, Ty::U32, Part::Whole)?, across }
                } else {
                    let selectors = [self.source(second, Ty::U32)?, self.source(third, Ty::U32)?];
                    Pattern::Selected { selectors, across }
                };
                // The bits that select halves elsewhere are switches here.
                let (reads_inactive, zero_fill) = (src[0].high, src[1].high);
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
                    Route { enabled, reads_inactive: true, ..Route::zero_filled(Pattern::Flipped(32)) },
                );
            }
            VectorForm::SwapLanes(run) => return self.swap_lanes(dst, first, run),
            _ => return None,
        };
        self.steps.push(Step::Lanes(step));
        Some(())
    }

    pub(super) fn matrix(&mut self, matrix: Matrix, instruction: &VectorInstruction) -> Option<()> {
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

    fn swap_lanes(&mut self, dst: Operand, src: Operand, run: u8) -> Option<()> {
        vgpr(src)?;
        let (dst, src) = (self.row(dst, Ty::U32, Part::Whole)?, self.row(src, Ty::U32, Part::Whole)?);
        let odd_runs: u64 = (0..64).filter(|lane| lane & run != 0).map(|lane| 1 << lane).sum();
        let route = Route { reads_inactive: true, ..Route::zero_filled(Pattern::Flipped(run)) };
        let for_src = self.shuffle(dst, Route { enabled: !odd_runs, ..route });
        self.copy(SAVED, Scalar::Pair(register::SHUFFLED));
        let for_dst = self.shuffle(src, Route { enabled: odd_runs, ..route });
        self.move_row(dst, for_dst, register::SHUFFLED);
        self.move_row(src, for_src, register::SAVED);
        Some(())
    }
}
