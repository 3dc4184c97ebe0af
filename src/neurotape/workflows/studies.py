"""Studies: grids of settings × seeds, trained into one folder of runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from neurotape.errors import UserError
from neurotape.runs.execution import Execution
from neurotape.runs.folder import RunFolder, is_taken, read_json, write_atomically, write_json
from neurotape.runs.progress import say
from neurotape.runs.spec import Spec
from neurotape.runs.training import train_runs
from neurotape.workflows import capacity
from neurotape.workflows.agent_runs import refuse_code_in
from neurotape.workflows.catalogue import build_learner
from neurotape.workflows.results import Results, gather
from neurotape.workflows.seeds import trial_seeds
from neurotape.workflows.study_plan import Cell, plan_runs, read_study

_FORMAT = 1
_QUICK_TRIALS = 3


class Record(msgspec.Struct):
    """study.json: the runs' folders, and how to present them."""

    format: int
    heading: Results  # with no runs in it
    cells: list[Cell]


@dataclass(frozen=True)
class Study:
    """A study's folder. Its results.json alone is enough for a report."""

    path: Path

    @staticmethod
    def is_at(path: Path | str) -> bool:
        return any(Path(path, name).is_file() for name in ("study.json", "results.json"))

    def record(self) -> Record:
        return read_json(self.path / "study.json", Record)

    def results(self) -> Results:
        """Of the trials that have finished."""
        if not (self.path / "study.json").exists():
            return read_json(self.path / "results.json", Results)
        record = self.record()
        runs = [gather(c.name, RunFolder(self.path / c.folder), c.published) for c in record.cells]
        return msgspec.structs.replace(record.heading, runs=runs)

    def finish(self, execution: Execution) -> None:
        if not (self.path / "study.json").exists():
            return  # only its results are kept, and they are whole
        record = self.record()
        runs = [RunFolder(self.path / cell.folder) for cell in record.cells]
        refuse_code_in(self.path, *(run.spec for run in runs))
        train_runs(runs, build_learner, execution, record.heading.title, self.path)
        write_atomically(self.path / "results.json", msgspec.json.encode(self.results()) + b"\n")


def reproduce(
    study: str | Path,
    *,
    out: Path | str | None = None,
    quick: bool = False,
    seed: int | None = None,
    trials: int | None = None,
    **execution: Any,
) -> Study:
    """Run a built-in study or a TOML file. The same call again finishes an interrupted one."""
    how = Execution(**execution)
    if str(study) == capacity.NAME:
        return _capacity(
            Path(out or Path("runs", f"{study}" + "-quick" * quick)), quick, seed, trials, how
        )
    path, own = read_study(study)
    overrides = {"trials": min(own.trials, _QUICK_TRIALS)} | own.quick if quick else {}
    overrides |= {name: n for name, n in (("seed", seed), ("trials", trials)) if n is not None}
    planned = plan_runs(own, overrides, path)
    title = (own.title or path.stem) + " (quick version)" * quick
    heading = Results(title, [], own.about, own.measure, own.threshold, own.figure)
    record = Record(_FORMAT, heading, [cell for cell, _ in planned])
    started = _open(Path(out or Path("runs", path.stem + "-quick" * quick)), record, planned)
    count = sum(len(spec.seeds) for _, spec in planned)
    say(f"{title}: {len(planned)} runs, {count} trials, in {started.path}", quiet=how.quiet)
    started.finish(how)
    return started


def _capacity(
    path: Path, quick: bool, seed: int | None, trials: int | None, how: Execution
) -> Study:
    """It trains nothing, so it runs in this process and keeps only its results."""
    usual = _QUICK_TRIALS if quick else capacity.TRIALS
    seeds, study = trial_seeds(seed or 0, usual if trials is None else trials), Study(path)
    if not is_taken(path):
        path.mkdir(parents=True, exist_ok=True)
        results = capacity.measure(seeds, quick, lambda line: say(line, quiet=how.quiet))
        write_atomically(path / "results.json", msgspec.json.encode(results) + b"\n")
    kept = study.results() if Study.is_at(path) else Results("", [])
    if kept.title != capacity.title(quick) or kept.runs[0].values("seed") != list(seeds):
        raise UserError(f"{path} already holds something else; choose another --out")
    return study


def _open(path: Path, record: Record, planned: list[tuple[Cell, Spec]]) -> Study:
    """Start the study, or find it already started. Its runs are never overwritten."""
    taken = UserError(f"{path} already holds something else; choose another --out")
    if (path / "study.json").exists():
        before = {cell.folder for cell in Study(path).record().cells}
        if not before <= {cell.folder for cell in record.cells}:
            raise taken
    elif is_taken(path):
        raise taken
    missing = []
    for cell, spec in planned:
        if not (path / cell.folder / "run.json").exists():
            missing.append((spec, path / cell.folder))
        elif RunFolder(path / cell.folder).spec != spec:
            raise taken
    write_json(path / "study.json", msgspec.to_builtins(record))
    for spec, folder in missing:
        RunFolder.create(spec, folder)
    return Study(path)
