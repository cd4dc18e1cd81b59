//! Renders results as Markdown, and regenerates the marked sections of pages.

mod details;
mod plots;
mod summaries;
pub mod table;

use std::path::Path;

use heatbath_engine::Result;

use crate::files::{self, file_error};
use crate::results::Results;

/// A section's name in a marker, its heading, and its renderer.
type Section = (&'static str, &'static str, fn(&Results) -> String);

const SECTIONS: [Section; 8] = [
    ("machine", "Machine", summaries::render_machine),
    ("efficiency", "Effective samples per second", summaries::render_efficiency),
    ("headline", "Updates per nanosecond", summaries::render_headline),
    ("peers", "Each peer's fastest configuration, in updates per nanosecond", summaries::render_peers),
    ("samples", "Samples per second", summaries::render_samples),
    ("variations", "Variations", summaries::render_variations),
    ("gpu", "On a GPU", summaries::render_gpu),
    ("limits", "Hardware limits, in updates per nanosecond", details::render_limits),
];

const START_MARKER: &str = "<!-- heatbath-bench ";
const END_MARKER: &str = "<!-- end -->";

/// Every non-empty section under its heading, then the table of all rows, which pages cannot embed.
pub fn render_markdown(results: &Results) -> String {
    let sections = SECTIONS.iter().map(|(_, heading, write)| (*heading, write(results)));
    let sections = sections.chain([("All rows", details::render_rows(results))]).filter(|(_, text)| !text.is_empty());
    sections.map(|(heading, text)| format!("## {heading}\n\n{text}")).collect::<Vec<_>>().join("\n")
}

/// Replaces the text between each line `<!-- heatbath-bench FILE SECTION -->` of `page` and the next `<!-- end -->`.
/// FILE is a saved result, relative to the page. The section `plots` also writes its charts next to that file.
pub fn render_page(page: &Path) -> Result<()> {
    let (text, mut rendered) = (files::read_text(page)?, String::new());
    let (mut lines, mut has_marker) = (text.split_inclusive('\n').zip(1..), false);
    while let Some((line, number)) = lines.next() {
        rendered += line;
        let Some(marker) = line.strip_prefix(START_MARKER) else { continue };
        let line_error = |message: &str| file_error(page, format!("line {number}: {message}"));
        let words = marker.trim_end().strip_suffix("-->").and_then(|words| words.trim().rsplit_once(' '));
        let (file, name) = words.ok_or_else(|| line_error("expected <!-- heatbath-bench FILE SECTION -->"))?;
        let end_line = lines.find(|(line, _)| line.trim_end() == END_MARKER || line.starts_with(START_MARKER));
        let end_line = end_line.filter(|(line, _)| !line.starts_with(START_MARKER));
        let (end_line, _) = end_line.ok_or_else(|| line_error(&format!("this marker has no {END_MARKER}")))?;
        let results = Results::read(&page.with_file_name("").join(file))?;
        let section = match SECTIONS.iter().find(|section| section.0 == name) {
            Some((.., write)) => write(&results),
            None if name == "plots" => write_plots(&results, page, Path::new(file))?,
            None => {
                let names = SECTIONS.map(|section| section.0).join(", ");
                return Err(line_error(&format!("unknown section `{name}`; expected {names} or plots")));
            }
        };
        rendered += &format!("\n{section}\n{end_line}");
        has_marker = true;
    }
    if !has_marker {
        return Err(file_error(page, format!("no line begins with the marker `{START_MARKER}`")));
    }
    files::write_text(page, &rendered)
}

/// Writes the charts of the result in `file`, and returns their Markdown image links.
fn write_plots(results: &Results, page: &Path, file: &Path) -> Result<String> {
    let write_plot = |(name, chart): (&str, heatbath_plot::Chart)| {
        let svg_path = file.with_extension(format!("{name}.svg"));
        files::write_text(&page.with_file_name("").join(&svg_path), chart.to_figure().svg())?;
        Ok(format!("![{}](<{}>)\n", chart.title, svg_path.display()))
    };
    plots::build_charts(results).into_iter().map(write_plot).collect()
}
