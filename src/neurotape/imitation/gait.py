"""Figures that tell one gait from another, from the features of a clip or a simulation."""

from collections.abc import Mapping, Sequence

import numpy as np

from neurotape.worlds.bodies import features as columns
from neurotape.worlds.bodies.features import Features, column_of

Gait = dict[str, float]

# Each with the least value that a difference is divided by, since a clip may stand still.
COMPARED = {"speed": 0.3, "steps_per_s": 1, "foot_spread": 0.1, "foot_lift": 0.05}
COMPARED |= {"pelvis_height": 0.05}


def gait_of(features: Features, landmarks: Sequence[str]) -> Gait:
    """In metres, seconds and degrees. The frames need not be in order."""
    left, right = (column_of(f"{side}_ankle", landmarks) for side in ("left", "right"))
    to_rate = (features.shape[1] - column_of(landmarks[2], landmarks)) // 2
    apart = features[:, left] - features[:, right]
    parting = features[:, left + to_rate] - features[:, right + to_rate]
    heights = features[:, [left + 2, right + 2]] + features[:, [columns.HEIGHT]]
    figures = {
        "speed": features[:, columns.SPEED].mean(),
        "turn_deg_per_s": np.degrees(features[:, columns.YAW_RATE].mean()),
        # How often the feet pass each other, by Rice's formula.
        "steps_per_s": parting.std() / (apart.std() + 1e-9) / np.pi,
        "foot_spread": 2**0.5 * apart.std(),  # the amplitude of a sine with that deviation
        "foot_lift": np.ptp(np.quantile(heights, [0.05, 0.95])),
        "pelvis_height": features[:, columns.HEIGHT].mean(),
    }
    return {name: float(value) for name, value in figures.items()}


def gait_error(gaits: Mapping[str, Gait], clips: Mapping[str, Gait]) -> float:
    """The mean relative difference, over the compared figures and the clips' labels."""
    errors = [
        abs(gaits[label][name] - wanted[name]) / max(abs(wanted[name]), least)
        for label, wanted in clips.items()
        for name, least in COMPARED.items()
    ]
    return float(np.mean(errors))
