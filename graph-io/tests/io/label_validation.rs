//! Text that is not a vertex is rejected, and similar valid edge lists are read.

use heatbath_graph_io::{Format, ReadOptions};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use crate::{assert_read, assert_rejected, load, load_with};

/// Rows that open with 1 to `rows`.
fn build_numbered_rows(rows: usize, mut rest: impl FnMut(usize) -> [usize; 2]) -> String {
    (1..=rows).map(|row| (row, rest(row))).map(|(row, [a, b])| format!("{row} {a} {b}\n")).collect()
}

#[track_caller]
fn assert_requires_format(text: &str, cause: &str) {
    assert_rejected(&[(text, cause), (text, "--format edge-list")]);
    let explicit = ReadOptions { format: Some(Format::EdgeList), unweighted: true, ..Default::default() };
    assert!(load_with(text, explicit).is_ok());
}

#[test]
fn contacts_at_numbered_steps_are_rejected() {
    let mut rng = Pcg64Mcg::new(1);
    let text = build_numbered_rows(1000, |_| {
        let u = rng.random_range(0..40);
        [u, (u + rng.random_range(1..40)) % 40]
    });
    assert_rejected(&[(&text, "line 1: the first column looks like times"), (&text, "`--columns 2,3`")]);
    assert_eq!(load(&format!("step source target\n{text}")).graph.vertex_count(), 40);
}

#[test]
fn lists_of_two_neighbours_are_rejected_where_they_close_cycles() {
    for side in [4, 5, 30] {
        let torus = build_numbered_rows(side * side, |k| {
            [(k - 1) / side * side + k % side + 1, (k - 1 + side) % (side * side) + 1]
        });
        assert_requires_format(&torus, "adjacency list");
    }
    let mut rng = Pcg64Mcg::new(1);
    let points: Vec<[f64; 2]> = (0..300).map(|_| rng.random()).collect();
    let nearest = build_numbered_rows(300, |k| {
        let distance = |&j: &usize| (points[j - 1][0] - points[k - 1][0]).hypot(points[j - 1][1] - points[k - 1][1]);
        let mut others: Vec<_> = (1..=300).collect();
        others.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        [others[1], others[2]]
    });
    assert_requires_format(&nearest, "adjacency list");
    assert_requires_format("4\n0 1 3\n1 0 2\n2 1 3\n3 2 0\n", "adjacency list");
    assert_rejected(&[("1: 2 3\n2: 4 5\n", "adjacency list")]);
}

#[test]
fn weighted_paths_rings_and_trees_are_read() {
    let mut rng = Pcg64Mcg::new(1);
    let mut lists = vec![
        build_numbered_rows(500, |k| [k + 1, k + 2]),
        build_numbered_rows(500, |k| [k + 1, k]),
        build_numbered_rows(500, |k| [1000 + k % 3, 1000 + (k + 1) % 3]),
    ];
    for rows in [8, 16, 20, 50, 500] {
        for max_weight in [3, 10, rows].repeat(10) {
            let mut ranks: Vec<_> = (1..=rows).collect();
            ranks.shuffle(&mut rng);
            lists.extend([
                build_numbered_rows(rows, |k| [k + 1, rng.random_range(1..=max_weight)]),
                build_numbered_rows(rows, |k| [k % rows + 1, rng.random_range(1..=max_weight)]),
                build_numbered_rows(rows, |k| [k % rows + 1, ranks[k - 1]]),
                build_numbered_rows(rows, |k| [rng.random_range(0..k), rng.random_range(1..=max_weight)]),
                build_numbered_rows(rows, |k| {
                    [rng.random_range(0..k.min(max_weight)), rng.random_range(1..=max_weight)]
                }),
            ]);
        }
    }
    for text in lists {
        assert_eq!(load(&text).graph.edge_count(), text.lines().count(), "{text}");
    }
}

#[test]
fn arrows_rules_margins_and_comments_change_nothing() {
    let texts = [
        "1 -> 2 0.5\n2 -> 3 -2\n",
        "1 - 2 0.5\n2 - 3 -2\n",
        "| from | to | weight |\n|:--|--:|---|\n| 1 | 2 | 0.5 |\n| 2 | 3 | -2 |\n",
        "ego alter tie\n--- ----- ---\n1 2 0.5\n2 3 -2\n",
        "   source  target  weight\n0       1       2     0.5\n1       2       3    -2.0\n",
        ",,1,2,0.5\n,,2,3,-2\n",
        "1,2,0.5 # first, and weak\n2,3,-2\n",
        "1 2 0.5\n\u{feff}2 3\u{200b} -2\n",
        "(measured in spring 2020)\n1 2 0.5\n2 3 -2\n",
        "Quelle;Ziel;Gewicht\n1;2;0,5\n2;3;-2\n",
    ];
    assert_read(&texts.map(|text| (text, "1-2:0.5 2-3:-2")));
    assert_read(&[("nodes: 3\nedges: 2\n1 2\n2 3\n", "1-2 2-3"), ("a -- b\nb -- c\n", "a-b b-c")]);
}

#[test]
fn what_is_not_a_vertex_is_rejected() {
    assert_rejected(&[
        ("1,2\n2,NA\n3,NA\n", "line 2: `NA` is a missing value"),
        ("\"a\",\"b\"\n\"b\",NA\n", "line 2: `NA` is a missing value"),
        ("1,2,3\n#REF!,3,1\n3,4,1\n", "line 2: `#REF!` is a missing value"),
        ("a,b\nb,#N/A\n", "line 2: `#N/A` is a missing value"),
        ("source,target\n1,2\nsource,target\n2,3\n", "line 3: the header is repeated"),
        ("from,to\na,b\nfrom,to\nb,c\n", "line 3: the header is repeated"),
        ("1, 2 0.5\n2, 3 1\n", "line 1: expected a vertex, found `2 0.5`"),
        ("1 2: 0.5\n2 3: 1\n", "found `2:`"),
        ("e 1 2\ne 2 3\n", "`e` seems to mark each row"),
        ("1 pp 2\n2 pd 3\n", "`pp` seems to mark each row"),
        ("{1, 2}\n{2, 3}\n", "brackets"),
        ("(1, 2, 5)\n(2, 3, 7)\n", "brackets"),
        ("[(1, 2), (2, 3)]\n", "brackets"),
        ("graph G {\n1 -- 2;\n}\n", "DOT"),
        ("1.23457E+11,5\n1.23457E+11,6\n", "a spreadsheet has rounded"),
        ("New York  Boston  2\nBoston  Salem  3\n", "line 1: the row `New York Boston 2` has 4 cells"),
        ("1 2;\n2 3;\n", "with `;` between them"),
        ("1,,2\n2,,3\n", "does not name two vertices"),
    ]);
    assert!(load("1 2\n2 3\n3 l\n").report.to_string().contains("`l` is a vertex"));
    let latin1 = load_with(b"a b\nb Zo\xeb\n", ReadOptions::default()).unwrap_err();
    assert!(latin1.to_string().contains("line 2"), "{latin1}");
}

#[test]
fn unusual_labels_are_vertices() {
    assert_read(&[
        ("EU,NA\nNA,SA\n", "EU-NA NA-SA"),
        ("\"EU\",\"NA\"\n", "EU-NA"),
        ("0 0;0 1\n0 1;1 1\n", "0 0-0 1 0 1-1 1"),
        ("source,target\n1,123 45\n", "1-123 45"),
        ("hub 1 5\nhub 2 7\n", "hub-1:5 hub-2:7"),
        ("graph theory {}\n", "graph-theory"),
        ("a,Flat #5\n", "a-Flat #5"),
    ]);
}
