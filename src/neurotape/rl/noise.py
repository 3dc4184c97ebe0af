"""Uniform noise for inner loops.

On a CPU, `jax.random` compiles each draw to a loop of its own, which took a tenth of an NVM
epoch and a third of its compilation. Hashing a counter fuses into the code that uses it.
"""

import math

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, UInt32

Seed = UInt32[Array, " 2"]


def _mix(word: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """MurmurHash3's finaliser: a bijection in which every input bit affects every output bit."""
    word = (word ^ (word >> 16)) * jnp.uint32(0x85EBCA6B)
    word = (word ^ (word >> 13)) * jnp.uint32(0xC2B2AE35)
    return word ^ (word >> 16)


def _bits(seed: Seed, counter: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    return _mix(_mix(_mix(counter) ^ seed[0]) + seed[1])


def derive(seed: Seed, number: int | Int[Array, ""]) -> Seed:
    """An independent seed for each number below 2³¹."""
    return _bits(seed, 2 * jnp.asarray(number).astype(jnp.uint32) + jnp.arange(2, dtype=jnp.uint32))


def uniform(seed: Seed, shape: tuple[int, ...]) -> Float[Array, "*shape"]:
    """Numbers in [0, 1). Use a seed either here or in `derive`, not in both."""
    return uniform_at(seed, jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape))


def uniform_at(seed: Seed, counter: UInt32[Array, "*shape"]) -> Float[Array, "*shape"]:
    """The numbers at given places of a seed's stream."""
    return (_bits(seed, counter) >> 8).astype(jnp.float32) / 2**24


def hashed(parts: list[Array]) -> UInt32[Array, " count"]:
    """One word for each entry of the parts' first axis, which is the same for equal entries."""
    numbers = jnp.hstack(
        [jnp.reshape(part, (len(part), -1)).astype(jnp.float32) for part in parts if part.size]
    )
    places = _mix(jnp.arange(1, numbers.shape[1] + 1, dtype=jnp.uint32))
    return _mix(numbers.view(jnp.uint32) + places[None]).sum(axis=1)


def ranks(values: Float[Array, " n"]) -> Int[Array, " n"]:
    """Of random values, a random permutation. On a CPU, sorting is far slower."""
    index = jnp.arange(len(values))
    tied = (values[None] == values[:, None]) & (index[None] < index[:, None])
    return jnp.sum((values[None] < values[:, None]) | tied, axis=1)
