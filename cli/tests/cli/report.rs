//! Report pages and SVG files.

use crate::TestDirectory;

/// Asserts that a page is self-contained, and returns its number of figures.
fn count_figures(page: &str) -> usize {
    assert!(page.starts_with("<!DOCTYPE html>") && page.ends_with("</html>"));
    assert!(["<script", "<img", "<link", "href=", "url("].iter().all(|reference| !page.contains(reference)));
    page.matches("<svg").count()
}

#[test]
fn a_report_on_a_lattice_has_its_plots_and_changes_no_estimate() {
    let directory = TestDirectory::new();
    let line = "sample grid:3x5 --coupling 0.1 --field -30 --pin 7=+1 --chains 600 --sweeps 40 --start cftp --seed 1";
    assert_eq!(directory.json(&format!("{line} --report r.html"))["estimates"], directory.json(line)["estimates"]);
    let page = directory.read("r.html");
    assert_eq!(count_figures(&page), 6);
    assert!(page.contains(r#"d="M2 1.5h1""#), "only the pinned spin, in row 1 and column 2, is +1");
}

#[test]
fn a_report_on_mix_has_the_coupling_curve() {
    let directory = TestDirectory::new();
    directory.json("mix torus:4x4 --coupling 0.1 --runs 200 --seed 1 --report r.html");
    let page = directory.read("r.html");
    assert!(count_figures(&page) == 1 && page.contains("share of runs not coupled"));
}

#[test]
fn a_scan_draws_a_curve_for_each_size_and_keeps_labels_as_text() {
    let directory = TestDirectory::new();
    let config = "title = '<script>'\nL = [4, 6]\nmodel = 'torus:{L}x{L}'\ntemperature = [4, 5, 6]\n\
        chains = 64\nsweeps = 20\nseed = 1\n[[case]]\nlabel = '<img>'\n";
    directory.write("scan.toml", config).json("run scan.toml --report r.html --save-plots plots");
    let page = directory.read("r.html");
    assert!(count_figures(&page) >= 7 && page.contains("&lt;script&gt;"));
    let svg = directory.read("plots/binder.svg");
    assert!(page.contains(&svg) && svg.contains("L = 4, &lt;img&gt;") && svg.contains("L = 6, &lt;img&gt;"));
    assert_eq!(svg.matches("<circle").count(), 6);
}

#[test]
fn a_plot_of_an_unknown_column_preserves_the_rows_and_other_plots() {
    let directory = TestDirectory::new();
    let config = "model = 'torus:4x4'\ntemperature = [4, 5]\nchains = 64\nsweeps = 20\nseed = 1\n\
        [[plot]]\ny = 'entropy'\n[[plot]]\ny = 'energy'\n";
    directory.write("scan.toml", config);
    let finished = directory.run("run scan.toml --json --report r.html").assert_exit(2, &["entropy", "specific_heat"]);
    assert!(finished.json()["rows"][1]["energy"].is_number());
    assert_eq!(count_figures(&directory.read("r.html")), 1);
}
