//! Exact properties: measurements, packing, bounds, reproducibility and table sizes.

use super::*;
use crate::chains::Readings;

#[test]
fn readings_match_the_unpacked_spins() {
    for_each_block(|name, sweeper, block| {
        let (model, states, mut readings) = (sweeper.model(), unpack_spins(sweeper, &block), Readings::default());
        sweeper.measure(&block, &mut readings, false);
        let (edges, n) = (list_couplings(model), model.vertex_count() as f64);
        let assert_close =
            |actual: f64, exact: f64| assert!((actual - exact).abs() < 1e-12 * (1.0 + exact.abs()), "{name}");
        for (chain, state) in states.iter().enumerate() {
            let spin = |vertex: usize| f64::from(state[vertex]);
            assert_close(readings.magnetization[chain], (0..state.len()).map(spin).sum::<f64>() / n);
            let products = || edges.iter().map(|&(u, v, coupling)| (spin(u) * spin(v), coupling));
            assert_close(
                readings.edge_correlation[chain],
                products().map(|(product, _)| product).sum::<f64>() / edges.len() as f64,
            );
            let in_fields: f64 = (0..state.len()).map(|vertex| model.field(vertex as u32) * spin(vertex)).sum();
            assert_close(
                readings.energy[chain],
                -(products().map(|(product, coupling)| product * coupling).sum::<f64>() + in_fields) / n,
            );
            if chain % 2 == 1 {
                assert_close(
                    readings.overlap[chain / 2],
                    (0..state.len()).map(|v| spin(v) * f64::from(states[chain - 1][v])).sum::<f64>() / n,
                );
            }
            if name.starts_with("even torus") {
                let staggered = (0..state.len()).map(|v| if (v / 16 + v) % 2 == 0 { spin(v) } else { -spin(v) });
                assert_close(readings.staggered[chain], staggered.sum::<f64>() / n);
            }
        }
        assert_eq!(readings.staggered.is_empty(), !name.starts_with("even torus"), "{name}");
    });
}

#[test]
fn tallies_count_each_group() {
    for_each_block(|name, sweeper, block| {
        let states = unpack_spins(sweeper, &block);
        let vertices = (0..sweeper.model().vertex_count()).map(|vertex| (vertex, None)).collect();
        let edges = list_couplings(sweeper.model()).into_iter().map(|(u, v, _)| (u, Some(v))).collect();
        for (of_edges, items) in [(false, vertices), (true, edges)] as [(bool, Vec<_>); 2] {
            let mut tally = sweeper.create_tally(&block, of_edges).unwrap();
            (0..2).for_each(|time| sweeper.add_to_tally(&block, &mut tally, time == 0));
            for (item, (u, v)) in items.into_iter().enumerate().step_by(7) {
                let counts = |state: &&Vec<i8>| state[u] == v.map_or(1, |v| state[v]);
                let expected =
                    block.groups().into_iter().map(|group| 2 * states[group].iter().filter(counts).count() as u32);
                assert_eq!(sweeper.counts(&tally, item), expected.collect::<Vec<_>>(), "{name}");
            }
        }
    });
}

#[test]
fn spins_round_trip_through_a_block() {
    for_each_block(|name, sweeper, block| {
        let (states, chains) = (unpack_spins(sweeper, &block), block.chain_count());
        let mut copy = sweeper.start(chains, Start::States { states: &states, first: 0 }, Key::new(0));
        let mut by_vertex = sweeper.start(chains, Start::Plus, Key::new(0));
        for vertex in 0..sweeper.model().vertex_count() as u32 {
            sweeper.set_lanes(&mut by_vertex, vertex, sweeper.lanes(&block, vertex));
        }
        assert!(unpack_spins(sweeper, &copy) == states && unpack_spins(sweeper, &by_vertex) == states, "{name}");
        // A stale ghost would show in the next sweep.
        sweeper.update(&mut copy, Scan::Sweep, Key::new(3), false);
        sweeper.update(&mut by_vertex, Scan::Sweep, Key::new(3), false);
        assert!(sweeper.count_differences(&copy, &by_vertex, false).iter().all(|&count| count == 0), "{name}");

        let (mut swapped, later) = (block.clone(), unpack_spins(sweeper, &copy));
        let differing = states.iter().zip(&later).map(|(a, b)| a.iter().zip(b).filter(|(a, b)| a != b).count() as u64);
        assert_eq!(sweeper.count_differences(&block, &copy, true), differing.collect::<Vec<_>>(), "{name}");
        sweeper.swap_lanes(&mut swapped, &mut copy, [0x5555_5555_5555_5555; 8]);
        sweeper.flip_lanes(&mut swapped, [0xAAAA_AAAA_AAAA_AAAA; 8]);
        for (chain, state) in unpack_spins(sweeper, &swapped).into_iter().enumerate() {
            let flipped = states[chain].iter().map(|spin| -spin).collect();
            assert_eq!(state, if chain % 2 == 0 { later[chain].clone() } else { flipped }, "{name}");
        }
    });
}

#[test]
fn dispersed_groups_share_their_starts() {
    for_each_block(|name, sweeper, block| {
        let block = sweeper.start(block.chain_count(), Start::Dispersed, Key::new(5));
        let states = unpack_spins(sweeper, &block);
        for (index, group) in block.groups().into_iter().enumerate() {
            let first = &states[group.start];
            assert!(states[group].iter().all(|state| state == first), "{name}");
            let mean = first.iter().map(|&spin| f64::from(spin)).sum::<f64>() / first.len() as f64;
            assert_eq!(mean.round(), [1.0, -1.0, 0.0, 0.0][index % 4], "{name}");
        }
    });
}

#[test]
fn plans_cover_the_chains_without_single_chain_blocks() {
    for (name, model) in create_models() {
        for chains in (1..80).chain([255, 257, 300, 511, 513, 1025, 100_000]) {
            let sweeper = Sweeper::new(&model, chains, true, SimdLevel::Auto).unwrap();
            let (plan, mut next) = (sweeper.plan_blocks(chains), 0);
            for block in (0..plan.block_count()).map(|block| plan.chains(block)) {
                assert!(block.start == next && (chains.min(2)..=plan.chains(0).len()).contains(&block.len()), "{name}");
                next = block.end;
            }
            assert!(next == chains && plan.chains(0).len() <= sweeper.max_chains(), "{name}");
        }
    }
}

fn list_scans(sweeper: &Sweeper) -> Vec<Scan> {
    let random = sweeper.fold.is_none().then_some(Scan::Random { steps: 700 });
    random.into_iter().chain([Scan::Sweep]).collect()
}

#[test]
fn bounding_chains_enclose_any_chain() {
    for_each_block(|name, sweeper, block| {
        for scan in list_scans(sweeper) {
            let [mut upper, mut lower] =
                [Start::Plus, Start::Minus].map(|start| sweeper.start(block.chain_count(), start, Key::new(0)));
            let mut between = block.clone();
            for key in (0..4).map(Key::new) {
                sweeper.update_bounds(&mut upper, &mut lower, scan, key, false);
                sweeper.update(&mut between, scan, key, false);
            }
            let [upper, between, lower] = [upper, between, lower].map(|block| unpack_spins(sweeper, &block).concat());
            assert!((0..upper.len()).all(|at| lower[at] <= between[at] && between[at] <= upper[at]), "{name}");
            assert!(upper.iter().zip(&lower).any(|(upper, lower)| upper == lower), "{name}");
        }
    });
}

#[test]
fn threads_and_simd_levels_change_no_bit() {
    let large = ["regular:n=20000,d=3", "regular:n=15000,d=4,weights=normal", "torus:512x512"];
    let large = large.map(|name| (name, Model::generated(name, 0.2).unwrap()));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    for (name, model) in create_models().into_iter().chain(large) {
        for chains in [1, 40, 512] {
            let run = |simd, parallel| {
                let sweeper = Sweeper::new(&model, chains, true, simd).unwrap();
                let mut block = sweeper.start(sweeper.plan_blocks(chains).chains(0).len(), Start::Random, Key::new(1));
                list_scans(&sweeper)
                    .into_iter()
                    .for_each(|scan| sweeper.update(&mut block, scan, Key::new(2), parallel));
                sweeper.update_by_rule(&mut block, UpdateRule::Metropolis, Scan::Sweep, Key::new(3), parallel);
                let mut readings = Readings::default();
                sweeper.measure(&block, &mut readings, parallel);
                (block, readings.energy, readings.overlap)
            };
            let expected = run(SimdLevel::Auto, false);
            for simd in SimdLevel::available() {
                assert!(pool.install(|| run(simd, true)) == expected, "{name}, {chains} chains, {simd}");
            }
        }
    }
}

#[test]
fn table_bytes_follow_the_selected_kernel() {
    let table_bytes = |name, chains, only_sweeps| {
        Sweeper::new(&generate_model(name, 0.1), chains, only_sweeps, SimdLevel::Auto).unwrap().table_bytes()
    };
    let (vertices, ends) = (10_000, 30_000);
    let (equal, real) = ("regular:n=10000,d=3", "regular:n=10000,d=3,weights=normal");
    let thresholds = table_bytes(equal, 512, false);
    assert!(thresholds < 3000 && table_bytes(equal, 1, true) == thresholds);
    assert_eq!(table_bytes(equal, 1, false), thresholds + 4 * ends + 8 * vertices);
    assert_eq!(table_bytes(equal, 520, false), thresholds + 2 * ends + 16 * vertices);
    assert_eq!(table_bytes(real, 520, false), 9 * ends + 2 * ends + 16 * vertices);
}
