"""The search for a program: which attempts to make, and what each of them yields.

It is given examples and nothing else. Attempts come in rounds, each planned from the results of
those before, so the outcome depends on the seed and not on how many cores share the work.
"""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from neurotape.nvm.programs.execution import answers
from neurotape.nvm.programs.gate_table import GateTable
from neurotape.nvm.programs.search.reward import attempt
from neurotape.nvm.programs.search.reward.attempt import Plan
from neurotape.nvm.programs.search.reward.extraction import GUIDING_EXAMPLES, extract, minimise
from neurotape.nvm.programs.search.reward.ladder import CandidateMachine, Pair, ladder
from neurotape.nvm.trainer import Training

_OPENING_ROUNDS = 2
_FAVOURITES, _TRIES_PER_FAVOURITE = 3, 3
_MOST_COUNTEREXAMPLES = 12

VERDICTS = ("lesson", "training", "held-out", "fits")


class Found(NamedTuple):
    """What an attempt yields. `verdict` names the first examples that it got wrong, if any."""

    verdict: str  # one of VERDICTS
    fit: float  # the share of the lesson that the controller got right
    epochs: int
    program: GateTable | None
    training: Training | None = None
    counterexample: Pair | None = None


@dataclass(frozen=True)
class Search:
    training: Sequence[Pair]
    held_out: Sequence[Pair]
    symbols: int  # counting the padding
    counterexamples: Sequence[Pair] = ()

    def after(self, history: Sequence[Mapping[str, Any]]) -> "Search":
        """An example that a program got wrong joins the lesson, and is held out no longer."""
        found = [tuple(row["counterexample"]) for row in history if row.get("counterexample")]
        new: list[Any] = [pair for index, pair in enumerate(found) if pair not in found[:index]]
        new = new[:_MOST_COUNTEREXAMPLES]
        moved = [pair for pair in self.held_out if pair in new][: len(self.held_out) // 2]
        held_out = [pair for pair in self.held_out if pair not in moved]
        new = [pair for pair in new if pair not in held_out]
        return Search([*moved, *self.training], held_out, self.symbols, new)

    @cached_property
    def lesson(self) -> list[Pair]:
        return attempt.lesson(self.training, self.counterexamples)

    @cached_property
    def candidates(self) -> list[CandidateMachine]:
        return ladder(self.training, self.symbols)

    def plan_round(
        self, seed: int, number: int, history: Sequence[Mapping[str, Any]]
    ) -> list[Plan]:
        """Every candidate once, then more restarts on those that have come closest."""
        rng = random.Random(f"{seed} {number}")
        # Newcomers go first, so that different workers compile them at the same time.
        candidates = [candidate for candidate in self.candidates if candidate.first_round <= number]
        candidates.sort(key=lambda candidate: candidate.first_round < number)

        def promise(candidate: CandidateMachine) -> float:
            fits = [row["fit"] for row in history if row["machine"] == candidate.name]
            return max(fits, default=0) * rng.uniform(0.7, 1)

        if number:
            favourites = sorted(candidates, key=promise, reverse=True)[:_FAVOURITES]
            candidates += favourites * min(number, _TRIES_PER_FAVOURITE)
        return [
            Plan(
                candidate,
                seed=rng.randrange(2**31),
                epochs=300 if number < _OPENING_ROUNDS else rng.choice([400, 400, 1000]),
                entropy=0.2 if number == 0 else rng.choice([0.05, 0.2, 0.2, 0.3]),
                sees_output=number == 0 or rng.random() < 0.5,
                first_lengths=0.8 if number == 0 else rng.choice([0.4, 0.8, 1.0]),
            )
            for candidate in candidates
        ]

    def attempt(self, plan: Plan, best_fit: float) -> Found:
        """A controller that fails its lesson is read only if it is the best so far."""
        trainer = attempt.trainer_for(plan.candidate, self.lesson, self.symbols)
        trained = attempt.train(plan, trainer, self.lesson)
        fit, epochs = float(trained.right[: len(self.lesson)].mean()), int(trained.training.epoch)
        program = extract(trained, trainer.layout) if fit == 1 or fit > best_fit else None
        if fit < 1 or program is None:
            return Found("lesson", fit, epochs, program)
        others = [pair for pair in self.training[: 2 * GUIDING_EXAMPLES] if pair not in self.lesson]
        program = minimise(program, [*self.lesson, *others][:GUIDING_EXAMPLES])
        for name, pairs in (("training", self.training), ("held-out", self.held_out)):
            results = zip(pairs, answers(program, [items for items, _ in pairs]), strict=True)
            if wrong := [pair for pair, got in results if got != list(pair[1])]:
                items, answer = min(wrong, key=lambda pair: len(pair[0]))
                return Found(name, fit, epochs, program, counterexample=(items, answer))
        return Found("fits", fit, epochs, program, trained.training)
