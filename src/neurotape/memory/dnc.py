"""The memory of the Differentiable Neural Computer (Graves et al. 2016).

Masking, deallocation and link sharpening are from Csordás and Schmidhuber (2019).
"""

from typing import Literal, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from neurotape.memory import addressing, allocation, links
from neurotape.memory.addressing import EPSILON, oneplus
from neurotape.memory.allocation import Rows
from neurotape.memory.interface import Controls, Field, Memory
from neurotape.memory.products import Matrix, Vectors, Weights, read

MODES = ("backward", "content", "forward")


class DncState(NamedTuple):
    matrix: Matrix
    usage: Rows
    precedence: Rows
    links: links.Links
    write_weights: Float[Array, "1 rows"]
    read_weights: Weights
    reads: Vectors


@final
class DncMemory(Memory):
    """With the defaults, these are the paper's equations."""

    width: int = eqx.field(static=True)
    read_heads: int = eqx.field(static=True, default=1)
    masking: bool = eqx.field(static=True, default=False)
    deallocation: bool = eqx.field(static=True, default=False)
    link_sharpening: bool = eqx.field(static=True, default=False)
    allocation: Literal["sort", "softmax"] = eqx.field(static=True, default="sort")
    strength_scale: float = eqx.field(static=True, default=1.0)
    norm_floor: float = eqx.field(static=True, default=EPSILON)

    @property
    def fields(self) -> dict[str, Field]:
        """The biases make it start by writing each step to a new row, and freeing none."""
        heads, width = self.read_heads, self.width
        fields = {
            "read_keys": Field((heads, width)),
            "read_strengths": Field((heads,)),
            "write_key": Field((1, width)),
            "write_strength": Field((1,)),
            "erase": Field((1, width)),
            "write_vector": Field((1, width)),
            "free_gates": Field((heads,), -5.0),
            "allocation_gate": Field((), 4.0),
            "write_gate": Field((), 3.0),
            "read_modes": Field((heads, len(MODES))),
        }
        if self.masking:
            fields |= {"read_masks": Field((heads, width), 1), "write_mask": Field((1, width), 1)}
        if self.link_sharpening:
            fields["link_powers"] = Field((2, heads))
        if self.allocation == "softmax":
            fields["allocation_strength"] = Field((), 10.0)
        return fields

    def initial_state(self, rows: int) -> DncState:
        return DncState(
            matrix=jnp.zeros((rows, self.width)),
            usage=jnp.zeros(rows),
            precedence=jnp.zeros(rows),
            links=jnp.zeros((rows, rows)),
            write_weights=jnp.zeros((1, rows)),
            read_weights=jnp.zeros((self.read_heads, rows)),
            reads=jnp.zeros((self.read_heads, self.width)),
        )

    def __call__(self, state: DncState, controls: Controls) -> DncState:
        retained = allocation.retention(state.read_weights, jax.nn.sigmoid(controls["free_gates"]))
        usage = allocation.next_usage(state.usage, state.write_weights[0], retained)
        written = self._write_weights(state.matrix, usage, controls)
        matrix = addressing.write(
            state.matrix * retained[:, None] if self.deallocation else state.matrix,
            written,
            jax.nn.sigmoid(controls["erase"]),
            controls["write_vector"],
        )
        order, backward, forward = links.update_and_follow(
            state.links, state.precedence, written[0], state.read_weights
        )
        read_weights = self._read_weights(matrix, backward, forward, controls)
        return DncState(
            matrix=matrix,
            usage=usage,
            precedence=links.next_precedence(state.precedence, written[0]),
            links=order,
            write_weights=written,
            read_weights=read_weights,
            reads=read(matrix, read_weights),
        )

    def _look_up(
        self,
        matrix: Matrix,
        keys: Vectors,
        strengths: Float[Array, " heads"],
        masks: Vectors | None,
    ) -> Weights:
        masks = None if masks is None else jax.nn.sigmoid(masks)
        strengths = self.strength_scale * oneplus(strengths)
        return jax.nn.softmax(
            addressing.content_scores(matrix, keys, strengths, masks, self.norm_floor)
        )

    def _write_weights(
        self, matrix: Matrix, usage: Rows, controls: Controls
    ) -> Float[Array, "1 rows"]:
        if self.allocation == "sort":
            free = allocation.sorted_allocation(usage)
        else:
            free = allocation.softmax_allocation(usage, oneplus(controls["allocation_strength"]))
        similar = self._look_up(
            matrix, controls["write_key"], controls["write_strength"], controls.get("write_mask")
        )
        gate = jax.nn.sigmoid(controls["allocation_gate"])
        return jax.nn.sigmoid(controls["write_gate"]) * (gate * free[None] + (1 - gate) * similar)

    def _read_weights(
        self, matrix: Matrix, backward: Weights, forward: Weights, controls: Controls
    ) -> Weights:
        if self.link_sharpening:
            powers = oneplus(controls["link_powers"])
            backward = addressing.sharpen(backward, powers[0])
            forward = addressing.sharpen(forward, powers[1])
        similar = self._look_up(
            matrix, controls["read_keys"], controls["read_strengths"], controls.get("read_masks")
        )
        modes = jax.nn.softmax(controls["read_modes"], axis=1)
        return modes[:, 0:1] * backward + modes[:, 1:2] * similar + modes[:, 2:3] * forward
