//! Scalar instructions and control flow.

use super::Lowered;
use crate::decode::{Operand, ScalarForm, ScalarInstruction};
use crate::ops::scalar::{ScalarOp, s_mov_b64, s_set_gpr_idx_idx, s_set_gpr_idx_mode};
use crate::ops::value::Ty;
use crate::scoreboard::{Counters, Effect};
use crate::step::{Condition, Destination, Exit, LaneStep, Scalar, Step, SystemStep};
use crate::wave::{Mode, register};

const EXEC: Operand = Operand::Sgpr(register::EXEC);
const M0: Operand = Operand::Sgpr(register::M0);
pub const SAVED: Destination = Destination { register: register::SAVED, pair: true };

impl Lowered {
    pub(super) fn scalar(&mut self, instruction: ScalarInstruction) -> Option<()> {
        let ScalarInstruction { form, dst, src, immediate } = instruction;
        let target = self.next_pc.wrapping_add_signed(4 * i64::from(immediate));
        match form {
            ScalarForm::Plain(op) => self.operate(op, dst, src)?,
            ScalarForm::Update(op) => self.operate(op, dst, [src[0], dst])?,
            ScalarForm::SaveExec(op) | ScalarForm::WriteExec(op) => {
                let mut result = Scalar::Pair(register::EXEC);
                if matches!(form, ScalarForm::SaveExec(_)) {
                    self.copy(SAVED, result);
                    result = Scalar::Pair(register::SAVED);
                }
                self.operate(op, EXEC, [src[0], EXEC])?;
                let dst = self.destination(dst, op.dst)?;
                self.copy(dst, result);
            }
            ScalarForm::MoveRelative(relative, ty) => {
                let (dst, src) = (self.destination(dst, ty)?, self.source(src[0], ty)?);
                self.steps.push(Step::Lanes(LaneStep::MoveScalar { dst, src, relative }));
            }
            ScalarForm::UpdateM0(op) => self.operate(op, M0, [src[0], M0])?,
            ScalarForm::IndexOn => {
                self.operate(&s_set_gpr_idx_idx, M0, [src[0], M0])?;
                self.operate(&s_set_gpr_idx_mode, M0, [src[1], M0])?;
                self.set_mode(Mode(self.mode.0 | Mode::VGPR_INDEXING));
            }
            ScalarForm::IndexOff => self.set_mode(Mode(self.mode.0 & !Mode::VGPR_INDEXING)),
            ScalarForm::GetPc => self.link(dst)?,
            ScalarForm::SetPc => self.exit = Some(Exit::Jump(self.source(src[0], Ty::U64)?)),
            ScalarForm::SwapPc => {
                let target = self.source(src[0], Ty::U64)?;
                self.copy(SAVED, target);
                self.link(dst)?;
                self.exit = Some(Exit::Jump(Scalar::Pair(register::SAVED)));
            }
            ScalarForm::Call => {
                self.link(dst)?;
                self.exit = Some(Exit::Branch(Condition::Always, target));
            }
            ScalarForm::Branch(condition) => {
                if matches!(condition, Condition::VccZero | Condition::VccNotZero) {
                    self.use_scalars(register::VCC, self.mask_type().registers());
                }
                self.exit = Some(Exit::Branch(condition, target));
            }
            ScalarForm::Barrier => {
                self.system(SystemStep::Arrive { tells_if_first: false });
                self.exit = Some(Exit::Barrier);
            }
            ScalarForm::Arrive { tells_if_first } => self.system(SystemStep::Arrive { tells_if_first }),
            ScalarForm::AwaitArrivals => (self.exit, self.counted) = (Some(Exit::Barrier), false),
            ScalarForm::End => self.exit = Some(Exit::End),
            ScalarForm::Sleep => {
                self.source(src[0], Ty::U32)?;
                (self.exit, self.counted) = (Some(Exit::Sleep), false);
            }
            ScalarForm::Trap => {
                self.effects.push(Effect::Wait(Counters::ALL, 0));
                self.exit = Some(Exit::Trap(immediate as u8));
            }
            ScalarForm::ReturnFromTrap => {
                self.exit = Some(Exit::ReturnFromTrap(self.source(src[0], Ty::U64)?))
            }
            ScalarForm::SetHalt => self.exit = Some(Exit::SetHalt(immediate & 1 != 0)),
            ScalarForm::SendAndHalt => {
                if immediate & 1 != 0 {
                    self.system(SystemStep::Interrupt);
                }
                self.exit = Some(Exit::SetHalt(true));
            }
            ScalarForm::RoundMode => self.set_mode(self.mode.with_field(Mode::ROUND_SHIFT, immediate as u32)),
            ScalarForm::DenormMode => {
                self.set_mode(self.mode.with_field(Mode::DENORM_SHIFT, immediate as u32))
            }
            _ => return None,
        }
        Some(())
    }

    fn operate(&mut self, op: &ScalarOp, dst: Operand, src: [Operand; 2]) -> Option<()> {
        let src = [self.source(src[0], op.src[0])?, self.source(src[1], op.src[1])?];
        let dst = self.destination(dst, op.dst)?;
        self.steps.push(Step::Scalar { run: op.run, dst, src });
        Some(())
    }

    pub(super) fn copy(&mut self, dst: Destination, src: Scalar) {
        self.steps.push(Step::Scalar { run: s_mov_b64.run, dst, src: [src, Scalar::Constant(0)] });
    }

    /// Stores the address of the next instruction.
    fn link(&mut self, dst: Operand) -> Option<()> {
        let dst = self.destination(dst, Ty::U64)?;
        self.copy(dst, Scalar::Constant(self.next_pc));
        Some(())
    }

    fn set_mode(&mut self, mode: Mode) {
        self.mode = mode;
        self.system(SystemStep::SetMode(self.mode));
    }
}
