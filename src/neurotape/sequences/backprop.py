"""Backpropagation through time, arranged for a CPU. The gradient is the one `jax.grad` gives.

- The loops stop at the batch's real length, so one compilation serves all shorter ones.
- Only each step's state and its layers' outputs are kept; the rest is computed again.
- A layer's weight gradient is one large product after the loop, not a small one every step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree

from neurotape.nn.cell import Cell, CellState

Outputs = Float[Array, "time batch outputs"]
Vector = Float[Array, " size"]


@jax.custom_jvp
def _already(known: Vector, recomputed: Vector) -> Vector:
    """`known`, with the derivative of `recomputed`, whose value the compiler can then drop."""
    return known


_already.defjvp(lambda values, tangents: (values[0], tangents[1]))


@dataclass
class _Tap:
    """Stands in for a linear layer during one step, to see what goes in and comes out."""

    layer: eqx.nn.Linear
    transposed: Float[Array, "inputs outputs"]
    known: Vector | None
    nudge: Any  # zeros, whose gradient is that of the layer's output
    seen: Any = None
    result: Any = None

    def __call__(self, x: Vector) -> Vector:
        assert self.seen is None, "a layer may be used only once in a step"
        self.seen, self.result = x, x @ self.transposed + jnp.asarray(self.layer.bias)
        if self.known is None:
            return self.result
        return _already(self.known, x @ self.layer.weight.T + self.nudge)


def _is_layer(node: Any) -> bool:
    return isinstance(node, eqx.nn.Linear)


def _tapped_step(
    cell: Cell,
    transposed: list[Array],
    state: CellState,
    x: Vector,
    known: list[Any],
    nudges: list[Any],
) -> tuple[tuple[CellState, Vector], tuple[list[Vector], list[Vector]]]:
    layers, structure = jax.tree.flatten(cell, is_leaf=_is_layer)
    taps = [_Tap(*parts) for parts in zip(layers, transposed, known, nudges, strict=True)]
    stepped = jax.tree.unflatten(structure, taps)(state, x)
    return stepped, ([tap.seen for tap in taps], [tap.result for tap in taps])


def _log_for(values: PyTree, time: int, empty: Callable[..., Array] = jnp.zeros) -> PyTree:
    return jax.tree.map(lambda leaf: empty((time, *leaf.shape), leaf.dtype), values)


def _put(log: PyTree, values: PyTree, time: Int[Array, ""]) -> PyTree:
    return jax.tree.map(
        lambda own, x: jax.lax.dynamic_update_index_in_dim(own, x, time, 0), log, values
    )


def _get(log: PyTree, time: Int[Array, ""]) -> PyTree:
    return jax.tree.map(lambda own: jax.lax.dynamic_index_in_dim(own, time, keepdims=False), log)


def loss_and_gradient(
    cell: Cell,
    rows: int,
    inputs: Float[Array, "time batch inputs"],
    length: Int[Array, ""],
    loss_of: Callable[[Outputs], tuple[Float[Array, ""], Any]],
) -> tuple[tuple[Float[Array, ""], Any], Cell]:
    """Like `jax.value_and_grad` with `has_aux`. Outputs from `length` on are zero."""
    time, batch = inputs.shape[:2]
    layers, structure = jax.tree.flatten(cell, is_leaf=_is_layer)
    # Left to itself, the compiler would transpose each weight matrix again at every step.
    transposed = jax.lax.optimization_barrier([layer.weight.T for layer in layers])
    step = jax.vmap(lambda *arguments: _tapped_step(cell, transposed, *arguments))
    nothing = [None] * len(layers)
    first = jax.vmap(lambda: cell.initial_state(rows), axis_size=batch)()
    (_, output), (seen, results) = jax.eval_shape(step, first, inputs[0], nothing, nothing)

    def forward(t: Int[Array, ""], carry: Any) -> Any:
        state, states, logs = carry
        (after, y), (seen, results) = step(state, inputs[t], nothing, nothing)
        return after, _put(states, state, t), _put(logs, (y, seen, results), t)

    start = (first, _log_for(first, time, jax.lax.empty), _log_for((output, seen, results), time))
    _, states, (outputs, seen, results) = jax.lax.fori_loop(0, length, forward, start)
    value, d_outputs = jax.value_and_grad(loss_of, has_aux=True)(outputs)

    def backward(done: Int[Array, ""], carry: Any) -> Any:
        d_state, d_results = carry
        t = length - 1 - done
        known = _get(results, t)
        _, pull_back = jax.vjp(
            lambda state, nudges: step(state, inputs[t], known, nudges)[0],
            _get(states, t),
            [jnp.zeros_like(each) for each in known],
        )
        d_state, d_nudges = pull_back((d_state, d_outputs[t]))
        return d_state, _put(d_results, d_nudges, t)

    start = jax.tree.map(jnp.zeros_like, (first, results))
    _, d_results = jax.lax.fori_loop(0, length, backward, start)
    gradients = [
        eqx.tree_at(
            lambda own: (own.weight, own.bias),
            layer,
            (jnp.einsum("tbo,tbi->oi", d_result, x), d_result.sum(axis=(0, 1))),
        )
        for layer, x, d_result in zip(layers, seen, d_results, strict=True)
    ]
    return value, jax.tree.unflatten(structure, gradients)
