"""`jax.lax.scan` over a model's steps, arranged for a CPU. Values and gradients are the same.

Weights are transposed once, and a layer's gradient is one large product after the loop.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree

from neurotape.nn.mlp import Vector

Step = Callable[[Any, Any, Any], tuple[Any, Any]]  # of a model, a state and an input


@jax.custom_jvp
def _product(x: Vector, weight: Array, transposed: Array) -> Vector:
    return x @ transposed


_product.defjvp(lambda values, tangents: (_product(*values), tangents[0] @ values[1].T))


@dataclass
class _Tap:
    """Stands in for a linear layer during one step, to see what goes in."""

    layer: eqx.nn.Linear
    transposed: Float[Array, "inputs outputs"]
    nudge: Vector | float = 0.0  # zeros, whose gradient is that of the layer's output
    seen: Vector | None = None

    def __call__(self, x: Vector) -> Vector:
        self.seen = x
        return (
            _product(x, self.layer.weight, self.transposed)
            + jnp.asarray(self.layer.bias)
            + self.nudge
        )


def _is_layer(node: Any) -> bool:
    return isinstance(node, eqx.nn.Linear)


def _layers(model: PyTree) -> list[eqx.nn.Linear]:
    return list(filter(_is_layer, jax.tree.leaves(model, is_leaf=_is_layer)))


def _tapped(model: PyTree, taps: list[_Tap]) -> PyTree:
    each = iter(taps)
    return jax.tree.map(lambda own: next(each) if _is_layer(own) else own, model, is_leaf=_is_layer)


def _transposed(model: PyTree) -> list[Array]:
    return [jax.lax.optimization_barrier(layer.weight.T) for layer in _layers(model)]


def for_acting(model: Any) -> Any:
    """The same model, to call many times with no gradient."""
    return _tapped(model, list(map(_Tap, _layers(model), _transposed(model))))


@jax.custom_vjp
def _attach(outputs: Any, pull_back: Any, sources: Any) -> Any:
    """`outputs`, whose gradient `pull_back` takes to `sources`. Their values are never computed."""
    return outputs


_attach.defvjp(
    lambda outputs, pull_back, _: (outputs, pull_back),
    lambda pull_back, d_outputs: (None, None, pull_back(d_outputs)),
)


def unroll(step: Step, model: Any, start: Any, constants: Any, inputs: Any) -> Any:
    """The outputs of `step(model, state, (constants[t], inputs[t]))`, which may use each linear
    layer once, and no other weights. Only `model` and `inputs` get a gradient."""
    fixed, start, constants, given = jax.lax.stop_gradient((model, start, constants, inputs))
    layers, transposed = _layers(fixed), _transposed(fixed)

    def tapped_step(state: Any, given: Any) -> Any:
        taps = list(map(_Tap, layers, transposed, given[0]))
        state, output = step(_tapped(fixed, taps), state, given[1:])
        return state, (output, [tap.seen for tap in taps])

    def outputs_of(nudges: list[Array], inputs: Any) -> Any:
        return jax.lax.scan(tapped_step, start, (nudges, constants, inputs))[1]

    length = len(jax.tree.leaves(constants)[0])
    zeros = [jnp.zeros((length, len(layer.weight))) for layer in layers]
    outputs, pull_back, seen = jax.vjp(outputs_of, zeros, given, has_aux=True)
    each = zip(_layers(model), seen, zeros, strict=True)
    results = [unused if x is None else jax.vmap(layer)(x) for layer, x, unused in each]
    return _attach(outputs, pull_back, (results, inputs))
