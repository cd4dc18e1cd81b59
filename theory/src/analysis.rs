//! The `analyze` command: its options and its JSON result.

use heatbath_engine::{EliminationWidth, Error, Model, ModelSummary, Monitor, Result, measure_width};
use serde::{Deserialize, Serialize};

use crate::bounds::{Bounds, validate_epsilon};
use crate::comparison::{Comparison, compare_bounds};
use crate::exact_values::{ExactValues, GlauberValues};
use crate::glauber::Glauber;
use crate::graph_statistics::GraphStatistics;
use crate::regime::Regime;
use crate::transition::CriticalCouplingEstimates;

const DEFAULT_EPSILON: f64 = 0.25;
/// Below this ε, rounding error would determine an exact mixing time.
const MIN_EXACT_EPSILON: f64 = 1e-9;

/// The options of `analyze`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Analysis"))]
pub struct AnalyzeOptions {
    /// Enumerate all states (up to 26 unpinned vertices), analyse the Glauber matrix (up to 12), and show each bound
    /// beside the true value
    #[cfg_attr(feature = "clap", arg(long))]
    pub exact: bool,
    /// The total variation distance at which a chain counts as mixed
    #[cfg_attr(feature = "clap", arg(long, value_name = "E", default_value_t = DEFAULT_EPSILON))]
    pub epsilon: f64,
}

impl Default for AnalyzeOptions {
    fn default() -> Self {
        Self { exact: false, epsilon: DEFAULT_EPSILON }
    }
}

impl AnalyzeOptions {
    /// Validates the options that do not depend on the model. [`analyze`] calls this too.
    pub fn validate(&self) -> Result<()> {
        validate_epsilon(self.epsilon)?;
        if self.exact && self.epsilon < MIN_EXACT_EPSILON {
            let requirement =
                format!("is {:e}; with `--exact` it must be at least {MIN_EXACT_EPSILON:e}", self.epsilon);
            return Err(Error::InvalidOption { name: "epsilon", requirement });
        }
        Ok(())
    }
}

/// The result of `analyze`.
#[derive(Clone, Debug, Serialize)]
pub struct Analysis {
    /// The model's size and uniqueness gap δ.
    pub model: ModelSummary,
    pub graph: GraphStatistics,
    pub regime: Regime,
    pub bounds: Bounds,
    pub transition: CriticalCouplingEstimates,
    /// What exact inference by variable elimination would take.
    pub elimination: EliminationWidth,
    /// With `exact`, the results of enumeration.
    pub exact: Option<ExactValues>,
    /// With `exact` and at most [`Glauber::MAX_UNPINNED`] unpinned vertices, the results for the transition matrix.
    pub glauber: Option<GlauberValues>,
    /// With `exact`, each bound paired with the exact value.
    pub comparison: Option<Vec<Comparison>>,
}

/// Analyses a model, in near-linear time unless `options.exact` requests enumeration.
pub fn analyze(model: &Model, options: &AnalyzeOptions) -> Result<Analysis> {
    analyze_with_monitor(model, options, &())
}

/// As [`analyze`]. If `monitor` cancels, the spectral bounds are valid but looser, and the estimates are `None`.
pub fn analyze_with_monitor(model: &Model, options: &AnalyzeOptions, monitor: &dyn Monitor) -> Result<Analysis> {
    options.validate()?;
    let epsilon = options.epsilon;
    // Runs first, so that an oversized model is rejected before any other work.
    let exact = options.exact.then(|| ExactValues::new(model)).transpose()?;
    let ((graph, elimination), bounds) = rayon::join(
        || (GraphStatistics::new(model), measure_width(model)),
        || Bounds::with_monitor(model, epsilon, monitor),
    );
    let (graph, bounds, transition) = (graph?, bounds?, CriticalCouplingEstimates::new(model, monitor)?);
    let has_matrix = options.exact && model.vertex_count() - model.pins().len() <= Glauber::MAX_UNPINNED;
    let glauber = has_matrix.then(|| GlauberValues::new(model, epsilon)).transpose()?;
    let comparison = exact.as_ref().map(|exact| compare_bounds(model, &bounds, exact, glauber.as_ref())).transpose()?;
    Ok(Analysis {
        model: model.summary(),
        graph,
        regime: Regime::new(model),
        bounds,
        transition,
        elimination: elimination?,
        exact,
        glauber,
        comparison,
    })
}
