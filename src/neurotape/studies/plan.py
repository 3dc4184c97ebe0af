"""A study's TOML file, and the runs that its grids of settings expand to."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec

from neurotape import api, options
from neurotape.errors import UserError, unknown
from neurotape.metrics import METRICS
from neurotape.runs.seeds import trial_seeds
from neurotape.runs.spec import Spec
from neurotape.studies import capacity
from neurotape.studies.results import Figure
from neurotape.worlds.settings import is_environment

MAX_POINTS = 1000


class Definition(msgspec.Struct, forbid_unknown_fields=True):
    """The TOML file. In `settings` and `grid`, a list is an axis of the grid."""

    title: str = ""
    about: str = ""
    trials: int = 5
    seed: int = 0
    measure: str = "score"
    threshold: float = 0.99
    settings: dict[str, Any] = {}
    grid: list[dict[str, Any]] = []
    quick: dict[str, Any] = {}
    figure: list[Figure] = []

    def __post_init__(self) -> None:
        measures = [name for name, metric in METRICS.items() if metric.is_share]
        if self.measure not in measures:
            raise unknown("measure", self.measure, measures)


class GridPoint(msgspec.Struct):
    """One point of the grid."""

    name: str
    folder: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.+=-]*$")]
    published: str


def builtin_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("files/*.toml"))}


def read_study(study: str | Path) -> tuple[Path, Definition]:
    path = builtin_studies().get(str(study), Path(study))
    if not path.suffix and not path.is_file():
        raise unknown("study", str(study), [*builtin_studies(), capacity.NAME])
    try:
        return path, msgspec.convert(options.read_toml(path), Definition)
    except msgspec.ValidationError as error:
        raise UserError(f"{path.name}: {error}; docs/studies.md has the format") from None


def _points(
    definition: Definition, overrides: dict[str, Any]
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each point's values, and those of them that tell it from the others."""
    for grid in definition.grid or [{}]:
        values = {key.replace("-", "_"): v for key, v in (definition.settings | grid).items()}
        grid = {key.replace("-", "_"): value for key, value in grid.items()}
        values |= overrides
        axes = {key: value for key, value in values.items() if isinstance(value, list)}
        for key in (key for key, value in axes.items() if not value):
            raise UserError(f"{key} is an empty list; give it at least one value")
        for point in itertools.product(*axes.values()):
            varied = dict(zip(axes, point, strict=True))
            yield (
                values | varied,
                varied if "name" in grid else {key: values[key] for key in grid} | varied,
            )


def plan_runs(
    definition: Definition, overrides: dict[str, Any], path: Path
) -> list[tuple[GridPoint, Spec]]:
    points = list(itertools.islice(_points(definition, overrides), MAX_POINTS + 1))
    if not 1 <= len(points) <= MAX_POINTS:
        raise UserError(f"{path.name} must have 1 to {MAX_POINTS} runs; change its lists")
    planned: dict[str, tuple[GridPoint, Spec]] = {}
    for number, (values, varied) in enumerate(points, start=1):
        values = {"seed": definition.seed, "trials": definition.trials} | values
        labels = [f"{key}={value}" for key, value in varied.items() if key != "published"]
        name = " ".join([str(values.pop("name", "")), *labels]).strip() or path.stem
        try:
            if name in planned:
                raise UserError("another run has this name; give each [[grid]] its own")
            if "task" not in values:
                raise UserError('no task is given; add one, such as task = "reverse"')
            task, published = str(values.pop("task")), str(values.pop("published", ""))
            beside = path.parent / task
            spec, _ = api.plan(
                values.pop("model", "nvm"),
                beside if beside.suffix and not is_environment(task) else task,
                values.pop("preset", "default"),
                trial_seeds(values.pop("seed"), values.pop("trials")),
                values,
            )
        except UserError as error:
            raise UserError(f"{path.name}, run {name!r}: {error}") from None
        slug = re.sub(r"[^\w.+=]+", "-", name, flags=re.ASCII).strip("-.").lower()[:80]
        planned[name] = (GridPoint(name, f"{number:02}-{slug}", published), spec)
    for figure in definition.figure:
        for name in figure.runs:
            if name not in planned:
                raise unknown(f"run in the figure {figure.title!r}:", name, planned)
            if figure.against and figure.against not in (settings := planned[name][1].settings):
                raise unknown(f"setting in the figure {figure.title!r}:", figure.against, settings)
    return list(planned.values())
