"""The machine's codes and weights. Values are numbers here, and layers grow without forgetting."""

from collections.abc import Mapping
from functools import lru_cache

import jax
import numpy as np
from jaxtyping import Float, Int

from neurotape.nvm.assembly.sequencer import sequencer_weights
from neurotape.nvm.assembly.wiring import PER_REGISTER, WEIGHTS, Sizes
from neurotape.nvm.association import store_all
from neurotape.nvm.codec import RHO, hadamard_codes, next_power_of_two

Patterns = Float[np.ndarray, "neurons values"]

KINDS = ("symbols", "lines", "addresses", "depths")
_FEWEST_NEURONS = 32  # so that small programs share compiled code

_hadamard = lru_cache(len(KINDS) * 2)(lambda size: np.asarray(hadamard_codes(size, size)))
_store_all = jax.jit(store_all)


class Network:
    """Orthogonal codes need a neuron for each value. Random ones have `random_neurons` a layer."""

    def __init__(self, registers: int, random_neurons: int | None, seed: int) -> None:
        neurons, self.orthogonal = random_neurons or _FEWEST_NEURONS, random_neurons is None
        self.sizes, self._seed = Sizes(neurons, neurons, neurons, neurons, registers), seed
        self.counts = dict.fromkeys(KINDS, 1)  # of the values in use
        self.weights = {
            name: np.zeros(
                (*[max(registers, 1)] * (name in PER_REGISTER), *map(self.sizes.neurons, kinds)),
                np.float32,
            )
            for name, kinds in WEIGHTS.items()
        }
        self.weights |= jax.device_get(sequencer_weights())

    def codes(self, kind: str) -> Patterns:
        neurons, count = self.sizes.neurons(kind), self.counts[kind]
        if self.orthogonal:
            return _hadamard(neurons)[:, :count]
        draws = np.random.default_rng([self._seed, KINDS.index(kind)]).random((count, neurons))
        return np.where(draws.T < 0.5, RHO, -RHO).astype(np.float32)

    def decode(
        self, kind: str, activity: Float[np.ndarray, "*batch neurons"]
    ) -> Int[np.ndarray, "*batch"]:
        return np.argmax(activity @ self.codes(kind), axis=-1)

    def neurons_for(self, kind: str, count: int) -> int:
        return max(self.sizes.neurons(kind), next_power_of_two(count) * self.orthogonal)

    def make_room(self, kind: str, count: int) -> None:
        """A doubled layer repeats its old patterns twice, so its weights are only repeated too."""
        self.counts[kind], old = max(self.counts[kind], count), self.sizes
        if self.neurons_for(kind, count) == old.neurons(kind):
            return
        self.sizes = old._replace(**{kind: self.neurons_for(kind, count)})

        def origins(layer_name: str) -> Int[np.ndarray, " neurons"]:
            if layer_name == "instruction":
                controls = old.layers()["literal"].start
                return np.concatenate([np.arange(controls), controls + origins("symbols")])
            return np.arange(self.sizes.neurons(layer_name)) % old.neurons(layer_name)

        for name, (target, source) in WEIGHTS.items():
            repeated = self.weights[name][..., origins(target), :][..., origins(source)]
            self.weights[name] = repeated * (old.neurons(source) / self.sizes.neurons(source))

    def store(self, name: str, pairs: Mapping[int, int], register: int | None = None) -> None:
        """Teach a pathway to recall each target value from its source value."""
        targets = self.codes(WEIGHTS[name][0])[:, list(pairs.values())]
        self.store_patterns(name, list(pairs), targets, register)

    def store_patterns(
        self, name: str, sources: list[int], targets: Patterns, register: int | None = None
    ) -> None:
        if not sources:
            return
        # A source of zeros changes nothing, and lets more calls share compiled code.
        padding = (0, 0), (0, next_power_of_two(max(len(sources), _FEWEST_NEURONS)) - len(sources))
        padded = (
            np.pad(array, padding) for array in (self.codes(WEIGHTS[name][1])[:, sources], targets)
        )
        weights, which = np.array(self.weights[name]), () if register is None else (register,)
        weights[which] = _store_all(weights[which], *padded)
        self.weights[name] = weights
