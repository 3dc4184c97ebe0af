"""One episode of an NTM or a DNC: what it saw and said, and where it wrote and read."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from neurotape.memory.dnc import MODES
from neurotape.report.drawing import as_svg, colour
from neurotape.sequences.recording import Recording
from neurotape.sequences.triples import Journey

_MOST_HEADS = 5
_LAYOUT_ROUNDS = 100
_MOST_NAMED = 60  # nodes; in a larger graph, only those of the journey are named


@as_svg
def episode_svg(seen: Recording) -> Figure:
    answering = seen.scored[:, None]
    panels = [
        ("inputs", seen.inputs, "Greys"),
        ("targets", seen.targets, "Greys"),
        ("outputs", seen.outputs * answering, "Greys"),
    ]
    if seen.write_weights is not None and seen.read_weights is not None:
        written = seen.write_weights.max(axis=1)
        rows = np.arange(written.shape[1])
        if seen.read_modes is not None:  # the order of a DNC's rows means nothing
            rows = np.lexsort([written.argmax(axis=0), written.max(axis=0) < 0.5])[: len(written)]
        for head, weights in enumerate(seen.write_weights.swapaxes(0, 1)[:_MOST_HEADS], start=1):
            panels.append((f"write head {head}\nrow", weights[:, rows], "Greens"))
        for head, weights in enumerate(seen.read_weights.swapaxes(0, 1)[:_MOST_HEADS], start=1):
            panels.append((f"read head {head}\nrow", weights[:, rows], "Blues"))
            if seen.read_modes is not None:
                panels.append(("", seen.read_modes[:, head - 1], "Oranges"))
    heights = [
        np.clip(values.shape[1] / 30, 0.7, 1.5) if name else 0.42 for name, values, _ in panels
    ]
    figure = Figure(figsize=(9, sum(heights) + 0.1 * len(panels) + 0.4), layout="constrained")
    every = figure.subplots(len(panels), sharex=True, height_ratios=heights)
    for axes, (name, values, shades) in zip(every, panels, strict=True):
        low, high = min(values.min(), 0), max(values.max(), 1)
        axes.imshow(values.T, shades, vmin=low, vmax=high, aspect="auto", interpolation="nearest")
        axes.axvline(np.argmax(seen.scored) - 0.5, color=colour(1), linewidth=0.8)
        axes.set_ylabel(name)
        axes.yaxis.set_major_locator(MaxNLocator(3, integer=True))
        if not name:
            axes.set_yticks(range(len(MODES)), MODES, fontsize=7)
    every[-1].set_xlabel("step")
    every[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _places(nodes: int, edges: list[tuple[int, int]]) -> np.ndarray:
    """Points whose distances follow those in the graph, by stress majorisation."""
    linked = np.zeros((nodes, nodes))
    linked[tuple(zip(*edges, strict=True))] = 1
    apart = shortest_path(linked, directed=False, unweighted=True)
    apart[np.isinf(apart)] = apart[np.isfinite(apart)].max() + 1
    centred = np.eye(nodes) - 1 / nodes
    places = np.linalg.eigh(centred @ apart**2 @ centred)[1][:, [0, min(1, nodes - 1)]]
    places = places + np.random.default_rng(0).normal(0, 0.01, places.shape)
    for _ in range(_LAYOUT_ROUNDS):
        pull = apart / np.maximum(cdist(places, places), 1e-9)
        places = (pull.sum(axis=1)[:, None] * places - pull @ places) / nodes
    return places


@as_svg
def journey_svg(journey: Journey) -> Figure:
    places = _places(len(journey.nodes), journey.edges)
    figure = Figure(figsize=(9, 6), layout="constrained")
    axes = figure.subplots()
    axes.set_axis_off()
    axes.plot(*places[np.array(journey.edges)].T, color="0.82", linewidth=1, zorder=1)
    axes.scatter(places[:, 0], places[:, 1], s=30, color="white", edgecolors="0.3", zorder=3)
    for number, (start, end, right) in enumerate(journey.moves, start=1):
        shade = colour(0 if right else 1)
        arrow = {
            "arrowstyle": "-|>",
            "connectionstyle": "arc3,rad=0.15",
            "shrinkA": 4,
            "shrinkB": 4,
        }
        axes.annotate("", places[end], places[start], arrowprops=arrow | {"color": shade, "lw": 2})
        along, turn = places[end] - places[start], np.array([[0, -1], [1, 0]])
        middle = places[start] + along * (0.35 + 0.1 * (number % 4)) + along @ turn * 0.07
        box = {"boxstyle": "circle,pad=0.2", "color": shade}
        axes.annotate(
            str(number), middle, color="white", size=7, ha="center", va="center", bbox=box
        )
    visited = {node for move in journey.moves for node in move[:2]}
    for node, name in enumerate(journey.nodes):
        if node in visited or len(journey.nodes) <= _MOST_NAMED:
            weight = "bold" if node in visited else "normal"
            axes.annotate(
                name[:30],
                places[node],
                (0, 6),
                textcoords="offset points",
                ha="center",
                size=8,
                weight=weight,
            )
    axes.margins(0.08)
    return figure
