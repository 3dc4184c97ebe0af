"""Distributed codes: each value of a layer is a pattern of ±ρ over its neurons."""

from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from neurotape.nvm.machine import Layout

RHO = 0.99

Codes = Float[Array, "neurons values"]
CodeKind = Literal["orthogonal", "random"]


def next_power_of_two(count: int) -> int:
    return 1 << max(count - 1, 0).bit_length()


def hadamard_codes(values: int, neurons: int) -> Codes:
    """Columns of Sylvester's Hadamard matrix; `neurons` is a power of two, at least `values`."""
    shared_bits = jax.lax.population_count(jnp.arange(neurons)[:, None] & jnp.arange(values)[None])
    return RHO * (1.0 - 2.0 * (shared_bits % 2))


def layer_codes(
    layout: Layout, kind: CodeKind, neurons: int, key: PRNGKeyArray
) -> dict[str, Codes]:
    """Codes for every layer of fixed size. A layer grows past `neurons` if its values need it."""
    fixed = [layer.name for layer in layout.machine.layers if layer.holds != "cells"]
    width = max(neurons, *(layout.size(name) for name in fixed))
    if kind == "orthogonal":
        width = next_power_of_two(width)
    most = max(layout.size(name) for name in fixed)
    signs = jax.random.rademacher(key, (len(fixed), width, most), jnp.float32)
    codes = {}
    for name, layer_signs in zip(fixed, signs, strict=True):
        values = layout.size(name)
        # Flipping whole neurons keeps the columns orthogonal, and makes each layer's its own.
        orthogonal = kind == "orthogonal"
        codes[name] = (
            layer_signs[:, :1] * hadamard_codes(values, width)
            if orthogonal
            else RHO * layer_signs[:, :values]
        )
    return codes


def encode(codes: Codes, values: Int[Array, "*batch"]) -> Float[Array, "neurons *batch"]:
    return codes[:, values]


def overlaps(
    codes: Codes, activity: Float[Array, "neurons episodes"]
) -> Float[Array, "values episodes"]:
    """1 for the pattern that the layer holds; 0 for the others, if they are orthogonal."""
    return codes.T @ activity / (codes.shape[0] * RHO**2)


def decode(codes: Codes, activity: Float[Array, "neurons episodes"]) -> Int[Array, " episodes"]:
    # In this order the codes are not transposed, which in a loop XLA would do at every tick.
    return jnp.argmax(activity.T @ codes, axis=1)


# tanh rounds to exactly 1 in float32 when crosstalk adds up, and arctanh(1) is infinite.
_SATURATION = float(np.nextafter(np.float32(1), np.float32(0)))


def net_input(activity: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """tanh⁻¹: the input that would produce this activity."""
    return jnp.arctanh(jnp.clip(activity, -_SATURATION, _SATURATION))
