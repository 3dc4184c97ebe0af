"""PPO (Schulman et al. 2017), or the plain policy gradient, on a trajectory of each environment."""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Int, PyTree

from neurotape import blocks
from neurotape.nn.soap import refresh, scale_by_soap
from neurotape.nn.trees import where
from neurotape.rl import noise
from neurotape.rl.actions import Scalar
from neurotape.rl.objective import (
    Losses,
    Targets,
    explained_variance,
    losses_of,
    targets_of,
)
from neurotape.rl.returns import discounted_returns
from neurotape.rl.settings import PpoSettings
from neurotape.rl.short_horizon import standardised, with_short_horizon
from neurotape.rl.trajectory import Trajectory

_CHUNK_UPDATES = 40
_TRACKING = 0.1  # the share of the critic's unit that each window sets
_MOST_CHUNKS = 2000  # each is a row of metrics

Minibatch = Int[Array, " minibatch"]  # of environments
Batch = tuple[Trajectory, Targets]  # environments are the first axis, and time the second
Metrics = dict[str, Scalar]


class Training(NamedTuple):
    agent: Any  # an ActorCritic
    optimizers: dict[str, optax.OptState]  # for each part of the agent
    windows: Int[Array, ""]
    return_square: Scalar  # the mean so far or of late, by whose root rewards are divided
    skipped: Int[Array, ""]  # updates whose gradient was not finite
    horizon_reached: Scalar  # from 0 to 1; it never falls, though a run be extended


def mean_gradient(
    loss: Callable[..., tuple[Scalar, Any]],
    agent: Any,
    trained: PyTree,
    batch: Batch,
    minibatch: Minibatch,
) -> Any:
    """Of one environment's loss, with the mean of whatever else that returns."""
    weights, fixed = eqx.partition(agent, trained)

    def of_block(weights: Any, block: Minibatch) -> Any:
        data = jax.tree.map(lambda leaf: leaf[block], batch)
        results = jax.vmap(lambda one: loss(eqx.combine(weights, fixed), *one))(data)
        return jax.tree.map(lambda values: values.sum(axis=0) / len(minibatch), results)

    gradient = jax.grad(of_block, has_aux=True)
    per_block = jax.lax.map(lambda block: gradient(weights, block), blocks.in_blocks(minibatch))
    return jax.tree.map(lambda leaf: leaf.sum(axis=0), per_block)


class Ppo:
    """A subclass may train more `parts` of its agent, in `update_rest`."""

    def __init__(self, settings: PpoSettings, *, bootstrap: bool = True, hold: int = 1) -> None:
        """`hold` is how many of the budget's steps each decision lasts."""
        self.settings, self.bootstrap = settings, bootstrap
        self.window_steps = settings.environments * settings.window * hold
        self.total_windows = -(-settings.steps // self.window_steps)
        limit, soap = settings.clip_norm, settings.optimizer == "soap"
        self._optimizer = optax.chain(
            optax.clip_by_global_norm(limit) if limit else optax.identity(),
            scale_by_soap(both_sides=False) if soap else optax.scale_by_adam(),
        )
        self._period = max(_CHUNK_UPDATES // (settings.passes * settings.minibatches), 1)
        self._begin, self._end = blocks.jit(self._prepared), blocks.jit(self._ended)
        self._one_pass = blocks.jit(self._passed)

    def parts(self, agent: Any) -> dict[str, PyTree]:
        """The weights that each optimiser trains."""
        return {"policy": agent.learned_by_reward()}

    def init(self, agent: Any) -> Training:
        parts, zero = self.parts(agent).items(), jnp.zeros((), int)
        states = {name: self._optimizer.init(eqx.filter(agent, part)) for name, part in parts}
        return Training(agent, states, zero, jnp.zeros(()), zero, jnp.zeros(()))

    def chunk_from(self, first: int) -> range:
        """The numbers of the windows that a learner advances by."""
        length = max(self._period, self.total_windows // _MOST_CHUNKS)
        return range(first, min(first + length, self.total_windows))

    def refreshed(self, training: Training, number: int) -> Training:
        """Ready for the window of this number."""
        due = number == 1 or (number and number % self._period == 0)
        return training._replace(optimizers=refresh(training.optimizers)) if due else training

    def row(self, training: Training, windows: list[Metrics]) -> dict[str, Any]:
        """A learner's metrics, after a chunk."""
        means = jax.tree.map(lambda *values: sum(values) / len(values), *jax.device_get(windows))
        done = int(training.windows)
        counts = {"step": done * self.window_steps, "skipped": training.skipped}
        return means | counts | {"done": done >= self.total_windows}

    def learn(
        self, training: Training, trajectories: Trajectory, seed: Any
    ) -> tuple[Training, Metrics]:
        return self.learn_in_two(training, trajectories, seed)[1]()

    def learn_in_two(
        self, training: Training, trajectories: Trajectory, seed: Any
    ) -> tuple[Training, Callable[[], tuple[Training, Metrics]]]:
        """The training after one pass over the window, and a function that does all the rest."""
        trajectories = jax.device_put(trajectories)
        training, targets, orders, explained = self._begin(training, trajectories, seed)
        batch = trajectories, targets
        halfway, first_losses = self._one_pass(training, batch, orders[0])

        def rest() -> tuple[Training, Metrics]:
            training, losses = halfway, [first_losses]
            for order in orders[1:]:
                training, more_losses = self._one_pass(training, batch, order)
                losses.append(more_losses)
            training, metrics = self._end(training, batch, orders[0], losses, seed)
            return training, metrics | {"explained_variance": explained}

        return halfway, rest

    def _prepared(
        self, training: Training, trajectories: Trajectory, seed: noise.Seed
    ) -> tuple[Training, Targets, list[Minibatch], Scalar]:
        """With the order of the environments in each pass, and the critic's explained variance."""
        settings = self.settings
        training, targets, values = self._targets(training, trajectories)
        if settings.lengthening:
            along = training.windows / (self.total_windows * settings.lengthening)
            training = training._replace(horizon_reached=along.clip(training.horizon_reached, 1))
            targets = with_short_horizon(targets, trajectories.steps, 1 - training.horizon_reached)
        if settings.normalise:
            targets = targets._replace(advantages=standardised(targets.advantages))
        draws = noise.uniform(noise.derive(seed, 0), (settings.passes, settings.environments))
        return (
            training,
            targets,
            list(jnp.argsort(draws)),
            explained_variance(values, targets.values),
        )

    def _passed(
        self, training: Training, batch: Batch, order: Minibatch
    ) -> tuple[Training, Losses]:
        return jax.lax.scan(
            lambda training, minibatch: self._update_actor_critic(training, batch, minibatch),
            training,
            order.reshape(self.settings.minibatches, -1),
        )

    def _ended(
        self,
        training: Training,
        batch: Batch,
        order: Minibatch,
        losses: list[Losses],
        seed: noise.Seed,
    ) -> tuple[Training, Metrics]:
        training, more = self.update_rest(training, batch, order, noise.derive(seed, 1))
        means = jax.tree.map(lambda *passes: jnp.mean(jnp.stack(passes)), *losses)
        return training._replace(windows=training.windows + 1), more | {
            "loss": means.policy + means.value + sum(more.values()),
            "entropy": means.entropy,
            "kl": means.kl,
            "clip_fraction": means.clip_fraction,
        }

    def _targets(
        self, training: Training, trajectories: Trajectory
    ) -> tuple[Training, Targets, Array]:
        """With the critic's values, in the same units."""
        settings, steps, share = self.settings, trajectories.steps, 1 / (training.windows + 1)
        horizons = settings.discount, settings.trace_decay

        def targets_at(scale: Any, trajectories: Trajectory) -> Targets:
            return jax.vmap(lambda one: targets_of(one, scale, *horizons, self.bootstrap))(
                trajectories
            )

        if settings.normalise and settings.track_scale:
            # The critic's unit is the root mean square of its recent targets.
            unit = jnp.sqrt(training.return_square)
            decisions = steps.decision._replace(value=steps.decision.value * unit)
            steps = steps._replace(decision=decisions, final_value=steps.final_value * unit)
            targets = targets_at(1.0, Trajectory(None, steps, trajectories.next_value * unit))
            unit += (jnp.sqrt(jnp.mean(targets.values**2)) + 1e-8 - unit) * jnp.maximum(
                share, _TRACKING
            )
            targets = jax.tree.map(lambda values: values / unit, targets)
            return training._replace(return_square=unit**2), targets, decisions.value / unit
        returns = jax.vmap(discounted_returns)(steps.reward, settings.discount * ~steps.ended)
        square = training.return_square + (jnp.mean(returns**2) - training.return_square) * share
        scale = jax.lax.rsqrt(square + 1e-12) if settings.normalise else 1.0
        return (
            training._replace(return_square=square),
            targets_at(scale, trajectories),
            steps.decision.value,
        )

    def _cooling(self, training: Training) -> Scalar | float:
        left, cooldown = 1 - training.windows / self.total_windows, self.settings.cooldown
        return jnp.minimum(left / cooldown, 1) if cooldown else 1.0

    def _update_actor_critic(
        self, training: Training, batch: Batch, minibatch: Minibatch
    ) -> tuple[Training, Losses]:
        left = 1 - training.windows / self.total_windows
        bonus = left if self.settings.barrier else self._cooling(training)

        def loss(agent: Any, trajectory: Trajectory, targets: Targets) -> tuple[Scalar, Losses]:
            losses = losses_of(agent, trajectory, targets, self.settings)
            return losses.total(self.settings, bonus), losses

        agent = training.agent
        gradients, losses = mean_gradient(loss, agent, agent.learned_by_reward(), batch, minibatch)
        return self.apply(training, "policy", gradients, self.settings.learning_rate), losses

    def update_rest(
        self, training: Training, batch: Batch, shuffled: Minibatch, seed: noise.Seed
    ) -> tuple[Training, Metrics]:
        """Once a window, after the policy's updates. With any further losses, by name."""
        return training, {}

    def apply(self, training: Training, part: str, gradients: PyTree, rate: float) -> Training:
        direction, state = self._optimizer.update(gradients, training.optimizers[part])
        if decay := self.settings.weight_decay:
            weights = eqx.filter(training.agent, self.parts(training.agent)[part])
            direction = optax.tree.add_scale(direction, decay, weights)
        step = optax.tree.scale(-rate * self._cooling(training), direction)
        agent = eqx.apply_updates(training.agent, step)
        updated = training._replace(agent=agent, optimizers=training.optimizers | {part: state})
        skipped = training._replace(skipped=training.skipped + 1)
        return where(jnp.isfinite(optax.tree.norm(gradients)), updated, skipped)
