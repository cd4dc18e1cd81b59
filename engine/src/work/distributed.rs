//! Distributes a job's blocks over ranks, and merges their sums in block order.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::advance::BlockResult;
use super::job::{Job, RoundTarget, Runtime, Sums};
use super::local::{Callbacks, LocalScheduler, POLL_INTERVAL, RoundResult};
use super::protocol::{Network, Request, Response, decode_payload, encode_payload};
use crate::checkpoint::{StoredAccumulator, compute_fingerprint};
use crate::error::Result;
use crate::model::Model;
use crate::run::BlockRun;

/// The most messages that are handled between two polls of this rank's own tasks.
const MAX_MESSAGES_PER_POLL: usize = 256;

/// Rank 0's scheduler. Without a network it has all the blocks itself.
pub struct DistributedScheduler<'a, J: Job> {
    pub local: LocalScheduler<'a, J>,
    network: Option<&'a dyn Network>,
    rank_count: usize,
}

/// Restores the block order of results that arrive from several ranks.
struct ReorderBuffer<S> {
    /// For each rank, the results that wait for an earlier block, and whether more may arrive.
    queues: Vec<(VecDeque<BlockResult<S>>, bool)>,
    next_block: usize,
    total: RoundResult<S>,
}

impl<S: Sums> ReorderBuffer<S> {
    /// Adds a rank's next result, or `None` after its last.
    fn push(&mut self, rank: usize, result: Option<BlockResult<S>>) {
        self.queues[rank].1 = result.is_some();
        self.queues[rank].0.extend(result);
        while self.queues.iter().any(|(results, _)| !results.is_empty()) {
            let next_rank = self.next_block % self.queues.len();
            let (results, is_open) = &mut self.queues[next_rank];
            if results.is_empty() && *is_open {
                break;
            }
            self.total.add(results.pop_front());
            self.next_block += 1;
        }
    }
}

impl<'a, J: Job<Accumulator: StoredAccumulator, Sums: DeserializeOwned>> DistributedScheduler<'a, J> {
    /// Has the other ranks create the same job from the result of `create_spec`.
    /// Every rank must have read `model`, of which the job may sample a residual.
    pub fn new<Spec: Serialize>(
        runtime: Runtime<'a>,
        job: &'a J,
        model: &Model,
        network: Option<&'a dyn Network>,
        create_spec: impl FnOnce() -> Spec,
    ) -> Result<Self> {
        let rank_count = network.map_or(1, Network::ranks);
        let scheduler = Self { local: LocalScheduler::new(runtime, job).with_rank(0, rank_count), network, rank_count };
        if network.is_some() {
            let fingerprint = compute_fingerprint(model)?;
            scheduler.broadcast(&Request::Begin { fingerprint, spec: encode_payload(&create_spec()) });
        }
        Ok(scheduler)
    }

    fn broadcast(&self, request: &Request) {
        if let Some(network) = self.network {
            (1..self.rank_count).for_each(|rank| network.send_message(rank, request));
        }
    }

    /// As [`LocalScheduler::run_to_end`].
    pub(super) fn run_to_end(&self, time: u64, on_poll: &dyn Fn()) -> Result<RoundResult<J::Sums>> {
        self.run_request(&Request::RunToEnd(time), |callbacks| self.local.stream_blocks(time, callbacks), on_poll)
    }

    /// Makes every block resident.
    pub(super) fn allocate(&self) -> Result<()> {
        self.local.allocate().map(|()| self.broadcast(&Request::Allocate))
    }

    /// Replaces a resident block by one from a checkpoint.
    pub(super) fn restore(&self, run: BlockRun<J::Accumulator>) {
        let rank = run.index % self.rank_count;
        match self.network.filter(|_| rank > 0) {
            Some(network) => network.send_message(rank, &Request::Restore(J::Accumulator::encode_run(&run).into())),
            None => self.local.restore(run),
        }
    }

    /// Takes the first `block_count` resident blocks to `target`, and drops the others.
    pub(super) fn run_round(
        &self,
        target: RoundTarget,
        block_count: usize,
        on_poll: &dyn Fn(),
    ) -> Result<RoundResult<J::Sums>> {
        self.local.runs.borrow_mut().retain(|run| run.index < block_count);
        let request = Request::Round { target, block_count };
        self.run_request(&request, |callbacks| self.local.advance_resident(target, callbacks), on_poll)
    }

    /// Calls `write_frame` with every resident block, encoded, in any order.
    pub(super) fn dump_blocks(&self, write_frame: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.broadcast(&Request::Dump);
        self.local.runs.borrow().iter().for_each(|run| write_frame(&J::Accumulator::encode_run(run)));
        let mut pending_ranks = self.rank_count - 1;
        while let Some(network) = self.network.filter(|_| pending_ranks > 0) {
            match network.receive_message(POLL_INTERVAL)? {
                Some((_, Response::Block(frame))) => write_frame(&frame),
                Some(_) => pending_ranks -= 1,
                None => {}
            }
        }
        Ok(())
    }

    /// Sends `request` to the other ranks, runs this rank's part of it, and waits for theirs.
    fn run_request(
        &self,
        request: &Request,
        run_local: impl FnOnce(&Callbacks<J::Sums>) -> Result<()>,
        on_poll: &dyn Fn(),
    ) -> Result<RoundResult<J::Sums>> {
        self.broadcast(request);
        let queues = (0..self.rank_count).map(|_| (VecDeque::new(), true)).collect();
        let buffer = RefCell::new(ReorderBuffer { queues, next_block: 0, total: RoundResult::default() });
        let (has_sent_stop, failure) = (Cell::new(false), Cell::new(None));
        let poll = |timeout: Duration| -> Result<()> {
            on_poll();
            self.local.job.report_partial_sums(&buffer.borrow().total.sums);
            let Some(network) = self.network else { return Ok(()) };
            if self.local.control.should_stop() && !has_sent_stop.replace(true) {
                self.broadcast(&Request::Stop);
            }
            for timeout in std::iter::once(timeout).chain([Duration::ZERO; MAX_MESSAGES_PER_POLL]) {
                match network.receive_message(timeout)? {
                    Some((_, Response::Entry(entry))) => self.local.job.write_entry(decode_payload(&entry)?),
                    Some((rank, Response::Result(result))) => {
                        buffer.borrow_mut().push(rank, Some(decode_payload(&result)?))
                    }
                    Some((rank, _)) => buffer.borrow_mut().push(rank, None),
                    None => break,
                }
            }
            Ok(())
        };
        let on_poll = &|| {
            if let Err(error) = poll(Duration::ZERO) {
                self.local.control.cancel();
                failure.set(Some(error));
            }
        };
        run_local(&Callbacks { on_result: &|result| buffer.borrow_mut().push(0, Some(result)), on_poll })?;
        failure.take().map_or(Ok(()), Err)?;
        buffer.borrow_mut().push(0, None);
        while buffer.borrow().queues.iter().any(|&(_, is_open)| is_open) {
            poll(POLL_INTERVAL)?;
        }
        Ok(buffer.into_inner().total)
    }
}
