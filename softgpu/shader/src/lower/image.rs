//! Image and formatted-buffer instructions.

use gfx_chip::Generation;

use super::Lowered;
use crate::scoreboard::{Counters, Effect, Span};
use crate::step::{Part, Step};
use crate::texture::{Data, FormattedAccess, ImageAccess, Operation};

impl Lowered {
    pub(super) fn image(&mut self, access: Box<ImageAccess>) {
        self.use_scalars(access.resource, 8);
        if access.has_sampler() {
            self.use_scalars(access.sampler, 4);
        }
        for &row in &access.addresses[..access.address_words(access.dimension)] {
            self.use_vectors(row, 1, Part::Whole);
        }
        let has_own_counter = access.has_sampler() && self.generation == Generation::Gfx12;
        let counters = if has_own_counter { Counters::SAMPLE } else { Counters::VECTOR };
        self.move_channels(access.data, access.operation == Operation::Store, counters);
        self.steps.push(Step::Image(access));
    }

    pub(super) fn formatted(&mut self, access: Box<FormattedAccess>) {
        self.use_scalars(access.descriptor, 4);
        self.use_scalar(access.base);
        self.use_vectors(access.indices, 1, Part::Whole);
        self.use_vectors(access.offsets, 1, Part::Whole);
        self.move_channels(access.data, access.is_store, Counters::VECTOR);
        self.steps.push(Step::Formatted(access));
    }

    fn move_channels(&mut self, data: Data, is_store: bool, counters: Counters) {
        let part = if data.mask.count_ones() == 1 { data.part } else { Part::Whole };
        if is_store {
            self.use_vectors(data.first, data.registers(), part);
            self.issue_store();
        } else {
            self.effects
                .push(Effect::Issue(counters, Some(Span::vectors(data.first, data.registers(), part))));
        }
    }
}
