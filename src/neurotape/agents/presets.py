"""An agent's settings: those of presets.toml, and the sizes that follow from its task."""

from collections.abc import Mapping
from typing import Any

from neurotape.agents.settings import MODELS, FirstPersonSettings, GameSettings
from neurotape.errors import UserError
from neurotape.models import Values
from neurotape.options import names_of
from neurotape.rl import settings as ppo
from neurotape.worlds.first_person.catalogue import TASKS as FIRST_PERSON
from neurotape.worlds.settings import EnvironmentSettings

GAME = "memory-game"
_OF_WORLD = {GAME: GameSettings, "first-person": FirstPersonSettings, "own": EnvironmentSettings}


def resolve(model: str, task: str, preset: str, chosen: Mapping[str, Any]) -> Values:
    world = task if task == GAME else "first-person" if task in FIRST_PERSON else "own"

    def derived(values: Values) -> Values:
        sizes: Values = ppo.fitting_minibatches(values)
        if world == GAME:
            moves = values["cards"] * 3 // 2
            sizes |= {"window": moves, "rows": moves}
            sizes |= (
                {"rows": max(40, moves), "return_weight": 1 / moves} if preset == "paper" else {}
            )
        elif world == "first-person" and preset == "default":
            sizes["image_size"] = 8 * -(-values["view"] // 16)  # half of it
        return sizes

    values = MODELS[model].resolve(
        preset, chosen, derived=derived, world=world, task=task if world != "own" else None
    )
    for other, group in _OF_WORLD.items():
        for name in names_of(group):
            if other != world and chosen.get(name) is not None:
                where = {GAME: GAME, "first-person": "the first-person tasks"}.get(other)
                raise UserError(
                    f"{name} is a setting of {where or 'your own environment'}; leave it out"
                )
    ppo.check(values, chosen)
    if values.get("reward_recall") and not values["shortcuts"]:
        raise UserError(
            "reward_recall needs the rewards that shortcuts stores; use both or neither"
        )
    return values
