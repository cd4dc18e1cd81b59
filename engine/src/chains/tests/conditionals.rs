//! Sums of conditional probabilities against f64 arithmetic.

use super::*;
use crate::chains::ConditionalTally;

/// P(s_v = +1 | neighbours) for each vertex of `state`.
fn compute_conditionals(model: &Model, couplings: &[(usize, usize, f64)], state: &[i8]) -> Vec<f64> {
    let mut fields: Vec<f64> = model.fields().collect();
    for &(u, v, coupling) in couplings {
        fields[u] += coupling * f64::from(state[v]);
        fields[v] += coupling * f64::from(state[u]);
    }
    fields.iter().map(|field| 1.0 / (1.0 + (-2.0 * field / model.temperature()).exp())).collect()
}

/// Measures two states of a block, and compares the sums of every vertex and group.
fn assert_exact_sums(name: &str, sweeper: &Sweeper, first: Block) {
    let (model, groups, mut second) = (sweeper.model(), first.groups(), first.clone());
    sweeper.update(&mut second, Scan::Sweep, Key::new(3), false);
    let mut tally = sweeper.create_conditional_tally(&first);
    sweeper.add_conditionals(&first, &mut tally, true);
    sweeper.add_conditionals(&second, &mut tally, false);
    let (couplings, mut term_sums) = (list_couplings(model), vec![0.0; model.vertex_count()]);
    for &(u, v, coupling) in &couplings {
        [u, v].iter().for_each(|&end| term_sums[end] += 2.0 * coupling.abs() / model.temperature());
    }
    let states = [&first, &second].map(|block| unpack_spins(sweeper, block));
    let conditionals: [Vec<_>; 2] = states
        .each_ref()
        .map(|states| states.iter().map(|state| compute_conditionals(model, &couplings, state)).collect());
    for (vertex, &term_sum) in term_sums.iter().enumerate() {
        let cells = sweeper.get_conditional_cells(&tally, vertex);
        let is_counted = term_sum > 256.0 || model.pins().iter().any(|&(pinned, _)| pinned as usize == vertex);
        assert_eq!(cells.origin == 0.0, is_counted, "{name}: vertex {vertex}");
        let get_deviation = |time: usize, chain: usize| match is_counted {
            true => f64::from(states[time][chain][vertex] > 0),
            false => conditionals[time][chain][vertex] - cells.origin,
        };
        let tolerance = if is_counted { 1e-14 } else { 2.0 * ConditionalTally::bound_rounding_error(0.5, term_sum) };
        let mut squares = 0.0;
        for (group, &actual) in groups.iter().zip(cells.sums) {
            let size = group.len() as f64;
            let [first, second] = [0, 1].map(|time| group.clone().map(|chain| get_deviation(time, chain)).sum::<f64>());
            let error = (cells.scale * actual - first - second).abs() / (2.0 * size);
            assert!(error <= tolerance, "{name}: vertex {vertex}, chains {group:?} are off by {error}");
            squares += (first * first + second * second) / size;
        }
        let error = (cells.scale * cells.scale * cells.squares - squares).abs() / first.chain_count() as f64;
        assert!(error <= 4.0 * tolerance, "{name}: the squares of vertex {vertex} are off by {error}");
    }
}

#[test]
fn conditional_sums_match_f64_arithmetic() {
    for_each_block(assert_exact_sums);
}

#[test]
fn simd_levels_change_no_bit_of_conditional_sums() {
    for (name, model) in create_models() {
        for chains in [1, 33, 300, 512] {
            let measure = |level| {
                let sweeper = Sweeper::new(&model, chains, true, level).unwrap();
                let block = sweeper.start(sweeper.plan_blocks(chains).chains(0).len(), Start::Random, Key::new(1));
                let mut tally = sweeper.create_conditional_tally(&block);
                sweeper.add_conditionals(&block, &mut tally, false);
                (tally.sums, tally.squares)
            };
            let tallies: Vec<_> = SimdLevel::available().into_iter().map(measure).collect();
            assert!(tallies.iter().all(|tally| *tally == tallies[0]), "{name}, {chains} chains");
        }
    }
}
