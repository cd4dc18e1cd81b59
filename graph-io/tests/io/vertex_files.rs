//! Fields, pins and starting states.

use std::fmt::Debug;
use std::path::Path;

use heatbath_graph_io::{Error, Labels, read_pins, read_states, read_vertex_values};

use crate::build_npy;

type Reader<T> = fn(&Path, &Labels) -> Result<T, Error>;

pub fn read<T>(reader: Reader<T>, labels: &Labels, content: impl AsRef<[u8]>) -> Result<T, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    reader(file.path(), labels).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_errors<T: Debug>(reader: Reader<T>, labels: &Labels, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let result = read(reader, labels, text);
        assert!(result.as_ref().is_err_and(|message| message.contains(expected)), "{text:?} gave {result:?}");
    }
}

fn names() -> Labels {
    Labels::names(["Ada", "New York", "=x"]).unwrap()
}

#[test]
fn values_are_found_under_any_header() {
    for text in [
        "Ada 0.5\n\"New York\" -2\n",
        "Ada,0.5\nNew York,-2\nAda,0.5\n",
        "\"node\",\"externalField\"\r\n\"Ada\",0.5\r\n\"New York\",-2\r\n",
        "Fields\nRows;2\n\nwho;how much\nAda;0,5\n;\nNew York;-2\n",
        "h\tnote\tVertex\n0.5\tx\tAda\n-2\t\tNew York\n",
        "\"\",\"x\"\n\"Ada\",0.5\n\"New York\",-2\n",
        "\"x\"\n\"Ada\" 0.5\n\"New York\" -2\n",
        "| node | field |\n|---|---|\n| Ada | 0.5 |\n| New York | -2 |\n",
        ",,Ada,0.5\n,,New York,-2\n",
        ",0\nAda,0.5\nNew York,-2\n",
        "\"\",\"symptom\",\"tau\"\n\"1\",\"Ada\",0.5\n\"2\",\"New York\",-2\n",
    ] {
        assert_eq!(read(read_vertex_values, &names(), text), Ok(vec![(0, 0.5), (1, -2.0)]), "{text}");
    }
    let build_numbered_rows = Labels::counting(1, 2);
    let array = build_npy("<f4", false, "(2,)", bytemuck::cast_slice(&[0.5f32, -2.0]));
    for content in [&b"1 0,5\n2 -2\n"[..], b"1,0.5\n2,-2\n", b"1.0e+00 5.0e-01\n2.0e+00 -2\n", b"h\n0.5\n-2\n", &array]
    {
        assert_eq!(read(read_vertex_values, &build_numbered_rows, content), Ok(vec![(0, 0.5), (1, -2.0)]));
    }
    assert_eq!(read(read_vertex_values, &build_numbered_rows, "1,5\n2,7\n"), Ok(vec![(0, 5.0), (1, 7.0)]));
    assert_eq!(read(read_vertex_values, &names(), "'=x,1\n"), Ok(vec![(2, 1.0)]));
}

#[test]
fn value_errors_name_the_line_or_the_vertex() {
    let cases = [
        ("1 0.1\n77 0.2\n", "line 2: the graph has no vertex `77`; its vertices are 1 to 3"),
        ("0 0.1\n1 0.2\n", "line 1: the graph has no vertex `0`"),
        ("one 0.1\n2 0.2\n", "line 1: the graph has no vertex `one`"),
        ("1 strong\n2 0.2\n", "line 1: expected a finite number as the value, found `strong`"),
        ("1 0.1\n2 0.1\n50 strong\n", "strong"),
        ("1 0.1\n2 0.2\n3\n", "line 3"),
        ("1 2 0.1\n", "expected a vertex and its value"),
        ("1 0.1\n1 0.2\n", "vertex `1` is listed with both 0.1 and 0.2"),
        ("0.1\n0.2\n", "2 unlabelled values for 3 vertices"),
        ("id,a,b\n1,2,3\n", "`a` or `b`"),
        ("", "found no rows"),
        ("1=0.5\n", "not `1=0.5`"),
    ];
    assert_errors(read_vertex_values, &Labels::counting(1, 3), &cases);
}

#[test]
fn pins_come_as_rows_or_as_evidence() {
    let labels = Labels::counting(0, 5);
    for text in
        ["3 +1\n0 -1\n", "vertex,spin\n3,1\n0,0\n", "3 +\n0 -\n", "2 3 1 0 0\n", "1\n2 3 1 0 0\n", "2\n3 1\n0 0\n"]
    {
        assert_eq!(read(read_pins, &labels, text), Ok(vec![(3, 1), (0, -1)]), "{text}");
    }
    assert_eq!(read(read_pins, &labels, "1 4 1"), Ok(vec![(4, 1)]));
    assert_eq!(read(read_pins, &labels, "0\n"), Ok(vec![]));
    assert_eq!(read(read_pins, &labels, "1\n0\n"), Ok(vec![]));
    let cases =
        [("1 2\n", "expected a spin"), ("1 0\n2 -1\n", "both 0 and -1"), ("3 1 1 2 1\n", "count"), ("1 9 1", "`9`")];
    assert_errors(read_pins, &labels, &cases);
}

#[test]
fn states_come_from_saved_samples_or_rows() {
    let both = Ok(vec![vec![1, -1, 1], vec![-1, -1, 1]]);
    let draws: [i8; 12] = [1, 1, 1, 1, -1, 1, 1, 1, 1, -1, -1, 1];
    for content in [
        build_npy("|i1", false, "(2, 2, 3)", bytemuck::cast_slice(&draws)),
        build_npy("<i8", true, "(2, 3)", bytemuck::cast_slice(&[1i64, -1, -1, -1, 1, 1])),
        build_npy("|u1", false, "(2, 1, 1)", &[0b1010_0000, 0b0010_0000]),
        b"chain,draw,Ada,New York,'=x\n0,0,1,1,1\n0,1,1,-1,1\n1,0,1,1,1\n1,1,-1,-1,1\n".to_vec(),
        b"'=x,New York,Ada\n1,0,1\n1,0,0\n".to_vec(),
        b"1 -1 1\n-1 -1 1\n".to_vec(),
        b"Cold starts\n\n1 -1 1\n-1 -1 1\n".to_vec(),
        b",draw,Ada,New York,=x,chain\n0,1,1,-1,1,0\n1,1,-1,-1,1,1\n2,0,1,1,1,0\n3,0,1,1,1,1\n".to_vec(),
    ] {
        assert_eq!(read(read_states, &names(), content), both);
    }
    assert_eq!(read(read_states, &names(), "=x,1\nAda,1\nNew York,-1\n"), Ok(vec![vec![1, -1, 1]]));
    let cases = [
        ("Ada,1\n=x,1\n", "vertex `New York` has no spin"),
        ("chain,draw,Ada,=x\n0,0,1,1\n", "vertex `New York` has no spin"),
        ("chain,draw,Ada,New York,=x\n-,-,-,-,-\n0,0,1,1,1\n", "line 2: expected the number of a chain"),
        ("1,1,1\n1,2,1\n", "the vertex is `New York`"),
        ("Ada,1\nNew York,2\n=x,1\n", "New York"),
    ];
    assert_errors(read_states, &names(), &cases);
    let failures = read(read_states, &names(), build_npy("|i1", false, "(3,)", &[1, 1, 5])).unwrap_err();
    assert!(failures.contains("vertex `=x` the spin 5"), "{failures}");
}

#[test]
fn labels_with_comment_marks_or_outer_spaces_find_their_rows() {
    let labels = Labels::names(["a", "#b", "% c", " a", "a "]).unwrap();
    let values = |text| read(read_vertex_values, &labels, text);
    assert_eq!(values("vertex,field\na,0.1\n#b,5\n% c,2\n# a note\n"), Ok(vec![(0, 0.1), (1, 5.0), (2, 2.0)]));
    assert_eq!(values("#b 5\na 1\n"), Ok(vec![(1, 5.0), (0, 1.0)]));
    assert_eq!(values("#b,5\n"), Ok(vec![(1, 5.0)]));
    assert_eq!(values("#a,5\n a,1\n\"a \",2\n"), Ok(vec![(3, 1.0), (4, 2.0)]));
    assert_eq!(read(read_pins, &labels, "a +\n#b -\n"), Ok(vec![(0, 1), (1, -1)]));
    let samples = "chain,draw,a,#b,% c, a,a \n0,0,1,1,1,-1,1\n";
    assert_eq!(read(read_states, &labels, samples), Ok(vec![vec![1, 1, 1, -1, 1]]));
    assert_eq!(read(read_states, &labels, "#b,a,% c, a,a \n-1,1,1,1,1\n"), Ok(vec![vec![1, -1, 1, 1, 1]]));
}

#[test]
fn a_marked_row_of_an_unknown_vertex_is_rejected() {
    let (hashtags, message) = (Labels::names(["a", "#b"]).unwrap(), "line 2: the graph has no vertex `#e`");
    assert_errors(read_vertex_values, &names(), &[("Ada,1\n#e,1\n", message)]);
    assert_errors(read_vertex_values, &hashtags, &[("a 1\n#e 1\n", message), ("#b,1\n#e,1\n", message)]);
    assert_errors(read_pins, &hashtags, &[("a,+\n#e,-\n", message)]);
    for text in ["#vertex,field\nAda,1\n#New York,2\n# e,1\n", "#seed 7\nAda 1\n"] {
        assert_eq!(read(read_vertex_values, &names(), text), Ok(vec![(0, 1.0)]), "{text}");
    }
    assert_eq!(read(read_vertex_values, &Labels::counting(1, 2), "#seed,7\n1,2\n#9,1\n"), Ok(vec![(0, 2.0)]));
}

#[test]
fn a_default_header_is_never_a_value() {
    let numbered = Labels::counting(0, 3);
    assert_eq!(read(read_vertex_values, &names(), "0,1\nAda,0.5\n"), Ok(vec![(0, 0.5)]));
    assert_eq!(read(read_vertex_values, &numbered, "0,1\n0,0.5\n2,1.0\n"), Ok(vec![(0, 0.5), (2, 1.0)]));
    assert_eq!(read(read_states, &numbered, "0,1\n1,-1\n2,1\n"), Ok(vec![vec![1, -1, 1]]));
    assert_eq!(read(read_pins, &numbered, "0,+1\n2,-1\n"), Ok(vec![(0, 1), (2, -1)]));
    assert_errors(read_pins, &numbered, &[("0,1\n2,-1\n", "pandas' header or vertex 0")]);
    let cases = [("vertex,field\n", "found no rows"), ("New York 0.5\nAda 1\n=x 2\n", "line 1")];
    assert_errors(read_vertex_values, &names(), &cases);
}

#[test]
fn empty_evidence_in_the_old_layout_pins_nothing() {
    assert_eq!(read(read_pins, &Labels::counting(0, 2), "1\n0\n"), Ok(vec![]));
}
