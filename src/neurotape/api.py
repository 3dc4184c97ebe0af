"""Training, resuming, opening and recording runs, and the registry of families.

JAX is imported only by the calls that need it, since a program runs without it.
"""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neurotape.errors import TrainingError, unknown
from neurotape.models import Model
from neurotape.runs.execution import Execution, resumable
from neurotape.runs.files import exclusive
from neurotape.runs.folder import Row, RunFolder, refuse_code_in
from neurotape.runs.progress import say
from neurotape.runs.run import Run
from neurotape.runs.seeds import trial_seeds
from neurotape.runs.spec import Spec
from neurotape.user_code import UserCode

if TYPE_CHECKING:
    from neurotape.runs.learner import Learner

FAMILIES = ("nvm", "sequences", "agents", "imitation")
MODELS: dict[str, Model] = {
    name: model
    for family in FAMILIES
    for name, model in import_module(f"neurotape.{family}.settings").MODELS.items()
}
_INDUCE = "induce"


def _module(model: str, name: str) -> Any:
    if model not in MODELS:
        raise unknown("model", str(model), MODELS)
    return import_module(f"{MODELS[model].family}.{name}")


def plan(
    model: str, task: Any, preset: str, seeds: Sequence[int], settings: Mapping[str, Any]
) -> tuple[Spec, str]:
    """The spec of a run, and lines that say what was read and what will learn it."""
    return _module(model, "family").plan(model, task, preset, seeds, settings)


def build_learner(spec: Spec) -> "Learner[Any]":
    return _module(spec.model, "family").build(spec)


def _opened(folder: RunFolder) -> Run:
    if folder.spec.model == _INDUCE:
        from neurotape.nvm.programs.induced import Induced

        return Induced(folder)
    return _module(folder.spec.model, "run").RUN(folder)


def _user_code(**objects: Any) -> UserCode:
    return UserCode({role: code for role, code in objects.items() if code is not None})


def load(path: Path | str, *, env: Any = None, wrapper: Any = None, cell: Any = None) -> Run:
    """Open a run folder. Nothing in it is executed.

    Give `env`, `wrapper` or `cell` again if the run was trained with one that cannot be imported.
    """
    return _opened(RunFolder(path, _user_code(env=env, wrapper=wrapper, cell=cell)))


def train(
    model: str,
    task: Any,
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
    from neurotape.jax_settings import jax_settings

    execution = Execution(workers, cluster, tensorboard, quiet)
    with jax_settings():
        spec, description = plan(model, task, preset, trial_seeds(seed, trials), settings)
    folder = RunFolder.create(spec, out)
    say(f"{description}\nRun folder: {folder.path}", quiet=quiet)
    return _finish(folder, execution)


def resume(
    path: Path | str, *, env: Any = None, wrapper: Any = None, cell: Any = None, **execution: Any
) -> Run:
    """Finish a run's unfinished trials. Takes workers, cluster, tensorboard and quiet."""
    folder = RunFolder(path, _user_code(env=env, wrapper=wrapper, cell=cell))
    return _finish(folder, Execution(**execution))


def _finish(folder: RunFolder, execution: Execution) -> Run:
    from neurotape.jax_settings import jax_settings
    from neurotape.runs.training import train_runs

    if folder.spec.model == _INDUCE:
        from neurotape.nvm.programs import induction

        return induction.finish(folder, execution)
    refuse_code_in(folder.path, folder.spec)
    with jax_settings(), resumable(folder.path), exclusive(folder.path):
        train_runs([folder], build_learner, execution, folder.spec.task, folder.path)
    if failed := [result for result in folder.results() if "failure" in result]:
        seed = failed[0]["seed"]
        raise TrainingError(
            f"seed {seed}: {failed[0]['failure']} ({len(failed)} of {len(folder.spec.seeds)} "
            f"trials failed). The last good checkpoint is {folder.trial(seed).checkpoint_path}, "
            "and eval and report use it; try a lower --learning-rate"
        )
    return _opened(folder)


def record(
    *runs: Run | Path | str,
    out: Path | str,
    episodes: int = 16,
    contexts: Sequence[str] = (),
    sample: bool = False,
    seed: int = 0,
) -> Row:
    """Write so many episodes of each run's best trial to an .npz, and return a summary.

    `contexts` has a name for each run. The actions are the likeliest, unless `sample` is set.
    """
    from neurotape.imitation import recording

    loaded = [run if isinstance(run, Run) else load(run) for run in runs]
    return recording.record(loaded, Path(out), episodes, contexts, sample, seed)
