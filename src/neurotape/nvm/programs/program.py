"""A finite-state program: rules from what a machine's senses read to the gates that it opens."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from neurotape.errors import UserError
from neurotape.nvm.machine import OUTPUT, Layer, Layout, Machine, Pathway
from neurotape.nvm.programs.ladder import STATE, state_pathways

MAX_STATES = 16

Situation = tuple[int, ...]  # a reading for each sense; the first is the state
Action = tuple[int, ...]  # a choice for each gate; the first is the next state
Behaviour = dict[Situation, Action]


class Rule(NamedTuple):
    when: dict[int, tuple[int, ...]]  # by sense, the readings that it accepts
    action: Action

    @property
    def state(self) -> int:
        return self.when[0][0]


@dataclass(frozen=True)
class Program:
    """Exactly one rule fits each situation. It starts in state 0."""

    machine: Machine
    symbols: int  # counting the padding
    rules: tuple[Rule, ...]

    def __post_init__(self) -> None:
        senses, gates = self.machine.senses, self.machine.gates
        for when, action in self.rules:
            fits = 0 in when and len(action) == len(gates) and max(when) < len(senses)
            if not (fits and all(0 <= c < g.choices for c, g in zip(action, gates, strict=True))):
                raise UserError("a rule of the program does not fit its machine; induce it again")

    @property
    def layout(self) -> Layout:
        return Layout(self.machine, self.symbols, addresses=1)

    @property
    def states(self) -> list[int]:
        return sorted({rule.state for rule in self.rules})

    def opened(self, action: Action) -> list[tuple[Pathway, bool]]:
        """The pathways that an action opens, the state's aside, and whether each is to learn."""
        pairs = list(zip(self.machine.gates, action, strict=True))[1:]
        return [(gate.pathways[0 if gate.learns else c], gate.learns) for gate, c in pairs if c]

    def halts(self, action: Action) -> bool:
        return any(pathway.halts for pathway, _ in self.opened(action))

    def trimmed(self) -> "Program":
        """The same program on a machine with only what it uses."""
        old = self.machine
        used = {pathway for rule in self.rules for pathway, _ in self.opened(rule.action)}
        used |= {pathway for pathway in old.pathways if pathway.halts}
        sensed = sorted({sense for rule in self.rules for sense in rule.when})
        senses = tuple(old.senses[sense] for sense in sensed)
        names = {OUTPUT, old.heads[0].register}
        names |= {name for p in used for name in (p.target, p.source)}
        names |= {name for sense in senses for name in (sense.layer, sense.other) if name}
        heads = tuple(head for head in old.heads if head.register in names)
        names |= {head.address for head in heads}
        idle = {old.incoming(name)[0] for name in names if old.incoming(name)}
        kept = Machine(
            tuple(layer for layer in old.layers if layer.name in names),
            tuple(p for p in old.pathways if p in used | idle or p.target == STATE),
            senses,
            heads,
        )
        machine = with_states(kept, max(len(self.states), 2))

        def translate(rule: Rule) -> Rule:
            opened = self.opened(rule.action)
            choices = [
                next((i + learns for i, p in enumerate(g.pathways) if (p, learns) in opened), 0)
                for g in machine.gates[1:]
                for learns in [g.learns]
            ]
            when = {sensed.index(sense): readings for sense, readings in rule.when.items()}
            return Rule(when, (rule.action[0], *choices))

        return Program(machine, self.symbols, tuple(map(translate, self.rules)))


def with_states(machine: Machine, states: int) -> Machine:
    others = (pathway for pathway in machine.pathways if pathway.target != STATE)
    layers = (Layer(STATE, states), *machine.layers[1:])
    return replace(machine, layers=layers, pathways=(*state_pathways(states), *others))


def renumbered(steps: Iterable[tuple[Situation, Action]], program: Program) -> Behaviour:
    """Number the states in order of first use, and close the other gates when halting."""
    numbers: dict[int, int] = {0: 0}
    behaviour = {}
    for situation, action in steps:
        state = numbers.setdefault(situation[0], len(numbers))
        if program.halts(action):
            action = (situation[0], action[1], *[0] * (len(action) - 2))
        following = numbers.setdefault(action[0], len(numbers))
        behaviour[state, *situation[1:]] = (following, *action[1:])
    return behaviour
