//! The choice of kernel, which is made here and nowhere else.
//!
//! Each kernel consumes random numbers in its own order, so every choice here is part of a seeded result.
//!
//! To add a kernel, add a variant to [`Kernel`], its condition to [`Selector::select_kernel`] and its tables to
//! [`Selector::estimate_table_bytes`]. The compiler then names the matches in `kernel.rs` that build its tables and
//! call it. An update rule that restricts the choice is another [`Mode`].

use std::sync::{Arc, OnceLock};

use super::chunks::{Chunks, Run};
use super::counted::{self, ANY, MAX_DEGREE, Thresholds, WideUpdate};
use super::level::Simd;
use super::logistic::{Columns, Quantised};
use super::metropolis::UpdateRule;
use super::plan::Packing;
use super::raw::CACHE_BYTES;
use super::serial::{Matrix, Rows};
use super::tables::{Shape, Tables};

/// The routine that updates a list of sites.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    /// A word for each site, with couplings of one magnitude.
    Counted,
    /// A word for each site, with any couplings.
    Logistic,
    /// Several sites in a word, with any couplings.
    Narrow,
    /// A single chain, from the rows of neighbours.
    Sparse,
    /// One chain at a time, from a matrix of bits. It keeps a copy of the spins, and so runs on one thread.
    Dense,
}

/// The kind of update.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Plain,
    /// Only the spins in a mask may change.
    Masked,
    /// An upper and a lower state are updated with the same numbers.
    Bounding,
}

/// How blocks of one size are updated in one [`Mode`].
#[derive(Clone, Copy, Debug)]
pub struct Selection {
    pub kernel: Kernel,
    /// In a sweep, the gathered counting kernel replaces `kernel` at every degree below this.
    gather_limit: u8,
    /// Whether it does so at every vertex, so that a sweep needs none of `kernel`'s tables.
    pub gathers_all: bool,
    /// Whether a sweep takes [`Columns`] in place of `kernel` if it [`prefers_columns`].
    pub allows_columns: bool,
    /// Whether a sweep reads neighbours from a copy of the state with one bit for each vertex.
    pub packs_spins: bool,
    /// Whether threads may share a colour class.
    pub is_parallel: bool,
    /// Whether `kernel` finishes each site, in both states, before it reads the next. A list may then span classes.
    pub is_serial: bool,
    /// Whether a random scan must be split into lists of distinct, non-adjacent sites.
    pub needs_independent_sites: bool,
    /// Whether a random scan prefetches each batch of sites.
    pub prefetches: bool,
}

impl Selection {
    /// Whether a sweep gathers several vertices of this degree into a word.
    pub fn gathers(&self, degree: usize) -> bool {
        degree < self.gather_limit.into()
    }
}

/// Selects once for each block size and mode. Models of equal shape share a selector.
pub struct Selector {
    pub shape: Shape,
    packing: Arc<Packing>,
    /// The chains of the run, and whether all its updates are sweeps with no mask.
    run: (usize, bool),
    /// By chain count less one, and by mode.
    selections: Vec<[OnceLock<Selection>; 3]>,
}

impl Selector {
    pub fn new(shape: Shape, packing: Arc<Packing>, run: (usize, bool)) -> Arc<Self> {
        Arc::new(Self { shape, selections: vec![Default::default(); packing.max_chains()], packing, run })
    }

    /// The selector for the same blocks and a model of `shape`.
    pub fn with_shape(self: &Arc<Self>, shape: Shape) -> Arc<Self> {
        if shape == self.shape { self.clone() } else { Self::new(shape, self.packing.clone(), self.run) }
    }

    /// The selection for a block of `chains`.
    pub fn select(&self, chains: usize, mode: Mode) -> Selection {
        *self.selections[chains - 1][mode as usize].get_or_init(|| {
            let (shape, kernel) = (&self.shape, self.select_kernel(chains));
            let can_gather = shape.shares_thresholds() && mode != Mode::Masked;
            let gather_limit = match kernel {
                Kernel::Narrow if can_gather => MAX_DEGREE as u8 + 1,
                Kernel::Sparse if can_gather => 8,
                _ => 0,
            };
            let is_serial = matches!(kernel, Kernel::Sparse | Kernel::Dense);
            // Bounding chains take a batch one after the other, and read each other across negative edges.
            let reads_other_state = mode == Mode::Bounding && shape.sign != Some(0);
            let block_bytes = self.packing.block_bytes(shape, chains);
            let gathers_all = shape.max_degree < gather_limit.into();
            Selection {
                kernel,
                gather_limit,
                gathers_all,
                allows_columns: kernel == Kernel::Sparse && mode == Mode::Plain && !gathers_all,
                packs_spins: gather_limit > 0 && chains == 1 && mode == Mode::Plain && block_bytes > 2 * CACHE_BYTES,
                is_parallel: kernel != Kernel::Dense,
                is_serial,
                needs_independent_sites: kernel == Kernel::Narrow || reads_other_state && !is_serial,
                prefetches: kernel != Kernel::Dense && block_bytes.max(4 * shape.end_count) > CACHE_BYTES,
            }
        })
    }

    /// The kernel with the lowest estimated cycles per vertex among those that fit the block's width.
    fn select_kernel(&self, chains: usize) -> Kernel {
        let Self { shape, packing, .. } = self;
        if packing.is_wide(chains) {
            return if shape.has_one_strength { Kernel::Counted } else { Kernel::Logistic };
        }
        // The narrow kernel fills its words only from large classes, and long rows cost it twice the estimate.
        let fills_words = shape.position_count * chains.div_ceil(16) >= 32 * shape.class_count;
        let narrow_cycles = if fills_words { 2.0 * packing.narrow_cycles(chains) } else { 1.5 * packing.wide_cycles() };
        // A matrix may take at most 8 bytes for each edge end.
        let row_words = Matrix::count_row_words(shape);
        let is_dense = 8 * (row_words + 2) * shape.position_count <= shape.end_count;
        match chains {
            _ if is_dense && chains as f64 * (22.0 + 1.4 * row_words as f64) < narrow_cycles => Kernel::Dense,
            1 => Kernel::Sparse,
            _ => Kernel::Narrow,
        }
    }

    /// Whether the first block of the run, which is its widest, reads [`Thresholds`] in an update with no mask.
    pub fn uses_thresholds(&self) -> bool {
        let selection = self.select(self.run.0.clamp(1, self.packing.max_chains()), Mode::Plain);
        selection.kernel == Kernel::Counted || selection.gathers(0)
    }

    /// The size of all tables that the blocks of the run need, lazily built ones included.
    pub fn estimate_table_bytes(&self) -> usize {
        let (chains, only_sweeps) = self.run;
        let (shape, plan) = (&self.shape, self.packing.plan_blocks(chains.max(1)));
        let [first, last] = [0, plan.block_count() - 1].map(|block| {
            let selection = self.select(plan.chains(block).len(), Mode::Plain);
            match selection.kernel {
                _ if only_sweeps && selection.gathers_all => 0,
                Kernel::Counted => 0,
                Kernel::Logistic | Kernel::Narrow => Quantised::estimate_bytes(shape),
                Kernel::Sparse if selection.allows_columns => {
                    Rows::estimate_bytes(shape) + Columns::estimate_bytes(shape)
                }
                Kernel::Sparse => Rows::estimate_bytes(shape),
                Kernel::Dense => Matrix::estimate_bytes(shape),
            }
        });
        let thresholds =
            if shape.has_one_strength { Thresholds::estimate_bytes(shape, UpdateRule::HeatBath) } else { 0 };
        // Equal sizes are those of one table, which both blocks use.
        Tables::estimate_bytes(shape) + thresholds + first + if last == first { 0 } else { last }
    }
}

/// Whether a sweep of one chain takes fewer cycles by [`Columns`] than by [`Rows`]: whether its runs are long enough to
/// fill the tiles. Both take the same random numbers, so this choice alone changes no result.
pub fn prefers_columns(chunks: &Chunks) -> bool {
    let estimate_saved_cycles = |run: &Run| {
        let (vertices, degree) = (run.positions.len() as f64, run.degree as f64);
        vertices * (11.0 + 0.8 * degree) - Columns::count_tiles(run) as f64 * (170.0 + 5.0 * degree)
    };
    chunks.all_runs().iter().map(estimate_saved_cycles).sum::<f64>() > 0.0
}

/// The variant of [`Kernel::Counted`] for vertices of `degree`. The constants are the planes of a threshold's index,
/// the number of quads and the degree.
#[inline(always)]
pub fn select_counted_variant<S: Simd, const SIGNED: bool>(thresholds: &Thresholds, degree: usize) -> WideUpdate<S> {
    match (degree, thresholds.indexing.count_quads(degree)) {
        (3, 1) => counted::update_equal_degree::<S, SIGNED, 2, 1, 3>,
        (4, 2) => counted::update_equal_degree::<S, SIGNED, 3, 2, 4>,
        (_, 1) => counted::update_equal_degree::<S, SIGNED, 2, 1, ANY>,
        (_, 2) => counted::update_equal_degree::<S, SIGNED, 3, 2, ANY>,
        (_, 3) => counted::update_equal_degree::<S, SIGNED, 4, 3, ANY>,
        (_, 4) => counted::update_equal_degree::<S, SIGNED, 4, 4, ANY>,
        _ if thresholds.has_bytes(degree) => counted::update_by_bytes::<S, SIGNED>,
        _ if degree > MAX_DEGREE => counted::update_hubs::<S, SIGNED>,
        (_, ..=16) => counted::update_equal_degree::<S, SIGNED, 6, ANY, ANY>,
        _ => counted::update_equal_degree::<S, SIGNED, 7, ANY, ANY>,
    }
}
