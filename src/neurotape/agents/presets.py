"""Settings by agent and task: ours, and the paper's."""

import re
from collections.abc import Mapping
from typing import Any

from neurotape import options
from neurotape.agents.settings import FIRST_PERSON, Settings, names_for
from neurotape.errors import UserError, unknown

Values = dict[str, Any]

GAME = "memory-game"
_ONLY_IN = {"cards": (GAME,), "glyphs": (GAME,), "size": FIRST_PERSON, "view": FIRST_PERSON}

_OURS: Values = {
    "vision": "dense",
    "image_size": 32,
    "embedding": 64,
    "signature": 24,
    "units": 64,
    "layers": 1,
    "long_memory": True,
    "head_units": 64,
    "shortcuts": True,
    "rows": 64,
    "width": 32,
    "recognition": True,
    "order_reads": True,
    "predictor_heads": 1,
    "retroactive": False,
    "store_mean": True,
    "own_critic": True,
    "return_weight": 1.0,
    "action_weight": 5.0,
    "observation_weight": 4.0,
    "predictor_share": 0.25,
    "predictor_rate": 0.002,
    "steps": 1_000_000,
    "environments": 64,
    "window": 32,
    "algo": "ppo",
    "passes": 2,
    "minibatches": 2,
    "discount": 0.99,
    "trace_decay": 0.9,
    "normalise": True,
    "optimizer": "soap",
    "learning_rate": 0.002,
    "cooldown": 0.5,
    "clip_norm": 1.0,
}
# For budgets of millions of steps: more experience, each used once.
_LONG: Values = {"environments": 128, "passes": 1, "learning_rate": 0.003, "cooldown": 1.0}
_LONG |= {"steps": 3_000_000}
_OUR_GAME: Values = _LONG | {
    "image_size": 16,
    "embedding": 48,
    "units": 48,
    "head_units": 48,
    "width": 16,
    "predictor_share": 0.125,
    "predictor_rate": 0.003,
    "discount": 0.95,
    "trace_decay": 0.7,
    "entropy": 0.02,
}
# POPGym's card games pay for each action at once.
_CARD_GAMES = re.compile("popgym-(RepeatPrevious|Autoencode|Concentration)")
_OUR_CARD_GAMES: Values = _LONG | {
    "rows": 104,
    "width": 8,
    "recognition": False,
    "discount": 0.5,
    "trace_decay": 0.5,
    "entropy": 0.03,
}
_OUR_FIRST_PERSON: Values = _LONG | {
    "size": "small",
    "view": 32,
    "signature": 8,
    "signature_of": "hues",
    "order_reads": False,
    "rows": 96,
    "chroma": True,
    "products": True,
    "return_weight": 100.0,
    "observation_weight": 12.0,
    "predictor_rate": 0.003,
    "environments": 64,
    "window": 20,
    "discount": 0.9,
    "trace_decay": 0.8,
    "entropy": 0.08,
}
_OURS_BY_TASK: dict[str, Values] = {
    "goal-maze": {"steps": 10_000_000},
    # A first taste pays only when the object comes back.
    "reward-valuation": {"steps": 6_000_000, "discount": 0.97, "trace_decay": 0.7},
}
# Steps are a quarter as long, and episodes many times longer.
_OUR_PAPER_SIZE: Values = {"rows": 1350, "discount": 0.975, "trace_decay": 0.95, "steps": 10**8}
_PAPER_GAME: Values = {"image_size": 32, "width": 100, "retroactive": False, "steps": 600_000_000}
_PAPER_GAME |= {"discount": 1.0, "trace_decay": 0.8}


def resolve(model: str, task: str, preset: str, chosen: Mapping[str, Any]) -> Values:
    """The agent's settings, with `chosen` on top."""
    if preset not in ("default", "paper"):
        raise unknown("preset", str(preset), ["default", "paper"])
    chosen, names = options.check(Settings, chosen), names_for(model)
    for name in chosen.keys() - names:
        raise UserError(f"{name} does not apply to the model {model}; leave it out")
    base = dict(_OURS) if preset == "default" else {}
    if preset == "default":
        base |= {"strength_scale": 10.0} if model == "rl-dnc" else {}
        base |= _OUR_CARD_GAMES if _CARD_GAMES.search(task) else {}
    if task == GAME:
        moves = chosen.get("cards", Settings.cards) * 3 // 2
        ours = _OUR_GAME | {"rows": moves}
        paper = _PAPER_GAME | {"rows": max(40, moves), "return_weight": 1 / moves}
        base |= {"window": moves} | (ours if preset == "default" else paper)
    elif task in FIRST_PERSON and preset == "default":
        base |= _OUR_FIRST_PERSON | _OURS_BY_TASK.get(task, {})
        base |= _OUR_PAPER_SIZE if chosen.get("size") == "paper" else {}
        base["image_size"] = 8 * -(-chosen.get("view", base["view"]) // 16)  # half of it
        base["reward_recall"] = chosen.get("shortcuts", True)
    if task in FIRST_PERSON or "popgym-" in task:
        base["timeouts"] = "terminal"  # their deadlines are part of their games
    for name, tasks in _ONLY_IN.items():
        if name in chosen and task not in tasks:
            where = GAME if GAME in tasks else "the first-person tasks"
            raise UserError(f"{name} is a setting of {where}; leave it out")
    if chosen.get("read_as") and task in (GAME, *FIRST_PERSON):
        raise UserError("read_as is a setting of Gymnasium tasks; leave it out")
    if chosen.get("environments", 0) % 2:
        base["minibatches"] = 1
    if chosen.get("algo") == "pg":
        base |= {"passes": 1, "minibatches": 1}  # without PPO's ratio, data is good for one update
    settings = Settings(**base | chosen)
    if "clip" in chosen and settings.algo != "ppo":
        raise UserError("clip is PPO's; leave it out, or give --algo ppo")
    if settings.reward_recall and "reward_recall" in names and not settings.shortcuts:
        raise UserError(
            "reward_recall needs the rewards that shortcuts stores; use both or neither"
        )
    if settings.environments % settings.minibatches:
        raise UserError(
            f"{settings.environments} environments do not split into {settings.minibatches} "
            "minibatches; change one of them"
        )
    return {name: getattr(settings, name) for name in names}
