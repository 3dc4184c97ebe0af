import jax.numpy as jnp
import pytest

from neurotape.nvm.episodes import Episode, pack
from neurotape.nvm.rewards import mark, rewards


def paid(kind, outputs, halt_at=None, must_halt=False):
    """The target is 1 2, and the first of five ticks is not scored."""
    episode = pack([Episode([0], [1, 2], first_scored=1, ticks=5)])
    halts = jnp.array([[tick == halt_at] for tick in range(5)])
    marks = mark(jnp.array(outputs)[:, None], halts, episode, must_halt=must_halt)
    return rewards(kind, marks, episode)[0][:, 0].tolist()


@pytest.mark.parametrize(
    ("outputs", "errors"),
    [
        ([9, 1, 0, 0, 2], 0),
        ([0, 1, 3, 0, 0], 1),
        ([0, 1, 0, 0, 0], 1),
        ([0, 1, 2, 2, 2], 2),
        ([1, 2, 0, 0, 0], 2),
        ([0, 0, 0, 0, 0], 2),
    ],
)
def test_wrong_missing_and_surplus_symbols_each_cost_one(outputs, errors):
    assert paid("partial", outputs) == [0, 0, 0, 0, -errors]
    assert paid("all-or-nothing", outputs)[-1] == (errors == 0)
    assert paid("mixed", outputs)[-1] == (errors == 0) - errors / 2


def test_stepwise_rewards_pay_until_the_first_mistake():
    assert paid("stepwise", [0, 1, 0, 2, 0]) == [0, 0.5, 0, 0.5, 1]
    assert paid("prefix", [0, 1, 0, 2, 0]) == [0, 1, 0, 1, 3]
    assert paid("prefix", [0, 3, 2, 0, 0]) == [0] * 5


def test_a_machine_that_can_halt_must_and_is_not_heard_after():
    assert paid("all-or-nothing", [0, 1, 2, 0, 7], 3, must_halt=True) == [0, 0, 0, 1, 0]
    assert paid("all-or-nothing", [0, 1, 2, 0, 0], must_halt=True) == [0] * 5
