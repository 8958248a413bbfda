//! Memory instructions.

use gfx_chip::Generation;

use super::Lowered;
use crate::row::NUMBERS;
use crate::scoreboard::{Counters, Effect, Span};
use crate::step::{
    Action, Destination, LaneStep, Part, Pattern, Route, Scalar, ScalarLoad, Space, Step, Transfer,
};
use crate::wave::register;

impl Lowered {
    pub(super) fn transfer(&mut self, transfer: Transfer) {
        let loaded = self.use_operands(&transfer);
        if transfer.space == Space::Local {
            self.effects.push(Effect::Issue(Counters::LDS, loaded));
        } else {
            // A flat access raises both counters. Only one guards its registers, because code that knows its
            // addresses to be global, such as ROCr's copy shaders, rightly waits for no more.
            self.effects
                .extend((transfer.space == Space::Flat).then_some(Effect::Issue(Counters::LDS, None)));
            match loaded {
                Some(_) => self.effects.push(Effect::Issue(Counters::VECTOR, loaded)),
                None => self.issue_store(),
            }
        }
        self.steps.push(Step::Transfer(transfer));
    }

    /// gfx9 counts stores among the loads. Later they have a counter of their own, which guards no register.
    pub(super) fn issue_store(&mut self) {
        if self.generation == Generation::Gfx9 {
            self.effects.push(Effect::Issue(Counters::VECTOR, None));
        }
    }

    /// Each lane counts one, and all get what the first saw. No other wave runs in between.
    pub(super) fn tally(&mut self, mut transfer: Transfer) -> Option<()> {
        let Action::Atomic { src, dst: Some(dst), .. } = &mut transfer.action else { return None };
        let seen = self.temporary();
        let dst = std::mem::replace(dst, seen);
        *src = [NUMBERS + 1; 2];
        self.use_scalar(transfer.base);
        self.effects.push(Effect::Issue(Counters::LDS, Some(Span::vectors(dst, 1, Part::Whole))));
        let first = Destination { register: register::SAVED, pair: false };
        self.steps.extend([
            Step::Transfer(transfer),
            Step::Lanes(LaneStep::Read { dst: first, src: seen, lane: None }),
            Step::Splat { dst: seen, src: Scalar::Word(first.register), pair: false },
        ]);
        self.move_row(dst, seen, register::EXEC);
        Some(())
    }

    pub(super) fn transfer_pair(&mut self, [mut first, second]: [Transfer; 2]) {
        let loaded = self.use_operands(&first);
        self.use_operands(&second);
        let registers = first.action.bytes() as u8 / 4;
        let both = loaded.map(|span| Span::vectors(span.registers().start, 2 * registers, Part::Whole));
        let clobbers =
            |span: Span| self.effects.iter().filter_map(|used| used.span()).any(|used| used.overlaps(span));
        let mut detour = None;
        if let Action::Load { dst, .. } | Action::Atomic { dst: Some(dst), .. } = &mut first.action
            && loaded.is_some_and(clobbers)
        {
            let temporary = self.temporary();
            detour = Some((std::mem::replace(dst, temporary), temporary));
        }
        self.effects.push(Effect::Issue(Counters::LDS, both));
        self.steps.extend([first, second].map(Step::Transfer));
        if let Some((dst, temporary)) = detour {
            for n in 0..registers.into() {
                self.move_row(dst + n, temporary + n, register::EXEC);
            }
        }
    }

    /// Notes the registers that an access reads, and gives those that it loads.
    fn use_operands(&mut self, transfer: &Transfer) -> Option<Span> {
        self.use_scalar(transfer.base);
        self.use_vectors(transfer.row, 1 + u8::from(transfer.pair), Part::Whole);
        if let Space::Buffer { descriptor, indices } = transfer.space {
            self.use_scalars(descriptor, 4);
            self.use_vectors(indices, 1, Part::Whole);
        }
        match transfer.action {
            Action::Load { dst, width } => Some(Span::vectors(dst, width.registers(), width.part)),
            Action::Store { src, width } => {
                let part = if width.bytes < 4 { Part::half(width.part == Part::High) } else { Part::Whole };
                self.use_vectors(src, width.registers(), part);
                None
            }
            Action::Atomic { op, ty, src, dst } => {
                for &src in &src[..1 + usize::from(op.is_binary())] {
                    self.use_vectors(src, ty.registers(), Part::Whole);
                }
                dst.map(|dst| Span::vectors(dst, ty.registers(), Part::Whole))
            }
        }
    }

    pub(super) fn crossbar(&mut self, dst: u16, src: u16, route: Route) {
        self.use_vectors(src, 1, Part::Whole);
        if let Pattern::Gather { addresses, .. } | Pattern::Scatter { addresses, .. } = route.pattern {
            self.use_vectors(addresses, 1, Part::Whole);
        }
        self.effects.push(Effect::Issue(Counters::LDS, Some(Span::vectors(dst, 1, Part::Whole))));
        let shuffled = self.shuffle(src, route);
        self.move_row(dst, shuffled, register::EXEC);
    }

    pub(super) fn scalar_load(&mut self, load: ScalarLoad) {
        self.use_scalars(load.base, if load.buffer { 4 } else { 2 });
        self.use_scalar(load.register_offset);
        self.effects
            .push(Effect::Issue(Counters::SCALAR, Some(Span::scalars(load.dst, load.width.registers()))));
        self.steps.push(Step::ScalarLoad(load));
    }
}
