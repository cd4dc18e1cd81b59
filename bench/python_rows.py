"""Times the Python package beside the command line and dwave-samplers. `make bench-python` sets it up and runs it."""

import argparse
import json
import statistics
import subprocess
import time
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import dimod
import heatbath
import networkx as nx
import numpy as np
import scipy.sparse
from heatbath._model import Model
from heatbath.dimod import HeatbathSampler

WORKLOADS = Path(__file__).parents[1] / "configs" / "workloads"
REPEATS = 5
READS = SWEEPS = 1000
NARROW_MODELS = ("grid:3x1000,weights=normal", "grid:14x14,weights=normal", "complete:22,weights=normal")

# A description, a time and its unit.
Row = tuple[str, float, str]


def load_workload(name: str) -> tuple[str, dict[str, Any]]:
    """A standard workload's generator, and its other options as keywords."""
    options = tomllib.loads((WORKLOADS / f"{name}.toml").read_text(encoding="utf-8"))["model"]
    return options.pop("model"), {key.replace("-", "_"): value for key, value in options.items()}


def time_calls(*calls: Callable[[], object], repeats: int = REPEATS) -> list[float]:
    """Each call's median time in seconds. The calls are interleaved, so that drift in machine speed affects all."""

    def time_call(call: Callable[[], object]) -> float:
        start_time = time.perf_counter()
        call()
        return time.perf_counter() - start_time

    rounds = [[time_call(call) for call in calls] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def compare_with_cli(program: str) -> Iterator[Row]:
    model, options = load_workload("A")
    options.update(chains=512, sweeps=4000, seed=1, threads=1)
    command = [program, "sample", model, *(f"--{key.replace('_', '-')}={value}" for key, value in options.items())]
    cli_time, minimal_time, default_time = time_calls(
        lambda: subprocess.run(command, check=True, capture_output=True),
        lambda: heatbath.sample(model, keep=(), progress=False, **options),
        lambda: heatbath.sample(model, progress=False, **options),
        # They differ by a few per cent, which takes more repeats to resolve.
        repeats=3 * REPEATS,
    )
    yield "A, 512 chains of 4,000 sweeps: the command line", cli_time, "s"
    yield "The same by `sample(keep=())`", minimal_time, "s"
    yield "The same by `sample()`, which keeps samples, marginals and a trace", default_time, "s"


def time_model_conversion() -> Iterator[Row]:
    rng, vertices, edges = np.random.default_rng(1), 250_000, 1_000_000
    u = rng.integers(vertices, size=edges)
    v = (u + rng.integers(1, vertices, size=edges)) % vertices
    half = scipy.sparse.csr_array((rng.normal(size=edges), (u, v)), (vertices, vertices))
    matrix = half + half.T
    graph = nx.from_scipy_sparse_array(matrix)
    matrix_time, graph_time = time_calls(lambda: Model(matrix, {"threads": 1}), lambda: Model(graph, {"threads": 1}))
    yield "Converting a symmetric SciPy matrix of 10⁶ weighted edges", matrix_time, "s"
    yield "The same as a NetworkX graph", graph_time, "s"


def time_sampler_methods() -> Iterator[Row]:
    sampler = heatbath.Sampler("torus:4x4", coupling=0.1, chains=64, seed=1, threads=1)
    weights, fields = np.linspace(-1, 1, 32), np.linspace(-1, 1, 16)
    calls = {
        "advance(1)": lambda: sampler.advance(1),
        "measure(1)": lambda: sampler.measure(1),
        "update(weights=, fields=)": lambda: sampler.update(weights=weights, fields=fields),
    }
    for name, value in zip(calls, time_calls(*calls.values(), repeats=2000), strict=True):
        yield f"`Sampler.{name}`, 64 chains on 16 vertices", value * 1e6, "µs"


def time_dimod_samplers(peer_reads: int) -> Iterator[Row]:
    model, options = load_workload("G")
    bqm = to_bqm(model, **options)
    sampler = HeatbathSampler()
    [median] = time_calls(lambda: sampler.sample(bqm, num_reads=READS, num_sweeps=SWEEPS, threads=1, progress=False))
    yield "G, 1,000 reads of 1,000 sweeps: `HeatbathSampler`", median, "s"
    if not peer_reads:
        return
    from dwave.samplers import SimulatedAnnealingSampler

    gibbs = {"beta_schedule_type": "custom", "beta_schedule": np.ones(SWEEPS), "proposal_acceptance_criteria": "Gibbs"}
    [peer_time] = time_calls(lambda: SimulatedAnnealingSampler().sample(bqm, num_reads=peer_reads, **gibbs), repeats=1)
    suffix = "" if peer_reads == READS else f", scaled from {peer_reads} reads"
    yield f"The same by dwave-samplers{suffix}", peer_time * READS / peer_reads, "s"


def to_bqm(model: str, **options: Any) -> dimod.BinaryQuadraticModel:
    source = heatbath.Sampler(model, start="random", chains=1, **options)
    quadratic = (*source.edges.T, -options["coupling"] * source.weights)
    return dimod.BQM.from_numpy_vectors(-source.fields, quadratic, 0.0, "SPIN")


def time_elimination(has_peer: bool) -> Iterator[Row]:
    """Each call gives ln Z, the marginals and 100 exact samples, which the peer computes in one call."""
    for model in NARROW_MODELS:
        bqm = to_bqm(model, coupling=1.0, random_fields="normal:1")

        def solve(bqm: dimod.BinaryQuadraticModel = bqm) -> float:
            options: dict[str, Any] = {"threads": 1, "progress": False}
            heatbath.sample(bqm, chains=100, sweeps=0, start="elimination", **options)
            return float(heatbath.log_z(bqm, method="elimination", **options).estimates["log_z"])

        [median] = time_calls(solve)
        yield f"`{model}`, ln Z, marginals and 100 exact samples: elimination", median * 1e3, "ms"
        if has_peer:
            yield from time_tree_decomposition(bqm, solve())


def time_tree_decomposition(bqm: dimod.BinaryQuadraticModel, expected_log_z: float) -> Iterator[Row]:
    from dwave.samplers import TreeDecompositionSampler

    infos = []
    [median] = time_calls(
        lambda: infos.append(TreeDecompositionSampler().sample(bqm, num_reads=100, beta=1.0, marginals=True).info),
        repeats=3,
    )
    if not np.isclose(infos[0]["log_partition_function"], expected_log_z, rtol=1e-9):
        raise RuntimeError(f"ln Z is {expected_log_z}, and {infos[0]['log_partition_function']} by the peer")
    yield "The same by dwave-samplers' tree decomposition", median * 1e3, "ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the heatbath command, built in the same profile as the package")
    parser.add_argument("--peer-reads", type=int, default=READS, help="fewer reads for dwave-samplers; 0 skips it")
    parser.add_argument("--json", action="store_true", help="print JSON instead of Markdown")
    args = parser.parse_args()
    rows = [
        *compare_with_cli(args.program),
        *time_model_conversion(),
        *time_sampler_methods(),
        *time_dimod_samplers(args.peer_reads),
        *time_elimination(args.peer_reads > 0),
    ]
    if args.json:
        print(json.dumps({"rows": [{"about": about, "time": value, "unit": unit} for about, value, unit in rows]}))
    else:
        print("| On one thread | Median time |\n|---|---|")
        print("\n".join(f"| {about} | {value:.3g} {unit} |" for about, value, unit in rows))


if __name__ == "__main__":
    main()
