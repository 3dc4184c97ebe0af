"""A machine that holds programs in its weights. Symbols go in and out here; `ticks` runs it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from neurotape.blocks import on_the_cpu
from neurotape.errors import UserError, unknown
from neurotape.nvm.assembly import ticks
from neurotape.nvm.assembly.language import MOST, NULL, Library, Line
from neurotape.nvm.assembly.network import Network
from neurotape.nvm.assembly.outcome import Ending, Limits, Step
from neurotape.nvm.assembly.sequencer import fixed_codes
from neurotape.nvm.assembly.ticks import Dynamics, Log, Rule, State
from neurotape.nvm.assembly.wiring import GATES, LEARNS, OPCODES, RECALLS
from neurotape.nvm.codec import RHO

MOST_BYTES = 2**31

_CHAINS = {"addresses": ("next address", "previous address"), "depths": ("deeper", "shallower")}
_OVERFLOWS = {"heap top": "addresses", "stack top": "depths"}
_FIRST_LINKS = 8
_GROWTH = 4  # each size is compiled anew, so they grow in large steps
_STRETCH, _LOGGED = 4096, 256  # ticks in one compiled call, between which Ctrl-C is seen
_END = 0  # the value of ip that holds no instruction; an address is one less than its value


class NeuralRun(NamedTuple):
    outcome: Ending
    ticks: int
    log: Log | None  # of some ticks, if it was traced
    unlogged: int  # instructions before the log


class NeuralMachine:
    """Its heap lasts from one execution to the next."""

    def __init__(
        self,
        registers: Sequence[str],
        limits: Limits,
        *,
        random_neurons: int | None = None,
        noise: float = 0.0,
        rule: Rule = "store-erase",
        seed: int = 0,
    ) -> None:
        self.library, self.limits = Library(tuple(registers)), limits
        self.network = Network(len(registers), random_neurons, seed)
        self._noise, self._rule, self._rng = noise, rule, np.random.default_rng(seed)
        self._symbols = {NULL: 0}
        for kind in _CHAINS:
            self._lengthen(kind, _FIRST_LINKS)

    def assemble(self, sources: Mapping[str, str]) -> None:
        """Add programs, by name, to those that it holds."""
        library, network, held = self.library.extended(sources), self.network, self.library
        lines, labels = library.lines[len(held.lines) :], library.labels
        literals = [
            operand.word for line in lines for operand in line.operands if not operand.is_register
        ]
        self._know([*literals, *labels])
        self._make_room("lines", len(library.lines) + 1)
        addresses, symbols = range(len(held.lines), len(library.lines)), network.codes("symbols")
        patterns = np.array([self._pattern(line, symbols) for line in lines], np.float32).T
        network.store_patterns("instructions", [at + 1 for at in addresses], patterns)
        after = {at + 1: library.following(at) for at in addresses}
        network.store("next line", {at: _END if n is None else n + 1 for at, n in after.items()})
        new = (label for label in labels if label not in held.labels)
        network.store("labels", {self._symbols[label]: labels[label] + 1 for label in new})
        self.library = library

    def _pattern(self, line: Line, symbols: np.ndarray) -> Float[np.ndarray, " instruction"]:
        registers, literal = self.library.registers, NULL
        choices = np.full((2, len(registers) + 1), -RHO)
        for neurons, (word, is_register) in zip(choices, line.operands, strict=False):
            neurons[registers.index(word) + 1 if is_register else 0] = RHO
            literal = literal if is_register else word
        opcode = fixed_codes("opcode")[:, OPCODES.index(line.opcode)]
        return np.concatenate([opcode, *choices, symbols[:, self._symbols[literal]]])

    def _know(self, symbols: Iterable[str]) -> None:
        new = [symbol for symbol in dict.fromkeys(symbols) if symbol not in self._symbols]
        if len(self._symbols) + len(new) > MOST:
            raise UserError(f"a machine knows at most {MOST:,} symbols and labels; use fewer")
        self._make_room("symbols", len(self._symbols) + len(new))
        self._symbols |= {symbol: n for n, symbol in enumerate(new, start=len(self._symbols))}

    def _make_room(self, kind: str, count: int) -> None:
        sizes = self.network.sizes._replace(**{kind: self.network.neurons_for(kind, count)})
        if 8 * sizes.registers * sizes.symbols * sizes.addresses > MOST_BYTES:
            raise UserError("the heap would need over 2 GB; use fewer registers, symbols or cells")
        self.network.make_room(kind, count)

    def _lengthen(self, kind: str, count: int) -> bool:
        """Link up to so many of the heap's or the stack's places. False if none are new."""
        most = self.limits.heap if kind == "addresses" else self.limits.stack + 1
        count = self.network.neurons_for(kind, count) if self.network.orthogonal else count
        old, count = self.network.counts[kind], min(count, most)
        self._make_room(kind, count)
        self.network.store(_CHAINS[kind][0], {n - 1: n for n in range(old, count)})
        self.network.store(_CHAINS[kind][1], {n: n - 1 for n in range(old, count)})
        return count > old

    def _register(self, name: str) -> int:
        if name not in self.library.registers:
            raise unknown("register", name, self.library.registers)
        return self.library.registers.index(name)

    def preload(
        self, cells: Mapping[tuple[int, str], str], bindings: Mapping[tuple[str, str], int]
    ) -> None:
        """Symbols by address and register; and addresses by register and symbol."""
        addresses = [0, *(address for address, _ in cells), *bindings.values()]
        for address in (at for at in addresses if not 0 <= at < self.limits.heap):
            raise UserError(
                f"address {address:,} is not on the heap of {self.limits.heap:,}; see --heap"
            )
        names = {name for _, name in cells} | {name for name, _ in bindings}
        registers = {name: self._register(name) for name in sorted(names)}
        self._know([*cells.values(), *(symbol for _, symbol in bindings)])
        self._lengthen("addresses", max(addresses) + 1)
        for name, index in registers.items():
            stored = {at: self._symbols[symbol] for (at, of), symbol in cells.items() if of == name}
            self.network.store("cells", stored, index)
            bound = {
                self._symbols[symbol]: at for (of, symbol), at in bindings.items() if of == name
            }
            self.network.store("bindings", bound, index)

    def cells(self) -> dict[tuple[int, str], str]:
        """Those that are set, by address and register."""
        network, symbols = self.network, list(self._symbols)
        found = {}
        for name, weights in zip(self.library.registers, network.weights["cells"], strict=False):
            drives = (weights @ network.codes("addresses")).T
            values = network.decode("symbols", drives)
            for address in np.flatnonzero(np.abs(drives).mean(axis=1) >= ticks.SILENCE):
                found[int(address), name] = symbols[values[address]]
        return found

    def execute(
        self,
        start: int,
        registers: Mapping[str, str],
        limit: int,
        *,
        traced: bool = False,
        unlogged: int = 0,
    ) -> NeuralRun:
        """If the heap or the stack overflows below its limit, it grows, and the run restarts."""
        values = {self._register(name): symbol for name, symbol in registers.items()}
        self._know(values.values())
        while True:
            with on_the_cpu():
                state, steps, log = self._run(
                    self.initial_state(start, values), limit, traced, unlogged
                )
            gate = GATES[0][state.silent]
            fault = RECALLS[gate].fault if gate else None if ticks.halted(state) else "runaway"
            kind = _OVERFLOWS.get(fault or "")
            if not (kind and self._lengthen(kind, _GROWTH * self.network.counts[kind])):
                break
        self.network.weights |= jax.device_get(state.plastic)
        last = self._steps(state.activity[None], state.fetched[None])[0]
        if not fault and (last.address < 0 or self.library.lines[last.address].opcode != "exit"):
            fault = "faded"
        steps += [last] * (traced and fault is None)
        return NeuralRun(
            Ending(last, int(state.instructions), fault, steps), int(state.ticks), log, unlogged
        )

    def initial_state(self, start: int, values: Mapping[int, str]) -> State:
        network, layers = self.network, self.network.sizes.layers()
        held = [self._symbols[values.get(n, NULL)] for n in range(network.sizes.registers)]
        patterns = {
            "registers": network.codes("symbols")[:, held].T.ravel(),
            "ip": network.codes("lines")[:, start + 1],
            "head": network.codes("addresses")[:, 0],
            "stack": network.codes("depths")[:, 0],
            **{name: fixed_codes(name)[:, 0] for name in ("flag", "sequencer")},
        }
        activity, zero = np.zeros(layers["sequencer"].stop, np.float32), np.int32(0)
        for name, pattern in patterns.items():
            activity[layers[name]] = pattern
        plastic = {rule.weights: network.weights[rule.weights or ""] for rule in LEARNS.values()}
        gates = np.zeros(len(GATES), np.int32)
        return State(activity, gates, plastic, patterns["ip"], zero, zero, zero)  # type: ignore[arg-type]

    def _run(
        self, state: State, limit: int, traced: bool, unlogged: int
    ) -> tuple[State, list[Step], Log | None]:
        network, steps, logs = self.network, list[Step](), list[Log]()
        fixed = {
            name: matrix for name, matrix in network.weights.items() if name not in state.plastic
        }
        dynamics = Dynamics(network.sizes, self._rule, self._noise > 0)
        seed = self._rng.integers(2**32, size=2, dtype=np.uint32)
        lengths = (_LOGGED, _LOGGED) if traced else (_STRETCH, 0)
        fixed, state = jax.device_put((fixed, state))
        follow = self._follower(np.asarray(state.fetched), steps)
        while True:
            before, fetched = int(state.ticks), int(state.instructions)
            state, log = ticks.advance(dynamics, fixed, state, limit, self._noise, seed, *lengths)
            seen = jax.device_get(state._replace(plastic={}))
            if traced:
                log = jax.tree.map(itemgetter(slice(seen.ticks - before)), jax.device_get(log))
                if len(logs) < 2 and (logs or seen.instructions > unlogged):
                    first = 0 if logs else ticks.fetches(log)[unlogged - fetched]
                    logs.append(jax.tree.map(itemgetter(slice(first, None)), log))
                follow(log, seen)
            if not ticks.running(seen, limit):
                columns: Any = [
                    np.concatenate(parts)[:_LOGGED] for parts in zip(*logs, strict=True)
                ]
                return jax.device_get(state), steps, Log(*columns) if logs else None

    def _follower(self, ip: np.ndarray, steps: list[Step]) -> Callable[[Log, State], None]:
        """Adds a step to `steps` for each tick that a fetch follows."""
        place, fetch = self.network.sizes.layers()["ip"], GATES[0].index("fetch")
        fetched = [ip]

        def follow(log: Log, after: State) -> None:
            coming = np.append(log.gates[1:, 0], after.gates[0] * (after.silent == 0))
            ends = np.asarray(log.activity)[coming == fetch]
            fetched.extend(ends[:, place])
            steps.extend(self._steps(ends, np.array(fetched)[:-1]))
            del fetched[:-1]

        return follow

    def _steps(self, activity: Any, fetched: Any) -> list[Step]:
        network, symbols = self.network, list(self._symbols)
        sizes, layers = network.sizes, network.sizes.layers()
        held = activity[:, layers["registers"]].reshape(
            len(activity), sizes.registers, sizes.symbols
        )
        columns = (
            (network.decode("lines", fetched) - 1).tolist(),
            [tuple(symbols[n] for n in row) for row in network.decode("symbols", held)],
            ((activity[:, layers["flag"]] @ fixed_codes("flag")).argmax(axis=1) == 1).tolist(),
            network.decode("addresses", activity[:, layers["head"]]).tolist(),
            network.decode("depths", activity[:, layers["stack"]]).tolist(),
        )
        return list(map(Step, *columns))
