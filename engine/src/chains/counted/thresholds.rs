//! The probability of +1 or of a flip for each [index](Indexing), laid out for the bit-sliced comparison.

use std::sync::OnceLock;

use super::bytes::{self, ByteTable};
use super::indexing::Indexing;
use crate::chains::adder::planes_for;
use crate::chains::logistic::{Scale, quantise};
use crate::chains::metropolis::{Metropolis, UpdateRule};
use crate::chains::probability::threshold;
use crate::chains::tables::{Shape, Tables};

/// The largest degree with a threshold for each count. A vertex with more neighbours is a *hub*.
pub const MAX_DEGREE: usize = 63;
/// The leading bits of the uniform number that are compared in all lanes at once.
pub const PLANES: usize = 11;
/// The further bits of a threshold that are stored, to resolve nearly all ties without an exponential.
pub const TAIL_BITS: u32 = 16;
const MAX_QUADS: usize = MAX_DEGREE / 2 + 1;

/// The thresholds for four consecutive indices.
#[derive(Clone, Copy, Default)]
pub struct Quad {
    /// Bit i + 3 of entry b is bit b of the ith threshold's head: a truth table over the index's two low bits, times 8.
    /// It is stored in algebraic normal form: that of quad q is the XOR of the entries whose numbers are subsets of q.
    pub planes: [u8; PLANES],
    pub tails: [u16; 4],
}

/// A hub's logit, which is linear in the planes of its count.
#[derive(Clone, Copy, Default)]
pub struct Hub {
    pub scale: Scale,
    pub weights: [u16; 32],
    /// Whether the logit decreases with the count, so that the terms are the planes' complements.
    pub is_decreasing: bool,
}

pub struct Thresholds {
    pub indexing: Indexing,
    /// Whether vertices of one degree share their thresholds, as they do in a uniform field with no pins.
    by_degree: bool,
    quads: Vec<Quad>,
    /// Indexed by the hub's first edge end over `MAX_DEGREE + 1`, which no two hubs share.
    hubs: Vec<Hub>,
    /// For each degree, built on first use.
    bytes: Vec<OnceLock<Box<ByteTable>>>,
}

impl Thresholds {
    /// An upper bound on the size of the tables, byte tables included.
    pub fn estimate_bytes(shape: &Shape, rule: UpdateRule) -> usize {
        let (quads, byte_tables) = if shape.shares_thresholds() {
            let degrees = bytes::DEGREES.take_while(|&degree| degree <= shape.max_degree);
            (MAX_QUADS * (shape.max_degree.min(MAX_DEGREE) + 1), degrees.count())
        } else {
            (first_vertex_quad(shape.position_count, shape.end_count << usize::from(rule == UpdateRule::Metropolis)), 0)
        };
        let hubs = if shape.max_degree > MAX_DEGREE { shape.end_count / (MAX_DEGREE + 1) } else { 0 };
        quads * size_of::<Quad>() + byte_tables * size_of::<ByteTable>() + hubs * size_of::<Hub>()
    }

    pub fn new(tables: &Tables, max_degree: usize, metropolis: Option<Metropolis>) -> Self {
        let (layout, indexing) = (&*tables.layout, Indexing::new(tables, metropolis));
        let by_degree = tables.free_logits.same().is_some();
        let fill = |position: usize, degree: usize, quads: &mut [Quad]| {
            for index in 0..(degree + 1) << indexing.count_spin_bits() {
                let bits =
                    threshold(indexing.compute_logit(tables, position, degree, index), PLANES as u32 + TAIL_BITS);
                let quad = &mut quads[index / 4];
                quad.tails[index % 4] = bits as u16;
                for (bit, plane) in (TAIL_BITS..).zip(&mut quad.planes) {
                    *plane |= ((bits >> bit & 1) as u8) << (index % 4 + 3);
                }
            }
            convert_to_normal_form(&mut quads[..indexing.count_quads(degree)]);
        };
        let mut quads;
        if by_degree {
            quads = vec![Quad::default(); MAX_QUADS * (max_degree.min(MAX_DEGREE) + 1)];
            quads.chunks_mut(MAX_QUADS).enumerate().for_each(|(degree, quads)| fill(0, degree, quads));
        } else {
            let first_quad =
                |position| first_vertex_quad(position, layout.offsets()[position] << indexing.count_spin_bits());
            quads = vec![Quad::default(); first_quad(layout.position_count())];
            Tables::fill_by_position(layout, &mut quads, first_quad, |position, quads| {
                let degree = tables.ends(position).len();
                if degree <= MAX_DEGREE {
                    fill(position, degree, quads);
                }
            });
        }

        let mut hubs = Vec::new();
        if max_degree > MAX_DEGREE {
            let first_hub = |position: usize| layout.offsets()[position] / (MAX_DEGREE + 1);
            hubs.resize(first_hub(layout.position_count()), Hub::default());
            Tables::fill_by_position(layout, &mut hubs, first_hub, |position, hubs| {
                let degree = tables.ends(position).len();
                if degree > MAX_DEGREE {
                    let step = 2.0 * tables.strengths.at(0) * tables.logit_per_field;
                    let weights = &mut hubs[0].weights[..planes_for(degree)];
                    let is_decreasing = tables.coupling().is_some_and(|coupling| coupling < 0.0);
                    let lowest = tables.logit_of_count(
                        position,
                        degree,
                        usize::from(is_decreasing) * ((1 << weights.len()) - 1),
                    );
                    hubs[0].scale = quantise(lowest, |plane| step * (1u64 << plane) as f64, weights);
                    hubs[0].is_decreasing = is_decreasing;
                }
            });
        }
        let bytes = (0..=max_degree.min(*bytes::DEGREES.end())).map(|_| OnceLock::new()).collect();
        Self { indexing, by_degree, quads, hubs, bytes }
    }

    /// Whether vertices of this degree share a [`ByteTable`].
    #[inline(always)]
    pub fn has_bytes(&self, degree: usize) -> bool {
        self.by_degree && bytes::DEGREES.contains(&degree)
    }

    #[inline(always)]
    pub fn bytes(&self, degree: usize, logit: impl Fn(usize) -> f64, metropolis: Option<Metropolis>) -> &ByteTable {
        self.bytes[degree].get_or_init(|| Box::new(ByteTable::new(degree, logit, metropolis)))
    }

    /// The thresholds of any vertex of this degree, which is at most [`MAX_DEGREE`], from its position and its first
    /// edge end.
    #[inline(always)]
    pub fn quads_for_degree<'a>(&'a self, degree: usize) -> impl Fn(usize, usize) -> &'a [Quad] {
        let (quads, shared) = (&self.quads[..], self.by_degree.then_some(degree * MAX_QUADS));
        let (spin_bits, len) = (self.indexing.count_spin_bits(), self.indexing.count_quads(degree));
        move |position, first_end| {
            &quads[shared.unwrap_or(first_vertex_quad(position, first_end << spin_bits))..][..len]
        }
    }

    #[inline(always)]
    pub fn hub(&self, first_end: usize) -> &Hub {
        &self.hubs[first_end / (MAX_DEGREE + 1)]
    }
}

/// The Möbius transform of the quads' planes.
fn convert_to_normal_form(quads: &mut [Quad]) {
    for bit in (0..planes_for(quads.len() - 1)).map(|bit| 1 << bit) {
        for quad in (0..quads.len()).filter(|quad| quad & bit != 0) {
            let subset = quads[quad ^ bit].planes;
            quads[quad].planes.iter_mut().zip(subset).for_each(|(plane, subset)| *plane ^= subset);
        }
    }
}

/// Reserves for every vertex at least [`Indexing::count_quads`], with no offset to store. `scaled_first_end` is its
/// first edge end, shifted left by the index's spin bits.
#[inline(always)]
fn first_vertex_quad(position: usize, scaled_first_end: usize) -> usize {
    scaled_first_end / 4 + position
}
