"""Environments as ids, classes, functions and objects, and the names that a run may store."""

import json
from pathlib import Path

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import user_code_samples as samples
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import neurotape
from neurotape import UserError, api
from neurotape.runs.folder import RunFolder
from neurotape.user_code import UserCode
from neurotape.worlds.jax_adapter import JaxWorld
from neurotape.worlds.layout import Layout
from neurotape.worlds.source import Source
from neurotape.worlds.survey import survey

KEY = jax.random.key(0)


def stored(source):
    return Source(source.name, source.kwargs, source.wrappers)


@pytest.mark.parametrize("task", [samples.Corridor, "user_code_samples:Corridor"])
def test_an_importable_class_needs_only_its_name(task):
    source = Source.requested(task, {"length": 7}, samples.Doubled)
    assert source.name == "user_code_samples:Corridor" and not source.code.objects
    made = stored(source).make()
    assert isinstance(made, samples.Doubled) and made.unwrapped.length == 7


def test_an_object_is_copied_as_it_is_and_never_rebuilt_from_its_class():
    source = Source.requested(original := samples.Corridor(5))
    original.length = 6
    assert source.make().length == 5 and source.make() is not source.make()
    with pytest.raises(UserError, match="needs your env <Corridor object>"):
        stored(source).make()


def test_changes_that_a_copy_would_lose_are_not_lost_silently():
    environment = gymnasium.make("InvertedPendulum-v5")
    Source.requested(environment)
    environment.unwrapped.model.opt.gravity[2] = -1
    with pytest.raises(UserError, match="loses the changes"):
        Source.requested(environment)


@pytest.mark.parametrize("name", ["os:system", "subprocess:run", "subprocess:Popen", "mine:run"])
def test_a_stored_name_cannot_call_just_anything(name):
    Path("mine.py").write_text("from subprocess import run")
    with pytest.raises(UserError, match="give it again"):
        Source(name, {"args": ["touch", "executed"]}).make()
    assert not Path("executed").exists()


def test_a_function_in_the_working_folder_is_found_but_not_in_a_run():
    Path("makers.py").write_text("import user_code_samples as s\nmake = lambda: s.Corridor(4)")
    spec, _ = api.plan("rl-lstm", "makers:make", "default", [0], {})
    folder = RunFolder.create(spec, "run")
    assert Source.of(neurotape.load("run").spec).make().length == 4
    (folder.path / "makers.py").touch()
    with pytest.raises(UserError, match="nothing in a run is executed"):
        Source.of(neurotape.load("run").spec).make()
    assert json.loads(Path("run/run.json").read_text())["task"] == "makers:make"


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        (samples.Locked(), {}, "cannot be copied"),
        (samples.Corridor(), {"env_kwargs": {"length": 2}}, "this is an object"),
        (samples.Corridor, {"env_kwargs": {"lenght": 2}}, "unexpected keyword argument 'lenght'"),
        (samples.Corridor, {"env_kwargs": {"length": object()}}, "must be a JSON object"),
        (samples.Corridor, {"wrapper": "user_code_samples:Tripled"}, "has no Tripled"),
        (samples.Corridor, {"wrapper": gymnasium.wrappers.NormalizeObservation}, "start afresh"),
        (
            lambda: samples.Doubled(gymnasium.wrappers.NormalizeReward(samples.Corridor())),
            {},
            "start afresh",
        ),
        ("nowhere:Env", {}, "cannot import nowhere"),
        (lambda: 3, {}, "int is not an environment"),
        (lambda: gymnasium.make_vec("CartPole-v1"), {}, "is not an environment"),
        (lambda: samples.Pressure(fault="3"), {}, "cannot compile"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(task, settings, message):
    with pytest.raises(UserError, match=message):
        neurotape.train("rl-lstm", task, **settings)
    assert not Path("runs").exists()


def test_code_that_cannot_reach_a_worker_is_named():
    with pytest.raises(UserError, match="your env cannot be sent to a worker"):
        UserCode.of(env=samples.Locked()).check_portable()


@pytest.mark.parametrize(("values", "ends", "last"), [(5, (True, False), 0), (6, (False, True), 3)])
def test_gymnax_steps_of_five_and_six_values(values, ends, last):
    environment = Source.requested((samples.LikeGymnax(values), samples.Params(3))).make()
    assert environment.observation_space == spaces.Box(0, 9, (1,))
    environment.reset(seed=0)
    steps = [environment.step([0.0]) for _ in range(3)]
    assert steps[1][2:4] == (False, False) and steps[2][2:4] == ends and steps[2][0] == last


SPACES = spaces.Dict(
    image=spaces.Box(0, 255, (2, 9, 9), np.uint8),
    faint=spaces.Box(0, 1000, (8, 8, 1)),
    grid=spaces.Box(0, 5, (3, 3), np.int32),
    reals=spaces.Box(-np.inf, np.inf, (3,)),
    choice=spaces.Discrete(4, start=-1),
    action_mask=spaces.MultiBinary(3),
)


def drawn(seed):
    SPACES.seed(seed)
    observation = SPACES.sample()
    return observation | {"faint": observation["faint"] / 100}


class Declared:
    observation_space, action_space = SPACES, spaces.Discrete(3)


LAYOUT = Layout.of(Declared)
LAYOUT = LAYOUT.fitted(LAYOUT.parts_in([drawn(seed) for seed in range(20)]))
OBSERVED = jax.jit(JaxWorld(None, LAYOUT)._observed)


@given(st.integers(0, 10**6))
def test_a_compiled_observation_is_read_as_on_the_host(seed):
    compiled, sound = OBSERVED(drawn(seed))
    on_host = jax.tree.map(lambda batch: batch[0], LAYOUT.observe([drawn(seed)]))
    assert sound and len(compiled.images) == 2
    for ours, theirs in zip(jax.tree.leaves(compiled), jax.tree.leaves(on_host), strict=True):
        slack = 1 if theirs.dtype == np.uint8 else 1e-5
        np.testing.assert_allclose(np.float64(ours), np.float64(theirs), atol=slack)
    assert not OBSERVED(drawn(seed) | {"choice": 3})[1]
    assert not OBSERVED(drawn(seed) | {"reals": np.full(3, np.nan)})[1]


def test_an_endless_jax_episode_is_cut_off_for_scoring():
    source = Source.requested(samples.Pressure(length=-1))
    world = JaxWorld(source.traced, survey(source), longest=2)
    state, step = world.reset(KEY)[0], jax.jit(world.step)
    state, first = step(state, jnp.zeros(1, int), KEY)
    assert not first.truncated and step(state, jnp.zeros(1, int), KEY)[1].truncated
