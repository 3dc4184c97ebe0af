"""A run of the programmable machine: its layers and gates at each tick, beside the source."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from neurotape.errors import UserError
from neurotape.nvm.assembly.computer import Result
from neurotape.nvm.assembly.ticks import Log, fetches
from neurotape.nvm.assembly.wiring import GATES
from neurotape.report.drawing import as_svg, colour
from neurotape.report.html import write_page

_NEURONS, _REGISTERS = 32, 8  # the most shown of a layer, and of the registers
_UNSHOWN = ("registers", "instruction")


def _layers(result: Result, activity: np.ndarray) -> dict[str, np.ndarray]:
    places, width = result.sizes.layers(), result.sizes.symbols
    layers = {name: activity[:, place] for name, place in places.items() if name not in _UNSHOWN}
    registers = activity[:, places["registers"]]
    for index, name in enumerate(result.names[:_REGISTERS]):
        layers[f"register {name[:20]}"] = registers[:, index * width : (index + 1) * width]
    return {name: activity[:, :_NEURONS] for name, activity in layers.items()}


@as_svg
def _ticks_svg(result: Result, log: Log) -> Figure:
    activity, gates = map(np.asarray, log)
    layers, names = _layers(result, activity), [name for group in GATES for name in group]
    widths = [4.4 * len(names), *(layer.shape[1] + 2 for layer in layers.values())]
    figure = Figure(figsize=(14, 2 + 0.075 * len(gates)), layout="constrained")
    left, *panels = figure.subplots(1, len(widths), sharey=True, width_ratios=widths)
    figure.get_layout_engine().set(w_pad=0.01, wspace=0)  # type: ignore[union-attr,call-arg]
    shown = list(filter(None, names))
    for index, group in enumerate(GATES):
        opened = [
            (shown.index(name), t) for t, n in enumerate(gates[:, index]) if (name := group[n])
        ]
        left.scatter(*np.reshape(opened, (-1, 2)).T, s=18, marker="s", color=colour(index), lw=0)
    left.set_xticks(range(len(shown)), shown, rotation=90)
    left.set_xlim(-1, len(shown))
    left.xaxis.tick_top()
    left.grid(axis="x", color="0.93")
    for axes, (name, values) in zip(panels, layers.items(), strict=True):
        axes.imshow(
            values, cmap="Greys", vmin=-1.2, vmax=1.5, aspect="auto", interpolation="nearest"
        )
        axes.set_xticks([(values.shape[1] - 1) / 2], [name], rotation=90)
        axes.xaxis.tick_top()
        axes.tick_params(left=False)
        axes.spines[:].set_visible(False)
    outcome, first = result.execution.outcome, result.execution.unlogged
    starts = fetches(log)[: outcome.instructions - first]
    lines = [result.lines[s.address] for s in [*outcome.steps, outcome.last][first:][: len(starts)]]
    labels = [f"{line.text[:32]}  {line.number:>3}" for line in lines]
    left.set_yticks(starts, labels, family="monospace")
    left.hlines(starts - 0.5, -1, len(shown), color="0.8", linewidth=0.5)
    left.set_ylim(len(gates) - 0.5, -0.5)
    left.set_axisbelow(True)
    return figure


def write_machine_report(result: Result, out: Path | str) -> Path:
    """Write report.html into `out`, or that .html file."""
    log, steps = result.execution.log, result.trace
    if log is None:
        raise UserError("no ticks were kept for a report; trace the run, from an earlier step")
    shown = steps[result.execution.unlogged :][: len(fetches(log))]
    rows = [
        [step["source"], step["file"], step["line"], *step["registers"].values()]
        + [str(step[name]).lower() for name in ("flag", "head", "depth")]
        for step in shown
    ]
    return write_page(
        "machine.html",
        Path(out),
        "report.html",
        title=", ".join(dict.fromkeys(Path(line.program).name for line in result.lines)),
        summary=result.summary(),
        fault=result.execution.outcome.fault,
        shown=len(log.gates),
        first=result.execution.unlogged + 1,
        picture=_ticks_svg(result, log),
        steps=(["instruction", "file", "line", *result.names, "flag", "head", "depth"], rows),
    )
