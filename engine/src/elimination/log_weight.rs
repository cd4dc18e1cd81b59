//! Sums of couplings and fields that lose no small term beside a large one.

use std::ops::{Add, Neg, Sub};

/// A sum of couplings and fields, split in two parts. The coarse parts are multiples of one power of two, so they add
/// exactly, and a weight of 10¹² causes no loss of precision in a field of 0.1.
#[derive(Clone, Copy, Debug, Default, derive_more::Add, derive_more::Sub, derive_more::Sum)]
pub struct LogWeight {
    coarse: f64,
    fine: f64,
}

impl LogWeight {
    /// The power of two whose multiples add exactly, for terms whose absolute values add up to `abs_sum`.
    pub fn find_unit(abs_sum: f64) -> f64 {
        // Five spare bits, since partial sums and their differences exceed the total.
        libm::scalbn(1.0, libm::ilogb(1.0 + abs_sum) - 47)
    }

    /// Splits a term at `unit`, which is from [`Self::find_unit`].
    #[inline(always)]
    pub fn split(term: f64, unit: f64) -> Self {
        let coarse = (term / unit).round_ties_even() * unit;
        Self { coarse, fine: term - coarse }
    }

    /// The sum, rounded once.
    #[inline(always)]
    pub fn value(self) -> f64 {
        self.coarse + self.fine
    }

    /// The part whose additions are rounded.
    pub fn fine_part(self) -> f64 {
        self.fine
    }

    /// Exact if `factor` is plus or minus a power of two.
    #[inline(always)]
    pub fn scale_by(self, factor: f64) -> Self {
        Self { coarse: self.coarse * factor, fine: self.fine * factor }
    }
}

impl Neg for LogWeight {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.scale_by(-1.0)
    }
}

/// What the upward pass adds up.
pub(super) trait Entry: Copy + Default + Add<Output = Self> + Sub<Output = Self> + Send + Sync {}

impl<T: Copy + Default + Add<Output = T> + Sub<Output = T> + Send + Sync> Entry for T {}

/// A table entry that is a logarithm: a plain `f64`, or a [`LogWeight`] where couplings are huge.
pub(super) trait LogEntry: Entry + Neg<Output = Self> {
    fn from_term(term: f64, unit: f64) -> Self;
    fn from_weight(weight: LogWeight) -> Self;
    fn to_f64(self) -> f64;
}

impl LogEntry for f64 {
    #[inline(always)]
    fn from_term(term: f64, _unit: f64) -> Self {
        term
    }

    #[inline(always)]
    fn from_weight(weight: LogWeight) -> Self {
        weight.value()
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self
    }
}

impl LogEntry for LogWeight {
    #[inline(always)]
    fn from_term(term: f64, unit: f64) -> Self {
        Self::split(term, unit)
    }

    #[inline(always)]
    fn from_weight(weight: LogWeight) -> Self {
        weight
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.value()
    }
}

/// Enumerates a linear function of the bits of an index, with one addition for each entry. The first entry is given,
/// and setting a bit adds `get_step(bit)`. The length is a power of two.
#[inline(always)]
pub fn fill_subset_sums<T: Copy + Add<Output = T>>(sums: &mut [T], mut get_step: impl FnMut(usize) -> T) {
    for bit in 0..sums.len().ilog2() as usize {
        let ((clear, set), step) = (sums.split_at_mut(1 << bit), get_step(bit));
        set.iter_mut().zip(clear).for_each(|(set, clear)| *set = *clear + step);
    }
}

/// The sum by halves, whose rounding error grows with the logarithm of the length.
pub(super) fn sum_pairwise<T: Entry>(terms: &[T]) -> T {
    match terms {
        [] => T::default(),
        [term] => *term,
        _ => {
            let (first, second) = terms.split_at(terms.len() / 2);
            sum_pairwise(first) + sum_pairwise(second)
        }
    }
}
