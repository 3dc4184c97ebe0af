"""Every setting of `train nvm`. A task's own defaults and the presets override those here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta

from neurotape.errors import UserError
from neurotape.models import Model, by_name
from neurotape.options import Count, NonNegative, Positive, Share, names_of, option

MAX_LENGTH = 64
MAX_SYMBOLS = 256
MAX_SIZE = 4096

RewardKind = Literal["all-or-nothing", "partial", "mixed", "stepwise", "prefix"]
EngineKind = Literal["symbolic", "neural"]
Length = Annotated[int, Meta(ge=1, le=MAX_LENGTH)]
Size = Annotated[int, Meta(ge=1, le=MAX_SIZE)]


@dataclass(frozen=True)
class Settings:
    # The task
    length: Length | None = option(None, "Length of a built-in task's inputs.")
    symbols: Annotated[int, Meta(ge=1, le=MAX_SYMBOLS)] | None = option(
        None, "A built-in task uses the symbols 1 to this."
    )
    repeats: bool | None = option(None, "Whether a symbol may appear twice in a built-in input.")
    holdout: Annotated[float, Meta(ge=0, lt=1)] = option(
        0.2, "Share of inputs never trained on; 0 scores on all inputs."
    )
    ticks: Size | None = option(None, "Ticks per episode.")

    # The machine
    engine: EngineKind = option("symbolic", "Integers and tables, or real weight matrices.")
    codes: Literal["orthogonal", "random"] = option("orthogonal", "Random codes imply neural.")
    neurons: Size = option(32, "Neurons per layer, raised if the alphabet needs more.")
    addresses: Size | None = option(None, "Length of the tape.")
    prune: str = option("", "Pathways to remove, such as rinp=rout,rinp=rtmp.")

    # The controller
    hidden: Size = option(64, "Hidden units.")
    activation: Literal["tanh", "relu"] = option("tanh", "The hidden units' function.")
    input_scale: Positive = option(0.3, "Factor on the controller's input.")
    recurrent: bool = option(True, "Whether the hidden state is carried between ticks.")

    # Learning
    algo: Literal["spg", "ppo"] = option("spg", "Standard policy gradient, or PPO.")
    reward: RewardKind = option("stepwise", "How an answer is paid.")
    epochs: Annotated[int, Meta(ge=1, le=10**9)] = option(5000, "Most batches to train on.")
    episodes: Annotated[int, Meta(ge=2, le=10**6)] = option(256, "Episodes per epoch.")
    optimizer: Literal["adam", "sgd"] = option("adam", "sgd is plain gradient ascent.")
    learning_rate: Positive = option(0.003, "Step size.")
    final_rate: Share = option(1.0, "Share of the step size left at the last epoch.")
    clip_norm: NonNegative = option(1.0, "Largest gradient norm; 0 for no limit.")
    weight_decay: NonNegative = option(0.0, "Shrinks the controller's weights at each step.")
    entropy: NonNegative = option(0.1, "Entropy bonus; it reaches 0 at 5/6 of the epochs.")
    baseline: Literal["batch", "group", "critic"] = option(
        "critic", "Mean return of the epoch, or of the same input's episodes, or a learned value."
    )
    group: Count = option(8, "Episodes per input, with the group baseline.")
    normalize: bool = option(True, "Scale advantages to unit variance.")
    optimism: NonNegative = option(0.0, "Weigh a group's episodes by exp(this × return).")
    consistent: bool = option(False, "Within an episode, the same readings open the same gates.")
    discount: Share = option(1.0, "Discount per tick.")
    trace_decay: Share = option(0.9, "λ of the critic's advantages.")
    variance_penalty: NonNegative = option(0.0, "Cost of gates that differ between episodes.")
    passes: Count = option(4, "PPO's updates per epoch.")
    clip: Positive = option(0.2, "PPO's ε.")
    replay: bool = option(True, "PPO reruns the controller; otherwise it reuses hidden states.")
    patience: Annotated[int, Meta(ge=0)] = option(
        3, "Stop once this many checks in a row find no training input wrong; 0 never stops."
    )

    def __post_init__(self) -> None:
        if self.codes == "random" and self.engine == "symbolic":
            raise UserError("the symbolic engine is exact only for orthogonal codes; use neural")
        if self.baseline == "group" and self.group < 2:
            raise UserError("a group needs at least 2 episodes; or use --baseline batch")
        if self.optimism and self.baseline != "group":
            raise UserError("optimism compares the episodes of a group; use --baseline group")
        if self.consistent and (self.recurrent or not self.optimism):
            raise UserError("consistent episodes need --no-recurrent and some --optimism")
        if self.episodes % self.episodes_per_input:
            raise UserError(
                f"{self.episodes} episodes do not divide into groups of {self.group}; "
                "change --episodes or --group"
            )

    @property
    def episodes_per_input(self) -> int:
        return self.group if self.baseline == "group" else 1


MODELS = by_name(
    Model(
        "nvm",
        "The Neural Virtual Machine, trained from reward.",
        "A name from `neurotape list`, several joined by +, or a file of examples.",
        Settings,
        names_of(Settings),
        (
            "codes",
            "neurons",
            "addresses",
            "prune",
            "hidden",
            "activation",
            "input_scale",
            "recurrent",
        ),
        budget="epochs",
    )
)


def resolve(task: str | None, preset: str, chosen: Mapping[str, Any]) -> Settings:
    """For a built-in task, or with None for the user's examples."""
    kind = "several" if task and "+" in task else task or "examples"
    length = chosen.get("length") or 4
    return Settings(**MODELS["nvm"].resolve(preset, chosen, task=kind, length=length))
