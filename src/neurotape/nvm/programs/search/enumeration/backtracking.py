"""Runs the examples on a program that is still being written, and branches where it has a gap.

A rule is chosen only when an example first needs it, and may emit only what that example wants
next, so most programs are ruled out after a few rules. Compiled, since it visits millions a second.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from numba import njit

MOST_STATES = 6
HALT, SAME = -1, -2  # in place of a next state
KEEP, COPY, COUNT = 0, 1, 2  # what a rule does to the register
LONGEST_EMISSION = 6
# What a rule emits is a list of these, and of constants, which are negative.
INPUT, OTHER, FIRST_CHANGE = 1, 2, 3

_MOST_RULES, _MOST_EMISSIONS, _LONGEST_MIXED = 600, 40, 3
_SILENT_BITS, _EMIT_BITS, _MORE_BITS, _UNLIKE_BITS = 1.0, 1.0, 1.0, 1.5
_NEW_STATE_BITS = 0.5
_GRACE = 6  # examples that must be right for each that may be wrong


class Problem(NamedTuple):
    tapes: Int[np.ndarray, "2 examples cells"]
    lengths: Int[np.ndarray, " examples"]
    outputs: Int[np.ndarray, "examples cells"]
    changes: Int[np.ndarray, "changes symbols"]
    following: Int[np.ndarray, "examples symbols"]  # what a counter goes on to
    source_bits: Float[np.ndarray, " sources"]  # of a constant, INPUT, OTHER and each change
    symbol_bits: float
    # A view is what a state tests. It gives a reading for each symbol of the input, when OTHER is
    # blank, above it, equal to it and below it. Reading 0 means that a blank has come.
    views: Int[np.ndarray, "views symbols 4"]
    view_bits: Float[np.ndarray, " views"]  # in rising order
    is_table: Bool[np.ndarray, " views"]  # whether it has a reading for each symbol
    controls: Int[np.ndarray, "controls 4"]  # the register's fate, each head's move, next state
    control_bits: Float[np.ndarray, " controls"]  # in rising order
    has_register: bool  # otherwise OTHER is what the second head reads
    passes: int  # how often the input may be crossed with nothing emitted


# The fields of a frame of the search: where the run stopped, and the choice being tried there.
(
    _EXAMPLE, _STATE, _HEAD, _HEAD2, _REGISTER, _MADE, _SILENT, _WRONG, _STATES,
    _READING, _OPTION, _CONTROL, _OPTIONS,
) = range(13)  # fmt: skip


@njit(cache=True, inline="always")
def _value(changes: np.ndarray, source: int, symbol: int, other: int) -> int:
    if source < 0:
        return -source
    if source < FIRST_CHANGE:
        return symbol if source == INPUT else other
    return changes[source - FIRST_CHANGE, symbol]


@njit(cache=True, nogil=True)
def backtrack(
    problem: Problem,
    bound: float,
    ceiling: float,
    margin: float,
    exceptions: int,
    exception_bits: float,
    budget: int,
    found_views: Int[np.ndarray, "programs states"],
    found_rules: Int[np.ndarray, "programs states readings fields"],
    found_bits: Float[np.ndarray, "programs 2"],
) -> tuple[int, int]:
    """Fills the last three with programs, and returns how many and the work that it took.

    `bound` limits the bits of free choice, which leave out what the examples dictate. `ceiling`
    limits all bits, and falls to `margin` above each program found. A rule's fields are its
    control, or -1 where no example came, and what it emits. Bits come without and with exceptions.
    """
    (
        tapes, lengths, outputs, changes, following, source_bits, symbol_bits,
        views, view_bits, is_table, controls, control_bits, has_register, passes,
    ) = problem  # fmt: skip
    rules = np.full(found_rules.shape[1:], -1, np.int32)
    view_of = np.full(MOST_STATES, -1, np.int32)
    # The first rule of each state for a symbol. In a table, others like it are all but free.
    model = np.full(MOST_STATES, -1, np.int32)
    frames = np.zeros((_MOST_RULES, 13), np.int64)
    spent = np.zeros((_MOST_RULES, 2))
    emissions = np.zeros((_MOST_RULES, _MOST_EMISSIONS, LONGEST_EMISSION + 1), np.int32)
    prices = np.zeros((_MOST_RULES, _MOST_EMISSIONS, 2))
    reached = np.zeros(_MOST_EMISSIONS, np.int32)
    example = state = head = head2 = register = made = silent = wrong = 0
    states, depth, count, work, free, bits = 1, -1, 0, 0, 0.0, 0.0
    while work < budget:
        # Run on until a gap, a mistake, or the last example's end.
        gap, reading, symbol, other = False, -1, 0, 0
        while example < len(lengths):
            work += 1
            size = lengths[example] + 1
            symbol = tapes[0, example, head]
            other = register if has_register else tapes[1, example, head2]
            if view_of[state] < 0:
                gap, reading = True, -1
                break
            column = 2 + (symbol > other) - (symbol < other) if other else 0
            reading = views[view_of[state], symbol, column]
            control = rules[state, reading, 0]
            if control < 0:
                gap = True
                break
            silent += 1
            right = silent <= passes * size + 2
            for place in range(1, LONGEST_EMISSION + 1):
                if not right or rules[state, reading, place] == 0:
                    break
                value = _value(changes, rules[state, reading, place], symbol, other)
                if value:
                    right = outputs[example, made] == value
                    made, silent = made + 1, 0
            if right and controls[control, 3] != HALT:
                if controls[control, 0] != KEEP:
                    register = (
                        symbol if controls[control, 0] == COPY else following[example, register]
                    )
                head, head2 = head + controls[control, 1], head2 + controls[control, 2]
                head = 0 if head == size else size - 1 if head < 0 else head
                head2 = 0 if head2 == size else size - 1 if head2 < 0 else head2
                state = state if controls[control, 3] == SAME else controls[control, 3]
                continue
            if not right or outputs[example, made]:
                wrong += 1
                if wrong > min(exceptions, example // _GRACE):
                    break
            example += 1
            state = head = head2 = register = made = silent = 0
        total = bits + wrong * exception_bits
        if example == len(lengths) and total <= ceiling:
            slot = count if count < len(found_bits) else int(np.argmax(found_bits[:, 1]))
            if slot == count or total < found_bits[slot, 1]:
                for found_state in range(MOST_STATES):
                    found_views[slot, found_state] = view_of[found_state]
                    for line in range(len(rules[found_state])):
                        for place in range(LONGEST_EMISSION + 1):
                            found_rules[slot, found_state, line, place] = rules[
                                found_state, line, place
                            ]
                found_bits[slot, 0], found_bits[slot, 1] = bits, total
                count, ceiling = max(count, slot + 1), min(ceiling, total + margin)
        if gap and depth + 1 < _MOST_RULES:
            depth += 1
            where = (example, state, head, head2, register, made, silent, wrong, states, reading)
            for field in range(len(where)):
                frames[depth, field] = where[field]
            frames[depth, _OPTION], frames[depth, _CONTROL] = -1 if reading < 0 else 0, -1
            spent[depth, 0], spent[depth, 1] = free, bits
            # List what could be emitted here, by extending each emission so far by each source.
            options, index, reached[0] = 1, 0, made
            emissions[depth, 0, 0], prices[depth, 0, 0], prices[depth, 0, 1] = 0, _SILENT_BITS, 0
            while reading >= 0 and index < options:
                length, wanted = 0, outputs[example, reached[index]]
                while emissions[depth, index, length]:
                    length += 1
                for source in range(len(source_bits) * (length < LONGEST_EMISSION)):
                    value = _value(changes, source, symbol, other) if source else wanted
                    if source == 0 or value:
                        possible = value == wanted and wanted > 0
                    else:  # a blank now, but perhaps not whenever this rule is taken
                        possible = length == 0 and (source == OTHER or view_of[state] == 0)
                    spelled = source == 0 and emissions[depth, index, max(length - 1, 0)] <= 0
                    if (
                        possible
                        and options < _MOST_EMISSIONS
                        and (spelled or length < _LONGEST_MIXED)
                    ):
                        price = prices[depth, index, 0] + _MORE_BITS if length else _EMIT_BITS
                        prices[depth, options, 0] = price + source_bits[source]
                        prices[depth, options, 1] = prices[depth, index, 1]
                        prices[depth, options, 1] += symbol_bits * (source == 0)
                        for place in range(length):
                            emissions[depth, options, place] = emissions[depth, index, place]
                        emissions[depth, options, length] = source if source else -wanted
                        emissions[depth, options, length + 1] = 0
                        reached[options] = reached[index] + (value > 0)
                        options += prices[depth, options, 0] < 50
                index += 1
            frames[depth, _OPTIONS] = options
            work += 4 * options
        # Take the next choice that can be afforded, from the deepest frame that has one.
        chosen = False
        while depth >= 0 and not chosen:
            state, reading = frames[depth, _STATE], frames[depth, _READING]
            option, control = frames[depth, _OPTION], frames[depth, _CONTROL]
            states, free, bits = frames[depth, _STATES], spent[depth, 0], spent[depth, 1]
            room = min(bound - free, ceiling - bits)
            if reading < 0:
                option += 1
                chosen = option < len(view_bits) and view_bits[option] <= room
                view_of[state] = option if chosen else -1
                if chosen:
                    free, bits = free + view_bits[option], bits + view_bits[option]
            else:
                rules[state, reading, 0] = -1
                model[state] = -1 if model[state] == reading else model[state]
                like = model[state] if is_table[view_of[state]] and reading else -1
                usual = rules[state, like, 0] if like >= 0 else -1
                while option < frames[depth, _OPTIONS] and not chosen:
                    price, dictated = prices[depth, option, 0], prices[depth, option, 1]
                    if like >= 0:
                        first, theirs = emissions[depth, option, 0], rules[state, like, 1]
                        if max(first, -1) == max(theirs, -1) and (
                            first <= 0 or emissions[depth, option, 1] == rules[state, like, 2]
                        ):
                            price, dictated = 0.0, dictated + 0.5
                        else:
                            price += _UNLIKE_BITS - 1
                    control += 1
                    work += 1
                    left = min(bound - free, ceiling - bits - dictated) - price
                    if control < len(controls) and control_bits[control] > left:
                        control = usual if usual >= control else len(controls)
                    if control >= len(controls) or left < 0:
                        option, control = option + 1, -1
                        continue
                    then = controls[control, 3]
                    price += 0.0 if control == usual else control_bits[control]
                    # States come in order, and halting on a symbol is rarer than at the end.
                    if then > states or then == state:
                        continue
                    price += _NEW_STATE_BITS * (then == states)
                    if control != usual and (then == HALT) != (reading == 0):
                        price += 1.5 if reading else 0.5
                    if free + price <= bound and bits + price + dictated <= ceiling:
                        chosen, states = True, max(states, then + 1)
                        free, bits = free + price, bits + price + dictated
                        rules[state, reading, 0] = control
                        for place in range(LONGEST_EMISSION):
                            rules[state, reading, place + 1] = emissions[depth, option, place]
                        if model[state] < 0 and reading:
                            model[state] = reading
            frames[depth, _OPTION], frames[depth, _CONTROL] = option, control
            depth -= not chosen
        if depth < 0:
            break
        example, head, head2 = frames[depth, _EXAMPLE], frames[depth, _HEAD], frames[depth, _HEAD2]
        register, made = frames[depth, _REGISTER], frames[depth, _MADE]
        silent, wrong = frames[depth, _SILENT], frames[depth, _WRONG]
    return count, work
