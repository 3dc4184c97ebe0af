"""Learning from one window of every environment: passes, minibatches, and two optimisers."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Int

from neurotape.agents.acting import Window
from neurotape.agents.agent import Agent, where
from neurotape.agents.collectors import plan_blocks
from neurotape.agents.objective import Losses, losses_of, targets_of, total
from neurotape.agents.settings import Settings
from neurotape.rl import noise
from neurotape.rl.actions import Scalar
from neurotape.rl.returns import discounted_returns
from neurotape.sequences.soap import scale_by_soap


class Training(NamedTuple):
    agent: Agent
    optimizers: tuple[optax.OptState, optax.OptState]  # the predictor's, and the policy's
    windows: Int[Array, ""]
    return_square: Scalar  # the mean so far, by whose root rewards are divided
    skipped: Int[Array, ""]  # updates whose gradient was not finite


class Trainer:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.total_windows = -(-settings.steps // (settings.environments * settings.window))
        self._optimizer = optax.chain(
            optax.clip_by_global_norm(settings.clip_norm)
            if settings.clip_norm
            else optax.identity(),
            scale_by_soap() if settings.optimizer == "soap" else optax.scale_by_adam(),
        )
        self._blocks = plan_blocks(settings.environments // settings.minibatches)
        self.learn = self._blocks.compile(self._learn)

    def init(self, agent: Agent) -> Training:
        predictor, policy = map(self._optimizer.init, eqx.partition(agent, agent.in_predictor()))
        zero = jnp.zeros((), int)
        return Training(agent, (predictor, policy), zero, jnp.zeros(()), zero)

    def _learn(
        self, training: Training, windows: Window, seed: noise.Seed
    ) -> tuple[Training, Losses]:
        settings, steps = self.settings, windows.steps
        returns = jax.vmap(discounted_returns)(steps.reward, settings.discount * ~steps.ended)
        change = (jnp.mean(returns**2) - training.return_square) / (training.windows + 1)
        training = training._replace(return_square=training.return_square + change)
        scale = (
            jax.lax.rsqrt(training.return_square + 1e-12) if settings.normalise else jnp.ones(())
        )
        targets = jax.vmap(lambda own: targets_of(own, scale, settings))(windows)
        if settings.normalise:
            standard = jax.nn.standardize(targets.advantages, axis=(0, 1), epsilon=1e-8)
            targets = targets._replace(advantages=standard)
        orders = jnp.argsort(noise.uniform(seed, (settings.passes, settings.environments)))
        minibatches = orders.reshape(-1, self._blocks.count, self._blocks.size)
        training, losses = jax.lax.scan(
            lambda own, chosen: self._update(own, (windows, targets), chosen), training, minibatches
        )
        return training._replace(windows=training.windows + 1), losses

    def _update(
        self, training: Training, data: Any, chosen: Int[Array, "blocks size"]
    ) -> tuple[Training, Losses]:
        settings, agent = self.settings, training.agent
        left = 1 - training.windows / self.total_windows
        cooling = jnp.minimum(left / settings.cooldown, 1) if settings.cooldown else 1.0

        def loss(agent: Agent, block: Int[Array, " size"]) -> tuple[Scalar, Losses]:
            own = jax.tree.map(lambda leaf: leaf[block], data)
            each = jax.vmap(lambda *given: losses_of(agent, *given, settings))(*own)  # type: ignore[call-arg]
            losses = jax.tree.map(lambda values: values.sum() / chosen.size, each)
            return total(losses, settings.entropy * cooling), losses

        gradients, losses = self._blocks.total(
            jax.lax.map(
                lambda block: jax.grad(loss, has_aux=True)(agent, block), chosen[self._blocks.own()]
            )
        )
        parts, rates = (
            eqx.partition(gradients, agent.in_predictor()),
            (settings.predictor_rate, settings.learning_rate),
        )
        states = []
        for part, state, rate in zip(parts, training.optimizers, rates, strict=True):
            direction, state = self._optimizer.update(part, state)
            agent = eqx.apply_updates(agent, optax.tree.scale(-rate * cooling, direction))
            states.append(state)
        updated = training._replace(agent=agent, optimizers=(states[0], states[1]))
        skipped = training._replace(skipped=training.skipped + 1)
        return where(jnp.isfinite(optax.tree.norm(gradients)), updated, skipped), losses
