//! The device under the driver: seeds, batches, rounds, stops and refusals.

use std::sync::Arc;

use heatbath_engine::backend::{Batch, SweepSpec};
use heatbath_engine::cftp::sample_exactly;
use heatbath_engine::chains::{SimdLevel, Sweeper};
use heatbath_engine::{Device, Dynamics, Ending, ErrorKind, Graph, Key, Model, SampleOptions, Status, sample};

use crate::support::{Countdown, fixed_options, seeded_options};
use crate::{build_gpu_run, run_recording};

fn build_spin_glass() -> Model {
    Model::generated("regular:n=40,d=3,weights=pm", 0.3).unwrap()
}

#[test]
fn a_block_does_not_depend_on_the_other_blocks_of_its_batch() {
    let sweeper = Arc::new(Sweeper::new(&build_spin_glass(), 512, false, SimdLevel::Auto).unwrap());
    let executor = heatbath_gpu::open().unwrap().load_model(sweeper.clone()).unwrap();
    let run = |first_block, stride, chain_counts: &[usize], seed| {
        let (mut batch, key) = (Batch::empty(first_block, stride, false), Key::new(seed));
        let _device_lock = executor.lock_device();
        sample_exactly(&*executor, &mut batch, chain_counts, 4, key.named("origin"), &|| false).unwrap().unwrap();
        executor.sweep(&mut batch, SweepSpec::HEAT_BATH, key).unwrap();
        executor.download(&mut batch).unwrap();
        executor.sweep(&mut batch, SweepSpec::HEAT_BATH, key.at(1)).unwrap();
        executor.download(&mut batch).unwrap();
        batch.blocks
    };
    let is_equal = |a, b| sweeper.count_differences(a, b, false).iter().all(|&count| count == 0);
    // One of two ranks has every other block.
    let [together, even, odd, last] =
        [run(0, 1, &[512, 512, 76], 1), run(0, 2, &[512, 76], 1), run(1, 2, &[512], 1), run(2, 1, &[76], 1)];
    assert!(
        [(0, &even[0]), (1, &odd[0]), (2, &even[1]), (2, &last[0])]
            .iter()
            .all(|&(index, block)| is_equal(&together[index], block))
    );
    assert!(!is_equal(&together[0], &together[1]) && !is_equal(&together[0], &run(0, 1, &[512], 2)[0]));
}

#[test]
fn bounding_chains_survive_a_download() {
    let sweeper = Arc::new(Sweeper::new(&build_spin_glass(), 512, false, SimdLevel::Auto).unwrap());
    let executor = heatbath_gpu::open().unwrap().load_model(sweeper.clone()).unwrap();
    let [continuous, paused] = [2, 0].map(|first_download| {
        let (mut batch, _device_lock) = (Batch::empty(0, 1, false), executor.lock_device());
        executor.reset_bounds(&mut batch, &[200]).unwrap();
        for time in 0..3 {
            executor.sweep(&mut batch, SweepSpec::HEAT_BATH, Key::new(time)).unwrap();
            if time >= first_download {
                executor.download(&mut batch).unwrap();
            }
        }
        sweeper.count_differences(&batch.blocks[0], &batch.lower_blocks[0], false)
    });
    assert!(continuous == paused && (1..20 * 200).contains(&paused.iter().sum::<u64>()), "{paused:?}");
}

#[test]
fn rounds_give_the_bits_of_one_long_run() {
    for (chains, precision) in [(3, 0.01), (700, 0.001)] {
        let open = SampleOptions { chains: Some(chains), precision: Some(precision), ..seeded_options(3) };
        let rounds = run_recording(&build_spin_glass(), &open);
        assert_eq!(rounds.summary.run.ended, Ending::Precision);
        let whole = run_recording(
            &build_spin_glass(),
            &SampleOptions { sweeps: Some(rounds.summary.run.sweeps), precision: None, ..open },
        );
        assert_eq!(rounds.summary.estimates, whole.summary.estimates);
        assert!(rounds.samples == whole.samples && rounds.trace == whole.trace && rounds.marginals == whole.marginals);
    }
}

#[test]
fn dispersed_chains_are_diagnosed_or_refused() {
    let options = SampleOptions { chains: Some(512), sweeps: Some(64), dynamics: Dynamics::Sweep, ..seeded_options(4) };
    let status = |model: Model| build_gpu_run(&model, &options).run().unwrap().summary.convergence.status;
    // The bounding chains of this spin glass never coalesce, though it mixes at once.
    assert_eq!(status(Model::generated("regular:n=100,d=12,weights=pm", 0.18).unwrap()), Status::Diagnosed);

    let stuck = Model::generated("torus:6x6", 2.0).unwrap();
    let run = build_gpu_run(&stuck, &fixed_options(512, 50, 50, 4)).run().unwrap();
    assert!(!run.summary.convergence.warnings.is_empty());
}

#[test]
fn the_diagnostics_see_the_same_spins_when_only_their_vertices_are_downloaded() {
    let model = Model::generated("regular:n=3000,d=3", 0.5).unwrap();
    for chains in [40, 600] {
        let options = fixed_options(chains, 2, 8, 7);
        let alone = build_gpu_run(&model, &options).run().unwrap().summary.convergence;
        let with_draws = run_recording(&model, &SampleOptions { thin: Some(1), ..options }).summary.convergence;
        let [alone, with_draws] = [alone, with_draws].map(|convergence| serde_json::to_string(&convergence).unwrap());
        assert!(alone == with_draws && !alone.contains(r#""memory_z":null"#), "{alone}\n{with_draws}");
    }
}

#[test]
fn an_unbounded_run_stops_when_asked() {
    let run = build_gpu_run(&build_spin_glass(), &fixed_options(600, 1, 1 << 40, 5))
        .monitor(&Countdown(12.into()))
        .run()
        .unwrap();
    assert_eq!(run.summary.run.ended, Ending::Interrupted);
}

#[test]
fn what_is_missing_is_refused_by_name() {
    let options = SampleOptions { dynamics: Dynamics::Glauber, device: Device::Gpu, ..seeded_options(6) };
    for (error, name) in [
        (build_gpu_run(&build_spin_glass(), &options).run().unwrap_err(), "`glauber`"),
        (sample(&build_spin_glass(), &options).unwrap_err(), "--features gpu"),
    ] {
        assert!(error.kind() == ErrorKind::BadInput && error.to_string().contains(name), "{error}");
    }
}

#[test]
fn weak_couplings_beside_huge_ones_are_refused_only_where_those_can_cancel() {
    let run = |weights: &[f64]| {
        let star = Graph::from_edges(4, &[(0, 1), (0, 2), (0, 3)], Some(weights)).unwrap();
        build_gpu_run(&Model::new(star, 1.0).unwrap(), &fixed_options(128, 1, 1, 7)).run().map(drop)
    };
    assert!(run(&[1e18, 0.3, 1e18]).is_err_and(|error| error.to_string().contains("--device cpu")));
    assert!(run(&[1e18, 0.3, 0.5]).is_ok() && run(&[1e10, 0.3, 1e10]).is_ok());
}
