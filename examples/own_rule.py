"""Learn a program for a rule written in Python, and apply it far beyond the examples' length."""

import neurotape


def mirror(items: list[int]) -> list[int]:
    return items + items[::-1]


run = neurotape.induce(mirror)
print(run.listing)
print(run([1, 2, 3]))
assert run([4, 7] * 500) == mirror([4, 7] * 500)
