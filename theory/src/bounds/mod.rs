//! Theoretical bounds for a model of any size. A bound whose hypotheses fail is absent, and the reason is recorded.

mod best;
mod dobrushin;
mod entropic;
mod hayes;

use std::collections::BTreeMap;
use std::f64::consts::LN_10;

use heatbath_engine::{Couplings, Error, Model, Monitor, Result};
use serde::Serialize;

pub use self::best::{Guarantee, MixingBound};
pub use self::dobrushin::{Dobrushin, dobrushin_matrix};
pub use self::entropic::EntropicIndependence;
use self::entropic::{Baseline, apply_entropic_bound};
pub use self::hayes::Hayes;
use self::hayes::apply_hayes_bound;
use crate::regime::ROUNDOFF;
use crate::spectral::matrix::CouplingMatrix;

/// The relative slack of a hypothesis at [`Guarantee::max_coupling`]. It exceeds [`ROUNDOFF`], so the bound is present.
const GUARANTEE_MARGIN: f64 = 1e-9;

/// A bound, or the hypothesis that fails.
type BoundResult<T> = std::result::Result<T, String>;

/// A lower bound on the modified log-Sobolev constant, and the mixing time that it gives by (9).
/// Both are logarithms, because they can exceed the range of an f64.
#[derive(Clone, Debug, Serialize)]
pub struct LogSobolevBound {
    /// log₁₀ of the lower bound on ρ^GD.
    pub log10_log_sobolev: f64,
    /// log₁₀ of the upper bound on T_mix(ε), in single-site steps.
    pub log10_steps: f64,
}

impl LogSobolevBound {
    /// Equation (9), rounded up to an integer. `neg_log_min_probability` is an upper bound on ln(1/μ_min).
    fn new(log10_log_sobolev: f64, neg_log_min_probability: f64, epsilon: f64) -> Self {
        let log_factor = libm::log(neg_log_min_probability / 2.0) - 2.0 * libm::log(epsilon);
        let log10_steps = if log_factor > 0.0 { libm::log10(log_factor) - log10_log_sobolev } else { 0.0 };
        let log10_steps = if log10_steps < 15.0 { libm::log10(libm::exp10(log10_steps).ceil()) } else { log10_steps };
        Self { log10_log_sobolev, log10_steps }
    }
}

/// Lemma 8.4, as Lemma 8.3 applies it.
#[derive(Clone, Debug, Serialize)]
pub struct SpectralIndependence {
    /// 2/δ, which is at least ‖Ψ^inf‖∞ under all fields and pins.
    pub eta: f64,
}

/// The mixing time by path coupling.
#[derive(Clone, Debug, Serialize)]
pub struct PathCoupling {
    /// a = min(‖A‖₁, ‖A‖∞). Under either norm, the distance between coupled chains contracts by (1−a)/n per step.
    pub norm: f64,
    /// ⌈n ln(n/ε) / (1−a)⌉, which is at least T_mix(ε) in single-site steps.
    pub steps: f64,
}

/// The `bounds` object of `analyze`.
#[derive(Clone, Debug, Serialize)]
pub struct Bounds {
    /// The ε of every mixing time here.
    pub epsilon: f64,
    /// Theorem 1.1, with the constant of its proof: ρ^GD ≥ 10^(−30−12/δ) λ_min / (λ_max n).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub theorem_1_1: Option<LogSobolevBound>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spectral_independence: Option<SpectralIndependence>,
    pub dobrushin: Dobrushin,
    /// Lemma 8.5: ρ^GD ≥ α (1−‖A‖₂)² / 2n.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lemma_8_5: Option<LogSobolevBound>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path_coupling: Option<PathCoupling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hayes: Option<Hayes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entropic_independence: Option<EntropicIndependence>,
    /// The least of the bounds on the mixing time.
    pub best: Option<MixingBound>,
    pub guarantee: Guarantee,
    /// The failed hypothesis of each absent bound, keyed by field name.
    pub absent: BTreeMap<&'static str, String>,
}

impl Bounds {
    /// Computes the bounds at total variation distance `epsilon`, in near-linear time.
    pub fn new(model: &Model, epsilon: f64) -> Result<Self> {
        Self::with_monitor(model, epsilon, &())
    }

    /// As [`Self::new`]. If `monitor` cancels, the spectral bounds are still valid, but looser or absent.
    pub fn with_monitor(model: &Model, epsilon: f64, monitor: &dyn Monitor) -> Result<Self> {
        validate_epsilon(epsilon)?;
        let (dobrushin, n) = (Dobrushin::new(model)?, model.vertex_count() as f64);
        let theorem = apply_theorem_1_1(model, epsilon);
        let independence = require_uniqueness_gap(model).map(|delta| SpectralIndependence { eta: 2.0 / delta });
        let lemma = require_below_one(dobrushin.two_norm, "the bound on the Dobrushin 2-norm").map(|norm| {
            let log10_log_sobolev = dobrushin.log10_least_marginal + libm::log10((1.0 - norm).powi(2) / (2.0 * n));
            LogSobolevBound::new(log10_log_sobolev, -n * LN_10 * dobrushin.log10_least_marginal, epsilon)
        });
        let coupling = require_below_one(dobrushin.one_norm.min(dobrushin.inf_norm), "the smaller Dobrushin norm")
            .map(|norm| PathCoupling { norm, steps: compute_contraction_steps(model, norm, epsilon) });
        let matrix = CouplingMatrix::new(model)?;
        let (hayes, max_coupling) = apply_hayes_bound(model, matrix.as_ref(), epsilon, monitor)?;
        let mut guarantee = Guarantee { max_coupling, theorem: "hayes" };
        guarantee.extend_range("theorem_1_1", find_max_uniqueness_coupling(model).unwrap_or(0.0));

        let mut absent = BTreeMap::new();
        let mut record_absence = |name, reason| _ = absent.insert(name, reason);
        let mut bounds = Self {
            epsilon,
            theorem_1_1: theorem.map_err(|reason| record_absence("theorem_1_1", reason)).ok(),
            spectral_independence: independence.map_err(|reason| record_absence("spectral_independence", reason)).ok(),
            dobrushin,
            lemma_8_5: lemma.map_err(|reason| record_absence("lemma_8_5", reason)).ok(),
            path_coupling: coupling.map_err(|reason| record_absence("path_coupling", reason)).ok(),
            hayes: hayes.map_err(|reason| record_absence("hayes", reason)).ok(),
            entropic_independence: None,
            best: None,
            guarantee,
            absent,
        };

        let best = MixingBound::find_least(bounds.list_mixing_bounds());
        let log10_steps = best.map_or(f64::INFINITY, |best| best.log10_steps);
        let baseline = Baseline { log10_steps, max_coupling: bounds.guarantee.max_coupling };
        let (entropic, max_coupling) = apply_entropic_bound(model, matrix.as_ref(), epsilon, &baseline, monitor)?;
        bounds.entropic_independence =
            entropic.map_err(|reason| bounds.absent.insert("entropic_independence", reason)).ok();
        bounds.guarantee.extend_range("entropic_independence", max_coupling);
        bounds.best = MixingBound::find_least(bounds.list_mixing_bounds());
        Ok(bounds)
    }

    /// The lower bounds on the modified log-Sobolev constant that are present, each with its field name.
    pub fn list_log_sobolev_bounds(&self) -> impl Iterator<Item = (&'static str, &LogSobolevBound)> {
        let bounds = [
            ("theorem_1_1", self.theorem_1_1.as_ref()),
            ("lemma_8_5", self.lemma_8_5.as_ref()),
            ("entropic_independence", self.entropic_independence.as_ref().map(|bound| &bound.log_sobolev)),
        ];
        bounds.into_iter().filter_map(|(name, bound)| Some((name, bound?)))
    }

    /// The upper bounds on the mixing time that are present.
    pub fn list_mixing_bounds(&self) -> Vec<MixingBound> {
        let log_sobolev =
            self.list_log_sobolev_bounds().map(|(name, bound)| MixingBound::from_log_sobolev(name, bound));
        let coupling = self.path_coupling.as_ref().map(|bound| MixingBound::from_steps("path_coupling", bound.steps));
        let hayes = self.hayes.as_ref().map(|bound| MixingBound::from_steps("hayes", bound.steps));
        log_sobolev.chain(coupling).chain(hayes).collect()
    }
}

/// ⌈n ln(n/ε) / (1 − `norm`)⌉: the steps after which a distance of n that contracts by (1 − `norm`)/n is at most ε.
fn compute_contraction_steps(model: &Model, norm: f64, epsilon: f64) -> f64 {
    let n = model.vertex_count() as f64;
    (n * (libm::log(n) - libm::log(epsilon)) / (1.0 - norm)).ceil()
}

pub(crate) fn validate_epsilon(epsilon: f64) -> Result<()> {
    if epsilon > 0.0 && epsilon < 1.0 {
        return Ok(());
    }
    Err(Error::InvalidOption { name: "epsilon", requirement: format!("is {epsilon}; it must lie between 0 and 1") })
}

fn require_below_one(norm: f64, name: &str) -> BoundResult<f64> {
    if norm < 1.0 - ROUNDOFF { Ok(norm) } else { Err(format!("{name} is not less than 1")) }
}

/// δ, if the model meets the hypotheses of Theorem 1.1.
fn require_uniqueness_gap(model: &Model) -> BoundResult<f64> {
    match model.delta() {
        None if model.max_degree() < 3 => Err("the maximum degree is less than 3".into()),
        None => Err("the couplings differ in magnitude".into()),
        Some(delta) if delta <= ROUNDOFF => Err("the edge activity is not strictly between the thresholds".into()),
        Some(_) if model.couplings() == Couplings::Mixed => {
            Err("the couplings have both signs; the paper assumes one edge activity".into())
        }
        Some(delta) => Ok(delta),
    }
}

/// The largest |K| that meets the hypotheses of Theorem 1.1. Under fields that it excludes, path coupling applies.
fn find_max_uniqueness_coupling(model: &Model) -> Option<f64> {
    let influence = (1.0 - GUARANTEE_MARGIN) / (model.max_degree() as f64 - 1.0);
    let coupling = libm::atanh(influence) * model.temperature() / model.weight_magnitude()?;
    require_uniqueness_gap(&model.clone().with_coupling(coupling).ok()?).is_ok().then_some(coupling)
}

/// Pins are allowed, since the proof bounds the constant under the worst pinning. Fields on pinned vertices are ignored.
fn apply_theorem_1_1(model: &Model, epsilon: f64) -> BoundResult<LogSobolevBound> {
    let (delta, n) = (require_uniqueness_gap(model)?, model.vertex_count() as f64);
    let (min_field, max_field) = match model.uniform_field() {
        Some(field) => (field, field),
        None => (0..model.vertex_count() as u32)
            .filter(|vertex| model.pins().binary_search_by_key(vertex, |pin| pin.0).is_err())
            .map(|vertex| (model.field(vertex), model.field(vertex)))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or_default(),
    };
    let [log_min_activity, log_max_activity] = [min_field, max_field].map(|field| 2.0 * field / model.temperature());
    if log_min_activity.max(-log_max_activity) > libm::log(500.0) {
        return Err("all vertex activities are above 500 or all below 1/500; the proof gives no constant".into());
    }
    let log_ratio = log_max_activity - log_min_activity;
    let log10_log_sobolev = -30.0 - 12.0 / delta - log_ratio / LN_10 - libm::log10(n);
    Ok(LogSobolevBound::new(log10_log_sobolev, n * (libm::log(14000.0) + log_ratio), epsilon))
}
