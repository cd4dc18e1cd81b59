//! Keeps a run's checkpoint up to date, and restores what an earlier process has stored in it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use heatbath_graph_io::memory;
use serde::de::DeserializeOwned;

use super::clock::Clock;
use super::distributed::DistributedScheduler;
use super::job::Job;
use crate::checkpoint::{
    Checkpoint, CheckpointLock, CheckpointOptions, CheckpointTimer, CommandProgress, Frames, Head, JOURNAL_EXTENSION,
    JobRecord, Journal, JournalRange, Kind, Packing, Stage, StoredAccumulator, create_writer, get_companion_path,
    replay_journal, require_replaceable,
};
use crate::error::{Error, Result};
use crate::monitor::Monitor;
use crate::output::Streams;
use crate::run::{Ending, RoundState};

/// Calls its argument with the frame of every block.
type DumpBlocks<'a> = &'a dyn Fn(&mut dyn FnMut(&[u8])) -> Result<()>;

pub struct Checkpointer {
    path: PathBuf,
    /// `None` for a point of a scan, whose lock covers it.
    _lock: Option<CheckpointLock>,
    kind: Kind,
    head: Head,
    /// The stored blocks, until they are restored.
    stored_blocks: Option<Frames>,
    /// The range of the journal that the file on the disk refers to.
    stored_journal: JournalRange,
    journal: Option<Arc<Journal>>,
    timer: CheckpointTimer,
    /// Whether the file on the disk has another length than the run.
    pub has_new_length: bool,
    /// Whether the run is finished when the current job is.
    is_last_job: bool,
    /// The start of the time that the current job's record does not include.
    uncounted_since: Instant,
    /// Why the latest checkpoint could not be written.
    pub write_error: Option<String>,
}

impl Checkpointer {
    /// The checkpointer of a run that resumes `checkpoint`, or whose `options` name a new one, and the run's seed.
    /// `compute_fingerprint` gives the checksum of the run's inputs besides its options.
    pub fn create<O: CheckpointOptions>(
        checkpoint: Option<Checkpoint<O>>,
        options: &O,
        clock: &mut Clock,
        compute_fingerprint: impl FnOnce() -> Result<u32>,
    ) -> Result<(Option<Self>, u64)> {
        let mut options = options.clone();
        let mut checkpoint = match checkpoint {
            Some(checkpoint) => checkpoint,
            None if options.settings_mut().path.is_some() => Checkpoint::new(&options, serde_json::Value::Null)?,
            None => return Ok((None, options.settings_mut().compute.get_or_draw_seed())),
        };
        let (path, has_new_length) = (checkpoint.get_path()?, checkpoint.update_options(options)?);
        let lock = (!checkpoint.head.is_transient).then(|| CheckpointLock::acquire(&path)).transpose()?;
        checkpoint.blocks.iter().try_for_each(Frames::require_current)?;
        let (Checkpoint { mut options, mut head, blocks }, fingerprint) = (checkpoint, compute_fingerprint()?);
        if head.fingerprint.replace(fingerprint).is_some_and(|stored| stored != fingerprint) {
            return Err(Error::Invalid(format!(
                "the model has changed since {} was written: its graph, weights, fields or pins, or the run's initial \
                 states or observables. Restore the old files, or begin the run again",
                path.display()
            )));
        }
        if head.job.is_none() && !head.is_transient {
            // Another run may have used the path while this one read its model.
            require_replaceable(&path)?;
            create_writer(&path, O::KIND, Stage::Created, &head)?.commit()?;
        }
        clock.previous_time = Duration::try_from_secs_f64(head.seconds).unwrap_or_default();
        let checkpointer = Self {
            path,
            _lock: lock,
            kind: O::KIND,
            stored_blocks: blocks.filter(|_| head.job.is_some()),
            stored_journal: head.job.as_ref().map(|job| job.journal).unwrap_or_default(),
            head,
            journal: None,
            timer: CheckpointTimer::new(*options.settings_mut().interval),
            has_new_length,
            is_last_job: true,
            uncounted_since: Instant::now(),
            write_error: None,
        };
        Ok((Some(checkpointer), options.settings_mut().compute.get_or_draw_seed()))
    }

    /// The stored job, until its blocks are restored or discarded.
    pub fn stored_job(&mut self) -> Option<&mut JobRecord> {
        self.head.job.as_mut().filter(|_| self.stored_blocks.is_some())
    }

    pub fn discard_stored_job(&mut self) {
        self.stored_blocks = None;
    }

    /// Switches to the job that `progress` describes, which must be the stored one if there is one.
    pub fn begin_job(&mut self, progress: CommandProgress, packing: Packing, is_last_job: bool) -> Result<()> {
        (self.is_last_job, self.uncounted_since) = (is_last_job, Instant::now());
        let Some(job) = self.stored_job() else {
            // The file on the disk still needs its range of the journal.
            let journal = JournalRange { start: self.stored_journal.end, end: self.stored_journal.end, checksum: 0 };
            let rounds = RoundState::default();
            self.head.job = Some(JobRecord { progress, rounds, packing: Some(packing), journal, seconds: 0.0 });
            return Ok(());
        };
        if let Some(stored) = job.packing.take().filter(|stored| *stored != packing) {
            let path = self.path.display();
            return Err(Error::Invalid(format!(
                "checkpoint {path}: its spins are stored as {stored:?}, but this run needs {packing:?}; resume it \
                 with the release and the `--device` that wrote it"
            )));
        }
        job.packing = Some(packing);
        Ok(())
    }

    /// Writes the current job's stored draws and trace to `streams`, and with `is_journaled` stores all further ones.
    pub fn attach_streams(&mut self, streams: &mut Streams, is_journaled: bool) -> Result<()> {
        let (path, range) = (get_companion_path(&self.path, JOURNAL_EXTENSION), self.job_mut().journal);
        self.journal = None;
        if range.end > range.start {
            // The replay allocates the kept results before the scheduler has checked the total.
            memory::require(std::mem::take(&mut streams.kept_bytes), "keeping the samples and traces")?;
        }
        replay_journal(&path, range, streams)?;
        self.journal = is_journaled.then(|| Journal::open(path, range).map(Arc::new)).transpose()?;
        streams.sink = self.journal.clone().map(|journal| journal as _);
        Ok(())
    }

    pub(super) fn close_journal(&self) {
        self.journal.iter().for_each(|journal| journal.close());
    }

    fn job_mut(&mut self) -> &mut JobRecord {
        self.head.job.as_mut().expect("a job has begun")
    }

    /// Passes the stored blocks to `scheduler` and returns their state, if there are any.
    pub(super) fn restore<J: Job<Accumulator: StoredAccumulator, Sums: DeserializeOwned>>(
        &mut self,
        scheduler: &DistributedScheduler<J>,
    ) -> Result<Option<RoundState>> {
        let Some(mut frames) = self.stored_blocks.take() else { return Ok(None) };
        let block_count = scheduler.local.job.get_shape().block_count;
        for _ in 0..block_count {
            let run = frames.read_with(J::Accumulator::decode_run)?.filter(|run| run.index < block_count);
            scheduler.restore(run.ok_or_else(|| frames.to_schema_error())?);
        }
        Ok(Some(self.job_mut().rounds))
    }

    /// The time that all processes together have spent on the current job.
    pub fn get_job_seconds(&self) -> f64 {
        self.head.job.as_ref().map_or(0.0, |job| job.seconds) + self.uncounted_since.elapsed().as_secs_f64()
    }

    pub(super) fn interval(&self) -> Duration {
        self.timer.interval()
    }

    pub(super) fn is_due(&self) -> bool {
        self.has_new_length || self.timer.is_due()
    }

    /// Writes the last checkpoint of a run whose result is in the record of a job without blocks, or that has no
    /// job and is repeated by a resume.
    pub fn save_result(&mut self, clock: &Clock) {
        self.save(RoundState { ending: Some(Ending::Finished), ..RoundState::default() }, clock, &|_| Ok(()));
    }

    /// Writes a checkpoint between two rounds. If that fails, the previous one stays and the run continues.
    pub(super) fn save(&mut self, rounds: RoundState, clock: &Clock, dump_blocks: DumpBlocks) {
        let is_finished = self.is_last_job && rounds.ending.is_some();
        if self.head.is_transient && rounds.ending.is_some() {
            return;
        }
        let (_span, start) = (tracing::debug_span!("checkpoint").entered(), Instant::now());
        self.head.seconds = clock.elapsed().as_secs_f64();
        let seconds = self.get_job_seconds();
        self.head.job.iter_mut().for_each(|job| (job.seconds, job.rounds) = (seconds, rounds));
        self.uncounted_since = start;
        let result = self.write(if is_finished { Stage::Finished } else { Stage::InProgress }, dump_blocks);
        let write_error = result.err().map(|error| format!("the checkpoint is out of date: {error}"));
        if let Some(message) = write_error.as_ref().filter(|_| self.write_error.is_none())
            && self.journal.as_ref().is_none_or(|journal| journal.claim_warning())
        {
            clock.warn(message);
        }
        self.write_error = write_error;
        self.has_new_length = false;
        self.timer.record_write(start);
    }

    fn write(&mut self, stage: Stage, dump_blocks: DumpBlocks) -> Result<()> {
        if let Some(range) = self.journal.as_ref().map(|journal| journal.sync()).transpose()? {
            self.job_mut().journal = range;
        }
        let mut writer = create_writer(&self.path, self.kind, stage, &self.head)?;
        dump_blocks(&mut |frame| writer.write_frame(frame))?;
        writer.commit()?;
        self.stored_journal = self.head.job.as_ref().map(|job| job.journal).unwrap_or_default();
        Ok(())
    }
}
