"""The Memory Game of Wayne et al. (2018): turn one card at a time, and clear pairs of glyphs."""

from typing import ClassVar, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt8

from neurotape.data.glyph_files import SIDE, Glyphs
from neurotape.rl import noise
from neurotape.rl.actions import Action, Choices
from neurotape.rl.spaces import Observation, Outcome, Spaces
from neurotape.worlds.warping import Plane, warp
from neurotape.worlds.world import World

_TURN, _SHIFT, _ZOOM = 0.2, 2.0, 1.15  # the most: radians, pixels, and magnification


class Board(NamedTuple):
    faces: Int[Array, " cards"]  # the image on each card
    present: Bool[Array, " cards"]
    turned: Int[Array, ""]  # the card turned last, or -1
    moves: Int[Array, ""]


def distort(image: Plane, uniform: Float[Array, " 4"]) -> Plane:
    signed = 2 * uniform - 1
    return warp(image, _TURN * signed[0], _SHIFT * signed[1:3], 1 + (_ZOOM - 1) * uniform[3])


@final
class MemoryGame(World):
    """Turn one card at a time; two of a pair in a row earn 1 and are removed."""

    glyphs: Glyphs
    cards: int = eqx.field(static=True, default=16)
    times_out: ClassVar[bool] = False

    @property
    def spaces(self) -> Spaces:
        return Spaces(Choices((self.cards,)), images=((SIDE, SIDE, 1),))

    @property
    def longest(self) -> int:
        """A look at every card, and one more move a pair: just enough for a perfect memory."""
        return self.cards * 3 // 2

    def reset(self, key: PRNGKeyArray) -> tuple[Board, Observation]:
        """This runs at every step, so it avoids sorting, and `jax.random`'s slow loops."""
        pairs, kinds = self.cards // 2, len(self.glyphs.first)
        uniform = noise.uniform(jax.random.key_data(key), (4, pairs))
        characters = jnp.full(pairs, -1)
        for index in range(pairs):  # Floyd's sampling without replacement
            top = kinds - pairs + index
            drawn = (uniform[0, index] * (top + 1)).astype(int)
            characters = characters.at[index].set(
                jnp.where(jnp.any(characters == drawn), top, drawn)
            )
        drawings = (uniform[1] * self.glyphs.drawings[characters]).astype(int)
        faces = (self.glyphs.first[characters] + drawings)[noise.ranks(uniform[2:].ravel()) // 2]
        board = Board(faces, jnp.ones(self.cards, bool), jnp.int32(-1), jnp.int32(0))
        return board, _showing(jnp.zeros((SIDE, SIDE), jnp.uint8))

    def step(self, state: Board, action: Action, key: PRNGKeyArray) -> tuple[Board, Outcome]:
        card, last = action[0], state.turned
        alike = (state.faces[card] == state.faces[last]) & (card != last) & (last >= 0)
        matched = alike & state.present[card]
        present = state.present & ~(matched & (state.faces == state.faces[card]))
        uniform = noise.uniform(jax.random.key_data(key), (4,))
        image = distort(self.glyphs.images[state.faces[card]], uniform) * state.present[card]
        board = Board(state.faces, present, card, state.moves + 1)
        over = board.moves == self.longest
        return board, Outcome(_showing(image), matched.astype(float), over, jnp.array(False))


def _showing(image: UInt8[Array, "side side"]) -> Observation:
    return Observation((image[..., None],), jnp.zeros(0, int), jnp.zeros(0))
