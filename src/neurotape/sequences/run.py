"""Using the cells of a `train ntm`, `dnc`, `append`, `lstm`, `gru` or `cell` run."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, final

from neurotape import options
from neurotape.data.examples import check_limits
from neurotape.data.graph_files import read_graph
from neurotape.data.own_task import OwnExamples, gather_tests
from neurotape.errors import NoAnswerError, UserError
from neurotape.nn.cell import Cell
from neurotape.options import Count
from neurotape.runs import checkpoint
from neurotape.runs.folder import Row
from neurotape.runs.progress import say
from neurotape.runs.run import Input, Reply
from neurotape.runs.trained_run import ModelRun
from neurotape.sequences import family
from neurotape.sequences.curriculum import SIZES, check_sizes
from neurotape.sequences.learner import METRIC, SequenceLearner, score
from neurotape.sequences.playing import player
from neurotape.sequences.settings import Rows
from neurotape.sequences.tasks import lists
from neurotape.sequences.tasks.graph_task import GraphTask
from neurotape.sequences.tasks.task import Answer, Lesson, Task

_EVALUATION_SETTINGS = (*SIZES, "path_length", "graph", "rows", "episodes", "holdout")


@final
class TrainedSequences(ModelRun):
    answer_options = ("graph", "guess")
    _graph_note = ""  # the last one said

    @cached_property
    def learner(self) -> SequenceLearner:
        return family.build(self.spec)

    @property
    def learned_from_examples(self) -> bool:
        return bool(self.spec.task_as(OwnExamples).examples)

    @property
    def separator(self) -> str:
        return ", " if isinstance(self.learner.task, GraphTask) else self._between_symbols

    @property
    def _between_symbols(self) -> str:
        task = self.learner.task
        return "" if isinstance(task, lists.Lists) and task.alphabet.is_text else " "

    @cached_property
    def cell(self) -> Cell:
        """The best trial's cell, a plain Equinox module."""
        return self.cell_of(self.best_seed)

    def cell_of(self, seed: int) -> Cell:
        return self.model_of(seed)["training"]["cell"]

    def model_of(self, seed: int) -> Any:
        return checkpoint.load(self.weights(seed), {"training": {"cell": self.learner.cell_shape}})

    def _merit(self, trial: Row) -> tuple[float, ...]:
        """Of trials that score alike, the one that holds up best at other sizes."""
        points = [point["score"] for curve in trial["by_size"].values() for point in curve]
        return round(trial["score"], 2), sum(points), trial["score"], -trial["bits"]

    def task_on(self, graph: Path | str | None) -> Task:
        """The run's task, on the user's graph if they give one."""
        task = self.learner.task
        if graph is None:
            return task
        if not isinstance(task, GraphTask):
            raise UserError(f"{self.spec.task} is not a task on graphs; leave out --graph")
        named = read_graph(Path(graph))
        if named.note and named.note != self._graph_note:
            say(named.note, quiet=False)
            self._graph_note = named.note
        return type(task)(named)

    def _answers(
        self, inputs: Iterable[Input], *, graph: Path | str | None = None, guess: bool = False
    ) -> Iterator[list[str] | Reply]:
        """An answer that the task can tell is wrong is given only as a `guess`."""
        task, model = self.task_on(graph), player(self.cell, self.learner.settings.rows)
        if isinstance(task, GraphTask):
            task.own_graph()
        for items in inputs:
            question = (
                items if isinstance(items, str) else self._between_symbols.join(map(str, items))
            )
            asked = question.strip() or isinstance(task, lists.Lists)
            try:
                symbols, fault = task.answer(question, model) if asked else Answer([])
            except NoAnswerError as error:
                yield Reply(None, doubt=str(error))
                continue
            if fault and not guess:
                yield Reply(None, doubt=f"{fault}; --guess shows its whole answer")
            else:
                yield symbols

    def evaluate(self, examples: Any = None, *, seed: int | None = None, **settings: Any) -> Row:
        chosen = {name: value for name, value in settings.items() if value is not None}
        for name in chosen.keys() - _EVALUATION_SETTINGS:
            raise UserError(f"{name} does not apply here; vary {', '.join(_EVALUATION_SETTINGS)}")
        if "rows" in chosen and not self.learner.cell_shape.memory:
            raise UserError(f"the model {self.spec.model} has no rows of memory; leave out --rows")
        rows = options.checked("rows", chosen.get("rows", self.learner.settings.rows), Rows)
        episodes = options.checked("episodes", chosen.get("episodes"), Count | None)
        task, lesson, tested = self._test(examples, chosen)
        about = {"metric": METRIC, "on": tested}
        summary = self._rescored(
            seed,
            lambda seed, key: about | score(self.cell_of(seed), rows, task, lesson, key, episodes),
        )
        graph = task.graph if isinstance(task, GraphTask) else None
        named = {"graph": {"name": graph.name, "sha256": graph.digest}} if graph else {}
        return summary | named

    def _test(self, examples: Any, chosen: dict[str, Any]) -> tuple[Task, Lesson, str]:
        """The task and sizes to score on, and a few words on what they are."""
        task = self.task_on(chosen.get("graph"))
        if "path_length" in chosen:
            if not isinstance(task, GraphTask) or "length" in chosen:
                raise UserError("--path-length is the length of a task on graphs; use --length")
            chosen["length"] = chosen["path_length"]
        sizes = {n: options.checked(n, chosen[n], Count) for n in SIZES if n in chosen}
        if isinstance(task, lists.Lists):
            if "episodes" in chosen or (examples is not None and "holdout" in chosen):
                raise UserError("each example is scored once; leave out --episodes and --holdout")
            task = self._lists(task, examples, chosen.get("holdout"))
            lesson = task.lessons[0]
            if (length := sizes.pop("length", None)) is not None:
                if all(len(items) != length for items, _ in task.tested):
                    raise UserError(f"no example to score has length {length}; give another file")
                lesson = lesson.at(length=length)
        elif examples is not None or "holdout" in chosen:
            raise UserError(f"{self.spec.task} makes its own episodes; give no file or --holdout")
        else:
            if isinstance(task, GraphTask) and task.graph:
                if "nodes" in sizes:
                    raise UserError(f"{task.graph.name} fixes the nodes; leave out --nodes")
                sizes.setdefault("length", task.test_length)
            lesson = self.learner.whole.at(**sizes)
        check_sizes(task, lesson, sizes)
        return task, lesson, task.describe(lesson)

    def _lists(self, task: lists.Lists, examples: Any, holdout: float | None) -> lists.Lists:
        alphabet, held = task.alphabet, self.learner.settings.holdout
        if examples is not None:
            name, found = gather_tests(examples, alphabet)
            check_limits(found, name, lists.MAX_LENGTH, lists.MAX_SYMBOLS)
            pairs = [alphabet.encode_example(example, name) for example in found]
            return lists.Lists(alphabet, pairs, pairs)
        if holdout not in (None, 0, held):
            raise UserError(f"training held out {held}; give that, or 0 to score on all examples")
        if holdout == 0 and held:
            return lists.Lists(alphabet, *[task.trained + task.tested] * 2)
        return task


RUN = TrainedSequences
