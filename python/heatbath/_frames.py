"""A result's tables as DataFrames, with the column names of the saved CSV files."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, Literal, get_args

import numpy as np

from ._errors import InputError

Table = Literal["estimates", "marginals", "correlations", "samples", "trace", "influence", "rows"]


def build_frame(table: Table, summary: Any, labels: Sequence[Hashable], arrays: Mapping[str, Any]) -> Any:
    """`summary` is a result's Record, `labels` its vertices, and `arrays` its kept arrays by attribute name."""
    import pandas as pd  # type: ignore[import-untyped]

    vertices = pd.Index(labels, name="vertex", tupleize_cols=False)

    def build_estimates(index: pd.Index, column: str, means: Any, stderr: Any) -> pd.DataFrame:
        return pd.DataFrame({column: means, "stderr": stderr}, index, dtype=float)

    match table:
        case "estimates" if "estimates" in summary:
            estimates = {name: asdict(value) for name, value in summary.estimates.items() if value is not None}
            return pd.DataFrame.from_dict(estimates, orient="index", dtype=float).rename_axis("estimate")
        case "rows" if "rows" in summary:
            return pd.DataFrame(summary.rows)
        case "marginals" if arrays.get("marginals") is not None:
            return build_estimates(vertices, "p_plus", arrays["marginals"], arrays["marginals_stderr"])
        case "marginals" if len(vertices) and (summary.get("exact") or {}).get("marginals") is not None:
            return build_estimates(vertices, "p_plus", summary.exact.marginals, 0.0)
        case "influence" if "row_stderr" in (summary.get("influence") or {}) and len(vertices):
            return build_estimates(vertices, "influence", summary.influence.row, summary.influence.row_stderr)
        case "correlations" if arrays.get("correlations") is not None:
            endpoints = [vertices[indices] for indices in arrays["edges"].T]
            edges = pd.MultiIndex.from_arrays(endpoints, names=["source", "target"])
            return build_estimates(edges, "correlation", arrays["correlations"], arrays["correlations_stderr"])
        case "samples" if arrays.get("samples") is not None:
            index = pd.MultiIndex.from_product(list(map(range, arrays["samples"].shape[:2])), names=["chain", "draw"])
            return pd.DataFrame(arrays["samples"].reshape(-1, len(vertices)), index, vertices)
        case "trace" if arrays.get("trace"):
            chains = np.arange(len(next(iter(arrays["trace"].values()))))
            sweeps = arrays["trace_sweeps"].astype(np.int64)
            index = pd.MultiIndex.from_product([chains, sweeps], names=["chain", "sweep"])
            return pd.DataFrame({name: values.ravel() for name, values in arrays["trace"].items()}, index)
    if table not in get_args(Table):
        raise InputError(f"`table` is {table!r}; choose from {', '.join(get_args(Table))}")
    raise InputError(f"the result has no table {table!r}; {_get_hint(table, summary, arrays)}")


def _get_hint(table: Table, summary: Any, arrays: Mapping[str, Any]) -> str:
    """How to get `table`, for a result that lacks it."""
    if "samples" in arrays and table in ("marginals", "correlations", "samples", "trace"):
        return "`sample` returns only the arrays that `keep` names"
    sources = {
        "estimates": "`sample` and `log_z` have one",
        "marginals": "`sample` and `analyze(exact=True)` have one",
        "influence": "`analyze(influence=VERTEX)` has one",
        "rows": "`run` of a scan has one",
    }
    return f"{sources.get(table, '`sample` has one')}. `to_dict()` gives this result's values: {', '.join(summary)}"
