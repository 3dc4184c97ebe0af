"""One epoch of NVM-SPG or NVM-PPO (Lin 2020, §2.3.4 and Algorithm 3.1)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from neurotape.blocks import Blocks
from neurotape.nvm import objective
from neurotape.nvm.codec import Codes, layer_codes
from neurotape.nvm.controller import Cell, Controller, HiddenLog
from neurotape.nvm.engine import Engine, controller_inputs
from neurotape.nvm.episodes import Episodes
from neurotape.nvm.machine import Layout
from neurotape.nvm.neural import NeuralEngine
from neurotape.nvm.objective import Credit, Totals
from neurotape.nvm.rewards import Marks, mark, rewards
from neurotape.nvm.rollout import Rollout, roll_out
from neurotape.nvm.settings import Settings
from neurotape.nvm.symbolic import SymbolicEngine
from neurotape.rl import noise

ENTROPY_ENDS = 5 / 6

Draw = Callable[[Float[Array, " inputs"]], Episodes]  # uniform numbers to training inputs


class Variation(NamedTuple):
    """Narrows a machine and changes its schedule, at no cost in compilation."""

    gains: Float[Array, " senses"]  # 0 hides a sense
    objections: Float[Array, "readouts features"]  # see `roll_out`
    epochs: Int[Array, ""]
    entropy: Float[Array, ""]


class Training(NamedTuple):
    controller: Controller
    optimiser: optax.OptState
    codes: dict[str, Codes]
    seed: noise.Seed
    epoch: Int[Array, ""]
    variation: Variation | None = None


class Progress(NamedTuple):
    """Means over an epoch's sampled episodes."""

    success: Float[Array, ""]
    reward: Float[Array, ""]
    loss: Float[Array, ""]


class Batch(NamedTuple):
    """An epoch's episodes, stacked by block."""

    rollouts: Rollout
    earned: Credit
    hidden: Float[Array, "blocks ticks hidden episodes"]
    totals: Totals


@dataclass(frozen=True)
class Trainer:
    settings: Settings
    layout: Layout
    ticks: int
    devices: int = 1

    @property
    def blocks(self) -> Blocks:
        return Blocks.plan(self.settings.episodes, self.settings.episodes_per_input, self.devices)

    @property
    def optimiser(self) -> optax.GradientTransformation:
        settings = self.settings
        return optax.chain(
            optax.clip_by_global_norm(settings.clip_norm)
            if settings.clip_norm
            else optax.identity(),
            optax.scale_by_adam() if settings.optimizer == "adam" else optax.identity(),
            optax.add_decayed_weights(settings.weight_decay),
        )

    def engine(self, codes: dict[str, Codes]) -> Engine:
        if self.settings.engine == "symbolic":
            return SymbolicEngine(self.layout, codes)
        return NeuralEngine(self.layout, codes, self.settings.codes == "orthogonal")

    def init(self, key: PRNGKeyArray) -> Training:
        settings = self.settings
        code_key, controller_key, key = jax.random.split(key, 3)
        codes = layer_codes(self.layout, settings.codes, settings.neurons, code_key)
        controller = Controller(
            controller_inputs(self.layout, codes),
            settings.hidden,
            sum(gate.logits for gate in self.layout.machine.gates)
            + (settings.baseline == "critic"),
            activation=settings.activation,
            input_scale=settings.input_scale,
            recurrent=settings.recurrent,
            key=controller_key,
        )
        optimiser = self.optimiser.init(controller)
        return Training(controller, optimiser, codes, jax.random.key_data(key), jnp.int32(0))

    def cell(self, controller: Controller, engine: Engine, variation: Variation | None) -> Cell:
        if variation is None:
            return controller.cell(engine.basis())
        widths = np.array([self.layout.readings(sense) for sense in self.layout.machine.senses])
        return controller.cell(engine.basis() * jnp.repeat(variation.gains, widths)[None])

    def mark(self, rollout: Rollout, episodes: Episodes) -> Marks:
        return mark(rollout.outputs, rollout.halts, episodes, must_halt=self.layout.machine.halts)

    def train(
        self, training: Training, draw: Draw, epochs: Int[Array, ""]
    ) -> tuple[Training, Progress]:
        """Run some epochs, and report their means. Call it inside `blocks.compile`."""
        engine = self.engine(training.codes)

        def one(_: Array, carry: tuple[Training, Array, Progress]) -> tuple:
            training, hidden, summed = carry
            batch, progress = self.sample(training, engine, draw, hidden)
            training, loss = self._learn(training, engine, batch)
            summed = jax.tree.map(jnp.add, summed, progress._replace(loss=loss))
            return training, batch.hidden, summed

        shape = (len(self.blocks.own()), self.ticks, self.settings.hidden, self.blocks.size)
        start = (training, jnp.zeros(shape), Progress(*jnp.zeros(3)))
        training, _, summed = jax.lax.fori_loop(0, epochs, one, start)
        return training, jax.tree.map(lambda total: total / jnp.maximum(epochs, 1), summed)

    def sample(
        self, training: Training, engine: Engine, draw: Draw, hidden: Array
    ) -> tuple[Batch, Progress]:
        settings, blocks, repeats = self.settings, self.blocks, self.settings.episodes_per_input
        variation = training.variation
        cell = self.cell(training.controller, engine, variation)
        visible = (
            variation.gains > 0 if variation else jnp.ones(len(self.layout.machine.senses), bool)
        )
        epoch_seed = noise.derive(training.seed, training.epoch)

        def block(hidden: Array, numbers: tuple[Array, Array]) -> tuple[Array, tuple]:
            place, seed = numbers[0], noise.derive(epoch_seed, numbers[1])
            inputs = draw(noise.uniform(noise.derive(seed, 0), (blocks.size // repeats,)))
            episodes = jax.tree.map(lambda field: jnp.tile(field, repeats), inputs)
            rollout, log = roll_out(
                engine,
                cell,
                episodes,
                self.ticks,
                noise.derive(seed, 1),
                HiddenLog(hidden, place),
                visible if settings.consistent else None,
                variation.objections if variation else None,
            )
            marks = self.mark(rollout, episodes)
            paid, live = rewards(settings.reward, marks, episodes)
            readouts = _rows(rollout.readouts)
            earned = objective.credit(
                settings, paid, live & rollout.decisions(), values=readouts[-1]
            )
            totals = objective.totals(settings, self.layout.machine, earned, readouts)
            progress = Progress(marks.success.sum(dtype=float), paid.sum(), jnp.zeros(()))
            return log.states, (rollout, earned, (totals, progress))

        numbers = (jnp.arange(len(hidden)), blocks.own())
        hidden, (rollouts, earned, sums) = jax.lax.scan(block, hidden, numbers)
        totals, progress = blocks.total(sums)
        means = jax.tree.map(lambda total: total / settings.episodes, progress)
        return Batch(rollouts, earned, hidden, totals), means

    def _learn(
        self, training: Training, engine: Engine, batch: Batch
    ) -> tuple[Training, Float[Array, ""]]:
        settings, variation = self.settings, training.variation
        schedule = variation or settings
        elapsed = training.epoch / schedule.epochs
        entropy_weight = schedule.entropy * jnp.maximum(1 - elapsed / ENTROPY_ENDS, 0)
        rate = settings.learning_rate * (1 - (1 - settings.final_rate) * elapsed)

        def one_pass(training: Training, first: bool) -> tuple[Training, Array]:
            controller = training.controller
            cell, unfold = jax.vjp(lambda model: self.cell(model, engine, variation), controller)
            loss, gradient = self.gradient(cell, batch, entropy_weight, first_pass=first)
            steps, optimiser = self.optimiser.update(
                *unfold(gradient), training.optimiser, controller
            )
            controller = jax.tree.map(lambda old, step: old - rate * step, controller, steps)
            return training._replace(controller=controller, optimiser=optimiser), loss

        training, loss = one_pass(training, first=True)
        if settings.algo == "ppo":
            training, _ = jax.lax.scan(
                lambda carry, _: one_pass(carry, first=False), training, length=settings.passes - 1
            )
        return training._replace(epoch=training.epoch + 1), loss

    def gradient(
        self, cell: Cell, batch: Batch, entropy_weight: Float[Array, ""], *, first_pass: bool
    ) -> tuple[Float[Array, ""], Cell]:
        settings = self.settings
        stored = not first_pass and not settings.replay

        def block(episodes: tuple[Array, Rollout, Credit]) -> tuple[Array, Cell]:
            place, rollout, earned = episodes
            log, readouts = HiddenLog(batch.hidden, place), rollout.readouts
            if stored:
                readouts = jax.lax.map(lambda t: cell.read_out(log.read(t)), jnp.arange(self.ticks))
            elif not first_pass:
                log, readouts = cell.replay(rollout.features)
            loss, by_readout = jax.value_and_grad(objective.loss)(
                _rows(readouts),
                settings,
                self.layout.machine,
                rollout.choices,
                _rows(rollout.readouts),
                earned,
                batch.totals,
                entropy_weight,
            )
            gradient = cell.backpropagate(rollout.features, log, _stack(by_readout))
            return loss, gradient.readouts_only() if stored else gradient

        places = jnp.arange(len(batch.hidden))
        return self.blocks.total(jax.lax.map(block, (places, batch.rollouts, batch.earned)))


def _stack(rows: list[Float[Array, "ticks episodes"]]) -> Float[Array, "readouts ticks episodes"]:
    """jnp.stack would fuse the whole loss into a concatenation, which XLA does not vectorise."""
    stacked = jnp.zeros((len(rows), *rows[0].shape))
    for index, row in enumerate(rows):
        stacked = jax.lax.dynamic_update_index_in_dim(stacked, row, index, axis=0)
    return stacked


def _rows(
    readouts: Float[Array, "ticks readouts episodes"],
) -> list[Float[Array, "ticks episodes"]]:
    return list(jnp.unstack(readouts, axis=1))
