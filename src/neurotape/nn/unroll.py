"""`jax.lax.scan` over a model's steps, arranged for a CPU. Values and gradients are the same.

- Autodiff adds a small outer product to each weight's gradient at every step. Here the step is
  traced, and each `weight @ x` in it is tapped: the loops record x and the product's cotangent,
  and the gradient is one large product afterwards. Any other use of a weight is left to autodiff.
- Only each step's state and tapped products are stored; the way back computes the rest again.
- The loops stop at the real length, so one compilation serves all shorter sequences.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Primitive, Var, jaxpr_as_fun
from jax.tree_util import Partial
from jaxtyping import Array, Float, Int, PyTree

Step = Callable[[Any, Any, Any], tuple[Any, Any]]  # of a model, a state and an input
Weight = Float[Array, "outputs inputs"]
Transposed = Float[Array, "inputs outputs"]
ByTap = dict[int, Array]  # by the number of the tapped equation


def _transposed(weight: Weight) -> Transposed:
    """Left to itself, the compiler would transpose the weight again at every step."""
    return jax.lax.optimization_barrier(weight.T)


@jax.custom_jvp
def _already(known: Array, recomputed: Array) -> Array:
    """`known`, with the derivative of `recomputed`, whose value the compiler can then drop."""
    return known


_already.defjvp(lambda values, tangents: (values[0], tangents[1]))


class _Tap(Primitive):
    """Stands in for one `weight @ x` in a traced step. On the way back, `product` is known."""

    def __init__(self, transposed: Transposed, product: Any, nudge: Any) -> None:
        super().__init__("tap")
        self.transposed, self.product = transposed, product
        self.nudge = nudge  # zeros, whose gradient is that of the product

    def bind(self, *operands: Any, **parameters: Any) -> Array:
        self.x = jnp.moveaxis(operands[1], parameters["dimension_numbers"][0][1][0], -1)
        if self.product is None:
            self.product = self.x @ self.transposed
        else:
            weight = jax.lax.stop_gradient(operands[0])
            self.product = _already(self.product, self.x @ weight.T + self.nudge)
        return jnp.moveaxis(self.product, -1, 0)


def _can_tap(equation: JaxprEqn, weights: list[Var]) -> bool:
    if equation.primitive.name != "dot_general" or equation.invars[0] not in weights:
        return False
    (summed, _), (batch, _) = equation.params["dimension_numbers"]
    avals: list[Any] = [variable.aval for variable in (*equation.invars, *equation.outvars)]
    all_float32 = all(aval.dtype == jnp.float32 for aval in avals)
    return avals[0].ndim == 2 and tuple(summed) == (1,) and not batch and all_float32


@jax.custom_vjp
def _attach(outputs: Any, pull_back: Any, sources: Any) -> Any:
    """`outputs`, whose gradient `pull_back` takes to `sources`. Their values are never computed."""
    return outputs


_attach.defvjp(
    lambda outputs, pull_back, _: (outputs, pull_back),
    lambda pull_back, d_outputs: (None, None, pull_back(d_outputs)),
)


class _TracedStep(eqx.Module):
    jaxpr: Jaxpr = eqx.field(static=True)
    structure: Any = eqx.field(static=True)  # of (state, output)
    closed_over: list[Array]
    weights: list[Array]
    transposed: ByTap

    def __call__(
        self, untapped: dict[int, Array], state: Any, x: Any, products: ByTap, nudges: ByTap
    ) -> tuple[Any, tuple[ByTap, ByTap]]:
        """(state, output), and what went into and came out of each tap."""
        taps = {n: _Tap(w, products.get(n), nudges.get(n)) for n, w in self.transposed.items()}
        equations = [
            equation.replace(primitive=taps[n]) if n in taps else equation
            for n, equation in enumerate(self.jaxpr.eqns)
        ]
        run = jaxpr_as_fun(ClosedJaxpr(self.jaxpr.replace(eqns=equations), self.closed_over))
        weights = [untapped.get(i, weight) for i, weight in enumerate(self.weights)]
        stepped = jax.tree.unflatten(self.structure, run(*weights, *jax.tree.leaves((state, x))))
        return stepped, ({n: taps[n].x for n in taps}, {n: taps[n].product for n in taps})


def _log_for(values: PyTree, steps: int, empty: Callable[..., Array] = jnp.zeros) -> PyTree:
    return jax.tree.map(lambda leaf: empty((steps, *leaf.shape), leaf.dtype), values)


def _put(log: PyTree, values: PyTree, t: Int[Array, ""]) -> PyTree:
    return jax.tree.map(
        lambda rows, x: jax.lax.dynamic_update_index_in_dim(rows, x, t, 0), log, values
    )


def _get(log: PyTree, t: Int[Array, ""] | int) -> PyTree:
    return jax.tree.map(lambda rows: jax.lax.dynamic_index_in_dim(rows, t, keepdims=False), log)


def _floats(tree: PyTree) -> PyTree:
    return eqx.filter(tree, eqx.is_inexact_array)


def unroll(
    step: Step,
    model: PyTree,
    start: PyTree,
    constants: PyTree,
    inputs: PyTree,
    *,
    length: Int[Array, ""] | None = None,
) -> PyTree:
    """The stacked outputs of `state, output = step(model, state, (constants[t], inputs[t]))`.

    `model` is any PyTree of arrays. It, `start` and `inputs` get a gradient; `step` must not
    close over anything that needs one. Steps from `length` on are skipped, and give zeros.

    With no `length` this is a plain scan: on the agents' wide, full windows, taps gain little.
    """
    constants = jax.lax.stop_gradient(constants)
    if length is None:
        return jax.lax.scan(partial(step, model), start, (constants, inputs))[1]
    steps = len(jax.tree.leaves((constants, inputs))[0])
    first = _get((constants, inputs), 0)
    # Wrapped, so that JAX traces `step` afresh, with whatever it refers to now.
    closed, shapes = jax.make_jaxpr(partial(step), return_shape=True)(model, start, first)
    jaxpr, weights = closed.jaxpr, jax.tree.leaves(model)
    variables = jaxpr.invars[: len(weights)]
    tapped = {  # an equation's number, and that of its weight
        n: variables.index(equation.invars[0])
        for n, equation in enumerate(jaxpr.eqns)
        if _can_tap(equation, variables)
    }
    operands = [equation.invars[n in tapped :] for n, equation in enumerate(jaxpr.eqns)]
    used = {id(variable) for group in (*operands, jaxpr.outvars) for variable in group}
    untapped = {i: weight for i, weight in enumerate(weights) if id(variables[i]) in used}
    sources = (untapped, start, inputs)

    untapped, start, inputs = jax.lax.stop_gradient(sources)
    closed_over, fixed = jax.lax.stop_gradient((closed.consts, weights))
    transposed = {n: _transposed(fixed[i]) for n, i in tapped.items()}
    traced = _TracedStep(jaxpr, jax.tree.structure(shapes), closed_over, fixed, transposed)

    def forward(t: Int[Array, ""], carry: Any) -> Any:
        state, states, logs = carry
        (after, output), taps = traced({}, state, _get((constants, inputs), t), {}, {})
        return after, _put(states, state, t), _put(logs, (output, taps), t)

    (state, output), taps = jax.eval_shape(traced.__call__, {}, start, first, {}, {})
    carry = (start, _log_for(state, steps, jax.lax.empty), _log_for((output, taps), steps))
    _, states, (outputs, (xs, products)) = jax.lax.fori_loop(0, length, forward, carry)
    pull_back = Partial(_backward, traced, untapped, states, constants, inputs, products, length)
    recomputed = {n: xs[n] @ weights[i].T for n, i in tapped.items()}
    return _attach(outputs, pull_back, (recomputed, *_floats(sources)))


def _backward(
    traced: _TracedStep,
    untapped: dict[int, Array],
    states: PyTree,
    constants: PyTree,
    inputs: PyTree,
    products: ByTap,
    length: Int[Array, ""],
    d_outputs: PyTree,
) -> tuple[ByTap, dict[int, Array], PyTree, PyTree]:
    """The gradients of the products, the untapped weights, the first state and the inputs."""

    def backward(done: Int[Array, ""], carry: Any) -> Any:
        d_products, d_untapped, d_state, d_inputs = carry
        t = length - 1 - done
        state, constant, x, known, d_output = _get(
            (states, constants, inputs, products, _floats(d_outputs)), t
        )

        def stepped(nudges: ByTap, floats: Any) -> Any:
            weights, before, now = eqx.combine(floats, (untapped, state, x))
            return _floats(traced(weights, before, (constant, now), known, nudges)[0])

        nudges = jax.tree.map(jnp.zeros_like, known)
        _, pull_back = jax.vjp(stepped, nudges, _floats((untapped, state, x)))
        d_nudges, (d_weights, d_state, d_x) = pull_back((d_state, d_output))
        d_untapped = jax.tree.map(jnp.add, d_untapped, d_weights)
        return _put(d_products, d_nudges, t), d_untapped, d_state, _put(d_inputs, d_x, t)

    zeros = jax.tree.map(jnp.zeros_like, _floats((products, untapped, _get(states, 0), inputs)))
    return jax.lax.fori_loop(0, length, backward, zeros)
