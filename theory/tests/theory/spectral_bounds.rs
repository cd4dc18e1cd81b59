//! The certified spectral bounds, against dense eigenvalues and exact mixing times.

use heatbath_engine::{Model, Monitor};
use heatbath_theory::{Analysis, AnalyzeOptions, Bounds, DMatrix, Glauber, analyze, analyze_with_monitor};

use crate::models::{assert_close, build_weighted_model, seeded_cases};

fn compute_bounds(model: &Model) -> Bounds {
    Bounds::new(model, 0.25).unwrap()
}

/// The lowest and highest eigenvalue of `transform` of the couplings K w / T between unpinned vertices.
fn compute_extremes(model: &Model, transform: fn(f64) -> f64) -> (f64, f64) {
    let mut matrix = DMatrix::zeros(model.vertex_count(), model.vertex_count());
    for (u, v, weight) in model.graph().unwrap().edge_list() {
        if model.pins().iter().all(|pin| pin.0 != u && pin.0 != v) {
            let (u, v, entry) = (u as usize, v as usize, transform(model.coupling() * weight / model.temperature()));
            (matrix[(u, v)], matrix[(v, u)]) = (entry, entry);
        }
    }
    let eigenvalues = matrix.symmetric_eigenvalues();
    (eigenvalues.min(), eigenvalues.max())
}

fn compute_radius(model: &Model) -> f64 {
    compute_extremes(model, |coupling| coupling.abs().tanh()).1
}

fn compute_width(model: &Model) -> f64 {
    let (lowest, highest) = compute_extremes(model, |coupling| coupling);
    highest - lowest
}

#[track_caller]
fn assert_tight_upper_bound(bound: f64, exact: f64, tolerance: f64) {
    assert!(exact <= bound && bound <= exact * (1.0 + tolerance), "bound {bound}, exact value {exact}");
}

#[test]
fn certificates_are_tight_upper_bounds_on_dense_eigenvalues() {
    for mut rng in seeded_cases(60) {
        let vertex_count = rng.draw_integer(2, 40);
        let model = rng.draw_spin_glass(vertex_count).with_coupling(0.04).unwrap();
        let model = rng.add_pins(model);
        let bounds = compute_bounds(&model);
        assert_tight_upper_bound(bounds.hayes.unwrap().spectral_radius, compute_radius(&model), 1e-3);
        assert_tight_upper_bound(bounds.entropic_independence.unwrap().spectral_width, compute_width(&model), 1e-3);
    }
}

#[test]
fn hayes_bound_converges_on_a_bipartite_disconnected_graph() {
    // A star whose radius is 20, an edge, an edge of weight 0, and isolated vertices.
    let edges: Vec<_> = (1..=400).map(|leaf| (0, leaf, -1.0)).chain([(401, 402, 1.0), (402, 403, 0.0)]).collect();
    let model = build_weighted_model(410, &edges).with_coupling(0.04).unwrap();
    let bounds = compute_bounds(&model);
    let (hayes, radius) = (bounds.hayes.unwrap(), 20.0 * 0.04_f64.tanh());
    assert_tight_upper_bound(hayes.spectral_radius, radius, 1e-5);
    assert_close(hayes.steps, 410.0 * 1640_f64.ln() / (1.0 - radius), 1e-4);
    assert_eq!((bounds.best.unwrap().theorem, bounds.guarantee.theorem), ("hayes", "hayes"));
    assert_tight_upper_bound(0.05_f64.atanh(), bounds.guarantee.max_coupling, 1e-5);
    assert!(bounds.absent.contains_key("path_coupling"));

    let bounds = compute_bounds(&model.clone().with_pins(vec![(0, 1)]).unwrap());
    assert_tight_upper_bound(bounds.hayes.unwrap().spectral_radius, 0.04_f64.tanh(), 1e-9);
    let bounds = compute_bounds(&model.with_coupling(1e9).unwrap().with_pins(vec![(0, 1), (401, -1)]).unwrap());
    assert_eq!((bounds.hayes.unwrap().spectral_radius, bounds.guarantee.max_coupling), (0.0, f64::INFINITY));
}

#[test]
fn only_the_spectral_width_certifies_a_dense_glass() {
    let model = Model::generated("complete:150,weights=normal", 0.2 / 150_f64.sqrt()).unwrap();
    let (bounds, width) = (compute_bounds(&model), compute_width(&model));
    assert_eq!(bounds.list_mixing_bounds().len(), 1);
    assert_eq!([bounds.best.unwrap().theorem, bounds.guarantee.theorem], ["entropic_independence"; 2]);
    assert_tight_upper_bound(model.coupling() / width, bounds.guarantee.max_coupling, 1e-3);
    let bound = bounds.entropic_independence.unwrap();
    assert_tight_upper_bound(bound.spectral_width, width, 1e-3);
    let steps = 150.0 / (1.0 - width) * ((150.0 * (2_f64.ln() + width / 2.0)).ln() + 8_f64.ln());
    assert_close(10_f64.powf(bound.log_sobolev.log10_steps), steps, 1e-2);
}

#[test]
fn width_is_skipped_where_it_cannot_be_best_or_is_too_large() {
    for (generator, reason) in [("regular:n=500,d=4", "skipped"), ("regular:n=4098,d=4", "at most 4096")] {
        let bounds = compute_bounds(&Model::generated(generator, 0.05).unwrap());
        assert!(bounds.absent["entropic_independence"].contains(reason), "{:?}", bounds.absent);
    }
}

#[test]
fn bounds_exceed_the_exact_mixing_time_at_the_largest_guaranteed_coupling() {
    let mut theorems = std::collections::BTreeSet::new();
    for (seed, mut rng) in seeded_cases(90).enumerate() {
        let vertex_count = rng.draw_integer(4, 7);
        let model = match seed % 3 {
            0 => rng.draw_uniqueness_model(vertex_count),
            1 => rng.draw_spin_glass(vertex_count),
            _ => Model::generated(&format!("complete:7,weights=pm,seed={seed}"), 1.0).unwrap(),
        };
        let model = rng.add_pins(model);
        let guarantee = compute_bounds(&model).guarantee;
        for fraction in [1.0, -1.0, 0.5] {
            let model = model.clone().with_coupling(fraction * guarantee.max_coupling.min(30.0)).unwrap();
            let (bounds, curve) = (compute_bounds(&model), Glauber::new(&model).unwrap().distance_curve(0.25));
            let (best, mixing_bounds) = (bounds.best.as_ref().unwrap(), bounds.list_mixing_bounds());
            let exact = curve.mixing_time(0.25).unwrap_or(10_000_000_000) as f64;
            assert!(best.steps.is_none_or(|steps| exact <= steps), "{best:?} is below {exact}");
            assert!(mixing_bounds.iter().all(|bound| best.log10_steps <= bound.log10_steps));
            theorems.extend(mixing_bounds.iter().map(|bound| bound.theorem));
        }
    }
    assert_eq!(theorems.len(), 5);
}

#[test]
fn a_slow_model_has_no_bound() {
    let model = Model::generated("complete:9", 0.4).unwrap();
    let analysis = analyze(&model, &AnalyzeOptions { exact: true, ..Default::default() }).unwrap();
    assert!(analysis.glauber.unwrap().t_mix.unwrap() > 100_000 && analysis.bounds.best.is_none());
    // The Curie–Weiss model orders at K = 1/n.
    for (coupling, has_bound) in [(0.99 / 200.0, true), (1.02 / 200.0, false)] {
        assert_eq!(compute_bounds(&Model::generated("complete:200", coupling).unwrap()).best.is_some(), has_bound);
    }
}

#[test]
fn huge_weights_and_fields_keep_the_bounds_valid() {
    let model = build_weighted_model(5, &[(0, 1, 1e9), (1, 2, -0.3), (2, 3, 0.2), (1, 3, 0.1), (3, 4, 1e-300)]);
    let model = model.with_fields(vec![400.0, 0.0, -400.0, 0.1, 0.0]).unwrap();
    let bounds = compute_bounds(&model);
    assert!(bounds.hayes.is_none() && bounds.entropic_independence.is_none());
    let radius = compute_radius(&model.clone().with_coupling(bounds.guarantee.max_coupling).unwrap());
    assert!((0.9999..1.0).contains(&radius), "{radius}");

    let pinned = model.with_pins(vec![(0, -1)]).unwrap();
    let analysis = analyze(&pinned, &AnalyzeOptions { exact: true, ..Default::default() }).unwrap();
    let (bounds, exact) = (analysis.bounds, analysis.glauber.unwrap().t_mix.unwrap() as f64);
    assert_tight_upper_bound(bounds.hayes.as_ref().unwrap().spectral_radius, compute_radius(&pinned), 1e-4);
    assert!(bounds.list_mixing_bounds().iter().all(|bound| exact.log10() <= bound.log10_steps));
    // The pin acts as a field of 10⁹, which enters the bound through ln ln(1/μ_min).
    let bound = bounds.entropic_independence.unwrap();
    let steps = 5.0 / (1.0 - bound.spectral_width) * (2e9_f64.ln() + 8_f64.ln());
    assert_close(10_f64.powf(bound.log_sobolev.log10_steps), steps.ceil(), 1e-9);
}

#[test]
fn guarantee_on_a_large_torus_is_the_uniqueness_threshold() {
    let bounds = compute_bounds(&Model::generated("torus:40000x40000", 0.4).unwrap().with_temperature(2.0).unwrap());
    assert_tight_upper_bound(bounds.hayes.unwrap().spectral_radius, 4.0 * 0.2_f64.tanh(), 1e-12);
    assert_eq!(bounds.guarantee.theorem, "theorem_1_1");
    assert_tight_upper_bound(2_f64.ln(), bounds.guarantee.max_coupling, 1e-8);
}

#[test]
fn thread_count_changes_no_bit() {
    for generator in ["regular:n=9000,d=5,weights=normal", "complete:260,weights=pm"] {
        let model = Model::generated(generator, 0.01).unwrap().with_pins(vec![(3, 1)]).unwrap();
        let [serial, parallel] = [1, 3].map(|thread_count| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
            serde_json::to_string(&pool.install(|| analyze(&model, &AnalyzeOptions::default())).unwrap()).unwrap()
        });
        assert_eq!(serial, parallel);
    }
}

#[test]
fn a_cancelled_analysis_has_looser_bounds_that_are_still_valid() {
    struct Cancelled;
    impl Monitor for Cancelled {
        fn should_stop(&self) -> bool {
            true
        }
    }
    let model = Model::generated("complete:30,weights=normal", 0.02).unwrap();
    let Analysis { bounds, transition, .. } =
        analyze_with_monitor(&model, &AnalyzeOptions::default(), &Cancelled).unwrap();
    assert_eq!(transition, Default::default());
    assert!(bounds.hayes.unwrap().spectral_radius > 1.1 * compute_radius(&model));
    assert!(bounds.entropic_independence.is_none());
    assert!(compute_radius(&model.with_coupling(bounds.guarantee.max_coupling).unwrap()) < 1.0);
}
