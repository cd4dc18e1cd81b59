//! The index of a lane's threshold, from its neighbours and its own spin.

use fearless_simd::{prelude::*, u64x8};

use crate::chains::adder::count;
use crate::chains::level::{Simd, inlined, step};
use crate::chains::metropolis::Metropolis;
use crate::chains::tables::Tables;

/// What indexes a vertex's thresholds.
#[derive(Clone, Copy)]
pub enum Indexing {
    /// The heat bath: the count of up neighbours.
    Count,
    /// Metropolis with no field or pin, where a flip of all spins changes nothing: the count in the state that has −1
    /// at the vertex.
    RelativeCount(Metropolis),
    /// Metropolis: twice the count, plus one if the spin is +1.
    CountAndSpin(Metropolis),
}

impl Indexing {
    pub fn new(tables: &Tables, metropolis: Option<Metropolis>) -> Self {
        match metropolis {
            None => Self::Count,
            Some(metropolis) if tables.free_logits.same() == Some(0.0) => Self::RelativeCount(metropolis),
            Some(metropolis) => Self::CountAndSpin(metropolis),
        }
    }

    /// Whether a number below the threshold flips the spin, and does not make it +1.
    #[inline(always)]
    pub fn decides_flips(self) -> bool {
        !matches!(self, Self::Count)
    }

    /// The number of index bits that hold the vertex's own spin.
    #[inline(always)]
    pub fn count_spin_bits(self) -> usize {
        usize::from(matches!(self, Self::CountAndSpin(_)))
    }

    /// The number of quads that hold the thresholds of a vertex.
    #[inline(always)]
    pub fn count_quads(self, degree: usize) -> usize {
        (degree << self.count_spin_bits()) / 4 + 1
    }

    /// The log-odds of the threshold at `index`.
    pub fn compute_logit(self, tables: &Tables, position: usize, degree: usize, index: usize) -> f64 {
        let logit = tables.logit_of_count(position, degree, index >> self.count_spin_bits());
        match self {
            Self::Count => logit,
            Self::RelativeCount(metropolis) => metropolis.compute_flip_logit(logit, false),
            Self::CountAndSpin(metropolis) => metropolis.compute_flip_logit(logit, index % 2 == 1),
        }
    }

    /// The planes of each lane's index, from the vertex's `spins` and the `degree` words that are `counted`.
    #[inline(always)]
    pub fn compute_planes<S: Simd, const BITS: usize>(
        self,
        simd: S,
        degree: usize,
        spins: &impl Fn() -> u64x8<S>,
        counted: &impl Fn(usize) -> u64x8<S>,
    ) -> [u64x8<S>; BITS] {
        match self {
            Self::Count => count(simd, degree, counted),
            Self::RelativeCount(_) => {
                let spins = spins();
                let relative = inlined(
                    #[inline(always)]
                    |j| step!(S, counted(j) ^ spins),
                );
                count(simd, degree, &relative)
            }
            Self::CountAndSpin(_) => {
                let mut planes = [u64x8::splat(simd, 0); BITS];
                planes[0] = spins();
                if BITS <= 3 {
                    planes[1..].copy_from_slice(&count::<S, 2>(simd, degree, counted)[..BITS - 1]);
                } else {
                    planes[1..].copy_from_slice(&count::<S, BITS>(simd, degree, counted)[..BITS - 1]);
                }
                planes
            }
        }
    }
}
