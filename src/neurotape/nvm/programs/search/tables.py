"""From what a state does for each symbol, the fewest rules that do the same, and their bits."""

import math
from collections import Counter
from collections.abc import Mapping

from neurotape.data.symbols import BLANK, changed, rank
from neurotape.nvm.programs.program import Is, Program, Put, Rule, Step
from neurotape.nvm.programs.search.corpus import Corpus

Action = tuple[tuple[Step, ...], int | None]  # steps, and the next state


def table_rules(state: int, table: Mapping[str, Action], corpus: Corpus) -> list[Rule]:
    """A symbol that the table lacks is treated as most are, or if none is usual, has no rule."""
    groups: dict[Action, list[str]] = {}
    for symbol, action in _generalised(table, corpus).items():
        groups.setdefault(action, []).append(symbol)
    rules = [Rule(state, (Is("input", (BLANK,)),), *table.get(BLANK, ((), None)))]
    if not groups:
        return [*rules, Rule(state, (), *table[BLANK])]
    usual, seen = max(groups, key=lambda action: len(groups[action])), set(table) - {BLANK}
    tests = {action: _test(symbols, seen, corpus) for action, symbols in groups.items()}
    singled_out = sum(len(test.symbols) for action, test in tests.items() if action != usual)
    if len(groups[usual]) <= 2 * singled_out:
        return rules + [Rule(state, (test,), *action) for action, test in tests.items()]
    rules += [Rule(state, (test,), *action) for action, test in tests.items() if action != usual]
    return [*rules, Rule(state, (), *usual)]


def _generalised(table: Mapping[str, Action], corpus: Corpus) -> dict[str, Action]:
    """Where a constant is the symbol read, or a change of it, whichever more symbols share."""
    changes = ["", *(change.name for change in corpus.changes)]

    def forms(symbol: str) -> list[Action]:
        steps, then = table[symbol]
        swaps = [
            {Put("output", symbol=changed(symbol, c) or BLANK): Put("output", "input", change=c)}
            for c in changes
        ]
        general = ((tuple(swap.get(s, s) for s in steps), then) for swap in swaps)  # type: ignore[arg-type]
        return list(dict.fromkeys([table[symbol], *general]))

    options = {symbol: forms(symbol) for symbol in sorted(set(table) - {BLANK}, key=rank)}
    votes = Counter(action for actions in options.values() for action in actions)
    return {symbol: max(actions, key=votes.__getitem__) for symbol, actions in options.items()}


def _test(symbols: list[str], seen: set[str], corpus: Corpus) -> Is:
    """A class, if it has just these of the symbols seen and they are too many for chance."""
    for test, _, bits in corpus.classes if len(symbols) >= 3 else ():
        for negated in (False, True):
            fits = {symbol for symbol in seen if test.accepts(symbol) != negated} == set(symbols)
            if fits and bits < math.log2(math.comb(len(seen), len(symbols))):
                return Is("input", classes=test.classes, negated=negated)
    return Is("input", tuple(symbols))


def bits_of(program: Program, corpus: Corpus) -> float:
    """The description length of a program whose method keeps no count of its own."""
    emitted = {symbol for _, answer in corpus.pairs for symbol in answer}
    constant, jump = math.log2(len(emitted) or 1), math.log2(len(program.states))
    tests = [test for rule in program.rules for test in rule.tests if isinstance(test, Is)]
    known = len(corpus.presence) + 1
    named = (math.log2(math.comb(known, min(len(test.symbols), known))) for test in tests)
    puts = [step for rule in program.rules for step in rule.steps if isinstance(step, Put)]
    steps = sum(1 if step.source else constant for step in puts)
    return 2 * len(program.parts()) + len(program.rules) * (1 + jump) + sum(named) + steps
