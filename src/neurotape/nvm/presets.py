"""The two starting points for settings: our best measured ones, and the published ones."""

from collections.abc import Mapping
from typing import Any

from neurotape import options
from neurotape.errors import unknown
from neurotape.nvm.settings import Settings

Values = dict[str, Any]

PRESETS = {"default": "Our best measured settings.", "paper": "The published method, unimproved."}

# Where the thesis and the released code of Katz et al. differ, these follow the code.
_PAPER: Values = {
    "reward": "all-or-nothing",
    "optimizer": "sgd",
    "learning_rate": 0.1,
    "final_rate": 1.0,
    "clip_norm": 0.0,
    "weight_decay": 0.0,
    "entropy": 0.0,
    "baseline": "batch",
    "normalize": False,
    "input_scale": 1.0,
    "patience": 0,
    "variance_penalty": 0.0,
    "replay": False,
}
_REGISTERS: Values = {"neurons": 32, "hidden": 32}
_PLASTIC: Values = {
    "neurons": 64,
    "hidden": 64,
    "activation": "relu",
    "variance_penalty": 0.05,
    "episodes": 5000,
    "epochs": 500,
}
_PAPER_BY_TASK: dict[str, Values] = {
    "swap": _REGISTERS | {"episodes": 100, "epochs": 100},
    "echo": _REGISTERS | {"episodes": 250, "epochs": 200},
    "max": _REGISTERS | {"episodes": 500, "epochs": 100},
    "filter": _REGISTERS | {"episodes": 500, "epochs": 300, "symbols": 8, "repeats": False},
    "recall": _PLASTIC,
    "reverse": _PLASTIC | {"symbols": 3},
    "sort": _PLASTIC | {"epochs": 1000},
}
# The thesis does not give PPO's settings; docs/thesis.md says how these were chosen.
_PAPER_PPO_WITH_PLASTICITY: Values = {"learning_rate": 0.03}

_LARGER: Values = {"hidden": 128, "learning_rate": 0.002, "final_rate": 0.25}
# A machine that halts and moves its own head must explore further before its first reward.
_FOR_EXAMPLES: Values = {
    "baseline": "group",
    "reward": "prefix",
    "optimism": 3.0,
    "group": 16,
    "entropy": 0.25,
    "hidden": 32,
    "input_scale": 0.15,
    "learning_rate": 0.01,
    "weight_decay": 0.1,
    "epochs": 4000,
}


def resolve(task: str | None, preset: str, chosen: Mapping[str, Any]) -> Settings:
    """The settings for a built-in task (None for the user's examples), with `chosen` on top."""
    if str(preset) not in PRESETS:
        raise unknown("preset", str(preset), PRESETS)
    chosen = options.check(Settings, chosen)
    if preset == "paper":
        base = _PAPER | _PAPER_BY_TASK.get(task or "", _PLASTIC)
        if chosen.get("algo") == "ppo" and base["variance_penalty"]:
            base |= _PAPER_PPO_WITH_PLASTICITY
    else:
        base = _default(task, chosen)
    if chosen.get("codes") == "random":
        base = base | {"engine": "neural"}
    return Settings(**base | chosen)


def _default(task: str | None, chosen: Values) -> Values:
    if task is None:
        grouped = chosen.get("baseline", "group") == "group"
        return _FOR_EXAMPLES if grouped else _FOR_EXAMPLES | {"optimism": 0.0}
    length = chosen.get("length") or 4
    if "+" in task:
        return _LARGER | {"entropy": 0.2, "epochs": 18_000}
    if task != "sort":
        return {}
    # The bonus is paid at every tick, so longer episodes need less of it.
    if length < 5:
        return {"entropy": 0.35, "epochs": 8000}
    if length == 5:
        return _LARGER | {"entropy": 0.2, "epochs": 16_000}
    return _LARGER | {"entropy": 0.15, "epochs": 24_000}
