"""A recurrence with no matrix in its loop, so that a whole trajectory takes one product."""

from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from neurotape.nn.mlp import linear

_FORGETTING = (-1.0, 6.0)  # biases, which keep a sum for 1 to 400 steps


class Past(NamedTuple):
    sums: Float[Array, "*time units"]  # that fade
    peaks: Float[Array, "*time units"]  # the largest so far, which no repetition dilutes


@final
class Traces(eqx.Module):
    """s_t = f_t s_{t−1} + √(1 − f_t²) u_t / 2 and p_t = max(p_{t−1}, e_t), all gated by x_t."""

    gates: eqx.nn.Linear

    def __init__(self, units: int, *, key: PRNGKeyArray) -> None:
        self.gates = linear(units, 3 * units, key=key)

    def initial_state(self) -> Past:
        return Past(*jnp.zeros((2, self.gates.weight.shape[1])))

    def __call__(
        self, past: Past, xs: Float[Array, "time units"], first: Bool[Array, " time"]
    ) -> tuple[Past, Past]:
        """The last state, and every state. Each starts afresh where an episode begins."""
        keep, new, event = jnp.split(jax.vmap(self.gates)(xs), 3, axis=1)
        keep = jax.nn.sigmoid(keep + jnp.linspace(*_FORGETTING, xs.shape[1])[None])
        new *= jnp.sqrt(1 - keep**2 + 1e-6) / 2

        def step(past: Past, gates: Any) -> tuple[Past, Past]:
            keep, new, event, going = gates
            past = Past(keep * past.sums + new, jnp.maximum(past.peaks * going, event))
            return past, past

        return jax.lax.scan(step, past, (keep * ~first[:, None], new, event, ~first))
