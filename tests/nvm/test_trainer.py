from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from neurotape.blocks import Blocks
from neurotape.nvm.learner import NvmLearner
from neurotape.nvm.problem import from_tasks
from neurotape.nvm.settings import resolve


def sampled(**chosen):
    small = {"episodes": 256, "hidden": 8, "neurons": 8, "reward": "partial"}
    settings = resolve("reverse", "paper", small | chosen)
    learner = NvmLearner(from_tasks("reverse", settings), settings)
    trainer, training = learner.trainer, learner.init(jax.random.key(0)).training
    engine, table = trainer.engine(training.codes), jax.tree.map(jnp.asarray, learner.table)
    hidden = jnp.zeros((trainer.blocks.count, 8, 8, trainer.blocks.size))
    batch, _ = trainer.sample(training, engine, lambda u: table.draw(0, u), hidden)
    return trainer, training.controller.cell(engine.basis()), batch


@pytest.fixture(scope="module")
def epoch():
    return sampled()


def assert_close(first, second):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-5), first, second)


def test_blocked_gradient_is_equation_2_61_with_the_variance_penalty(epoch):
    trainer, cell, batch = epoch
    rollout, returns = jax.tree.map(
        lambda blocks: jnp.concatenate(list(blocks), axis=-1),
        (batch.rollouts, batch.earned.returns),
    )

    def negative_objective(cell):
        logits = cell.replay(rollout.features)[1]
        learn = jax.nn.sigmoid(logits[:, 6])
        gates = [jax.nn.softmax(logits[:, :3], 1), jax.nn.softmax(logits[:, 3:6], 1)]
        log_prob = jnp.log(jnp.where(rollout.choices[2] == 1, learn, 1 - learn))
        for gate, choice in zip(gates, rollout.choices, strict=False):
            log_prob += jnp.log(jnp.take_along_axis(gate, choice[:, None], axis=1)[:, 0])
        objective = (log_prob * (returns - returns.mean(axis=1, keepdims=True))).sum() / 256
        return 0.05 * sum(gate.var(axis=-1).mean() for gate in [*gates, learn]) - objective

    _, gradient = trainer.gradient(cell, batch, 0.0, first_pass=True)
    assert_close(gradient, jax.grad(negative_objective)(cell))


@pytest.mark.parametrize("replay", [True, False])
def test_ppo_replays_with_ratio_one_and_stored_states_train_only_the_readouts(epoch, replay):
    trainer, cell, batch = epoch
    _, standard = trainer.gradient(cell, batch, 0.0, first_pass=True)
    ppo = replace(trainer, settings=replace(trainer.settings, algo="ppo", replay=replay))
    _, later = ppo.gradient(cell, batch, 0.0, first_pass=False)
    assert_close(later, standard if replay else standard.readouts_only())
    assert later.recurrent_weight.any() == replay


def test_both_engines_sample_the_same_episodes(epoch):
    _, _, batch = sampled(engine="neural")
    np.testing.assert_array_equal(batch.rollouts.outputs, epoch[2].rollouts.outputs)


def test_consistent_episodes_repeat_their_choices():
    _, _, batch = sampled(recurrent=False, consistent=True, optimism=1.0, baseline="group")
    rollout = jax.tree.map(lambda blocks: np.asarray(blocks[0]), batch.rollouts)
    same_readings = (rollout.features[:, None] == rollout.features[None]).all(axis=2)
    assert same_readings.sum() > 8 * 128
    for choices in rollout.choices:
        assert (choices[:, None] == choices[None])[same_readings].all()


@pytest.mark.parametrize(
    ("episodes", "group"), [(5000, 1), (256, 8), (100, 1), (1009, 1), (50_000, 8)]
)
def test_blocks_do_not_depend_on_the_cores(episodes, group):
    plans = [Blocks.plan(episodes, group, cores) for cores in (1, 2, 7)]
    assert len({(plan.count, plan.size) for plan in plans}) == 1
    assert all(
        p.count * p.size == episodes and not p.size % group and not p.count % p.cores for p in plans
    )
