"""Every representation of a model gives the same bits, and invalid input raises an error."""

import dimod
import heatbath
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

RUN = {"chains": 64, "sweeps": 4, "seed": 1}


def test_all_forms_of_a_model_agree(spin_glass, tmp_path):
    couplings, fields = spin_glass
    u, v = np.nonzero(np.triu(couplings))
    rows = np.column_stack([u, v, couplings[u, v]])
    np.savetxt(tmp_path / "edges.txt", rows, ["%d", "%d", "%.17g"])
    halves = scipy.sparse.coo_array((np.tile(rows[:, 2] / 2, 2), (np.tile(u, 2), np.tile(v, 2))), (6, 6))
    edges = list(zip(u, v, rows[:, 2], strict=True))
    reversed_graph = nx.DiGraph()
    reversed_graph.add_weighted_edges_from(reversed(edges))
    expected = heatbath.sample(couplings, fields=fields, **RUN).samples
    forms = [np.triu(couplings), couplings.tolist(), scipy.sparse.csr_matrix(couplings), halves, rows, edges]
    for model in [*forms, reversed_graph, nx.from_numpy_array(couplings), tmp_path / "edges.txt"]:
        assert (heatbath.sample(model, fields=dict(enumerate(fields)), **RUN).samples == expected).all()
    bqm = dimod.BQM(-fields, -np.triu(couplings), 3.0, "SPIN")
    assert (heatbath.sample(bqm, **RUN).samples == expected).all()
    assert (heatbath.sample(couplings + np.diag(fields), self_loops="field", **RUN).samples == expected).all()
    assert (heatbath.sample(couplings, fields=-fields, **RUN).samples != expected).any()


def test_labels_are_kept_and_name_fields_and_pins():
    graph = nx.path_graph([("a", 1), "1", 1, " b"])
    graph.add_node("alone")
    result = heatbath.sample(graph, coupling=0.1, pins={"1": 1}, pin={1: -1}, fields={"alone": 400}, **RUN)
    assert result.vertices == list(graph)
    assert result.marginals[[1, 2, 4]].tolist() == [1, 0, 1]


def test_integer_labels_ascend_as_in_a_file(tmp_path):
    (tmp_path / "edges.csv").write_text("30,-4\n7,30\n")
    for model in [nx.Graph([(30, -4), (7, 30)]), np.array([[30, -4], [7, 30], [7, 7]]), tmp_path / "edges.csv"]:
        result = heatbath.sample(model, coupling=0.1, vertex_activities={7: 1e300}, keep=["marginals"], **RUN)
        assert (result.vertices, result.marginals[1]) == ([-4, 7, 30], 1)


def test_a_binary_model_is_pinned_by_bits():
    bqm = dimod.BQM({"a": 1, "b": 1}, {}, 0, "BINARY")
    assert heatbath.sample(bqm, pins={"a": 0, "b": 1}, **RUN).marginals.tolist() == [0, 1]


def test_the_padding_of_a_block_matrix_is_not_an_edge():
    ring, identity = nx.to_scipy_sparse_array(nx.cycle_graph(4)), scipy.sparse.eye_array(4)
    torus = scipy.sparse.kron(identity, ring, "bsr") + scipy.sparse.kron(ring, identity, "bsr")
    actual, expected = (heatbath.sample(model, coupling=0.1, **RUN) for model in (torus, torus.toarray()))
    assert (actual.model.edges, actual.estimates) == (32, expected.estimates)


def test_networkx_weights_may_be_missing_ignored_or_parallel():
    def get_weights(graph, **options):
        return heatbath.Sampler(graph, coupling=0.1, start="random", chains=1, **options).weights.tolist()

    graph = nx.Graph([(2, 1, {"weight": 0.5}), (1, 0), (0, 0), (2, 3, {"weight": "heavy"})])
    assert get_weights(graph.subgraph([0, 1, 2])) == [1, 0.5]
    assert get_weights(graph, unweighted=True) == [1, 1, 1]
    assert get_weights(nx.MultiGraph([(0, 1), (1, 0), (1, 2)]), duplicates="sum") == [2, 1]
    assert get_weights(nx.MultiDiGraph([(0, 1), (1, 0)])) == [1]


def test_starting_states_follow_their_labels():
    bqm = dimod.BQM(dict.fromkeys("abc", 1), {}, 0, "BINARY")
    bits = {"c": 1, "a": 0, "b": 0}
    for start in [bits, pd.Series(bits), pd.DataFrame([bits, bits]), np.array([0, 0, 1], np.uint8), [-1, -1, 1]]:
        assert heatbath.Sampler(bqm, start=start, chains=2).states.tolist() == [[-1, -1, 1]] * 2


def test_counts_may_be_floats_and_one_pin_a_string():
    result = heatbath.sample("complete:2", coupling=0.1, chains=1e2, sweeps=np.float64(10), pin="1=-1")
    assert (result.run.chains, result.run.sweeps, result.marginals[1]) == (100, 10, 0)


def test_an_output_never_replaces_an_input(tmp_path):
    path = tmp_path / "input.csv"
    path.write_text("0,1\n1,2\n")
    for call in [
        lambda: heatbath.sample(path, coupling=0.1, save_marginals=path),
        lambda: heatbath.sample([(0, 1)], coupling=0.1, fields=path, checkpoint=path),
        lambda: heatbath.analyze(path, coupling=0.1, influence=0, save_influence=path),
    ]:
        with pytest.raises(heatbath.InputError, match="named twice"):
            call()
    assert path.read_text() == "0,1\n1,2\n"


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (nx.path_graph(3), {}, "give `coupling` K, `edge_activity` B"),
        (nx.Graph(), {"coupling": 1}, "no vertices"),
        (nx.Graph([("a", "b", {"weight": "heavy"})]), {}, "edge weights must be"),
        (nx.Graph([("a", "b", {"weight": np.nan})]), {}, "`a` `b` has weight NaN"),
        (np.array([[0, 1.5], [2.5, 0]]), {}, "different weights"),
        (np.array([[1, 0.5], [0.5, 1]]), {}, "`self_loops"),
        (nx.MultiGraph([(0, 1), (0, 1)]), {"coupling": 1}, "2 edges from 0 to 1"),
        (np.zeros((2, 5)), {}, "shape"),
        (np.array([[0.5, 1]]), {}, "whole numbers"),
        (np.eye(2) * 1j, {}, "real numbers"),
        (scipy.sparse.csr_array((2, 3)), {}, "square"),
        ({"a": "b"}, {}, "a dict is not a model"),
        ("missing.txt", {}, "missing.txt"),
        ("torus:4x4", {"beta": 1}, "two meanings.*`edge_activity`"),
        ("torus:4x4", {"device": "gpu"}, "runs on the CPU alone"),
        ("torus:4x4", {"coupling": 1, "sweeps": 1.5}, "sweeps=1.5"),
        ("torus:4x4", {"coupling": 1, "start": {0: 1}}, "1 of the 16 vertices"),
        ("torus:4x4", {"temprature": 1}, "did you mean `temperature`"),
        ("torus:4x4", {"coupling": np.nan}, "`coupling` is NaN"),
        ("torus:4x4", {"coupling": 1, "chains": 0}, "chains`? must be from 1"),
        ("torus:4x4", {"coupling": 1, "seed": -1}, "seed=-1"),
        ("torus:4x4", {"coupling": 1, "dynamics": "fast"}, "dynamics='fast'"),
        ("torus:4x4", {"coupling": 1, "fields": [1, 2]}, "2 values for 16"),
        ("torus:4x4", {"coupling": 1, "fields": {16: 1}}, "no vertex 16"),
        ("torus:4x4", {"coupling": 1, "pins": {0: 255}}, "255"),
        ("torus:4x4", {"coupling": 1, "start": np.zeros(16)}, "a spin is"),
        ("torus:4x4", {"coupling": 1, "halves_bit_activities": True}, "unknown option"),
        (nx.path_graph(3), {"coupling": 1, "columns": "1,2"}, "`columns` applies only"),
        ("torus:4x4", {"coupling": 1, "keep": ["spins"]}, "choose from"),
        ("torus:4x4", {"temperature": 2, "vertex_activities": {0: 2}}, "already includes"),
    ],
)
def test_bad_input_is_named(model, options, message):
    with pytest.raises(heatbath.InputError, match=message):
        heatbath.sample(model, **options)


@pytest.mark.parametrize("container", [np.array, scipy.sparse.csr_array])
def test_a_matrix_of_ones_is_an_energy_or_has_fields(container):
    matrix = container(np.array([[1.0, 1], [1, 0]]))
    as_fields = heatbath.analyze(matrix, self_loops="field", exact=True)
    assert as_fields.exact.log_z == pytest.approx(np.log(4 * np.cosh(1) ** 2))
    as_qubo = heatbath.analyze(matrix, energy=True, vartype="binary", exact=True)
    assert as_qubo.exact.log_z == pytest.approx(np.log(2 + np.exp(-1) + np.exp(-3)))
