"""The commands, with the command line's options as keywords."""

import os
import sys
import warnings
from collections.abc import Collection, Hashable, Mapping
from datetime import timedelta
from typing import Any, Literal, NamedTuple, Unpack, get_args

from . import _native
from ._errors import ConvergenceWarning, InputError
from ._keywords import AnalyzeKeywords, File, LogZKeywords, MixKeywords, SampleKeywords, Seed
from ._model import Model
from ._options import get_option_names, reject_unknown_options, select_options, split_start, to_builtin, to_config_value
from ._progress import Progress, show_progress
from ._results import Result, SampleResult, check_convergence, parse_summary

Kept = Literal["samples", "marginals", "correlations", "trace"]


class _KeptArrays(NamedTuple):
    samples: bool = True
    marginals: bool = True
    correlations: bool = False
    # The maximum numbers of chains and measurements. They bound the memory of the default trace.
    trace: tuple[int, int] = (128, 4096)


def _parse_keep(keep: Collection[Kept] | Kept | None) -> _KeptArrays:
    if keep is None:
        return _KeptArrays()
    requested = [keep] if isinstance(keep, str) else list(keep)
    if unknown := [name for name in requested if name not in get_args(Kept)]:
        raise InputError(f"keep has {unknown[0]!r}; choose from {', '.join(get_args(Kept))}")
    limit = sys.maxsize if "trace" in requested else 0
    return _KeptArrays("samples" in requested, "marginals" in requested, "correlations" in requested, (limit, limit))


def sample(
    model: Any,
    *,
    keep: Collection[Kept] | Kept | None = None,
    resume: bool = False,
    progress: Progress = None,
    **options: Unpack[SampleKeywords],
) -> SampleResult:
    """Samples a model, and estimates its observables with error bars.

    Args:
        model: A NetworkX graph, a SciPy sparse matrix, a square matrix, an array or list of edges, a DataFrame of
            edges or with a labelled matrix, a dimod model, a path, or a generator such as "torus:64x64".
        keep: The arrays to keep, among "samples", "marginals", "correlations" and "trace". By default the samples,
            the marginals, and the trace of the first 128 chains at their first 4,096 measurements.
        resume: Continue or extend the run in the file `checkpoint`, which a call with the same arguments wrote.
        progress: Whether a long run shows its progress, as it does by default on a terminal and in a notebook; or a
            function of the phase, the work done, the total and the undecided fraction of spins.
        **options: Those of `heatbath sample --help`, with underscores: `coupling`, `edge_activity`, `temperature`,
            `field`, `chains`, `sweeps`, `precision`, `seed` and so on. `fields`, `vertex_activities` and `start` may
            also be arrays. They and `pins` take labelled containers, such as a mapping or a Series, by vertex label.

    Raises:
        InputError: An option or the model is invalid, or the job exceeds a limit.
        NotConvergedError: The chains did not mix.
        FileError: A file could not be read or written.
    """
    result = sample_unchecked(model, keep, progress, options, resume)
    check_convergence(result)
    return result


def sample_unchecked(
    model: Any,
    keep: Collection[Kept] | Kept | None,
    progress: Progress,
    options: Mapping[str, Any],
    resume: bool = False,
) -> SampleResult:
    """As `sample`, but it raises no NotConvergedError and issues no ConvergenceWarning."""
    reject_unknown_options(options, get_option_names("model", "sample"))
    kept, (native_options, start) = _parse_keep(keep), split_start(options)
    loaded = Model(model, options)
    states = loaded.parse_states(start)
    with show_progress(progress) as callback:
        summary, arrays = _native.sample(loaded.source, native_options, states, kept, resume, callback)
    result = SampleResult(summary, loaded.vertices, arrays)
    if result.correlations is not None:
        result.edges = loaded.get_edges()
    return result


def mix(model: Any, *, progress: Progress = None, **options: Unpack[MixKeywords]) -> Result:
    """Bounds the mixing time from coupling times: `mixing.lower_steps` and `mixing.upper_steps`, or None.

    The options are those of `heatbath mix --help`, and the other arguments those of `sample`.
    """
    reject_unknown_options(options, get_option_names("model", "mix"))
    native_options, loaded = select_options("mix", options), Model(model, options)
    with show_progress(progress) as callback:
        return Result(_native.mix(loaded.source, native_options, callback), loaded.vertices)


def log_z(model: Any, *, resume: bool = False, progress: Progress = None, **options: Unpack[LogZKeywords]) -> Result:
    """Estimates the natural logarithm of the partition function, as `estimates["log_z"]`.

    The options are those of `heatbath log-z --help`, and the other arguments and the exceptions those of `sample`.
    """
    reject_unknown_options(options, get_option_names("model", "log_z"))
    native_options, loaded = select_options("log_z", options), Model(model, options)
    with show_progress(progress) as callback:
        result = Result(_native.log_z(loaded.source, native_options, resume, callback), loaded.vertices)
    check_convergence(result)
    return result


def analyze(
    model: Any,
    *,
    influence: Hashable | None = None,
    save_influence: File | None = None,
    progress: Progress = None,
    **options: Unpack[AnalyzeKeywords],
) -> Result:
    """Describes the graph, its `regime` and the `bounds` that theory gives; with `exact=True`, enumerates its states.

    `bounds.best` is the least proved mixing time or None, `bounds.guarantee` has the largest coupling with one, and
    `transition` has estimates of the critical coupling.

    `influence` names a vertex whose influence on each other is estimated, as the arrays `influence.row` and
    `influence.row_stderr`. The options are those of `heatbath analyze --help`, and the rest is as for `sample`.
    """
    reject_unknown_options(options, get_option_names("model", "analyze", "influence"))
    native_options, chain_options = select_options("analyze", options), select_options("influence", options)
    if influence is None and ("sweeps" in chain_options or save_influence is not None):
        raise InputError("`sweeps` and `save_influence` need `influence`, which names the vertex")
    loaded = Model(model, options)
    vertex = None if influence is None else loaded.find_index(influence)
    result = Result(_native.analyze(loaded.source, native_options), loaded.vertices)
    if vertex is not None:
        with show_progress(progress) as callback:
            summary, (row, stderr) = _native.influence(loaded.source, vertex, chain_options, save_influence, callback)
        result.summary["influence"] = parse_summary(summary)
        result.influence.update(vertex=influence, row=row, row_stderr=stderr)
    return result


def run(
    config: File | Mapping[str, Any],
    *,
    seed: Seed | None = None,
    threads: int | None = None,
    save_rows: File | None = None,
    save_plots: File | None = None,
    report: File | None = None,
    checkpoint: File | None = None,
    checkpoint_every: float | str | timedelta | None = None,
    resume: bool = False,
    progress: Progress = None,
) -> Result:
    """Runs the command or the scan of a config. The result of a scan has `scan`, and `rows` with a row for each point.

    `config` is the path of a TOML file, or a mapping with the same keys. The keywords are the options of
    `heatbath run --help`, and override the config's keys. `resume=True` continues from `checkpoint`, which a call with
    the same config and `seed` wrote. `progress` and the exceptions are those of `sample`; if some points of a scan
    fail, the exception's `result` has all the rows.
    """
    options = {
        "seed": seed,
        "threads": threads,
        "save-rows": save_rows,
        "save-plots": save_plots,
        "report": report,
        "checkpoint": checkpoint,
        "checkpoint-every": checkpoint_every,
        "resume": bool(resume),
    }
    native_options = {key: to_builtin(value) for key, value in options.items()}
    if not isinstance(config, str | os.PathLike | Mapping):
        raise InputError(f"`config` must be a path or a mapping, not a {type(config).__name__}")
    with show_progress(progress) as callback:
        summary, messages, error = _native.run(to_config_value(config), native_options, callback)
    result = Result(summary, ())
    if error is not None:
        error.result = result
        raise error
    for message in messages:
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return result
