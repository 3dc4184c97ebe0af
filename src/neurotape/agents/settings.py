"""The settings of the agents. The defaults here are the paper's, as far as they are known."""

from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from neurotape.models import Model, by_name
from neurotape.options import Few, NonNegative, Positive, Share, Size, names_of, option
from neurotape.rl.settings import PpoSettings
from neurotape.worlds.settings import EnvironmentSettings

Cards = Annotated[int, msgspec.Meta(ge=2, le=64, multiple_of=2)]
Numbers = Annotated[int, msgspec.Meta(ge=0, le=1024)]
Side = Annotated[int, msgspec.Meta(ge=8, le=128, multiple_of=8)]


@dataclass(frozen=True, kw_only=True)
class GameSettings:
    cards: Cards = option(16, "Cards in the Memory Game.")
    glyphs: str | None = option(None, "A folder or zip of images for the Memory Game's cards.")


@dataclass(frozen=True, kw_only=True)
class FirstPersonSettings:
    size: Literal["small", "paper"] = option("paper", "Of a first-person task.")
    view: Side = option(64, "Pixels a side in a first-person view.")
    patterned: bool = option(False, "Rooms and objects have grey stripes in place of colours.")


@dataclass(frozen=True, kw_only=True)
class EncoderSettings:
    vision: Literal["patches", "dense", "resnet"] = option(
        "resnet", "The image encoder. Patches also take large grids."
    )
    image_size: Side = option(64, "Images are resized to this many pixels a side.")
    chroma: bool = option(False, "A colour image also gets a plane of how vivid each pixel is.")
    embedding: Size = option(500, "Units that encode an image, or the rest of an observation.")
    signature: Numbers = option(0, "Numbers in the code by which an image is recognised.")
    signature_of: Literal["shape", "hues"] = option("shape", "A learned code, or a fixed one.")
    joint_actions: bool = option(False, "Choose among all combinations of an action's parts.")
    running_statistics: bool = option(False, "Also scale reals by all that training has seen.")


@dataclass(frozen=True, kw_only=True)
class NetworkSettings:
    units: Size = option(256, "Units in each recurrent layer.")
    layers: Few = option(2, "Layers in each LSTM or GRU.")
    long_memory: bool = option(False, "Start recurrent units forgetting at slow, varied rates.")
    head_units: Size = option(200, "Hidden units of the action and value networks.")
    products: bool = option(False, "Those networks also multiply their inputs in pairs.")
    shortcuts: bool = option(False, "Store actions and rewards; link them and reads to the policy.")


@dataclass(frozen=True, kw_only=True)
class GatedSettings:
    gated: bool = option(False, "Our architecture, with reads in parallel. Off: the paper's.")
    action_slots: Numbers = option(
        0, "Numbers that sum up what followed each choice in an episode."
    )
    symbol_slots: Numbers = option(0, "And what came with each value of a categorical reading.")
    ordered_actions: bool = option(False, "What is learned of a choice spreads to its neighbours.")
    pointer: bool = option(False, "Where each choice has an item in the observation, score that.")


@dataclass(frozen=True, kw_only=True)
class MemorySettings:
    rows: Size = option(1350, "Rows of memory.")
    width: Size = option(200, "Numbers in a stored state: the size of MERLIN's z.")
    policy_heads: Few = option(1, "The policy's read heads.")
    strength_scale: Positive = option(1.0, "Multiplies the strength of content lookups.")


@dataclass(frozen=True, kw_only=True)
class ReadSettings:
    recognition: bool = option(False, "One more head reads the rows that are like the present.")
    reward_recall: bool = option(False, "Another reads rewarded ones; the predictor gets both.")
    order_reads: bool = option(False, "Heads also read by age, and next to their last read.")


@dataclass(frozen=True, kw_only=True)
class PredictorSettings:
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


@dataclass(frozen=True, kw_only=True)
class Settings(
    PpoSettings,
    PredictorSettings,
    ReadSettings,
    MemorySettings,
    GatedSettings,
    NetworkSettings,
    EncoderSettings,
    EnvironmentSettings,
    FirstPersonSettings,
    GameSettings,
):
    timeouts: Literal["bootstrap", "terminal"] = option(
        "bootstrap", "Whether a truncated episode's value goes on, or it has simply ended."
    )
    overlap: bool = option(False, "Act on after a window's first pass, while the others run.")
    stop_at: float | None = option(None, "Stop once the training return passes this.")
    predictor_rate: Positive = option(1e-5, "The predictor's and the signatures' learning rate.")
    cell: str | None = option(None, "Your own cell, as module:Class.")


def _model(name: str, about: str, *groups: type | str) -> Model:
    tasks = "A name from `neurotape list`, or an environment: gym:ID, gymnax:ID or module:Class."
    of_tasks = (GameSettings, FirstPersonSettings, EnvironmentSettings, "timeouts")
    of_agents = (
        EncoderSettings,
        NetworkSettings,
        PpoSettings,
        "overlap",
        "stop_at",
        "predictor_rate",
    )
    names = names_of(*of_tasks, *of_agents, *groups)
    return Model(
        name,
        about,
        tasks,
        Settings,
        names,
        names_of(EncoderSettings, NetworkSettings, "wrapper", *groups),
        {"lengthening": 0.0},
        shares_updates=False,
    )


MODELS = by_name(
    _model("rl-lstm", "An agent whose only memory is an LSTM.", GatedSettings),
    _model("rl-gru", "An agent whose only memory is a GRU.", GatedSettings),
    _model(
        "rl-mem",
        "An agent that learns what to write to a memory from reward alone.",
        GatedSettings,
        MemorySettings,
        ReadSettings,
    ),
    _model("rl-dnc", "An agent with a DNC as its core.", MemorySettings),
    _model("rl-cell", "An agent with your own memory cell as its core.", GatedSettings, "cell"),
    _model(
        "merlin",
        "An agent whose memory is shaped by prediction, and only read by its policy.",
        GatedSettings,
        MemorySettings,
        ReadSettings,
        PredictorSettings,
    ),
)
