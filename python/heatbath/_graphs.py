"""Python's graphs and models as pairs of vertex indices. The engine resolves loops, repeats and signs."""

import sys
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._labels import get_columns, has_coordinates, is_instance
from ._options import Options, reject_masked_values, to_float_vector, to_real_array
from ._tables import find_endpoint_columns, select_edge_columns

_INT64 = np.iinfo(np.int64)
# Edge attributes, in lower case, that hold a coupling in other libraries' conventions.
_COUPLING_ATTRIBUTES = ("bias", "coupling", "j", "weight", "weights")
_AMBIGUITY_MESSAGE = (
    'the {size}x{size} table may be a matrix or rows of edges; give `format="matrix"` or `format="edge-list"`'
)


@dataclass(frozen=True)
class Pairs:
    vertices: Sequence[Hashable]
    u: NDArray[Any]
    v: NDArray[Any]
    values: NDArray[np.float64] | None
    # "edges", "matrix", or the vartype of an energy.
    kind: str = "edges"
    offset: float = 0.0
    # Another reading of the input, which is appended to the engine's errors.
    hint: str = ""
    # Whether the input is a table, to which the option `columns` has been applied.
    is_table: bool = False

    def labels(self) -> int | NDArray[np.int64] | list[str]:
        """The labels that messages and saved files use."""
        if isinstance(self.vertices, range):
            return len(self.vertices)
        if _are_integers(self.vertices):
            return np.array(self.vertices, np.int64)
        names = [str(vertex) for vertex in self.vertices]
        if len(set(names)) == len(names):
            return names
        return [f"{name} ({index})" for index, name in enumerate(names)]


def to_pairs(model: Any, options: Options) -> Pairs:
    weighted = not options.get("unweighted")
    if is_instance(model, "networkx", "MultiGraph"):
        if weighted and "duplicates" not in options:
            _reject_parallel_edges(model)
        return _from_edges(model, list(model.edges(data=True)), weighted)
    if is_instance(model, "networkx", "Graph"):
        return _from_adjacency(model, weighted)
    if is_instance(model, "dimod", "BinaryQuadraticModel"):
        return _from_dimod(model)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(model):
        return _from_sparse(model)
    if has_coordinates(model) and model.ndim <= 2:
        # A dimension without coordinates has no labels, so its name must not mark the frame as a pivot table.
        model = model.to_pandas() if len(model.indexes) == model.ndim else _remove_axis_names(model.to_pandas())
    if isinstance(model, list) and model and all(is_instance(row, "pandas", "Series") for row in model):
        model = sys.modules["pandas"].DataFrame(model)
    if is_instance(model, "pandas", "Series") or is_instance(model, "pandas", "DataFrame"):
        return _from_pandas(model, options)
    if (columns := get_columns(model)) is not None:
        return _from_table(columns, options)
    if isinstance(model, set | frozenset):
        # The order of a set of strings differs between processes, and with it the result of a seed.
        model = sorted(model, key=repr)
    if type(model).__module__.startswith("networkx."):
        model = list(_include_edge_data(model))
    if isinstance(model, tuple | Iterator):
        model = list(model)
    if isinstance(model, list) and model and all(isinstance(edge, tuple) for edge in model):
        return _from_tuples(model, options)
    if isinstance(model, list) or hasattr(model, "__array__"):
        return _from_array_like(model, options)
    raise InputError(
        f"a {type(model).__name__} is not a model; give a NetworkX graph, a SciPy sparse matrix, a NumPy array, "
        "a DataFrame, a list of edges, a dimod model, a path or a generator such as 'torus:16x16'"
    )


def _include_edge_data(view: Any) -> Any:
    """A NetworkX view of pairs, as `graph.edges` or `graph.edges(nbunch)`, with the attributes that hold weights."""
    if type(view).__name__ in ("EdgeView", "OutEdgeView", "InEdgeView"):
        return view(data=True)
    if getattr(view, "_data", None) is False and getattr(view, "keys", False) is False:
        return view._viewer(view._nbunch, data=True)
    return view


def _remove_axis_names(frame: Any) -> Any:
    return frame.rename_axis(index=None, columns=None)


def _are_integers(labels: Sequence[Any]) -> bool:
    if not all(issubclass(kind, Integral) for kind in set(map(type, labels))):
        return False
    return _INT64.min <= int(min(labels, default=0)) and int(max(labels, default=0)) <= _INT64.max


def _order_vertices(labels: Iterable[Any]) -> list[Hashable]:
    """Ascending if all are integers, as in every output of the engine."""
    vertices = list(labels)
    return sorted(vertices) if _are_integers(vertices) else vertices


def _to_indices(vertices: Sequence[Hashable], *sequences: Iterable[Hashable]) -> list[NDArray[np.uint32]]:
    index = {vertex: position for position, vertex in enumerate(vertices)}
    return [np.fromiter(map(index.__getitem__, labels), np.uint32) for labels in sequences]


def _resolve_weights(given: list[Any], u: NDArray[np.uint32], v: NDArray[np.uint32]) -> NDArray[np.float64] | None:
    """As in a file, a missing weight is 1 on an edge and 0 on a loop."""
    if all(weight is None for weight in given):
        return None
    defaults = (u != v).tolist()
    weights = [default if weight is None else weight for weight, default in zip(given, defaults, strict=True)]
    return to_float_vector(weights, "the edge weights")


def _get_weight_attributes(attributes: Sequence[Mapping[Any, Any]]) -> list[Any]:
    """The attribute `weight` of each edge, or None. Rejects an edge whose coupling has another name."""
    weights = [data.get("weight") for data in attributes]
    unweighted = (data for data, weight in zip(attributes, weights, strict=True) if weight is None)
    for name in set(chain.from_iterable(unweighted)) - {"weight"}:
        if str(name).lower() in _COUPLING_ATTRIBUTES:
            raise InputError(
                f"an edge has the attribute `{name}` and no `weight`; rename it to `weight` if positive values are "
                "ferromagnetic, convert the graph with `dimod.from_networkx_graph` if it holds the biases of an "
                "energy, or ignore the attribute with `unweighted=True`"
            )
    return weights


def _from_edges(labels: Iterable[Any], edges: Sequence[tuple[Any, ...]], weighted: bool) -> Pairs:
    vertices = _order_vertices(labels)
    u, v = _to_indices(vertices, (edge[0] for edge in edges), (edge[1] for edge in edges))
    given = [edge[2] for edge in edges] if weighted else []
    if any(issubclass(kind, Mapping) for kind in set(map(type, given))):
        given = _get_weight_attributes([data if isinstance(data, Mapping) else {"weight": data} for data in given])
    return Pairs(vertices, u, v, _resolve_weights(given, u, v))


def _from_tuples(tuples: Sequence[Sequence[Any]], options: Options) -> Pairs:
    weighted = not options.get("unweighted")
    names = getattr(tuples[0], "_fields", ())
    has_known_names = names and (options.get("columns") or "Index" in names or find_endpoint_columns(names))
    # Named tuples, as from `DataFrame.itertuples`.
    is_table = bool(has_known_names) and len(set(map(type, tuples))) == 1
    if options.get("format") == "matrix" or (options.get("columns") and not is_table):
        return _from_array_like(tuples, options)
    if is_table:
        indices = select_edge_columns(list(zip(names, zip(*tuples, strict=True), strict=True)), options)
        tuples = [tuple(edge[index] for index in indices) for edge in tuples]
    elif "format" not in options and _is_possible_matrix(tuples):
        raise InputError(_AMBIGUITY_MESSAGE.format(size=3))
    if invalid := [edge for edge in tuples if len(edge) not in (2, 3)]:
        raise InputError(f"an edge is (u, v) or (u, v, weight), not {invalid[0]}")
    edges = [(*edge, None)[:3] for edge in tuples]
    try:
        labels = dict.fromkeys(end for edge in edges for end in edge[:2])
    except TypeError as cause:
        raise InputError(f"a vertex label must be hashable: {cause}") from None
    # NetworkX numbers the parallel edges of each pair from 0.
    keys: dict[tuple[Hashable, Hashable], Iterator[int]] = defaultdict(count)
    if weighted and all(type(key) is int and key == next(keys[u, v]) for u, v, key in edges):
        raise InputError(
            f"the third item of edges such as {edges[-1]} may be a multigraph's key or a weight; pass the multigraph "
            "itself, or write the weights as floats"
        )
    return replace(_from_edges(labels, edges, weighted), is_table=is_table)


def _is_possible_matrix(rows: Sequence[Sequence[Any]]) -> bool:
    """Whether three tuples may be the rows of a symmetric or triangular matrix."""
    if len(rows) != 3 or not all(len(row) == 3 and all(isinstance(item, Real) for item in row) for row in rows):
        return False
    matrix = np.array(rows)
    if _are_vertex_numbers(matrix[:, :2]):
        return np.array_equal(matrix, matrix.T) and not matrix.diagonal().any()
    return _is_symmetric_or_triangular(matrix)


def _are_vertex_numbers(values: NDArray[Any]) -> bool:
    return all(value >= 0 and float(value).is_integer() for value in values.flat)


def _is_symmetric_or_triangular(matrix: NDArray[Any]) -> bool:
    return np.array_equal(matrix, matrix.T) or not np.tril(matrix, -1).any() or not np.triu(matrix, 1).any()


def _reject_possible_terms(table: Any, options: Options) -> None:
    """An energy may have a diagonal and two triangles, so the engine accepts three rows `u, v, x` as a matrix too."""
    if not options.get("energy") or "format" in options or np.shape(table) != (3, 3):
        return
    matrix = to_real_array(np.ma.filled(table, 0) if np.ma.isMaskedArray(table) else table, "the model")
    is_coupling_matrix = not matrix.diagonal().any() and _is_symmetric_or_triangular(matrix)
    if _are_vertex_numbers(matrix[:, :2]) and not is_coupling_matrix:
        raise InputError(_AMBIGUITY_MESSAGE.format(size=3))


def _from_adjacency(graph: Any, weighted: bool) -> Pairs:
    """Faster than `graph.edges`, which makes a tuple for each edge."""
    vertices, rows = _order_vertices(graph), dict(graph.adjacency())
    row_indices, v = _to_indices(vertices, rows, chain.from_iterable(rows.values()))
    u = np.repeat(row_indices, np.fromiter(map(len, rows.values()), np.intp))
    given = _get_weight_attributes([data for row in rows.values() for data in row.values()]) if weighted else []
    weights, is_canonical = _resolve_weights(given, u, v), (u <= v) | graph.is_directed()
    return Pairs(vertices, u[is_canonical], v[is_canonical], None if weights is None else weights[is_canonical])


def _reject_parallel_edges(graph: Any) -> None:
    """The engine merges equal repeats into one edge, as in a file that lists both directions. NetworkX adds them."""
    for u, row in graph.adjacency():
        for v, edges in row.items():
            if len(edges) > 1 and u != v:
                raise InputError(
                    f"the multigraph has {len(edges)} edges from {u!r} to {v!r}; add their weights with "
                    'duplicates="sum", or keep one with duplicates="first"'
                )


def _from_dimod(model: Any) -> Pairs:
    vertices = _order_vertices(model.variables)
    linear, (u, v, quadratic), offset = model.to_numpy_vectors(vertices, sort_indices=False)
    loops = np.arange(len(vertices))
    biases = to_float_vector(np.concatenate([linear, quadratic]), "the biases")
    ends = np.concatenate([loops, u]), np.concatenate([loops, v])
    return Pairs(vertices, *ends, biases, model.vartype.name.lower(), float(offset))


def _from_sparse(matrix: Any) -> Pairs:
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"the matrix has the shape {matrix.shape}, and a graph's is square")
    if matrix.shape[0] > np.iinfo(np.uint32).max:
        raise InputError(f"{matrix.shape[0]} vertices are more than the limit of {np.iinfo(np.uint32).max}")
    rows = matrix.tocsr()
    if matrix.format == "bsr":
        # Its stored zeros are block padding, as in the result of `scipy.sparse.kron`.
        rows = rows.copy()
        rows.eliminate_zeros()
    if not rows.has_canonical_format:
        # To SciPy, repeated entries are a sum.
        rows = rows.copy()
        rows.sum_duplicates()
    entries = rows.tocoo(copy=False)
    values = to_float_vector(entries.data, "the matrix")
    is_pattern = entries.dtype == bool and values.all()
    return Pairs(range(matrix.shape[0]), entries.row, entries.col, None if is_pattern else values)


def _from_array(array: NDArray[Any]) -> Pairs:
    if array.ndim == 2 and array.shape[0] == array.shape[1]:
        u, v = np.nonzero(array)
        values = None if array.dtype == bool else array[u, v].astype(np.float64)
        return Pairs(range(len(array)), u, v, values, "matrix")
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise InputError(
            f"the array has the shape {array.shape}; give a square matrix, or rows of (u, v) or (u, v, weight)"
        )
    return _from_columns(*array.T)


def _from_array_like(model: Any, options: Options) -> Pairs:
    rows = np.array(model, object) if isinstance(model, list) else np.asanyarray(model)
    if rows.ndim == 2 and _has_text(rows[:, :2]):
        return _from_table(list(enumerate(rows.T)), options)
    if rows.ndim != 2 or rows.shape[0] != rows.shape[1]:
        if options.get("format") == "matrix":
            raise InputError(f'the array has the shape {rows.shape}, and `format="matrix"` needs a square one')
    elif _allows_matrix(options):
        _reject_possible_terms(model, options)
        return _from_matrix(model, range(len(rows)))
    array = to_real_array(model, "the model")
    if array.ndim == 2 and (options.get("columns") or not _allows_matrix(options)):
        return _from_table(list(enumerate(array.T)), options)
    return _from_array(array)


def _has_text(values: Any) -> bool:
    array = np.asarray(values)
    return array.dtype.kind in "OU" and any(isinstance(item, str) for item in array.flat)


def _allows_matrix(options: Options) -> bool:
    """Whether the options allow a square array to be read as a matrix."""
    return options.get("format") != "edge-list" and not options.get("columns")


def _from_matrix(matrix: Any, vertices: Sequence[Hashable]) -> Pairs:
    """A square matrix, in which a masked entry is no edge."""
    array = to_real_array(matrix.filled(0) if np.ma.isMaskedArray(matrix) else matrix, "the model")
    size = len(array)
    hint = f'. The {size}x{size} array was read as a matrix; if its rows are edges, give `format="edge-list"` instead'
    return replace(_from_array(array), vertices=vertices, hint=hint if size in (2, 3) else "")


def _from_pandas(frame: Any, options: Options) -> Pairs:
    """A labelled matrix, in which a missing value is no edge, or a table with a row for each edge."""
    if frame.ndim == 1:
        if frame.index.nlevels != 2:
            raise InputError("a Series of edge weights must be indexed by pairs of vertices")
        u, v = map(frame.index.get_level_values, (0, 1))
        return _from_columns(u, v, None if options.get("unweighted") else frame)
    if frame.columns.nlevels == 2 and frame.columns.names[0] is None and len(frame.columns.unique(0)) == 1:
        # `pivot` without `values` adds a level with the name of the weight column.
        frame = frame.droplevel(0, axis="columns") if frame.columns.names[1] is not None else frame
    if len(frame) == frame.shape[1] - 1 > 1 and set(map(str, frame.iloc[:, 0])) == set(map(str, frame.columns[1:])):
        # A matrix that `read_csv` read without `index_col`.
        frame = frame.set_index(frame.columns[0]) if _allows_matrix(options) and frame.columns[0] != 0 else frame
    # `read_csv` parses the index as numbers, and leaves the header as text.
    row_labels = {str(label): label for label in frame.index} if len(frame) == frame.shape[1] else {}
    columns = [row_labels.get(str(label), label) for label in frame.columns]
    is_square = len(frame) == len(columns) and set(frame.index) == set(columns) and not _has_text(frame.iloc[:, :2])
    has_endpoints = find_endpoint_columns(columns) is not None
    # `pivot`, `unstack` and `crosstab` name both axes, and omit the rows and columns that have no entries.
    is_table = {"source", "target"} <= set(columns) or (has_endpoints and frame.index.dtype.kind in "iu")
    is_pivot = None not in (frame.index.name, frame.columns.name) and not is_table
    if _allows_matrix(options) and (is_square or is_pivot):
        if not is_pivot and columns == list(frame.index) == [0, 1, 2]:
            _reject_possible_terms(frame, options)
        frame = frame.set_axis(sys.modules["pandas"].Index(columns, tupleize_cols=False), axis="columns")
    elif frame.index.nlevels == 2 and not has_endpoints:
        return _from_table(list(frame.reset_index().items()), options)
    elif (labels := _find_matrix_labels(frame, has_endpoints, options)) is not None:
        frame = frame.set_axis(labels, axis="index").set_axis(labels, axis="columns")
    elif _allows_matrix(options) and not has_endpoints and _has_text(frame.index) and not _has_text(frame.iloc[:, :2]):
        raise InputError(
            "the table's rows and columns do not have the same labels; for a matrix between two sets of vertices, "
            'pass `frame.stack()`, and for rows of edges give `format="edge-list"`'
        )
    else:
        return _from_table(list(frame.items()), options)
    if frame.index.has_duplicates or frame.columns.has_duplicates:
        raise InputError("the labels of the matrix's rows or columns are not unique")
    vertices = _order_vertices(dict.fromkeys([*frame.index, *frame.columns]))
    return _from_matrix(frame.reindex(index=vertices, columns=vertices).fillna(0), vertices)


def _find_matrix_labels(frame: Any, has_endpoints: bool, options: Options) -> Any:
    """The labels of a matrix that has them on one axis only, or None if `frame` is no such matrix."""
    size = len(frame)
    if not _allows_matrix(options) or frame.shape[1] != size:
        return None
    if options.get("format") != "matrix":
        if has_endpoints or any(dtype.kind not in "biuf" for dtype in frame.dtypes):
            return None
        if size in (2, 3) and (frame.iloc[:, :2].astype(float) % 1 == 0).all(axis=None):
            raise InputError(_AMBIGUITY_MESSAGE.format(size=size))
    axes = zip(frame.axes, reversed(frame.axes), strict=True)
    return next((labels for labels, other in axes if list(other) == list(range(size))), None)


def _from_table(columns: Sequence[tuple[Hashable, Any]], options: Options) -> Pairs:
    if options.get("format") == "matrix":
        raise InputError('`format="matrix"` needs a square array, or a DataFrame with the same labels on both axes')
    pairs = _from_columns(*(columns[index][1] for index in select_edge_columns(columns, options)))
    return replace(pairs, is_table=True)


def _from_columns(u: Any, v: Any, weights: Any = None) -> Pairs:
    for column in (u, v, weights):
        reject_masked_values(column, "the model")
    if weights is not None:
        # A NumPy array with text labels holds its weights as text too.
        weights = np.asarray(weights)
        weights = to_float_vector(weights.astype(object) if weights.dtype.kind == "U" else weights, "the edge weights")
    u, v = np.asarray(u), np.asarray(v)
    if u.dtype.kind not in "biuf" or v.dtype.kind not in "biuf":
        labels = list(chain.from_iterable(zip(u.tolist(), v.tolist(), strict=True)))
        if any(label is None or str(label) == "<NA>" or label != label for label in set(labels)):
            raise InputError("an edge has a missing vertex; remove its row")
        vertices = _order_vertices(dict.fromkeys(labels))
        (indices,) = _to_indices(vertices, labels)
        return Pairs(vertices, indices[0::2], indices[1::2], weights)
    with np.errstate(invalid="ignore"):
        integers = np.column_stack([u.astype(np.int64), v.astype(np.int64)])
    if (invalid := np.concatenate([u[integers[:, 0] != u], v[integers[:, 1] != v]])).size:
        raise InputError(f"the vertex columns of an array of edges hold whole numbers, and one is {invalid[0]}")
    unique, inverse = np.unique(integers.ravel(), return_inverse=True)
    return Pairs(unique.tolist(), inverse[0::2], inverse[1::2], weights)
