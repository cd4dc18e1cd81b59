//! Reading configs.

use crate::TestDirectory;

#[test]
fn a_config_gives_the_bits_of_its_command_line() {
    let directory = TestDirectory::new();
    directory.write("in/graph.txt", "a b\nb c\nc d\n").write("in/h.txt", "b 0.5\n");
    let config = "model = 'graph.txt'\nfields = 'h.txt'\nEdge_Activity = 0.5\npin = ['a=+1', 'd=-1']\n\
        unweighted = true\nchains = 64\nsweeps = 2e1\nseed = 5\nsave-marginals = 'm.csv'\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{config}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let typed = directory.json(
        "sample in/graph.txt --fields in/h.txt --edge-activity 0.5 --pin a=+1 --pin d=-1 --chains 64 --sweeps 20 \
         --seed 5 --save-marginals typed.csv",
    );
    for bytes in [config.as_bytes(), &utf16] {
        assert_eq!(directory.write("in/run.toml", bytes).json("run in/run.toml")["estimates"], typed["estimates"]);
        assert_eq!(directory.read("in/m.csv"), directory.read("typed.csv"));
    }
    assert_ne!(directory.json("run in/run.toml --seed 6")["estimates"], typed["estimates"]);
}

#[test]
fn values_are_converted_to_the_types_of_their_options() {
    let directory = TestDirectory::new();
    let config = "command = 'ANALYZE'\nmodel = 7\nformat = 'Edge-List'\nk = 0.25\ncoupling = '-{k}'\npin = '2=-1'\n\
        exact = 'true'\nunweighted = false\ninfluence = 1\nsweeps = '8'\n\
        seed = '18446744073709551615'\nthreads = 1e0\n";
    let actual = directory.write("7", "1 2\n2 3\n1 3\n").write("run.toml", config).json("run run.toml");
    let expected = directory
        .json("analyze 7 --coupling -0.25 --pin 2=-1 --exact --influence 1 --sweeps 8 --seed 18446744073709551615");
    assert_eq!(actual["exact"], expected["exact"]);
    assert_eq!(actual["influence"]["strongest"], expected["influence"]["strongest"]);
}

#[test]
fn a_bad_config_is_rejected_with_its_line_before_anything_runs() {
    let directory = TestDirectory::new();
    for (rest, substrings) in [
        ("temprature = 2", &["line 3", "temprature", "`temperature`"][..]),
        ("beta = 2", &["line 3", "edge-activity"]),
        ("epsilon = 0.1", &["line 3", "unknown key"]),
        ("halves-bit-activities = true", &["line 3", "unknown key"]),
        ("L = [4, 8]", &["line 3", "unknown key `L`"]),
        ("command = 'dance'", &["line 3", "`sample`, `mix`"]),
        ("chains = [8, 'many']", &["line 3", "many"]),
        ("point = [1, 2]\nlabel = '{point}'", &["line 3", "rename"]),
        ("chains = 1.5", &["line 3", "`chains`", "a count"]),
        ("dynamics = 'fast'", &["line 3", "`dynamics`", "glauber"]),
        ("temperature = 0", &["line 3: `temperature` is 0"]),
        ("Edge_Activity = 2", &["line 3: `edge-activity` and `coupling`"]),
        ("save-trace = ''", &["line 3", "`save-trace`"]),
        ("chains = []", &["line 3", "chains"]),
        ("field = nan", &["line 3", "finite"]),
        ("field = 0,5", &["line 3"]),
        ("unweighted = 'yes'", &["line 3", "true or false"]),
        ("Coupling = 2", &["line 3", "twice"]),
        ("field = { from = 0, to = 1, count = 3 }", &["line 3", "count"]),
        ("[sample]\nchains = 8", &["line 3", "at the top"]),
        ("[[case]]\nsweep = 8", &["line 4", "`sweeps`"]),
        ("[[plot]]\ny = 'energy'\ncolour = 'red'", &["line 5", "colour"]),
        ("[[plot]]\ny = 'energy'\nname = '../up'", &["../up"]),
        ("field = { from = 0, to = 1, points = 1000 }\nseed = { from = 1, to = 1000, step = 1 }", &["100000"]),
        ("save-rows = 'bad.toml'", &["twice"]),
    ] {
        directory.write("bad.toml", format!("model = 'torus:4x4'\ncoupling = 0.1\n{rest}\n"));
        assert_eq!(
            directory.run("run bad.toml").assert_exit(2, substrings).assert_exit(2, &["bad.toml"]).out,
            "",
            "{rest}"
        );
    }
    directory.write("empty.toml", "").run("run empty.toml").assert_exit(2, &["`model` is missing"]);
    directory.run("run absent.toml").assert_exit(2, &["absent.toml"]);
}

#[test]
fn every_example_passes_the_check() {
    let directory = TestDirectory::new();
    let examples = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../configs")).unwrap();
    let examples = examples.map(|entry| entry.unwrap().path()).filter(|path| path.extension() == Some("toml".as_ref()));
    let check = |path| {
        crate::ProcessOutput::from(directory.build_command("run --check").arg(path).output().unwrap())
            .assert_exit(0, &[])
    };
    assert!(examples.map(check).filter(|finished| finished.out.contains("point")).count() >= 4);
    directory
        .write("cold.toml", "model = 'torus:4x4'\ntemperature = [1, 0]")
        .run("run --check cold.toml")
        .assert_exit(2, &["point 1", "line 2"]);
}
