"""Every figure that a run may report, declared once for tables, curves and studies."""

from typing import NamedTuple

SOLVED = 0.99  # a share of successes above which a trial has learned its task


class Metric(NamedTuple):
    label: str  # in a report
    heading: str = ""  # of its column on the command line, if it has one
    curve: bool = False  # whether its course during training is kept, and drawn
    final: bool = True  # whether it is among a finished trial's figures
    is_share: bool = False  # of successes, so that a study may count trials by it
    progress: str = ""  # its name in the line of progress, if it is shown there


METRICS = {
    "score": Metric("score", is_share=True),
    "standard_error": Metric("standard error", "standard\nerror"),
    "train_greedy": Metric(
        "greedy success, training inputs", "train\ngreedy", True, is_share=True, progress="success"
    ),
    "train_sampled": Metric(
        "sampled success, training inputs", "train\nsampled", True, is_share=True
    ),
    "heldout_greedy": Metric(
        "greedy success, held-out inputs", "held-out\ngreedy", True, is_share=True
    ),
    "heldout_sampled": Metric(
        "sampled success, held-out inputs", "held-out\nsampled", is_share=True
    ),
    "greedy": Metric("score when greedy", "when\ngreedy"),
    "memoryless": Metric("memoryless script", "memoryless\nscript"),
    "oracle": Metric("oracle", "oracle"),
    "random": Metric("random actions", "random\nactions"),
    "constant": Metric("a constant action", "constant\naction"),
    "expert": Metric("expert", "expert"),
    "upright": Metric("upright", "upright"),
    "gait_error": Metric("gait error", "gait\nerror"),
    "held_out_gait_error": Metric("gait error, held-out clips", "held-out\ngait error"),
    "gap_closed": Metric("share of the gap closed", "gap\nclosed"),
    "goal_kept": Metric("far goal read from z"),
    "bits": Metric("bits per sequence", "bits per\nsequence"),
    "lesson": Metric("lesson reached", "lesson\nreached", True),
    "lesson_score": Metric("score on that lesson", "score on\nthat lesson"),
    "best_step": Metric("step of the best checkpoint"),
    "skipped": Metric("updates skipped"),
    "success": Metric("share entirely right", curve=True, final=False, progress="success"),
    "return": Metric("episode return in training", curve=True, final=False, progress="return"),
    "step_reward": Metric("reward a step", curve=True, final=False, progress="reward a step"),
    "episode_length": Metric("episode length", curve=True, final=False),
    "kl": Metric("approximate KL", curve=True, final=False),
    "clip_fraction": Metric("clip fraction", curve=True, final=False),
    "explained_variance": Metric("explained variance", curve=True, final=False),
    "d_demonstrated": Metric("D, on demonstrated steps", curve=True, final=False),
    "d_generated": Metric("D, on generated steps", curve=True, final=False),
    "cloning_loss": Metric("−log π(action)", curve=True, final=False, progress="loss"),
}


def is_return(trial: dict[str, object]) -> bool:
    """Whether a trial's score is earned by acting, so that `SOLVED` means nothing for it."""
    return bool(trial.keys() & {"greedy", "random", "upright"})


def shown(figure: float) -> str:
    """To three decimals, unless they would hide it: rewards may be of any size."""
    return f"{figure:.2e}" if 0 < abs(figure) < 5e-4 else f"{figure:.3f}"
