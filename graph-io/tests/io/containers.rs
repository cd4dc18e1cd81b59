//! Binary containers, codecs, GEXF and node-link JSON. dimod 0.12, SciPy 1.17 and Python wrote the fixtures.

use heatbath_graph_io::ReadOptions;
use serde_json::{Value, json};

use crate::energies::compute_energy;
use crate::round_trips::write_to_bytes;
use crate::{assert_energy, assert_outcomes, build_npy, format_graph, load, load_with, parse_options};

pub const BQM_FILES: [&[u8]; 3] = [
    include_bytes!("../fixtures/spin-float32.bqm"),
    include_bytes!("../fixtures/labelled-v1.bqm"),
    include_bytes!("../fixtures/labelled-v2.bqm"),
];
pub const NPZ_FILES: [&[u8]; 5] = [
    include_bytes!("../fixtures/coo.npz"),
    include_bytes!("../fixtures/csr.npz"),
    include_bytes!("../fixtures/csc.npz"),
    include_bytes!("../fixtures/bsr.npz"),
    include_bytes!("../fixtures/dia.npz"),
];
pub const GEXF: &str = r#"<?xml version="1.0"?><gexf xmlns:viz="v" version="1.3"><graph defaultedgetype="directed">
<attributes class="edge"><attribute id="0" title="value" type="double"><default>3</default></attribute></attributes>
<nodes><node id="0" label="a"><viz:size value="9"/></node><node id="1" label="b"/><node id="2" label="c"/></nodes>
<edges><edge id="0" source="0" target="1"><attvalues><attvalue for="0" value="0.5"/></attvalues></edge>
<edge id="1" source="2" target="1"/></edges></graph></gexf>"#;
pub const NODE_LINK: &str = r#"{"directed": false, "graph": {}, "nodes": [{"id": "0"}, {"id": 1}, {"id": [2, "a"]}],
"edges": [{"source": "0", "target": 1, "weight": 0.5, "key": 0}, {"source": [2, "a"], "target": 1}]}"#;

#[test]
fn dimod_binary_files_keep_their_energy() {
    for (bytes, low) in BQM_FILES.into_iter().zip([-1.0, 0.0, 0.0]) {
        assert_energy(&load_with(bytes, ReadOptions::default()).unwrap(), low, |x| compute_energy(x) + 7.0);
        for length in 8..bytes.len() {
            assert!(load_with(&bytes[..length], ReadOptions::default()).unwrap_err().is_bad_input());
        }
    }
}

#[test]
fn json_labels_keep_their_types() {
    for bytes in [BQM_FILES[1], BQM_FILES[2], NODE_LINK.as_bytes()] {
        let loaded = load_with(bytes, ReadOptions::default()).unwrap();
        assert_eq!(loaded.graph.labels().index("(2, 'a')"), Some(2));
        let written = write_to_bytes(&(&loaded).into(), "m.json").unwrap();
        let written = write_to_bytes(&(&load_with(written, ReadOptions::default()).unwrap()).into(), "m.json").unwrap();
        assert_eq!(serde_json::from_slice::<Value>(&written).unwrap()["variable_labels"], json!(["0", 1, [2, "a"]]));
    }
    let digits = load(r#"{"nodes": [{"id": "7"}, {"id": "3"}], "links": []}"#);
    assert_eq!(digits.graph.labels().to_json(0), "3");
}

#[test]
fn every_sparse_layout_gives_the_same_matrix() {
    for bytes in NPZ_FILES {
        let loaded = load_with(bytes, parse_options("--energy")).unwrap();
        assert_eq!(format_graph(&loaded.graph), "0-1:-0.25 1-2:2 3");
        assert_energy(&loaded, -1.0, compute_energy);
        for options in ["--format gset", "--columns 1,2"] {
            assert!(load_with(bytes, parse_options(options)).unwrap_err().to_string().contains(&options[..8]));
        }
        assert!(load_with(&bytes[..bytes.len() - 9], ReadOptions::default()).unwrap_err().is_bad_input());
    }
}

#[test]
fn xz_and_bzip2_streams_are_concatenated() {
    let files: [&[u8]; 2] =
        [include_bytes!("../fixtures/two-streams.xz"), include_bytes!("../fixtures/two-streams.bz2")];
    for (bytes, name) in files.into_iter().zip(["xz", "bzip2"]) {
        let loaded = load_with(bytes, ReadOptions::default()).unwrap();
        assert_eq!((&*format_graph(&loaded.graph), loaded.report.compression.as_deref()), ("1-2 2-3", Some(name)));
        let error = load_with(&bytes[..bytes.len() - 3], ReadOptions::default()).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains("truncated"), "{error}");
    }
}

#[test]
fn arrays_of_every_real_type_are_read() {
    for (kind, two) in
        [("<f2", &[0, 0x40][..]), ("<u2", &[2, 0]), (">u4", &[0, 0, 0, 2]), ("<u8", &[2, 0, 0, 0, 0, 0, 0, 0])]
    {
        let zero = &vec![0; two.len()][..];
        let array = build_npy(kind, false, "(2, 2)", &[zero, two, two, zero].concat());
        assert_eq!(format_graph(&load_with(array, ReadOptions::default()).unwrap().graph), "0-1:2", "{kind}");
    }
}

#[test]
fn attribute_formats_find_labels_and_weights() {
    let d3 = r#"{"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 1, "target": 0, "value": 4}]}"#;
    let graphology = r#"{"nodes": [{"key": "a"}, {"key": "b"}],
        "edges": [{"key": "e", "source": "a", "target": "b", "attributes": {"weight": -2}}]}"#;
    let gml = r#"graph [ node [ id 0 label "Ren&eacute; & Co" ] node [ id 1 label "b" ]
        edge [ source 0 target 1 weight NP.FLOAT64(0.5) ] ]"#;
    let dynamic = GEXF.replace("</attvalues>", r#"<attvalue for="0" value="2" start="1"/></attvalues>"#);
    assert_outcomes(&[
        (GEXF, "", "a-b:0.5 b-c:3"),
        (&GEXF.replace(r#"id="1" source"#, r#"weight="2" source"#), "", "a-b b-c:2"),
        (&dynamic, "", "error: several weights"),
        (&dynamic, "--unweighted", "a-b b-c"),
        (NODE_LINK, "", "0-1:0.5 1-(2, a)"),
        (&NODE_LINK.replace(r#"{"id": 1}, "#, ""), "", "error: `1`, which is not declared"),
        (d3, "", "a-b:4"),
        (&d3.replace(r#""value": 4"#, r#""attributes": {"weight": 4}, "font": {"weight": 700}"#), "", "a-b:4"),
        (&d3.replace(r#""value": 4"#, r#""data": {"weight": 2}, "weight": 4"#), "", "a-b:4"),
        (&d3.replace(r#""value": 4"#, r#""value": 4, "data": {"weight": 5}"#), "", "a-b:4"),
        (&d3.replace(r#""value": 4"#, r#""value": 4, "metadata": {"weight": 5}"#), "", "a-b:4"),
        (&d3.replace(r#""value": 4"#, r#""metadata": {"value": "high"}"#), "", "a-b"),
        (&gml.replace("weight NP.FLOAT64(0.5)", "data [ weight 5 ] value 2"), "", "René & Co-b:2"),
        (graphology, "", "a-b:-2"),
        (&gml.replace("weight NP.FLOAT64(0.5)", "graphics [ w 9 ] attributes [ weight 3 ]"), "", "René & Co-b:3"),
        (gml, "", "René & Co-b:0.5"),
        (r#"{"a": ["b"]}"#, "", "error: expected the JSON of"),
    ]);
}
