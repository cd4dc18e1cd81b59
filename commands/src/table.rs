//! Plain-text tables, and the formatting of their numbers.

use std::fmt;

use heatbath_engine::{Couplings, EliminationSummary, ModelSummary, Status};
use heatbath_plot::format_significant;
use unicode_width::UnicodeWidthStr;

/// Rows of text in aligned columns.
#[derive(Default)]
pub struct Table {
    /// Empty in an overview, whose rows are each a name and a value.
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn with_header(header: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// An overview with rows for the input file, the graph and the model.
    pub fn from_model(model: &ModelSummary) -> Self {
        let mut table = Self::from_graph(model);
        let signs = match model.couplings {
            Couplings::Mixed => "couplings of mixed sign".into(),
            Couplings::Zero => "no interaction".into(),
            signs => signs.to_string(),
        };
        let weighted = if model.weighted { " times the weights" } else { "" };
        let mut parts = vec![format!("{signs}, K = {}{weighted}", format_significant(model.coupling, 6))];
        parts.push(format!("T = {}", format_significant(model.temperature, 6)));
        parts.push(
            model
                .field
                .map_or("a field for each vertex".into(), |field| format!("h = {}", format_significant(field, 6))),
        );
        parts.extend((model.pins > 0).then(|| format!("{} pinned", format_count(model.pins))));
        parts.extend(model.delta.map(|delta| format!("δ = {}", format_significant(delta, 3))));
        table.add_row("model", parts.join(", "));
        table
    }

    /// An overview with rows for the input file and the graph.
    pub fn from_graph(model: &ModelSummary) -> Self {
        let mut table = Self::default();
        if let Some(read) = &model.read {
            table.add_row("read", read);
        }
        let (vertices, edges) = (pluralize(model.vertices, "vertex"), pluralize(model.edges, "edge"));
        table.add_row("graph", format!("{vertices}, {edges}, maximum degree {}", format_count(model.max_degree)));
        table
    }

    /// Adds the convergence status. The reason for a failure is reported as an error instead.
    pub fn add_status(&mut self, status: Status, reason: &str) {
        let value = if status == Status::Failed { status.to_string() } else { format!("{status}: {reason}") };
        self.add_row("status", value);
    }

    /// Adds what variable elimination solved, if anything.
    pub fn add_elimination(&mut self, elimination: Option<EliminationSummary>) {
        if let Some(EliminationSummary { vertices, width }) = elimination {
            self.add_row("eliminated", format!("{}, induced width {width}", pluralize(vertices, "vertex")));
        }
    }

    pub fn add_row(&mut self, name: &str, value: impl fmt::Display) {
        self.rows.push(vec![name.into(), value.to_string()]);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let raw_rows = std::iter::once(&self.header).filter(|header| !header.is_empty()).chain(&self.rows);
        let rows: Vec<Vec<String>> =
            raw_rows.map(|row| row.iter().map(|cell| escape_control_characters(cell)).collect()).collect();
        let measure_width =
            |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.width()).max();
        let widths: Vec<usize> = (0..).map_while(measure_width).collect();
        for row in &rows {
            let pad = |(cell, width): (&String, &usize)| cell.clone() + &" ".repeat(width + 2 - cell.width());
            writeln!(formatter, "{}", row.iter().zip(&widths).map(pad).collect::<String>().trim_end())?;
        }
        Ok(())
    }
}

/// Escapes the control characters in `text`, so that a label from a file cannot inject terminal escape sequences.
pub fn escape_control_characters(text: &str) -> String {
    text.chars().map(|c| if c.is_control() && c != '\t' { c.escape_default().to_string() } else { c.into() }).collect()
}

/// Formats an integer with thousands separators.
pub fn format_count(number: impl TryInto<u64>) -> String {
    indicatif::HumanCount(number.try_into().unwrap_or(u64::MAX)).to_string()
}

/// Formats a count with `noun` in the singular or plural.
pub fn pluralize(number: impl TryInto<u64>, noun: &str) -> String {
    match format_count(number) {
        count if count == "1" => format!("1 {noun}"),
        count if noun == "vertex" => format!("{count} vertices"),
        count => format!("{count} {noun}s"),
    }
}

/// Formats a mean and its standard error, both rounded at the error's second significant digit.
pub fn format_estimate(mean: f64, stderr: Option<f64>) -> String {
    match stderr {
        Some(error) if (1e-9..1e6).contains(&error) && mean.abs() < 1e9 => {
            let decimals = (1.0 - error.log10().floor()).max(0.0) as usize;
            format!("{mean:.decimals$} ± {error:.decimals$}")
        }
        Some(error) => {
            let digits = ((mean.abs() / error).log10().ceil() + 2.0).clamp(2.0, 12.0);
            format!("{} ± {}", format_significant(mean, digits as usize), format_significant(error, 2))
        }
        None => format_significant(mean, 6),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_shows_the_digits_that_its_error_allows() {
        assert_eq!(format_estimate(-0.123_456_7, Some(0.000_234)), "-0.12346 ± 0.00023");
        assert_eq!(format_estimate(1234.56, Some(78.9)), "1235 ± 79");
        assert_eq!(format_estimate(-3.001_234_5e12, Some(4.4e8)), "-3.00123e12 ± 4.4e8");
        assert_eq!([1.0, 0.0].map(|mean| format_estimate(mean, Some(0.0))), ["1 ± 0", "0 ± 0"]);
    }

    #[test]
    fn columns_are_aligned_and_control_characters_escaped() {
        let mut table = Table::with_header(["δ", "b"]);
        table.add_row("long", "\u{1b}[2J");
        assert_eq!(table.to_string(), "δ     b\nlong  \\u{1b}[2J\n");
    }
}
