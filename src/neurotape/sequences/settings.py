"""The settings of the NTM, the DNC and their baselines. The defaults here are the papers'."""

from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from neurotape.models import Model, by_name
from neurotape.options import Count, Few, NonNegative, Positive, Share, Size, names_of, option

MAX_ROWS = 2048
MAX_STEPS = 4096  # in one episode

Rows = Annotated[int, msgspec.Meta(ge=0, le=MAX_ROWS)]
Holdout = Annotated[float, msgspec.Meta(ge=0, lt=1)]


@dataclass(frozen=True, kw_only=True)
class TaskSettings:
    length: Size | None = option(None, "The longest sequence or path to train on.")
    copies: Size | None = option(None, "The most copies to train repeat-copy on.")
    nodes: Size | None = option(None, "The most nodes in a training graph.")
    curriculum: Literal["paper", "quick", "none"] = option("paper", "The lessons to follow.")
    pass_mark: Share | None = option(None, "The success that ends a lesson. Unset: the paper's.")
    holdout: Holdout = option(0.2, "The share of a file's examples never trained on.")


@dataclass(frozen=True, kw_only=True)
class MemorySettings:
    controller: Literal["lstm", "feedforward"] = option("lstm", "The kind of controller.")
    shortcuts: bool = option(False, "Feed input and reads straight to the heads and the output.")
    rows: Rows = option(128, "Rows of memory. 0 gives each episode a row for every step.")
    width: Size = option(20, "Numbers in a row.")
    read_heads: Few = option(1, "Read heads.")


@dataclass(frozen=True, kw_only=True)
class LookupSettings:
    gate_biases: bool = option(False, "Start by writing each step to a new row.")
    strength_scale: Positive = option(1.0, "Multiplies the strength of content lookups.")
    norm_floor: Positive = option(1e-6, "Added to squared norms in the cosine.")


@dataclass(frozen=True, kw_only=True)
class DncSettings:
    masking: bool = option(False, "Let each head mask the parts of a row that it compares.")
    deallocation: bool = option(False, "Erase rows as they are freed.")
    link_sharpening: bool = option(False, "Sharpen the weightings that follow links.")
    allocation: Literal["sort", "softmax"] = option("sort", "How the next free row is chosen.")


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    steps: Count = option(100_000, "Updates.")
    batch: Size = option(1, "Episodes in an update.")
    renormalise: bool = option(True, "Train shortest-path only to choose among legal moves.")
    optimizer: Literal["soap", "adam", "rmsprop"] = option("rmsprop", "The optimiser.")
    learning_rate: Positive = option(1e-4, "The peak learning rate.")
    cooldown: Share = option(0.0, "The share of training over which the rate falls to 0.")
    weight_decay: NonNegative = option(0.0, "Decoupled weight decay.")
    clip_norm: NonNegative = option(0.0, "The largest gradient norm. 0 for no limit.")
    clip_value: NonNegative = option(10.0, "The largest gradient element. 0 for no limit.")


@dataclass(frozen=True, kw_only=True)
class Settings(TrainingSettings, DncSettings, LookupSettings, MemorySettings, TaskSettings):
    units: Size = option(100, "Units in each layer of the controller.")
    layers: Few = option(1, "Layers in the controller.")
    write_heads: Few = option(1, "Write heads.")
    cell: str | None = option(None, "Your own cell, as module:Class.")


def _model(name: str, about: str, *groups: type | str) -> Model:
    names = names_of(TaskSettings, TrainingSettings, "units", "layers", *groups)
    tasks = "A name from `neurotape list`, or a file of examples."
    return Model(name, about, tasks, Settings, names, names_of("units", "layers", *groups))


MODELS = by_name(
    _model("ntm", "The Neural Turing Machine.", MemorySettings, LookupSettings, "write_heads"),
    _model(
        "dnc", "The Differentiable Neural Computer.", MemorySettings, LookupSettings, DncSettings
    ),
    _model(
        "append",
        "A controller that appends each step to a memory, and reads it by attention.",
        MemorySettings,
    ),
    _model("lstm", "An LSTM with no memory of its own: a baseline."),
    _model("gru", "A GRU: a baseline."),
    _model("cell", "Your own memory cell, as a sequence model.", "cell"),
)
