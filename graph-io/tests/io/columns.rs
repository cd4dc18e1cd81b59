//! `--columns` selects an edge list's columns and overrides their detection.

use heatbath_graph_io::{Arrays, ColumnSelection, Labels, ReadOptions, Terms};

use crate::{assert_outcomes, load_with, parse_options};

#[test]
fn columns_are_selected_by_name_or_number() {
    assert_outcomes(&[
        ("1 7 8 1\n2 8 9 0.5\n", "--columns 2,3,4", "7-8 8-9:0.5"),
        ("J,x,p,q\n1,3,a,b\n0.5,3,b,c\n", "--columns p,q,J", "a-b b-c:0.5"),
        ("J,x,p,q\n1,3,a,b\n0.5,3,b,c\n", "--columns 3,4,1", "a-b b-c:0.5"),
        ("J,x,p,q\n1,3,a,b\n0.5,3,b,c\n", "--columns 3,4", "a-b b-c"),
        ("Title\nJ;p;q\n0,5;a;b\n", "--columns P,3,j", "a-b:0.5"),
        ("\"p\" \"q\"\n\"1\" 5 6\n\"2\" 6 7\n", "--columns p,q", "5-6 6-7"),
        ("# t p q\n9 5 6\n", "--columns p,q", "5-6"),
        ("source,target,weight,cost\na,b,2,3\n", "--columns source,target,cost", "a-b:3"),
        ("0,1,2\na,b,0.5\n", "--columns 1,2,3", "a-b:0.5"),
        ("0,1,2\n1,2,0.5\n", "--columns 1,2,3 --format edge-list", "0-1:2 1-2:0.5"),
        ("x y NA\nb c 1\n", "--columns 1,2", "x-y b-c"),
        ("140 15 31\n160 15 22\n500 15 16\n", "--columns 2,3", "15-16 15-22 15-31"),
        ("e 1 2\ne 2 3\n", "--columns 2,3", "1-2 2-3"),
        ("1 2 1082040961\n", "--columns 1,2,3", "1-2:1082040961"),
        ("0 2 0\n2 0 0\n0 3 0\n", "--columns 1,2", "0-2 0-3"),
        ("a,b,3\n", "--columns 1,2,3 --unweighted", "a-b"),
        ("a,b,3\n", "--columns 1,2,3 --energy", "a-b:-3"),
    ]);
}

#[test]
fn selections_that_do_not_fit_are_rejected() {
    assert_outcomes(&[
        ("p,q\na,b\n", "--columns p,r", "error: the first row is `p q`"),
        ("x y NA\nb c 1\nc d 2\n", "--columns 1,2,3", "error: line 1: expected a finite number as the weight"),
        ("0,1,2\n0,1,0.5\n1,2,1.5\n2,3,0.1\n", "--columns 1,2,3 --energy", "error: pandas' header or an edge"),
        ("a,b\n", "--columns 1,3", "error: of the 2 columns"),
        ("a,b\n", "--columns 1,1", "error: different ones"),
        ("3 1\n1 2 5\n", "--columns 1,2", "error: format is gset"),
        ("a b\n", "--columns 1,2 --format gml", "error: only to edge lists"),
    ]);
    for text in ["1", "0,1", "1,2,3,4", "a,,b"] {
        assert!(text.parse::<ColumnSelection>().is_err(), "{text}");
    }
    let options: ReadOptions = serde_json::from_str(r#"{"columns": ["p", 2]}"#).unwrap();
    assert_eq!(serde_json::to_value(options.columns).unwrap(), "p,2");
}

#[test]
fn an_inferred_header_is_reported() {
    let get_notes = |options| load_with("x y z\nb c 1\n", parse_options(options)).unwrap().report.notes;
    assert_eq!(get_notes("--columns 1,2,3"), ["skipped 1 row of header from `x y z`"]);
    assert!(get_notes("--columns x,y,z").is_empty());
}

#[test]
fn arrays_have_no_columns() {
    let arrays = Arrays { labels: Labels::counting(0, 2), pairs: vec![(0, 1)], values: None, terms: Terms::Edges };
    assert!(arrays.read(&parse_options("--columns 1,2")).unwrap_err().to_string().contains("`--columns`"));
}
