"""Using the programs of an `induce` run. Only the neural engine and a trace need JAX."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, final

from neurotape import options
from neurotape.data.examples import Symbols
from neurotape.data.notation import from_arguments, read, split_of, write
from neurotape.data.own_task import gather_readings
from neurotape.errors import UserError
from neurotape.nvm.programs import checking, scoring
from neurotape.nvm.programs.assembling import assembly
from neurotape.nvm.programs.checking import LONGEST_CHECK, Suite
from neurotape.nvm.programs.exporting import python_source
from neurotape.nvm.programs.gate_table import GateTable
from neurotape.nvm.programs.induction_task import InductionTask
from neurotape.nvm.programs.lifting import lift
from neurotape.nvm.programs.listing import listing
from neurotape.nvm.programs.program import Program
from neurotape.nvm.programs.scoring import checked
from neurotape.nvm.programs.solution import VERDICTS, Answerer, Solution, Verdict
from neurotape.nvm.settings import EngineKind
from neurotape.options import Count
from neurotape.runs.files import read_json
from neurotape.runs.folder import Row
from neurotape.runs.run import Input, Reply, Run, in_batches

if TYPE_CHECKING:
    from neurotape.nvm.trace import Trace

_BATCH = 256
_LONGEST_EVALUATION = 100_000
_NEURAL_INPUTS = 2  # of each suite, once tapes are long
_OF_THE_BEST = ("verdict", "method", "split", "question", "exceptions")


@final
class Induced(Run):
    answer_options = ("engine", "task", "guess")

    @cached_property
    def task(self) -> InductionTask:
        return InductionTask(self.spec)

    @property
    def verdict(self) -> Verdict:
        """The best trial's: "confirmed", "tentative", "approximate" or "none"."""
        return max(self._finished(), key=self._merit)["verdict"]

    @property
    def solved(self) -> bool:
        """Whether some trial found a program that can be used."""
        return self.verdict != "none"

    @cached_property
    def solution(self) -> Solution:
        solution = self.solution_of(self.best_seed)
        if solution is None or not self.solved:
            raise UserError(
                f"no program in {self.path} passed its checks; "
                "induce again, with a longer --time-limit or more examples"
            )
        return solution

    @property
    def program(self) -> Program:
        """The best trial's program."""
        return self.solution.program

    @property
    def listing(self) -> str:
        """The best trial's program, in words."""
        return listing(self.program)

    @property
    def assembly(self) -> str:
        """The best trial's program, as source for `neurotape asm`."""
        return assembly(self.program, self.solution.notation, self.solution.once)

    @property
    def python(self) -> str:
        """The best trial's program, as a module that needs only the standard library."""
        return python_source(self.program, self.solution.notation)

    def solution_of(self, seed: int) -> Solution | None:
        """A trial's, or the closest that it came to one."""
        path = self.folder.trial(seed).path / "program.json"
        if not path.exists():
            return None
        if "machine" not in read_json(path):
            return read_json(path, Solution)
        # Format 1 kept a table of gates, and nothing of what the examples had tested.
        program = lift(read_json(path, GateTable), self.task.alphabet.symbols)
        return Solution(program, self.task.first.notation)

    def _finished(self) -> list[Row]:
        return [row if "verdict" in row else self._of_format_1(row) for row in super()._finished()]

    def _of_format_1(self, trial: Row) -> Row:
        """It had one method, and looked for no rivals."""
        found = "confirmed" if self.task.rule else "tentative"
        return trial | {
            "verdict": found if trial["solved"] else "none",
            "method": "reward",
            "split": split_of(self.task.first.notation),
            "question": None,
            "exceptions": [],
            "checks": [check | {"unanswered": 0} for check in trial["checks"]],
        }

    def _merit(self, trial: Row) -> tuple[float, ...]:
        return (VERDICTS.index(trial["verdict"]), trial["score"], -trial["rules"])

    def summary(self, trials: Sequence[Row] | None = None) -> Row:
        summary = super().summary(trials)
        best = next(trial for trial in summary["trials"] if trial["seed"] == summary["best_seed"])
        counts = [name for name in scoring.Tally._fields if name in best]
        return summary | {name: best[name] for name in (*_OF_THE_BEST, *counts)}

    @cached_property
    def _answerer(self) -> Answerer:
        return Answerer(self.solution)

    def from_arguments(self, arguments: Sequence[str]) -> str:
        return from_arguments(arguments, self.solution.notation)

    def _replies(
        self,
        inputs: Iterable[Input],
        *,
        engine: str | None = None,
        task: str | None = None,
        guess: bool = False,
    ) -> Iterator[Reply]:
        notation, kind, rule = self.solution.notation, _engine_kind(engine), self.task.rule
        if task not in (None, self.spec.task):
            raise UserError(f"this run knows only {self.spec.task}; leave out --task")

        def symbols_of(items: Input) -> Symbols:
            symbols = read(items, notation) if isinstance(items, str) else tuple(map(str, items))
            scoring.check_length(len(symbols), kind)
            if "" in symbols:
                raise UserError("a symbol cannot be empty; leave it out of the list")
            if symbols and rule and not rule.takes(symbols):
                raise UserError(f"not an input of {self.spec.task}: {rule.__doc__}")
            return symbols

        for batch in in_batches(map(symbols_of, inputs), _BATCH if kind == "neural" else 1):
            answers = scoring.answers(self._answerer, batch, kind, guess=guess)
            for items, (output, doubt) in zip(batch, answers, strict=True):
                if rule and not items and not rule.takes(items):
                    yield Reply([])  # a blank line stays blank
                elif output is None:
                    yield Reply(None, doubt=doubt)
                else:
                    yield Reply(list(output), write(output, notation))

    def evaluate(self, examples: Any = None, *, seed: int | None = None, **settings: Any) -> Row:
        chosen = {name: value for name, value in settings.items() if value is not None}
        kind, longest = _engine_kind(chosen.pop("engine", None)), chosen.pop("length", None)
        columns = chosen.pop("input_column", None), chosen.pop("output_column", None)
        for name in chosen:
            raise UserError(f"{name} does not apply to a program; vary length or engine")
        if longest is not None:
            if examples is not None or not self.task.rule:
                raise UserError("only a built-in task has answers at any --length; give --examples")
            if options.checked("length", longest, Count) > _LONGEST_EVALUATION:
                raise UserError(f"length cannot be {longest}: the limit is {_LONGEST_EVALUATION:,}")
        trials = []
        for trial in self._finished():
            solution = self.solution_of(trial["seed"])
            if examples is not None:
                suites = [self._suite_of(examples, solution, columns)]
            elif self.task.rule:
                fresh = trial["seed"] + (0 if seed is None else seed + 1)
                suites = checking.suites(self.task.rule, fresh, longest or LONGEST_CHECK)
                suites = [_sampled(suite) for suite in suites] if kind == "neural" else suites
            elif solution and trial["solved"] and kind == "neural":
                learned = self.task.readings(trial["seed"])[solution.notation]
                suites = [Suite(scoring.LEARNED_FROM, [(e.input, e.output) for e in learned])]
            else:  # it has learned from every example, so its held-out score stands
                trials.append(trial)
                continue
            usable = solution if trial["solved"] else None
            trials.append(trial | checked(usable, suites, kind))
        return self.summary(trials)

    def _suite_of(
        self, examples: Any, solution: Solution | None, columns: tuple[str | None, str | None]
    ) -> Suite:
        """A file is read as the run's own was, if it has the same columns."""
        notation, stored = (solution or self.task.first).notation, self.task.settings
        try:
            name, (reading,) = gather_readings(examples, columns=columns, notation=notation)
        except UserError:
            trained = stored.input_column, stored.output_column
            if any(columns) or not any(trained):
                raise
            name, (reading,) = gather_readings(examples, columns=trained, notation=notation)
        for example in reading.examples:
            scoring.check_length(len(example.input), "symbolic")
        return Suite(f"the examples in {name}", [(e.input, e.output) for e in reading.examples])

    def trace(self) -> "Trace":
        """One short example of the best trial, tick by tick."""
        from neurotape.nvm.programs.execution import trace

        examples = self.task.readings(self.best_seed)[self.solution.notation][:_BATCH]
        items, answer, _ = max(
            (
                example
                for example in examples
                if self._answerer(example.input, guess=True).symbols == example.output
            ),
            key=lambda e: (-abs(len(e.input) - 4), len(set(e.input)), len(e.output)),
        )
        return trace(self.program, items, answer)


def _engine_kind(engine: str | None) -> str:
    kind = options.checked("engine", engine or "symbolic", EngineKind)
    if kind == "neural":
        from neurotape.runs.compilation import prepare_jax

        prepare_jax()
    return kind


def _sampled(suite: Suite) -> Suite:
    """A long tape takes seconds on real weights, so only some of a rule's inputs are run."""
    pairs = random.Random(0).sample(list(suite.pairs), len(suite.pairs))
    pairs.sort(key=lambda pair: -len(pair[0]))
    count = _NEURAL_INPUTS if pairs and len(pairs[0][0]) > 100 else _BATCH
    return Suite(f"a sample of {suite.description}", pairs[:count])
