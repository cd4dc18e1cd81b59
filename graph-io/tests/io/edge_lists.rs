//! Edge lists as archives publish them and as people save them.

use std::fmt::Write;

use heatbath_graph_io::{Duplicates, ReadOptions, SelfLoops};

use crate::{assert_read, assert_rejected, format_graph, load, load_with};

#[test]
fn separators_line_ends_and_quotes_change_nothing() {
    let expected = "1-2:0.5 2-3:-2";
    let texts = [
        "1 2 0.5\n2 3 -2\n",
        "1\t2\t0.5\r\n2\t3\t-2",
        "1 2 0.5\r2 3 -2\r",
        "  1   2\t\t5e-1  \n\n   \n2\u{a0}3 −2\n",
        "1\t\t2\t\t0.5\n2\t\t3\t\t-2\n",
        "1 2\t0.5\n2 3\t-2\n",
        "1\t2\t0.5\n2 3 -2\n",
        "1 2 0,5\n2 3 -2\n",
        "1, 2, 0.5,\n2, 3, -2,\n,,,\n",
        "\u{feff}sep=;\r\n1;2;0,5\r\n2;3;-2\r\n",
        "\"1\",\"2\",\"0,5\"\n\"2\",\"3\",\"-2\"\n",
        "1|2|.5\n2|3|-2\n",
        "# a, b; c\n1 2 0.5 # First\n% note\n2 3 -2\n",
        "1.0e+00 2.0e+00 5.0e-01\n2.0e+00 3.0e+00 -2.0e+00\n",
        "```text\n1 2 0.5\n2 3 -2\n```\n",
        "1,2,0.5,1289241912\n2,3,-2,1289241942\n",
        "1 2 {'weight': 0.5, 'colour': 'red'}\n2 3 {'weight': np.float64(-2.0)}\n",
    ];
    assert_read(&texts.map(|text| (text, expected)));
    let utf16: Vec<u8> = "\u{feff}1\t2\t0.5\r\n2\t3\t-2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(format_graph(&load_with(utf16, ReadOptions::default()).unwrap().graph), expected);
}

#[test]
fn unambiguous_thousands_separators_are_read() {
    let texts = ["a,b,\"-1,234.5\"\n", "a;b;-1.234,5\n", "a;b;-1\u{a0}234,5\n"];
    assert_read(&texts.map(|text| (text, "a-b:-1234.5")));
    assert_rejected(&[("a;b;12.34,5\n", "`12.34,5`")]);
}

#[test]
fn similar_labels_are_reported() {
    for variant in ["ADA", "Ada.", "Ａｄａ"] {
        assert!(load(&format!("Ada,Max\nMax,{variant}\n")).report.to_string().contains("are different vertices"));
    }
}

#[test]
fn headers_and_titles_are_never_edges() {
    assert_read(&[
        ("Source,Target,Type,Id,Label,timeset,Weight\na,b,Undirected,0,,,2\nb,c,Undirected,1,,,3\n", "a-b:2 b-c:3"),
        ("WEIGHT ;TARGET ;SOURCE \n2;b;a\n", "a-b:2"),
        ("My network\n\nExported,2024-01-05\nfrom,to\na,b\nb,c\n", "a-b b-c"),
        (",source,target,weight\n0,a,b,2\n1,b,c,3\n", "a-b:2 b-c:3"),
        ("\"from\" \"to\"\n\"1\" \"a\" \"b\"\n\"2\" \"b\" \"c\"\n", "a-b b-c"),
        ("\"\",\"V1\",\"V2\"\n\"1\",5,6\n\"2\",6,7\n", "5-6 6-7"),
        ("Edges of the first trial\n\nego alter\n1 2\n2 3\n", "1-2 2-3"),
        ("hero1,hero2\nAda,Max\nMax,Eve\n", "Ada-Max Max-Eve"),
        ("who,whom,calls\nAda,Max,4\nMax,Eve,2\n", "Ada-Max:4 Max-Eve:2"),
        ("who,whom,calls\n,,kg\nAda,Max,4\nMax,Eve,2\n", "Ada-Max:4 Max-Eve:2"),
        ("who,whom,calls\n,,-\nAda,Max,4\nMax,Eve,2\n", "Ada-Max:4 Max-Eve:2"),
        (",,0\nAda,Max,4\nMax,Eve,2\n", "Ada-Max:4 Max-Eve:2"),
        ("u v\n1 2\n", "1-2"),
        ("id,node1,node2,weight\n0,5,7,0.5\n1,5,8,2\n", "5-7:0.5 5-8:2"),
        ("weight,node1,node2\n2,5,7\n3,5,8\n", "5-7:2 5-8:3"),
        ("edge_id,gene_a,gene_b\n1,x,y\n2,y,z\n", "x-y y-z"),
        ("id,friend,weight\n0,5,2\n1,5,3\n", "0-5:2 1-5:3"),
        ("Spin chain\n1 2 -1\n2 3 4\n", "1-2:-1 2-3:4"),
        ("\"ego\" \"alter\"\n\"1\" 5 6\n\"2\" 6 7\n", "5-6 6-7"),
        ("i,j,J\n1,2,-1\n", "1-2:-1"),
        ("source,target,year\na,b,1999\n", "a-b"),
        ("# FromNodeId\tToNodeId\ttime\n1\t2\t17\n", "1-2"),
    ]);
}

#[test]
fn first_edges_are_never_headers() {
    assert_read(&[
        ("a b\n", "a-b"),
        ("u v\nv w\n", "u-v v-w"),
        ("u v\nx y\n", "u-v x-y"),
        ("n1 n2\nn3 n4\n", "n1-n2 n3-n4"),
        ("start end\nend home\n", "start-end end-home"),
        ("hub 1\n1 2\n2 3\n", "hub-1 1-2 2-3"),
        ("left right\nleft 1\n1 2\n2 3\n", "left-right left-1 1-2 2-3"),
        ("Markov Chebyshev\nBayes Price\n", "Markov-Chebyshev Bayes-Price"),
        ("c d\np c\n", "c-d c-p"),
        ("p q 3 2\na b 2 2\n", "p-q:3 a-b:2"),
        ("1 2\n2 3\n", "1-2 2-3"),
        ("5 100\n1 2\n2 3\n", "1-2 2-3 5-100"),
        ("0 1 5\n2 0 3\n1 2 4\n", "0-1:5 0-2:3 1-2:4"),
        ("3 2 1\n1 2 1\n1 3 1\n", "1-2 1-3 2-3"),
        ("10 11\n9 10\n8 9\n7 8\n6 7\n5 6\n4 5\n3 4\n2 3\n", "2-3 3-4 4-5 5-6 6-7 7-8 8-9 9-10 10-11"),
        ("2 1\n3 1\n4 1\n", "1-2 1-3 1-4"),
    ]);
}

#[test]
fn labels_are_kept_and_ordered() {
    assert_read(&[
        ("900 7\n-4 7\n5 5\n", "-4-7 7-900 5"),
        ("1e+05 3\n100000 4\n", "3-100000 4-100000"),
        ("010 002\n002 100\n", "002-010 002-100"),
        ("116374117927631468606 99\n", "99-116374117927631468606"),
        ("zoe ada\nada max\n", "zoe-ada ada-max"),
        ("\"Doe, J \"\"Jay\"\"\",New York\nNew York,O'Hara\n", "Doe, J \"Jay\"-New York New York-O'Hara"),
        ("Zoe\u{308} a\nZoë b\n", "Zoë-a Zoë-b"),
        ("#rust,#ising\n#ising,#spin\n", "#rust-#ising #ising-#spin"),
        ("'=1+1,b\n", "=1+1-b"),
        ("source,target,label\na,b,\"two\nlines\"\nb,c,x\n", "a-b b-c"),
    ]);
}

#[test]
fn times_are_not_weights() {
    assert_read(&[
        ("1 2 1082040961\n2 3 1082155839\n", "1-2 2-3"),
        ("a,b,2020-01-05\nb,c,2020-02-11 10:00\n", "a-b b-c"),
        ("1 2 1000000000\n2 3 2000000000\n", "1-2:1000000000 2-3:2000000000"),
        ("source target weight\n1 2 1082040961\n", "1-2:1082040961"),
    ]);
    assert!(load("1 2 1082040961\n").report.to_string().contains("timestamps"));
}

#[test]
fn konect_and_snap_counts_are_checked() {
    assert_read(&[
        ("% sym unweighted\n% 2 3 3\n1 2 1 946681200\n2 3 1 946681300\n", "1-2 2-3"),
        ("% bip posweighted\n% 3 2 3\n1 1 4\n2 1 5\n2 3 6\n", "1-3:4 2-3:5 2-5:6"),
        ("% sym unweighted\n1 2 1 946681200\n2 3\n3 4\n", "1-2 2-3 3-4"),
        ("# Nodes: 3 Edges: 4\n1 2\n2 3\n", "1-2 2-3"),
    ]);
    assert_rejected(&[
        ("% sym unweighted\n% 3 3 3\n1 2\n2 3\n", "line 2: the header declares 3 edges, but 2 follow"),
        ("# Nodes: 9 Edges: 20\n1 2\n2 3\n", "truncated"),
    ]);
}

#[test]
fn loops_and_repeats_are_counted() {
    let report = load("1 2\n2 1\n1 2\n3 3\n").report;
    assert_eq!(report.to_string(), "edge-list, 1 loop dropped, 2 repeated edges merged");
    assert_read(&[("a b 0.5\nb a 0.5\nc c 0\n", "a-b:0.5 c")]);
}

#[test]
fn options_resolve_duplicates_and_weighted_loops() {
    use Duplicates::{First, Last, Max, Mean, Min, Sum};
    for (duplicates, weight) in [(Sum, 9), (Mean, 3), (Min, -1), (Max, 8), (First, 2), (Last, 8)] {
        let loaded = load_with("a b 2\nb a -1\na b 8\n", ReadOptions { duplicates, ..Default::default() }).unwrap();
        assert_eq!(loaded.graph.weights().unwrap(), [f64::from(weight); 2]);
    }
    let looped = |self_loops| load_with("1 1 0.5\n1 2 -1\n", ReadOptions { self_loops, ..Default::default() }).unwrap();
    assert_eq!(looped(SelfLoops::Field).fields, Some(vec![0.5, 0.0]));
    assert_eq!((looped(SelfLoops::Drop).fields, looped(SelfLoops::Drop).report.loops_dropped), (None, 1));
    let topology = load_with("a a 3\na b 1\nb a x\n", ReadOptions { unweighted: true, ..Default::default() });
    assert_eq!(format_graph(&topology.unwrap().graph), "a-b");
}

#[test]
fn errors_name_the_line_and_the_cause() {
    assert_rejected(&[
        ("# nothing\n", "input: found no vertices"),
        ("a b 1\nb a -2\n", "`a` `b` is listed with different weights, 1 and -2; merge them with `--duplicates sum`"),
        ("1 1 0.5\n1 2 -1\n", "--self-loops"),
        ("1 2 1\r\n\r\n2 3 heavy\r\n", "line 3: expected a finite number as the weight, found `heavy`"),
        ("1 2 nan\n2 3 1\n", "line 1"),
        ("1 2 1\n2 3 1e999\n", "line 2"),
        ("1 2 1\n2 3 1\n3 4\n", "line 3: the row `3 4` has no weight"),
        ("1 2\n2 3\n3\n", "line 3: the row `3` does not name two vertices"),
        ("source,target,weight\na,b,1,5\n", "line 2: the row `a b 1 5` has 4 cells"),
        ("a\tb\t1,234\n", "thousands"),
        ("a;b;0,5\nb;c;1.234\n", "line 2: the mark in the weight `1.234`"),
        ("source,target,calls,minutes\na,b,1,2\n", "`calls` or `minutes`"),
        ("a,b,1\nb,c,2\nTotal,2,3\n", "line 3: the last row"),
        ("a,b\n\"b,c\n", "line 2: a quote opens"),
        ("1 0.25\n2 0.5\n", "expected a vertex, found `0.25`"),
        ("3 2\n1 2\n1 3\n", "--format"),
        ("(0, 1)\n(1, 2)\n", "line 1: the edges are in brackets"),
        ("nodedef>name,label\na,Ada\nedgedef>node1,node2\na,a\n", "GDF"),
        ("PK\x03\x04rest", "workbook"),
    ]);
    let latin1 = load_with(b"Zo\xeb a\nZo\xe9 b\n", ReadOptions::default()).unwrap_err();
    assert!(latin1.to_string().contains("save the file as UTF-8"), "{latin1}");
    assert!(load_with(b"# Zo\xeb\n1 2\n", ReadOptions::default()).is_ok());
}

#[test]
fn a_file_of_many_chunks_reads_alike_on_any_number_of_threads() {
    for prefix in ["", "v"] {
        let mut text = String::new();
        (0..150_000u64).for_each(|i| writeln!(text, "{prefix}{} {prefix}{} {i}", i * 7919, i / 3 * 7919 + 1).unwrap());
        let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let graph = pool(1).install(|| load(&text).graph);
        assert!(graph == pool(7).install(|| load(&text).graph));
        assert_eq!((graph.vertex_count(), graph.edge_count(), graph.max_degree()), (200_000, 150_000, 3));
        let number = |v| graph.labels().label(v).to_string().trim_start_matches('v').parse::<u64>().unwrap();
        assert!(graph.edge_list().all(|(u, v, weight)| [number(u), number(v)].contains(&(weight as u64 * 7919))));
        text += "1 2 x\n";
        assert!(load_with(text, ReadOptions::default()).unwrap_err().to_string().contains("line 150001:"));
    }
}
