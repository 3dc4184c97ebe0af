"""The "simple DNC" of Wayne's talk: write each step to the next row, and read by attention."""

from typing import NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from neurotape.memory.interface import Controls, Field, Memory
from neurotape.memory.products import Matrix, Vectors, Weights, match, read


class AppendState(NamedTuple):
    matrix: Matrix
    written: Float[Array, ""]
    write_weights: Float[Array, "1 rows"]
    read_weights: Weights
    reads: Vectors


@final
class AppendMemory(Memory):
    """w = softmax(M k) over the rows written so far; then M[t] = d. When full, the oldest goes."""

    width: int = eqx.field(static=True)
    read_heads: int = eqx.field(static=True, default=1)

    @property
    def fields(self) -> dict[str, Field]:
        return {
            "read_keys": Field((self.read_heads, self.width)),
            "write_vector": Field((1, self.width)),
        }

    def initial_state(self, rows: int) -> AppendState:
        return AppendState(
            matrix=jnp.zeros((rows, self.width)),
            written=jnp.zeros(()),
            write_weights=jnp.zeros((1, rows)),
            read_weights=jnp.zeros((self.read_heads, rows)),
            reads=jnp.zeros((self.read_heads, self.width)),
        )

    def __call__(self, state: AppendState, controls: Controls) -> AppendState:
        rows = len(state.matrix)
        filled = jnp.arange(rows) < jnp.maximum(state.written, 1)  # at first, one row of zeros
        scores = match(state.matrix, controls["read_keys"])
        read_weights = jax.nn.softmax(scores, axis=1, where=filled[None])
        row = jax.nn.one_hot(state.written.astype(int) % rows, rows)[None]
        return AppendState(
            matrix=jnp.where(row.T > 0, controls["write_vector"], state.matrix),
            written=state.written + 1,
            write_weights=row,
            read_weights=read_weights,
            reads=read(state.matrix, read_weights),
        )
