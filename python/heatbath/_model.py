"""A model in the engine, with the Python labels of its vertices."""

import math
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InputError
from ._graphs import to_pairs
from ._labels import Labelled, get_columns, is_instance, split_labels, split_pairs, split_samples
from ._options import is_file, select_options, to_float_vector, to_real_array, to_spin_array

Indices = NDArray[np.uint32]


class Model:
    """Reads `model`, using the model options among `keywords`."""

    def __init__(self, model: Any, keywords: Mapping[str, Any]) -> None:
        in_memory = {name: keywords.get(name) for name in ("fields", "vertex_activities", "pins")}
        in_memory = {name: value for name, value in in_memory.items() if value is not None and not is_file(value)}
        if isinstance(keywords.get("pin"), str):
            keywords = {**keywords, "pin": [keywords["pin"]]}
        elif not isinstance(keywords.get("pin"), list | tuple | set | None):
            in_memory["pin"] = keywords["pin"]
        options = select_options("model", {**keywords, **dict.fromkeys(in_memory)})
        threads = keywords.get("threads")

        self._from_text = is_file(model)
        self._has_bits = str(options.get("vartype")).lower() == "binary"
        self.vertices: Sequence[Hashable]
        if self._from_text:
            self.source = _native.Source.read({**options, "model": os.fspath(model)}, threads)
            self.vertices = self.source.labels()
        else:
            pairs = to_pairs(model, options)
            if pairs.is_table:
                options.pop("columns", None)
            ends = np.ascontiguousarray(pairs.u, np.uint32), np.ascontiguousarray(pairs.v, np.uint32)
            try:
                self.source = _native.Source.from_arrays(
                    pairs.labels(), ends, pairs.values, pairs.kind, pairs.offset, options, threads
                )
            except InputError as error:
                raise InputError(f"{error}{pairs.hint}") from None
            self.vertices = pairs.vertices
            self._has_bits |= pairs.kind == "binary"

        if in_memory:
            pin, pins = self.parse_pins(in_memory.get("pin", {})), self.parse_pins(in_memory.get("pins", {}))
            pinned, values = np.concatenate([pin[0], pins[0]]), np.concatenate([pin[1], pins[1]])
            fields, activities = (
                self.parse_vertex_values(in_memory.get(name, {}), name) for name in ("fields", "vertex_activities")
            )
            self.source = self.source.with_values(fields, activities, (pinned, values))

    @cached_property
    def _indices(self) -> dict[Hashable, int]:
        return {vertex: index for index, vertex in enumerate(self.vertices)}

    @cached_property
    def _lattice_indices(self) -> NDArray[Any] | None:
        """The vertex index of each site, if the model is a generated lattice or its labels are all the coordinates."""
        vertex_count = len(self.vertices)
        if (sides := self.source.lattice_sides()) is not None:
            return np.arange(vertex_count).reshape(sides) if math.prod(sides) == vertex_count else None
        if not all(isinstance(vertex, tuple) for vertex in self.vertices):
            return None
        sides = [len(set(axis)) for axis in zip(*self.vertices, strict=False)]
        if math.prod(sides) != vertex_count:
            return None
        indices = [self._indices.get(site) for site in np.ndindex(*sides)]
        return None if None in indices else np.array(indices).reshape(sides)

    def find_index(self, vertex: Hashable) -> int:
        if self._from_text and isinstance(vertex, tuple):
            with suppress(TypeError, ValueError, KeyError):
                if not isinstance(self.vertices, range):
                    return self._indices[vertex]
                if (sites := self._lattice_indices) is not None:
                    return int(sites.flat[np.ravel_multi_index(vertex, sites.shape)])
        if self._from_text or isinstance(self.vertices, range):
            return self.source.find_index(str(vertex))
        if not isinstance(vertex, Hashable) or vertex not in self._indices:
            raise InputError(f"the graph has no vertex {vertex!r}")
        return self._indices[vertex]

    def _find_indices(self, labels: Iterable[Hashable]) -> Indices:
        return np.fromiter(map(self.find_index, labels), np.uint32)

    def get_edges(self) -> Indices:
        return self.source.edges().reshape(-1, 2)

    def _flatten_lattice(self, array: NDArray[Any]) -> NDArray[Any]:
        """Replaces trailing axes that have the lattice's shape by one axis in the order of `vertices`."""
        if array.ndim < 2 or array.shape[-1] == len(self.vertices):
            return array
        sites = self._lattice_indices
        if sites is None or array.shape[-sites.ndim :] != sites.shape:
            return array
        return array.reshape(*array.shape[: -sites.ndim], sites.size)[..., np.argsort(sites, axis=None)]

    def _reduce_frame(self, frame: Any) -> Any:
        """A DataFrame with one column of values by vertex, or a value for each site, as a Series; otherwise None."""
        if label_columns := [column for column in ("vertex", "node") if column in frame.columns]:
            frame = frame.set_index(label_columns[0])
        # In a 1x1 frame, the vertex may be on either axis.
        if frame.shape[1] == 1 and (len(frame) > 1 or frame.columns[0] not in self._indices):
            return frame.iloc[:, 0]
        sites = self._lattice_indices
        return frame.stack() if sites is not None and frame.shape == sites.shape else None

    def _split_vertex_labels(self, values: Any, name: str) -> Labelled | None:
        """As `split_labels`, also for a DataFrame that `_reduce_frame` accepts and for tuples `(vertex, value)`."""
        if is_instance(values, "pandas", "DataFrame") and len(values):
            if (series := self._reduce_frame(values)) is not None:
                values = series
            elif len(values) > 1 or values.size == 1:
                raise InputError(
                    f"{name} is a DataFrame of shape {values.shape}; give one column that is indexed by vertex"
                )
        elif (pairs := split_pairs(values, name)) is not None:
            sites = self._lattice_indices
            if sites is None or sites.shape != (len(values), 2):
                return pairs
            # The rows of a lattice with two columns are pairs too.
            try:
                self._find_indices(pairs.labels)
            except InputError:
                return None
            if all(isinstance(label, Real) for label in pairs.labels):
                raise InputError(
                    f"{name} may be tuples (vertex, value) or the rows of the {len(values)}x2 lattice; pass "
                    f"`dict({name})` or `numpy.array({name})`"
                )
            return pairs
        return split_labels(values, name, len(self.vertices))

    def parse_vertex_values(self, values: Any, name: str) -> tuple[Indices, NDArray[np.float64]]:
        """Vertex indices and their values, from a labelled container, a scalar or an array."""
        vertex_count = len(self.vertices)
        values = list(values) if isinstance(values, Iterator) else values
        if (labelled := self._split_vertex_labels(values, name)) is not None:
            if labelled.values.size != len(labelled.labels):
                raise InputError(f"{name} has several values for each vertex; give one")
            vector = labelled.values.ravel().astype(np.float64)
            return _merge_repeats(self._find_indices(labelled.labels), vector, name, self.vertices.__getitem__)
        array = self._flatten_lattice(to_real_array(values, name))
        if array.ndim > 1 and not array.size == max(array.shape) == vertex_count:
            sites = self._lattice_indices
            expected = f"({vertex_count},)" + ("" if sites is None else f" or {sites.shape}")
            raise InputError(f"{name} has the shape {array.shape}; give {expected}")
        array = array.ravel() if array.ndim else np.full(vertex_count, array)
        if len(array) != vertex_count:
            raise InputError(f"{name} has {len(array)} values for {vertex_count} vertices")
        return np.arange(vertex_count, dtype=np.uint32), array.astype(np.float64, copy=False)

    def parse_fields(self, values: Any) -> NDArray[np.float64]:
        """A field for each vertex; 0 where a labelled container has none."""
        if _is_vector(values):
            return to_float_vector(values, "fields")
        vertices, vertex_values = self.parse_vertex_values(values, "fields")
        fields = np.zeros(len(self.vertices))
        fields[vertices] = vertex_values
        return fields

    def parse_pins(self, pins: Any) -> tuple[Indices, NDArray[np.int8]]:
        pins = list(pins) if isinstance(pins, Iterator) else pins
        if self._split_vertex_labels(pins, "pins") is None:
            raise InputError(f"pins are a mapping from vertex to spin, not a {type(pins).__name__}")
        vertices, values = self.parse_vertex_values(pins, "pins")
        return vertices, self._to_spins(values, "a pin", pins)

    def parse_weights(self, weights: Any, edges: Indices) -> NDArray[np.float64]:
        """A weight for each of `edges`, from a scalar, a vector, a container labelled by pairs, or a graph."""
        if _is_vector(weights):
            return to_float_vector(weights, "weights")
        if isinstance(weights, Real) or getattr(weights, "ndim", None) == 0:
            return np.full(len(edges), to_real_array(weights, "weights"), np.float64)
        if isinstance(weights, Mapping) or (getattr(weights, "ndim", None) == 1 and get_columns(weights) is None):
            if (labelled := split_labels(weights, "weights", len(edges))) is None:
                return to_float_vector(weights, "weights")
            labels, values = labelled.labels, to_float_vector(labelled.values, "weights")
            # A default index holds indices into `edges`.
            if len(labels) == len(edges) and set(labels) == set(range(len(edges))):
                return values[np.argsort(np.array(labels))]
            weights = [(*_require_pair(label), value) for label, value in zip(labels, values, strict=True)]
        return self._match_edges(weights, edges)

    def _match_edges(self, graph: Any, edges: Indices) -> NDArray[np.float64]:
        """The weight in `graph` of each of `edges`. A matrix may omit an edge, whose weight is then 0."""
        pairs, vertex_count = to_pairs(graph, {}), len(self.vertices)
        if pairs.kind not in ("edges", "matrix"):
            raise InputError("`weights` cannot be a dimod model, whose biases are terms of an energy")
        # Only an array without labels has a range, and its rows follow `vertices`.
        is_positional = isinstance(pairs.vertices, range)
        if is_positional and len(pairs.vertices) != vertex_count:
            raise InputError(f"weights is a matrix of {len(pairs.vertices)} rows for {vertex_count} vertices")
        indices = np.arange(vertex_count) if is_positional else self._find_indices(pairs.vertices)

        def encode(u: NDArray[Any], v: NDArray[Any]) -> NDArray[np.intp]:
            return np.asarray(np.ravel_multi_index((np.minimum(u, v), np.maximum(u, v)), (vertex_count, vertex_count)))

        def decode(key: Any) -> tuple[Hashable, ...]:
            return tuple(self.vertices[index] for index in divmod(int(key), vertex_count))

        values = np.ones(len(pairs.u)) if pairs.values is None else pairs.values
        keys, values = _merge_repeats(encode(indices[pairs.u], indices[pairs.v]), values, "weights", decode)
        edge_keys = encode(*edges.T)
        is_edge = np.isin(keys, edge_keys)
        if (unknown := keys[~is_edge & (values != 0)]).size:
            raise InputError(f"weights has a value for {decode(unknown[0])}, which is not an edge")
        if not is_positional and pairs.kind == "edges" and (missing := np.setdiff1d(edge_keys, keys)).size:
            raise InputError(f"weights has no value for the edge {decode(missing[0])}; give one for every edge")
        result = np.zeros(len(edges))
        result[np.searchsorted(edge_keys, keys[is_edge])] = values[is_edge]
        return result

    def parse_states(self, start: Any) -> NDArray[np.int8] | None:
        """A row of spins for each starting state, from an array or a labelled container."""
        if start is None:
            return None
        vertex_count = len(self.vertices)
        # A DataFrame with a column for each vertex has a row for each chain.
        is_frame = is_instance(start, "pandas", "DataFrame") and len(start) > 0
        if is_frame and not self._has_vertex_columns(start) and (series := self._reduce_frame(start)) is not None:
            start = series
        labelled = split_samples(start, "start", self._has_bits) or split_labels(start, "start", vertex_count)
        if labelled is None:
            states = self._flatten_lattice(to_real_array(start, "start"))
        else:
            indices = self._find_indices(labelled.labels)
            if not len(np.unique(indices)) == len(indices) == vertex_count:
                raise InputError(f"start names {len(set(indices))} of the {vertex_count} vertices; name each once")
            states = labelled.values[..., np.argsort(indices)]
        states = np.atleast_2d(states)
        # For an array of a run's samples, each chain continues from its last draw.
        states = states[:, -1] if states.ndim == 3 and states.shape[1] else states
        if states.ndim != 2:
            raise InputError(f"start has the shape {states.shape}; give one state, or a row for each chain")
        return self._to_spins(states, "start", start)

    def _has_vertex_columns(self, frame: Any) -> bool:
        with suppress(InputError):
            return len(frame.columns) == len(self.vertices) == len(self._find_indices(frame.columns))
        return False

    def _to_spins(self, values: NDArray[Any], name: str, container: Any) -> NDArray[np.int8]:
        """`values` may be bits if the model is binary, or if their `container` is a binary SampleSet."""
        is_binary_set = is_instance(container, "dimod", "SampleSet") and container.vartype.name == "BINARY"
        has_bits = self._has_bits or is_binary_set
        return to_spin_array(np.where(values == 0, np.int8(-1), values) if has_bits else values, name)


def _is_vector(values: Any) -> bool:
    """Whether `values` is a flat list or NumPy array, which has no labels."""
    if isinstance(values, np.ndarray):
        return values.ndim == 1 and not values.dtype.names
    return isinstance(values, list | tuple | range) and not (values and isinstance(values[0], Iterable))


def _require_pair(label: Hashable) -> tuple[Hashable, ...]:
    if not isinstance(label, tuple | frozenset) or len(label) != 2:
        raise InputError(f"weights has the label {label!r}; label each weight by a pair of vertices")
    return tuple(label)


def _merge_repeats(
    keys: NDArray[Any], values: NDArray[np.float64], name: str, get_label: Callable[[Any], Hashable]
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The unique keys with their values. The values of a repeated key must be equal up to rounding."""
    unique, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    if (conflicts := keys[~np.isclose(values, values[first][inverse], rtol=1e-12, atol=0, equal_nan=True)]).size:
        raise InputError(f"{name} has different values for {get_label(conflicts[0])!r}")
    return unique, values[first]
