"""From a tree of joins to a program: heads seek each position, and a loop emits each slice."""

import numpy as np
from msgspec.structs import replace

from neurotape.data.symbols import BLANK
from neurotape.nvm.programs.program import (
    Compare,
    HeadName,
    Is,
    Move,
    Program,
    Put,
    Rule,
    Step,
    Test,
    emitting,
    tidied,
)
from neurotape.nvm.programs.search.slices.conditions import Conditions, Look
from neurotape.nvm.programs.search.slices.pieces import Body, Pieces, Slice
from neurotape.nvm.programs.search.slices.positions import END, START, Route, Seek
from neurotape.nvm.programs.search.slices.trees import Tree

Case = tuple[tuple[Test, ...], tuple[Step, ...]]
_AT_BLANK = Is("input", (BLANK,))
_RIGHT, _LEFT = Move("head", 1), Move("head", -1)


def compiled(tree: Tree, pieces: Pieces, conditions: Conditions | None = None) -> Program:
    writer = _Writer(pieces, conditions, exact=not tree.wrong)
    writer.tree(tree)
    return tidied(Program(tuple(writer.rules), pieces.corpus.alphabet))


def _or_blank(test: Is) -> tuple[Test, ...]:
    """A blank is of no class, so a negated test has it already."""
    return (test if test.negated else replace(test, symbols=(BLANK, *test.symbols)),)


class _Writer:
    """Writes states one after another, and remembers the route by which each head got there."""

    def __init__(self, pieces: Pieces, conditions: Conditions | None, *, exact: bool) -> None:
        self.pieces, self.conditions, self.exact = pieces, conditions, exact
        self.rules, self.state, self.states = list[Rule](), 0, 1
        self.at: dict[HeadName, Route] = {"head": Route(START), "head2": Route(START)}

    def new_state(self) -> int:
        self.states += 1
        return self.states - 1

    def loop(self, done: Case, *again: Case) -> None:
        following = self.new_state()
        self.rules.append(Rule(self.state, *done, following))
        self.rules += [Rule(self.state, *case, self.state) for case in again]
        self.state = following

    def do(self, *steps: Step) -> None:
        self.loop(((), steps))

    def go(self, head: HeadName, route: Route) -> None:
        here = self.at.get(head)
        if here and here == Route(route.origin, route.seeks[: len(here.seeks)]):
            seeks = route.seeks[len(here.seeks) :]
        else:
            self.do(Move(head, -(route.origin == END), rewinds=True))
            seeks = route.seeks
        for seek in seeks:
            self.seek(head, seek)
        self.at[head] = route

    def seek(self, head: HeadName, seek: Seek) -> None:
        blank = Is("input" if head == "head" else "input2", (BLANK,))
        if seek.kind == "count":
            self.do(Move(head, seek.by, stops=True))
        elif seek.test is None:
            self.do(Put("register", blank.place))
            onwards = Put("register", "register", change="-1"), Move(head, 1, stops=True)
            self.loop(((Is("register", (BLANK, "0")),), ()), ((), onwards))
            self.rules.insert(-1, Rule(self.rules[-1].state, (blank,), (), self.state))
        else:
            back, found = seek.by < 0, _or_blank(replace(seek.test, place=blank.place))
            self.do(Move(head, -back))
            self.loop((found, (Move(head, int(back)),)), ((), (Move(head, seek.by),)))
            self.do(Move(head, seek.by * (seek.kind == "past"), stops=True))

    def tree(self, tree: Tree, looking: int = -1) -> None:
        """`looking` is the look whose symbol is under the head already."""
        if tree.join is not None:
            for piece in map(self.pieces.describe, tree.join.pieces):
                self.do(*emitting([piece])) if isinstance(piece, str) else self.slice(piece)
            self.rules.append(Rule(self.state, (), (), None))
            return
        assert tree.condition and self.conditions
        look, test, other, _ = tree.condition
        if look != looking:
            self.look(self.conditions.looks[look])
        if isinstance(test, str):
            self.do(Put("register2", "input"))
            self.look(self.conditions.looks[other])
        yes, no, state = self.new_state(), self.new_state(), self.state
        holds = Compare("register2", test, "input") if isinstance(test, str) else test
        self.rules.append(Rule(state, (holds,), (), yes))
        following = tree.children[1].condition
        if other < 0 and following and following.look == look and following.other < 0:
            no = state  # more tests of the same symbol are more rules of this state
        elif self.exact and isinstance(test, Is) and set(test.symbols) - {BLANK}:
            seen = self.conditions.seen[look][: len(tree.examples)][tree.children[1].examples]
            rest = tuple(self.pieces.corpus.symbols[number] for number in np.unique(seen))
            # Neither side is the usual one, so any other symbol meets a rule that is untested.
            if len(rest) <= 2 * len(test.symbols):
                self.rules.append(Rule(state, (Is("input", rest),), (), no))
        self.rules += [Rule(state, (), (), no)] * (no != state)
        at = self.at
        for self.state, child in zip((yes, no), tree.children, strict=True):
            # A leaf starts afresh, so that leaves with the same join come to share their states.
            self.at = {"head2": at["head2"]} if child.join else dict(at)
            self.tree(child, look if other < 0 else other)

    def look(self, look: Look) -> None:
        self.go("head", look.route)
        if look.before:
            self.do(_LEFT)
            del self.at["head"]

    def slice(self, piece: Slice) -> None:
        start, end, body, backwards = piece
        if backwards:
            self.slice_backwards(start, end, body)
            return
        seek = end.seeks[-1] if end.seeks and end == start.after(end.seeks[-1]) else None
        seek = seek if seek and seek.by > 0 else None
        self.go("head", start)
        self.at["head"] = end
        if end == Route(END):
            self.loop(((_AT_BLANK,), ()), *_cases(body, _RIGHT))
        elif seek and seek.kind == "to" and seek.test:
            self.loop((_or_blank(seek.test), ()), *_cases(body, _RIGHT))
        elif seek and seek.kind == "count" and body.usual.source and not body.test:
            self.do(*(body.usual, Move("head", 1, stops=True)) * seek.by)
        else:
            self.go("head2", end)
            self.loop(((Compare("head", ">=", "head2"),), ()), *_cases(body, _RIGHT))
            del self.at["head"]

    def slice_backwards(self, start: Route, end: Route, body: Body) -> None:
        self.go("head", end)
        if start != Route(START):
            self.go("head2", start)
        self.do(_LEFT)
        self.loop(((_AT_BLANK,), ()), *_cases(body, _LEFT))
        if start != Route(START):
            state = self.rules[-1].state
            first = next(n for n, rule in enumerate(self.rules) if rule.state == state)
            self.rules.insert(first, Rule(state, (Compare("head", "<", "head2"),), (), self.state))
        del self.at["head"]


def _cases(body: Body, move: Move) -> list[Case]:
    special = (body.special, move) if body.special else (move,)
    return [*([((body.test,), special)] if body.test else []), ((), (body.usual, move))]
