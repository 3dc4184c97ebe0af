"""Using the programs of an `induce` run."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, final

import numpy as np

from neurotape import options
from neurotape.data.alphabet import Alphabet
from neurotape.errors import NoAnswerError, UserError
from neurotape.nvm.episodes import Episode, pack
from neurotape.nvm.machine import PADDING
from neurotape.nvm.programs import checking, execution
from neurotape.nvm.programs.assembling import assembly
from neurotape.nvm.programs.checking import LONGEST_CHECK, Mistake, Suite, mistakes
from neurotape.nvm.programs.ladder import STATE
from neurotape.nvm.programs.listing import STATE_NAMES, listing
from neurotape.nvm.programs.program import Program
from neurotape.nvm.programs.search import Search
from neurotape.nvm.settings import EngineKind
from neurotape.nvm.trace import Trace, record
from neurotape.options import Count
from neurotape.runs.folder import Row, read_json
from neurotape.workflows.induction_task import InductionTask
from neurotape.workflows.own_task import gather_examples
from neurotape.workflows.run import Input, MachineRun, in_batches

_BATCH = 256
_MISTAKES_SHOWN = 5
_LONGEST_EVALUATION = 100_000
_NEURAL_INPUTS = 2  # of each suite, once tapes are long


@final
class Induced(MachineRun):
    @cached_property
    def task(self) -> InductionTask:
        return InductionTask(self.spec)

    @property
    def alphabet(self) -> Alphabet:
        return self.task.alphabet

    @property
    def solved(self) -> bool:
        """Whether some trial found a program that passed every check."""
        return any(trial["solved"] for trial in self._finished())

    @cached_property
    def program(self) -> Program:
        """The best trial's program."""
        program = self.program_of(self.best_seed)
        if program is None or not self.solved:
            raise UserError(
                f"no program in {self.path} passed its checks; "
                "induce again, with a longer --time-limit or more examples"
            )
        return program

    @property
    def listing(self) -> str:
        """The best trial's program, in words."""
        return listing(self.program, self.alphabet)

    @property
    def assembly(self) -> str:
        """The best trial's program, as source for `neurotape asm`."""
        return assembly(self.program, self.alphabet)

    def program_of(self, seed: int) -> Program | None:
        """A trial's program, or the closest that it came to one."""
        path = self.folder.trial(seed).path / "program.json"
        return read_json(path, Program) if path.exists() else None

    def _merit(self, trial: Row) -> tuple[float, ...]:
        return (trial["solved"], trial["score"], -trial["rules"])

    def _answers(
        self, inputs: Iterable[Input], *, engine: str | None = None, task: str | None = None
    ) -> Iterator[list[str]]:
        program, kind = self.program, _engine_kind(engine)
        if task not in (None, self.spec.task):
            raise UserError(f"this run knows only {self.spec.task}; leave out --task")

        def checked(items: Input) -> list[int]:
            numbers = self.encode(items)
            execution.check_length(len(numbers), kind)
            if numbers and not self._accepts(numbers):
                raise UserError(f"not an input of {self.spec.task}: {self.task.rule.__doc__}")
            return numbers

        for batch in in_batches(map(checked, inputs), _BATCH):
            for items, answer in zip(batch, execution.answers(program, batch, kind), strict=True):
                if not items and (answer is None or not self._accepts(items)):
                    answer = []  # a blank line stays blank
                if answer is None:
                    limit = execution.step_limit(program, len(items))
                    raise NoAnswerError(
                        f"the program did not halt within {limit:,} "
                        "ticks; add an example like this input, and induce again"
                    )
                yield self.alphabet.decode(answer)

    def _accepts(self, items: list[int]) -> bool:
        return self.task.rule is None or self.task.rule.accepts(items)

    def _search(self, seed: int) -> Search:
        """The examples as the trial's search left them."""
        return self.task.search(seed).after(self.folder.trial(seed).metrics())

    def _suites(self, seed: int, fresh_seed: int, longest: int) -> list[Suite]:
        """What a trial's score is measured on."""
        if self.task.rule:
            return checking.suites(self.task.rule, fresh_seed, longest)
        held_out = self._search(seed).held_out
        longest = max((len(items) for items, _ in held_out), default=0)
        return [Suite(f"held-out examples, up to length {longest}", held_out)]

    def check(self, seed: int, *, fits: bool, suites: Sequence[Suite] | None = None) -> Row:
        """A trial's score, with what was checked and the shortest inputs that it got wrong."""
        program = self.program_of(seed)
        scored = [
            suite for suite in suites or self._suites(seed, seed, LONGEST_CHECK) if suite.pairs
        ]
        shown = list(scored)
        if not suites and not (fits and self.task.rule):
            shown.insert(0, Suite("examples that it learned from", self._search(seed).training))
        wrong = {
            suite.description: mistakes(program, suite)
            if program
            else [Mistake(*pair, None) for pair in suite.pairs]
            for suite in shown
        }
        count = sum(len(suite.pairs) for suite in scored)
        errors = sum(len(wrong[suite.description]) for suite in scored)
        shortest = sorted((m for own in wrong.values() for m in own), key=lambda m: len(m.input))
        return {
            "metric": "success",
            "score": 1 - errors / count if count else 0.0,
            "solved": fits and not shortest,
            "states": len(program.states) if program else 0,
            "rules": len(program.rules) if program else 0,
            "program": listing(program, self.alphabet) if program else None,
            "checks": [
                {"on": s.description, "inputs": len(s.pairs), "wrong": len(wrong[s.description])}
                for s in shown
            ],
            "mistakes": [
                {
                    name: None if items is None else " ".join(self.alphabet.decode(items))
                    for name, items in m._asdict().items()
                }
                for m in shortest[:_MISTAKES_SHOWN]
            ],
        }

    def evaluate(self, examples: Any = None, *, seed: int | None = None, **settings: Any) -> Row:
        chosen = {name: value for name, value in settings.items() if value is not None}
        kind, longest = _engine_kind(chosen.pop("engine", None)), chosen.pop("length", None)
        for name in chosen:
            raise UserError(f"{name} does not apply to a program; vary length or engine")
        if longest is not None:
            if examples is not None or not self.task.rule:
                raise UserError("only a built-in task has answers at any --length; give --examples")
            if options.checked("length", longest, Count) > _LONGEST_EVALUATION:
                raise UserError(f"length cannot be {longest}: the limit is {_LONGEST_EVALUATION:,}")
        own = None if examples is None else [self._suite_of(examples)]
        trials = []
        for trial in self._finished():
            fresh = trial["seed"] + (0 if seed is None else seed + 1)
            suites = own or self._suites(trial["seed"], fresh, longest or LONGEST_CHECK)
            if kind == "neural":
                suites = [
                    _on_neurons(suite, sample=bool(self.task.rule) and not own) for suite in suites
                ]
            trials.append(trial | self.check(trial["seed"], fits=trial["fits"], suites=suites))
        return self.summary(trials)

    def _suite_of(self, examples: Any) -> Suite:
        name, found = gather_examples(examples, whole_words=self.alphabet.has_words)
        pairs = [self.alphabet.encode_example(example, name) for example in found]
        return Suite(f"the examples in {name}", pairs)

    def trace(self) -> Trace:
        program, search = self.program, self.task.search(self.best_seed)
        items, answer = max(
            search.lesson,
            key=lambda pair: (-abs(len(pair[0]) - 4), len(set(pair[0])), len(pair[1])),
        )
        steps = execution.execute(program, execution.load_inputs([items], 1)).steps
        rules = steps.rules[steps.running]
        choices = np.array([program.rules[rule].action for rule in rules]).T[..., None]
        episode = pack([Episode([*items, PADDING], answer, 0, len(rules))])
        engine = execution.make_engine(program.layout, "symbolic")
        return record(engine, episode, tuple(choices), self.alphabet, {STATE: STATE_NAMES})


def _engine_kind(engine: str | None) -> str:
    return options.checked("engine", engine or "symbolic", EngineKind)


def _on_neurons(suite: Suite, *, sample: bool) -> Suite:
    """A long tape takes seconds on real weights, so only some of a rule's inputs are run."""
    pairs, description = suite.pairs, suite.description
    if sample and pairs:
        count = _NEURAL_INPUTS if len(pairs[-1][0]) > 100 else _BATCH
        longest = sorted(random.Random(0).sample(list(pairs), len(pairs)), key=lambda p: -len(p[0]))
        pairs, description = longest[:count], f"a sample of {description}"
    return Suite(f"{description}, on the neural engine", pairs, "neural")
