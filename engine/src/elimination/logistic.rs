//! The exponential and the logarithm of a table's entries, without branches or calls, so that loops vectorise.
//!
//! Both are accurate to a few units in the last place. They use no fused multiply-add, which the scalar level lacks,
//! so every SIMD level gives the same bits.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

/// ln 2 in two parts. The first has 32 significant bits, so that its multiples are exact.
const LN_2_HIGH: f64 = f64::from_bits(0x3FE6_2E42_FEE0_0000);
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
/// Adding this rounds a number to an integer, which then is the low bits of the sum.
const ROUNDING_SHIFT: f64 = (3_u64 << 51) as f64;
/// Past this logit the odds are 0, and not subnormal.
const MAX_LOGIT: f64 = 700.0;

/// 1 / k!, for e^r with |r| ≤ ln 2 / 2.
const EXP_SERIES: [f64; 14] = {
    let (mut series, mut k) = ([1.0; 14], 1);
    while k < series.len() {
        series[k] = series[k - 1] / k as f64;
        k += 1;
    }
    series
};

/// 2 / (2k + 1), for ln((1 + z) / (1 − z)) / z in powers of z² ≤ 0.03.
const LOG_SERIES: [f64; 10] = {
    let (mut series, mut k) = ([2.0; 10], 0);
    while k < series.len() {
        series[k] /= (2 * k + 1) as f64;
        k += 1;
    }
    series
};

/// A polynomial of 4k + 2 coefficients, by Horner's rule in x⁴, which shortens the chain of dependencies.
#[inline(always)]
fn evaluate_polynomial<const N: usize>(coefficients: &[f64; N], x: f64) -> f64 {
    let (square, mut sum) = (x * x, coefficients[N - 2] + coefficients[N - 1] * x);
    for group in (0..N / 4).rev() {
        let [a, b, c, d] = [0, 1, 2, 3].map(|index| coefficients[4 * group + index]);
        sum = sum * (square * square) + ((a + b * x) + (c + d * x) * square);
    }
    sum
}

/// e^−|logit|: the odds of the less likely spin.
#[inline(always)]
pub fn compute_odds(logit: f64) -> f64 {
    let x = -logit.abs();
    let shifted = x * LOG2_E + ROUNDING_SHIFT;
    let exponent = shifted - ROUNDING_SHIFT;
    let mantissa = evaluate_polynomial(&EXP_SERIES, (x - exponent * LN_2_HIGH) - exponent * LN_2_LOW);
    let odds = f64::from_bits(mantissa.to_bits().wrapping_add(shifted.to_bits() << 52));
    if x < -MAX_LOGIT { 0.0 } else { odds }
}

/// ln(1 + `odds`), for odds from 0 to 1.
#[inline(always)]
pub fn compute_log_sum(odds: f64) -> f64 {
    let (offset, log_scale) = if odds > SQRT_2 - 1.0 { (1.0, LN_2) } else { (0.0, 0.0) };
    let z = (odds - offset) / (odds + (2.0 + offset));
    log_scale + z * evaluate_polynomial(&LOG_SERIES, z * z)
}

/// The probabilities of −1 and +1, given the `odds` of `logit`. The smaller keeps its relative precision.
#[inline(always)]
pub fn compute_probabilities(logit: f64, odds: f64) -> [f64; 2] {
    let larger = 1.0 / (1.0 + odds);
    let smaller = odds * larger;
    [if logit >= 0.0 { smaller } else { larger }, if logit >= 0.0 { larger } else { smaller }]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_agree_with_libm() {
        for step in 0..200_000 {
            let logit = 700.0 * (f64::from(step) / 200_000.0).powi(3);
            let (odds, expected) = (compute_odds(-logit), libm::exp(-logit));
            assert!((odds - expected).abs() <= 3.0 * f64::EPSILON * expected, "exp at {logit}");
            let (log_sum, expected) = (compute_log_sum(odds), libm::log1p(odds));
            assert!((log_sum - expected).abs() <= 4.0 * f64::EPSILON * expected, "log1p at {logit}");
        }
        assert_eq!([701.0, 1e18, 1e60].map(compute_odds), [0.0; 3]);
    }
}
