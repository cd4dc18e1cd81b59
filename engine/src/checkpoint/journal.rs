//! The draws and trace of a run so far, in a file beside its checkpoint.
//!
//! They grow with the run, so they are appended once and not copied into every checkpoint. A checkpoint names the
//! range that belongs to it, with a checksum; what a killed run wrote after that range is truncated.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crc32fast::Hasher;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::file::{Frames, compute_checksum, encode, to_damage_error, to_read_error, write_frame};
use super::head::JournalRange;
use crate::error::{Error, Result};
use crate::output::{EntrySink, StreamEntry, Streams};

/// The extension that the journal adds to the name of its checkpoint.
pub const JOURNAL_EXTENSION: &str = "draws";

/// A frame. Every version has this schema, since a resumed run appends to the journal of an earlier release.
#[derive(Serialize, Deserialize)]
enum StoredEntry {
    Draws([Range<usize>; 3], ByteBuf),
    Trace(usize, u64, ByteBuf),
}

/// Whether the file at `path` is empty or begins as a journal does.
pub fn is_journal(path: &Path) -> bool {
    // After the frame's length come the CBOR headers of a map with one entry and of the name of a [`StoredEntry`].
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(15).read_to_end(&mut start)).is_ok()
        && (start.is_empty() || matches!(start.get(8..), Some(b"\xa1\x65Draws" | b"\xa1\x65Trace")))
}

/// Writes the entries in `range` of the journal at `path` to `streams`.
pub fn replay_journal(path: &Path, range: JournalRange, streams: &Streams) -> Result<()> {
    if range.start == range.end {
        return Ok(());
    }
    if !path.exists() {
        return Err(Error::Invalid(format!(
            "{} is missing. It holds the samples and trace so far; restore it",
            path.display()
        )));
    }
    let verify = |mut file: File| {
        file.seek(SeekFrom::Start(range.start))?;
        Ok((compute_checksum((&file).take(range.end - range.start))? == range.checksum, file))
    };
    let (is_intact, file) = File::open(path).and_then(verify).map_err(|cause| to_read_error(path, cause))?;
    if !is_intact {
        return Err(to_damage_error(path, "its checksum is wrong"));
    }
    let mut frames = Frames::new(path, file, range.start, range.end)?;
    while let Some(entry) = frames.read()? {
        streams.write_entry(match entry {
            StoredEntry::Draws(ranges, bits) => StreamEntry::Draws(ranges, bits.into_vec()),
            StoredEntry::Trace(chain, measurement, records) => {
                StreamEntry::Trace(chain, measurement, records.into_vec())
            }
        });
    }
    Ok(())
}

/// A journal that workers append to.
pub struct Journal {
    path: PathBuf,
    state: Mutex<JournalState>,
    /// Whether an append has failed and no warning has been given.
    has_new_failure: AtomicBool,
}

struct JournalState {
    /// After a failed write the journal has a gap, and no later checkpoint can be made.
    file: io::Result<BufWriter<File>>,
    range: JournalRange,
    is_closed: bool,
    has_warned: bool,
}

impl Journal {
    /// Appends after `range`. The caller must hold the checkpoint's lock.
    pub fn open(path: PathBuf, range: JournalRange) -> Result<Self> {
        if path.exists() && !is_journal(&path) {
            return Err(Error::Invalid(format!(
                "the checkpoint keeps its samples and trace in {}, but an unrelated file has that name; move it, or give \
                 another `--checkpoint`",
                path.display()
            )));
        }
        let file =
            File::options().create(true).append(true).open(&path).map_err(|cause| to_write_error(&path, &cause))?;
        file.set_len(range.end).map_err(|cause| to_write_error(&path, &cause))?;
        let file = Ok(BufWriter::with_capacity(1 << 16, file));
        let state = Mutex::new(JournalState { file, range, is_closed: false, has_warned: false });
        Ok(Self { path, state, has_new_failure: AtomicBool::new(false) })
    }

    /// Takes over the warning about a failed write. Returns false if [`EntrySink::take_new_failure`] has given it.
    pub fn claim_warning(&self) -> bool {
        let state = &mut *self.state.lock();
        state.file.is_ok() || !std::mem::replace(&mut state.has_warned, true)
    }

    /// Stops accepting entries.
    pub fn close(&self) {
        self.state.lock().is_closed = true;
    }

    /// Syncs all frames to the disk, and returns their range.
    pub fn sync(&self) -> Result<JournalRange> {
        let JournalState { file, range, .. } = &mut *self.state.lock();
        if let Ok(writer) = file
            && let Err(cause) = writer.flush().and_then(|()| writer.get_ref().sync_data())
        {
            *file = Err(cause);
        }
        file.as_ref().map(|_| *range).map_err(|cause| to_write_error(&self.path, cause))
    }
}

impl EntrySink for Journal {
    fn is_open(&self) -> bool {
        !self.state.lock().is_closed
    }

    fn append(&self, entry: StreamEntry) {
        let entry = match entry {
            StreamEntry::Draws(ranges, bits) => StoredEntry::Draws(ranges, bits.into()),
            StreamEntry::Trace(chain, measurement, records) => StoredEntry::Trace(chain, measurement, records.into()),
        };
        let frame = encode(&entry).expect("an entry holds only numbers");
        let JournalState { file, range, .. } = &mut *self.state.lock();
        let (Ok(writer), mut hasher) = (&mut *file, Hasher::new_with_initial(range.checksum)) else { return };
        match write_frame(writer, &mut hasher, &frame) {
            Ok(length) => (range.end, range.checksum) = (range.end + length, hasher.finalize()),
            Err(cause) => {
                *file = Err(cause);
                self.has_new_failure.store(true, Relaxed);
            }
        }
    }

    fn take_new_failure(&self) -> Option<String> {
        if !(self.has_new_failure.load(Relaxed) && self.has_new_failure.swap(false, Relaxed) && self.claim_warning()) {
            return None;
        }
        let error = self.sync().err()?;
        Some(format!("the checkpoint cannot be updated any more: {error}; the run continues"))
    }
}

fn to_write_error(path: &Path, cause: &io::Error) -> Error {
    heatbath_graph_io::Error::Write { path: path.into(), cause: io::Error::new(cause.kind(), cause.to_string()) }.into()
}
