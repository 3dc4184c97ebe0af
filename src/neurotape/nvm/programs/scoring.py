"""Runs a solution on either engine, and counts its answers as right, wrong or missing."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from neurotape.data.examples import Pair, Symbols
from neurotape.data.notation import Notation, write
from neurotape.errors import UserError
from neurotape.nvm.programs.checking import Suite
from neurotape.nvm.programs.solution import Answer, Answerer, Solution

# The neural engine's weights grow with the square of the tape.
MAX_INPUT = {"symbolic": 1_000_000, "neural": 4095}
LEARNED_FROM = "examples that it learned from"
MISTAKES_SHOWN = 5


class Tally(NamedTuple):
    right: int
    wrong: int
    unanswered: int

    @property
    def score(self) -> float:
        return self.right / max(sum(self), 1)

    def as_check(self, on: str) -> dict[str, Any]:
        return {"on": on, "inputs": sum(self), "wrong": self.wrong, "unanswered": self.unanswered}


class Mistake(NamedTuple):
    input: Symbols
    wanted: Symbols
    got: Symbols | None

    def written(self, notation: Notation) -> dict[str, str | None]:
        return {k: None if v is None else write(v, notation) for k, v in self._asdict().items()}


def check_length(length: int, engine: str) -> None:
    if length > MAX_INPUT[engine]:
        advice = ", or use --engine symbolic" * (engine == "neural")
        raise UserError(
            f"an input of {length:,} symbols is past the {engine} engine's limit of "
            f"{MAX_INPUT[engine]:,}; shorten it{advice}"
        )


def answers(
    answerer: Answerer, inputs: Sequence[Symbols], engine: str = "symbolic", *, guess: bool = False
) -> list[Answer]:
    """The interpreter says which inputs have an answer. On neurons, those are then run again."""
    found = [answerer(items, guess=guess) for items in inputs]
    if engine == "neural":
        from neurotape.nvm.programs.execution import on_neurons

        places = [place for place, answer in enumerate(found) if answer.symbols is not None]
        outputs = on_neurons(answerer.solution.program, [inputs[place] for place in places])
        for place, output in zip(places, outputs, strict=True):
            found[place] = Answer(output, "" if output is not None else "the neurons did not halt")
    return found


def scored(
    answerer: Answerer, pairs: Sequence[Pair], engine: str = "symbolic"
) -> tuple[Tally, list[Mistake]]:
    got = answers(answerer, [items for items, _ in pairs], engine)
    results = (Mistake(*pair, answer.symbols) for pair, answer in zip(pairs, got, strict=True))
    # As text, since the upper case of one character may be two.
    text = partial(write, notation=answerer.solution.notation)
    mistakes = [r for r in results if r.got is None or text(r.got) != text(r.wanted)]
    unanswered = sum(r.got is None for r in mistakes)
    return Tally(len(pairs) - len(mistakes), len(mistakes) - unanswered, unanswered), mistakes


def checked(
    solution: Solution | None, suites: Sequence[Suite], engine: str = "symbolic"
) -> dict[str, Any]:
    """The counts on some suites, and the shortest inputs that were not answered rightly."""
    answerer = solution and Answerer(solution)
    where = ", on the neural engine" * (engine == "neural")
    results = {
        on + where: scored(answerer, pairs, engine) if answerer else (Tally(0, 0, len(pairs)), [])
        for on, pairs in suites
        if pairs
    }
    total = Tally(*(sum(tally[n] for tally, _ in results.values()) for n in range(3)))
    mistakes = sorted(
        (m for _, wrong in results.values() for m in wrong), key=lambda m: len(m.input)
    )
    return {
        "score": total.score,
        **total._asdict(),
        "checks": [tally.as_check(on) for on, (tally, _) in results.items()],
        "mistakes": [m.written(solution.notation) for m in mistakes[:MISTAKES_SHOWN] if solution],
    }
