"""Random mazes with one way between any two cells, and ways through them."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from neurotape.rl import noise
from neurotape.worlds.first_person.scene import Walls

Cell = Int[Array, " 2"]

SIDES = ((1, 0), (0, 1), (-1, 0), (0, -1))  # anticlockwise from east


def random_maze(cells: int, seed: noise.Seed) -> Walls:
    """Prim's algorithm on random weights."""
    weights = noise.uniform(seed, (2, cells - 1, cells))

    def open_one(_: int, grown: tuple[Array, Array]) -> tuple[Array, Array]:
        reached, inner = grown
        both_ways = jnp.stack([reached, reached.T])
        offered = jnp.where(both_ways[:, 1:] != both_ways[:, :-1], weights, 2)
        opened = jnp.arange(offered.size).reshape(offered.shape) == jnp.argmin(offered)
        ends = jnp.pad(opened, ((0, 0), (1, 0), (0, 0))) | jnp.pad(opened, ((0, 0), (0, 1), (0, 0)))
        return reached | ends[0] | ends[1].T, inner & ~opened

    start = jnp.zeros((cells, cells), bool).at[0, 0].set(True), jnp.ones(weights.shape, bool)
    inner = jax.lax.fori_loop(1, cells**2, open_one, start)[1]
    return jnp.pad(inner, ((0, 0), (1, 1), (0, 0)), constant_values=True)


def exits(walls: Walls) -> Bool[Array, "4 cells cells"]:
    """Whether each side of each cell is open."""
    return ~jnp.stack([walls[0, 1:], walls[1, 1:].T, walls[0, :-1], walls[1, :-1].T])


def shortest_way(walls: Walls, cell: Cell, goal: Cell) -> Int[Array, ""]:
    """The side by which to leave."""
    cells, open_ = walls.shape[2], exits(walls)

    def beyond(distances: Array) -> Array:
        shifted = [jnp.roll(distances, (-east, -north), (0, 1)) for east, north in SIDES]
        return jnp.where(open_, jnp.stack(shifted), jnp.inf)

    distances = jax.lax.fori_loop(
        1,
        cells**2,
        lambda _, known: jnp.minimum(known, 1 + beyond(known).min(axis=0)),
        jnp.full((cells, cells), jnp.inf).at[goal[0], goal[1]].set(0),
    )
    return jnp.argmin(beyond(distances)[:, cell[0], cell[1]])


def along_the_wall(walls: Walls, cell: Cell, going: Int[Array, ""]) -> Int[Array, ""]:
    """The side to leave by with the right hand on the wall, which visits every cell."""
    order = (going + jnp.arange(-1, 3)) % 4
    return order[jnp.argmax(exits(walls)[order, cell[0], cell[1]])]
