"""The settings of cloning, GAIL and steering. The defaults are ours, for Gymnasium."""

from dataclasses import dataclass, fields
from typing import Annotated, Literal

import msgspec

from neurotape import options
from neurotape.options import Count, NonNegative, Positive, Share, option
from neurotape.sequences.settings import Few, Size

Discount = Annotated[float, msgspec.Meta(ge=0, lt=1)]
Spread = Annotated[float, msgspec.Meta(ge=0.05, le=2)]
Batch = Annotated[int, msgspec.Meta(ge=1, le=65_536)]

WAYPOINTS = "waypoints"
MODELS = {
    "bc": "Behavioural cloning: learn the actions in demonstrations.",
    "gail": "Adversarial imitation of demonstrations, or of motion capture.",
    "steer": "A high-level controller that reuses a body's skills to reach waypoints.",
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    demos: str | None = option(None, "Demonstrations: an .npz file, as `record` writes.")
    demonstrations: Count | None = option(None, "Use only so many episodes of each context.")
    read_as: str | None = option(
        None, "PART=image, categories, reals or ignored, for parts of a Gymnasium observation."
    )
    sees: Literal["states", "transitions", "actions"] = option(
        "transitions", "The discriminator gets a state, with the next, or with its action."
    )

    clips: str | None = option(None, "For a body: a folder of BVH files.")
    labels: str | None = option(None, "A CSV of file and label. Default: the folder's own.")
    held_out: str | None = option(None, "Another such CSV, of clips to compare the gait with.")
    joints: str | None = option(None, "A TOML file that names the skeleton's joints.")
    up: Literal["auto", "x", "y", "z"] = option("auto", "The clips' vertical axis.")
    mirror: bool = option(True, "Also learn each clip's mirror image; left and right swap.")
    trim: bool = option(True, "Of a clip labelled left or right, keep only the turn.")
    features: Literal["all", "paper"] = option("all", "What the discriminator sees of a body.")
    turning_weight: NonNegative = option(3.0, "Of the smoothed rate of turning, among those.")
    clip_starts: Share = option(0.8, "The share of episodes that start in a clip; others stand.")
    switch_seconds: Positive = option(3.0, "The mean time between draws of the context.")

    skills: str | None = option(None, "A run of gail on a body, whose skills are frozen.")
    body: str | None = option(None, "Instead: a body that learns the task from scratch.")
    hold: Size = option(10, "Steps of the body for which each decision holds.")

    reward: Literal["paper", "amp", "constant"] = option(
        "paper", "−log(1 − D); AMP's least squares; or 1 a step, as a control."
    )
    discriminator_units: Size = option(64, "Units in each of its two hidden layers.")
    discriminator_rate: Positive = option(0.001, "Its learning rate.")
    discriminator_updates: Few = option(2, "Its updates after each window.")
    gradient_penalty: NonNegative = option(1.0, "The weight of its slope on demonstrations.")

    steps: Count = option(500_000, "Environment steps; for bc, updates.")
    batch: Batch = option(512, "Demonstrated steps in an update.")
    units: Size = option(64, "Units in each hidden layer of the policy and the critic.")
    layers: Few = option(2, "Hidden layers in each.")
    noise: Spread = option(0.6, "The first deviation of a continuous action.")
    learning_rate: Positive = option(0.002, "The policy's learning rate.")
    weight_decay: NonNegative = option(1.0, "AdamW's.")

    environments: Size = option(64, "Environments side by side.")
    window: Size = option(32, "Steps of each between updates.")
    passes: Few = option(2, "PPO's passes over each window.")
    minibatches: Few = option(4, "Updates in a pass.")
    clip: Positive = option(0.2, "PPO's ε.")
    discount: Discount = option(0.99, "γ.")
    trace_decay: Share = option(0.95, "λ.")
    entropy: NonNegative = option(0.0, "The weight of the entropy bonus.")
    optimizer: Literal["soap", "adam"] = option("soap", "The policy's optimiser.")
    cooldown: Share = option(0.5, "The share of training over which its rate falls to 0.")


_NAMES = [field.name for field in fields(Settings)]


def _between(first: str, last: str) -> list[str]:
    return _NAMES[_NAMES.index(first) : _NAMES.index(last) + 1]


FOR_GYMNASIUM = _between("demos", "sees")
FOR_BODIES = _between("clips", "switch_seconds")
FOR_PPO = _between("environments", "cooldown")
_ONLY_FOR = {
    ("bc",): ["weight_decay"],
    ("bc", "gail"): ["demos", "demonstrations", "read_as", "batch"],
    ("gail",): ["sees", *FOR_BODIES, *_between("reward", "gradient_penalty")],
    ("gail", "steer"): _between("window", "cooldown"),
    ("steer",): _between("skills", "hold"),
}


def names_for(model: str) -> list[str]:
    """The settings that mean something to this model."""
    return options.names_for(Settings, model, _ONLY_FOR)
