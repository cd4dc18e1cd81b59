"""Separates the labels of mappings and of pandas, xarray and dimod containers from their values.

Those libraries are never imported: a caller that passes one of their objects has imported them.
"""

import sys
from collections.abc import Collection, Hashable, Sequence, Set
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._options import to_real_array

# The dimensions of a DataArray that enumerate states, as ArviZ names them.
_STATE_DIMS = {"chain", "draw", "sample"}


class Labelled(NamedTuple):
    labels: Sequence[Hashable]
    values: NDArray[Any]
    """Its last axis follows `labels`."""


def is_instance(value: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def has_coordinates(value: Any) -> bool:
    return is_instance(value, "xarray", "DataArray") and bool(value.indexes)


def get_columns(table: Any) -> list[tuple[Hashable, Any]] | None:
    """The names and columns of a pandas, Polars or Arrow table or a structured array; None for any other value."""
    if is_instance(table, "pandas", "DataFrame"):
        return list(table.items())
    names = getattr(getattr(table, "dtype", None), "names", None)
    names = names or getattr(table, "column_names", None) or getattr(table, "columns", None)
    return None if names is None else [(name, table[name]) for name in names]


def split_labels(container: Any, name: str, label_count: int) -> Labelled | None:
    """The labels and values of the argument `name`, or None if it has no labels. A table's labels are its columns.

    `label_count` is the expected number of labels, which identifies the labelled dimension of a DataArray.
    """
    if is_instance(container, "dimod", "SampleSet"):
        return Labelled(list(container.variables), container.record.sample)
    if is_instance(container, "xarray", "DataArray"):
        return _split_data_array(container, name, label_count)
    if isinstance(container, Sequence) and len(container) and _is_labelled_row(container[0]):
        return _stack_rows([split_labels(row, name, label_count) for row in container], name)
    items = list(container.items()) if hasattr(container, "items") else get_columns(container)
    if items is None:
        return None
    return Labelled([label for label, _ in items], to_real_array([value for _, value in items], name).T)


def split_pairs(pairs: Any, name: str) -> Labelled | None:
    """The labels and values of tuples `(label, value)`, or None if `pairs` is no collection of such tuples."""
    if not isinstance(pairs, list | tuple | Set) or not pairs:
        return None
    if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
        return None
    return Labelled([label for label, _ in pairs], to_real_array([value for _, value in pairs], name).T)


def split_samples(samples: Any, name: str, has_bits: bool) -> Labelled | None:
    """The labels and values of dimod's `(array, labels)`, or None for any other value, such as two states."""
    if not isinstance(samples, tuple) or len(samples) != 2 or not isinstance(samples[0], np.ndarray | list | tuple):
        return None
    values, labels = to_real_array(samples[0], name), samples[1]
    if not isinstance(labels, Collection) or not values.ndim or getattr(labels, "ndim", 1) == 0:
        return None
    with suppress(InputError):
        state = to_real_array(labels, name)
        if state.shape == values.shape and np.isin(state, (-1, 0, 1) if has_bits else (-1, 1)).all():
            return None
    if len(labels) != values.shape[-1]:
        raise InputError(f"{name} is a tuple of an array of shape {values.shape} and {len(labels)} labels")
    return Labelled(list(labels), values)


def _split_data_array(array: Any, name: str, label_count: int) -> Labelled | None:
    dimensions = [dimension for dimension in array.dims if dimension not in _STATE_DIMS]
    indexed = [dimension for dimension in dimensions if dimension in array.indexes]
    if not indexed:
        if names := [key for key, coordinate in array.coords.items() if set(coordinate.dims) & set(dimensions)]:
            raise InputError(
                f"the coordinate {names[0]!r} of {name} is not an index; match by label with `swap_dims`, or by "
                "position with `.values`"
            )
        return None
    if matching := [dimension for dimension in indexed if array.sizes[dimension] == label_count]:
        dimensions = ["vertex" if "vertex" in matching else matching[-1]]
    axes = [array.get_index(dimension).tolist() for dimension in dimensions]
    labels = axes[0] if len(axes) == 1 else list(product(*axes))
    values = to_real_array(array.transpose(..., *dimensions), name)
    return Labelled(labels, values.reshape(*values.shape[: -len(axes)], len(labels)))


def _is_labelled_row(row: Any) -> bool:
    return hasattr(row, "items") or has_coordinates(row)


def _stack_rows(rows: Sequence[Labelled | None], name: str) -> Labelled:
    """Aligns all rows with the first. `dimod.as_samples` misplaces values where the rows' orders differ."""
    labels, aligned = rows[0].labels if rows[0] else [], []
    for row in rows:
        if row is None or len(row.labels) != len(labels) or set(row.labels) != set(labels):
            raise InputError(f"the items of {name} do not all have the same labels")
        indices = {label: index for index, label in enumerate(row.labels)}
        aligned.append(row.values[..., [indices[label] for label in labels]])
    return Labelled(labels, np.vstack(aligned))
