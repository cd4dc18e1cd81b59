//! Detection: options win, comments change nothing, and no row is dropped or misread silently.

use heatbath_graph_io::ReadOptions;

use crate::graph_formats::SAMPLES;
use crate::{assert_outcomes, format_graph, load, load_with, parse_options};

#[test]
fn a_comment_never_changes_the_result() {
    let comments = [
        "# edges: one per row",
        "# Nodes: 2 Edges: 1",
        "# source target weight",
        "% sym links only",
        "# bip graph",
        "# the vartype: unknown",
        "# MatrixMarket export",
        "# data from a to b",
        "#prose only",
    ];
    let others =
        ["4 2\n1 2 0.5\n2 3 -1\n", "0 2 0\n2 0 1\n0 1 0\n", "from,to\na,b\n", "a b\nb c\n", "% bip unweighted\n1 1\n"];
    for text in SAMPLES[..5].iter().map(|sample| sample.1).chain(others) {
        let expected = load(text);
        for commented in
            comments.iter().flat_map(|comment| [format!("{comment}\n{text}"), format!("{text}{comment}\n")])
        {
            let actual = load(&commented);
            assert_eq!((actual.report.format, &actual.graph), (expected.report.format, &expected.graph), "{commented}");
        }
    }
}

#[test]
fn a_long_block_of_comments_keeps_its_signatures_and_header() {
    let block = "# a remark\r\n".repeat(100_000);
    assert_outcomes(&[
        (&format!("# vartype=SPIN\n{block}0 1 2\n"), "", "0-1:-2"),
        (&format!("% bip unweighted\n{block}1 1\n"), "", "1-2"),
        (&format!("{block}# source,target,weight\n0,1,2\n1,2,0.5\n"), "", "0-1:2 1-2:0.5"),
        (&format!("{block}3 1\n1 2 0.5\n"), "", "1-2:0.5 3"),
        (&format!("#a,b,1\n{block}b,c,0.5\n"), "", "error: line 1: `#a` may start a comment"),
        (&format!("{block}(0, 1) 2\n"), "", "error: line 100001"),
    ]);
}

#[test]
fn rows_that_start_with_a_comment_mark_are_not_dropped() {
    let late = (0..300).map(|row| format!("u{row} v\n")).collect::<String>() + "#tag v\nv #tag\n";
    assert_eq!(load(&late).report.edges_merged, 1);
    assert_outcomes(&[
        ("source,target,weight\n#a,b,1\nb,c,0.5\n", "", "#a-b b-c:0.5"),
        ("source,target,calls\n#a,b,2\n#c,b,3\n", "", "#a-b:2 b-#c:3"),
        ("source,target\n%a,b\n//c,b\n# a note, in prose\n", "", "%a-b b-//c"),
        ("source target weight\n#a b 1\nb c 0.5\n", "", "#a-b b-c:0.5"),
        ("source,target\n#a,1\nb,2\n", "", "#a-1 b-2"),
        ("#a,b\n#c,b\n", "", "#a-b b-#c"),
        (",#a,b\n#a,0,2\nb,2,0\n", "", "#a-b:2"),
        ("#source,target,weight\na,b,2\n", "", "a-b:2"),
        ("1 2\n#2 9\n2 3\n", "", "1-2 2-3"),
        ("a b 1\n#a c 2\nb c 3\n", "", "a-b b-c:3"),
        ("u v w\n1 2 1\n#1 3 2\n", "", "1-2"),
        ("source,target,weight\n#a,b,NaN\nb,c,1\n", "", "error: line 2: expected a finite number"),
        ("#a,b,1\nb,c,0.5\n", "", "error: line 1: `#a` may start a comment or be a vertex"),
        ("source,target,weight\na,b,1\n#a,c,2\n", "", "error: line 3: `#a` may start a comment"),
    ]);
    for (text, note) in [
        ("1 2\n#2 9\n2 3\n", "`#2 9` is a comment"),
        ("source target\n#a b\nc d\n", "`#a b` is a comment"),
        ("source,target,weight\n# a,b,1\nb,c,0.5\n", "`# a b 1` is a comment"),
        ("source,target\na,b\n#end,of\n", "`#end of` is an edge"),
    ] {
        assert!(load(text).report.to_string().contains(note), "{text:?}: {}", load(text).report);
    }
}

#[test]
fn headers_are_not_data_and_data_is_not_a_header() {
    assert_outcomes(&[
        ("0,1,2\na,b,0.5\nb,c,-0.25\n", "", "a-b:0.5 b-c:-0.25"),
        ("0,1\na,b\nb,c\n", "", "a-b b-c"),
        ("0,1,2\n0.0,1.0,0.5\n1.0,2.0,3.0\n", "", "0-1:0.5 1-2:3"),
        (",0,1,2\n0,a,b,0.5\n1,b,c,2\n", "", "a-b:0.5 b-c:2"),
        ("0,1,2\n5,6,0.5\n6,7,1.0\n", "", "error: pandas' header or an edge"),
        ("0,1,2\n5,6,0.5\n", "--format edge-list", "0-1:2 5-6:0.5"),
        ("0,1,2\n0,1,1\n1,2,3\n", "--energy", "error: pandas' header or an edge"),
        ("My graph\n0,1,2\n5,6,1\n6,7,-1\n7,8,1\n", "", "error: pandas' header or an edge"),
        ("My graph\n0,1,2\na,b,0.5\nb,c,-0.25\n", "", "a-b:0.5 b-c:-0.25"),
        ("0,1,2\n5,6,1\n6,7,3\n7,8,2\n", "", "error: pandas' header or an edge"),
        ("0,1\n5,6\n6,7\n7,8\n", "", "error: pandas' header or an edge"),
        ("0,1,2\n1,2,1\n2,3,3\n3,4,2\n", "", "0-1:2 1-2 2-3:3 3-4:2"),
        ("0,1\n2,3\n4,5\n6,7\n", "", "0-1 2-3 4-5 6-7"),
        ("p,q,r\n0,1,2\n1,2,0.5\n", "", "0-1:2 1-2:0.5"),
        ("J01 = -1\nJ12 = 2\n", "", "error: assignments"),
        ("0,1\n1,2\n2,3\n", "", "0-1 1-2 2-3"),
        ("0,1\na,1\n", "", "0-1 1-a"),
        ("a,b,1\nsource,target,weight\nb,c,2\n", "", "error: line 1: the edge `a b 1` is above the header"),
    ]);
    assert!(load("0,1,2\n1,2,3\n").report.to_string().contains("not as pandas' header"));
    assert!(load("person,friend\na,b\nb,c\n").report.to_string().contains("`person friend`, is read as an edge"));
}

#[test]
fn a_first_edge_without_a_weight_is_not_a_header() {
    for weight in ["NA", "nan", "None", "inf", "#DIV/0!", "?", ""] {
        assert_outcomes(&[(&format!("x,y,{weight}\nb,c,1\nc,d,2\n"), "", "error: line 1")]);
    }
    assert_outcomes(&[
        ("gene1,gene2,\na,b,1\nb,c,2\n", "", "a-b b-c:2"),
        ("Edges - weighted\n1 2 1\n2 3 2\n3 4 1\n", "", "1-2 2-3:2 3-4"),
        ("Spin chain\nb c 1\n", "", "b-c"),
        ("Exported,today,\n1,2,1\n", "", "1-2"),
    ]);
}

#[test]
fn an_invalid_entry_of_a_matrix_is_named() {
    let message = "expected a finite number as the entry, found `x`";
    for (text, line) in [
        ("0 1 x\n1 0 2\n3 2 0\n", 1),
        ("x 1 3\n1 0 2\n3 2 0\n", 1),
        ("0 0.5 3\nx 0 2\n3 2 0\n", 2),
        ("0 1 0 x\n1 0 1 x\n0 1 0 1\nx x 1 0\n", 1),
        ("1 2 3 4 5\n6 7 8 9 1\n2 3 4 5 x\n7 8 9 1 2\n3 4 5 6 7\n", 3),
    ] {
        assert_outcomes(&[(text, "", &format!("error: line {line}: {message}"))]);
    }
    assert_outcomes(&[
        ("-1 1 0\n1 nan 2\n0 2 -1\n", "--energy", "error: line 2: expected a finite number as the entry"),
        ("1 hub 5\n1 2 7\n2 3 1\n", "", "1-hub:5 1-2:7 2-3"),
        ("s 0 1\n0 1 2\n1 2 1\n", "", "s-0 0-1:2 1-2"),
    ]);
}

#[test]
fn numeric_labels_that_may_be_entries_are_rejected() {
    let both = "error: line 1: the first row and column may be labels or entries; for 3 labelled vertices";
    let labelled = "10-20:4 10-30:5 20-30:6";
    for blank in ["-", "NA", "nan", ""] {
        let cases = [
            ("_,10,20,30\n10,_,4,5\n20,4,_,6\n30,5,6,_\n", both),
            ("_,3,1,2\n3,_,4,5\n1,4,_,6\n2,5,6,_\n", both),
            ("_,0.2,0.5\n0.2,_,0.3\n0.5,0.3,_\n", "error: for 3 unlabelled vertices"),
            ("id,10,20,30\n10,_,4,5\n20,4,_,6\n30,5,6,_\n", labelled),
            ("_,10,20,30\n10,_,4,5\n20,_,_,6\n30,_,_,_\n", labelled),
            ("_,10,20,30\n10,_,_,_\n20,4,_,_\n30,5,6,_\n", labelled),
            ("_,1,2,3\n1,_,4,5\n2,4,_,6\n3,5,6,_\n", "1-2:4 1-3:5 2-3:6"),
            ("_,0,1\n0,_,5\n1,5,_\n", "0-1:5"),
        ];
        for (text, expected) in cases {
            assert_outcomes(&[(&text.replace('_', blank), "", expected)]);
        }
    }
    assert_outcomes(&[
        ("0,10,20,30\n10,0,4,5\n20,4,0,6\n30,5,6,0\n", "", "0-1:10 0-2:20 0-3:30 1-2:4 1-3:5 2-3:6"),
        (",10,20,30\n10,NA,4,5\n20,4,NA,6\n30,5,6,NA\n", "", labelled),
        (",0.5,0.25,0.1\n0.5,0,1,2\n0.25,1,0,3\n0.1,2,3,0\n", "", "0.5-0.25 0.5-0.1:2 0.25-0.1:3"),
        (",1.2,1.10,2.1\n1.2,0,1,0\n1.10,1,0,3\n2.1,0,3,0\n", "", "1.2-1.10 1.10-2.1:3"),
        ("nan 1 0 0\n1 nan 2 0\n0 2 nan 3\n0 0 3 nan\n", "", "0-1 1-2:2 2-3:3"),
    ]);
}

#[test]
fn small_square_tables_are_certain_or_name_both_readings() {
    let both = "error: `--format matrix` or `--format edge-list`";
    assert_outcomes(&[
        ("1 1\n1 0\n", "--self-loops field", both),
        ("-1 2\n0 -1\n", "", both),
        ("1 2 0\n0 1 2\n0 0 1\n", "--energy", both),
        ("1 2 3\n2 1 4\n3 4 1\n", "--self-loops drop", both),
        ("0 1 1\n0 0 1\n1 0 0\n", "", both),
        ("1 1 2 3\n4 5 6 7\n8 9 1 2\n3 4 5 6\n", "--unweighted", both),
        ("1 2 3\n2 1 4\n3 4 1\n", "--self-loops drop --format matrix", "0-1:2 0-2:3 1-2:4"),
        ("30 -4\n7 30\n", "", "-4-30 7-30"),
        ("1 0.5\n0.5 1\n", "--self-loops drop", "0-1:0.5"),
        ("1 2 0.5\n2 3 0.5\n1 3 -1\n", "", "1-2:0.5 1-3:-1 2-3:0.5"),
        ("0,2,0\n2,0,1\n0,1,0\n", "--duplicates sum", "0-1:4 1-2:2"),
    ]);
    assert!(load("1 2 3\n4 5 6\n7 8 9\n").report.to_string().contains("`--format matrix`"));
}

#[test]
fn other_notations_are_rejected_under_any_option() {
    for text in [
        "{(0, 1): -0.75,\n (0, 2): 1.25,\n (1, 2): 0.5}\n",
        "(0, 1) -0.75\n(0, 2) 1.25\n",
        "('a', 'b') 2\n",
        "(0,1),2\n(1,2),3\n",
        "   (2,1)       -1\n   (1,2)       -1\n",
        "J[0,1] = 2\nJ[1,2] = 3\n",
        "x1*x2 3\nx2 -1\n",
        "0-1 2\n1-2 3\n",
        "0,1:0.5\n1,2:0.3\n",
        "h 0 0.5\nh 1 -0.25\nJ 0 1 -1\nJ 1 2 0.75\n",
        "(0, 0) (0, 1) 0.5\n(0, 0) (0, 2) 0.5\n",
        "(0, 0) (0, 1) {}\n(0, 0) (0, 2) {}\n",
        "0 1\n1 {'weight': 0.5}\n1 1\n2 {'weight': 2}\n2 0\n",
        "0 1\n1 {}\n1 0\n",
    ] {
        for options in ["", "--unweighted", "--energy", "--duplicates sum"] {
            let result = load_with(text, parse_options(options)).map(|loaded| format_graph(&loaded.graph));
            assert!(result.as_ref().is_err_and(|error| !error.to_string().contains("--unw")), "{text}: {result:?}");
        }
    }
    assert_outcomes(&[
        ("(0,0) (0,1) 0.5\n", "", "(0,0)-(0,1):0.5"),
        ("(0, 0)\t(0, 1)\n", "", "(0, 0)-(0, 1)"),
        ("source target\n(2,1) 5\n", "", "(2,1)-5"),
        ("a b {'coupling': 2, 'w2': 5}\n", "", "a-b:2"),
    ]);
    assert!(!load_with("a likes b\n", ReadOptions::default()).unwrap_err().to_string().contains("--unweighted"));
}

#[test]
fn matrices_may_omit_a_triangle_or_differ_by_rounding() {
    let path = "a-b b-c:0.5";
    assert_outcomes(&[
        (",a,b,c\na,,,\nb,1,,\nc,0,0.5,\n", "", path),
        (",a,b,c\na,,1,0\nb,,,0.5\nc,,,\n", "", path),
        ("\ta\tb\tc\na\t0\nb\t1\t0\nc\t0\t0.5\t0\n", "", path),
        ("a b c\na NA NA NA\nb 1 NA NA\nc 0 0.5 NA\n", "", path),
        (",a,b,c\na,,1,0\nb,1,,0.5\nc,0,0.5,\n", "", path),
        (",a,b,c\na,0,1,0\nb,1,0,0.5\nc,0,0.5\n", "", "error: line 4"),
        (",a,b,c\na,0,1\nb,1,0,0.5\nc,0,0.5,0\n", "", "error: line 2"),
        ("%%MatrixMarket matrix array real hermitian\n2 2\n0\n5E-1\n0\n", "", "1-2:0.5"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 0.3\n2 1 0.30000000000000004\n", "", "1-2:0.3"),
        ("a b 0.30000001192092896\nb a 0.30000004172325134\n", "", "a-b:0.30000001192092896"),
        ("a b 8000000\nb a 8000001\n", "", "error: different weights"),
    ]);
}

#[test]
fn bayesian_tables_must_be_conditional_distributions() {
    let network = |table| format!("BAYES 2 2 2 2 1 0 2 0 1 2 0.9 0.1 4 {table}");
    assert!(load(&network("0.2 0.8 0.667 0.334")).is_model);
    assert_outcomes(&[(&network("0.2 0.6 0.8 0.4"), "", "error: factor 1 (counting from 0) is not a conditional")]);
}
