"""Settings by model and task: ours, and those of Merel et al. 2017."""

import math
from collections.abc import Mapping
from typing import Any

from neurotape import options
from neurotape.errors import UserError, unknown
from neurotape.imitation.settings import FOR_BODIES, FOR_GYMNASIUM, Settings, names_for

Values = dict[str, Any]

_CLONING: Values = {"steps": 3000, "batch": 256}
_BODY: Values = {
    "steps": 10_000_000,
    "units": 128,
    "noise": 0.2,
    "environments": 256,
    "discriminator_units": 128,
    "discriminator_rate": 0.0005,
    "gradient_penalty": 2.0,
    "entropy": 0.01,
    "learning_rate": 0.001,
    "discount": 0.98,
    "trace_decay": 0.9,
}
_STEERING: Values = {"steps": 1_000_000, "window": 16, "minibatches": 2, "discount": 0.9}
_STEERING |= {"trace_decay": 0.8, "entropy": 0.01}
_FROM_SCRATCH: Values = _BODY | {"steps": _STEERING["steps"], "hold": 1}
_PAPER: Values = {"sees": "states", "gradient_penalty": 0.0, "optimizer": "adam", "cooldown": 0.0}
_PAPER |= {"features": "paper", "mirror": False, "trim": False, "switch_seconds": 5.0}
_PAPER |= {"learning_rate": 0.0003, "weight_decay": 0.0}


def resolve(model: str, on_body: bool, preset: str, chosen: Mapping[str, Any]) -> Values:
    """The settings that apply, with `chosen` on top."""
    if preset not in ("default", "paper"):
        raise unknown("preset", str(preset), ["default", "paper"])
    chosen = options.check(Settings, options.paths_as_text(chosen))
    others = FOR_GYMNASIUM if on_body else FOR_BODIES
    names = [name for name in names_for(model) if name not in others]
    for name in chosen.keys() - names:
        where = " on a body" if on_body else " on a Gymnasium environment"
        raise UserError(f"{name} does not apply to {model}{where}; leave it out")
    if model == "steer":
        base = _STEERING if chosen.get("skills") else _FROM_SCRATCH
    else:
        base = _CLONING if model == "bc" else _BODY if on_body else {}
    if "environments" in chosen:
        usual = Settings(**base).minibatches
        base = base | {"minibatches": math.gcd(chosen["environments"], usual)}
    settings = Settings(**base | (_PAPER if preset == "paper" else {}) | chosen)
    if settings.environments % settings.minibatches:
        raise UserError("environments must be a multiple of minibatches; change one of them")
    return {name: getattr(settings, name) for name in names}
