"""Training, resuming, opening and recording runs, and the registry of families.

JAX is imported only by the calls that need it, since a program runs without it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neurotape.errors import TrainingError, UserError, unknown
from neurotape.models import Model
from neurotape.options import Steps, checked
from neurotape.runs.execution import Execution, resumable
from neurotape.runs.files import exclusive
from neurotape.runs.folder import Row, RunFolder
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


def _model(name: str) -> Model:
    if name not in MODELS:
        raise unknown("model", str(name), MODELS)
    return MODELS[name]


def _module(model: str, name: str) -> Any:
    return import_module(f"{_model(model).family}.{name}")


def plan(
    model: str, task: Any, preset: str, seeds: Sequence[int], settings: Mapping[str, Any]
) -> tuple[Spec, str]:
    """The spec of a run, and lines that say what was read and what will learn it."""
    settings = {name.replace("-", "_"): value for name, value in settings.items()}
    every = checked("eval_every", settings.pop("eval_every", None), Steps | None)
    spec, description = _module(model, "family").plan(model, task, preset, seeds, settings)
    return replace(spec, eval_every=every), description


def build_learner(spec: Spec) -> "Learner[Any]":
    return _module(spec.model, "family").build(spec)


def _opened(folder: RunFolder) -> Run:
    if folder.spec.model == _INDUCE:
        from neurotape.nvm.programs.induced import Induced

        return Induced(folder)
    return _module(folder.spec.model, "run").RUN(folder)


def _given_again(**objects: Any) -> UserCode:
    code = UserCode.of(**objects)
    return replace(code, given_again=bool(code.objects))


def load(
    path: Path | str, *, best: bool = False, env: Any = None, wrapper: Any = None, cell: Any = None
) -> Run:
    """Open a run folder. Nothing in it is executed.

    Args:
        path: The run's folder.
        best: Use each trial's best checkpoint in periodic evaluation, and not its latest.
        env, wrapper, cell: Your code, if the run was trained with some that cannot be imported.
    """
    return _opened(RunFolder(path, _given_again(env=env, wrapper=wrapper, cell=cell), best=best))


def train(
    model: str,
    task: Any,
    *,
    out: Path | str | None = None,
    seed: int = 0,
    trials: int = 1,
    preset: str = "default",
    init: Run | Path | str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    tensorboard: bool = False,
    quiet: bool = False,
    callback: Callable[[Row], Any] | None = None,
    **settings: Any,
) -> Run:
    """Train a model, in a new run folder.

    Args:
        model: A name from `neurotape list`.
        task: A built-in task; a file of examples, (input, output) pairs or a function of a list;
            or an environment, as an id, an object, or a class or function that makes one.
        out: The folder. By default, a new one in runs/.
        seed, trials: The first trial's seed, and how many trials.
        preset: A named set of settings.
        init: A run whose weights to start from.
        workers: Cores to use. By default all, and with 0 only this process.
        cluster: A Dask scheduler's address.
        tensorboard: Write TensorBoard logs too.
        quiet: Show no progress.
        callback: Called in this process with each row of metrics, and its `seed`.
        settings: Those of `neurotape train MODEL --help`, with underscores.
    """
    from neurotape.jax_settings import jax_settings
    from neurotape.runs import continuing

    execution = Execution(workers, cluster, tensorboard, quiet, callback)
    earlier = init if isinstance(init, Run | None) else load(init, cell=settings.get("cell"))
    with jax_settings():
        inherited = continuing.inherited(_model(model), earlier) if earlier else {}
        seeds, weights = trial_seeds(seed, trials), dict[int, bytes]()
        spec, description = plan(model, task, preset, seeds, inherited | settings)
        if earlier:
            if adapt := getattr(_module(model, "family"), "continued", None):
                spec = adapt(spec, earlier.spec)
            spec = replace(spec, init=earlier.path.resolve().name)
            weights = continuing.initial_weights(build_learner(spec), spec, earlier, _model(model))
            description += (
                f"\nIt starts from the weights of {earlier.path}, and reads as that does."
            )
    execution.check_can_run(spec.code)
    folder = RunFolder.create(spec, out, weights)
    say(f"{description}\nRun folder: {folder.path}", quiet=quiet)
    return _finish(folder, execution)


def resume(
    path: Run | Path | str,
    *,
    steps: int | None = None,
    env: Any = None,
    wrapper: Any = None,
    cell: Any = None,
    **execution: Any,
) -> Run:
    """Finish a run's unfinished trials, or train them all further.

    Args:
        path: A run, or its folder.
        steps: A new total, larger than the run's.
        env, wrapper, cell: Your code, as for `load`.
        execution: workers, cluster, tensorboard, quiet and callback, as for `train`.
    """
    code, how = _given_again(env=env, wrapper=wrapper, cell=cell), Execution(**execution)
    if isinstance(path, Run):
        code = replace(code, objects={**path.spec.code.objects, **code.objects})
        path = path.path
    how.check_can_run(code)
    folder = RunFolder(path, code)
    if steps is not None:
        from neurotape.runs import continuing

        if folder.spec.model == _INDUCE:
            raise UserError(
                "a search has no steps to extend; induce again, with a longer --time-limit"
            )
        folder = continuing.extended(folder, _model(folder.spec.model), steps, build_learner)
    return _finish(folder, how)


def train_all(runs: Sequence[RunFolder], execution: Execution, label: str, held: Path) -> None:
    from neurotape.runs.training import train_runs

    devices = all(_model(run.spec.model).shares_updates for run in runs)
    train_runs(runs, build_learner, execution, label, held, devices)


def _finish(folder: RunFolder, execution: Execution) -> Run:
    from neurotape.jax_settings import jax_settings

    if folder.spec.model == _INDUCE:
        from neurotape.nvm.programs import induction

        return induction.finish(folder, execution)
    with jax_settings(), resumable(folder.path), exclusive(folder.path):
        train_all([folder], execution, folder.spec.task, folder.path)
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
