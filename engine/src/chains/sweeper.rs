//! A model prepared for the kernels.

use std::sync::{Arc, OnceLock};

use fearless_simd::Level;
use heatbath_graph_io::memory;

use super::block::{Block, LANES, WORD_BYTES};
use super::chunks::Chunks;
use super::counted::Thresholds;
use super::fold::Fold;
use super::kernel::KernelTables;
use super::measure::EdgeList;
use super::metropolis::UpdateRule;
use super::plan::{BlockPlan, Packing};
use super::select::{Kernel, Selector};
use super::tables::{Shape, Tables};
use crate::compute::SimdLevel;
use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::model::Model;

/// The cost of one vertex of a full block on a 3-regular graph, in the cycles that [`Packing`] counts.
pub(super) const UNIT_CYCLES: f64 = 47.0;
/// The largest mean degree at which, with no field, the counting kernel has about the same cost under both rules.
const MAX_LOW_DEGREE: usize = 8;

/// A model with its layout and tables: all that is fixed in a run.
pub struct Sweeper {
    pub(super) model: Model,
    simd: SimdLevel,
    pub(super) level: Level,
    pub(super) tables: Tables,
    pub(super) kernel_tables: KernelTables,
    pub(super) selector: Arc<Selector>,
    pub(super) chunks: Arc<Chunks>,
    pub(super) fold: Option<Arc<Fold>>,
    pub(super) packing: Arc<Packing>,
    /// The edges that a measurement reads. Models with the same couplings share them.
    pub(super) edge_list: Arc<OnceLock<EdgeList>>,
    /// The slots at the two ends of each edge, for tallies.
    pub(super) edge_slots: Arc<OnceLock<Vec<[usize; 2]>>>,
}

impl Sweeper {
    /// Prepares `model` for a run of `chains` chains. It makes blocks of any size up to [`Self::max_chains`].
    ///
    /// `only_sweeps` guarantees that every update is a [`Scan::Sweep`](super::Scan::Sweep) with no mask. Narrow blocks
    /// are then cheaper, and a torus may be folded into the lanes.
    pub fn new(model: &Model, chains: usize, only_sweeps: bool, simd: SimdLevel) -> Result<Self> {
        let _span = tracing::info_span!("tables").entered();
        let simd = simd.resolve()?;
        let tiling = if only_sweeps { Packing::choose_tiling(model, chains) } else { None };
        let shape = Shape::new(model, tiling.as_ref())?;
        let packing = Arc::new(Packing::new(model, &shape, only_sweeps, tiling.clone()));
        let selector = Selector::new(shape, packing.clone(), (chains, only_sweeps));
        // A fold's layout and one block. `Model::layout` accounts for any other layout.
        let fold_bytes = tiling.as_ref().map_or(0, |_| shape.position_count * (WORD_BYTES + 24 + 4 * shape.max_degree));
        require_table_memory(fold_bytes + selector.estimate_table_bytes() + EdgeList::estimate_bytes(&shape))?;
        let (fold, layout) = match tiling.map(Fold::new) {
            Some((fold, layout)) => (Some(Arc::new(fold)), Arc::new(layout)),
            None => (None, model.layout()?.clone()),
        };
        let chunks = Arc::new(Chunks::new(&layout));
        let (tables, kernel_tables) = build_tables(model, &shape, layout)?;
        let level = simd.token().expect("a resolved level is available");
        let (model, edge_list, edge_slots) = (model.clone(), Arc::default(), Arc::default());
        Ok(Self { model, simd, level, tables, kernel_tables, selector, chunks, fold, packing, edge_list, edge_slots })
    }

    /// A sweeper for another model on the same graph, whose blocks are interchangeable with this one's.
    pub fn with_model(&self, model: &Model) -> Result<Self> {
        let is_compatible = match self.fold {
            Some(_) => model.is_uniform() && model.torus_sides() == self.model.torus_sides(),
            None => Arc::ptr_eq(model.layout()?, &self.tables.layout),
        };
        if !is_compatible {
            return Err(Error::Invalid("the new model cannot use the layout of the old one".into()));
        }
        let selector = self.selector.with_shape(Shape::new(model, self.fold.as_ref().map(|fold| &fold.tiling))?);
        let get_couplings = |model: &Model| (model.coupling(), model.weights().map(<[f64]>::as_ptr));
        let (edge_list, list_bytes) = if get_couplings(model) == get_couplings(&self.model) {
            (self.edge_list.clone(), 0)
        } else {
            (Arc::default(), EdgeList::estimate_bytes(&selector.shape))
        };
        require_table_memory(selector.estimate_table_bytes() + list_bytes)?;
        let (tables, kernel_tables) = build_tables(model, &selector.shape, self.tables.layout.clone())?;
        let (chunks, fold, packing) = (self.chunks.clone(), self.fold.clone(), self.packing.clone());
        let (model, edge_slots) = (model.clone(), self.edge_slots.clone());
        Ok(Self { model, tables, kernel_tables, selector, chunks, fold, packing, edge_list, edge_slots, ..*self })
    }

    /// The bytes that [`Self::with_model`] allocates for a model like this one. They include the tables that are built
    /// on first use for the blocks of the chain count given to [`Self::new`].
    pub fn table_bytes(&self) -> usize {
        self.selector.estimate_table_bytes()
    }

    /// The bytes that the first update by `rule` allocates in addition.
    pub(crate) fn estimate_rule_bytes(&self, rule: UpdateRule) -> usize {
        let shape = &self.selector.shape;
        if rule == UpdateRule::Metropolis && shape.has_one_strength {
            Thresholds::estimate_bytes(shape, rule)
        } else {
            0
        }
    }

    /// Builds the thresholds of `rule` if the run reads them, so that concurrent blocks do not each build a copy.
    pub(crate) fn build_rule_tables(&self, rule: UpdateRule) {
        if self.selector.uses_thresholds() {
            self.kernel_tables.prepare(Kernel::Counted, rule, &self.tables, &self.selector.shape);
        }
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The resolved level.
    pub fn simd(&self) -> SimdLevel {
        self.simd
    }

    /// [`LANES`], or fewer on a folded torus.
    pub fn max_chains(&self) -> usize {
        self.packing.max_chains()
    }

    /// The division of `chains` chains into blocks. If that is the number that the sweeper was made for, no block has
    /// one chain alone unless `chains` is 1.
    pub fn plan_blocks(&self, chains: usize) -> BlockPlan {
        self.packing.plan_blocks(chains)
    }

    /// The memory of one block.
    pub fn block_bytes(&self, chains: usize) -> usize {
        self.packing.block_bytes(&self.selector.shape, chains)
    }

    /// The estimated cost of one sweep of a block, for budgets: in updates of a full block on a 3-regular graph, of
    /// which a core does about 30 per nanosecond. It depends on the model alone.
    pub fn sweep_cost(&self, chains: usize) -> f64 {
        self.packing.cycles(chains) / UNIT_CYCLES * LANES as f64
    }

    /// The measured cost of a sweep of `chain_count` chains by `rule`, divided by that of a heat-bath sweep.
    pub(crate) fn estimate_rule_cost_factor(&self, rule: UpdateRule, chain_count: usize) -> f64 {
        let has_low_degree = 2 * self.model.edge_count() <= MAX_LOW_DEGREE * self.model.vertex_count();
        match rule {
            UpdateRule::HeatBath => 1.0,
            UpdateRule::Metropolis if chain_count == 1 => 1.05,
            UpdateRule::Metropolis if !self.selector.shape.has_one_strength => 1.3,
            UpdateRule::Metropolis if self.model.is_symmetric() && has_low_degree => 1.02,
            UpdateRule::Metropolis => 1.2,
        }
    }

    /// The number of vertices at one position.
    pub(super) fn tile_count(&self) -> usize {
        self.fold.as_ref().map_or(1, |fold| fold.tiling.tile_count())
    }

    pub(super) fn bytes_per_position(&self, block: &Block) -> usize {
        if self.fold.is_some() { WORD_BYTES } else { block.width / 8 }
    }
}

fn require_table_memory(bytes: usize) -> Result<()> {
    Ok(memory::require(bytes as u128, "building the kernels' tables")?)
}

/// The heat bath's thresholds are built at once, so that the threads of a run do not each build a copy.
fn build_tables(model: &Model, shape: &Shape, layout: Arc<Layout>) -> Result<(Tables, KernelTables)> {
    let (tables, kernel_tables) = (Tables::new(model, shape, layout)?, KernelTables::default());
    if shape.has_one_strength {
        kernel_tables.prepare(Kernel::Counted, UpdateRule::HeatBath, &tables, shape);
    }
    Ok((tables, kernel_tables))
}
