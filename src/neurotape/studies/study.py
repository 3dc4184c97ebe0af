"""Studies: grids of settings × seeds, trained into one folder of runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

from neurotape.api import train_all
from neurotape.errors import UserError
from neurotape.jax_settings import with_jax_settings
from neurotape.runs.execution import Execution, resumable
from neurotape.runs.files import exclusive, json_text, read_json, write_atomically
from neurotape.runs.folder import RunFolder, claim_folder, first_files, is_taken
from neurotape.runs.formats import check_format
from neurotape.runs.progress import say
from neurotape.runs.seeds import trial_seeds
from neurotape.runs.spec import Spec
from neurotape.studies import capacity
from neurotape.studies.plan import GridPoint, plan_runs, read_study
from neurotape.studies.results import Results, gather
from neurotape.user_code import UserCode

_FORMAT = 1
_QUICK_TRIALS = 3
_FILES = ("task.json", "run.json")  # study.json may name no others


class Record(msgspec.Struct, omit_defaults=True):
    """study.json: the runs' folders, and how to present them."""

    format: int
    heading: Results  # with no runs in it
    cells: Annotated[list[GridPoint], msgspec.Meta(min_length=1)]
    # The first files of the runs that are yet to be made, by folder.
    pending: dict[str, dict[str, str]] = {}


@dataclass(frozen=True)
class Study:
    """A study's folder. Its results.json alone is enough for a report."""

    path: Path

    @staticmethod
    def is_at(path: Path | str) -> bool:
        return any(Path(path, name).is_file() for name in ("study.json", "results.json"))

    def record(self) -> Record:
        path = self.path / "study.json"
        check_format(path, read_json(path).get("format"), _FORMAT)
        return read_json(path, Record)

    def _write(self, record: Record) -> None:
        write_atomically(self.path / "study.json", json_text(msgspec.to_builtins(record)))

    def results(self) -> Results:
        """Of the trials that have finished."""
        if not (self.path / "study.json").exists():
            return read_json(self.path / "results.json", Results)
        record = self.record()
        if record.pending:
            raise UserError(f"the study has not begun; first run: neurotape resume {self.path}")
        runs = [gather(point.name, self._run(point), point.published) for point in record.cells]
        return msgspec.structs.replace(record.heading, runs=runs)

    def _run(self, point: GridPoint) -> RunFolder:
        if not (self.path / point.folder / "run.json").is_file():
            raise UserError(
                f"{self.path} lacks its run {point.folder}; restore it, or give the study's "
                "neurotape reproduce command again"
            )
        return RunFolder(self.path / point.folder, UserCode(folder=self.path))

    def finish(self, execution: Execution) -> None:
        if not (self.path / "study.json").exists():
            return  # only its results are kept, and they are whole
        with resumable(self.path), exclusive(self.path):
            self._finish(execution)

    @with_jax_settings
    def _finish(self, execution: Execution) -> None:
        """The caller holds the folder."""
        record = self.record()
        if record.pending:
            for point in record.cells:
                path = self.path / point.folder
                if point.folder in record.pending and not (path / "run.json").exists():
                    files = {name: record.pending[point.folder].get(name, "") for name in _FILES}
                    RunFolder.start(files, claim_folder(path, ""))
            self._write(msgspec.structs.replace(record, pending={}))
        runs = [self._run(point) for point in record.cells]
        train_all(runs, execution, record.heading.title, self.path)
        write_atomically(self.path / "results.json", msgspec.json.encode(self.results()) + b"\n")


@with_jax_settings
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
    path, file = read_study(study)
    overrides = {"trials": min(file.trials, _QUICK_TRIALS)} | file.quick if quick else {}
    overrides |= {name: n for name, n in (("seed", seed), ("trials", trials)) if n is not None}
    planned = plan_runs(file, overrides, path)
    title = (file.title or path.stem) + " (quick version)" * quick
    heading = Results(title, [], file.about, file.measure, file.threshold, file.figure)
    record = Record(_FORMAT, heading, [point for point, _ in planned])
    started = Study(Path(out or Path("runs", path.stem + "-quick" * quick)))
    if not (started.path / "study.json").exists():
        if is_taken(started.path):
            raise UserError(f"{started.path} already holds something else; choose another --out")
        started.path.mkdir(parents=True, exist_ok=True)
    with exclusive(started.path):
        _plan(started, record, planned)
        count = sum(len(spec.seeds) for _, spec in planned)
        with resumable(started.path):
            say(f"{title}: {len(planned)} runs, {count} trials, in {started.path}", quiet=how.quiet)
            started._finish(how)
    return started


def _capacity(
    path: Path, quick: bool, seed: int | None, trials: int | None, how: Execution
) -> Study:
    """It trains nothing, so it runs in this process and keeps only its results."""
    usual = _QUICK_TRIALS if quick else capacity.TRIALS
    seeds, study = trial_seeds(seed or 0, usual if trials is None else trials), Study(path)
    if not is_taken(path):
        path.mkdir(parents=True, exist_ok=True)
        with exclusive(path):
            results = capacity.measure(seeds, quick, lambda line: say(line, quiet=how.quiet))
            write_atomically(path / "results.json", msgspec.json.encode(results) + b"\n")
    saved = study.results() if Study.is_at(path) else Results("", [])
    if saved.title != capacity.title(quick) or saved.runs[0].values("seed") != list(seeds):
        raise UserError(f"{path} already holds something else; choose another --out")
    return study


def _plan(study: Study, record: Record, planned: list[tuple[GridPoint, Spec]]) -> None:
    """Record the study and its missing runs in one write. Those it has are never overwritten."""
    path = study.path
    taken = UserError(
        f"{path} already holds something else; choose another --out, or: neurotape resume {path}"
    )
    if (path / "study.json").exists():
        before = {point.folder for point in study.record().cells}
        if not before <= {point.folder for point in record.cells}:
            raise taken
    elif is_taken(path):
        raise taken
    pending = {}
    for point, spec in planned:
        if not (path / point.folder / "run.json").exists():
            pending[point.folder] = first_files(spec)
        elif RunFolder(path / point.folder).spec != spec:
            raise taken
    study._write(msgspec.structs.replace(record, pending=pending))
