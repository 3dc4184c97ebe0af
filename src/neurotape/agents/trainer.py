"""PPO for an agent, with a second optimiser for what it learns without reward."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PyTree

from neurotape.agents.agent import Agent
from neurotape.agents.settings import Settings
from neurotape.rl import noise
from neurotape.rl.actions import Scalar
from neurotape.rl.objective import Targets
from neurotape.rl.ppo import Batch, Metrics, Minibatch, Ppo, Training, mean_gradient
from neurotape.rl.trajectory import Trajectory

_CONTRASTED_STEPS = 3  # of a window; at each, the environments' images are told apart


def prediction_loss(agent: Agent, trajectory: Trajectory, targets: Targets) -> Scalar:
    return agent.prediction_loss(trajectory.start, trajectory.steps, targets.returns)


class AgentTrainer(Ppo):
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, bootstrap=settings.timeouts == "bootstrap")

    def parts(self, agent: Agent) -> dict[str, PyTree]:
        return super().parts(agent) | {"predictor": agent.learned_by_prediction()}

    def update_rest(
        self, training: Training, batch: Batch, shuffled: Minibatch, seed: noise.Seed
    ) -> tuple[Training, Metrics]:
        settings, agent, seen = self.settings, training.agent, batch[0].steps.timestep.observation
        share = shuffled[: max(round(settings.predictor_share * settings.environments), 1)]
        gradients, loss = mean_gradient(
            lambda *terms: (prediction_loss(*terms),) * 2,
            agent,
            agent.learned_by_prediction(),
            batch,
            share,
        )

        def contrast(encoder: Any, number: Int[Array, ""]) -> Scalar:
            step_seed = noise.derive(seed, number)
            time = noise.derive(step_seed, 0)[0] % settings.window
            at_once = jax.tree.map(lambda leaf: leaf[:, time], seen)
            return encoder.contrast(at_once, noise.derive(step_seed, 1))

        if agent.encoder.signers:
            numbers, contrasts = jnp.arange(_CONTRASTED_STEPS), jax.vmap(contrast, (None, 0))
            signers = jax.grad(lambda encoder: contrasts(encoder, numbers).mean())(
                agent.encoder
            ).signers
            gradients = eqx.tree_at(lambda tree: tree.encoder.signers, gradients, signers)
        training = self.apply(training, "predictor", gradients, settings.predictor_rate)
        if statistics := agent.encoder.statistics:
            statistics = statistics.updated(jax.lax.collapse(seen.reals, 0, 2))
            training = eqx.tree_at(lambda tree: tree.agent.encoder.statistics, training, statistics)
        return training, {"predictor_loss": loss}
