//! A model's couplings, fields, pins and temperature in a layout's order.
//!
//! A neighbour is *up* when its logit term is positive: its spin is +1 across a positive edge, or −1 across a negative
//! one. A pin is an infinite field, so no kernel has a case for it.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::fold::Tiling;
use crate::error::Result;
use crate::layout::Layout;
use crate::model::Model;

/// The logit term from which a plain sum can have an absolute error of 10⁻¹².
const LARGE_TERM: f64 = 1e4;
/// The minimum number of table entries in a parallel task.
const TASK: usize = 1 << 13;

/// The properties of a model that determine its kernels and the sizes of its tables. It is known before any table is
/// allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub position_count: usize,
    pub end_count: usize,
    pub class_count: usize,
    pub max_degree: usize,
    /// Whether |K w| is the same on every edge.
    pub has_one_strength: bool,
    /// The entry of [`Tables::signs`], if it is the same on every edge.
    pub sign: Option<i8>,
    has_one_field: bool,
    has_pins: bool,
}

impl Shape {
    /// The shape of `model` when folded by `tiling`, or else in its own layout.
    pub fn new(model: &Model, tiling: Option<&Tiling>) -> Result<Self> {
        let (position_count, class_count) = match tiling {
            Some(tiling) => (tiling.word_count(), tiling.colour_count()),
            None => (model.vertex_count(), model.layout()?.classes().len()),
        };
        let (coupling, weights) = (model.coupling(), model.weights().unwrap_or_default());
        let first = first_coupling(model);
        Ok(Self {
            position_count,
            end_count: 2 * model.edge_count() / tiling.map_or(1, Tiling::tile_count),
            class_count,
            max_degree: model.max_degree(),
            has_one_strength: weights.iter().all(|weight| (coupling * weight).abs() == first.abs()),
            sign: Some(sign_mask(first)).filter(|&sign| weights.iter().all(|w| sign_mask(coupling * w) == sign)),
            has_one_field: model.uniform_field().is_some(),
            has_pins: !model.pins().is_empty(),
        })
    }

    /// Whether the heat-bath probability depends only on a vertex's degree and its count of up neighbours.
    pub fn shares_thresholds(&self) -> bool {
        self.has_one_strength && self.has_one_field && !self.has_pins
    }
}

/// K w of the first edge end.
fn first_coupling(model: &Model) -> f64 {
    model.coupling() * model.weights().and_then(<[f64]>::first).unwrap_or(&1.0)
}

fn sign_mask(coupling: f64) -> i8 {
    -i8::from(coupling < 0.0)
}

/// A value for each position or edge end, stored once if all are equal.
pub enum Values<T> {
    Same(T),
    Each(Vec<T>),
}

impl<T: Copy> Values<T> {
    #[inline(always)]
    pub fn at(&self, index: usize) -> T {
        match self {
            Self::Same(value) => *value,
            Self::Each(values) => values[index],
        }
    }

    pub fn same(&self) -> Option<T> {
        if let Self::Same(value) = self { Some(*value) } else { None }
    }
}

/// The model's parameters by position and edge end. Each kernel derives its own tables from these.
pub struct Tables {
    pub layout: Arc<Layout>,
    /// |K w| at each edge end.
    pub strengths: Values<f64>,
    /// −1 at each end of a negative edge, and 0 elsewhere.
    pub signs: Values<i8>,
    /// h at each position.
    pub fields: Values<f64>,
    /// The logit of a vertex with no neighbours: 2h / T, or ±∞ at a pin.
    pub free_logits: Values<f64>,
    /// 2 / T, which turns a field into a logit.
    pub logit_per_field: f64,
    /// Σ |K w| over the edges.
    pub total_strength: f64,
    /// Σ h over the vertices, if they have fields of their own.
    pub total_vertex_field: f64,
    /// The largest |K w| or |h| among the strengths and the fields that are not all the same, or 0.
    pub(super) max_varying_weight: f64,
    /// Whether large logit terms that cancel could absorb a small one in a plain sum.
    has_large_terms: bool,
}

impl Tables {
    /// The size of the tables of a model of this shape.
    pub(super) fn estimate_bytes(shape: &Shape) -> usize {
        let per_end = size_of::<f64>() * usize::from(!shape.has_one_strength) + usize::from(shape.sign.is_none());
        let vertex_tables = if shape.has_one_field { usize::from(shape.has_pins) } else { 2 };
        per_end * shape.end_count + size_of::<f64>() * vertex_tables * shape.position_count
    }

    pub(super) fn new(model: &Model, shape: &Shape, layout: Arc<Layout>) -> Result<Self> {
        let strength = shape.has_one_strength.then_some(first_coupling(model).abs());
        let strengths = map_couplings(model, &layout, strength, f64::abs)?;
        let signs = map_couplings(model, &layout, shape.sign, sign_mask)?;
        let logit_per_field = 2.0 / model.temperature();
        let fields = match model.uniform_field() {
            Some(field) => Values::Same(field),
            None => Values::Each(layout.vertex_at().par_iter().with_min_len(TASK).map(|&v| model.field(v)).collect()),
        };
        let free_logits = match fields {
            Values::Same(field) if model.pins().is_empty() => Values::Same(field * logit_per_field),
            _ => {
                let mut logits: Vec<_> = (0..model.vertex_count()).map(|at| fields.at(at) * logit_per_field).collect();
                for &(vertex, spin) in model.pins() {
                    logits[layout.position_of()[vertex as usize] as usize] = f64::from(spin) * f64::INFINITY;
                }
                Values::Each(logits)
            }
        };
        let total_strength = match &strengths {
            Values::Same(strength) => strength * model.edge_count() as f64,
            Values::Each(strengths) => strengths.iter().sum::<f64>() / 2.0,
        };
        let total_vertex_field = if let Values::Each(fields) = &fields { fields.iter().sum() } else { 0.0 };
        let [max_strength, max_field] = [&strengths, &fields].map(|values| match values {
            Values::Same(_) => 0.0,
            Values::Each(values) => values.iter().map(|value| value.abs()).fold(0.0, f64::max),
        });
        Ok(Self {
            has_large_terms: max_strength * logit_per_field > LARGE_TERM,
            layout,
            strengths,
            signs,
            fields,
            free_logits,
            logit_per_field,
            total_strength,
            total_vertex_field,
            max_varying_weight: max_strength.max(max_field),
        })
    }

    /// K w, if it is the same on every edge.
    #[inline(always)]
    pub fn coupling(&self) -> Option<f64> {
        Some(self.strengths.same()? * f64::from(self.signs.same()? | 1))
    }

    /// 2 K w / T at an edge end: the logit term of that neighbour when its spin is +1.
    #[inline]
    pub fn logit_term(&self, end: usize) -> f64 {
        f64::from(self.signs.at(end) | 1) * self.strengths.at(end) * self.logit_per_field
    }

    /// The edge ends of the vertex at `position`.
    #[inline(always)]
    pub fn ends(&self, position: usize) -> Range<usize> {
        self.layout.offsets()[position]..self.layout.offsets()[position + 1]
    }

    /// The logit at `position`, for couplings of one magnitude, when `count` of its `degree` neighbours are up or, if
    /// all edges have one sign, +1.
    #[inline(always)]
    pub fn logit_of_count(&self, position: usize, degree: usize, count: usize) -> f64 {
        let local_field = self.coupling().unwrap_or(self.strengths.at(0)) * (2.0 * count as f64 - degree as f64);
        self.free_logits.at(position) + local_field * self.logit_per_field
    }

    /// The logit at `position` in a lane where `is_up` tells which of its neighbours are up.
    #[inline(always)]
    pub fn logit(&self, position: usize, is_up: impl Fn(usize) -> bool) -> f64 {
        let ends = self.ends(position);
        let Values::Each(strengths) = &self.strengths else {
            let counted = (0..ends.len()).filter(|&j| is_up(j) != (self.signs.same() == Some(-1)));
            return self.logit_of_count(position, ends.len(), counted.count());
        };
        let sign = |j| std::hint::select_unpredictable(is_up(j), 0, 1 << 63);
        let terms = strengths[ends].iter().enumerate().map(|(j, strength)| strength.to_bits() | sign(j));
        let terms = terms.map(f64::from_bits);
        let [sum, error] = if self.has_large_terms { compensated_sum(terms) } else { [terms.sum(), 0.0] };
        self.free_logits.at(position) + sum * self.logit_per_field + error * self.logit_per_field
    }

    /// Calls `fill` for runs of positions in parallel, each with its own slice of `items`. The slice of position p
    /// begins at `first_item(p)`.
    pub(super) fn fill_by_position<T: Send>(
        layout: &Layout,
        items: &mut [T],
        first_item: impl Fn(usize) -> usize + Sync,
        fill: impl Fn(usize, &mut [T]) + Sync,
    ) {
        fn split<T: Send>(
            positions: Range<usize>,
            items: &mut [T],
            first_item: &(impl Fn(usize) -> usize + Sync),
            fill: &(impl Fn(usize, &mut [T]) + Sync),
        ) {
            let offset = |position| first_item(position) - first_item(positions.start);
            if positions.len() < 2 || items.len() < TASK {
                return positions.clone().for_each(|at| fill(at, &mut items[offset(at)..offset(at + 1)]));
            }
            let middle = positions.start + positions.len() / 2;
            let (low, high) = items.split_at_mut(offset(middle));
            rayon::join(
                || split(positions.start..middle, low, first_item, fill),
                || split(middle..positions.end, high, first_item, fill),
            );
        }
        split(0..layout.position_count(), items, &first_item, &fill);
    }
}

/// A sum and its accumulated rounding error, by Knuth's two-sum.
#[inline(never)]
fn compensated_sum(terms: impl Iterator<Item = f64>) -> [f64; 2] {
    terms.fold([0.0; 2], |[before, error], term| {
        let sum = before + term;
        let added = sum - before;
        [sum, error + ((before - (sum - added)) + (term - added))]
    })
}

/// `value(K w)` at each edge end in the layout's order, or `common` if all ends have that value.
fn map_couplings<T: Copy + Default + Send + Sync>(
    model: &Model,
    layout: &Layout,
    common: Option<T>,
    value: impl Fn(f64) -> T + Sync,
) -> Result<Values<T>> {
    if let Some(common) = common {
        return Ok(Values::Same(common));
    }
    let (coupling, weights, rows) = (model.coupling(), model.weights().unwrap_or_default(), model.graph()?.offsets());
    let (mut values, first_end) = (vec![T::default(); weights.len()], |position| layout.offsets()[position]);
    Tables::fill_by_position(layout, &mut values, first_end, |position, row| {
        let weights = &weights[rows[layout.vertex_at()[position] as usize]..];
        row.iter_mut().zip(weights).for_each(|(entry, &weight)| *entry = value(coupling * weight));
    });
    Ok(Values::Each(values))
}
