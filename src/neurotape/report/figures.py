"""Learning curves and histograms."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from neurotape.metrics import METRICS
from neurotape.report.drawing import as_svg, colour, dashes
from neurotape.studies.results import RunResults

_MOST_WITH_TRIALS = 3


@as_svg
def comparison_svg(runs: Sequence[RunResults], measure: str, *, histogram: bool) -> Figure:
    """Each trial's curve and each run's mean, and optionally the final values of `measure`."""
    metric = measure if measure.startswith("train") else "train_sampled"
    height = 3.0 + 0.17 * np.ceil(len(runs) / 2)
    figure = Figure(figsize=(8.6 if histogram else 6.4, height), layout="constrained")
    widths = [3, 2] if histogram else [3]
    (panels,) = figure.subplots(1, len(widths), squeeze=False, width_ratios=widths)
    lines, labels = _draw_curves(panels[0], runs, metric)
    if histogram:
        _draw_histogram(panels[1], runs, measure)
    figure.legend(lines, labels, loc="outside lower center", ncols=2, frameon=False)
    return figure


def _draw_curves(axes: Axes, runs: Sequence[RunResults], metric: str) -> tuple[list, list[str]]:
    lines, labels = [], []
    for index, run in enumerate(runs):
        if metric not in run.curves:
            continue
        curves = np.array(run.curves[metric])
        if len(runs) <= _MOST_WITH_TRIALS:
            axes.plot(run.steps, curves.T, color=colour(index), alpha=0.22, linewidth=0.6)
        marker = "o" if len(run.steps) == 1 else None
        lines += axes.plot(
            run.steps,
            curves.mean(axis=0),
            color=colour(index),
            linewidth=2,
            linestyle=dashes(index),
            marker=marker,
            zorder=3,
        )
        labels.append(f"{run.name[:60]} (mean of {len(curves)})")
    axes.set(xlabel="epoch", ylabel=METRICS[metric].label, ylim=(-0.02, 1.02), xlim=(0, None))
    if len(runs) == 1 and metric == "train_sampled":
        for other, style in (("train_greedy", ":"), ("heldout_greedy", "--")):
            if other in runs[0].curves:
                mean = np.mean(runs[0].curves[other], axis=0)
                lines += axes.plot(runs[0].steps, mean, color="0.25", linewidth=1, linestyle=style)
                labels.append(METRICS[other].label)
    return lines, labels


def _draw_histogram(axes: Axes, runs: Sequence[RunResults], measure: str) -> None:
    values = [run.values(measure) for run in runs]
    colours = [colour(index) for index in range(len(runs))]
    axes.hist(values, bins=10, range=(0, 1), color=colours, rwidth=0.9)
    axes.set(xlabel=f"final {METRICS[measure].label}", ylabel="trials", xlim=(0, 1))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
