"""Models in NumPy, pandas, xarray and NetworkX containers are read by label, or rejected with a message."""

import io
import json

import dimod
import heatbath
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xarray

MATRIX = np.array([[0, 0.5, 0, 0], [0.5, 0, 1, 0], [0, 1, 0, 2], [0, 0, 2, 0]])
FRAME = pd.DataFrame(MATRIX, list("abcd"), list("abcd"))
EDGES = [("a", "b", 0.5), ("b", "c", 1.0), ("c", "d", 2.0)]
TABLE = pd.DataFrame(EDGES, columns=["source", "target", "weight"])
ROWS = np.array([[0, 1, 0.5], [1, 2, 1], [2, 3, 2]])
GRAPH = nx.from_pandas_edgelist(TABLE, edge_attr=True)


class ArrayLike:
    def __array__(self, dtype=None, copy=None):
        return MATRIX


class ColumnTable(ArrayLike):
    """The interface of a Polars DataFrame."""

    columns = ["weight", "target", "source"]

    def __getitem__(self, name):
        return TABLE[name].to_numpy()


def get_weights(model, **options):
    sampler = heatbath.Sampler(model, coupling=0.1, start="random", chains=1, **options)
    pairs = (tuple(sorted(sampler.vertices[index] for index in edge)) for edge in sampler.edges)
    return dict(zip(pairs, sampler.weights, strict=True))


@pytest.mark.parametrize(
    "model",
    [
        TABLE,
        TABLE[["weight", "target", "source"]].iloc[::-1],
        TABLE.set_axis(["From", "To", "J"], axis="columns").assign(time=7),
        TABLE.set_axis(["spin_a", "spin_b", "force"], axis="columns"),
        TABLE.convert_dtypes().astype({"source": "category"}),
        TABLE.set_index(["source", "target"]),
        TABLE.set_index(["source", "target"])["weight"],
        TABLE.pivot(index="source", columns="target", values="weight"),
        TABLE.to_numpy(),
        TABLE.to_records(),
        pd.read_csv(io.StringIO(TABLE.to_csv())),
        pd.DataFrame(EDGES),
        FRAME,
        FRAME[list("cadb")],
        FRAME.where(np.triu(MATRIX) > 0),
        FRAME.reset_index(drop=True),
        pd.DataFrame(MATRIX, list("abcd")),
        pd.read_csv(io.StringIO(FRAME.to_csv())),
        xarray.DataArray(FRAME[list("cadb")]),
        np.array(EDGES),
        [list(edge) for edge in EDGES],
        tuple(EDGES),
        set(EDGES),
        GRAPH.edges,
        GRAPH.edges(["b", "c"]),
        nx.DiGraph(GRAPH).in_edges,
        nx.MultiGraph(GRAPH).edges(),
        GRAPH.edges(data="weight"),
        list(GRAPH.edges(data=True)),
        ColumnTable(),
        TABLE.set_axis(["a", "b", "weight"], axis="columns"),
        TABLE.set_axis(["a", "b", "force"], axis="columns"),
        TABLE.set_axis(["source", "target", "0"], axis="columns"),
        TABLE.set_axis(["i", "j", "J"], axis="columns")[["J", "i", "j"]],
        TABLE.pivot(index="source", columns="target"),
        list(TABLE[["weight", "target", "source"]].itertuples()),
        FRAME[list("cadb")].reset_index(),
        [FRAME.loc[label][::-1] for label in "cadb"],
        xarray.DataArray(MATRIX, {"row": list("abcd")}, ["row", "column"]),
    ],
)
def test_labelled_models(model):
    assert get_weights(model) == {("a", "b"): 0.5, ("b", "c"): 1, ("c", "d"): 2}


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (ArrayLike(), {}),
        (xarray.DataArray(MATRIX), {}),
        (MATRIX.astype(np.float16), {}),
        (np.ma.masked_equal(np.where(MATRIX == 0, 9, MATRIX), 9), {}),
        (pd.DataFrame(MATRIX).iloc[[2, 0, 3, 1]], {}),
        (pd.read_csv(io.StringIO(pd.DataFrame(MATRIX).to_csv()), index_col=0), {}),
        (pd.DataFrame(ROWS, columns=["u", "v", "w"]), {}),
        (pd.DataFrame(ROWS, columns=["u", "v", "w"]).rename_axis(index="edge", columns="attribute"), {}),
        (xarray.DataArray(ROWS, {"attribute": ["u", "v", "w"]}, ["edge", "attribute"]), {}),
        (pd.read_csv(io.StringIO(pd.DataFrame(ROWS[[0, 1, 2, 2]]).to_csv(index=False))), {}),
        (ROWS, {"format": "edge-list"}),
        (pd.DataFrame(ROWS, columns=["x", "y", "z"]), {"format": "edge-list"}),
        (list(map(tuple, MATRIX)), {"format": "matrix"}),
    ],
)
def test_numbered_models(model, options):
    assert get_weights(model, **options) == {(0, 1): 0.5, (1, 2): 1, (2, 3): 2}


@pytest.mark.parametrize("dtype", [np.uint8, np.uint64, np.float16])
def test_narrow_and_unsigned_types(dtype):
    assert get_weights((2 * MATRIX).astype(dtype)) == {(0, 1): 1, (1, 2): 2, (2, 3): 4}
    assert get_weights(np.array([[7, 200, 3], [200, 9, 5]], dtype)) == {(7, 200): 3, (9, 200): 5}


def test_a_sparse_matrix_may_be_symmetric_to_rounding():
    matrix = scipy.sparse.csr_array(MATRIX + np.triu(MATRIX) * 4e-16)
    assert get_weights(matrix) == pytest.approx({(0, 1): 0.5, (1, 2): 1, (2, 3): 2})


def test_weights_of_one_are_weights():
    matrix = np.array([[1.0, 1], [1, 0]])
    for model in [matrix, pd.DataFrame(matrix), scipy.sparse.csr_array(matrix), [(0, 0, 1.0), (0, 1, 1.0)]]:
        assert heatbath.Sampler(model, self_loops="field", chains=1).fields.tolist() == [1, 0]


def test_columns_and_energy_apply_to_tables():
    table = TABLE.assign(other=[3.0, 4, 5])
    for columns in ["source,target,other", ["source", 2, 4]]:
        assert list(get_weights(table, columns=columns).values()) == [3, 4, 5]
    assert list(get_weights(list(table.itertuples()), columns="source,target,other").values()) == [3, 4, 5]
    with pytest.raises(heatbath.InputError, match="twice"):
        get_weights(TABLE.set_axis(["0", "1", "2"], axis="columns"), columns="1,2,3")
    assert get_weights(ROWS, columns=[1, 2, 3]) == get_weights(ROWS, format="edge-list")
    assert list(get_weights(TABLE.rename(columns={"weight": "bias"}), energy=True).values()) == [-0.5, -1, -2]


def test_columns_confirms_a_header_that_may_be_an_edge():
    assert get_weights(pd.DataFrame({"a": ["a"], "b": ["c"]}), columns="a,b") == {("a", "c"): 1}


@pytest.mark.parametrize("header", ["parent,child", "user,friend", "gene1,gene2", "u,v", "0,1"])
@pytest.mark.parametrize("edge", [("Ada", "Max"), ("leaf", "root"), ("brca1", "tp53")])
def test_column_names_that_are_not_labels_are_a_header(header, edge):
    assert get_weights(pd.read_csv(io.StringIO(f"{header}\n{','.join(edge)}"))) == {edge: 1}


@pytest.mark.parametrize("container", [np.array, np.ndarray.tolist, pd.DataFrame])
def test_three_terms_of_an_energy_need_a_format(container):
    with pytest.raises(heatbath.InputError, match='format="matrix"` or `format="edge-list"'):
        get_weights(container(ROWS), energy=True)
    assert get_weights(container(ROWS), energy=True, format="edge-list") == {(0, 1): -0.5, (1, 2): -1, (2, 3): -2}
    assert get_weights(container(ROWS), energy=True, format="matrix") == {(0, 1): -2, (0, 2): -2.5, (1, 2): -4}
    for matrix in [np.triu(MATRIX[1:, 1:]), np.triu(MATRIX[1:, 1:]) - np.eye(3)]:
        assert get_weights(container(matrix), energy=True) == {(0, 1): -1, (1, 2): -2}


@pytest.mark.parametrize("labels", [["0", 1, (2, "it's"), 0.5], ["0", "1"], [(0, 1), (0, 0)]])
def test_a_json_file_keeps_the_types_of_its_labels(tmp_path, labels):
    (tmp_path / "g.json").write_text(json.dumps(nx.node_link_data(nx.path_graph(labels), edges="edges")))
    fields = dict(zip(labels, range(len(labels)), strict=True))
    sampler = heatbath.Sampler(tmp_path / "g.json", coupling=0.1, fields=fields, start="random", chains=1)
    assert dict(zip(sampler.vertices, sampler.fields, strict=True)) == fields


def test_a_pivot_with_three_columns_is_a_matrix():
    table = pd.DataFrame(ROWS, columns=["u", "v", "w"]).astype({"u": int, "v": int})
    assert get_weights(table.pivot(index="u", columns="v", values="w")) == {(0, 1): 0.5, (1, 2): 1, (2, 3): 2}


def test_a_key_column_is_not_a_weight():
    assert get_weights(nx.to_pandas_edgelist(nx.MultiGraph([(0, 1)]), edge_key="ekey")) == {(0, 1): 1}


def test_a_stacked_frame_is_a_bipartite_matrix():
    frame = pd.DataFrame([[1, -1]], ["a"], ["x", "y"])
    assert get_weights(frame.stack()) == {("a", "x"): 1, ("a", "y"): -1}


def test_unweighted_ignores_keys_and_attributes():
    keyed, biased = nx.MultiGraph([(0, 1), (0, 1)]).edges, nx.Graph([(0, 1, {"bias": 2.5})])
    for model in [keyed, biased, nx.to_pandas_edgelist(biased)]:
        assert get_weights(model, unweighted=True) == {(0, 1): 1}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ROWS, 'read as a matrix.*format="edge-list"'),
        (ROWS.tolist(), 'read as a matrix.*format="edge-list"'),
        (pd.DataFrame(ROWS), 'read as a matrix.*format="edge-list"'),
        (np.array([[0, 1], [1, 2]]), 'read as a matrix.*format="edge-list"'),
        (pd.DataFrame(ROWS, columns=["x", "y", "z"]), 'format="matrix"` or `format="edge-list"'),
        (pd.DataFrame(1 - np.eye(3), list("abc")), 'format="matrix"` or `format="edge-list"'),
        ([(0, 1, 1), (1, 0, 1), (1, 1, 0)], 'format="matrix"` or `format="edge-list"'),
        (list(nx.MultiGraph([(0, 1), (1, 2)]).edges), "multigraph's key"),
        (nx.MultiDiGraph([(0, 1), (0, 1), (1, 0)]).edges, "multigraph's key"),
        (np.ma.masked_equal(ROWS[:2], 0.5), "masked"),
        (nx.Graph([(0, 1, {"bias": 2.5})]), "`bias`"),
        (nx.MultiGraph([(0, 1, {"J": 2.5})]), "`J`"),
        (dimod.to_networkx_graph(dimod.BQM({}, {"ab": 1}, 0, "SPIN")), "from_networkx_graph"),
        (TABLE.rename(columns={"weight": "bias"}), "bias"),
        (TABLE.rename(columns={"weight": "x"}).assign(y=1), "no column `weight`"),
        (TABLE.assign(source=["a", None, "c"]), "missing vertex"),
        (TABLE.assign(source=["a", None, "c"]).convert_dtypes(), "missing vertex"),
        (TABLE.assign(weight=[1, None, 2]), "NaN"),
        (FRAME.set_axis(list("wxyz")), "same labels"),
        (FRAME.set_axis(list("aabc")).set_axis(list("aabc"), axis="columns"), "not unique"),
        (pd.Series([1.0, 2.0]), "pairs"),
        (((-1, 2, 0), (0, -1, 2), (0, 0, -1)), 'format="matrix"` or `format="edge-list"'),
        (pd.DataFrame([[1, -1], [1, 1], [-1, 1]], list("abc"), list("xy")), "stack"),
        (pd.read_csv(io.StringIO(TABLE.to_csv(header=False, index=False))), "header=None"),
        (pd.read_csv(io.StringIO("a,b\nb,c\nc,d\nd,e")), "header=None"),
        (pd.read_csv(io.StringIO("0,1\n1,2\n2,3\n3,4")), "header=None"),
        (pd.read_csv(io.StringIO("u,v,0.5\nv,w,1\nw,x,2")), "header=None"),
        (pd.read_csv(io.StringIO("u,v,\nv,w,1\nw,x,2")), "header=None"),
        (pd.read_csv(io.StringIO("a,b,NA\nb,c,1\nc,d,2")), "header=None"),
        (pd.read_csv(io.StringIO("u,v\nv,w\nw,x\nx,y")), "header=None"),
        (pd.read_csv(io.StringIO("7,a\n8,b\n9,c\n6,d")), "header=None"),
        (pd.read_csv(io.StringIO("a,b,\nb,c,1\nc,d,2")), "header=None"),
        (TABLE.set_axis(["id", "neighbor", "force"], axis="columns"), "`columns`"),
        ([([0, 0], [0, 1], 0.5)], "hashable"),
        ([*TABLE.itertuples(), ("x", "y", 1.0)], "an edge is"),
    ],
)
def test_ambiguous_models_are_rejected(model, message):
    with pytest.raises(heatbath.InputError, match=message):
        get_weights(model)
