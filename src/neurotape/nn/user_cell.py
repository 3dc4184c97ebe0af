"""A user's memory cell, checked and put in the form that training needs.

The protocol: `make(inputs, units, *, key)`, a class or a function, gives an Equinox module with
`initial_state()` and `__call__(state, x) -> (state, output)`, both for one example.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from neurotape.errors import UserError

MakeCell = Callable[..., Any]  # of (inputs, units, *, key)
_STOCK = (eqx.nn.GRUCell, eqx.nn.LSTMCell)
_STEP = "__call__(state, x) -> (state, output)"
_INPUT_NAMES, _STATE_NAMES = {"x", "input", "inputs"}, {"state", "hidden", "carry", "h"}


def is_cell(cls: type) -> bool:
    """Whether a run may store this class's name, and import it again."""
    return issubclass(cls, _STOCK) or (
        issubclass(cls, eqx.Module) and hasattr(cls, "initial_state")
    )


@final
class UserCell(eqx.Module):
    """The cell that `make(inputs, units, key=key)` gives, as a PyTree of float32 arrays alone.

    `module` is the user's own module again, and `size` is the width of its output. A cell that
    breaks the protocol raises `UserError`. Dropout is off.
    """

    weights: PyTree  # the module, with None for whatever does not learn
    buffers: list[Float[Array, " bytes"]]  # its other arrays, which must not decay
    template: "_Template" = eqx.field(static=True)

    def __init__(self, make: MakeCell, inputs: int, units: int, *, key: PRNGKeyArray) -> None:
        if isinstance(make, eqx.Module) or not callable(make):
            raise UserError(
                f"the cell is an instance of {type(make).__name__}; give its class, or a function "
                "of (inputs, units, *, key), so that each trial can make its own"
            )
        self.template = _template(make, inputs, units)
        leaves = jax.tree.leaves(_build(make, inputs, units, key))
        weights = [_to_real(leaf) if eqx.is_inexact_array(leaf) else None for leaf in leaves]
        self.weights = jax.tree.unflatten(self.template.structure, weights)
        self.buffers = [_to_bytes(leaf) for leaf in leaves if _is_buffer(leaf)]

    @property
    def size(self) -> int:
        return self.template.size

    @property
    def module(self) -> Any:
        weights, buffers = iter(jax.tree.leaves(self.weights)), iter(self.buffers)

        def restore(like: Any) -> Any:
            if eqx.is_inexact_array(like):
                return _from_real(next(weights), like)
            return _from_bytes(next(buffers), like) if _is_buffer(like) else like

        return jax.tree.map(restore, self.template.module)

    def initial_state(self) -> PyTree:
        return _initial_state(self.module)

    def __call__(
        self, state: PyTree, x: Float[Array, " inputs"]
    ) -> tuple[PyTree, Float[Array, " size"]]:
        state, output = _step(self.module, state, x)
        return _as_arrays(state), output.astype(jnp.float32)


class _Template:
    """What a cell holds besides arrays. All cells of one kind and size share one template, so
    they have equal structures even if each construction makes fresh lambdas."""

    def __init__(self, make: MakeCell, inputs: int, units: int) -> None:
        name = f"the cell {getattr(make, '__name__', type(make).__name__)}"
        # Not traced, or an array in a closure or a static field would outlive its trace.
        problem = f"{name} cannot be made from (inputs, units, *, key)"
        with _explained(problem), jax.ensure_compile_time_eval():
            self.module = _build(make, inputs, units, jax.random.key(0))
        if not isinstance(self.module, eqx.Module):
            raise UserError(f"{name} gives a {type(self.module).__name__}, not an equinox.Module")
        with _explained(f"{name} cannot be made under jax.jit"):
            eqx.filter_eval_shape(_build, make, inputs, units, jax.random.key(0))
        self.structure = jax.tree.structure(self.module)
        self.size = _checked_size(name, self.module, inputs)


_template = cache(_Template)


def _build(make: MakeCell, inputs: int, units: int, key: PRNGKeyArray) -> Any:
    return eqx.nn.inference_mode(make(inputs, units, key=key))


def _is_stock(module: Any) -> bool:
    return isinstance(module, _STOCK) and not hasattr(module, "initial_state")


def _initial_state(module: Any) -> PyTree:
    if not _is_stock(module):
        return _as_arrays(module.initial_state())
    zeros = jnp.zeros(module.hidden_size)
    return zeros if isinstance(module, eqx.nn.GRUCell) else (zeros, jnp.zeros_like(zeros))


def _step(module: Any, state: PyTree, x: Float[Array, " inputs"]) -> Any:
    if not _is_stock(module):
        return module(state, x)
    state = module(x, state)
    return state, jax.tree.leaves(state)[0]


def _as_arrays(state: PyTree) -> PyTree:
    """With no Python numbers and no weak types, which would cost a second compilation."""
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.asarray(leaf).dtype), state)


@contextmanager
def _explained(problem: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        raise UserError(f"{problem}: {type(error).__name__}: {first_line}") from error


def _describe(tree: PyTree) -> str:
    shapes = jax.tree.map(
        lambda leaf: f"{leaf.dtype}{list(leaf.shape)}" if hasattr(leaf, "shape") else leaf, tree
    )
    return " ".join(repr(shapes).replace("'", "").split())


def _checked_size(name: str, module: Any, inputs: int) -> int:
    if not (is_cell(type(module)) and callable(module)):
        raise UserError(f"{name} needs the methods initial_state() and {_STEP}")
    first, second, *_ = *inspect.signature(module.__call__).parameters, "", ""
    if not _is_stock(module) and (first in _INPUT_NAMES or second in _STATE_NAMES):
        raise UserError(f"{name} takes ({first}, {second}); the state comes first: {_STEP}")
    with _explained(f"{name} fails in initial_state()"):
        before = jax.eval_shape(lambda: _initial_state(module))
    with _explained(f"{name} fails in {_STEP}, with x of shape ({inputs},)"):
        x = jax.ShapeDtypeStruct((inputs,), jnp.float32)
        result = jax.eval_shape(lambda state, x: _step(module, state, x), before, x)
    if not (isinstance(result, tuple) and len(result) == 2):
        raise UserError(f"{name} returns {_describe(result)}; it must return (state, output)")
    after, output = result
    structures: list[Any] = [jax.tree.structure(state) for state in (before, after)]
    if structures[0] != structures[1] or _describe(before) != _describe(after):
        if _describe(output) == _describe(before):
            raise UserError(f"{name} returns (output, state); the state comes first: {_STEP}")
        raise UserError(
            f"{name} changes its state from {_describe(before)} to {_describe(after)}; "
            "a step must keep the structure, shapes and dtypes of initial_state()"
        )
    if getattr(output, "ndim", 0) != 1 or not jnp.issubdtype(output.dtype, jnp.floating):
        raise UserError(f"{name} outputs {_describe(output)}; the output must be a float vector")
    return output.size


def _to_real(weight: Any) -> Float[Array, "..."]:
    parts = jnp.stack([weight.real, weight.imag]) if jnp.iscomplexobj(weight) else weight
    return jnp.asarray(parts, jnp.float32)


def _from_real(parts: Float[Array, "..."], like: Any) -> Array:
    weight = jax.lax.complex(*parts) if jnp.iscomplexobj(like) else jnp.asarray(parts)
    return weight.astype(jax.dtypes.canonicalize_dtype(like.dtype))


def _is_buffer(leaf: Any) -> bool:
    return eqx.is_array(leaf) and not eqx.is_inexact_array(leaf)


def _is_key(array: Any) -> bool:
    return jnp.issubdtype(array.dtype, jax.dtypes.prng_key)


def _to_bytes(buffer: Any) -> Float[Array, " bytes"]:
    """Integers, booleans and keys may be random, so checkpoints hold them. As one float for each
    byte they are exact, and pass through `jax.grad` with a gradient of zero."""
    data = jax.random.key_data(buffer) if _is_key(buffer) else jnp.asarray(buffer)
    return data.ravel().view(jnp.uint8).astype(jnp.float32)


def _from_bytes(stored: Float[Array, " bytes"], like: Any) -> Array:
    if _is_key(like):
        data = _from_bytes(stored, jax.random.key_data(like))
        return jax.random.wrap_key_data(data, impl=jax.random.key_impl(like))
    dtype = jax.dtypes.canonicalize_dtype(like.dtype)
    return jnp.asarray(stored, jnp.uint8).view(dtype).reshape(like.shape)
