"""Starting and resuming runs: the Python side of the commands."""

from pathlib import Path
from typing import Any

from neurotape.errors import TrainingError
from neurotape.jax_settings import with_jax_settings
from neurotape.runs.execution import Execution, resumable
from neurotape.runs.files import exclusive
from neurotape.runs.folder import RunFolder
from neurotape.runs.progress import say
from neurotape.runs.training import train_runs
from neurotape.workflows import induction, induction_task
from neurotape.workflows.agent_runs import refuse_code_in
from neurotape.workflows.catalogue import build_learner, model_named
from neurotape.workflows.opening import load
from neurotape.workflows.own_task import TaskLike
from neurotape.workflows.run import Run
from neurotape.workflows.seeds import trial_seeds


@with_jax_settings
def train(
    model: str,
    task: TaskLike,
    *,
    out: Path | str | None = None,
    seed: int = 0,
    trials: int = 1,
    preset: str = "default",
    workers: int | None = None,
    cluster: str | None = None,
    tensorboard: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Train on a built-in task, a file of examples, (input, output) pairs, or a function.

    The settings are those of `neurotape train MODEL --help`, with underscores.
    """
    execution = Execution(workers, cluster, tensorboard, quiet)
    spec, description = model_named(model).plan(task, preset, trial_seeds(seed, trials), settings)
    folder = RunFolder.create(spec, out)
    say(f"{description}\nRun folder: {folder.path}", quiet=quiet)
    return finish(folder, execution)


def resume(path: Path | str, **execution: Any) -> Run:
    """Finish a run's unfinished trials. Takes workers, cluster, tensorboard and quiet."""
    return finish(RunFolder(path), Execution(**execution))


@with_jax_settings
def finish(folder: RunFolder, execution: Execution) -> Run:
    if folder.spec.model == induction_task.MODEL:
        return induction.finish(folder, execution)
    refuse_code_in(folder.path, folder.spec)
    with resumable(folder.path), exclusive(folder.path):
        train_runs([folder], build_learner, execution, folder.spec.task, folder.path)
    if failed := [result for result in folder.results() if "failure" in result]:
        seed = failed[0]["seed"]
        raise TrainingError(
            f"seed {seed}: {failed[0]['failure']} ({len(failed)} of {len(folder.spec.seeds)} "
            f"trials failed). The last good checkpoint is {folder.trial(seed).checkpoint_path}, "
            "and eval and report use it; try a lower --learning-rate"
        )
    return load(folder.path)
