"""From a user's request to the spec of an agent's run, and from a spec back to its learner."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import msgspec
from jaxtyping import PRNGKeyArray

from neurotape import user_code
from neurotape.agents.agent import Agent
from neurotape.agents.baselines import Baseline
from neurotape.agents.gated import GatedAgent
from neurotape.agents.gated_merlin import GatedMerlin
from neurotape.agents.learner import AgentLearner
from neurotape.agents.merlin import Merlin
from neurotape.agents.networks import make_gru, make_lstm
from neurotape.agents.settings import MODELS, GatedSettings, ReadSettings, Settings
from neurotape.agents.tasks.environment import EnvironmentKind
from neurotape.agents.tasks.first_person import FirstPersonKind
from neurotape.agents.tasks.kind import TaskKind, TaskRecord
from neurotape.agents.tasks.memory_game import GAME, GameKind
from neurotape.errors import UserError, unknown
from neurotape.models import Values
from neurotape.nn.user_cell import UserCell, is_cell
from neurotape.options import names_of
from neurotape.rl import settings as ppo
from neurotape.rl.spaces import Spaces
from neurotape.runs.spec import Spec
from neurotape.user_code import UserCode
from neurotape.worlds import survey
from neurotape.worlds.first_person.catalogue import TASKS as FIRST_PERSON
from neurotape.worlds.settings import is_environment
from neurotape.worlds.source import Source

_BUILT_IN: dict[str, TaskKind] = {
    GAME: GameKind(),
    **dict.fromkeys(FIRST_PERSON, FirstPersonKind()),
}
_ENVIRONMENT = EnvironmentKind()
_ONLY_UNGATED = ("shortcuts", "products", "strength_scale", *names_of(ReadSettings))
_ONLY_GATED = tuple(name for name in names_of(GatedSettings) if name != "gated")
_GATED_MERLIN = {"retroactive": False, "store_mean": True, "own_critic": True}
_MOST_BYTES = 16e9


def kind_of(task: Any) -> TaskKind:
    if is_environment(task):
        return _ENVIRONMENT
    if str(task) not in _BUILT_IN:
        raise unknown("task", str(task), [*_BUILT_IN, "gym:ID", f"gym:{task}"])
    return _BUILT_IN[str(task)]


def refuse_others(kind: TaskKind, chosen: Mapping[str, Any]) -> None:
    for other in {*_BUILT_IN.values(), _ENVIRONMENT} - {kind}:
        for name in names_of(other.settings):
            if chosen.get(name) is not None:
                raise UserError(f"{name} is a setting of {other.about}; leave it out")


def resolve(model: str, task: str, preset: str, chosen: Mapping[str, Any]) -> Values:
    kind = kind_of(task)
    refuse_others(kind, chosen)
    ungated = _ONLY_UNGATED + ("layers",) * (model in ("rl-mem", "merlin"))
    values = MODELS[model].resolve(
        preset,
        chosen,
        derived=lambda values: ppo.fitting_minibatches(values) | kind.sizes(values, preset),
        world=kind.world,
        task=task if task in _BUILT_IN else None,
        asks_ungated=any(name in chosen for name in ungated),
    )
    ppo.check(values, chosen)
    if values.get("reward_recall") and not values["shortcuts"]:
        raise UserError(
            "reward_recall needs the rewards that shortcuts stores; use both or neither"
        )
    if model in ("rl-gru", "rl-cell") and not values["gated"]:
        raise UserError(f"{model} has only the gated architecture; leave out --no-gated")
    if values["vision"] == "patches" and (values["chroma"] or not values.get("gated")):
        raise UserError("patches need --gated and --no-chroma; give those, or --vision dense")
    for name, value in _GATED_MERLIN.items():
        if values.get("gated") and chosen.get(name, value) != value:
            raise UserError(f"to change {name}, give --no-gated")
    idle = ungated if values.get("gated") else _ONLY_GATED
    for name in [name for name in idle if chosen.get(name) not in (None, getattr(Settings, name))]:
        raise UserError(
            f"{name} needs --{'no-' * values['gated']}gated; give that, or leave it out"
        )
    if "cell" in values and not values["cell"]:
        raise UserError(f"{model} needs your cell; give --cell module:Class, or cell= in Python")
    return values


def plan(
    model: str, task: Any, preset: str, seeds: Sequence[int], chosen: Mapping[str, Any]
) -> tuple[Spec, str]:
    """The spec, and a line that says what was read and what will learn it."""
    kind, chosen, objects = kind_of(task), dict(chosen), dict[str, Any]()
    if kind is _ENVIRONMENT:
        source = Source.requested(task, chosen.get("env_kwargs"), chosen.get("wrapper"))
        task, chosen, objects = source.name, chosen | source.settings, dict(source.code.objects)
    if chosen.get("cell") is not None:
        chosen["cell"], objects["cell"] = user_code.named(chosen["cell"], is_cell)
    values = resolve(model, task := str(task), preset, chosen)
    spec = Spec(model, task, preset, tuple(seeds), values, code=UserCode.of(**objects))
    record, read, called_for = kind.survey(spec, chosen)
    values = resolve(model, task, preset, called_for | chosen)
    spec = replace(spec, settings=values, task_data=msgspec.json.encode(record).decode())
    learner = build(spec)
    _check_size(learner)
    weights = sum(leaf.size for leaf in jax.tree.leaves(learner.agent_shape))
    said = [f"{weights:,} weights"] + ["views as patches"] * (values["vision"] == "patches")
    if values.get("gated") and learner.agent_shape.span:
        said.append(f"a memory of the last {values['rows']:,} steps")
    return spec, f"{task}: {read}.\n{model}: {'; '.join(said)}; {learner.total_steps:,} steps."


def continued(spec: Spec, earlier: Spec) -> Spec:
    """Weights make sense only with the scales and codes that they were trained on."""
    record, layout = spec.task_as(TaskRecord), earlier.task_as(TaskRecord).layout
    if kind_of(spec.task) is _ENVIRONMENT:
        record = replace(record, layout=survey.transferred(layout, Source.of(spec)))
    trained_on = sorted({*record.trained_on, *earlier.task_as(TaskRecord).trained_on})
    record = replace(record, trained_on=tuple(trained_on))
    return replace(spec, task_data=msgspec.json.encode(record).decode())


def _check_size(learner: AgentLearner) -> None:
    """A replay keeps a few copies of the agent's state for each step of a block of environments."""
    settings, state = (
        learner.settings,
        jax.eval_shape(lambda agent: agent.initial_state(), learner.agent_shape),
    )
    per_step = (
        12 * sum(leaf.size for leaf in jax.tree.leaves(state)) * min(settings.environments, 64)
    )
    views = (*learner.task.spaces.images, *learner.agent_shape.encoder.fields * 3)
    seen = 4 * sum(map(math.prod, views)) * settings.environments
    if settings.gated and (rows := learner.agent_shape.span):  # of rows, only scores are kept
        of_policy = getattr(state, "policy", state)  # MERLIN's state holds its predictor's too
        slots = sum(leaf.size for leaf in jax.tree.leaves(of_policy._replace(core=None)))
        per_step = (16 * settings.policy_heads * rows + 12 * slots) * min(settings.environments, 64)
    if (needed := (per_step + seen) * settings.window) > _MOST_BYTES:
        raise UserError(
            f"a window would need about {needed / 1e9:.0f} GB, past the limit of "
            f"{_MOST_BYTES / 1e9:.0f}; lower --window, --rows or --environments"
        )


def make_agent(
    model: str, spaces: Spaces, settings: Settings, key: PRNGKeyArray, cell: Any = None
) -> Agent:
    if model == "merlin":
        return (GatedMerlin if settings.gated else Merlin)(spaces, settings, key)
    if not settings.gated:
        return Baseline(model, spaces, settings, key)
    cells: dict[str, Any] = {
        "rl-mem": None,
        "rl-lstm": lambda inputs, _, key: make_lstm(inputs, settings, key),
        "rl-gru": partial(make_gru, settings),
        "rl-cell": partial(UserCell, cell),
    }
    return GatedAgent(cells[model], spaces, settings, key)


def build(spec: Spec) -> AgentLearner:
    settings, task = spec.settings_as(Settings), kind_of(spec.task).build(spec)
    cell = settings.cell and spec.code.found(settings.cell, "cell", is_cell)
    learner = AgentLearner(
        partial(make_agent, spec.model, task.spaces, settings, cell=cell), task, settings
    )
    learner.metadata["layout"] = msgspec.json.encode(spec.task_as(TaskRecord).layout).decode()
    return learner
