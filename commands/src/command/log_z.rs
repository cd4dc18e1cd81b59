//! The command `log-z`.

use heatbath_engine::{ErrorKind, LogZEstimation, LogZOptions, LogZSummary, Model, ModelOptions, Status};
use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Result};
use crate::job::{Context, Job, RunCheckpoint};
use crate::outcome::Outcome;
use crate::table::{Table, format_count, format_estimate, pluralize};

/// The options of `log-z`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct LogZ {
    /// The model.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub model: ModelOptions,
    /// The other options.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub options: LogZOptions,
}

impl Job for LogZ {
    fn model(&self) -> &ModelOptions {
        &self.model
    }

    fn validate(&self) -> heatbath_engine::Result<()> {
        self.options.validate()
    }

    fn run(&self, source: &Model, context: Context) -> Result<Outcome> {
        let model = self.model.build_sampling_model(source)?;
        let mut estimation = LogZEstimation::new(&model, &self.options).monitor(context.monitor);
        if let Some(RunCheckpoint::LogZ(checkpoint)) = context.checkpoint {
            estimation = estimation.resume(checkpoint);
        }
        if let Some(network) = context.network {
            estimation = estimation.network(network.clone());
        }
        let summary = estimation.run()?;
        let tables = [build_overview(&summary)].into_iter().chain(build_estimate_table(&summary)).collect();
        let mut outcome = Outcome::new(&summary, tables, &["log_z", "log_z_activity"]);
        outcome.warnings.clone_from(&summary.convergence.warnings);
        if summary.convergence.status == Status::Failed {
            outcome.failures.push(Failure::new(ErrorKind::NotConverged, &summary.convergence.message));
        }
        outcome.failures.extend(summary.write_errors.iter().map(|message| Failure::new(ErrorKind::System, message)));
        outcome.record_ending(summary.run.ended);
        Ok(outcome)
    }
}

fn build_overview(LogZSummary { model, run, convergence, .. }: &LogZSummary) -> Table {
    let mut overview = Table::from_model(model);
    let (chains, sweeps) = (pluralize(run.chains, "chain"), pluralize(run.sweeps, "sweep"));
    let cooling = format!("cooled through {} temperatures in {sweeps}", format_count(run.temperatures));
    let ranks = if run.ranks > 1 { format!(" on {} ranks", run.ranks) } else { String::new() };
    let annealing = if run.chains > 0 { format!("{chains} {cooling}, seed {}, ", run.seed) } else { String::new() };
    overview.add_row("run", format!("{annealing}{:.2} s{ranks}", run.seconds));
    overview.add_elimination(run.elimination);
    overview.add_status(convergence.status, &convergence.message);
    overview
}

fn build_estimate_table(summary: &LogZSummary) -> Option<Table> {
    let estimates = summary.estimates?;
    let mut table = Table::with_header(["estimate", "mean ± standard error", "meaning"]);
    for (name, estimate, meaning) in [
        ("log_z", estimates.log_z, "ln Z, for spins ±1"),
        ("log_z_activity", estimates.log_z_activity, "ln Z of the paper, in the activities β and λ"),
    ] {
        table.rows.push(vec![name.into(), format_estimate(estimate.mean, estimate.stderr), meaning.into()]);
    }
    Some(table)
}
