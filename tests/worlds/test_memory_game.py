import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage

from neurotape.worlds.memory_game import MemoryGame, distort
from neurotape.worlds.pen_strokes import generated

_reset, _step = jax.jit(MemoryGame.reset), jax.jit(MemoryGame.step)


def play(cards, seed, choose):
    """`choose` is told the face of each card turned so far, and which are left."""
    game = jax.device_put(MemoryGame(generated()[1], cards))
    (board, seen), known, total = _reset(game, jax.random.key(seed)), {}, 0
    assert not seen.images[0].any()
    assert sorted(np.unique(board.faces, return_counts=True)[1]) == [2] * (cards // 2)
    for move in range(game.longest):
        present = np.asarray(board.present)
        card = choose(known, present, int(board.turned))
        board, outcome = _step(game, board, jnp.array([card]), jax.random.key(move))
        assert outcome.observation.images[0].any() == present[card]
        assert outcome.terminated == (move == game.longest - 1)
        known[card], total = int(board.faces[card]), total + outcome.reward
    return total


def perfect(known, present, last):
    mates = [c for c in known if c != last and present[c] and known[c] == known[last]]
    return (mates or [c for c in range(len(present)) if c not in known] or [0])[0]


@pytest.mark.parametrize("cards", [6, 16])
def test_a_perfect_memory_always_clears_the_board(cards):
    assert all(play(cards, seed, perfect) == cards // 2 for seed in range(20))


def test_chance_clears_about_one_pair_and_repeating_a_card_none():
    rng = np.random.default_rng(0)
    assert 0.9 < np.mean([play(16, seed, lambda *_: rng.integers(16)) for seed in range(100)]) < 1.6
    assert play(16, 0, lambda *_: 3) == 0


def test_a_look_is_turned_shifted_and_magnified():
    image = generated()[0].images[0]
    assert np.array_equal(distort(image, jnp.array([0.5, 0.5, 0.5, 0])), image)
    matrix = np.array([[np.cos(0.2), -np.sin(0.2)], [np.sin(0.2), np.cos(0.2)]]) / 1.15
    offset = 15.5 - matrix @ (15.5 + np.array([2, -2]))
    expected = ndimage.affine_transform(image / 1, matrix, offset, order=1, mode="grid-constant")
    np.testing.assert_allclose(distort(image, jnp.array([1, 1, 0, 1.0])), expected, atol=1.01)
