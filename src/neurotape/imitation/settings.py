"""The settings of cloning, GAIL and steering. presets.toml has PPO's defaults."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec

from neurotape.models import Model, Values, by_name
from neurotape.options import Count, Few, NonNegative, Positive, Share, Size, names_of, option
from neurotape.rl import settings as ppo
from neurotape.worlds.settings import EnvironmentSettings

Discount = Annotated[float, msgspec.Meta(ge=0, lt=1)]
Spread = Annotated[float, msgspec.Meta(ge=0.05, le=2)]
Batch = Annotated[int, msgspec.Meta(ge=1, le=65_536)]

WAYPOINTS = "waypoints"


@dataclass(frozen=True, kw_only=True)
class DemonstrationSettings(EnvironmentSettings):
    demos: str | None = option(None, "Demonstrations: an .npz file, as `record` writes.")
    demonstrations: Count | None = option(None, "Use only so many episodes of each context.")


@dataclass(frozen=True, kw_only=True)
class ClipSettings:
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


@dataclass(frozen=True, kw_only=True)
class SteeringSettings:
    skills: str | None = option(None, "A run of gail on a body, whose skills are frozen.")
    body: str | None = option(None, "Instead: a body that learns the task from scratch.")
    hold: Size = option(10, "Steps of the body for which each decision holds.")


@dataclass(frozen=True, kw_only=True)
class DiscriminatorSettings:
    sees: Literal["states", "transitions", "actions"] = option(
        "transitions", "The discriminator gets a state, with the next, or with its action."
    )
    reward: Literal["paper", "amp", "constant"] = option(
        "paper", "−log(1 − D); AMP's least squares; or 1 a step, as a control."
    )
    discriminator_units: Size = option(64, "Units in each of its two hidden layers.")
    discriminator_rate: Positive = option(0.001, "Its learning rate.")
    discriminator_updates: Few = option(2, "Its updates after each window.")
    gradient_penalty: NonNegative = option(1.0, "The weight of its slope on demonstrations.")


@dataclass(frozen=True, kw_only=True)
class PolicySettings:
    units: Size = option(64, "Units in each hidden layer of the policy and the critic.")
    layers: Few = option(2, "Hidden layers in each.")
    noise: Spread = option(0.6, "The first deviation of a continuous action.")


@dataclass(frozen=True, kw_only=True)
class Settings(
    ppo.PpoSettings,
    PolicySettings,
    DiscriminatorSettings,
    SteeringSettings,
    ClipSettings,
    DemonstrationSettings,
):
    steps: Count = option(500_000, "Environment steps; for bc, updates.")
    discount: Discount = option(0.99, "γ.")
    batch: Batch = option(512, "Demonstrated steps in an update.")


_PPO = [name for name in names_of(ppo.PpoSettings) if name != "weight_decay"]
_GYM = "A Gymnasium environment, as gym:ID or gym:module:ID"
MODELS = by_name(
    Model(
        "bc",
        "Behavioural cloning: learn the actions in demonstrations.",
        f"{_GYM}.",
        Settings,
        names_of(DemonstrationSettings, PolicySettings, "batch", "weight_decay")
        + names_of("steps", "environments", "learning_rate"),
        names_of(PolicySettings, "wrapper"),
        shares_updates=False,
    ),
    Model(
        "gail",
        "Adversarial imitation of demonstrations, or of motion capture.",
        f"{_GYM}; or a body: biped, planar-biped, or your mapping file.",
        Settings,
        names_of(DemonstrationSettings, ClipSettings, DiscriminatorSettings, "batch")
        + names_of(PolicySettings, *_PPO),
        names_of(PolicySettings, "wrapper"),
        shares_updates=False,
    ),
    Model(
        "steer",
        "A high-level controller that reuses a body's skills to reach waypoints.",
        f"{WAYPOINTS}.",
        Settings,
        names_of(SteeringSettings, PolicySettings, *_PPO),
        names_of(PolicySettings),
        shares_updates=False,
    ),
)


def resolve(model: str, on_body: bool, preset: str, chosen: Mapping[str, Any]) -> Values:
    values = MODELS[model].resolve(
        preset,
        chosen,
        without=names_of(DemonstrationSettings, "sees") if on_body else names_of(ClipSettings),
        derived=ppo.fitting_minibatches,
        on_body=on_body,
        over_skills=bool(chosen.get("skills")),
    )
    ppo.check(values, chosen)
    return values
