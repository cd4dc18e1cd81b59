//! The command `sample`.

use heatbath_engine::{
    CouplingSummary, Ending, ErrorKind, Model, ModelOptions, SampleOptions, Sampling, Status, Summary,
};
use heatbath_plot::format_significant;
use serde::{Deserialize, Serialize};

use super::sample_figures::{draw_figures, keep_figure_data};
use crate::failure::{Failure, Result};
use crate::job::{Context, Job, RunCheckpoint};
use crate::outcome::Outcome;
use crate::table::{Table, format_count, format_estimate, pluralize};

/// The options of `sample`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct Sample {
    /// The model.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub model: ModelOptions,
    /// The other options.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub options: SampleOptions,
}

impl Job for Sample {
    fn model(&self) -> &ModelOptions {
        &self.model
    }

    fn validate(&self) -> heatbath_engine::Result<()> {
        self.options.validate()
    }

    fn run(&self, source: &Model, context: Context) -> Result<Outcome> {
        let model = self.model.build_sampling_model(source)?;
        let mut sampling = Sampling::new(&model, &self.options).monitor(context.monitor);
        if let Some(RunCheckpoint::Sample(checkpoint)) = context.checkpoint {
            sampling = sampling.resume(checkpoint);
        }
        if let Some(network) = context.network {
            sampling = sampling.network(network.clone());
        }
        #[cfg(feature = "gpu")]
        {
            sampling = heatbath_gpu::on_device(sampling, self.options.device)?;
        }
        if context.draws_figures {
            sampling = keep_figure_data(sampling, &model, &self.options);
        }
        let sampled = sampling.run()?;
        let mut outcome = build_outcome(&sampled.summary);
        if context.draws_figures {
            outcome.presentation.figures = draw_figures(&sampled, &model);
        }
        Ok(outcome)
    }
}

fn build_outcome(summary: &Summary) -> Outcome {
    let tables = [build_overview(summary)].into_iter().chain(build_estimate_table(summary)).collect();
    let columns = &["magnetization", "abs_magnetization", "energy", "susceptibility", "specific_heat", "binder"];
    let mut outcome = Outcome::new(summary, tables, columns);
    outcome.warnings.clone_from(&summary.convergence.warnings);
    if summary.convergence.status == Status::Failed {
        outcome.failures.push(Failure::new(ErrorKind::NotConverged, &summary.convergence.message));
    }
    outcome.failures.extend(summary.write_errors.iter().map(|message| Failure::new(ErrorKind::System, message)));
    outcome.record_ending(summary.run.ended);
    outcome
}

fn build_overview(Summary { model, run, convergence, .. }: &Summary) -> Table {
    let mut overview = Table::from_model(model);
    let (chains, sweeps) = (pluralize(run.chains, "chain"), pluralize(run.sweeps, "sweep"));
    let burn_in =
        if run.burn_in > 0 { format!(" after a burn-in of {}", format_count(run.burn_in)) } else { String::new() };
    let ending = match run.ended {
        Ending::Finished => "",
        Ending::Precision => "; reached the precision",
        Ending::TimeLimit => "; reached the time limit",
        Ending::Interrupted => "; interrupted, so partial",
    };
    let theta = run.theta.map(|theta| format!(" at θ = {theta}")).unwrap_or_default();
    let dynamics = format!("{} dynamics{theta}", run.dynamics);
    overview.add_row("run", format!("{chains}, {sweeps}{burn_in}, {dynamics}, seed {}{ending}", run.seed));
    let ranks = if run.ranks > 1 { format!("{} ranks of ", run.ranks) } else { String::new() };
    let (threads, speed) = (ranks + &pluralize(run.threads, "thread"), format_significant(run.updates_per_ns, 3));
    let kernels = run.gpu.clone().unwrap_or_else(|| format!("{:?}", run.simd).to_lowercase());
    overview.add_row("speed", format!("{:.2} s, {speed} updates/ns, {threads}, {kernels}", run.seconds));
    overview.add_status(convergence.status, &convergence.message);
    if let Some(reason) = &run.reason {
        overview.add_row("dynamics", format!("{}: {reason}", run.dynamics));
    }
    overview.add_elimination(run.elimination);
    let tempering = convergence.diagnostics.as_ref().and_then(|diagnostics| diagnostics.tempering.as_ref());
    if let Some((temperatures, tempering)) = run.temperatures.as_ref().zip(tempering) {
        let (rung_count, max_temperature) =
            (temperatures.len(), format_significant(temperatures[temperatures.len() - 1], 3));
        let min_swap_rate = format_significant(100.0 * tempering.swap_rates.iter().copied().fold(1.0, f64::min), 2);
        let round_trips = format_significant(tempering.round_trips, 3);
        let swaps = format!("at least {min_swap_rate}% of swaps made, {round_trips} round trips a chain");
        overview.add_row("ladder", format!("{rung_count} temperatures up to {max_temperature}, {swaps}"));
    }
    if let Some(coupling) = &convergence.coupling {
        overview.add_row("coupling", describe_coupling(coupling));
    }
    overview
}

fn describe_coupling(CouplingSummary { horizon, pilot }: &CouplingSummary) -> String {
    let Some(times) = pilot.coupling_times else {
        let (percentage, sweeps) =
            (format_significant(100.0 * pilot.last_undecided(), 2), pluralize(pilot.sweeps, "sweep"));
        return format!("the bounding chains left {percentage}% of spins undecided after {sweeps}");
    };
    let horizon = horizon.map(|sweeps| format!("; horizon {}", format_count(sweeps))).unwrap_or_default();
    let [min, median, max] = [times.min, times.median, times.max].map(format_count);
    format!("the bounding chains met in {min} to {max} sweeps, median {median}{horizon}")
}

fn build_estimate_table(summary: &Summary) -> Option<Table> {
    let mut table = Table::with_header(["estimate", "mean ± standard error", "effective samples"]);
    for (name, estimate) in summary.estimates.as_ref()?.iter() {
        let Some(estimate) = estimate else { continue };
        let ess = estimate.ess.map(|ess| format_count(ess.round() as u64)).unwrap_or_default();
        table.rows.push(vec![name.into(), format_estimate(estimate.mean, estimate.stderr), ess]);
    }
    Some(table)
}
