//! The Glauber update: which sites are visited, and on which thread.

use std::cell::RefCell;

use rand::Rng;

use super::block::{Block, Word};
use super::chunks::Run;
use super::counted;
use super::kernel::{self, for_each_side};
use super::level::{Simd, with_simd};
use super::logistic;
use super::metropolis::UpdateRule;
use super::noise::Noise;
use super::packed_spins::PackedSpins;
use super::pass::Pass;
use super::raw::{self, Spins};
use super::select::{Kernel, Mode, Selection};
use super::sweeper::Sweeper;
use crate::key::Key;

/// Which sites one call updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// Every vertex once, in colour order.
    Sweep,
    /// This many uniformly random sites, which the block's chains share. A sweep is n steps.
    Random {
        /// The number of sites.
        steps: u64,
    },
}

/// The sites passed to a kernel in one call.
const BATCH: usize = 256;
/// The random sites whose data is prefetched together: few enough to stay in the L1 cache.
const PREFETCHED_BATCH: usize = 64;

struct Scratch {
    kernels: kernel::Scratch,
    sites: [u32; BATCH],
}

thread_local! {
    static SCRATCH: RefCell<Box<Scratch>> =
        RefCell::new(Box::new(Scratch { kernels: kernel::Scratch::EMPTY, sites: [0; _] }));
}

/// One call's update of one state, or of an upper and a lower one.
#[derive(Clone, Copy)]
struct Update<'a> {
    sweeper: &'a Sweeper,
    /// 2 for bounding chains, and otherwise 1.
    sides: usize,
    rule: UpdateRule,
    mask: Option<&'a [Word]>,
    bytes: usize,
    chains: usize,
    selection: Selection,
    key: Key,
}

impl Sweeper {
    /// Heat-bath updates of every chain.
    pub fn update(&self, block: &mut Block, scan: Scan, key: Key, parallel: bool) {
        self.update_by_rule(block, UpdateRule::HeatBath, scan, key, parallel);
    }

    /// Updates of every chain by `rule`.
    pub fn update_by_rule(&self, block: &mut Block, rule: UpdateRule, scan: Scan, key: Key, parallel: bool) {
        let update = Update { rule, ..Update::new(self, block, Mode::Plain, key) };
        update.run([Spins::new(&mut block.words); 2], scan, parallel);
    }

    /// As [`Self::update`], but a spin changes only where `mask` has +1.
    pub fn update_masked(&self, block: &mut Block, mask: &Block, scan: Scan, key: Key, parallel: bool) {
        assert!(self.fold.is_none() && mask.width == block.width);
        let update = Update { mask: Some(&mask.words), ..Update::new(self, block, Mode::Masked, key) };
        update.run([Spins::new(&mut block.words); 2], scan, parallel);
    }

    /// Updates bounding chains: any block between `lower` and `upper` stays between them under [`Self::update`] with
    /// the same scan and key.
    pub fn update_bounds(&self, upper: &mut Block, lower: &mut Block, scan: Scan, key: Key, parallel: bool) {
        assert_eq!(upper.width, lower.width);
        let update = Update::new(self, upper, Mode::Bounding, key);
        update.run([Spins::new(&mut upper.words), Spins::new(&mut lower.words)], scan, parallel);
    }
}

impl<'a> Update<'a> {
    fn new(sweeper: &'a Sweeper, block: &Block, mode: Mode, key: Key) -> Self {
        Self {
            sweeper,
            sides: if mode == Mode::Bounding { 2 } else { 1 },
            rule: UpdateRule::HeatBath,
            mask: None,
            bytes: sweeper.bytes_per_position(block),
            chains: block.chains,
            selection: sweeper.selector.select(block.chains, mode),
            key,
        }
    }

    fn run(&self, states: [Spins<'a>; 2], scan: Scan, parallel: bool) {
        let Sweeper { tables, kernel_tables, selector, chunks, .. } = self.sweeper;
        // Before any scratch is borrowed: while this thread waits for the pool, it may run another update.
        match scan {
            Scan::Sweep if self.selection.gathers_all => {}
            Scan::Sweep if self.selection.allows_columns && kernel_tables.prepare_columns(tables, chunks) => {}
            _ => kernel_tables.prepare(self.selection.kernel, self.rule, tables, &selector.shape),
        }
        if self.selection.gathers(0) {
            kernel_tables.prepare(Kernel::Counted, self.rule, tables, &selector.shape);
        }
        if self.selection.kernel == Kernel::Dense {
            let positions = tables.layout.position_count();
            SCRATCH.with_borrow_mut(|scratch| scratch.kernels.bits.reset(positions, self.sides * self.chains));
        }
        match scan {
            Scan::Sweep => self.sweep(states, parallel && self.selection.is_parallel),
            Scan::Random { steps } => SCRATCH.with_borrow_mut(|scratch| {
                with_simd!(self.sweeper.level, simd => self.run_random_scan(simd, states, steps, scratch));
            }),
        }
    }

    fn sweep(&self, states: [Spins<'a>; 2], parallel: bool) {
        let Sweeper { chunks, level, .. } = self.sweeper;
        let mut packed =
            self.selection.packs_spins.then(|| with_simd!(*level, simd => PackedSpins::new(simd, states[0])));
        for stage in &chunks.stages {
            // A stage of one chunk may hold several classes, and read what it has just written.
            let stage_packed = packed.as_ref().filter(|_| stage.len() > 1);
            let sweep_chunk = |states, chunk| {
                SCRATCH.with_borrow_mut(|scratch| {
                    with_simd!(*level, simd => self.sweep_chunk(simd, states, stage_packed, chunk, scratch));
                });
            };
            if parallel && stage.len() > 1 {
                #[allow(unsafe_code)]
                // SAFETY: the stage's chunks are disjoint parts of one colour class. Each writes only its own
                // positions and their ghosts, and reads only those and its neighbours. `Layout::validate` ensures that
                // no ghost has two sources, and that no neighbour is in the class or among its ghosts.
                unsafe {
                    raw::update_in_parallel(states, stage.clone(), sweep_chunk);
                }
            } else {
                stage.clone().for_each(|chunk| sweep_chunk(states, chunk));
            }
            if let Some(packed) = &mut packed {
                with_simd!(*level, simd => packed.copy(simd, states[0], chunks.positions(stage)));
            }
        }
    }

    fn sweep_chunk<S: Simd>(
        &self,
        simd: S,
        states: [Spins<'a>; 2],
        packed: Option<&PackedSpins>,
        chunk: usize,
        scratch: &mut Scratch,
    ) {
        let mut noise = Noise::new(simd, self.key.at(chunk as u64));
        let mut passes = self.create_passes::<S>(states, true);
        passes[0].packed = packed;
        let passes = &passes[..self.sides];
        let selection = &self.selection;
        let columns = self.sweeper.kernel_tables.get_columns().filter(|_| selection.allows_columns);
        let same_kernel = |a: &Run, b: &Run| {
            (a.class == b.class || selection.is_serial) && !selection.gathers(a.degree) && !selection.gathers(b.degree)
        };
        for runs in self.sweeper.chunks.runs(chunk).chunk_by(same_kernel) {
            let positions = runs[0].positions.start..runs[runs.len() - 1].positions.end;
            if selection.gathers(runs[0].degree) {
                let thresholds = self.sweeper.kernel_tables.get_thresholds(&passes[0]);
                for_each_side(passes, &mut noise, |pass, noise| {
                    let scratch = &mut scratch.kernels.counted;
                    counted::update_gathered(simd, pass, thresholds, positions.clone(), noise, scratch);
                });
            } else if let Some(columns) = columns {
                logistic::update_columns(simd, &passes[0], columns, runs, &mut noise);
            } else {
                for first in positions.clone().step_by(BATCH) {
                    let sites = &mut scratch.sites[..BATCH.min(positions.end - first)];
                    sites.iter_mut().enumerate().for_each(|(index, site)| *site = (first + index) as u32);
                    self.update_sites(simd, passes, sites, &mut noise, &mut scratch.kernels);
                }
            }
            if let Some(fold) = &self.sweeper.fold {
                states[..self.sides].iter().for_each(|&state| fold.copy_ghosts(state, positions.clone()));
            }
        }
    }

    fn update_sites<S: Simd>(
        &self,
        simd: S,
        passes: &[Pass],
        sites: &[u32],
        noise: &mut Noise<S>,
        scratch: &mut kernel::Scratch,
    ) {
        let (tables, kernel) = (&self.sweeper.kernel_tables, self.selection.kernel);
        if passes[0].is_signed() {
            tables.update_sites::<S, true>(simd, kernel, passes, sites, noise, scratch);
        } else {
            tables.update_sites::<S, false>(simd, kernel, passes, sites, noise, scratch);
        }
    }

    fn run_random_scan<S: Simd>(&self, simd: S, states: [Spins<'a>; 2], steps: u64, scratch: &mut Scratch) {
        let tables = &self.sweeper.tables;
        let vertices = self.sweeper.model.vertex_count() as u32;
        let (mut choices, mut noise) = (self.key.at(0).rng(), Noise::new(simd, self.key.at(1)));
        let passes = &self.create_passes::<S>(states, false)[..self.sides];
        let batch = if self.selection.prefetches { PREFETCHED_BATCH } else { BATCH };
        for first in (0..steps).step_by(batch) {
            let sites = &mut scratch.sites[..(steps - first).min(batch as u64) as usize];
            choose_sites(&mut choices, vertices, sites);
            if self.selection.prefetches {
                self.prefetch_sites(states, sites);
            }
            let mut rest = &*sites;
            while !rest.is_empty() {
                let len = if self.selection.needs_independent_sites {
                    scratch.kernels.counted.conflicts.find_independent_prefix(&tables.layout, rest).len()
                } else {
                    rest.len()
                };
                self.update_sites(simd, passes, &rest[..len], &mut noise, &mut scratch.kernels);
                rest = &rest[len..];
            }
        }
    }

    /// Each loop's cache misses overlap, and give the addresses for the next.
    fn prefetch_sites(&self, states: [Spins; 2], sites: &[u32]) {
        let tables = &self.sweeper.tables;
        let states = &states[..self.sides];
        let is_quantised = matches!(self.selection.kernel, Kernel::Logistic | Kernel::Narrow);
        let quantised = self.sweeper.kernel_tables.quantised.get().filter(|_| is_quantised);
        for &site in sites {
            let (site, first_end) = (site as usize, tables.layout.offsets()[site as usize]);
            raw::prefetch(tables.layout.neighbours().as_ptr().wrapping_add(first_end));
            states.iter().for_each(|state| state.prefetch(site * self.bytes));
            if let Some(quantised) = quantised {
                raw::prefetch(&quantised.scales[site]);
                raw::prefetch(quantised.weights.as_ptr().wrapping_add(first_end));
            }
        }
        for &site in sites {
            for &neighbour in tables.layout.row(site).iter().take(16) {
                states.iter().for_each(|state| state.prefetch(neighbour as usize * self.bytes));
            }
        }
    }

    /// The pass of the state or the upper bounding chain, and that of the lower one.
    fn create_passes<S: Simd>(&self, [upper, lower]: [Spins<'a>; 2], in_order: bool) -> [Pass<'a>; 2] {
        let pass =
            |states| Pass::new::<S>(&self.sweeper.tables, states, self.mask, (self.bytes, self.chains), in_order);
        let mut passes = [pass([upper, lower]), pass([lower, upper])];
        passes[0].metropolis = self.sweeper.kernel_tables.get_metropolis(self.rule, &self.sweeper.tables);
        passes
    }
}

/// Exactly uniform sites, by Lemire's multiplication with rejection, two from each random number.
#[inline(never)]
fn choose_sites(choices: &mut impl Rng, vertices: u32, sites: &mut [u32]) {
    let rejected = vertices.wrapping_neg() % vertices;
    let len = sites.len();
    for first in (0..len).step_by(2) {
        let bits = choices.next_u64();
        // With an odd number of sites, the last is drawn twice.
        for (index, half) in [(first, bits as u32), ((first + 1).min(len - 1), (bits >> 32) as u32)] {
            let mut product = u64::from(half) * u64::from(vertices);
            while (product as u32) < rejected {
                std::hint::cold_path();
                product = u64::from(choices.next_u32()) * u64::from(vertices);
            }
            sites[index] = (product >> 32) as u32;
        }
    }
}
