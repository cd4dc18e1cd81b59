//! The estimates that a run reports.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Moments, Table, series};
use crate::model::Model;

/// An estimated quantity.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The estimate.
    pub mean: f64,
    /// Its standard error, unless the run is too short to estimate it.
    pub stderr: Option<f64>,
    /// For a plain mean of something that varies, the number of independent samples that would give the same error.
    pub ess: Option<f64>,
}

/// Two estimates of one quantity that differ by more joint standard errors than this are in conflict.
const CONFLICT_Z: f64 = 3.0;
/// An error below this fraction of its mean is rounding error.
const ROUNDING: f64 = 1e-12;
/// An error that grows by this factor shows that the run's chains missed a mode.
const MISSED_MODE_RATIO: f64 = 3.0;

impl Estimate {
    fn withhold_error(&mut self) {
        (self.stderr, self.ess) = (None, None);
    }

    /// See [`Estimates::widen`].
    fn widen(&mut self, other: Self, combine_errors: &dyn Fn(f64, f64) -> f64) {
        let (Some(own), Some(other_error)) = (self.stderr, other.stderr) else { return };
        let (mut error, gap) = (combine_errors(own, other_error), (self.mean - other.mean).abs());
        // A variance from one mode is too small by an amount that no spread between chains shows.
        if error.hypot(other_error) > ROUNDING * self.mean.abs() && gap > CONFLICT_Z * error.hypot(other_error) {
            error = gap;
        }
        self.raise_error(error);
    }

    /// Sets the standard error to `error`, if there is one and it is smaller.
    pub(super) fn raise_error(&mut self, error: f64) {
        if let Some(own) = self.stderr.filter(|&own| error > own) {
            self.stderr = Some(error);
            self.ess = self.ess.map(|ess| 1.0 + (ess - 1.0) * (own / error).powi(2));
        }
    }

    /// The total energy of `model`, from this estimate of the energy of one vertex.
    pub(super) fn to_total_energy(self, model: &Model) -> Self {
        let vertices = model.vertex_count() as f64;
        Self { mean: vertices * self.mean - model.offset(), stderr: self.stderr.map(|error| vertices * error), ..self }
    }
}

/// Every estimate of a run. With n vertices, m is the mean spin and e the energy for each vertex, not divided by T.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Estimates {
    /// ⟨m⟩.
    pub magnetization: Estimate,
    /// ⟨|m|⟩.
    pub abs_magnetization: Estimate,
    /// ⟨e⟩.
    pub energy: Estimate,
    /// n ⟨e⟩ minus the model's offset: the energy in the terms of its file.
    pub total_energy: Estimate,
    /// The mean of ⟨s_u s_v⟩ over the edges, if there are any.
    pub edge_correlation: Option<Estimate>,
    /// n Var(m) / T. Like the other variances, it needs two measurements.
    pub susceptibility: Option<Estimate>,
    /// n Var(|m|) / T.
    pub abs_susceptibility: Option<Estimate>,
    /// n Var(e) / T², unless the rounding error of an energy could dominate that variance.
    pub specific_heat: Option<Estimate>,
    /// 1 − ⟨m⁴⟩ / 3⟨m²⟩², unless m was always zero.
    pub binder: Option<Estimate>,
    /// The mean absolute staggered magnetization, on a bipartite graph.
    pub staggered_magnetization: Option<Estimate>,
    /// ⟨q²⟩, where the overlap q is the mean of s_v s'_v between two chains.
    pub overlap_squared: Option<Estimate>,
    /// ⟨q⁴⟩.
    pub overlap_fourth: Option<Estimate>,
    /// The means of the caller's own observables, by name.
    #[serde(flatten)]
    pub custom: BTreeMap<String, Option<Estimate>>,
}

impl Estimates {
    /// The estimates from a run's table, unless it is empty. `custom` names the caller's observables.
    pub(crate) fn new<'a>(
        table: &Table,
        has_few_chains: bool,
        model: &Model,
        custom: impl Iterator<Item = &'a str>,
    ) -> Option<Self> {
        let cells = table.jackknife(has_few_chains);
        let (vertices, [spin_scale, heat_scale]) = (model.vertex_count() as f64, Self::get_variance_scales(model));
        // ⟨m⁴⟩ is the variance of m² plus its squared mean.
        let binder = |square: Moments| (2.0 - square.variance() / (square.mean * square.mean)) / 3.0;
        let mut energy = cells.mean(series::ENERGY)?;
        if let Some(rounding_error) = model.get_energy_rounding_error().map(|total| total / vertices) {
            (energy.stderr, energy.ess) = (energy.stderr.map(|error| error.max(rounding_error)), None);
        }
        Some(Self {
            magnetization: cells.mean(series::MAGNETIZATION)?,
            abs_magnetization: cells.mean(series::ABS_MAGNETIZATION)?,
            energy,
            total_energy: energy.to_total_energy(model),
            edge_correlation: cells.mean(series::EDGE_CORRELATION),
            susceptibility: cells.variance(series::MAGNETIZATION, spin_scale),
            abs_susceptibility: cells.variance(series::ABS_MAGNETIZATION, spin_scale),
            specific_heat: cells.variance(series::ENERGY, heat_scale).filter(|_| model.has_precise_energies()),
            binder: cells.estimate(series::MAGNETIZATION_SQUARED, binder),
            staggered_magnetization: cells.mean(series::STAGGERED),
            overlap_squared: cells.mean(series::OVERLAP_SQUARED),
            overlap_fourth: cells.mean(series::OVERLAP_FOURTH),
            custom: custom.zip(series::CUSTOM..).map(|(name, series)| (name.to_owned(), cells.mean(series))).collect(),
        })
    }

    /// The factors from Var(m) to the susceptibility, and from Var(e) to the specific heat.
    pub(super) fn get_variance_scales(model: &Model) -> [f64; 2] {
        let scale = model.vertex_count() as f64 / model.temperature();
        [scale, scale / model.temperature()]
    }

    /// Widens the errors that `other`, from validation chains, shows to be too small. `combine_errors` takes an error
    /// of this run and one of `other`. The caller's observables, which `other` lacks, lose their errors after a missed mode.
    pub(crate) fn widen(&mut self, other: &Self, combine_errors: &dyn Fn(f64, f64) -> f64) {
        let before = [self.magnetization, self.energy];
        for (own, (_, other)) in self.values_mut().zip(other.iter()) {
            if let Some((own, other)) = own.zip(other) {
                own.widen(other, combine_errors);
            }
        }
        let mut pairs = before.into_iter().zip([self.magnetization, self.energy]);
        if pairs.any(|(before, after)| after.stderr > before.stderr.map(|error| MISSED_MODE_RATIO * error)) {
            self.custom.values_mut().flatten().for_each(Estimate::withhold_error);
        }
    }

    /// Raises the errors of the energies of `model` to `total_error`, a bound on the bias of its total energy.
    pub(crate) fn raise_energy_errors(&mut self, model: &Model, total_error: f64) {
        self.energy.raise_error(total_error / model.vertex_count() as f64);
        self.total_energy = self.energy.to_total_energy(model);
    }

    /// Keeps the means and drops their errors.
    pub(crate) fn withhold_errors(&mut self) {
        self.values_mut().flatten().for_each(Estimate::withhold_error);
    }

    /// In the order of [`Self::iter`].
    fn values_mut(&mut self) -> impl Iterator<Item = Option<&mut Estimate>> {
        let values = [
            Some(&mut self.magnetization),
            Some(&mut self.abs_magnetization),
            Some(&mut self.energy),
            Some(&mut self.total_energy),
            self.edge_correlation.as_mut(),
            self.susceptibility.as_mut(),
            self.abs_susceptibility.as_mut(),
            self.specific_heat.as_mut(),
            self.binder.as_mut(),
            self.staggered_magnetization.as_mut(),
            self.overlap_squared.as_mut(),
            self.overlap_fourth.as_mut(),
        ];
        values.into_iter().chain(self.custom.values_mut().map(Option::as_mut))
    }

    /// The names of the estimates that every run has, in the order of the fields.
    pub const NAMES: [&str; 12] = [
        "magnetization",
        "abs_magnetization",
        "energy",
        "total_energy",
        "edge_correlation",
        "susceptibility",
        "abs_susceptibility",
        "specific_heat",
        "binder",
        "staggered_magnetization",
        "overlap_squared",
        "overlap_fourth",
    ];

    /// Every estimate with its name in the JSON output; `None` where it is undefined.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<Estimate>)> {
        let values = [
            Some(self.magnetization),
            Some(self.abs_magnetization),
            Some(self.energy),
            Some(self.total_energy),
            self.edge_correlation,
            self.susceptibility,
            self.abs_susceptibility,
            self.specific_heat,
            self.binder,
            self.staggered_magnetization,
            self.overlap_squared,
            self.overlap_fourth,
        ];
        Self::NAMES.into_iter().zip(values).chain(self.custom.iter().map(|(name, estimate)| (name.as_str(), *estimate)))
    }

    /// The estimate with this name, if it is defined.
    pub fn get(&self, name: &str) -> Option<Estimate> {
        self.iter().find(|(own, _)| *own == name)?.1
    }
}
