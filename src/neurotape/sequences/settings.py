"""The settings of the NTM, the DNC and their baselines. The defaults here are the papers'."""

from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from neurotape import options
from neurotape.options import Count, NonNegative, Positive, Share, option

MAX_ROWS = 2048
MAX_STEPS = 4096  # in one episode

Size = Annotated[int, msgspec.Meta(ge=1, le=2048)]
Few = Annotated[int, msgspec.Meta(ge=1, le=16)]
Rows = Annotated[int, msgspec.Meta(ge=0, le=MAX_ROWS)]
Holdout = Annotated[float, msgspec.Meta(ge=0, lt=1)]

MODELS = {
    "ntm": "The Neural Turing Machine.",
    "dnc": "The Differentiable Neural Computer.",
    "append": "A controller that appends each step to a memory, and reads it by attention.",
    "lstm": "An LSTM with no memory of its own: the baseline.",
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    length: Size | None = option(None, "The longest sequence or path to train on.")
    copies: Size | None = option(None, "The most copies to train repeat-copy on.")
    nodes: Size | None = option(None, "The most nodes in a training graph.")
    curriculum: Literal["paper", "quick", "none"] = option("paper", "The lessons to follow.")
    pass_mark: Share | None = option(None, "The success that ends a lesson. Unset: the paper's.")
    holdout: Holdout = option(0.2, "The share of a file's examples never trained on.")

    controller: Literal["lstm", "feedforward"] = option("lstm", "The kind of controller.")
    units: Size = option(100, "Units in each layer of the controller.")
    layers: Few = option(1, "Layers in the controller.")
    shortcuts: bool = option(False, "Feed input and reads straight to the heads and the output.")
    gate_biases: bool = option(False, "Start by writing each step to a new row.")

    rows: Rows = option(128, "Rows of memory. 0 gives each episode a row for every step.")
    width: Size = option(20, "Numbers in a row.")
    read_heads: Few = option(1, "Read heads.")
    write_heads: Few = option(1, "Write heads.")
    strength_scale: Positive = option(1.0, "Multiplies the strength of content lookups.")
    norm_floor: Positive = option(1e-6, "Added to squared norms in the cosine.")
    masking: bool = option(False, "Let each head mask the parts of a row that it compares.")
    deallocation: bool = option(False, "Erase rows as they are freed.")
    link_sharpening: bool = option(False, "Sharpen the weightings that follow links.")
    allocation: Literal["sort", "softmax"] = option("sort", "How the next free row is chosen.")

    steps: Count = option(100_000, "Updates.")
    batch: Size = option(1, "Episodes in an update.")
    renormalise: bool = option(True, "Train shortest-path only to choose among legal moves.")
    optimizer: Literal["soap", "adam", "rmsprop"] = option("rmsprop", "The optimiser.")
    learning_rate: Positive = option(1e-4, "The peak learning rate.")
    cooldown: Share = option(0.0, "The share of training over which the rate falls to 0.")
    weight_decay: NonNegative = option(0.0, "Decoupled weight decay.")
    clip_norm: NonNegative = option(0.0, "The largest gradient norm. 0 for no limit.")
    clip_value: NonNegative = option(10.0, "The largest gradient element. 0 for no limit.")


_ONLY_FOR = {
    ("ntm", "dnc", "append"): ("controller", "shortcuts", "rows", "width", "read_heads"),
    ("ntm", "dnc"): ("gate_biases", "strength_scale", "norm_floor"),
    ("ntm",): ("write_heads",),
    ("dnc",): ("masking", "deallocation", "link_sharpening", "allocation"),
}


def names_for(model: str) -> list[str]:
    """The settings that mean something to this model."""
    return options.names_for(Settings, model, _ONLY_FOR)
