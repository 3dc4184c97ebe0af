"""The settings of the agents. The defaults here are the paper's, as far as they are known."""

from dataclasses import dataclass, fields
from typing import Annotated, Literal

import msgspec

from neurotape import options
from neurotape.options import Count, NonNegative, Positive, Share, option
from neurotape.sequences.settings import Few, Size

Cards = Annotated[int, msgspec.Meta(ge=2, le=64, multiple_of=2)]
Numbers = Annotated[int, msgspec.Meta(ge=0, le=1024)]
Side = Annotated[int, msgspec.Meta(ge=8, le=128, multiple_of=8)]

FIRST_PERSON = ("goal-maze", "water-mazes", "visuomotor", "reward-valuation", "latent-learning")
MODELS = {
    "rl-lstm": "An agent whose only memory is an LSTM.",
    "rl-mem": "An agent that learns what to write to a memory from reward alone.",
    "rl-dnc": "An agent with a DNC as its core.",
    "merlin": "An agent whose memory is shaped by prediction, and only read by its policy.",
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    cards: Cards = option(16, "Cards in the Memory Game.")
    glyphs: str | None = option(None, "A folder or zip of images for the Memory Game's cards.")
    size: Literal["small", "paper"] = option("paper", "Of a first-person task.")
    view: Side = option(64, "Pixels a side in a first-person view.")
    timeouts: Literal["bootstrap", "terminal"] = option(
        "bootstrap", "Whether a truncated episode's value goes on, or it has simply ended."
    )

    read_as: str | None = option(
        None, "PART=image, categories, reals or ignored, for parts of a Gymnasium observation."
    )

    vision: Literal["dense", "resnet"] = option("resnet", "The image encoder and decoder.")
    image_size: Side = option(64, "Images are resized to this many pixels a side.")
    chroma: bool = option(False, "A colour image also gets a plane of how vivid each pixel is.")
    embedding: Size = option(500, "Units that encode an image, or the rest of an observation.")
    signature: Numbers = option(0, "Numbers in the code by which an image is recognised.")
    signature_of: Literal["shape", "hues"] = option("shape", "A learned code, or a fixed one.")
    units: Size = option(256, "Units in each LSTM layer.")
    layers: Few = option(2, "Layers in each LSTM.")
    long_memory: bool = option(False, "Start the LSTMs' cells forgetting at slow, varied rates.")
    head_units: Size = option(200, "Hidden units of the action and value networks.")
    products: bool = option(False, "Those networks also multiply their inputs in pairs.")
    shortcuts: bool = option(False, "Store actions and rewards; link them and reads to the policy.")

    rows: Size = option(1350, "Rows of memory.")
    width: Size = option(200, "Numbers in a stored state: the size of MERLIN's z.")
    policy_heads: Few = option(1, "The policy's read heads.")
    recognition: bool = option(False, "One more head reads the rows that are like the present.")
    reward_recall: bool = option(False, "Another reads rewarded ones; the predictor gets both.")
    order_reads: bool = option(False, "Heads also read by age, and next to their last read.")
    strength_scale: Positive = option(1.0, "Multiplies the strength of content lookups.")

    predictor_heads: Few = option(3, "The predictor's read heads.")
    retroactive: bool = option(True, "A row also sums the states that followed it.")
    store_mean: bool = option(False, "Store and act on z's mean, and not on a sample.")
    own_critic: bool = option(False, "The policy learns its own value, not the predictor's.")
    memory: bool = option(True, "Off: the lesion with no memory.")
    reconstruction: bool = option(True, "Off: the lesion that decodes only the return.")
    gradient_stop: bool = option(True, "Off: the lesion in which the policy's gradient shapes z.")
    return_weight: NonNegative = option(5.0, "Of return prediction. 0: the lesion without it.")
    action_weight: NonNegative = option(1.0, "Of decoding the last action and reward.")
    observation_weight: NonNegative = option(1.0, "Of decoding the observation.")
    predictor_share: Share = option(1.0, "The share of environments that teach the predictor.")

    steps: Count = option(100_000_000, "Environment steps.")
    stop_at: float | None = option(None, "Stop once the training return passes this.")
    environments: Size = option(192, "Environments side by side.")
    window: Size = option(20, "Steps that a gradient reaches back.")
    algo: Literal["pg", "ppo"] = option("pg", "The paper's policy gradient, or PPO.")
    passes: Few = option(1, "Passes over each window.")
    minibatches: Few = option(1, "Updates in a pass, each on whole sequences.")
    clip: Positive = option(0.2, "PPO's ε.")
    discount: Share = option(0.96, "γ.")
    trace_decay: Share = option(0.9, "λ.")
    entropy: NonNegative = option(0.01, "The weight of the entropy bonus.")
    normalise: bool = option(False, "Scale rewards by their returns, and standardise advantages.")
    optimizer: Literal["soap", "adam"] = option("adam", "The optimiser.")
    learning_rate: Positive = option(1e-4, "The policy's learning rate.")
    predictor_rate: Positive = option(1e-5, "The predictor's and the signatures' learning rate.")
    cooldown: Share = option(0.0, "The share of training over which rates and bonus fall to 0.")
    clip_norm: NonNegative = option(0.0, "The largest gradient norm. 0 for no limit.")


_NAMES = [field.name for field in fields(Settings)]
_ONLY_FOR = {
    ("rl-mem", "rl-dnc", "merlin"): ["rows", "width", "policy_heads", "strength_scale"],
    ("rl-mem", "merlin"): ["recognition", "reward_recall", "order_reads"],
    ("merlin",): _NAMES[_NAMES.index("predictor_heads") : _NAMES.index("steps")],
}


def names_for(model: str) -> list[str]:
    """The settings that mean something to this model."""
    return options.names_for(Settings, model, _ONLY_FOR)
