//! A measurement as lists of *terms*, each of which holds in the lanes where a spin is +1 or two spins differ.

use cubecl::Runtime;
use heatbath_engine::Result;
use heatbath_engine::chains::{ChainSums, LANES, Tables, Values};
use rayon::prelude::*;

use super::encode_neighbour;
use crate::device::{Buffer, GpuDevice};
use crate::kernels::NEGATIVE;
use crate::kernels::measure::{DIGIT_BITS, NO_ROW, SLICE};

/// The entries of [`ChainSums`], which are also the first sums on the device.
const FIRST_SIDE: u32 = 0;
const OTHER_PLUS: u32 = 1;
const REPLICA_DIFFERENCES: u32 = 2;
const DISAGREEING: u32 = 3;
const ENERGY_SUM: u32 = 4;

/// A real weight is split into pairs of digits until this many of its bits are kept.
const KEPT_BITS: i32 = 40;
/// The most pairs, which span 43 orders of magnitude below the largest weight.
const MAX_PAIRS: usize = 3;

/// Terms on the device, in slices for one thread each.
pub struct Terms {
    pub slices: Buffer,
    pub slice_count: usize,
    pub terms: Buffer,
    pub weights: Option<Buffer>,
    /// The numbers of sums that the slices add to, and of rows of spins that the terms read.
    pub sum_count: usize,
    pub row_count: usize,
}

/// Terms that are being listed.
#[derive(Default)]
struct TermList {
    slices: Vec<[u32; 4]>,
    terms: Vec<[u32; 2]>,
    /// For each four terms, the total weight of each subset; empty if the terms are only counted.
    weights: Vec<[[u32; 2]; 16]>,
}

impl TermList {
    fn add(&mut self, sum: u32, shift: u32, terms: impl IntoIterator<Item = [u32; 2]>) {
        let first = self.terms.len();
        self.terms.extend(terms);
        let end = self.terms.len();
        self.slices.extend(
            (first..end).step_by(SLICE).map(|position| [position as u32, end.min(position + SLICE) as u32, sum, shift]),
        );
        self.terms.resize(end.next_multiple_of(4), [0; 2]);
    }

    /// Adds terms whose weights have two digits.
    fn add_weighted(&mut self, sum: u32, terms: &[([u32; 2], u64)]) {
        self.add(sum, 0, terms.iter().map(|term| term.0));
        self.weights.par_extend(terms.par_chunks(4).map(|four| {
            let mut totals = [[0; 2]; 16];
            for (index, &(_, weight)) in four.iter().enumerate() {
                let digits = [weight % (1 << DIGIT_BITS), weight >> DIGIT_BITS].map(|digit| digit as u32);
                for subset in 0..1 << index {
                    totals[subset | 1 << index] = [totals[subset][0] + digits[0], totals[subset][1] + digits[1]];
                }
            }
            totals
        }));
    }

    fn upload<R: Runtime>(mut self, device: &GpuDevice<R>, sum_count: usize, row_count: usize) -> Result<Terms> {
        // Slices that read the same rows then run together, and find them in the cache.
        self.slices.sort_by_key(|slice| self.terms[slice[0] as usize][0]);
        let (slice_count, terms) = (self.slices.len(), device.upload(self.terms)?);
        let weights = (!self.weights.is_empty()).then(|| device.upload(self.weights)).transpose()?;
        Ok(Terms { slices: device.upload(self.slices)?, slice_count, terms, weights, sum_count, row_count })
    }
}

impl Terms {
    /// One sum: the vertices at which bounding chains differ.
    pub fn list_differences<R: Runtime>(device: &GpuDevice<R>, positions: u32) -> Result<Self> {
        let mut list = TermList::default();
        list.add(0, 0, (0..positions).map(|position| [position, positions + position]));
        list.upload(device, 1, 2 * positions as usize)
    }
}

/// The terms behind [`ChainSums`].
pub struct Measurement {
    pub counted: Terms,
    /// Two sums for each digit of the real couplings and fields. They follow the counted ones.
    pub weighted: Terms,
    /// What each sum from [`ENERGY_SUM`] on adds to the energy sum.
    units: Vec<f64>,
    min_energy_sum: f64,
}

impl Measurement {
    pub fn new<R: Runtime>(device: &GpuDevice<R>, tables: &Tables) -> Result<Self> {
        let layout = &tables.layout;
        let positions = layout.vertex_at().len() as u32;
        // Each edge once, as a position and an end of its row.
        let edges = || {
            let ends =
                (0..positions).flat_map(|position| tables.ends(position as usize).map(move |end| (position, end)));
            ends.filter(|&(position, end)| layout.neighbours()[end] < position)
        };

        let mut counted = TermList::default();
        let first_side = if layout.is_bipartite() { layout.classes()[0].end } else { 0 };
        counted.add(FIRST_SIDE, 0, (0..first_side).map(|position| [position, NO_ROW]));
        counted.add(OTHER_PLUS, 0, (first_side..positions).map(|position| [position, NO_ROW]));
        counted.add(REPLICA_DIFFERENCES, 1, (0..positions).map(|position| [position, position]));
        counted.add(DISAGREEING, 0, edges().map(|(position, end)| [position, layout.neighbours()[end]]));

        let mut real = Vec::new();
        let unsatisfied =
            edges().map(|(position, end)| ([position, encode_neighbour(tables, end)], tables.strengths.at(end)));
        match tables.strengths {
            Values::Same(_) if tables.coupling().is_some() => {}
            Values::Same(_) => counted.add(ENERGY_SUM, 0, unsatisfied.map(|(term, _)| term)),
            Values::Each(_) => real.extend(unsatisfied),
        }
        // Weights are positive: a field adds its size where the spin has the opposite sign.
        let mut min_energy_sum = 0.0;
        if let Values::Each(fields) = &tables.fields {
            let opposing_term = |field: f64| if field > 0.0 { NO_ROW | NEGATIVE } else { NO_ROW };
            real.extend((0..).zip(fields).map(|(position, &field)| ([position, opposing_term(field)], field.abs())));
            min_energy_sum = -fields.iter().map(|field| field.max(0.0)).sum::<f64>();
        }

        let (weighted, digit_units) = split_digits(&real);
        Ok(Self {
            counted: counted.upload(device, ENERGY_SUM as usize + 1, positions as usize)?,
            weighted: weighted.upload(device, digit_units.len(), positions as usize)?,
            units: [tables.strengths.same().unwrap_or(0.0)].into_iter().chain(digit_units).collect(),
            min_energy_sum,
        })
    }

    /// The number of sums on the device.
    pub fn sum_count(&self) -> usize {
        self.counted.sum_count + self.weighted.sum_count
    }

    /// The engine's sums for `chain_count` chains, where `entry` gives a sum on the device for a chain.
    pub fn read_sums(&self, chain_count: usize, entry: impl Fn(usize, usize) -> u32) -> ChainSums {
        let mut sums = [[0.0; LANES]; _];
        let (energy_sum, counts) = sums.split_last_mut().expect("the energy sum is last");
        for (sum, counts) in counts.iter_mut().enumerate() {
            counts[..chain_count]
                .iter_mut()
                .enumerate()
                .for_each(|(chain, count)| *count = f64::from(entry(sum, chain)));
        }
        energy_sum.fill(self.min_energy_sum);
        for (sum, unit) in (ENERGY_SUM as usize..).zip(&self.units) {
            energy_sum[..chain_count]
                .iter_mut()
                .enumerate()
                .for_each(|(chain, energy_sum)| *energy_sum += unit * f64::from(entry(sum, chain)));
        }
        sums
    }
}

/// Splits real weights into integer digits, and gives the value of a unit in each of the sums that they add to.
fn split_digits(real: &[([u32; 2], f64)]) -> (TermList, Vec<f64>) {
    let (mut list, mut units) = (TermList::default(), Vec::new());
    let mut remaining: Vec<_> =
        real.iter().filter(|term| term.1 > 0.0).map(|&(term, weight)| (term, weight, weight)).collect();
    let Some(largest) = remaining.iter().map(|term| term.1).reduce(f64::max) else { return (list, units) };
    let mut exponent = libm::ilogb(largest) + 1;
    while !remaining.is_empty() && units.len() < 4 * MAX_PAIRS {
        exponent -= 2 * DIGIT_BITS;
        let pairs = remaining.iter_mut().map(|(term, _, rest)| {
            let pair = libm::scalbn(*rest, -exponent).floor();
            *rest -= libm::scalbn(pair, exponent);
            (*term, pair as u64)
        });
        list.add_weighted(units.len() as u32, &pairs.filter(|term| term.1 > 0).collect::<Vec<_>>());
        units.extend([0, 32, DIGIT_BITS, DIGIT_BITS + 32].map(|bits| libm::scalbn(1.0, exponent + bits)));
        remaining.retain(|&(_, weight, rest)| rest > libm::scalbn(weight, -KEPT_BITS));
    }
    (list, units)
}
