//! Replays every kernel's uniform numbers into the scalar reference, and requires equal spins on every SIMD level.

use std::collections::BTreeSet;

use heatbath_graph_io::Graph;

use super::recorder::{Recording, Variant, record_update};
use super::*;
use crate::chains::counted::ANY;
use crate::chains::select::{self, Kernel};
use crate::chains::{LANES, UpdateRule};
use crate::reference::Reference;

/// A kernel's [`select::Mode`] with the heat-bath rule, or plain updates by the Metropolis rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Plain,
    Masked,
    Bounding,
    Metropolis,
}

const MODES: [Mode; 4] = [Mode::Plain, Mode::Masked, Mode::Bounding, Mode::Metropolis];
const BOTH_RULES: [Mode; 2] = [Mode::Plain, Mode::Metropolis];
const BOTH_SCANS: [Scan; 2] = [Scan::Sweep, Scan::Random { steps: 300 }];

/// A sequence of updates of one block.
#[derive(Clone, Copy)]
struct Case<'a> {
    model: &'a Model,
    chains: usize,
    mode: Mode,
    scans: &'a [Scan],
    only_sweeps: bool,
}

/// The result of a replay.
#[derive(Default)]
struct Outcome {
    /// The updates, over all SIMD levels, after which some spin differed from the reference's.
    mismatch_count: usize,
    /// The code paths that ran, as named by [`name_path`].
    paths: BTreeSet<String>,
}

fn name_path(kernel: Kernel, variant: Variant, couplings: &str, mode: Mode, is_sweep: bool) -> String {
    format!("{kernel:?}, {variant:?}, {couplings}, {mode:?}, {}", if is_sweep { "sweep" } else { "random scan" })
}

fn name_couplings(sweeper: &Sweeper) -> &'static str {
    match (sweeper.selector.shape.has_one_strength, sweeper.selector.shape.sign) {
        (true, Some(_)) => "equal",
        (true, None) => "signed",
        (false, _) => "real",
    }
}

impl<'a> Case<'a> {
    fn new(model: &'a Model, chains: usize, mode: Mode, scans: &'a [Scan]) -> Self {
        Self { model, chains, mode, scans, only_sweeps: false }
    }

    /// Replays the case, requires equal spins, and returns the code paths that ran.
    fn assert_equal_spins(self) -> BTreeSet<String> {
        let Outcome { mismatch_count, paths } = self.replay(self.model);
        assert_eq!(mismatch_count, 0, "{:?}, {} chains, {:?}: {paths:#?}", self.model, self.chains, self.scans);
        paths
    }

    /// Runs the kernels on the case's model, and the reference on `reference_model`.
    fn replay(self, reference_model: &Model) -> Outcome {
        let Self { model, mode, .. } = self;
        let create_sweeper = |simd| Sweeper::new(model, self.chains, self.only_sweeps, simd).unwrap();
        let sweepers: Vec<_> = SimdLevel::available().into_iter().map(create_sweeper).collect();
        let sweeper = &sweepers[0];
        let chains = sweeper.plan_blocks(self.chains).chains(0).len();
        // The second block is the mask or the lower bounding chain.
        let states = [1, 2].map(|seed| draw_states(model, chains, Key::new(seed)));
        let start = |states| sweeper.start(chains, Start::States { states, first: 0 }, Key::new(0));
        let mut blocks = vec![states.each_ref().map(|states| start(states)); sweepers.len()];
        let create_reference = |state| Reference::new(reference_model, state).unwrap();
        let mut references = states.map(|states| states.into_iter().map(create_reference).collect::<Vec<_>>());

        let mut outcome = Outcome::default();
        for (time, &scan) in (0..).zip(self.scans) {
            let key = Key::new(3).at(time);
            let update = |sweeper: &Sweeper, first: &mut Block, second: &mut Block, parallel| match mode {
                Mode::Plain => sweeper.update(first, scan, key, parallel),
                Mode::Metropolis => sweeper.update_by_rule(first, UpdateRule::Metropolis, scan, key, parallel),
                Mode::Masked => sweeper.update_masked(first, second, scan, key, parallel),
                Mode::Bounding => sweeper.update_bounds(first, second, scan, key, parallel),
            };
            let [mut first, mut second] = blocks[0].clone();
            let mut recording = record_update(&mut first, |first| update(sweeper, first, &mut second, false));
            assert_valid_recording(sweeper, scan, &mut recording);
            apply_recording(sweeper, &recording, mode, &mut references);

            // Every level must reproduce these spins, so it must also draw the recorded numbers.
            for (sweeper, [first, second]) in sweepers.iter().zip(&mut blocks) {
                update(sweeper, first, second, true);
                let is_equal = |(block, references): (&Block, &Vec<Reference>)| {
                    unpack_spins(sweeper, block).iter().eq(references.iter().map(Reference::spins))
                };
                outcome.mismatch_count += usize::from(![&*first, &*second].into_iter().zip(&references).all(is_equal));
            }

            // Neither field depends on the mode.
            let select::Selection { kernel, prefetches, .. } = sweeper.selector.select(chains, select::Mode::Plain);
            let name = |&variant| name_path(kernel, variant, name_couplings(sweeper), mode, scan == Scan::Sweep);
            outcome.paths.extend(recording.variants.iter().map(name));
            outcome.paths.extend(sweeper.kernel_tables.get_columns().map(|_| "columns".into()));
            outcome.paths.extend(recording.has_packed_spins.then(|| "packed spins".into()));
            outcome.paths.extend(sweeper.fold.as_ref().map(|fold| format!("fold of width {}", fold.tiling.width)));
            outcome.paths.extend(prefetches.then(|| "prefetching".into()));
        }
        outcome
    }
}

/// States with every proportion of +1, so that the smallest and the largest neighbour counts occur.
fn draw_states(model: &Model, chains: usize, key: Key) -> Vec<Vec<i8>> {
    let mut rng = key.rng();
    let draw_state = |chain: usize| {
        let plus_probability = [0.5, 1.0, 0.0, rng.random()][(chain % 16).min(3)];
        (0..model.vertex_count()).map(|_| if rng.random_bool(plus_probability) { 1 } else { -1 }).collect()
    };
    (0..chains).map(draw_state).collect()
}

/// Checks that the recorded sites are those of `scan`, and that no random bits were used twice.
fn assert_valid_recording(sweeper: &Sweeper, scan: Scan, recording: &mut Recording) {
    let positions = recording.steps.iter().map(|&(position, _)| position as u32);
    match scan {
        Scan::Sweep => assert!(positions.eq(sweeper.tables.layout.classes().iter().cloned().flatten())),
        Scan::Random { steps } => assert_eq!(positions.len() as u64, steps),
    }
    recording.random_bits.sort_unstable();
    assert!(recording.random_bits.is_sorted_by(|a, b| a < b), "random bits were reused in {:?}", recording.variants);
}

/// Updates each chain's reference, one site after another.
fn apply_recording(sweeper: &Sweeper, recording: &Recording, mode: Mode, [first, second]: &mut [Vec<Reference>; 2]) {
    // A position of a folded torus has one slot of `width` lanes for each tile.
    let width = sweeper.fold.as_ref().map_or(LANES, |fold| fold.tiling.width);
    let mut vertex_at_slot = vec![u32::MAX; sweeper.tables.layout.position_count() * (LANES / width)];
    (0..sweeper.model().vertex_count()).for_each(|vertex| vertex_at_slot[sweeper.slot(vertex)] = vertex as u32);
    let damping = sweeper.kernel_tables.get_metropolis(UpdateRule::Metropolis, &sweeper.tables).unwrap().damping();
    for (chain, (first, second)) in first.iter_mut().zip(second).enumerate() {
        for &(position, first_lane) in &recording.steps {
            for tile in 0..sweeper.tile_count() {
                let site = vertex_at_slot[position * (LANES / width) + tile];
                let uniform = recording.uniforms[first_lane + tile * width + chain];
                match mode {
                    Mode::Masked if second.spins()[site as usize] < 0 => {}
                    Mode::Plain | Mode::Masked => first.update(site, uniform),
                    Mode::Metropolis => first.update_metropolis(site, uniform, damping),
                    Mode::Bounding => Reference::update_bounds(first, second, site, uniform),
                }
            }
        }
    }
}

/// Requires that each variant ran with each kind of `couplings`, in every mode and scan that it supports.
fn assert_reached(paths: &BTreeSet<String>, kernel: Kernel, variants: &[Variant], couplings: &[&str]) {
    for (&variant, couplings) in variants.iter().flat_map(|variant| couplings.iter().map(move |name| (variant, name))) {
        for (mode, is_sweep) in MODES.into_iter().flat_map(|mode| [(mode, true), (mode, false)]) {
            let is_supported = !matches!(variant, Variant::Gathered { .. }) || is_sweep && mode != Mode::Masked;
            let path = name_path(kernel, variant, couplings, mode, is_sweep);
            assert!(paths.contains(&path) == is_supported, "{path} should run: {is_supported}; ran {paths:#?}");
        }
    }
}

/// Replays both scans in every mode, for each model and chain count.
fn replay_all_modes(models: &[Model], chain_counts: &[usize]) -> BTreeSet<String> {
    let cases = models.iter().flat_map(|model| chain_counts.iter().map(move |&chains| (model, chains)));
    let cases = cases.flat_map(|(model, chains)| MODES.map(|mode| Case::new(model, chains, mode, &BOTH_SCANS)));
    cases.flat_map(Case::assert_equal_spins).collect()
}

/// Each boundary, with one less and one more.
fn surround(boundaries: &[usize]) -> Vec<usize> {
    BTreeSet::from_iter(boundaries.iter().flat_map(|&size| size - 1..=size + 1)).into_iter().collect()
}

/// `model` with positive, negative, ±J and real couplings, with negative ones, random fields and pins, and with negative
/// and ±J couplings in no field.
fn vary_couplings(model: Model) -> [Model; 7] {
    let mut rng = Key::new(4).rng();
    let real: Vec<f64> = (0..model.edge_count()).map(|_| rng.random_range(-2.0..2.0)).collect();
    let signs: Vec<f64> = real.iter().map(|weight| weight.signum()).collect();
    let model = model.with_field(0.1).unwrap().with_temperature(0.9).unwrap();
    let negative = model.clone().with_coupling(-model.coupling()).unwrap();
    let pinned = add_random_fields(negative.clone()).with_pins(vec![(1, -1), (20, 1)]).unwrap();
    let signed = model.clone().with_weights(&signs).unwrap();
    let [free_negative, free_signed] = [&negative, &signed].map(|model| model.clone().with_field(0.0).unwrap());
    [model.clone(), negative, signed, model.with_weights(&real).unwrap(), pinned, free_negative, free_signed]
}

/// Models with a vertex of each degree at which a kernel, a table or a loop changes, and of the degrees next to it.
fn create_degree_models() -> [Model; 7] {
    const LEAVES: u32 = 260;
    let degrees = surround(&[1, 4, 7, 8, 12, 16, 28, 32, 63, 64, 128, 255, 256]);
    let first_leaf = degrees.len() as u32;
    let star = |(centre, &degree): (u32, &usize)| {
        (0..degree as u32).map(move |leaf| (centre, first_leaf + (37 * centre + leaf) % LEAVES))
    };
    let leaf_pairs = (first_leaf..first_leaf + LEAVES - 1).step_by(5).map(|leaf| (leaf, leaf + 1));
    let edges: Vec<_> = (0..).zip(&degrees).flat_map(star).chain(leaf_pairs).collect();
    vary_couplings(Model::new(Graph::from_edges((first_leaf + LEAVES) as usize, &edges, None).unwrap(), 0.03).unwrap())
}

#[test]
fn wide_kernels_match_at_every_degree() {
    let paths = replay_all_modes(&create_degree_models(), &[LANES]);
    let counted = [(2, 3), (3, 4), (2, ANY), (3, ANY), (4, ANY), (6, ANY)];
    let counted = counted.map(|(planes, degree)| Variant::Counted { planes, degree });
    assert_reached(&paths, Kernel::Counted, &counted, &["equal", "signed"]);
    assert_reached(&paths, Kernel::Counted, &[Variant::ByteTable, Variant::Hub], &["equal", "signed"]);
    assert_reached(&paths, Kernel::Logistic, &[Variant::Logistic], &["real"]);
}

#[test]
fn kernels_for_few_chains_match_at_every_degree() {
    let paths = replay_all_modes(&create_degree_models(), &[1, 2, 17]);
    let gathered = [2, 3, 6].map(|planes| Variant::Gathered { planes });
    assert_reached(&paths, Kernel::Narrow, &gathered, &["equal", "signed"]);
    assert_reached(&paths, Kernel::Sparse, &gathered[..2], &["equal", "signed"]);
    assert_reached(&paths, Kernel::Narrow, &[Variant::Narrow], &["equal", "signed", "real"]);
    assert_reached(&paths, Kernel::Sparse, &[Variant::Serial], &["equal", "signed", "real"]);
}

#[test]
fn columns_of_one_chain_match_at_batch_and_tile_boundaries() {
    let regular = surround(&[2, 16, 32]).into_iter().map(|degree| format!("regular:n=2000,d={degree}"));
    for name in regular.chain(["gnp:n=9000,p=0.0003".into(), "ba:n=20000,m=2".into()]) {
        let [.., real, pinned, _, _] = vary_couplings(generate_model(&name, 0.1));
        let (mut rng, cold) = (Key::new(5).rng(), real.clone().with_temperature(0.05).unwrap());
        let weights: Vec<_> = (0..real.edge_count()).map(|_| 10f64.powf(rng.random_range(-8.0..4.0))).collect();
        for model in [real.clone().with_weights(&weights).unwrap(), real, pinned, cold] {
            for mode in BOTH_RULES {
                assert!(
                    Case::new(&model, 1, mode, &[Scan::Sweep; 4]).assert_equal_spins().contains("columns"),
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn the_matrix_kernel_matches_at_word_boundaries() {
    let paths = replay_all_modes(&vary_couplings(generate_model("complete:135", 0.02)), &[1, 2, 7, 8, 9]);
    assert_reached(&paths, Kernel::Dense, &[Variant::Serial], &["equal", "signed", "real"]);
    for vertices in surround(&[256, 512]) {
        let models = vary_couplings(generate_model(&format!("gnp:n={vertices},p=0.6"), 0.01));
        assert!(replay_all_modes(&models[2..4], &[3]).iter().all(|path| path.starts_with("Dense")));
    }
}

#[test]
fn every_block_width_matches() {
    let models = vary_couplings(generate_model("gnp:n=70,p=0.04", 0.3));
    let chain_counts: Vec<_> = surround(&[2, 8, 16, 32, 64, 128, 256]).into_iter().chain([511, 512]).collect();
    for (model, chains) in models[2..5].iter().flat_map(|model| chain_counts.iter().map(move |&chains| (model, chains)))
    {
        for mode in MODES {
            Case::new(model, chains, mode, &[Scan::Sweep, Scan::Random { steps: 70 }]).assert_equal_spins();
        }
        // With only sweeps, blocks stay narrow up to more chains.
        for mode in BOTH_RULES {
            let paths =
                Case { only_sweeps: true, ..Case::new(model, chains, mode, &[Scan::Sweep]) }.assert_equal_spins();
            assert!(chains > 257 || !model.pins().is_empty() || paths.iter().all(|path| !path.starts_with("Counted")));
        }
    }
}

#[test]
fn class_sizes_at_batch_tile_and_chunk_boundaries_match() {
    // A ring's class is divided into chunks of 820 vertices once it has 3,277.
    for class_size in surround(&[32, 64, 128, 256, 512, 3277, 5 * 820]) {
        let [_, _, signed, real, ..] = vary_couplings(generate_model(&format!("torus:{}", 2 * class_size), 0.4));
        for chains in [1, 9, 64, LANES].into_iter().filter(|chains| chains * class_size <= 257 * LANES) {
            for model in [&signed, &real] {
                for mode in BOTH_RULES {
                    Case { only_sweeps: true, ..Case::new(model, chains, mode, &[Scan::Sweep]) }.assert_equal_spins();
                }
            }
        }
    }
}

#[test]
fn random_scans_at_batch_boundaries_match() {
    let scans: Vec<_> = surround(&[1, 64, 256]).into_iter().map(|steps| Scan::Random { steps: steps as u64 }).collect();
    let [_, _, signed, real, ..] = vary_couplings(generate_model("regular:n=200,d=3", 0.3));
    for (model, chains) in [&signed, &real].into_iter().flat_map(|model| [1, 3, LANES].map(|chains| (model, chains))) {
        Case::new(model, chains, Mode::Bounding, &scans).assert_equal_spins();
    }
    let large = generate_model("gnp:n=3000,p=0.03,weights=normal", 0.05);
    for chains in [1, 3, LANES] {
        assert!(Case::new(&large, chains, Mode::Plain, &scans[3..6]).assert_equal_spins().contains("prefetching"));
    }
}

#[test]
fn models_with_extreme_weights_match() {
    let star = Graph::from_edges(4, &[(0, 1), (0, 2), (0, 3)], Some(&[1e18, 0.5, 1e18])).unwrap();
    let cancelling = Model::new(star, 1.0).unwrap().with_pins(vec![(1, 1), (2, 1), (3, -1)]).unwrap();
    let strong_field = generate_model("ba:n=150,m=5", 2.0).with_field(-400.0).unwrap();
    let mut models =
        vec![cancelling, strong_field, generate_model("ba:n=150,m=5", 1.5), generate_model("torus:1", 1.0)];
    models.extend(create_models().into_iter().filter(|(name, _)| *name == "seventeen decades").map(|(_, model)| model));
    replay_all_modes(&models, &[1, 40, LANES]);
}

#[test]
fn folded_tori_match() {
    // The second sweep reads the ghosts that the first wrote last.
    for (name, coupling) in [("torus:24x16", -0.3), ("torus:9x10x6", 0.15), ("torus:405", 0.5), ("torus:64x96", 0.4)] {
        let (model, mut paths) = (generate_model(name, coupling).with_field(0.1).unwrap(), BTreeSet::new());
        for (chains, mode) in [1, 2, 3, 9, 64, 65]
            .into_iter()
            .flat_map(|n| [(n, Mode::Plain), (n, Mode::Bounding), (n, Mode::Metropolis)])
        {
            let case = Case { only_sweeps: true, ..Case::new(&model, chains, mode, &[Scan::Sweep; 2]) };
            paths.extend(case.assert_equal_spins());
        }
        assert!(paths.iter().filter(|path| path.starts_with("fold")).count() >= 2, "{name}: {paths:#?}");
    }
}

#[test]
fn one_chain_on_a_large_graph_matches_with_packed_spins() {
    let model = generate_model("grid:1449x1449", 0.4);
    for mode in BOTH_RULES {
        assert!(Case::new(&model, 1, mode, &[Scan::Sweep]).assert_equal_spins().contains("packed spins"));
    }
}

#[test]
fn a_slightly_wrong_coupling_is_rejected_by_every_kernel() {
    for (name, coupling, chains, path) in [
        ("regular:n=300,d=3", 0.3, LANES, "Counted, Counted"),
        ("regular:n=300,d=40", 0.02, LANES, "ByteTable"),
        ("complete:300", 0.004, LANES, "Hub"),
        ("regular:n=300,d=3", 0.3, 8, "Gathered"),
        ("torus:64x64", 0.3, 8, "fold"),
        ("regular:n=300,d=3,weights=normal", 0.3, LANES, "Logistic"),
        ("regular:n=300,d=3,weights=normal", 0.3, 8, "Narrow"),
        ("gnp:n=50,p=0.1,weights=normal", 0.3, 1, "Sparse"),
        ("regular:n=300,d=3,weights=normal", 0.3, 1, "columns"),
        ("complete:150,weights=normal", 0.05, 2, "Dense"),
    ] {
        let model = generate_model(name, coupling);
        let scans = vec![Scan::Sweep; 100_000usize.div_ceil(chains * model.vertex_count())];
        for mode in BOTH_RULES {
            let case = Case { only_sweeps: true, ..Case::new(&model, chains, mode, &scans) };
            let outcome = case.replay(&model.clone().with_coupling(1.002 * coupling).unwrap());
            assert!(outcome.mismatch_count > 0, "{name}, {chains} chains");
            assert!(case.assert_equal_spins().iter().any(|name| name.contains(path)), "{path}: {:#?}", outcome.paths);
        }
    }
}
