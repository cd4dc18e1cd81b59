"""The commands against exact values, and the interface of their results."""

import pickle
import typing

import heatbath
import networkx as nx
import numpy as np
import pytest
from arviz_stats.base import array_stats
from heatbath import _keywords, _options


def test_marginals_and_correlations_match_the_exact_distribution(spin_glass, solve_exactly):
    couplings, fields = spin_glass
    result = heatbath.sample(couplings, fields=fields, seed=1, chains=4096, keep=["marginals", "correlations"])
    u, v = result.edges.T

    def compute_max_z(exact):
        marginals = (result.marginals - exact.marginals) / result.marginals_stderr
        return np.abs(
            [*marginals, *(result.correlations - exact.correlations[u, v]) / result.correlations_stderr]
        ).max()

    assert compute_max_z(solve_exactly(couplings, fields)) < 4.5
    assert compute_max_z(solve_exactly(1.1 * couplings, fields)) > 4.5
    assert result.samples is None


def test_log_z_analyze_and_mix(spin_glass, solve_exactly):
    couplings, fields = spin_glass
    exact = solve_exactly(couplings, fields)
    actual = heatbath.log_z(couplings, fields=fields, seed=1, precision=0.01).estimates["log_z"]
    assert abs(actual.mean - exact.log_z) < 5 * actual.stderr < 0.05
    analysis = heatbath.analyze(couplings, fields=fields, exact=True)
    assert analysis.exact.marginals == pytest.approx(exact.marginals)
    mixing = heatbath.mix(couplings, fields=fields, seed=1).mixing
    assert (mixing.lower_steps or 0) <= analysis.glauber.t_mix <= mixing.upper_steps


def test_analyze_certifies_a_star_beyond_the_uniqueness_threshold():
    analysis = heatbath.analyze(nx.star_graph(100), coupling=0.09)
    assert analysis.bounds.best.theorem == "hayes"
    assert analysis.bounds.guarantee.max_coupling == pytest.approx(np.arctanh(0.1), rel=1e-5)
    assert analysis.transition.critical_coupling_estimate is None
    assert "best.steps" in repr(analysis)


def test_influence_decays_along_a_path():
    actual = heatbath.analyze(nx.path_graph("abc"), coupling=0.5, influence="a", seed=1, sweeps=16).influence
    assert actual.row == pytest.approx([0, np.tanh(0.5), np.tanh(0.5) ** 2], abs=0.02)


def test_arrays_borrow_the_engines_memory():
    result = heatbath.sample("torus:4x4", temperature=4, chains=20, sweeps=16, thin=4)
    assert (result.samples.shape, result.samples.dtype) == ((20, 4, 16), np.int8)
    assert not any(array.flags.owndata for array in [result.samples, result.marginals, result.trace["energy"]])
    assert result.trace["magnetization"][:, -1] == pytest.approx(result.samples[:, -1].mean(axis=1))
    assert np.shares_memory(result.to_arviz("samples")["posterior"]["spin"].values, result.samples)


def test_effective_sample_sizes_agree_with_arviz():
    run = {"chains": 512, "sweeps": 1000, "measure_every": 1, "seed": 1, "keep": "trace", "dynamics": "sweep"}
    result = heatbath.sample("regular:n=100,d=3", edge_activity=2.0, **run)
    posterior = result.to_arviz()["posterior"]
    for name in ["magnetization", "energy"]:
        expected = array_stats.ess(posterior[name].values, method="mean")
        assert result.estimates[name].ess == pytest.approx(expected, rel=0.25)
        assert expected < 0.8 * posterior[name].size


def test_a_result_displays_and_pickles():
    result = heatbath.sample(nx.path_graph([("<", 1), ("<", 2)]), coupling=0.3, chains=512, seed=1)
    assert str(result.estimates["energy"]) in repr(result)
    assert "status=exact" in result._repr_html_()
    assert result.to_arviz("samples")["posterior"]["vertex"].values.tolist() == result.vertices
    copy = pickle.loads(pickle.dumps(result))
    assert copy.summary == result.summary
    assert (copy.samples == result.samples).all()
    assert "log_z" in repr(heatbath.analyze("complete:4", coupling=0.2, exact=True))


def test_a_run_that_does_not_mix_raises():
    with pytest.raises(heatbath.NotConvergedError, match="`time_limit`") as raised:
        heatbath.sample("complete:30", coupling=1, dynamics="sweep", time_limit="20ms")
    assert "--" not in str(raised.value) + raised.value.result.convergence.message
    assert "estimates" not in raised.value.result.summary
    assert raised.value.result.samples is None


def test_an_unchecked_run_warns():
    with pytest.warns(heatbath.ConvergenceWarning, match="have not mixed"):
        heatbath.sample("complete:30", coupling=1, burn_in=10, chains=64, sweeps=256, seed=1)


def test_files_are_saved_with_labels(tmp_path):
    heatbath.sample([("ada", "max")], coupling=1, pins={"ada": 1}, chains=8, save_marginals=tmp_path / "p.csv")
    assert (tmp_path / "p.csv").read_text().splitlines()[1].startswith("ada,1")
    with pytest.raises(heatbath.FileError, match="cannot write"):
        heatbath.sample("complete:2", coupling=1, save_marginals=tmp_path / "missing" / "p.csv")


@pytest.mark.parametrize(
    ("keywords", "groups"),
    [
        (_keywords.SampleKeywords, ["sample"]),
        (_keywords.MixKeywords, ["mix"]),
        (_keywords.LogZKeywords, ["log_z"]),
        (_keywords.AnalyzeKeywords, ["analyze", "influence"]),
    ],
)
def test_typed_keywords_match_the_engine_options(keywords, groups):
    assert set(typing.get_type_hints(keywords)) <= set(_options.get_option_names("model", *groups))
