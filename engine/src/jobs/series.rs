//! A job that keeps every measurement of one short block, for pilots that need autocorrelations.

use crate::backend::{Batch, Observation, ObservationRequest};
use crate::chains::{Readings, Start};
use crate::dynamics::{BatchState, Footprint, Transition};
use crate::error::Result;
use crate::key::Key;
use crate::run::BlockRun;
use crate::work::{Job, JobControl, JobShape, RoundTarget};

/// Chains start from random states, and are measured after every step that follows `burn_in`.
pub struct SeriesJob<'a> {
    pub transition: &'a dyn Transition,
    pub chain_count: usize,
    pub burn_in: u64,
    pub key: Key,
}

impl Job for SeriesJob<'_> {
    type Accumulator = Vec<Readings>;
    type Sums = Vec<Readings>;

    fn transition(&self) -> &dyn Transition {
        self.transition
    }

    fn get_shape(&self) -> JobShape<'_> {
        JobShape { description: Some("a pilot"), block_count: 1, chain_count: self.chain_count, ..JobShape::default() }
    }

    fn estimate_footprint(&self) -> Footprint {
        Footprint::default()
    }

    fn create_accumulator(&self, _block_index: usize) -> Vec<Readings> {
        Vec::new()
    }

    fn start(&self, mut batch: Batch, _: &mut [BlockRun<Vec<Readings>>], _: &JobControl) -> Result<Option<BatchState>> {
        batch.blocks.push(self.transition.sweeper().start(self.chain_count, Start::Random, self.key.named("start")));
        Ok(Some(batch.into()))
    }

    fn get_step_key(&self, _first_block: usize) -> Key {
        self.key
    }

    fn get_request(&self, time: u64, _target: RoundTarget) -> ObservationRequest<'_> {
        ObservationRequest { readings: time > self.burn_in, ..ObservationRequest::default() }
    }

    fn record(&self, run: &mut BlockRun<Vec<Readings>>, observation: Observation, _target: RoundTarget) {
        run.accumulator.extend(observation.readings.cloned());
    }

    fn summarize(&self, run: &mut BlockRun<Vec<Readings>>, _target: RoundTarget, _parallel: bool) -> Vec<Readings> {
        std::mem::take(&mut run.accumulator)
    }
}
