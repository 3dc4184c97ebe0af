"""Cloning, GAIL and recording in environments with the habits of users' own."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from mock_environments import Guess, Masked, Mission, Reach, task
from support import HERE

import neurotape
from neurotape import UserError
from neurotape.imitation.gym_task import survey
from neurotape.imitation.scoring import gap_closed
from neurotape.imitation.settings import Settings
from neurotape.worlds.source import Source

clone = partial(neurotape.train, "bc", demos="demos.npz", steps=150, **HERE)


def demonstrate(name, expert, saved=lambda seen: seen):
    """`expert` is given the environment itself."""
    seen, actions, returns = [], [], np.zeros(16)
    with gymnasium.make(name.removeprefix("gym:"), disable_env_checker=True) as environment:
        for episode in range(16):
            seen.append(environment.reset(seed=100 + episode)[0])
            for _ in range(4):
                actions.append(expert(environment.unwrapped))
                observation, reward, *_ = environment.step(actions[-1])
                seen.append(observation)
                returns[episode] += np.sum(reward)
    if isinstance(seen[0], dict):
        arrays = {f"observations.{key}": [step[key] for step in seen] for key in seen[0]}
    else:
        arrays = {"observations": saved(np.array(seen))}
    ends = {"lengths": [4] * 16, "terminated": [False] * 16}
    np.savez("demos.npz", **arrays, **ends, actions=actions, returns=returns)
    return name


def sign(environment):
    return int(environment.state["x"] > 0)


def reach(environment):
    return np.float32([environment.middle + environment.size * environment.state["x"]])


@pytest.mark.parametrize(
    "space", [(-1e6, 1e6, 0.01), (-np.inf, np.inf, 3000), (5, np.inf, 2, 40)], ids=str
)
def test_a_clone_does_not_depend_on_the_size_or_bounds_of_actions(space):
    arguments = dict(zip(("low", "high", "size", "middle"), space, strict=False))
    run = clone(demonstrate(task(Reach, **arguments), reach))
    assert run.score > -0.4  # a constant earns -2
    assert neurotape.record(run, out="again.npz", episodes=2)["mean_return"] > -0.6


def test_a_clone_does_not_depend_on_the_units_or_bounds_of_observations():
    show = lambda x: np.float32([290 + x / 100])  # noqa: E731
    assert (
        clone(demonstrate(task(Guess, space=spaces.Box(0, 1e6, (1,)), show=show), sign)).score > 3.8
    )


class Glide(Guess):
    """A push of `size` moves it by 0.1. It has no reward."""

    def __init__(self, bound, size):
        super().__init__()
        self.action_space, self.size = spaces.Box(-bound, bound, (1,)), size

    def step(self, action):
        self.state["x"] += 0.1 * action[0] / self.size
        return self.show(self.state["x"]), 0.0, False, False, {}


@pytest.mark.parametrize(("bound", "size"), [(1e6, 0.01), (np.inf, 3000)])
def test_states_alone_show_how_large_the_experts_actions_were(bound, size):
    demonstrate(name := task(Glide, bound=bound, size=size), lambda _: np.float32([size]))
    np.savez("states.npz", **{k: v for k, v in np.load("demos.npz").items() if k != "actions"})
    (spread,) = survey("gail", Source(name), Settings(demos="states.npz"))[0].layout.action.spread
    assert size <= spread < 4 * size


def test_a_clone_that_learned_nothing_closes_none_of_the_gap():
    name = demonstrate(task(Reach, low=-1e6, high=1e6, size=1), reach)
    assert abs(clone(name, steps=1, learning_rate=1e-9).summary()["gap_closed"]) < 0.05
    assert gap_closed(-5, expert=0, random=-1e6, constant=-5) == 0
    assert gap_closed(-5, expert=-1, random=-1e6, constant=0) == 0
    assert gap_closed(-1, expert=-1, random=-1e6, constant=0) == 1


def picture(x):
    image = np.zeros((10, 10, 3), np.uint8)
    image[:3, :, 0], image[5:, 4:6, 1] = 200, 255 * (x > 0)
    return image


@pytest.mark.parametrize(
    ("dtype", "high", "saved", "message"),
    [
        (np.uint8, 255, lambda seen: seen / 255, "holds fractions"),
        (np.float32, 255, lambda seen: seen / 255, "where the environment gives 0 to 255"),
        (np.float32, 1, lambda seen: seen * 255, "outside the environment's bounds"),
        (np.uint8, 255, lambda seen: seen[..., ::-1], "reverse order of channels"),
        (np.uint8, 255, lambda seen: seen[:, ::-1], "upside down"),
        (np.uint8, 255, lambda seen: seen.swapaxes(1, 2), "transposed"),
        (np.float32, 1, lambda seen: seen * np.nan, "finite"),
    ],
)
def test_images_that_are_not_the_environments_are_refused(dtype, high, saved, message):
    space = spaces.Box(0, high, (10, 10, 3), dtype)
    name = task(Guess, space=space, show=lambda x: (picture(x) * (high / 255)).astype(dtype))
    with pytest.raises(UserError, match=message):
        clone(demonstrate(name, sign, saved))


def test_readings_with_another_zero_are_refused():
    name = task(Guess, space=spaces.Box(-np.inf, np.inf, (1,)))
    with pytest.raises(UserError, match="where the environment gives"):
        clone(demonstrate(name, sign, lambda seen: seen + 273))


def test_text_is_cloned_and_recorded():
    show = lambda x: {"order": "go right" if x > 0 else "go left"}  # noqa: E731
    name = task(Guess, space=spaces.Dict(order=Mission()), show=show)
    neurotape.record(clone(demonstrate(name, sign)), out="again.npz")
    assert clone(name, demos="again.npz").score == 4


@pytest.mark.parametrize("form", ["observation", "info", "method"])
def test_masks_hold_in_cloning_and_recording(form):
    name = demonstrate(task(Masked, form=form), lambda environment: environment.mask.argmax())
    neurotape.record(clone(name), out="again.npz", sample=True)
    assert ("action_masks" in np.load("again.npz")) == (form != "observation")
    assert clone(name, demos="again.npz").score == 4


def test_gail_keeps_to_masks_and_closes_its_environments():
    name = demonstrate(task(Masked, form="info"), lambda environment: environment.mask.argmax())
    Guess.open.clear()
    Guess.most_open = 0
    small = {"environments": 6, "window": 16, "units": 8, "batch": 64, "optimizer": "adam"}
    small |= {"learning_rate": 0.02, "discriminator_rate": 0.01}
    run = neurotape.train(
        "gail", name, demos="demos.npz", sees="actions", steps=3000, **small, **HERE
    )
    assert run.score == 4 and Guess.most_open == 6 and not Guess.open
    assert max(row["kl"] for row in run.folder.trial(0).metrics()) < 0.2


def test_instances_that_share_a_simulator_are_scored_one_at_a_time():
    state = {}
    assert clone(demonstrate(task(Guess, state={"shared": lambda: state}), sign)).score > 3.8


def test_an_endless_environment_is_scored_on_a_few_episodes(monkeypatch):
    monkeypatch.setattr("neurotape.imitation.scoring.LONGEST_EPISODE", 20)
    (trial,) = clone(demonstrate(task(Guess, limit=None), sign)).summary()["trials"]
    assert (trial["episodes"], trial["cut_off"]) == (16, 16) and 19 < trial["score"] <= 20
