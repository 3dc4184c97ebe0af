"""From settings to a cell and its optimiser."""

from typing import Any

import jax
import optax
from jaxtyping import PRNGKeyArray, PyTree

from neurotape.memory.append import AppendMemory
from neurotape.memory.dnc import DncMemory
from neurotape.memory.interface import Memory
from neurotape.memory.ntm import NtmMemory
from neurotape.nn.cell import Cell
from neurotape.nn.soap import scale_by_soap
from neurotape.nn.user_cell import MakeCell, UserCell
from neurotape.sequences.settings import Settings
from neurotape.sequences.tasks.task import Task

_WARM_UP = 50  # updates


def make_memory(model: str, settings: Settings) -> Memory | None:
    sizes = (settings.width, settings.read_heads)
    if model == "ntm":
        return NtmMemory(*sizes, settings.write_heads, settings.strength_scale, settings.norm_floor)
    if model == "dnc":
        return DncMemory(
            *sizes,
            masking=settings.masking,
            deallocation=settings.deallocation,
            link_sharpening=settings.link_sharpening,
            allocation=settings.allocation,
            strength_scale=settings.strength_scale,
            norm_floor=settings.norm_floor,
        )
    return AppendMemory(*sizes) if model == "append" else None


def make_cell(
    model: str, task: Task, settings: Settings, user_cell: MakeCell | None, key: PRNGKeyArray
) -> Cell:
    controllers: dict[str, Any] = {"gru": "gru", "cell": user_cell}
    return Cell(
        task.inputs,
        task.outputs,
        make_memory(model, settings),
        controller=controllers.get(model, settings.controller),
        units=settings.units,
        layers=settings.layers,
        shortcuts=settings.shortcuts,
        gate_biases=settings.gate_biases,
        key=key,
    )


def learned(cell: Cell) -> PyTree:
    """For each array, whether it is a weight, and not a buffer of a user's cell."""
    buffers = cell.controller.buffers if isinstance(cell.controller, UserCell) else []
    return jax.tree.map(lambda leaf: all(leaf is not buffer for buffer in buffers), cell)


def make_optimizer(settings: Settings) -> optax.GradientTransformation:
    falling = round(settings.cooldown * settings.steps)
    cooling = optax.linear_schedule(1, 0, falling, settings.steps - falling)
    warming = optax.linear_schedule(1 / _WARM_UP, 1, _WARM_UP)
    scaling = {
        "soap": optax.chain(scale_by_soap(), optax.scale_by_schedule(warming)),
        "adam": optax.scale_by_adam(),
        # Graves (2013), equations 38 to 41, which both papers cite.
        "rmsprop": optax.chain(optax.scale_by_stddev(0.95, eps=1e-4), optax.trace(0.9)),
    }
    return optax.chain(
        optax.clip(settings.clip_value) if settings.clip_value else optax.identity(),
        optax.clip_by_global_norm(settings.clip_norm) if settings.clip_norm else optax.identity(),
        scaling[settings.optimizer],
        optax.add_decayed_weights(settings.weight_decay, learned),
        optax.scale_by_learning_rate(lambda step: settings.learning_rate * cooling(step)),
    )
