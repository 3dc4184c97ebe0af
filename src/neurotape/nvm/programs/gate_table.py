"""A program tick by tick: rules from what a machine's senses read to the gates that it opens."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from neurotape.errors import UserError
from neurotape.nvm.machine import INPUT, OUTPUT, Layer, Layout, Machine, Pathway

STATE, REGISTER, SECOND_INPUT = "state", "rtmp", "rinp2"
# The layer for each place and head of a program.
LAYERS = {
    "output": OUTPUT,
    "input": INPUT,
    "input2": SECOND_INPUT,
    "register": REGISTER,
    "register2": "rtmp2",
    "register3": "rtmp3",
    "cell": "cell",
    "table": "entry",
    "head": "head",
    "head2": "head2",
    "tape": "m",
}

Situation = tuple[int, ...]  # a reading for each sense; the first is the state
Action = tuple[int, ...]  # a choice for each gate; the first is the next state
Behaviour = dict[Situation, Action]


class GateRule(NamedTuple):
    when: dict[int, tuple[int, ...]]  # by sense, the readings that it accepts
    action: Action

    @property
    def state(self) -> int:
        return self.when[0][0]


@dataclass(frozen=True)
class GateTable:
    """It starts in state 0, and each tick takes the first rule that fits. Some rule always does."""

    machine: Machine
    symbols: int  # counting the padding
    rules: tuple[GateRule, ...]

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

    def trimmed(self) -> "GateTable":
        """The same table on a machine with only what it uses."""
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
        narrowed = Machine(
            tuple(layer for layer in old.layers if layer.name in names),
            tuple(p for p in old.pathways if p in used | idle or p.target == STATE),
            senses,
            heads,
        )
        machine = with_states(narrowed, max(len(self.states), 2))

        def translate(rule: GateRule) -> GateRule:
            opened = self.opened(rule.action)
            choices = [
                next((i + learns for i, p in enumerate(g.pathways) if (p, learns) in opened), 0)
                for g in machine.gates[1:]
                for learns in [g.learns]
            ]
            when = {sensed.index(sense): readings for sense, readings in rule.when.items()}
            return GateRule(when, (rule.action[0], *choices))

        return GateTable(machine, self.symbols, tuple(map(translate, self.rules)))


def state_pathways(states: int) -> list[Pathway]:
    return [Pathway(STATE, STATE, load=state) for state in range(states)]


def with_states(machine: Machine, states: int) -> Machine:
    others = (pathway for pathway in machine.pathways if pathway.target != STATE)
    layers = (Layer(STATE, states), *machine.layers[1:])
    return replace(machine, layers=layers, pathways=(*state_pathways(states), *others))
