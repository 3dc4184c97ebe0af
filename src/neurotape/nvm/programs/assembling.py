"""A finite-state program as commented assembly, for the programmable machine.

That has one head, so each of the program's heads is a bookmark: a symbol of the register `at`,
bound to an address. Each tape is the heap cells of the register that reads it.
"""

from collections.abc import Iterable, Sequence

from neurotape.data.alphabet import Alphabet
from neurotape.nvm.assembly import convention
from neurotape.nvm.assembly.language import NULL, word_for
from neurotape.nvm.machine import INPUT, OUTPUT, PADDING, Head, Pathway, Sense
from neurotape.nvm.programs.ladder import REGISTER, SECOND_INPUT
from neurotape.nvm.programs.listing import STATE_NAMES, lines
from neurotape.nvm.programs.program import Program, Rule

_LAYERS = {
    INPUT: convention.INPUT,
    SECOND_INPUT: "input2",
    REGISTER: "register",
    OUTPUT: convention.OUTPUT,
}
_REGISTERS = (*_LAYERS.values(), "at", "first", "last", "table", "new", "other", "order")
_ORDERS = ("less", "equal", "greater")
_BOOKMARKS = {"m": "tape"}

_ROUTINES = {
    "emit": (
        "Appends output to the answer, unless it is blank.",
        "emit: cmp output null; jie done; mov at answer; drf at; mem output; nxt; ref at; ret",
    ),
    "right": (
        "Moves the bookmark in `at` right, round a ring of the input's cells and one blank.",
        "right: drf at; rem last; cmp last yes; jie right.wrap; nxt; ref at; ret; "
        "right.wrap: mov first yes; drf first; ref at; ret",
    ),
    "left": (
        "Moves the bookmark in `at` left, round a ring of the input's cells and one blank.",
        "left: drf at; rem first; cmp first yes; jie left.wrap; prv; ref at; ret; "
        "left.wrap: mov last yes; drf last; ref at; ret",
    ),
}


class _Writer:
    def __init__(self, program: Program, alphabet: Alphabet) -> None:
        self.program, self.alphabet, self.machine = program, alphabet, program.machine
        self.words = [word_for(symbol, _REGISTERS) for symbol in (NULL, *alphabet.symbols)]
        self.text, self.called = list[str](), set[str]()
        self.plastic = {own.target for own in self.machine.pathways if own.plastic}
        self.reads_symbols = OUTPUT in self.plastic

    def say(self, *statements: str) -> None:
        for statement in statements:
            label, _, rest = statement.partition(": ")
            labelled = rest and " " not in label
            self.text.append(f"{label + ':':11} {rest}" if labelled else f"{'':11} {statement}")

    def remark(self, text: str) -> None:
        self.text += ["", f"# {text}"]

    def call(self, routine: str) -> None:
        self.called.add(routine)
        self.say(f"sub {routine}")

    def set_up(self) -> None:
        heads = self.machine.heads
        bookmarks = ["answer", *(own.address for own in heads)]
        bookmarks += ["tape"] * any(own.name == "m" for own in self.machine.layers)
        self.remark("Every bookmark starts at address 0.")
        for name in dict.fromkeys(bookmarks):
            self.say(f"mov at {name}", "ref at")
        self.say(*["mov register null"] * any(own.name == REGISTER for own in self.machine.layers))
        self.remark("Lay out the tapes, and mark the first cell of the ring and its last.")
        self.say("scan: rem input", "mem first", "mem last")
        for head in (own for own in heads if own.register == SECOND_INPUT):
            self.say(*["mov input2 input"] * (head.part == "all"), "mem input2")
        self.say(*["mem register"] * (REGISTER in self.plastic))
        self.say("cmp input null", "jie scanned", "nxt", "jmp scan")
        self.say("scanned: mov last yes", "mem last", "ref last")
        self.say("drf at", "mov first yes", "mem first", "ref first")
        for head in (own for own in heads if own.part in ("rest", "after")):
            self._copy_rest(head)
        if any(own.part == "before" for own in heads):
            self._blank_rest(heads[0])
        if OUTPUT in self.plastic:
            self.remark("The table starts as the identity.")
            self.say("drf first")
            for word in self.words:
                self.say(f"mov input {word}", "ref input", "mov table input", "mem table", "nxt")

    def _find(self, head: Head, label: str, otherwise: str) -> None:
        self.reads_symbols = True
        self.say(f"{label}.find: rem input", f"cmp input {self.words[head.separator]}")
        self.say(f"jie {label}", "cmp input null", f"jie {otherwise}", "nxt", f"jmp {label}.find")

    def _copy_rest(self, head: Head) -> None:
        after = "the first symbol" if head.part == "rest" else self.words[head.separator]
        self.remark(f"input2's tape is the input after {after}.")
        self.say("mov at to", "ref at")
        if head.part == "rest":
            self.say("rem input", "cmp input null", "jie copied")
        else:
            self._find(head, "copy", "copied")
        self.say("copy: nxt", "rem input", "cmp input null", "jie copied", "mov at from", "ref at")
        self.say("mov at to", "drf at", "mov input2 input", "mem input2", "nxt", "ref at")
        self.say("mov at from", "drf at", "jmp copy", "copied: drf first")

    def _blank_rest(self, head: Head) -> None:
        self.remark(f"input's tape is the input before {self.words[head.separator]}.")
        self._find(head, "blank", "blanked")
        self.say("blank: mov input null", "mem input", "nxt", "rem input", "cmp input null")
        self.say("jie blanked", "jmp blank", "blanked: nop")

    def state(self, state: int) -> None:
        name, described = f"state{STATE_NAMES[state]}", lines(self.program, self.alphabet)
        rules = [
            own for own in zip(self.program.rules, described, strict=True) if own[0].state == state
        ]
        self.remark(f"State {STATE_NAMES[state]}: read the cells under the heads.")
        label, address = f"{name}: ", None
        for head in self.machine.heads:
            self.say(*[f"{label}mov at {head.address}", "drf at"] * (head.address != address))
            self.say(f"rem {_LAYERS[head.register]}")
            label, address = "", head.address
        for number, (rule, line) in enumerate(rules, start=1):
            self.remark(f"{line.condition}  ->  {line.actions or 'wait'}")
            self.text += [f"{name}.{number}:"] * (number > 1)
            for sense, readings in rule.when.items() if number < len(rules) else ():
                if sense:
                    labels = f"{name}.{number}.{sense}", f"{name}.{number + 1}"
                    self._test(self.machine.senses[sense], readings, *labels)
            self._act(rule)

    def _test(self, sense: Sense, readings: Sequence[int], passed: str, failed: str) -> None:
        register, values = _LAYERS[sense.layer], self.words
        if sense.kind == "blank" or (sense.other and (0 in readings) == (2 in readings)):
            same = _LAYERS[sense.other] if sense.other else "null"
            self._jump(register, [same], int(bool(sense.other)) in readings, passed, failed)
            return
        self.reads_symbols = True
        if sense.other:
            self.say(f"mov other {_LAYERS[sense.other]}")
            self.call("compare")
            register, values = "order", list(_ORDERS)
        few = 2 * len(readings) < len(values)
        listed = [own for n, own in enumerate(values) if (n in readings) == few]
        self._jump(register, listed, few, passed, failed)

    def _jump(
        self, register: str, values: Iterable[str], wanted: bool, passed: str, failed: str
    ) -> None:
        for value in values:
            self.say(f"cmp {register} {value}", f"jie {passed if wanted else failed}")
        if wanted:
            self.say(f"jmp {failed}")
            self.text.append(f"{passed}:")

    def _act(self, rule: Rule) -> None:
        """A rule's actions all use the values from before it, which fixes their order here."""
        if self.program.halts(rule.action):
            self.say("jmp halt")
            return
        opened = self.program.opened(rule.action)
        recalled = {own.target: own for own, learns in opened if not learns}
        learned = {own.target for own, learns in opened if learns}
        self._emit(recalled.pop(OUTPUT, None), OUTPUT in learned)
        self._load(recalled.pop(REGISTER, None), REGISTER in learned)
        for address, pathway in recalled.items():
            self.say(f"mov at {_BOOKMARKS.get(address, address)}")
            self.call("right" if pathway.shift > 0 else "left")
        self.say(f"jmp state{STATE_NAMES[rule.action[0]]}")

    def _emit(self, pathway: Pathway | None, learns: bool) -> None:
        looks_up = pathway and pathway.plastic
        self.say(*["drf input"] * bool(learns or looks_up))
        self.say(*["rem table", "mov new table"] * bool(looks_up))
        self.say(*["mov table output", "mem table"] * learns)
        if pathway:
            source = "new" if looks_up else _LAYERS[pathway.source]
            self.say(f"mov output {source if pathway.load is None else self.words[pathway.load]}")
            self.call("emit")
        elif OUTPUT in self.plastic or any(own.layer == OUTPUT for own in self.machine.senses):
            self.say(f"mov output {self.words[PADDING]}")

    def _load(self, pathway: Pathway | None, learns: bool) -> None:
        recalls = pathway and pathway.plastic
        self.say(*["mov at tape", "drf at"] * bool(learns or recalls))
        if learns and recalls:
            self.say("mov other register", "rem register", "mov new register")
            self.say("mov register other", "mem register", "mov register new")
            return
        self.say(*["mem register"] * learns)
        if pathway and pathway.shift:
            self.reads_symbols = True
            self.call("count")
        elif pathway:
            self.say("rem register" if recalls else f"mov register {_LAYERS[pathway.source]}")

    def finish(self) -> None:
        self.remark("The answer ends at a blank.")
        self.say("halt: mov at answer", "drf at", "mov output null", "mem output", "exit")
        for name in sorted(self.called & _ROUTINES.keys()):
            about, code = _ROUTINES[name]
            self.remark(about)
            self.say(*code.split("; "))
        if "compare" in self.called:
            self.remark("Whichever of input and other comes first in the alphabet is less.")
            self.say("compare: mov order equal", "cmp input other", "jie done")
            for word in self.words:
                self.say("mov order less", f"cmp input {word}", "jie done")
                self.say("mov order greater", f"cmp other {word}", "jie done")
        if "count" in self.called:
            self.remark("The register takes the next symbol, and after the last, a blank.")
            self.say("count: mov other register")
            for word, following in zip(self.words, [*self.words[1:], "null"], strict=True):
                self.say(f"mov register {following}", f"cmp other {word}", "jie done")
        self.say("done: ret")


def assembly(program: Program, alphabet: Alphabet) -> str:
    writer = _Writer(program, alphabet)
    writer.set_up()
    for state in program.states:
        writer.state(state)
    writer.finish()
    heading = [
        "# Learned from examples by neurotape induce. To run it:",
        '#     neurotape asm program.nvm --input "SYMBOLS"',
        convention.alphabet_line(alphabet.symbols, others=not writer.reads_symbols),
    ]
    return "\n".join(heading + writer.text) + "\n"
