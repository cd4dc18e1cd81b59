//! The distribution of the kernels' random numbers. The replay tests show that the spins follow from these numbers.

use super::recorder::record_update;
use super::*;

/// The limit on a z-score. About 270,000 are tested, so that a false failure has a probability of 1%.
const MAX_Z_SCORE: f64 = 5.5;

/// The z-score of Pearson's χ² for the hypothesis that `cells` are uniform below `cell_count`.
fn compute_uniformity_z_score(cells: impl Iterator<Item = usize>, cell_count: usize) -> f64 {
    let mut counts = vec![0.0; cell_count];
    cells.for_each(|cell| counts[cell] += 1.0);
    let (expected, freedom) = (counts.iter().sum::<f64>() / cell_count as f64, cell_count as f64 - 1.0);
    let chi_squared: f64 = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
    (chi_squared - freedom).abs() / (2.0 * freedom).sqrt()
}

/// The same for pairs of numbers that are `lag` apart, on a 32 × 32 grid. No number is in two pairs.
fn compute_pair_z_score(uniforms: &[f64], lag: usize) -> f64 {
    let pairs = uniforms.chunks_exact(2 * lag).flat_map(|chunk| chunk.iter().zip(&chunk[lag..]));
    compute_uniformity_z_score(pairs.map(|(a, b)| (a * 32.0) as usize * 32 + (b * 32.0) as usize), 1024)
}

#[test]
fn numbers_are_uniform_and_independent_across_lanes_sites_and_sweeps() {
    let (equal, real) = ("regular:n=300,d=3", "regular:n=300,d=3,weights=normal");
    for (name, chains) in [(equal, 512), ("regular:n=300,d=40", 512), (equal, 8), (real, 512), (real, 8), (real, 1)] {
        let sweeper = Sweeper::new(&generate_model(name, 0.1), chains, true, SimdLevel::Auto).unwrap();
        let (mut block, mut uniforms) = (sweeper.start(chains, Start::Plus, Key::new(0)), Vec::new());
        for key in (0..2048 / chains as u64).map(|sweep| Key::new(1).at(sweep)) {
            uniforms.extend(record_update(&mut block, |block| sweeper.update(block, Scan::Sweep, key, false)).uniforms);
        }
        // The second scale tests the bits on both sides of the boundary between head and tail.
        for scale in [1.0, 512.0] {
            let cells = uniforms.iter().map(|uniform| ((uniform * scale).fract() * 1024.0) as usize);
            assert!(compute_uniformity_z_score(cells, 1024) < MAX_Z_SCORE, "{name}, {chains} chains");
        }
        for lag in [1, 8, 16, 64, chains, 300 * chains] {
            assert!(compute_pair_z_score(&uniforms, lag) < MAX_Z_SCORE, "{name}, {chains} chains, lag {lag}");
        }
        (0..uniforms.len()).step_by(64).for_each(|index| uniforms[index + 1] = uniforms[index]);
        assert!(compute_pair_z_score(&uniforms, 1) > MAX_Z_SCORE, "one shared number in 64 must be detected");
    }
}

#[test]
fn a_random_scan_draws_uniform_independent_sites() {
    let sweeper = Sweeper::new(&generate_model("torus:31", 0.1), 1, false, SimdLevel::Auto).unwrap();
    let (mut block, scan) = (sweeper.start(1, Start::Plus, Key::new(0)), Scan::Random { steps: 200_000 });
    let steps = record_update(&mut block, |block| sweeper.update(block, scan, Key::new(1), false)).steps;
    for first in [0, 1] {
        let pairs = steps[first..].chunks_exact(2).map(|pair| 31 * pair[0].0 + pair[1].0);
        assert!(compute_uniformity_z_score(pairs, 31 * 31) < MAX_Z_SCORE);
    }
}

#[test]
fn probabilities_below_the_compared_bits_are_kept() {
    // One spin in 60,000 goes against the field, so each of those is decided by a tie or in the margin.
    for (name, chains) in
        [("torus:2000", 512), ("tree:n=2000,d=3", 64), ("torus:2000,weights=normal", 512), ("regular:n=2000,d=30", 512)]
    {
        for (field, rule) in
            [5.5, -5.5].into_iter().flat_map(|h| [(h, UpdateRule::HeatBath), (h, UpdateRule::Metropolis)])
        {
            let model = Model::generated(name, 1e-6).unwrap().with_field(field).unwrap();
            let sweeper = Sweeper::new(&model, chains, true, SimdLevel::Auto).unwrap();
            let start = if field > 0.0 { Start::Plus } else { Start::Minus };
            let aligned = sweeper.start(sweeper.plan_blocks(chains).chains(0).len(), start, Key::new(0));
            let (mut block, mut opposed_count) = (aligned.clone(), 0);
            let sweeps = 100_000 / block.chain_count() as u64;
            for sweep in 0..sweeps {
                sweeper.update_by_rule(&mut block, rule, Scan::Sweep, Key::new(6).at(sweep), false);
                opposed_count += sweeper.count_differences(&block, &aligned, false).iter().sum::<u64>();
            }
            let expected = (2000 * sweeps) as f64 * block.chain_count() as f64 / (1.0 + 11f64.exp());
            assert!(
                (opposed_count as f64 - expected).abs() < 4.0 * expected.sqrt(),
                "{name}: {opposed_count}, not {expected}"
            );
        }
    }
}

#[test]
fn all_pairs_of_lanes_are_uncorrelated() {
    for name in ["torus:20000", "torus:20000,weights=normal"] {
        let model = Model::generated(name, 1e-6).unwrap();
        let sweeper = Sweeper::new(&model, 512, false, SimdLevel::Auto).unwrap();
        let mut block = sweeper.start(512, Start::Plus, Key::new(0));
        sweeper.update(&mut block, Scan::Sweep, Key::new(9), false);
        let pack = |spins: &[i8]| spins.iter().fold(0u32, |bits, &spin| bits << 1 | u32::from(spin > 0));
        let packed: Vec<Vec<_>> =
            unpack_spins(&sweeper, &block).iter().map(|state| state.chunks(32).map(pack).collect()).collect();
        for (index, a) in packed.iter().enumerate() {
            for b in &packed[..index] {
                let differing: u32 = a.iter().zip(b).map(|(a, b)| (a ^ b).count_ones()).sum();
                assert!((f64::from(differing) - 10_000.0).abs() < MAX_Z_SCORE * 5000f64.sqrt(), "{name}: lane {index}");
            }
        }
    }
}
