"""The machine as the thesis states it: activity vectors and weight matrices (Lin 2020, §2.3)."""

import itertools
from typing import NamedTuple, final

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from neurotape.nvm import codec, engine
from neurotape.nvm.association import Weights, associate, drive, store_erase
from neurotape.nvm.codec import Codes
from neurotape.nvm.engine import Choices, Engine
from neurotape.nvm.episodes import Episodes
from neurotape.nvm.machine import INPUT, PADDING, Pathway, Sense
from neurotape.rl.categorical import select


class NeuralMemory(NamedTuple):
    activity: dict[str, Float[Array, "neurons episodes"]]
    weights: dict[str, Weights]
    input_weights: dict[str, Weights]  # the input tape, as each head's register recalls it
    codes: dict[str, Codes]  # includes the layers that are sized to the input


@final
class NeuralEngine(Engine):
    """With orthogonal codes, the weights that load a constant have rank one. If `factored`, they
    are applied as their two factors, so that hundreds of states or constants cost no more than one.
    """

    orthogonal: bool = eqx.field(static=True, default=True)
    factored: bool = eqx.field(static=True, default=False)

    def _is_factored(self, pathway: Pathway) -> bool:
        constant = pathway.load is not None and not pathway.plastic
        return self.factored and constant and pathway.source == pathway.target

    def start(self, episodes: Episodes) -> NeuralMemory:
        machine, cells = self.layout.machine, episodes.inputs.shape[0]
        cell_codes = codec.hadamard_codes(cells, codec.next_power_of_two(cells))
        codes = {layer.name: self.codes.get(layer.name, cell_codes) for layer in machine.layers}

        def stored(target: str, source: str, table: Int[Array, "values #episodes"]) -> Weights:
            orthogonal = self.orthogonal or source not in self.codes
            targets = codec.encode(codes[target], table)
            return associate(codes[source], targets, orthogonal=orthogonal)

        weights = {}
        for pathway in itertools.filterfalse(self._is_factored, machine.pathways):
            table = engine.wired_table(self.layout, pathway, episodes)
            wired = stored(pathway.target, pathway.source, table)
            per_episode = (*wired.shape[:2], episodes.size)
            weights[pathway.name] = (
                jnp.broadcast_to(wired, per_episode) if pathway.plastic else wired
            )
        activity = {
            name: codec.encode(layer_codes, engine.initial_value(name, episodes))
            for name, layer_codes in codes.items()
        }
        tapes = {
            h.register: stored(h.register, h.address, engine.input_tape(h, episodes))
            for h in machine.heads
        }
        return NeuralMemory(activity, weights, tapes, codes)

    def feed(self, memory: NeuralMemory, episodes: Episodes, tick: Int[Array, ""]) -> NeuralMemory:
        activity = dict(memory.activity)
        for head in self.layout.machine.heads:
            tape = memory.input_weights[head.register]
            activity[head.register] = jnp.tanh(drive(tape, activity[head.address]))
        if not self.layout.machine.heads:
            symbol = codec.encode(self.codes[INPUT], episodes.inputs[tick])
            activity[INPUT] = jnp.where((tick < episodes.length)[None], symbol, activity[INPUT])
        return memory._replace(activity=activity)

    def observe(self, memory: NeuralMemory) -> Float[Array, "features episodes"]:
        return jnp.concatenate([self._sense(memory, s) for s in self.layout.machine.senses])

    def readings(self, memory: NeuralMemory) -> list[Int[Array, " episodes"]]:
        return [
            self.value(memory, sense.layer)
            if sense.kind == "pattern"
            else jnp.argmax(self._sense(memory, sense), axis=0)
            for sense in self.layout.machine.senses
        ]

    def _sense(self, memory: NeuralMemory, sense: Sense) -> Float[Array, "features episodes"]:
        if sense.kind == "pattern":
            return memory.activity[sense.layer]
        overlaps = codec.overlaps(memory.codes[sense.layer], memory.activity[sense.layer])
        if sense.kind == "blank" or sense.other is None:
            return jnp.stack([overlaps[PADDING], 1 - overlaps[PADDING]])
        # A comparison is a fixed bilinear read-out of the two layers.
        other = codec.overlaps(memory.codes[sense.other], memory.activity[sense.other])
        order = jnp.sign(jnp.arange(len(overlaps))[:, None] - jnp.arange(len(other))[None])
        forms = jnp.stack([order == sign for sign in (-1, 0, 1)]).astype(overlaps.dtype)
        return jnp.einsum("rab,ae,be->re", forms, overlaps, other)

    def basis(self) -> Float[Array, "inputs features"]:
        return jnp.eye(engine.controller_inputs(self.layout, self.codes))

    def step(self, memory: NeuralMemory, episodes: Episodes, choices: Choices) -> NeuralMemory:
        machine, before, weights = self.layout.machine, memory.activity, dict(memory.weights)
        recalled = {
            layer: jnp.tanh(self._net_input(memory, layer, choice))  # eq. 2.52
            for layer, choice in engine.recall_choices(machine, choices).items()
        }
        for p, learns in engine.learn_choices(machine, choices).items():
            change = store_erase(weights[p.name], before[p.source], before[p.target])
            weights[p.name] += change * learns[None, None]  # eq. 2.53
        return memory._replace(activity=before | recalled, weights=weights)

    def _net_input(
        self, memory: NeuralMemory, layer: str, choice: Int[Array, " episodes"]
    ) -> Float[Array, "neurons episodes"]:
        """What the open pathway into a layer contributes."""
        incoming = self.layout.machine.incoming(layer)
        full = [pathway for pathway in incoming if not self._is_factored(pathway)]
        drives = [drive(memory.weights[p.name], memory.activity[p.source]) for p in full]
        if len(full) < len(incoming):
            codes = memory.codes[layer]
            loaded = jnp.array([pathway.load or 0 for pathway in incoming])[choice]
            strength = codec.overlaps(codes.sum(axis=1, keepdims=True), memory.activity[layer])
            drives.append(codec.net_input(codec.encode(codes, loaded)) * strength)
            choice = jnp.array([full.index(p) if p in full else len(full) for p in incoming])[
                choice
            ]
        return select(drives, choice[None])

    def value(self, memory: NeuralMemory, layer: str) -> Int[Array, " episodes"]:
        return codec.decode(memory.codes[layer], memory.activity[layer])

    def table(self, memory: NeuralMemory, pathway: Pathway) -> Int[Array, "values episodes"]:
        targets, sources = memory.codes[pathway.target], memory.codes[pathway.source]
        recalled = jnp.tanh(jnp.einsum("tse,sv->tve", memory.weights[pathway.name], sources))
        return jnp.argmax(jnp.einsum("tk,tve->kve", targets, recalled), axis=0)
