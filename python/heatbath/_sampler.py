"""The sampler object, whose chains persist between calls."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import InputError
from ._keywords import ByVertex, SamplerKeywords, StartKeywords
from ._model import Model
from ._options import get_option_names, reject_unknown_options, select_options, split_start, to_builtin
from ._progress import Progress, show_progress
from ._results import Floats, Result, raise_failure

_START_OPTIONS = tuple(StartKeywords.__annotations__)


class Measured(NamedTuple):
    """Means over all chains and measurements of one call. The errors hold only for chains in equilibrium."""

    marginals: Floats
    """P(s_v = +1), in the order of `Sampler.vertices`."""
    marginals_stderr: Floats | None
    correlations: Floats
    """The mean of s_u s_v, in the order of `Sampler.edges`."""
    correlations_stderr: Floats | None


class Sampler:
    """Chains that keep their states while the weights, fields and pins change, as in training a Boltzmann machine.

    The arguments are those of `sample`: the model's options, `chains`, `seed`, `threads` and `simd`, and the options
    of `restart`, which makes the first states. After that the chains make plain sweeps, and nothing checks that they
    stay in equilibrium.
    """

    vertices: Sequence[Hashable]
    """The vertices' labels, in the order of every array."""
    chains: int
    seed: int
    """The seed, which repeats the same sequence of calls."""

    def __init__(self, model: Any, *, progress: Progress = None, **options: Unpack[SamplerKeywords]) -> None:
        reject_unknown_options(options, (*get_option_names("model", "compute"), *_START_OPTIONS, "chains"))
        native_options, start = split_start(options)
        self._model, self._progress = Model(model, options), progress
        states = self._model.parse_states(start)
        if states is not None and len(states) > 1:
            native_options.setdefault("chains", len(states))
        self._chains = _native.Chains(self._model.source, native_options)
        self.vertices = self._model.vertices
        self.chains, self.seed = self._chains.settings()
        self._restart(native_options, states)

    def __repr__(self) -> str:
        return f"<heatbath.Sampler of {self.chains} chains on {len(self.vertices)} vertices, seed {self.seed}>"

    @cached_property
    def edges(self) -> NDArray[np.uint32]:
        """For each edge, its two indices into `vertices`, the lower first. The edges are in ascending order."""
        return self._model.get_edges()

    @property
    def weights(self) -> Floats:
        """A copy of the weights w, which the coupling K multiplies."""
        return self._chains.weights()

    @property
    def fields(self) -> Floats:
        """A copy of the fields h."""
        return self._chains.fields()

    @property
    def states(self) -> NDArray[np.int8]:
        """A copy of the spins, +1 or -1, with a row for each chain."""
        return self._chains.states()[:, 0]

    def update(
        self,
        *,
        weights: Mapping[Any, float] | ArrayLike | None = None,
        fields: ByVertex | None = None,
        pins: Mapping[Any, int] | None = None,
        temperature: float | None = None,
    ) -> None:
        """Replaces what is given, and leaves the rest and the chains as they are. An error changes nothing.

        Args:
            weights: A scalar, one for each of `edges`, a container labelled by pairs of vertices, an edge table or a
                matrix. A matrix gives the weight 0 to the edges that it omits; the others must name every edge.
            fields: As for `sample`. A vertex that a labelled container omits has the field 0.
            pins: All the pins, as a mapping from vertex to spin; `{}` frees every spin.
            temperature: T.
        """
        if not isinstance(temperature, float | None):
            temperature = select_options("model", {"temperature": temperature})["temperature"]
        self._chains.update(
            None if weights is None else self._model.parse_weights(weights, self.edges),
            None if fields is None else self._model.parse_fields(fields),
            None if pins is None else self._model.parse_pins(pins),
            temperature,
        )

    def advance(self, sweeps: int) -> None:
        """Makes that many sweeps of every chain, and measures nothing."""
        with show_progress(self._progress) as callback:
            self._chains.advance(_parse_sweeps(sweeps), callback)

    def measure(self, sweeps: int = 0) -> Measured:
        """Makes that many sweeps and measures after each; with 0, measures the present states."""
        with show_progress(self._progress) as callback:
            marginals, correlations = self._chains.measure(_parse_sweeps(sweeps), callback)
        return Measured(*marginals, *correlations)

    def restart(self, **options: Unpack[StartKeywords]) -> Result:
        """Restarts the chains as `sample` would, by default in equilibrium, and returns that run's result.

        `start` may be any that `sample` takes, such as "exact", a file, or an array of states that the chains take
        in turn. If the run raises NotConvergedError, the chains stay as they were.
        """
        reject_unknown_options(options, _START_OPTIONS)
        native_options, start = split_start(options)
        return self._restart(native_options, self._model.parse_states(start))

    def _restart(self, options: dict[str, Any], start: NDArray[np.int8] | None) -> Result:
        with show_progress(self._progress) as callback:
            result = Result(self._chains.restart(options, start, callback), self.vertices)
        raise_failure(result)
        return result


def _parse_sweeps(sweeps: int) -> int:
    count = to_builtin(sweeps)
    if not isinstance(count, int) or not 0 <= count < 2**63:
        raise InputError(f"`sweeps` must be a non-negative whole number, not {sweeps!r}")
    return count
