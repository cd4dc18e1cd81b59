//! Lower limits on standard errors, for states that a run did not observe.
//!
//! A state of weight w that no sample shows moves a mean by w Δ and a variance by w Δ², where Δ is its distance from the
//! mean. The whole range of an observable as Δ would exceed the true errors of any large model, so two kinds of state
//! count, whose weights the model bounds: those with one spin flipped, and the *opposite phase*, with all flipped.

use super::{Estimate, Estimates, ItemSums};
use crate::error::Result;
use crate::model::{LocalTerms, Model};

/// A state that is expected this often in a run is missed by one run in twenty.
const MAX_MISSED_COUNT: f64 = 3.0;

/// The size of a run's sample.
#[derive(Clone, Copy, Debug)]
pub struct SampleSize {
    /// The measurements of all chains.
    pub measurement_count: f64,
    /// The number of those that are independent even in the slowest observable.
    pub independent_count: f64,
}

/// The error in the weight of a state of at most `probability`, which `sample_count` independent samples missed.
pub(super) fn bound_missed_weight(probability: f64, sample_count: f64) -> f64 {
    let probability = probability.min(0.5);
    let binomial_error = (probability * (1.0 - probability) / sample_count).sqrt();
    probability.min(binomial_error).min(MAX_MISSED_COUNT / sample_count)
}

/// The sums over a model's free spins that the floors need. Fields and energies are divided by T.
pub struct ErrorFloor<'a> {
    pub model: &'a Model,
    /// Whether the run should sample the opposite phase too.
    includes_opposite_phase: bool,
    field_sum: f64,
    /// Σ h_v ⟨s_v⟩ over the spins whose field outweighs their couplings, at least.
    dominant_field_sum: f64,
    /// A bound on the probability that some spin opposes its field.
    flip_probability: f64,
    max_flip_energy: f64,
}

/// The phase with all free spins flipped.
struct OppositePhase {
    missed_weight: f64,
    magnetization_gap: f64,
    /// In the energy of one vertex, not divided by T.
    energy_gap: f64,
}

impl<'a> ErrorFloor<'a> {
    pub fn new(model: &'a Model, includes_opposite_phase: bool) -> Result<Self> {
        let mut floor = Self {
            model,
            includes_opposite_phase,
            field_sum: 0.0,
            dominant_field_sum: 0.0,
            flip_probability: 0.0,
            max_flip_energy: 0.0,
        };
        LocalTerms::new(model)?.for_each(|terms, vertex_count| {
            floor.field_sum += vertex_count * terms.field;
            if floor.flip_probability < 1.0 || terms.field != 0.0 {
                let probability = terms.bound_flip_probability();
                floor.flip_probability += vertex_count * probability;
                floor.dominant_field_sum += vertex_count * terms.field.abs() * (1.0 - 2.0 * probability).max(0.0);
            }
            floor.max_flip_energy = floor.max_flip_energy.max(terms.bound_flip_energy());
        });
        Ok(floor)
    }

    /// Raises the errors of `estimates` and of `items` to their floors.
    pub fn apply(&self, estimates: &mut Estimates, items: &mut [ItemSums], size: SampleSize) -> Result<()> {
        let phase = self.get_opposite_phase(estimates, size);
        self.apply_single_flips(estimates, size);
        if let Some(phase) = &phase {
            let [susceptibility_scale, heat_scale] = Estimates::get_variance_scales(self.model);
            for (mean, variance, gap, scale) in [
                (
                    &mut estimates.magnetization,
                    &mut estimates.susceptibility,
                    phase.magnetization_gap,
                    susceptibility_scale,
                ),
                (&mut estimates.energy, &mut estimates.specific_heat, phase.energy_gap, heat_scale),
            ] {
                mean.raise_error(phase.missed_weight * gap);
                variance.iter_mut().for_each(|variance| variance.raise_error(scale * phase.missed_weight * gap * gap));
            }
        }
        estimates.total_energy = estimates.energy.to_total_energy(self.model);
        let phase_weight = phase.map_or(0.0, |phase| phase.missed_weight);
        items.iter_mut().try_for_each(|sums| sums.apply_floor(self.model, size.independent_count, phase_weight))
    }

    /// Flipping every free spin multiplies a state's weight by exp(−2 Σ h_v s_v). The sum is taken with every s_v at
    /// the mean spin, which is exact in a uniform field; or over the dominant fields, if that is more.
    fn get_opposite_phase(&self, estimates: &Estimates, size: SampleSize) -> Option<OppositePhase> {
        let (model, mean, abs_mean) = (self.model, estimates.magnetization.mean, estimates.abs_magnetization.mean);
        if !self.includes_opposite_phase || self.flip_probability == 0.0 || abs_mean == 0.0 {
            return None;
        }
        let (vertex_count, pins) = (model.vertex_count() as f64, model.pins());
        let pinned_sum: f64 = pins.iter().map(|&(_, spin)| f64::from(spin)).sum();
        let free_sum = (vertex_count * abs_mean.copysign(mean) - pinned_sum).abs();
        let mean_field_sum = self.field_sum.abs() * free_sum / (vertex_count - pins.len() as f64);
        let log_odds = 2.0 * mean_field_sum.max(self.dominant_field_sum);
        let expected_weight = 1.0 / (1.0 + libm::exp(log_odds));
        let observed_weight = (1.0 - mean.abs() / abs_mean).max(0.0) / 2.0;
        // A run that has seen half of the expected weight has the phase in its own errors.
        let deficit = expected_weight - 2.0 * observed_weight;
        (deficit > 0.0).then(|| OppositePhase {
            missed_weight: deficit.min(bound_missed_weight(expected_weight, size.independent_count)),
            magnetization_gap: 2.0 * free_sum / vertex_count,
            energy_gap: log_odds * model.temperature() / vertex_count,
        })
    }

    /// The floors of observables that changed in only a few measurements, or in none.
    fn apply_single_flips(&self, estimates: &mut Estimates, size: SampleSize) {
        let (model, vertex_count) = (self.model, self.model.vertex_count() as f64);
        let weight = bound_missed_weight(self.flip_probability, size.measurement_count);
        let raise_errors = |mean: Option<&mut Estimate>, step: f64, variance: Option<(&mut Estimate, f64)>| {
            let Some(mean) = mean.filter(|mean| mean.stderr.is_some_and(|error| error < weight * step)) else { return };
            mean.raise_error(weight * step);
            variance.into_iter().for_each(|(variance, scale)| variance.raise_error(scale * weight * step * step));
        };
        let spin_step = 2.0 / vertex_count;
        // An even function of a single spin is constant.
        let even_step = if model.vertex_count() > 1 { spin_step } else { 0.0 };
        // A flip that costs more is not expected once at any vertex in the whole run.
        let flip_energy = self.max_flip_energy.min(libm::log(vertex_count * size.measurement_count));
        let [spin_scale, heat_scale] = Estimates::get_variance_scales(model);
        let Estimates { susceptibility, abs_susceptibility, specific_heat, binder, .. } = estimates;
        raise_errors(Some(&mut estimates.magnetization), spin_step, susceptibility.as_mut().zip(Some(spin_scale)));
        let abs_variance = abs_susceptibility.as_mut().zip(Some(spin_scale));
        raise_errors(Some(&mut estimates.abs_magnetization), even_step, abs_variance);
        let energy_step = flip_energy * model.temperature() / vertex_count;
        raise_errors(Some(&mut estimates.energy), energy_step, specific_heat.as_mut().zip(Some(heat_scale)));
        // A vertex of the mean degree has 2/n of the edges.
        raise_errors(estimates.edge_correlation.as_mut(), 2.0 * spin_step, None);
        raise_errors(estimates.staggered_magnetization.as_mut(), even_step, None);
        for (moment, power) in [(&mut estimates.overlap_squared, 2.0), (&mut estimates.overlap_fourth, 4.0)] {
            let mean = moment.map_or(0.0, |moment| moment.mean);
            let step = libm::pow(libm::pow(mean, 1.0 / power) + spin_step, power) - mean;
            raise_errors(moment.as_mut(), step.min(power * even_step).min(1.0), None);
        }
        // The cumulant is 2/3 less a third of the relative variance of m².
        raise_errors(binder.as_mut(), (2.0 * even_step).min(1.0).powi(2) / 3.0, None);
    }
}
