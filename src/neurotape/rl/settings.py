"""The settings of PPO and of the plain policy gradient. The defaults are Wayne et al.'s (2018)."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from neurotape.errors import UserError
from neurotape.options import Count, Few, NonNegative, Positive, Share, Size, option


@dataclass(frozen=True, kw_only=True)
class PpoSettings:
    steps: Count = option(100_000_000, "Environment steps.")
    environments: Size = option(192, "Environments side by side.")
    window: Size = option(20, "Steps between updates, which is as far as a gradient reaches back.")
    algo: Literal["pg", "ppo"] = option("pg", "The paper's policy gradient, or PPO.")
    passes: Few = option(1, "Passes over each window.")
    minibatches: Few = option(1, "Updates in a pass, each on whole sequences.")
    clip: Positive = option(0.2, "PPO's ε.")
    discount: Share = option(0.96, "γ.")
    trace_decay: Share = option(0.9, "λ.")
    lengthening: Share = option(0.0, "The share of training in which a short horizon also counts.")
    barrier: NonNegative = option(
        0.0, "Of a bonus for the mean log probability. Both then fall steadily."
    )
    entropy: NonNegative = option(0.01, "The weight of the entropy bonus.")
    normalise: bool = option(False, "Scale rewards by their returns, and standardise advantages.")
    track_scale: bool = option(
        False, "With that, follow recent returns, and use Huber's value loss."
    )
    optimizer: Literal["soap", "adam"] = option("adam", "The optimiser.")
    learning_rate: Positive = option(1e-4, "The policy's learning rate.")
    weight_decay: NonNegative = option(0.0, "As in AdamW.")
    cooldown: Share = option(0.0, "The share of training over which rates and bonus fall to 0.")
    clip_norm: NonNegative = option(0.0, "The largest gradient norm. 0 for no limit.")


def fitting_minibatches(values: Mapping[str, Any]) -> dict[str, int]:
    """The usual number of minibatches, or fewer if the environments do not divide by it."""
    return {"minibatches": math.gcd(values["environments"], values["minibatches"])}


def check(values: Mapping[str, Any], chosen: Collection[str]) -> None:
    if "clip" in chosen and values["algo"] != "ppo":
        raise UserError("clip is PPO's; leave it out, or give --algo ppo")
    if values.get("lengthening") and not values.get("gated"):
        raise UserError("lengthening is part of the agents' gated architecture; leave it out")
    if values["environments"] % values.get("minibatches", 1):
        raise UserError(
            f"{values['environments']} environments do not split into {values['minibatches']} "
            "minibatches; change one of them"
        )
