"""The fixed parts of a program's assembly, as statements.

The programmable machine has one head, so each of a program's heads is a bookmark: a symbol of the
register `at`, bound to an address. Each tape is the heap cells of the register that reads it.
"""

from collections.abc import Iterator

from neurotape.nvm.assembly import convention
from neurotape.nvm.assembly.language import word_for
from neurotape.nvm.programs.program import HEADS, Program, Reader

# A program's places are registers of the same names.
_REGISTERS = (
    *("input", "input2", "register", "register2", "register3", "cell", "table", "output"),
    *("at", "first", "last", "mark", "value", "other", "order", convention.FAILURE),
)

# What each does, and its statements. A move leaves the machine's head at the bookmark.
ROUTINES = {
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
    "skip.right": (
        "Moves the bookmark in `at` right, unless it is on the last cell.",
        "skip.right: drf at; rem last; cmp last yes; jie done; nxt; ref at; ret",
    ),
    "skip.left": (
        "Moves the bookmark in `at` left, unless it is on the first cell.",
        "skip.left: drf at; rem first; cmp first yes; jie done; prv; ref at; ret",
    ),
    "meet": (
        "Sets the flag if the bookmarks in value and other are on one cell.",
        "meet: mov at other; drf at; mov mark yes; mem mark; mov at value; drf at; rem mark; "
        "cmp mark yes; meet.clear: mov at other; drf at; mov mark null; mem mark; ret",
    ),
    "locate": (
        "Sets order to that of the bookmarks in value and other, by walking from one to the end.",
        "locate: mov at other; drf at; mov mark yes; mem mark; mov at value; drf at; "
        "mov order equal; locate.look: rem mark; cmp mark yes; jie locate.clear; "
        "mov order greater; rem last; cmp last yes; jie locate.clear; mov order less; nxt; "
        "jmp locate.look; locate.clear: mov at other; drf at; mov mark null; mem mark; ret",
    ),
    "no.rule": (
        "There is no answer.",
        f'no.rule: mov {convention.FAILURE} "no rule fits this input"; exit',
    ),
    "no.change": (
        "There is no answer.",
        f'no.change: mov {convention.FAILURE} "it cannot count on from a symbol"; exit',
    ),
}
HALT = (
    "# The answer ends at a blank.",
    *("halt: mov at answer", "drf at", "mov output null", "mem output", "exit"),
)


def word(symbol: str) -> str:
    return word_for(symbol, _REGISTERS)


def set_up(program: Program, *, marks: bool) -> Iterator[str]:
    """Lay out the tapes, with cells for `marks` if heads are compared, and read the first cell."""
    parts = program.parts()
    readers = [reader for reader in program.readers if reader.name in parts]
    yield "# Every bookmark starts at address 0."
    for name in ("answer", *(head for head in HEADS if head in parts)):
        yield from (f"mov at {name}", "ref at")
    cleared = ["first", "last", *["cell"] * ("cell" in parts), *["mark"] * marks]
    registers = sorted(name for name in parts if name.startswith("register"))
    yield from (f"mov {name} null" for name in [*cleared, *registers, convention.FAILURE])
    yield "# Lay out the tapes, and mark the first cell of the ring and its last."
    yield from ("scan: rem input", *(f"mem {name}" for name in cleared))
    if "input2" in parts:
        yield from ("mov input2 input", "mem input2")
    if "table" in parts:  # each symbol's entry is at the last cell that holds that symbol
        yield from ("ref input", "mov table input", "mem table")
    yield from ("cmp input null", "jie scanned", "nxt", "jmp scan")
    yield from ("scanned: mov last yes", "mem last", "ref last")
    yield from ("drf at", "mov first yes", "mem first", "ref first")
    for reader in readers:
        if reader.part != "all":
            yield from _keep_part(reader)
    yield from (f"rem {reader.name}" for reader in readers)
    yield from ["mov table input"] * ("table" in parts)


def _keep_part(reader: Reader) -> Iterator[str]:
    """Move a part of the input to the start of a tape, and blank the rest."""
    name = reader.name
    part = f"{reader.part} {reader.separator!r}"
    yield f"# {name}'s tape is the input {'after its first' if reader.part == 'rest' else part}."
    shifts = reader.part != "before"
    found, ended = (f"{name}.copy", f"{name}.pad") if shifts else (f"{name}.blank",) * 2
    yield from ["mov at to", "ref at"] * shifts
    yield from (f"{name}.find: rem {name}", f"cmp {name} null", f"jie {ended}")
    if reader.part != "rest":
        yield from (f"cmp {name} {word(reader.separator)}", f"jie {found}")
        yield from ("nxt", f"jmp {name}.find")
    if shifts:
        yield from (f"{found}: nxt", f"rem {name}", f"cmp {name} null", f"jie {ended}")
        yield from ("mov at from", "ref at", "mov at to", "drf at", f"mem {name}", "nxt", "ref at")
        yield from ("mov at from", "drf at", f"jmp {found}", f"{ended}: mov at to", "drf at")
    yield from (f"{name}.blank: rem {name}", f"cmp {name} null", f"jie {name}.ready")
    yield from (f"mov {name} null", f"mem {name}", "nxt", f"jmp {name}.blank")
    yield f"{name}.ready: drf first"
