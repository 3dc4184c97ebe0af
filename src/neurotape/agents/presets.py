"""Settings by agent and task: ours, and the paper's."""

from collections.abc import Mapping
from typing import Any

from neurotape import options
from neurotape.agents.settings import Settings, names_for
from neurotape.errors import UserError, unknown

Values = dict[str, Any]

GAME = "memory-game"

_OURS: Values = {
    "vision": "dense",
    "image_size": 32,
    "embedding": 64,
    "units": 64,
    "layers": 1,
    "long_memory": True,
    "head_units": 64,
    "shortcuts": True,
    "rows": 64,
    "width": 32,
    "query_shortcut": True,
    "match_strength": True,
    "strength_scale": 10.0,
    "predictor_heads": 2,
    "retroactive": False,
    "store_mean": True,
    "own_critic": True,
    "return_weight": 1.0,
    "action_weight": 5.0,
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
_OUR_GAME: Values = {"image_size": 16, "embedding": 96, "discount": 0.95, "trace_decay": 0.7}
_OUR_GAME |= {"steps": 10_000_000}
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
    if task == GAME:
        moves = chosen.get("cards", Settings.cards) * 3 // 2
        ours = _OUR_GAME | {"rows": moves}
        paper = _PAPER_GAME | {"rows": max(40, moves), "return_weight": 1 / moves}
        base |= {"window": moves} | (ours if preset == "default" else paper)
    else:
        for name in chosen.keys() & {"cards", "glyphs"}:
            raise UserError(f"{name} is a setting of {GAME}; leave it out")
        if "popgym-" in task:
            base["timeouts"] = "terminal"  # its deadlines are part of its games
    if chosen.get("algo") == "pg":
        base |= {"passes": 1, "minibatches": 1}  # without PPO's ratio, data is good for one update
    settings = Settings(**base | chosen)
    if "clip" in chosen and settings.algo != "ppo":
        raise UserError("clip is PPO's; leave it out, or give --algo ppo")
    if settings.environments % settings.minibatches:
        raise UserError(
            f"{settings.environments} environments do not split into {settings.minibatches} "
            "minibatches; change one of them"
        )
    return {name: getattr(settings, name) for name in names}
