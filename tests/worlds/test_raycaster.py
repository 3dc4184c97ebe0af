import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import hsv_to_rgb
from scipy.sparse.csgraph import shortest_path

from neurotape.worlds.first_person import mazes, motion
from neurotape.worlds.first_person.motion import Body
from neurotape.worlds.first_person.raycaster import cast, render
from neurotape.worlds.first_person.scene import BLOCK, Scene, Sprites, colour, grey_decor, open_room
from neurotape.worlds.world import planes_of, rgb_of

CELLS = 4
maze_of = jax.jit(lambda seed: mazes.random_maze(CELLS, jnp.array([seed, 1], jnp.uint32)))
seeds, places = st.integers(0, 2**20), st.tuples(*[st.integers(0, CELLS - 1)] * 2)


def blocked(walls, before, after):
    """Whether a short, straight move passes through a wall."""
    for axis in range(2):
        if np.floor(before[axis]) != np.floor(after[axis]):
            line = int(np.floor(max(before[axis], after[axis])))
            if walls[axis, line, int(before[1 - axis])]:
                return True
    return False


@settings(max_examples=20)
@given(seeds, places, st.integers(0, 62))
def test_a_ray_stops_where_marching_meets_a_wall(seed, cell, tenths):
    walls, start = np.array(maze_of(seed)), np.add(cell, [0.37, 0.61])
    ray, depth = np.array([np.cos(tenths / 10), np.sin(tenths / 10)]), 0.0
    while not blocked(walls, start + depth * ray, start + (depth + 1e-3) * ray):
        depth += 1e-3
    found = jax.jit(cast)(walls, start, ray[:, None])[0].depth[0]
    assert found == pytest.approx(depth, abs=2e-3)


@settings(max_examples=20)
@given(seeds, places, places)
def test_a_maze_is_a_tree_whose_ways_are_right(seed, cell, goal):
    walls, links = maze_of(seed), np.zeros((CELLS,) * 4)
    for side, x, y in np.argwhere(mazes.exits(walls)):
        links[x, y, x + mazes.SIDES[side][0], y + mazes.SIDES[side][1]] = 1
    apart = shortest_path(links.reshape(CELLS**2, -1)).reshape(links.shape)[goal]
    assert links.sum() == 2 * (CELLS**2 - 1) and np.isfinite(apart).all()
    side = jax.jit(mazes.shortest_way)(walls, np.array(cell), np.array(goal))
    assert cell == goal or apart[tuple(np.add(cell, mazes.SIDES[side]))] == apart[cell] - 1
    visited, going = set(), 0
    for _ in range(2 * CELLS**2):
        going = int(jax.jit(mazes.along_the_wall)(walls, np.array(cell), going))
        visited.add(cell := tuple(np.add(cell, mazes.SIDES[going])))
    assert len(visited) == CELLS**2


@settings(max_examples=10)
@given(seeds)
def test_a_body_never_passes_through_a_wall(seed):
    walls, body = np.array(maze_of(seed)), Body.standing([1.5, 2.5], 0.0)
    for action in np.random.default_rng(seed).integers(5, size=200):
        before, body = np.array(body.place), jax.jit(motion.move)(walls, body, action, 1.0)
        after = np.array(body.place)
        corner = [after[0], before[1]]
        assert not blocked(walls, before, corner) and not blocked(walls, corner, after)
        speed = np.linalg.norm(after - before) / motion.STRIDE
        assert np.linalg.norm(body.velocity[:2]) == pytest.approx(speed, abs=1e-4)


def test_colours_are_hsv_and_pack_alike_for_agents_and_pictures():
    hsv = np.random.default_rng(0).random((4, 5, 3))
    packed = colour(*np.moveaxis(hsv, -1, 0))
    np.testing.assert_allclose(rgb_of(packed), 255 * hsv_to_rgb(hsv), atol=1.01)
    np.testing.assert_array_equal(np.moveaxis(planes_of(packed), 0, -1), rgb_of(packed))


def test_sprites_are_in_perspective_and_hidden_by_walls_and_nearer_sprites():
    red, blue, body = colour(0.0), colour(2 / 3), Body.standing([0.5, 1.5], 0.0)

    def view(walls, *where):
        sprites = Sprites.of(jnp.array(where), 0.25, jnp.array([red, blue][: len(where)]), BLOCK)
        return np.array(render(Scene(walls, grey_decor(), sprites), body, 64))

    room = open_room(CELLS)
    assert [np.sum(view(room, [x, 1.5]) == red) for x in (1.5, 2.5)] == [16**2, 8**2]
    assert np.nonzero(view(room, [2.5, 2.5]) == red)[1].mean() == 15.5  # north is to the left
    assert not np.any(view(room.at[0, 2, 1].set(True), [2.5, 1.5]) == red)
    assert not np.any(view(room, [2.5, 1.5], [1.5, 1.5])[32:] == red)
    assert not np.any(view(room, [0.1, 1.5]) == red)


def test_in_patterns_a_hue_is_a_slant_of_the_same_two_greys():
    def sprite(hue):
        sprites = Sprites.of(jnp.array([[1.0, 1.5]]), 0.25, colour(hue), BLOCK)
        scene = Scene(open_room(CELLS), grey_decor(), sprites)
        return rgb_of(render(scene, Body.standing([0.5, 1.5], 0.0), 64, True))[30:60, 17:47]

    red, green, cyan = map(sprite, (0.0, 1 / 3, 0.5))
    for pixels in red, green, cyan:
        assert set(map(tuple, pixels.reshape(-1, 3).tolist())) == {(0, 0, 0), (255, 255, 255)}
        assert pixels.mean() == pytest.approx(128, abs=12)
    assert (red == red[:1]).all() and (cyan == cyan[:, :1]).all() and (green != red).mean() > 0.3
