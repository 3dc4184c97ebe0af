"""Behavioural cloning: maximise Σ log π(a | s) over the demonstrations."""

from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, Shaped, UInt32

from neurotape import blocks
from neurotape.imitation.learner import ImitationTask
from neurotape.imitation.policy import Allowed, Policy
from neurotape.imitation.settings import Settings
from neurotape.rl.actions import Scalar, masked

Pairs = tuple[Float[np.ndarray, "steps inputs"], Shaped[np.ndarray, "steps parts"], Allowed]

_CHUNK = 50  # updates


class Training(NamedTuple):
    agent: Policy
    optimizer: optax.OptState
    updates: Int[Array, ""]


class State(NamedTuple):
    training: Training
    entropy: UInt32[Array, " 2"]  # with the count of updates, it seeds each chunk


def cloning_loss(
    policy: Policy,
    seen: Float[Array, "steps inputs"],
    actions: Shaped[Array, "steps parts"],
    allowed: Allowed = None,
) -> Scalar:
    def of_step(observation: Array, action: Array, mask: Any) -> Scalar:
        parameters = masked(policy.parameters(policy.encoder.scaled(observation)), mask)
        return -policy.actions.log_prob(parameters, action)

    return jnp.mean(jax.vmap(of_step)(seen, actions, allowed))


class Cloner:
    traceable = False

    def __init__(self, task: ImitationTask, pairs: Callable[[], Pairs], settings: Settings) -> None:
        self.task, self.pairs, self.settings = task, pairs, settings
        self.total_steps, self.metadata = settings.steps, dict[str, str]()
        rate = optax.cosine_decay_schedule(settings.learning_rate, settings.steps)
        self._optimizer = optax.adamw(rate, weight_decay=settings.weight_decay)
        self._update = blocks.jit(self._updated)

    def init(self, key: PRNGKeyArray) -> State:
        for_policy, for_batches = jax.random.split(key)
        policy = Policy(self.task.inputs, self.task.actions, self.settings, for_policy)
        optimizer = self._optimizer.init(eqx.filter(policy, policy.learned_by_reward()))
        training = Training(policy, optimizer, jnp.zeros((), int))
        return State(training, jax.random.key_data(for_batches))

    def _updated(self, training: Training, batch: Any) -> tuple[Training, Scalar]:
        trained, fixed = eqx.partition(training.agent, training.agent.learned_by_reward())
        loss, gradient = jax.value_and_grad(
            lambda learned: cloning_loss(eqx.combine(learned, fixed), *batch)
        )(trained)
        step, optimizer = self._optimizer.update(gradient, training.optimizer, trained)
        policy = eqx.apply_updates(training.agent, step)
        return Training(policy, optimizer, training.updates + 1), loss

    def advance(self, state: State) -> tuple[State, Mapping[str, Any]]:
        pairs, training, first = self.pairs(), state.training, int(state.training.updates)
        if not first:
            training = training._replace(agent=training.agent.having_seen(pairs[0]))
        rng, losses = np.random.default_rng([*np.asarray(state.entropy), first]), []
        last = min(first + max(_CHUNK, self.total_steps // 2000), self.total_steps)
        for _ in range(first, last):
            rows = rng.integers(len(pairs[0]), size=self.settings.batch)
            training, loss = self._update(training, jax.tree.map(itemgetter(rows), pairs))
            losses.append(loss)
        loss = np.mean(jax.device_get(losses))
        metrics = {"step": last, "loss": loss, "done": last == self.total_steps}
        metrics["cloning_loss"] = loss
        return State(training, state.entropy), metrics

    def evaluate(self, state: State, key: PRNGKeyArray) -> dict[str, Any]:
        return self.task.score(state.training.agent, key, self.task.episodes)
