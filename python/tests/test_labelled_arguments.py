"""Fields, pins, states, weights and seeds in the containers of NumPy, pandas, xarray and dimod."""

import dimod
import heatbath
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xarray
from heatbath.dimod import HeatbathSampler

# Its vertices are c, a, b, and its edges (c, a) and (a, b).
GRAPH = nx.path_graph("cab")
FIELDS = pd.Series({"a": 1.0, "b": 2.0, "c": 3.0})
IMAGE = np.arange(6.0).reshape(2, 3)
STATES = pd.DataFrame({"a": [1, -1], "b": [-1, -1], "c": [1, 1]})
SAMPLE_SET = dimod.SampleSet.from_samples((STATES.to_numpy(), list(STATES)), "SPIN", energy=[1, 0])
WEIGHTS = pd.Series({("b", "a"): 2.0, ("c", "a"): -1.0})
LABELLED_STATES = [
    STATES,
    SAMPLE_SET,
    SAMPLE_SET.change_vartype("BINARY", inplace=False),
    SAMPLE_SET.samples(sorted_by=None),
    [STATES.iloc[0], STATES.iloc[1][["b", "c", "a"]]],
    [{"a": 1, "b": -1, "c": 1}, {"c": 1, "a": -1, "b": -1}],
    xarray.DataArray(STATES),
    xarray.DataArray(STATES.T),
    (STATES.to_numpy(), list(STATES)),
    (STATES.to_numpy().tolist(), SAMPLE_SET.variables),
]


def create_sampler(model=GRAPH, **options):
    return heatbath.Sampler(model, **{"coupling": 0.1, "start": "random", "chains": 2, **options})


@pytest.mark.parametrize(
    ("model", "fields", "expected"),
    [
        (GRAPH, 0.5, [0.5] * 3),
        (GRAPH, np.array(2, np.uint8), [2] * 3),
        (GRAPH, np.array([[3], [1], [2]], np.float16), [3, 1, 2]),
        (GRAPH, xarray.DataArray([3, 1, 2]), [3, 1, 2]),
        (GRAPH, [("b", 2), ("c", 3)], [3, 0, 2]),
        (GRAPH, FIELDS.to_dict().items(), [3, 1, 2]),
        ("complete:2", [(1, 0.5)], [0, 0.5]),
        ("grid:2x2", [(0.5, 1), (2, 3)], [0.5, 1, 2, 3]),
        ("grid:2x2", [((1, 0), 5), ((0, 1), 3)], [0, 3, 5, 0]),
        (GRAPH, FIELDS, [3, 1, 2]),
        (GRAPH, FIELDS[["b"]].to_frame("h"), [0, 0, 2]),
        (GRAPH, FIELDS.to_frame(), [3, 1, 2]),
        (GRAPH, FIELDS.to_frame().T, [3, 1, 2]),
        (GRAPH, FIELDS.rename_axis("vertex").reset_index(), [3, 1, 2]),
        (GRAPH, xarray.DataArray(FIELDS), [3, 1, 2]),
        (GRAPH, xarray.DataArray(FIELDS[["b", "c"]]), [3, 0, 2]),
        ("grid:2x3", IMAGE, range(6)),
        ("torus:2x3", IMAGE.tolist(), range(6)),
        ("grid:2x3", pd.DataFrame(IMAGE).iloc[::-1], range(6)),
        ("grid:2x3", xarray.DataArray(pd.DataFrame(IMAGE).iloc[::-1]), range(6)),
        ("grid:2x3", xarray.DataArray(IMAGE[::-1], {"y": [1, 0]}, ["y", "x"]), range(6)),
        ("grid:2x3", {(1, 0): 7}, [0, 0, 0, 7, 0, 0]),
        (nx.path_graph([(1, 0), (0, 0), (0, 1), (1, 1)]), [[1, 2], [3, 4]], [3, 1, 2, 4]),
    ],
)
def test_fields(model, fields, expected):
    assert create_sampler(model, fields=fields).fields.tolist() == list(expected)
    sampler = create_sampler(model)
    sampler.update(fields=fields)
    assert sampler.fields.tolist() == list(expected)


@pytest.mark.parametrize("keyword", ["pin", "pins"])
def test_pins(keyword):
    for pins in [STATES.iloc[0], STATES[:1], xarray.DataArray(STATES.iloc[0]), SAMPLE_SET.truncate(1, sorted_by=None)]:
        assert create_sampler(**{keyword: pins}).states.tolist() == [[1, 1, -1]] * 2


@pytest.mark.parametrize("start", LABELLED_STATES)
def test_labelled_start(start):
    assert create_sampler(start=start).states.tolist() == [[1, 1, -1], [1, -1, -1]]


@pytest.mark.parametrize(
    ("model", "start", "expected"),
    [
        (GRAPH, STATES[:1].T, [[1, 1, -1]] * 2),
        (GRAPH, pd.DataFrame({"vertex": list("abc"), "spin": [1, -1, 1]}), [[1, 1, -1]] * 2),
        (GRAPH, ([1, -1, 1], list("abc")), [[1, 1, -1]] * 2),
        ("complete:2", pd.DataFrame({"vertex": [1, 0], "spin": [1, -1]}), [[-1, 1]] * 2),
        ("complete:2", ([1, -1], [1, 0]), [[-1, 1]] * 2),
        ("complete:2", ([1, -1], [1, 1]), [[1, -1], [1, 1]]),
        ("grid:2x2", pd.DataFrame([[1, -1], [1, 1]]).iloc[::-1], [[1, -1, 1, 1]] * 2),
    ],
)
def test_start_in_other_layouts(model, start, expected):
    assert create_sampler(model, start=start).states.tolist() == expected


def test_chain_coordinates_are_not_vertex_labels():
    start = xarray.DataArray([[1, -1], [1, -1]], {"chain": [0, 1]}, ["chain", "site"])
    assert create_sampler("complete:2", start=start).states.tolist() == [[1, -1]] * 2


@pytest.mark.parametrize("dimension", ["chain", "sample"])
def test_start_with_lattice_coordinates(dimension):
    states = np.random.default_rng(1).choice([-1, 1], (6, 2, 3))
    start = xarray.DataArray(states[:, ::-1], {dimension: range(6), "y": [1, 0]}, [dimension, "y", "x"])
    assert (create_sampler("grid:2x3", start=start, chains=6).states == states.reshape(6, 6)).all()


def test_an_iterator_of_pairs_is_matched_by_label():
    sampler = create_sampler(fields=zip("ab", [1, 2], strict=True), pins=zip("abc", [1, -1, 1], strict=True))
    assert (sampler.fields.tolist(), sampler.states[0].tolist()) == ([0, 1, 2], [1, 1, -1])


def test_an_unhashable_vertex_is_rejected():
    with pytest.raises(heatbath.InputError, match="no vertex"):
        heatbath.analyze(GRAPH, coupling=0.1, influence=["a"])


def test_start_in_the_shape_of_a_lattice():
    states = np.random.default_rng(1).choice([-1, 1], (2, 3, 4))
    assert (create_sampler("torus:3x4", start=states).states == states.reshape(2, 12)).all()
    assert (create_sampler("torus:3x4", start=states[0]).states == states[0].ravel()).all()


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        (WEIGHTS, [-1, 2]),
        (WEIGHTS.to_dict(), [-1, 2]),
        (WEIGHTS.reset_index(), [-1, 2]),
        (WEIGHTS.rename_axis(["source", "target"]).unstack(), [-1, 2]),
        (xarray.DataArray(WEIGHTS), [-1, 2]),
        (pd.Series({1: 2, 0: -1}), [-1, 2]),
        ([("a", "b", 2), ("a", "c", -1)], [-1, 2]),
        (nx.Graph([("a", "b", {"weight": 2}), ("a", "c", {"weight": -1})]), [-1, 2]),
        (pd.DataFrame([[0, 2, 0], [2, 0, 0], [0, 0, 0]], list("abc"), list("abc")), [0, 2]),
        (np.array([[0, -1, 0], [-1, 0, 2], [0, 2, 0]]), [-1, 2]),
        (scipy.sparse.csr_array([[0, 0, 0], [0, 0, 2], [0, 0, 0]]), [0, 2]),
        ([3, 4], [3, 4]),
        (0.5, [0.5, 0.5]),
    ],
)
def test_weights(weights, expected):
    sampler = create_sampler()
    sampler.update(weights=weights)
    assert sampler.weights.tolist() == expected


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (GRAPH, {"weights": WEIGHTS[:1]}, r"no value for the edge \('c', 'a'\)"),
        (GRAPH, {"weights": {**WEIGHTS, ("b", "c"): 1}}, r"\('c', 'b'\), which is not an edge"),
        (GRAPH, {"weights": {**WEIGHTS, ("a", "b"): 1}}, "different values"),
        (GRAPH, {"weights": FIELDS[:2]}, "pair of vertices"),
        (GRAPH, {"weights": np.zeros((4, 4))}, "4 rows for 3 vertices"),
        (GRAPH, {"weights": np.ma.masked_equal([1, 2], 2)}, "masked"),
        (GRAPH, {"fields": np.ma.masked_equal([1, 2, 3], 2)}, "masked"),
        (GRAPH, {"fields": pd.Series([1, 2, 3])}, "no vertex 0"),
        (GRAPH, {"fields": pd.Series([1, 2], ["a", "a"])}, "different values for 'a'"),
        (GRAPH, {"fields": STATES}, "one column"),
        (GRAPH, {"fields": xarray.DataArray([1, 2, 3], {"name": ("site", list("abc"))}, ["site"])}, "swap_dims"),
        (GRAPH, {"pins": SAMPLE_SET}, "several values"),
        ("grid:2x3", {"fields": IMAGE.T}, r"give \(6,\) or \(2, 3\)"),
        ("grid:2x3", {"fields": pd.DataFrame({3: [1]})}, "one column"),
        ("grid:2x2", {"fields": [(0, 0.5), (3, 1)]}, r"tuples \(vertex, value\) or the rows"),
        (GRAPH, {"temperature": "a"}, "temperature='a'"),
        ("grid:2x3", {"pins": {(2, 0): 1}}, "no vertex"),
    ],
)
def test_mismatched_arguments_are_rejected(model, arguments, message):
    with pytest.raises(heatbath.InputError, match=message):
        create_sampler(model).update(**arguments)


@pytest.mark.parametrize("create_seed", [np.random.default_rng, np.random.RandomState, np.random.PCG64])
def test_a_generator_gives_reproducible_seeds_and_advances(create_seed):
    generator = create_seed(1)
    first, second = (create_sampler(seed=generator).seed for _ in range(2))
    assert first != second
    assert heatbath.sample(GRAPH, coupling=0.1, chains=1, seed=create_seed(1)).run.seed == first
    assert heatbath.run({"model": "grid:3", "coupling": pd.Series([0.1])}, seed=create_seed(1)).scan.seed == first


def get_reads(vartype="SPIN", **parameters):
    bqm = dimod.BQM.from_ising({}, dict.fromkeys(GRAPH.edges, 0.1)).change_vartype(vartype, inplace=False)
    return HeatbathSampler().sample(bqm, **parameters).samples(sorted_by=None)[:, list("abc")]


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("states", [*LABELLED_STATES, ((STATES.to_numpy() > 0).astype(np.uint8), list("abc"))])
def test_initial_states(states, vartype):
    assert ((get_reads(vartype, initial_states=states) > 0) == (STATES.to_numpy() > 0)).all()


def test_initial_states_from_an_iterator_are_matched_by_label():
    states = ({label: 1 if label == "a" else -1 for label in order} for order in ["abc", "bca", "cab"])
    assert get_reads(initial_states=states).tolist() == [[1, -1, -1]] * 3


def test_initial_states_are_extended_as_in_dimod():
    tiled = get_reads(initial_states=STATES, num_reads=5, initial_states_generator="tile")
    assert (tiled == STATES.to_numpy()[[0, 1, 0, 1, 0]]).all()
    first, second = (get_reads(initial_states=STATES, num_reads=100, seed=np.random.default_rng(1)) for _ in range(2))
    assert (first == second).all() and (first[:2] == STATES.to_numpy()).all() and len(np.unique(first, axis=0)) == 8
    assert len(np.unique(get_reads(initial_states=[dict(STATES.iloc[0])] * 200, num_sweeps=5, seed=1), axis=0)) == 8


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"initial_states": {"a": 1}}, "mismatch"),
        ({"initial_states": 2 * STATES}, "a spin is"),
        ({"initial_states": STATES, "start": "plus"}, "only one"),
        ({"initial_states": STATES, "num_reads": 3, "initial_states_generator": "none"}, "insufficient"),
    ],
)
def test_invalid_initial_states_are_rejected(parameters, message):
    with pytest.raises(heatbath.InputError, match=message):
        HeatbathSampler().sample_ising({}, dict.fromkeys(GRAPH.edges, 0.1), **parameters)
