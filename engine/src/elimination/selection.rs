//! Chooses what a run eliminates, within its budget and the machine's memory.

use heatbath_graph_io::memory::Size;
use serde::{Deserialize, Serialize};

use super::order::{EliminationWidth, MAX_WIDTH, get_large_torus_width, measure_width};
use super::reservation::Reservation;
use super::tree::{BucketTree, Purpose};
use crate::error::{Error, Result, skip_if_out_of_memory};
use crate::model::Model;

/// The table entries of an elimination that the user asked for: about an hour of one core.
const MAX_REQUIRED_ENTRIES: u64 = 1 << 41;
/// An elimination that the user did not ask for may take one part in this many of the available memory.
const MEMORY_DIVISOR: u128 = 2;

/// The table entries that are worth trying for a distribution once the bounding chains of spins have failed, which
/// take a few seconds of one core; and once every other exact method has.
pub const MODERATE_ENTRIES: u64 = 1 << 27;
pub const LARGE_ENTRIES: u64 = 1 << 29;

/// The table entries of a distribution that cost no more than a default run of sweeps on `model`.
pub fn get_cheap_entries(model: &Model) -> u64 {
    ((model.vertex_count() as u64) << 15).clamp(1 << 22, MODERATE_ENTRIES)
}

impl Purpose {
    /// The table entries that one core computes in about a fifth of `seconds`.
    pub fn get_max_entries(self, seconds: f64) -> u64 {
        (seconds * if self == Self::LogZ { 4e7 } else { 4e6 }) as u64
    }

    /// The most memory of an elimination that the user did not ask for. Both allow a width of 26.
    fn get_max_bytes(self) -> u128 {
        if self == Self::LogZ { 2 << 30 } else { 8 << 30 }
    }
}

/// What another rank, or a resumed run, needs to build the same tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EliminationPlan {
    pub max_entries: u64,
    /// The number of eliminated vertices.
    pub vertex_count: usize,
}

/// The part of a model that variable elimination solved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct EliminationSummary {
    /// The vertices of the eliminated components.
    pub vertices: usize,
    /// The induced width of their order.
    pub width: usize,
}

impl EliminationPlan {
    pub fn build_tree(self, model: &Model) -> Result<BucketTree> {
        BucketTree::new(model, self.max_entries)?.filter(|tree| tree.get_plan() == self).ok_or_else(|| {
            Error::Invalid(format!(
                "the run eliminated {} vertices, and this release eliminates others; use the release that began it",
                self.vertex_count
            ))
        })
    }
}

impl BucketTree {
    pub fn get_plan(&self) -> EliminationPlan {
        EliminationPlan { max_entries: self.max_entries, vertex_count: self.vertices().len() }
    }

    pub fn summarize(&self) -> EliminationSummary {
        EliminationSummary { vertices: self.vertices().len(), width: self.get_width() }
    }

    /// The tree of as many components as `max_entries` and the memory allow, if there are any.
    pub fn select_affordable(model: &Model, mut max_entries: u64, purpose: Purpose) -> Result<Option<Self>> {
        if get_large_torus_width(model).is_some() {
            return Ok(None);
        }
        while let Some(tree) = skip_if_out_of_memory(Self::new(model, max_entries))? {
            let bytes = tree.estimate_bytes(purpose);
            if bytes <= purpose.get_max_bytes() && Reservation::would_fit(MEMORY_DIVISOR * bytes) {
                return Ok(Some(tree));
            }
            if max_entries == 0 {
                break;
            }
            max_entries = max_entries.min(tree.count_entries()) / 4;
        }
        Ok(None)
    }

    /// The tree of the whole model, or a sentence that says why there is none.
    pub fn select_complete(model: &Model, purpose: Purpose) -> Result<std::result::Result<Self, String>> {
        let describe_tables = |width, size: String| {
            Err(format!("The best elimination order found has an induced width of {width}, and its tables {size}."))
        };
        if get_large_torus_width(model).is_none_or(|width| width <= 2 * MAX_WIDTH)
            && let Some(tree) = Self::new(model, MAX_REQUIRED_ENTRIES)?.filter(Self::is_complete)
        {
            let bytes = tree.estimate_bytes(purpose);
            if Reservation::would_fit(bytes) {
                return Ok(Ok(tree));
            }
            return Ok(describe_tables(
                tree.get_width(),
                format!("need {}, which is more memory than is available", Size(bytes)),
            ));
        }
        Ok(match measure_width(model)? {
            EliminationWidth { width, .. } if width > MAX_WIDTH => {
                describe_tables(width, format!("need 2^{} bytes or more; the limit is a width of {MAX_WIDTH}", width + 3))
            }
            EliminationWidth { table_entries: Some(entries), .. } if entries <= MAX_REQUIRED_ENTRIES as f64 => {
                Err("The largest couplings or fields exceed the smallest by so much that elimination would round those away.".into())
            }
            EliminationWidth { width, .. } => {
                describe_tables(width, format!("have more entries in all than the limit of 2^{}", MAX_REQUIRED_ENTRIES.ilog2()))
            }
        })
    }
}
