"""The sampler object follows its model through every change, and keeps its chains."""

import multiprocessing

import heatbath
import numpy as np
import pytest


def compute_max_z(sampler, exact):
    sampler.advance(50)
    actual, (u, v) = sampler.measure(100), sampler.edges.T
    errors = np.concatenate([actual.marginals - exact.marginals, actual.correlations - exact.correlations[u, v]])
    return np.max(np.abs(errors) / (np.concatenate([actual.marginals_stderr, actual.correlations_stderr]) + 1e-6))


@pytest.mark.parametrize("chains", [12, 100, 1500])
@pytest.mark.parametrize(("vartype", "values"), [("spin", (-1, 1)), ("binary", (0, 1))])
def test_new_weights_fields_and_pins_take_effect(spin_glass, solve_exactly, chains, vartype, values):
    couplings, fields = spin_glass
    sampler = heatbath.Sampler("complete:6", coupling=0.5, vartype=vartype, chains=chains, seed=1)
    u, v = sampler.edges.T
    assert compute_max_z(sampler, solve_exactly(0.5 - 0.5 * np.eye(6), np.zeros(6), values)) < 5
    sampler.update(weights=2 * couplings[u, v], fields=fields)
    assert compute_max_z(sampler, solve_exactly(couplings, fields, values)) < 5
    assert compute_max_z(sampler, solve_exactly(-couplings, fields, values)) > 5
    sampler.update(pins={2: -1}, temperature=2)
    assert (sampler.states[:, 2] == -1).all()
    assert compute_max_z(sampler, solve_exactly(couplings / 2, fields / 2 - 30 * np.eye(6)[2], values)) < 5
    sampler.update(pins={}, temperature=1)
    assert compute_max_z(sampler, solve_exactly(couplings, fields, values)) < 5
    assert (sampler.weights == 2 * couplings[u, v]).all()
    assert (sampler.fields == fields).all()


def test_states_survive_updates_and_errors():
    start = np.random.default_rng(1).choice([-1, 1], (700, 64))
    sampler = heatbath.Sampler("torus:8x8", coupling=0.2, start=start)
    sampler.update(weights=np.arange(128) / 100, fields={3: 1.0})
    with pytest.raises(heatbath.InputError, match="3 fields were given for 64"):
        sampler.update(weights=np.ones(128), fields=[1, 2, 3])
    with pytest.raises(heatbath.InputError, match="whole number"):
        sampler.advance(-1)
    assert (sampler.states == start).all()
    assert sampler.weights[0] == 0
    assert sampler.measure().marginals == pytest.approx((start > 0).mean(axis=0))
    sampler.restart(start="minus")
    assert (sampler.states == -1).all()


def test_chains_begin_in_equilibrium_or_not_at_all():
    actual = heatbath.Sampler("tree:n=100,d=3", coupling=0.5, chains=4096, seed=1).measure()
    assert actual.correlations.mean() == pytest.approx(np.tanh(0.5), abs=0.007)
    with pytest.raises(heatbath.NotConvergedError):
        heatbath.Sampler("complete:2", coupling=100, start="cftp", chains=8)


def test_threads_change_no_bit():
    def measure_errors(threads, seed=1):
        sampler = heatbath.Sampler("torus:32x32", coupling=0.2, chains=2500, seed=seed, threads=threads)
        return sampler.measure(30).correlations_stderr

    assert (measure_errors(1) == measure_errors(3)).all()
    assert (measure_errors(1) != measure_errors(1, seed=2)).any()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="the system cannot fork")
def test_a_forked_process_can_continue():
    sampler = heatbath.Sampler("regular:n=20000,d=3", coupling=0.1, chains=64)

    def continue_sampling():
        sampler.update(fields=np.arange(20000))
        sampler.advance(20)
        heatbath.sample("regular:n=20000,d=3", coupling=0.1, chains=64, sweeps=1)

    child = multiprocessing.get_context("fork").Process(target=continue_sampling, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
