//! The command `analyze --influence`.

use std::path::PathBuf;

use heatbath_engine::{Error, ErrorKind, InfluenceOptions, InfluenceRow, ItemEstimates, Model, Status};
use heatbath_graph_io::OutputFile;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::job::Context;
use crate::outcome::Outcome;
use crate::table::{Table, format_estimate, pluralize};

/// The maximum numbers of entries of the row in the table and in the JSON.
const MAX_TABLE_ENTRIES: usize = 10;
const MAX_JSON_ENTRIES: usize = 100;

/// The options of `analyze --influence`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Influence"))]
pub struct Influence {
    /// Estimate this vertex's influence on every other, on a graph of any size
    #[serde(rename = "influence")]
    #[cfg_attr(feature = "clap", arg(long = "influence", value_name = "VERTEX", allow_negative_numbers = true))]
    pub vertex: Option<String>,
    /// Write the whole row of influences, with errors, to a CSV file
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub save_influence: Option<PathBuf>,
    /// The other options.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub options: InfluenceOptions,
}

impl Influence {
    pub(super) fn validate(&self) -> heatbath_engine::Result<()> {
        let name = self.options.sweeps.map(|_| "sweeps").or(self.save_influence.as_ref().map(|_| "save-influence"));
        if let Some(name) = name.filter(|_| self.vertex.is_none()) {
            return Err(Error::InvalidOption { name, requirement: "needs `--influence`, which names a vertex".into() });
        }
        self.options.validate()
    }

    /// Adds the row of `vertex` to the outcome of `analyze`, if `vertex` is set.
    pub(super) fn extend_outcome(&self, outcome: &mut Outcome, model: &Model, context: Context) -> Result<()> {
        let Some(label) = &self.vertex else { return Ok(()) };
        let vertex = model.labels().index(label.trim()).ok_or_else(|| {
            let first = model.labels().label(0);
            Failure::bad_input(format!("`--influence`: the graph has no vertex `{label}`; its first is `{first}`"))
        })?;
        let file = self.save_influence.as_ref().map(OutputFile::create).transpose()?;
        let estimate = heatbath_engine::influence(model, vertex, &self.options, context.monitor)?;
        outcome.presentation.table_columns = &["delta", "abs_sum"];
        outcome.summary["influence"] = json!(estimate);
        outcome.summary["influence"]["vertex"] = json!(label);
        outcome.record_ending(estimate.run.ended);
        if estimate.status == Status::Failed {
            outcome.failures.push(Failure::new(ErrorKind::NotConverged, InfluenceRow::describe_failure(label)));
        }
        let Some((row, sum)) = estimate.row.as_ref().zip(estimate.abs_sum) else { return Ok(()) };
        outcome.failures.extend(file.and_then(|file| estimate.save(file, model).err()).map(Failure::from));

        let (mut overview, run) = (Table::default(), &estimate.run);
        let (pairs, sweeps) = (pluralize(run.chains, "pair"), pluralize(run.sweeps, "sweep"));
        let sum = format_estimate(sum.mean, sum.stderr);
        overview.add_row("influence", format!("of vertex {label}: Σ |Ψinf| = {sum}"));
        let method = if run.chains == 0 {
            "variable elimination".into()
        } else {
            format!("{pairs} of chains, {sweeps}, seed {}", run.seed)
        };
        overview.add_row("run", format!("{method}; status {}", estimate.status));
        let mut table = Table::with_header(["most influenced", "influence ± standard error"]);
        let mut entries = Vec::new();
        for vertex in find_largest_entries(row) {
            let (label, mean) = (model.labels().label(vertex as u32).to_string(), row.mean[vertex]);
            let stderr = row.stderr.as_ref().map(|errors| errors[vertex]);
            table.add_row(&label, format_estimate(mean, stderr));
            entries.push(json!({ "vertex": label, "mean": mean, "stderr": stderr }));
        }
        table.rows.truncate(MAX_TABLE_ENTRIES);
        outcome.summary["influence"]["strongest"] = entries.into();
        outcome.presentation.tables.extend([overview, table]);
        Ok(())
    }
}

/// The vertices of the largest entries, largest first.
fn find_largest_entries(row: &ItemEstimates) -> Vec<usize> {
    let mut vertices: Vec<usize> = (0..row.mean.len()).filter(|&vertex| row.mean[vertex] != 0.0).collect();
    vertices.sort_by(|&a, &b| row.mean[b].abs().total_cmp(&row.mean[a].abs()));
    vertices.truncate(MAX_JSON_ENTRIES);
    vertices
}
