"""Selects the vertex and weight columns of an edge table by their names."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ._errors import InputError
from ._options import Options

_ENDPOINT_NAMES = ("source target", "from to", "src dst", "u v", "i j", "row col", "node1 node2")
_WEIGHT_NAMES = ("weight", "weights", "coupling", "w", "j", "jij", "value", "strength")
# Columns that describe an edge in another way. `key` and `ekey` hold a multigraph's edge keys.
_ATTRIBUTE_PATTERN = re.compile(r"unnamed.*|time.*|date.*|index|id|key|ekey|edgekey|label|type")
# A number, or a marker of a missing one.
_NUMBER_PATTERN = re.compile(r"[+-]?([\d.]+([eE][+-]?\d+)?|inf)|NA|N/A|NaN|nan|NULL|None")


def _normalize_names(names: Sequence[Hashable]) -> list[str]:
    return [re.sub(r"[\W_]", "", str(name).lower()) for name in names]


def find_endpoint_columns(names: Sequence[Hashable]) -> list[int] | None:
    """The indices of two columns with names such as `source` and `target`."""
    keys = _normalize_names(names)
    pair = next((pair for pair in map(str.split, _ENDPOINT_NAMES) if set(pair) <= set(keys)), None)
    # An exact match has priority, so that `j` is a vertex and `J` the weight.
    return None if pair is None else [names.index(key) if key in names else keys.index(key) for key in pair]


def select_edge_columns(columns: Sequence[tuple[Hashable, Any]], options: Options) -> list[int]:
    """The indices of u, v and, unless the table is unweighted, w among `columns`, which are names and values."""
    names = [name for name, _ in columns]
    if (selection := options.get("columns")) is not None:
        selection = selection.split(",") if isinstance(selection, str) else selection
        selected = [_find_column(names, str(column).strip()) for column in selection]
        if len(set(selected)) < len(selected):
            raise InputError(f"`columns` selects one of {names} twice; a name has priority over a number from 1")
        return selected[:2] if options.get("unweighted") else selected
    keys, ends = _normalize_names(names), find_endpoint_columns(names)
    others = [i for i, key in enumerate(keys) if i not in (ends or ()) and not _ATTRIBUTE_PATTERN.fullmatch(key)]
    weight_names = ("bias", *_WEIGHT_NAMES) if options.get("energy") else _WEIGHT_NAMES
    weight = [index for name in weight_names for index in others if keys[index] == name][:1]
    others = [index for index in others if index not in weight]
    # Among three columns, `id` may identify an edge or its first vertex.
    is_positional = ends is None and 2 <= len(others) <= 3 - len(weight) and not ("id" in keys and len(keys) == 3)
    if is_positional:
        ends, others = others[:2], others[2:]
    if ends is None:
        raise InputError(
            f"the table has the columns {list(names)}; name its vertex columns `source` and `target`, select them "
            "with `columns`, or for a matrix give the rows and columns the same labels"
        )
    # `u`, `v`, `i` and `j` are common labels too.
    if is_positional or len(keys[ends[0]]) == 1:
        _reject_data_header([columns[index] for index in ends + (weight or others)[:1]])
    if options.get("unweighted"):
        return ends
    if not weight and (len(others) > 1 or any(keys[index] == "bias" for index in others)):
        raise InputError(
            f"the table has no column `weight` among {[names[index] for index in others]}; select one with `columns`, "
            "give `energy=True` if `bias` holds the terms of an energy, or give `unweighted=True`"
        )
    return ends + (weight or others)


def _reject_data_header(columns: Sequence[tuple[Hashable, Any]]) -> None:
    """By default, `read_csv` takes the first edge of a file without a header as the column names.

    `columns` are the two vertex columns and optionally the weight column.
    """
    names = [name for name, _ in columns]
    if not all(isinstance(name, str) for name in names):
        return
    if names == list(map(str, range(len(names)))):
        # pandas' default header, which is an ordinary edge among integer labels.
        may_be_edge = all(np.asarray(values).dtype.kind in "iu" for _, values in columns[:2])
    else:
        has_number = any(_NUMBER_PATTERN.fullmatch(str(name)) for name in names)
        # Text above a column of numbers is not part of an edge.
        has_weight_name = len(columns) > 2 and not _get_labels(columns[2:])
        may_be_edge = has_number or not (has_weight_name or _get_labels(columns[:2]).isdisjoint(names[:2]))
    if may_be_edge:
        raise InputError(
            f"the column names {names} may be an edge or a header; for an edge read the file with `header=None`, and "
            "for a header give `columns`, or name the columns `source` and `target`"
        )


def _get_labels(columns: Sequence[tuple[Hashable, Any]]) -> set[str]:
    """The distinct text values in `columns`."""
    arrays = (np.asarray(values, object if isinstance(values, tuple) else None) for _, values in columns)
    return {item for array in arrays if array.dtype.kind in "OU" for item in array.flat if isinstance(item, str)}


def _find_column(names: Sequence[Hashable], column: str) -> int:
    """The index of a column that is given by name, or counted from 1."""
    if column in names:
        return names.index(column)
    if column.isdecimal() and 1 <= int(column) <= len(names):
        return int(column) - 1
    raise InputError(f"`columns` has {column!r}; give one of {list(names)}, or a number from 1 to {len(names)}")
