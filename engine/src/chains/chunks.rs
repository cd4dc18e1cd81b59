//! A sweep divided into chunks, each with its own noise. The division depends on the layout alone, so any thread may
//! update any chunk.

use std::ops::Range;

use crate::layout::Layout;

/// The work in a chunk, in edge ends: some microseconds, against a tenth of one to seed its noise.
const CHUNK_WORK: usize = 8192;
/// The work of a vertex in addition to its edge ends.
const VERTEX_WORK: usize = 8;
/// The minimum work for which a class is divided among threads.
const MIN_PARALLEL_WORK: usize = 4 * CHUNK_WORK;

/// Consecutive positions of one colour class and one degree.
pub struct Run {
    pub positions: Range<usize>,
    pub class: usize,
    pub degree: usize,
}

pub struct Chunks {
    runs: Vec<Run>,
    /// The runs of each chunk.
    chunks: Vec<Range<usize>>,
    /// The chunks of each stage. Stages run sequentially. A stage is one chunk, or chunks of one class.
    pub stages: Vec<Range<usize>>,
}

impl Chunks {
    /// Consecutive small classes share a stage and a chunk.
    pub fn new(layout: &Layout) -> Self {
        let work = |positions: &Range<usize>| {
            layout.offsets()[positions.end] - layout.offsets()[positions.start] + VERTEX_WORK * positions.len()
        };
        let mut result = Self { runs: Vec::new(), chunks: Vec::new(), stages: Vec::new() };
        let mut after_small_class = false;
        for (class, positions) in layout.classes().iter().enumerate() {
            let positions = positions.start as usize..positions.end as usize;
            let is_small = work(&positions) < MIN_PARALLEL_WORK;
            let mut remaining_work = if is_small { usize::MAX } else { CHUNK_WORK };
            if !(is_small && after_small_class) {
                result.stages.push(result.chunks.len()..result.chunks.len());
                result.begin_chunk();
            }
            after_small_class = is_small;

            let mut first = positions.start;
            while first < positions.end {
                if remaining_work == 0 {
                    result.begin_chunk();
                    remaining_work = CHUNK_WORK;
                }
                let degree = layout.row(first as u32).len();
                let fitting = (first..positions.end).take(remaining_work.div_ceil(degree + VERTEX_WORK));
                let run = first..first + fitting.take_while(|&at| layout.row(at as u32).len() == degree).count();
                (first, remaining_work) = (run.end, remaining_work.saturating_sub(work(&run)));
                result.runs.push(Run { positions: run, class, degree });
                result.chunks.last_mut().expect("a chunk has begun").end += 1;
            }
        }
        result
    }

    fn begin_chunk(&mut self) {
        self.chunks.push(self.runs.len()..self.runs.len());
        self.stages.last_mut().expect("a stage has begun").end += 1;
    }

    pub fn runs(&self, chunk: usize) -> &[Run] {
        &self.runs[self.chunks[chunk].clone()]
    }

    pub fn all_runs(&self) -> &[Run] {
        &self.runs
    }

    /// The positions of a stage.
    pub fn positions(&self, stage: &Range<usize>) -> Range<usize> {
        let runs = self.chunks[stage.start].start..self.chunks[stage.end - 1].end;
        self.runs[runs.start].positions.start..self.runs[runs.end - 1].positions.end
    }

    /// The runs in at most `max_pieces` pieces of about `chunks` chunks or more, for order-independent work.
    pub fn split_runs(&self, chunks: usize, max_pieces: usize) -> Vec<&[Run]> {
        let size = chunks.max(self.chunks.len().div_ceil(max_pieces));
        self.chunks.chunks(size).map(|piece| &self.runs[piece[0].start..piece[piece.len() - 1].end]).collect()
    }
}
