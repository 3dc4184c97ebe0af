"""Settings by model and task: ours, which were measured, and the papers'."""

from collections.abc import Mapping
from typing import Any

from neurotape import options
from neurotape.errors import UserError, unknown
from neurotape.sequences.settings import Settings, names_for

Values = dict[str, Any]

_OURS: Values = {
    "curriculum": "quick",
    "units": 64,
    "shortcuts": True,
    "gate_biases": True,
    "rows": 0,
    "width": 16,
    "strength_scale": 10.0,
    "norm_floor": 0.1,
    "steps": 3000,
    "batch": 16,
    "optimizer": "soap",
    "learning_rate": 0.01,
    "cooldown": 0.25,
    "clip_norm": 1.0,
    "clip_value": 0.0,
}
_GRAPHS: Values = {"units": 32, "width": 48, "read_heads": 3, "strength_scale": 8.0}
_GRAPHS |= {"learning_rate": 0.005, "steps": 7000, "pass_mark": 0.85}
_OURS_BY_TASK: dict[str | None, Values] = {
    "copy": {"steps": 1200},
    "repeat-copy": {"cooldown": 0.35},
    "associative-recall": {"width": 24, "steps": 2500, "cooldown": 0.5},
    "priority-sort": {
        "learning_rate": 0.005,
        "pass_mark": 0.5,
        "masking": True,
        "deallocation": True,
    },
    "traversal": _GRAPHS | {"width": 64, "learning_rate": 0.003, "steps": 4500, "cooldown": 0.6},
    "shortest-path": _GRAPHS | {"renormalise": False},
    "inference": _GRAPHS | {"units": 64, "width": 32},
    None: {"width": 32, "read_heads": 2, "learning_rate": 0.005},
}
_OUR_NTM_BY_TASK: dict[str | None, Values] = {
    "copy": {"controller": "feedforward", "strength_scale": 3.0},
    "associative-recall": {"strength_scale": 3.0, "steps": 4000, "batch": 32, "cooldown": 0.3},
}
_OUR_LSTM: Values = {"units": 128, "learning_rate": 0.02}

# The NTM paper's tables for its LSTM controller, which also stand in where a paper has no entry.
_SORTING: Values = {"learning_rate": 3e-5, "steps": 1_000_000}
_NATURE: Values = {"units": 256, "layers": 3, "width": 50, "read_heads": 5, "learning_rate": 1e-5}
_PAPER_BY_TASK: dict[str | None, Values] = {
    "repeat-copy": {"steps": 500_000},
    "associative-recall": {"steps": 200_000},
    "priority-sort": _SORTING | {"layers": 2, "read_heads": 5, "write_heads": 5},
    "traversal": _NATURE | {"rows": 256, "batch": 2, "steps": 500_000},
    "shortest-path": _NATURE | {"layers": 2, "learning_rate": 3e-6, "steps": 1_000_000},
    "inference": _NATURE | {"batch": 32, "steps": 1_000_000},
}
_PAPER_LSTM_UNITS: dict[str | None, int] = {"repeat-copy": 512, "priority-sort": 128}


def resolve(model: str, task: str | None, preset: str, chosen: Mapping[str, Any]) -> Values:
    """The model's settings for a built-in task (None for examples), with `chosen` on top."""
    if preset == "default":
        base = _OURS | _OURS_BY_TASK[task] | (_OUR_LSTM if model == "lstm" else {})
        base |= _OUR_NTM_BY_TASK.get(task, {}) if model == "ntm" else {}
    elif preset == "paper":
        base = _PAPER_BY_TASK.get(task, {})
        if model == "lstm":
            base = base | {"layers": 3, "units": _PAPER_LSTM_UNITS.get(task, 256)}
    else:
        raise unknown("preset", str(preset), ["default", "paper"])
    chosen, names = options.check(Settings, chosen), names_for(model)
    for name in chosen.keys() - names:
        raise UserError(f"{name} does not apply to the model {model}; leave it out")
    settings = Settings(**base | chosen)
    return {name: getattr(settings, name) for name in names}
