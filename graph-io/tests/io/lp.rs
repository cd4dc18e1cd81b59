//! CPLEX LP files, in the styles of the programs that write them.

use heatbath_graph_io::Format;

use crate::energies::compute_energy;
use crate::{assert_energy, assert_outcomes, load};

pub const SAMPLES: [&str; 4] = [
    "Minimize\n obj: + 0.5 a + 0 b - 1 c + [ + 0.5 a * b - 4 b * c ]/2 + 7 \n\nSubject To \n\nBounds\n\nBinary\n a b c\nGeneral\n\nEnd",
    "\\ a comment\nMIN 7 + [ a ^2 + 5e-1a*b\n - 4 b*c ] / 2 -c \\ another\nbounds\n 0 <= a <= 1\n c <= 1\ngenerals\n a c\nbin b\nend\n",
    "Minimize\n  0.5 x[0] + 0 x[1,-1] - x[2] + 7 Constant - [ - 0.5 x[0] * x[1,-1] + 4 x[1,-1] * x[2]] / 2\nSubject To\n\
     Bounds\n Constant = 1\nBinaries\n x[0] x[1,-1]\n x[2]\nEnd\n",
    "\\* a model *\\\nmin\no:\n+0.5 a\n+0 b\n-1 c\n+7 ONE\n+ [\n+0.5 a * b\n-4 b * c\n] / 2\ns.t.\nc_e_ONE:\n+1 ONE\n= 1\n\
     bounds\n 0 <= a <= 1\n -inf <= b <= +inf\nbinary\n a\n b\n c\nend\n",
];

#[test]
fn objectives_keep_their_sense_and_constant() {
    for text in SAMPLES {
        let loaded = load(text);
        assert_eq!((loaded.report.format, loaded.graph.vertex_count()), (Format::Lp, 3), "{text}");
        assert_energy(&loaded, 0.0, |x| compute_energy(x) + 7.0);
    }
    let loaded = load(&SAMPLES[0].replace("Minimize", "Maximize"));
    assert_energy(&loaded, 0.0, |x| -compute_energy(x) - 7.0);
}

#[test]
fn fixed_binary_variables_are_pins() {
    assert_eq!(load("Min\n a + b + c\nBounds\n c = 1\n a <= 0\nBinary\n a b c\nEnd").pins, [(0, -1), (2, 1)]);
}

#[test]
fn other_programs_are_rejected() {
    assert_outcomes(&[
        ("Min\n a + b\nSubject To\n c1: a + b <= 1\nBinary\n a b\nEnd", "", "error: line 4: only bounds"),
        ("Min\n a\nSubject To\n 2 a >= 1\nBinary\n a\nEnd", "", "error: line 4: only bounds"),
        ("Min\n a + b\nBinary\n a\nEnd", "", "error: line 2: the variable `b` is not binary"),
        ("Min\n a\nBounds\n a <= 3\nGeneral\n a\nEnd", "", "error: `a` is not binary"),
        ("Min\n [ a * b ]\nBinary\n a b\nEnd", "", "error: `] / 2`"),
        ("Min\n a * b\nBinary\n a b\nEnd", "", "error: expected `+` or `-`, found `*`"),
        ("Min\n a\nBinary\n a\nSOS\n s1: S1:: a:1\nEnd", "", "error: the section `SOS`"),
        ("Minimize\n obj: a + [ 2 a * b", "", "error: truncated"),
        ("Minimize\n a\nBinary\n a\n b", "", "error: no line `End`; the file is truncated"),
        ("Minimize\n a\nBinary\n a\nEnd\nb c\nBinary", "", "a"),
        ("Max Ada\nAda Eve\n", "", "Max-Ada Ada-Eve"),
    ]);
}
