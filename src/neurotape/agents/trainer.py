"""Learning from one window of every environment: passes, minibatches, and two optimisers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Int, PyTree

from neurotape import blocks
from neurotape.agents.acting import Trajectory
from neurotape.agents.agent import Agent, where
from neurotape.agents.collectors import in_blocks
from neurotape.agents.objective import (
    Losses,
    Targets,
    losses_of,
    prediction_loss,
    targets_of,
    total,
)
from neurotape.agents.settings import Settings
from neurotape.nn.soap import refresh, scale_by_soap
from neurotape.rl import noise
from neurotape.rl.actions import Scalar
from neurotape.rl.returns import discounted_returns

_CONTRASTED_STEPS = 3  # of a window; at each, the environments' images are told apart
_REFRESH_UPDATES = 40  # between refreshes of SOAP's eigenbases
_MOST_CHUNKS = 2000  # each is a row of metrics

Chosen = Int[Array, " chosen"]  # environments


class Training(NamedTuple):
    agent: Agent
    optimizers: dict[str, optax.OptState]  # the policy's, and the predictor's
    windows: Int[Array, ""]
    return_square: Scalar  # the mean so far, by whose root rewards are divided
    skipped: Int[Array, ""]  # updates whose gradient was not finite


def _parts(agent: Agent) -> dict[str, PyTree]:
    return {"policy": agent.learned_by_reward(), "predictor": agent.learned_by_prediction()}


def _mean_gradient(
    loss: Callable[..., tuple[Scalar, Any]], agent: Agent, part: str, data: Any, chosen: Chosen
) -> Any:
    """Of one environment's loss, with the mean of whatever else that returns."""
    trained, fixed = eqx.partition(agent, _parts(agent)[part])

    def of_block(trained: Agent, block: Chosen) -> Any:
        own = jax.tree.map(lambda leaf: leaf[block], data)
        each = jax.vmap(lambda given: loss(eqx.combine(trained, fixed), *given))(own)
        return jax.tree.map(lambda values: values.sum() / len(chosen), each)

    gradient = jax.grad(of_block, has_aux=True)
    per_block = jax.lax.map(lambda block: gradient(trained, block), in_blocks(chosen))
    return jax.tree.map(lambda leaf: leaf.sum(axis=0), per_block)


class Trainer:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.total_windows = -(-settings.steps // (settings.environments * settings.window))
        limit, soap = settings.clip_norm, settings.optimizer == "soap"
        self._optimizer = optax.chain(
            optax.clip_by_global_norm(limit) if limit else optax.identity(),
            scale_by_soap(both_sides=False) if soap else optax.scale_by_adam(),
        )
        self._period = max(_REFRESH_UPDATES // (settings.passes * settings.minibatches), 1)
        self.learn = blocks.jit(self._learn)

    def init(self, agent: Agent) -> Training:
        parts, zero = _parts(agent).items(), jnp.zeros((), int)
        states = {name: self._optimizer.init(eqx.filter(agent, own)) for name, own in parts}
        return Training(agent, states, zero, jnp.zeros(()), zero)

    def chunk_from(self, first: int) -> range:
        """The numbers of the windows that a learner advances by."""
        length = max(self._period, self.total_windows // _MOST_CHUNKS)
        return range(first, min(first + length, self.total_windows))

    def refreshed(self, training: Training, number: int) -> Training:
        """Ready for the window of this number."""
        due = number == 1 or (number and number % self._period == 0)
        return training._replace(optimizers=refresh(training.optimizers)) if due else training

    def _learn(
        self, training: Training, windows: Trajectory, seed: noise.Seed
    ) -> tuple[Training, Losses, Scalar]:
        """With each policy update's losses, and the predictor's."""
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
        draws = noise.uniform(noise.derive(seed, 0), (settings.passes, settings.environments))
        orders, data = jnp.argsort(draws), (windows, targets)
        training, losses = jax.lax.scan(
            lambda own, chosen: self._teach_policy(own, data, chosen),
            training,
            orders.reshape(settings.passes * settings.minibatches, -1),
        )
        share = orders[0, : max(round(settings.predictor_share * settings.environments), 1)]
        training, predicted = self._teach_predictor(training, data, share, noise.derive(seed, 1))
        return training._replace(windows=training.windows + 1), losses, predicted

    def _cooling(self, training: Training) -> Scalar | float:
        left, cooldown = 1 - training.windows / self.total_windows, self.settings.cooldown
        return jnp.minimum(left / cooldown, 1) if cooldown else 1.0

    def _teach_policy(
        self, training: Training, data: Any, chosen: Chosen
    ) -> tuple[Training, Losses]:
        def loss(agent: Agent, window: Trajectory, targets: Targets) -> tuple[Scalar, Losses]:
            losses = losses_of(agent, window, targets, self.settings)
            return total(losses, self.settings.entropy * self._cooling(training)), losses

        gradients, losses = _mean_gradient(loss, training.agent, "policy", data, chosen)
        return self._updated(training, "policy", gradients, self.settings.learning_rate), losses

    def _teach_predictor(
        self, training: Training, data: Any, chosen: Chosen, seed: noise.Seed
    ) -> tuple[Training, Scalar]:
        agent, seen = training.agent, data[0].steps.timestep.observation
        gradients, loss = _mean_gradient(
            lambda *given: (prediction_loss(*given),) * 2, agent, "predictor", data, chosen
        )

        def contrast(encoder: Any, number: Int[Array, ""]) -> Scalar:
            own = noise.derive(seed, number)
            time = noise.derive(own, 0)[0] % self.settings.window
            at_once = jax.tree.map(lambda leaf: leaf[:, time], seen)
            return encoder.contrast(at_once, noise.derive(own, 1))

        if agent.encoder.signers:
            numbers, each = jnp.arange(_CONTRASTED_STEPS), jax.vmap(contrast, (None, 0))
            signers = jax.grad(lambda own: each(own, numbers).mean())(agent.encoder).signers
            gradients = eqx.tree_at(lambda own: own.encoder.signers, gradients, signers)
        return self._updated(training, "predictor", gradients, self.settings.predictor_rate), loss

    def _updated(self, training: Training, part: str, gradients: Agent, rate: float) -> Training:
        direction, state = self._optimizer.update(gradients, training.optimizers[part])
        step = optax.tree.scale(-rate * self._cooling(training), direction)
        agent = eqx.apply_updates(training.agent, step)
        updated = training._replace(agent=agent, optimizers=training.optimizers | {part: state})
        skipped = training._replace(skipped=training.skipped + 1)
        return where(jnp.isfinite(optax.tree.norm(gradients)), updated, skipped)
