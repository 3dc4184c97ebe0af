"""Seeded programs that use every feature, with inputs for them."""

import random

from neurotape.data.symbols import TEXT_CLASSES, rank
from neurotape.nvm.programs.interpreter import Interpreter
from neurotape.nvm.programs.program import (
    HEADS,
    OUTCOMES,
    Compare,
    Is,
    Move,
    Program,
    Put,
    Reader,
    Rule,
)

# Each would mean something else in Python or in assembly, unquoted.
HOSTILE = ("'", '"', '"""', "\\", "\n", "\r", " ", "#", "null", "input", "x:", ",", "...", "\u2028")
ALPHABETS = (("1", "2", "3", "10"), ("1", "A", "a", "b", "ß", "-"), HOSTILE)
STORES = ("register", "register2", "register3", "cell", "table")
CLASSES = (*TEXT_CLASSES, "even", "odd", "above 2")
CHANGES = ("upper", "lower", "next", "+1", "-1", "+7")


def random_program(rng):
    """It keeps to a few places and heads, so that what one step writes another reads."""
    alphabet = tuple(sorted(rng.choice(ALPHABETS), key=rank))
    symbols, states = ("", *alphabet), rng.randint(1, 4)
    readers = tuple(
        Reader(
            name,
            rng.choice([head, head, *HEADS]),
            rng.choice(["all", "all", "all", "before", "after", "rest"]),
            rng.choice(symbols),
        )
        for name, head in (("input", "head"), ("input2", "head2"))
    )
    stores = rng.sample(STORES, rng.randint(1, 3))
    places = ["input", rng.choice(["input", "input2"]), *stores]
    changes = ["", "", "", *rng.sample(CHANGES, rng.randint(0, 2))]

    def test():
        if rng.random() < 0.4:
            left, right = rng.choices(rng.choice([places, HEADS]), k=2)
            return Compare(left, rng.choice(list(OUTCOMES)), right)
        listed = tuple(rng.sample(symbols, rng.randint(0, 3)))
        classes = tuple(rng.sample(CLASSES, rng.choice([0, 0, 1, 2])))
        return Is(rng.choice(places), listed, classes, negated=rng.random() < 0.4)

    def step():
        if rng.random() < 0.3:
            by = rng.choice([1, 1, 1, -1, -1, 0, 2, -3, 7])
            return Move(rng.choice(HEADS), by, rng.random() < 0.4, rng.random() < 0.15)
        target, change = rng.choice(["output", rng.choice(stores)]), rng.choice(changes)
        if rng.random() < 0.25:
            return Put(target, symbol=rng.choice([*symbols, "new"]), change=change)
        return Put(target, rng.choice(places), change=change)

    def rule(state, tests):
        steps = [step() for _ in range(rng.randint(0, 5))]
        steps += [Move(readers[0].head, 1)] * (rng.random() < 0.7)
        return Rule(state, tests, tuple(steps), rng.choice([None, *list(range(states)) * 4]))

    rules = []
    for state in range(states):
        if rng.random() < 0.7:
            shown = tuple(Put("output", place) for place in stores)
            rules.append(Rule(state, (Is("input", ("",)),), shown, None))
        for _ in range(rng.randint(0, 3)):
            rules.append(rule(state, tuple(test() for _ in range(rng.randint(1, 2)))))
        rules.append(rule(state, (test(),) if rng.random() < 0.1 else ()))
    return Program(tuple(rules), alphabet, readers)


def cases(count, seed=0, unseen=("7", "Z")):
    """Programs, each with inputs of several lengths and the interpreter's outcomes for them."""
    rng = random.Random(seed)
    for _ in range(count):
        program = random_program(rng)
        inputs = [rng.choices(program.alphabet, k=length) for length in (0, 1, 2, 3, 5, 8)]
        inputs += [rng.sample([*unseen, *program.alphabet[:3]], len(unseen) + 3)]
        yield program, inputs, list(map(Interpreter(program), inputs))
