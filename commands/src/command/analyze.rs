//! The command `analyze`.

use heatbath_engine::{Ending, Model, ModelOptions};
use heatbath_plot::{Axis, Chart, Figure, Series, Style, format_significant};
use heatbath_theory::{
    Analysis, AnalyzeOptions, BoundSide, Bounds, Comparison, CriticalCouplingEstimates, DistanceCurve, ExactValues,
    Glauber, GlauberValues, Guarantee, LogSobolevBound,
};
use serde::{Deserialize, Serialize};

use super::influence::Influence;
use crate::failure::Result;
use crate::job::{Context, Job};
use crate::outcome::Outcome;
use crate::table::{Table, format_count, pluralize};

/// The options of `analyze`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct Analyze {
    /// The model.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub model: ModelOptions,
    /// The other options.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub options: AnalyzeOptions,
    /// The options of the influence estimate.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub influence: Influence,
}

impl Job for Analyze {
    fn model(&self) -> &ModelOptions {
        &self.model
    }

    fn runs_chains(&self) -> bool {
        self.influence.vertex.is_some()
    }

    fn validate(&self) -> heatbath_engine::Result<()> {
        self.influence.validate()?;
        self.options.validate()
    }

    fn run(&self, source: &Model, context: Context) -> Result<Outcome> {
        let model = if self.influence.vertex.is_some() {
            self.model.build_sampling_model(source)
        } else {
            self.model.apply(source)
        }?;
        let analysis = heatbath_theory::analyze_with_monitor(&model, &self.options, context.monitor)?;
        // Bounds at the default K = 1 are irrelevant to a query about the graph alone.
        let has_coupling = self.model.specifies_coupling(source) || self.options.exact;
        let mut tables = vec![build_overview(&analysis, has_coupling, context.monitor.should_stop())];
        tables.extend(has_coupling.then(|| build_bound_table(&analysis.bounds)));
        if let Some((exact, comparison)) = analysis.exact.as_ref().zip(analysis.comparison.as_ref()) {
            let values = build_exact_table(exact, analysis.glauber.as_ref(), self.options.epsilon);
            tables.extend([values, build_comparison_table(comparison), build_vertex_table(exact)]);
        }
        let columns: &[&str] = match self.options.exact {
            true => &["delta", "log_z", "energy", "influence_inf_norm", "spectral_gap", "t_mix"],
            false => &[
                "vertices",
                "edges",
                "max_degree",
                "delta",
                "phase",
                "two_norm",
                "best_steps",
                "guarantee_max_coupling",
                "critical_coupling_estimate",
            ],
        };
        let mut outcome = Outcome::new(&analysis, tables, columns);
        if context.draws_figures {
            outcome.presentation.figures.extend(analysis.glauber.as_ref().map(draw_distance_curve));
            outcome.presentation.figures.extend(analysis.exact.as_ref().map(draw_spectra));
        }
        if context.monitor.should_stop() {
            outcome.record_ending(Ending::Interrupted);
        } else {
            self.influence.extend_outcome(&mut outcome, &model, context)?;
        }
        Ok(outcome)
    }
}

fn build_overview(
    Analysis { model, graph, regime, bounds, transition, elimination, .. }: &Analysis,
    has_coupling: bool,
    is_interrupted: bool,
) -> Table {
    let mut table = Table::from_graph(model);
    let (min_degree, mean_degree) = (format_count(graph.min_degree), format_significant(graph.mean_degree, 4));
    let isolated_count = format_count(graph.isolated_vertices);
    table.add_row("degrees", format!("least {min_degree}, mean {mean_degree}, {isolated_count} isolated"));
    let mut shape = match graph.components {
        1 => "connected".into(),
        component_count => {
            let largest = pluralize(graph.largest_component, "vertex");
            format!("{} components, the largest of {largest}", format_count(component_count))
        }
    };
    shape += if graph.bipartite { "; bipartite" } else { "; not bipartite" };
    table.add_row("shape", shape);
    let entries =
        elimination.table_entries.map(|count| format!(", with {} table entries", format_significant(count, 3)));
    table.add_row("elimination", format!("induced width {}{}", elimination.width, entries.unwrap_or_default()));
    if let (Some(lower), Some(upper), Some(coupling)) =
        (regime.lower_threshold, regime.upper_threshold, regime.coupling_threshold)
    {
        let [lower, upper, coupling] = [lower, upper, coupling].map(|threshold| format_significant(threshold, 6));
        table.add_row("thresholds", format!("β = {lower} and {upper}, or K w / T = ±{coupling}"));
    }
    table.add_row("guarantee", describe_guarantee(&bounds.guarantee));
    table.add_row("critical coupling", describe_transition(transition, is_interrupted));
    if !has_coupling {
        table
            .add_row("regime", "give `--coupling`, `--edge-activity` or `--temperature` for the regime and the bounds");
        return table;
    }
    table.rows.extend(Table::from_model(model).rows.pop());
    let activity =
        regime.edge_activity.map(|activity| format!("β = {}. ", format_significant(activity, 6))).unwrap_or_default();
    for (index, sentence) in regime.description.split_inclusive(". ").enumerate() {
        let (name, prefix) = if index == 0 { ("regime", activity.as_str()) } else { ("", "") };
        table.add_row(name, format!("{prefix}{sentence}"));
    }
    table
}

fn describe_guarantee(&Guarantee { max_coupling, theorem }: &Guarantee) -> String {
    if max_coupling.is_infinite() {
        return "a proved mixing time for every K and any fields".into();
    }
    // Subtracting half of the last displayed digit rounds down, so that the displayed K has the guarantee too.
    let half_digit = 0.5 * 10f64.powf(max_coupling.log10().floor() - 3.0);
    let coupling = format_significant(max_coupling - half_digit, 4);
    let source = match theorem {
        "theorem_1_1" => "uniqueness threshold; only asymptotic, since its constant exceeds 10³⁰",
        _ => get_display_name(theorem),
    };
    format!("a proved mixing time for |K| ≤ {coupling} and any fields ({source})")
}

fn describe_transition(transition: &CriticalCouplingEstimates, is_interrupted: bool) -> String {
    let Some(coupling) = transition.critical_coupling_estimate else {
        return match is_interrupted {
            true => "not estimated: interrupted".into(),
            false => "none: without pinned vertices and zero weights, no component has more than one cycle".into(),
        };
    };
    let coupling = format_significant(coupling, 4);
    match transition.spin_glass_coupling_estimate.map(|coupling| format_significant(coupling, 4)) {
        None => format!("|K| ≈ {coupling} (an estimate, not a bound)"),
        Some(glass) => {
            format!("frustrated: |K| ≈ {glass} as a spin glass, {coupling} as a ferromagnet (estimates, not bounds)")
        }
    }
}

/// The display name of a field of [`Bounds`], or of a quantity that one of them bounds.
fn get_display_name(name: &str) -> &str {
    match name {
        "theorem_1_1" => "Theorem 1.1",
        "spectral_independence" => "spectral independence",
        "dobrushin" => "Dobrushin norms",
        "lemma_8_5" => "Lemma 8.5",
        "path_coupling" => "path coupling",
        "hayes" => "Hayes",
        "entropic_independence" => "entropic independence",
        "log_sobolev" => "log-Sobolev ρ",
        "mixing_time" => "mixing time",
        "influence_inf_norm" => "‖Ψinf‖∞",
        "dobrushin_one_norm" => "‖A‖₁",
        "dobrushin_inf_norm" => "‖A‖∞",
        "dobrushin_two_norm" => "‖A‖₂",
        name => name,
    }
}

/// Formats a number from its log₁₀, which may be far outside the range of a double.
fn format_from_log10(log10: f64) -> String {
    if log10.abs() < 300.0 {
        format_significant(10f64.powf(log10), 4)
    } else {
        format!("10^{}", format_significant(log10, 6))
    }
}

/// Formats a number of steps from its log₁₀.
fn format_steps(log10: f64) -> String {
    if log10 < 15.0 { format_significant(10f64.powf(log10), 6) } else { format_from_log10(log10) }
}

fn build_bound_table(bounds: &Bounds) -> Table {
    let format_mixing_time =
        |steps: String| format!("T_mix({}) ≤ {steps} steps", format_significant(bounds.epsilon, 6));
    let format_log_sobolev = |bound: &LogSobolevBound| {
        let (steps, rho) = (format_steps(bound.log10_steps), format_from_log10(bound.log10_log_sobolev));
        format!("{}, from ρ ≥ {rho}", format_mixing_time(steps))
    };
    let norms = &bounds.dobrushin;
    let [one, inf, two] = [norms.one_norm, norms.inf_norm, norms.two_norm].map(|norm| format_significant(norm, 4));
    let relation = if norms.exact { "=" } else { "≤" };
    let independence = bounds.spectral_independence.as_ref();
    let statements = [
        ("theorem_1_1", bounds.theorem_1_1.as_ref().map(format_log_sobolev)),
        (
            "spectral_independence",
            independence.map(|bound| format!("‖Ψinf‖∞ ≤ 2/δ = {}", format_significant(bound.eta, 4))),
        ),
        ("dobrushin", Some(format!("‖A‖₁ {relation} {one}, ‖A‖∞ {relation} {inf}, ‖A‖₂ ≤ {two}"))),
        ("lemma_8_5", bounds.lemma_8_5.as_ref().map(format_log_sobolev)),
        (
            "path_coupling",
            bounds.path_coupling.as_ref().map(|bound| format_mixing_time(format_significant(bound.steps, 6))),
        ),
        (
            "hayes",
            bounds.hayes.as_ref().map(|bound| {
                let [steps, radius] = [bound.steps, bound.spectral_radius].map(|value| format_significant(value, 6));
                format!("{}, from ‖tanh |J|‖₂ ≤ {radius}", format_mixing_time(steps))
            }),
        ),
        (
            "entropic_independence",
            bounds.entropic_independence.as_ref().map(|bound| {
                let width = format_significant(bound.spectral_width, 6);
                format!("{}, as λmax − λmin ≤ {width}", format_log_sobolev(&bound.log_sobolev))
            }),
        ),
    ];
    let mut table = Table::with_header(["bound", "what it guarantees"]);
    for (name, statement) in statements {
        table.add_row(get_display_name(name), statement.unwrap_or_else(|| format!("absent: {}", bounds.absent[name])));
    }
    let best = bounds.best.as_ref().map(|best| {
        format!("{} ({})", format_mixing_time(format_steps(best.log10_steps)), get_display_name(best.theorem))
    });
    table.add_row("best", best.as_deref().unwrap_or("none; `heatbath mix` measures the mixing time"));
    table
}

fn build_exact_table(exact: &ExactValues, glauber: Option<&GlauberValues>, epsilon: f64) -> Table {
    let mut table = Table::with_header(["exact", "value"]);
    let observables = &exact.observables;
    for (name, value) in [
        ("ln Z", Some(exact.log_z)),
        ("ln Z by activities", Some(exact.log_z_activity)),
        ("magnetization", Some(observables.magnetization)),
        ("abs magnetization", Some(observables.abs_magnetization)),
        ("energy", Some(observables.energy)),
        ("edge correlation", observables.edge_correlation),
        ("susceptibility", Some(observables.susceptibility)),
        ("specific heat", Some(observables.specific_heat)),
        ("binder", observables.binder),
        ("‖Ψinf‖∞", Some(exact.influence_inf_norm)),
        ("largest eigenvalue of Ψinf", Some(exact.influence_max_eigenvalue)),
        ("‖Ψcor‖∞", Some(exact.correlation_inf_norm)),
        ("largest eigenvalue of Ψcor", Some(exact.correlation_max_eigenvalue)),
    ] {
        table.add_row(name, value.map_or("undefined".into(), |value| format_significant(value, 10)));
    }
    let Some(glauber) = glauber else {
        table
            .add_row("Glauber matrix", format!("absent: it is limited to {} unpinned vertices", Glauber::MAX_UNPINNED));
        return table;
    };
    for (name, rate) in [("spectral gap", glauber.spectral_gap), ("least log-Sobolev ratio", glauber.log_sobolev_ratio)]
    {
        table.add_row(name, rate.map_or("not resolved".into(), |rate| format_significant(rate, 6)));
    }
    let mut times = vec![(0.25, glauber.t_mix_0_25), (0.01, glauber.t_mix_0_01), (epsilon, glauber.t_mix)];
    times.sort_by(|a, b| b.0.total_cmp(&a.0));
    times.dedup();
    for (epsilon, steps) in times {
        let format_overflow = || format!("over {} steps", format_count(DistanceCurve::MAX_STEPS));
        let steps = steps.map_or_else(format_overflow, |steps| pluralize(steps, "step"));
        table.add_row(&format!("T_mix({})", format_significant(epsilon, 6)), steps);
    }
    table
}

fn build_comparison_table(comparisons: &[Comparison]) -> Table {
    let mut table = Table::with_header(["quantity", "true value", "bound", "by"]);
    for row in comparisons {
        let bound = row
            .bound
            .map(|bound| format_significant(bound, 6))
            .or(row.log10_bound.map(format_from_log10))
            .unwrap_or_default();
        table.rows.push(vec![
            get_display_name(row.quantity).into(),
            row.value.map_or("unknown".into(), |value| format_significant(value, 6)),
            format!("{} {bound}", if row.side == BoundSide::Upper { "≤" } else { "≥" }),
            get_display_name(row.source).into(),
        ]);
    }
    table
}

fn build_vertex_table(exact: &ExactValues) -> Table {
    let mut table = Table::with_header(["vertex", "P(+1)", "total influence"]);
    for ((label, &marginal), row) in exact.labels.iter().zip(&exact.marginals).zip(&exact.influence_matrix) {
        table.rows.push(vec![
            label.clone(),
            format_significant(marginal, 6),
            format_significant(row.iter().map(|entry| entry.abs()).sum(), 6),
        ]);
    }
    table
}

fn draw_distance_curve(glauber: &GlauberValues) -> Figure {
    let mut chart =
        Chart::new("Distance from the worst start", Axis::logarithmic("steps"), Axis::linear("total variation"));
    let curve = glauber.worst_tv.iter().map(|&(steps, distance)| (steps as f64, distance));
    chart.series.push(Series::new("", Style::Line, curve));
    chart.marks.extend(glauber.t_mix.map(|steps| ("T_mix".into(), steps as f64)));
    chart.to_figure()
}

fn draw_spectra(exact: &ExactValues) -> Figure {
    let mut chart = Chart::new("Spectra", Axis::linear("rank"), Axis::linear("eigenvalue"));
    for (name, spectrum) in [("influence", &exact.influence_spectrum), ("correlation", &exact.correlation_spectrum)] {
        chart.series.push(Series::new(name, Style::Points, (1..).map(f64::from).zip(spectrum.iter().copied())));
    }
    chart.to_figure()
}
