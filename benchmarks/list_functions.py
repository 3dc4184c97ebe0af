"""Evaluates the first hundred of Rule's list functions, to label inputs beyond their examples."""

import random
import re
from typing import Any

Pairs = list[tuple[list[int], list[int]]]
TESTS, LONGEST = 200, 10


class Evaluator:
    """Indices count from 1. `strayed` records whether one fell outside its list."""

    def __init__(self, source: str) -> None:
        stack: list[list[Any]] = [[]]
        for token in re.findall(r"[()]|[^\s()]+", source):
            if token == "(":
                stack.append([])
            else:
                item = stack.pop() if token == ")" else token
                stack[-1].append(item)
        self.tree, self.strayed = stack[0][0], False
        self.primitives: dict[str, Any] = {
            "+": lambda a, b: a + b,
            "==": lambda a, b: a == b,
            ">": lambda a, b: a > b,
            "append": lambda x, v: [*x, v],
            "concat": lambda x, y: x + y,
            "cons": lambda v, x: [v, *x],
            "cut_idx": lambda n, x: x[: n - 1] + x[n:] if self.has(x, n) else x,
            "drop": lambda n, x: x[n:],
            "droplast": lambda n, x: x[: max(len(x) - n, 0)],
            "empty": [],
            "filter": lambda f, x: [v for v in x if f(v)],
            "filteri": lambda f, x: [v for n, v in enumerate(x, 1) if f(n)(v)],
            "first": lambda x: x[0],
            "flatten": lambda x: [v for part in x for v in part],
            "insert": lambda v, n, x: [*x[: n - 1], v, *x[n - 1 :]] if self.has([*x, v], n) else x,
            "is_in": lambda a, b: b in a if isinstance(a, list) else a in b,
            "is_odd": lambda v: v % 2 == 1,
            "last": lambda x: x[-1],
            "length": len,
            "map": lambda f, x: [f(v) for v in x],
            "mapi": lambda f, x: [_applied(f, n, v) for n, v in enumerate(x, 1)],
            "max": max,
            "min": min,
            "nth": lambda n, x: x[n - 1 : n][0],
            "repeat": lambda v, n: [v] * n,
            "replace": lambda n, v, x: [*x[: n - 1], v, *x[n:]] if self.has(x, n) else x,
            "reverse": lambda x: x[::-1],
            "second": lambda x: x[1],
            "singleton": lambda v: [v],
            "slice": self.slice,
            "sum": sum,
            "swap": self.swap,
            "take": lambda n, x: x[:n],
            "third": lambda x: x[2],
        }

    def has(self, items: list[int], *places: int) -> bool:
        inside = all(1 <= place <= len(items) for place in places)
        self.strayed |= not inside
        return inside

    def slice(self, first: int, last: int, items: list[int]) -> list[int]:
        self.has(items, first, last)
        self.strayed |= first > last
        return items[max(first - 1, 0) : last]

    def swap(self, a: int, b: int, items: list[int]) -> list[int]:
        places = {a: b, b: a} if self.has(items, a, b) else {}
        return [items[places.get(n, n) - 1] for n in range(1, len(items) + 1)]

    def value(self, tree: Any, scope: tuple[Any, ...]) -> Any:
        if isinstance(tree, str):
            if tree.isdecimal():
                return int(tree)
            return scope[int(tree[1:])] if tree[0] == "$" else self.primitives[tree]
        if tree[0] == "lambda":
            return lambda argument: self.value(tree[1], (argument, *scope))
        if tree[0] == "if":
            return self.value(tree[2 if self.value(tree[1], scope) else 3], scope)
        return _applied(*(self.value(part, scope) for part in tree))

    def __call__(self, items: list[int]) -> list[int] | None:
        self.strayed = False
        try:
            return self.value(self.tree, ())(items)
        except (IndexError, ValueError):
            return None


def _applied(function: Any, *arguments: Any) -> Any:
    if len(arguments) > 1 and function.__code__.co_argcount == 1:
        return _applied(function(arguments[0]), *arguments[1:])
    return function(*arguments)


def fresh_examples(source: str, examples: Pairs, symbols: int, seed: int) -> Pairs:
    """Random lists of up to 10 items, half with many repeats, wherever the function is defined.

    An index outside its list counts as undefined, unless the examples show what then happens.
    """
    function, rng, may_stray = Evaluator(source), random.Random(seed), False
    for items, answer in examples:
        if function(items) != answer:
            raise ValueError(f"{source} does not give {answer} for {items}")
        may_stray |= function.strayed
    found: dict[tuple[int, ...], list[int]] = {}
    for _ in range(100 * TESTS):
        pool = rng.choice([range(symbols), rng.sample(range(symbols), 3)])
        items = rng.choices(pool, k=rng.randint(0, LONGEST))
        answer = function(items)
        defined = answer is not None and (may_stray or not function.strayed)
        if defined and max(answer, default=0) < symbols and (items, answer) not in examples:
            found[tuple(items)] = answer
        if len(found) == TESTS:
            break
    return [(list(items), answer) for items, answer in found.items()]
