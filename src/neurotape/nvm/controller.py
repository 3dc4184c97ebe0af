"""The recurrent controller, which reads the layers and gives the gates' distributions."""

from typing import Literal, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from neurotape.nvm.machine import Machine
from neurotape.rl.categorical import PerChoice

Activation = Literal["tanh", "relu"]


class HiddenLog(NamedTuple):
    """The hidden states of a whole epoch, and the block being written or read.

    Writing each state straight into place saves copying the largest array three more times.
    """

    states: Float[Array, "blocks ticks hidden episodes"]
    block: Int[Array, ""]

    def read(self, tick: Int[Array, ""]) -> Float[Array, "hidden episodes"]:
        return self.states[self.block, tick]

    def write(self, tick: Int[Array, ""], hidden: Float[Array, "hidden episodes"]) -> "HiddenLog":
        states = jax.lax.dynamic_update_slice(
            self.states, hidden[None, None], (self.block, tick, 0, 0), allow_negative_indices=False
        )
        return self._replace(states=states)


@final
class Controller(eqx.Module):
    """h_t = φ(W v_t + U h_{t−1} + b), and gate logits V h_t + c (Lin 2020, eqs. 2.45 to 2.47).

    Initialised, and with two hidden biases, like the PyTorch RNN of the original. Without
    `recurrent` weights it remembers only what it keeps in the machine's layers.
    """

    input_weight: Float[Array, "hidden inputs"]
    recurrent_weight: Float[Array, "hidden hidden"] | None
    biases: Float[Array, "hidden 2"]
    readout_weight: Float[Array, "readouts hidden"]
    readout_bias: Float[Array, " readouts"]
    activation: Activation = eqx.field(static=True)
    input_scale: float = eqx.field(static=True)

    def __init__(
        self,
        inputs: int,
        hidden: int,
        readouts: int,
        *,
        activation: Activation = "tanh",
        input_scale: float = 1.0,
        recurrent: bool = True,
        key: PRNGKeyArray,
    ) -> None:
        bound, shape = hidden**-0.5, (hidden + readouts, hidden + inputs + 2)
        drawn = jax.random.uniform(key, shape, minval=-bound, maxval=bound)
        self.input_weight = drawn[:hidden, hidden:-2]
        self.recurrent_weight = drawn[:hidden, :hidden] if recurrent else None
        self.biases = drawn[:hidden, -2:]
        self.readout_weight = drawn[hidden:, :hidden]
        self.readout_bias = drawn[hidden:, -1]
        self.activation = activation
        self.input_scale = input_scale

    @property
    def hidden_size(self) -> int:
        return len(self.biases)

    def __call__(
        self, inputs: Float[Array, " inputs"], hidden: Float[Array, " hidden"]
    ) -> tuple[Float[Array, " hidden"], Float[Array, " readouts"]]:
        """One tick of one episode: the new hidden state and the read-outs."""
        cell = self.cell(jnp.eye(len(inputs)))
        hidden = cell.update(with_bias(inputs[:, None]), hidden[:, None])
        return hidden[:, 0], cell.read_out(hidden)[:, 0]

    def cell(self, basis: Float[Array, "inputs features"]) -> "Cell":
        """Fold an engine's basis and the biases into the input weights, once per update."""
        folded = self.input_scale * self.input_weight @ basis
        return Cell(
            jnp.concatenate([folded, self.biases.sum(axis=1, keepdims=True)], axis=1),
            self.recurrent_weight,
            self.readout_weight,
            self.readout_bias[:, None],
            self.activation,
        )


def with_bias(features: Float[Array, "features episodes"]) -> Float[Array, "features+1 episodes"]:
    return jnp.concatenate([features, jnp.ones_like(features[:1])])


@final
class Cell(eqx.Module):
    """A controller in the form that runs batches of episodes fastest."""

    input_weight: Float[Array, "hidden features"]
    recurrent_weight: Float[Array, "hidden hidden"] | None
    readout_weight: Float[Array, "readouts hidden"]
    readout_bias: Float[Array, "readouts 1"]
    activation: Activation = eqx.field(static=True)

    def start(self, episodes: int) -> Float[Array, "hidden episodes"]:
        return jnp.zeros((len(self.input_weight), episodes))

    def update(
        self, features: Float[Array, "features episodes"], hidden: Float[Array, "hidden episodes"]
    ) -> Float[Array, "hidden episodes"]:
        net = self.input_weight @ features
        if self.recurrent_weight is not None:
            net += self.recurrent_weight @ hidden
        return jnp.tanh(net) if self.activation == "tanh" else jnp.maximum(net, 0)

    def read_out(
        self, hidden: Float[Array, "hidden episodes"]
    ) -> Float[Array, "readouts episodes"]:
        return self.readout_weight @ hidden + self.readout_bias

    def replay(
        self, features: Float[Array, "ticks features episodes"]
    ) -> tuple[HiddenLog, Float[Array, "ticks readouts episodes"]]:
        """Run over what was observed in earlier episodes."""

        def tick(hidden: Array, seen: Array) -> tuple[Array, tuple[Array, Array]]:
            hidden = self.update(seen, hidden)
            return hidden, (hidden, self.read_out(hidden))

        states, readouts = jax.lax.scan(tick, self.start(features.shape[-1]), features)[1]
        return HiddenLog(states[None], jnp.int32(0)), readouts

    def backpropagate(
        self,
        features: Float[Array, "ticks features episodes"],
        log: HiddenLog,
        readout_gradient: Float[Array, "readouts ticks episodes"],
    ) -> "Cell":
        """Backpropagation through time (eqs. 2.20 to 2.22).

        Written out so that it can use the hidden states of the rollout itself; automatic
        differentiation would run the controller a second time.
        """
        # The barrier keeps the transposes out of the loop, where they slow the products down.
        from_readouts, from_later = jax.lax.optimization_barrier(
            jax.tree.map(jnp.transpose, (self.readout_weight, self.recurrent_weight))
        )
        bias = readout_gradient.sum(axis=(1, 2))[:, None]

        def tick(time: Array, later: Array | None) -> tuple[Array, tuple]:
            state, readout = log.read(time), readout_gradient[:, time]
            delta, recurrent = from_readouts @ readout, jax.tree.map(jnp.zeros_like, from_later)
            if from_later is not None and later is not None:
                delta, recurrent = delta + from_later @ later, later @ state.T
            if self.activation == "tanh":
                delta *= 1 - state**2
            else:
                delta = jnp.where(state > 0, delta, 0)
            return delta, (features[time] @ delta.T, recurrent, readout @ state.T)

        def earlier(carry: tuple[Array, tuple], time: Array) -> tuple[tuple, None]:
            delta, gradients = tick(time, carry[0])
            return (delta, jax.tree.map(jnp.add, carry[1], gradients)), None

        last = len(features) - 1
        start = tick(jnp.int32(last), None)
        (_, (inputs, recurrent, readouts)), _ = jax.lax.scan(
            earlier, start, jnp.arange(last), reverse=True
        )
        return Cell(inputs.T, recurrent, readouts, bias, self.activation)

    def readouts_only(self) -> "Cell":
        """A gradient as it is when the hidden states are stored constants."""
        inputs, recurrent = jax.tree.map(jnp.zeros_like, (self.input_weight, self.recurrent_weight))
        return Cell(inputs, recurrent, self.readout_weight, self.readout_bias, self.activation)


def gate_logits(machine: Machine, readouts: PerChoice) -> list[PerChoice]:
    """Share the read-outs among the gates. A learning gate's logistic is a softmax against 0."""
    logits: list[PerChoice] = []
    start = 0
    for gate in machine.gates:
        part = list(readouts[start : start + gate.logits])
        logits.append([jnp.zeros_like(part[0]), *part] if gate.learns else part)
        start += gate.logits
    return logits
