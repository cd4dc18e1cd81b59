"""The keywords' types, for editors and type checkers. The engine has their defaults and checks; None omits one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict

from numpy.random import BitGenerator, Generator, RandomState, SeedSequence
from numpy.typing import ArrayLike

File: TypeAlias = str | PathLike[str]
ByVertex: TypeAlias = Mapping[Any, float] | Iterable[tuple[Any, float]] | ArrayLike
Seed: TypeAlias = int | Generator | BitGenerator | SeedSequence | RandomState
Dynamics: TypeAlias = Literal["auto", "sweep", "metropolis", "glauber", "field", "cluster", "tempering", "elimination"]


class ModelKeywords(TypedDict, total=False):
    coupling: float | None
    edge_activity: float | None
    temperature: float | None
    field: float | None
    vertex_activity: float | None
    fields: ByVertex | File | None
    vertex_activities: ByVertex | File | None
    random_fields: str | None
    pin: Mapping[Any, int] | Sequence[str] | None
    pins: Mapping[Any, int] | File | None
    unweighted: bool | None
    energy: bool | None
    columns: str | Sequence[str | int] | None
    format: str | None
    duplicates: Literal["error", "sum", "mean", "min", "max", "first", "last"] | None
    self_loops: Literal["error", "field", "drop"] | None
    vartype: Literal["spin", "binary"] | None


class ComputeKeywords(TypedDict, total=False):
    seed: Seed | None
    threads: int | None
    simd: Literal["auto", "avx512", "avx2", "neon", "scalar"] | None


class StartKeywords(TypedDict, total=False):
    start: File | Mapping[Any, ArrayLike] | tuple[ArrayLike, Collection[Any]] | ArrayLike | None
    burn_in: int | None
    dynamics: Dynamics | None


class SamplerKeywords(ModelKeywords, ComputeKeywords, StartKeywords, total=False):
    chains: int | None


class SampleKeywords(SamplerKeywords, total=False):
    sweeps: int | None
    measure_every: int | None
    precision: float | None
    time_limit: float | str | timedelta | None
    theta: float | None
    thin: int | None
    save_samples: File | None
    save_marginals: File | None
    save_correlations: File | None
    save_trace: File | None
    checkpoint: File | None
    checkpoint_every: float | str | timedelta | None


class MixKeywords(ModelKeywords, ComputeKeywords, total=False):
    epsilon: float | None
    confidence: float | None
    dynamics: Literal["glauber", "sweep"] | None
    runs: int | None
    max_sweeps: int | None


class LogZKeywords(ModelKeywords, ComputeKeywords, total=False):
    method: Literal["auto", "elimination", "annealing"] | None
    precision: float | None
    budget: float | None
    checkpoint: File | None
    checkpoint_every: float | str | timedelta | None


class AnalyzeKeywords(ModelKeywords, ComputeKeywords, total=False):
    exact: bool | None
    epsilon: float | None
    sweeps: int | None
