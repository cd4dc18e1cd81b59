//! The bucket tree: each eliminated spin with its scope and its terms, and the memory that its passes take.

use std::ops::Range;

use super::log_weight::{LogEntry, LogWeight, fill_subset_sums, sum_pairwise};
use super::order::{MAX_WIDTH, order_components, require_graph_memory};
use super::subgraph::Scopes;
use crate::error::Result;
use crate::model::{FreeSpins, Model};

/// Above this sum of absolute terms around a table, or this rounding error, entries are [`LogWeight`]s.
const MAX_PLAIN_MAGNITUDE: f64 = 1e5;
const MAX_PLAIN_ERROR: f64 = 1e-6;
/// Above this sum of the parts that are rounded, a probability could be wrong by one part in 10⁶.
const MAX_ROUNDED_MAGNITUDE: f64 = 1e9;
/// The roundings in one entry of a table, besides one for each term.
const ROUNDINGS_PER_ENTRY: usize = 8;
const NO_PARENT: u32 = u32::MAX;

/// One eliminated spin. Its table has an entry for each state of its scope, in which a set bit is +1.
#[derive(Clone, Copy)]
pub(super) struct Bucket<'a> {
    pub vertex: u32,
    /// The vertex of each bit. The highest is eliminated first, and its bucket is the *parent*.
    pub scope: &'a [u32],
    /// The coupling to each vertex of the scope.
    pub couplings: &'a [f64],
    pub field: LogWeight,
    /// For each table that its children leave, the bits of this scope that the table has, below this spin's own bit.
    /// Children with equal scopes share a table.
    pub input_masks: &'a [u64],
    /// Whether it adds to the table of the previous sibling.
    pub is_merged: bool,
    /// The index of its first stored logit, unless each logit is just twice the local field.
    pub logit_offset: Option<usize>,
    unit: f64,
}

impl Bucket<'_> {
    pub fn entry_count(&self) -> usize {
        1 << self.scope.len()
    }

    /// Writes the spin's local field for the states from `first_state`, a multiple of the length of `fields`, which is
    /// a power of two.
    #[inline(always)]
    pub fn fill_fields<T: LogEntry>(&self, first_state: usize, fields: &mut [T]) {
        fields[0] = T::from_weight(self.field);
        for (bit, &coupling) in self.couplings.iter().enumerate() {
            fields[0] =
                fields[0] + T::from_term(if first_state >> bit & 1 == 1 { coupling } else { -coupling }, self.unit);
        }
        fill_subset_sums(fields, |bit| {
            let coupling = T::from_term(self.couplings[bit], self.unit);
            coupling + coupling
        });
    }
}

struct BucketRecord {
    vertex: u32,
    is_merged: bool,
    field: LogWeight,
    scope: Range<usize>,
    inputs: Range<usize>,
    logit_offset: Option<usize>,
}

struct RoundingBound {
    /// The largest sum of rounded terms around one table.
    magnitude: f64,
    /// The error of all tables together.
    error: f64,
}

/// What the tables are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    LogZ,
    /// Marginals, moments and samples, which need every conditional distribution.
    Distribution,
}

/// The buckets of some whole components in post-order, so that the tables that are still needed form a stack.
pub struct BucketTree {
    model: Model,
    /// The model whose terms, over its own temperature, are those of the buckets, and the temperature that still divides
    /// them. Huge terms are divided by T only once they have been added up, so that they cancel exactly.
    pub(super) term_model: Model,
    pub(super) temperature: f64,
    pub(super) max_entries: u64,
    records: Vec<BucketRecord>,
    scopes: Vec<u32>,
    couplings: Vec<f64>,
    input_masks: Vec<u64>,
    /// Where a [`LogWeight`] is split.
    pub(super) unit: f64,
    /// Whether the tables need [`LogWeight`]s.
    pub(super) has_huge_terms: bool,
    pub(super) logit_count: usize,
    /// The number of buckets with each size of scope.
    pub(super) width_counts: [u64; MAX_WIDTH + 1],
    /// A first-order bound on the rounding error in the logarithm of any state's weight.
    pub rounding_error: f64,
}

impl BucketTree {
    /// The tree of the components that [`order_components`] takes. `None` if there are none while a spin is free, or
    /// if rounding would distort their distribution.
    pub fn new(model: &Model, max_entries: u64) -> Result<Option<Self>> {
        let _span = tracing::info_span!("ordering").entered();
        let spins = FreeSpins::new(model)?;
        let order = order_components(&spins, max_entries)?;
        if order.is_empty() && model.pins().len() < model.vertex_count() {
            return Ok(None);
        }
        require_graph_memory(
            order.len(),
            order.iter().map(|&vertex| spins.couplings(vertex).len()).sum::<usize>() / 2,
        )?;
        let mut tree = Self::from_order(&spins, &order, 1.0);
        // A term also moves an entry by the entropy of a spin, up to ln 2 or its own size.
        let mut rounding = tree.bound_rounding(&spins, |term| term.abs() + term.abs().min(1.0));
        if rounding.magnitude > MAX_PLAIN_MAGNITUDE || rounding.error > MAX_PLAIN_ERROR {
            let (term_model, temperature) = (model.clone().with_temperature(1.0)?, model.temperature());
            let spins = FreeSpins::new(&term_model)?;
            drop(tree);
            tree = Self { has_huge_terms: true, ..Self::from_order(&spins, &order, temperature) };
            let get_rounded_size =
                |term| LogWeight::split(term, tree.unit).fine_part().abs() + tree.unit.min(temperature);
            rounding = tree.bound_rounding(&spins, |term| get_rounded_size(term) / temperature);
            if rounding.magnitude > MAX_ROUNDED_MAGNITUDE {
                return Ok(None);
            }
        }
        (tree.model, tree.max_entries, tree.rounding_error) = (model.clone(), max_entries, rounding.error);
        // Beside huge terms a sum of couplings in plain arithmetic is not precise enough.
        for record in tree.records.iter_mut().filter(|record| tree.has_huge_terms || !record.inputs.is_empty()) {
            record.logit_offset = Some(tree.logit_count);
            tree.logit_count += 1 << record.scope.len();
        }
        Ok(Some(tree))
    }

    fn from_order(spins: &FreeSpins, order: &[u32], temperature: f64) -> Self {
        let model = spins.model();
        let (mut scopes, mut all_scopes, mut offsets) = (Scopes::new(order, model.vertex_count()), Vec::new(), vec![0]);
        for (position, &vertex) in order.iter().enumerate() {
            all_scopes.extend(scopes.eliminate(position, spins.neighbours(vertex).map(|edge| edge.0)).iter().rev());
            offsets.push(all_scopes.len());
        }
        let get_scope =
            |position: u32| -> &[u32] { &all_scopes[offsets[position as usize]..offsets[position as usize + 1]] };

        // Each position's parent and input mask, sorted so that siblings with equal scopes are adjacent.
        let to_link = |position| match get_scope(position).split_last() {
            None => (NO_PARENT, 0, position),
            Some((&parent, rest)) => {
                let bits = get_scope(parent).iter().enumerate().filter(|(_, other)| rest.contains(other));
                (parent, bits.fold(0_u64, |mask, (bit, _)| mask | 1 << bit), position)
            }
        };
        let mut links: Vec<_> = (0..order.len() as u32).map(to_link).collect();
        links.sort_unstable();
        let mut child_offsets = vec![0; order.len() + 1];
        links.iter().filter(|link| link.0 != NO_PARENT).for_each(|link| child_offsets[link.0 as usize + 1] += 1);
        (0..order.len()).for_each(|position| child_offsets[position + 1] += child_offsets[position]);
        let get_children = |position: u32| child_offsets[position as usize]..child_offsets[position as usize + 1];

        let (mut stack, mut preorder): (Vec<_>, _) = ((child_offsets[order.len()]..order.len()).collect(), Vec::new());
        while let Some(link_index) = stack.pop() {
            preorder.push(link_index);
            stack.extend(get_children(links[link_index].2));
        }

        let max_entropy_term = temperature * order.len() as f64;
        let unit =
            LogWeight::find_unit((model.abs_sum() + model.offset().abs()) / model.temperature() + max_entropy_term);
        let mut tree = Self {
            model: model.clone(),
            term_model: model.clone(),
            temperature,
            max_entries: 0,
            records: Vec::with_capacity(order.len()),
            scopes: Vec::with_capacity(all_scopes.len()),
            couplings: Vec::with_capacity(all_scopes.len()),
            input_masks: Vec::new(),
            unit,
            has_huge_terms: false,
            logit_count: 0,
            width_counts: [0; _],
            rounding_error: 0.0,
        };
        for &link_index in preorder.iter().rev() {
            let (parent, mask, position) = links[link_index];
            let (vertex, first_bit, first_input) =
                (order[position as usize], tree.scopes.len(), tree.input_masks.len());
            tree.scopes.extend(get_scope(position).iter().map(|&other| order[other as usize]));
            tree.couplings.extend(tree.scopes[first_bit..].iter().map(|&other| spins.get_coupling(vertex, other)));
            tree.input_masks.extend(links[get_children(position)].chunk_by(|a, b| a.1 == b.1).map(|group| group[0].1));
            tree.width_counts[tree.scopes.len() - first_bit] += 1;
            tree.records.push(BucketRecord {
                vertex,
                is_merged: parent != NO_PARENT
                    && links[..link_index].last().is_some_and(|last| (last.0, last.1) == (parent, mask)),
                field: spins.field_terms(vertex).map(|term| LogWeight::split(term, unit)).sum(),
                scope: first_bit..tree.scopes.len(),
                inputs: first_input..tree.input_masks.len(),
                logit_offset: None,
            });
        }
        tree
    }

    /// An entry differs from the first of its table by at most twice the terms at the vertices of the table, and each
    /// rounding is relative to that. `get_rounded_size` gives the part of a term that is not added exactly.
    fn bound_rounding(&self, spins: &FreeSpins, get_rounded_size: impl Fn(f64) -> f64) -> RoundingBound {
        let (model, mut magnitudes) = (spins.model(), vec![0.0; self.model.vertex_count()]);
        for vertex in self.vertices() {
            let terms = spins.couplings(vertex).map(|edge| edge.1).chain([model.field(vertex) / model.temperature()]);
            magnitudes[vertex as usize] = terms.map(&get_rounded_size).sum();
        }
        let mut bound = RoundingBound { magnitude: 0.0, error: 0.0 };
        for bucket in self.buckets() {
            let magnitude: f64 =
                bucket.scope.iter().chain([&bucket.vertex]).map(|&vertex| magnitudes[vertex as usize]).sum();
            let rounding_count = ROUNDINGS_PER_ENTRY + bucket.scope.len() + bucket.input_masks.len();
            bound.magnitude = bound.magnitude.max(magnitude);
            bound.error += f64::EPSILON * rounding_count as f64 * (1.0 + magnitude);
        }
        bound
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub(super) fn get_bucket(&self, index: usize) -> Bucket<'_> {
        let BucketRecord { vertex, is_merged, field, ref scope, ref inputs, logit_offset } = self.records[index];
        let (couplings, input_masks) = (&self.couplings[scope.clone()], &self.input_masks[inputs.clone()]);
        let scope = &self.scopes[scope.clone()];
        Bucket { vertex, scope, couplings, field, input_masks, is_merged, logit_offset, unit: self.unit }
    }

    pub(super) fn buckets(&self) -> impl DoubleEndedIterator<Item = Bucket<'_>> + ExactSizeIterator {
        (0..self.records.len()).map(|index| self.get_bucket(index))
    }

    /// The eliminated vertices.
    pub fn vertices(&self) -> impl ExactSizeIterator<Item = u32> {
        self.records.iter().map(|record| record.vertex)
    }

    /// Whether every free spin is eliminated.
    pub fn is_complete(&self) -> bool {
        self.records.len() + self.model.pins().len() == self.model.vertex_count()
    }

    /// The induced width.
    pub fn get_width(&self) -> usize {
        self.width_counts.iter().rposition(|&count| count > 0).unwrap_or(0)
    }

    /// The entries of all tables.
    pub fn count_entries(&self) -> u64 {
        self.width_counts.iter().enumerate().map(|(width, count)| count << width).sum()
    }

    /// The model that is left for the sampler: the eliminated spins, which interact with no other free one, are
    /// pinned to +1. It shares the graph, so its blocks have room for their samples. A complete tree pins nothing.
    pub fn create_residual_model(&self) -> Result<Model> {
        if self.is_complete() { Ok(self.model.clone()) } else { self.model.pin_to_plus(self.vertices()) }
    }

    /// The eliminated spins' terms in the logarithm of the weight of a state in which they are all +1.
    pub(super) fn sum_plus_terms(&self) -> LogWeight {
        let get_local_field = |bucket: Bucket| {
            let mut field = [LogWeight::default()];
            bucket.fill_fields(usize::MAX, &mut field);
            field[0]
        };
        sum_pairwise(&self.buckets().map(get_local_field).collect::<Vec<_>>())
    }

    /// The most memory that the passes for `purpose` take at once.
    pub fn estimate_bytes(&self, purpose: Purpose) -> u128 {
        let (mut stack_entries, mut peak_entries) = (0, 0);
        for bucket in self.buckets() {
            stack_entries += if bucket.is_merged { 0 } else { bucket.entry_count() as u128 };
            peak_entries = peak_entries.max(stack_entries);
            stack_entries -= bucket.input_masks.iter().map(|mask| 2 << mask.count_ones()).sum::<u128>();
        }
        let (entry_bytes, logit_count) = match purpose {
            Purpose::LogZ => (if self.has_huge_terms { 16 } else { 8 }, 0),
            Purpose::Distribution => (32, self.logit_count as u128),
        };
        // One freed table is kept for reuse.
        entry_bytes * (peak_entries + (1 << self.get_width()) + 2 * self.records.len() as u128) + 8 * logit_count
    }
}
