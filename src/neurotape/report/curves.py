"""Learning curves of supervised runs and of agents, and scores against a size or a setting."""

import re
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from neurotape.metrics import METRICS
from neurotape.report.drawing import as_svg, colour, dashes
from neurotape.report.statistics import share_interval
from neurotape.studies.results import Results, RunResults, Sweep
from neurotape.worlds.first_person.catalogue import SCRIPTS

_LEAST_BITS = 1e-3


def _figure(runs: Sequence[RunResults], rows: int, columns: int) -> tuple[Figure, np.ndarray]:
    height = 2.6 * rows + 0.2 * np.ceil(len(runs) / 3)
    figure = Figure(figsize=(3.5 * columns + 0.8, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def _plot(axes: Axes, index: int, sizes: Sequence[int], trials: np.ndarray, marker: str) -> None:
    """Each trial faintly, and their mean."""
    axes.plot(sizes, trials.T, color=colour(index), alpha=0.25, linewidth=0.6)
    style = {"color": colour(index), "linestyle": dashes(index), "marker": marker, "markersize": 3}
    axes.plot(sizes, trials.mean(axis=0), linewidth=1.8, zorder=3, **style)  # type: ignore[arg-type]


def _plot_curves(axes: Axes, runs: Sequence[RunResults], metric: str) -> None:
    for index, run in enumerate(runs):
        _plot(axes, index, run.steps, np.array(run.curves[metric]), "o" * (len(run.steps) == 1))


def _names(runs: Sequence[RunResults]) -> list[str]:
    return [run.name for run in runs]


def _legend(figure: Figure, names: Sequence[str]) -> Figure:
    axes = figure.axes[0]
    lines = [axes.plot([], color=colour(i), linestyle=dashes(i))[0] for i in range(len(names))]
    labels = [name[:45] for name in names]
    columns = 3 if max(map(len, labels), default=0) < 26 else 2
    figure.legend(lines, labels, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def _log_scale(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")


@as_svg
def learning_svg(runs: Sequence[RunResults]) -> Figure:
    labels = {"loss": "bits per sequence", "success": "share entirely right"}
    if any(np.max(run.curves["lesson"]) > 1 for run in runs):
        labels["lesson"] = "lesson"
    figure, (panels,) = _figure(runs, 1, len(labels))
    for axes, (metric, label) in zip(panels, labels.items(), strict=True):
        for index, run in enumerate(runs):
            values = np.maximum(run.curves[metric], _LEAST_BITS)
            _plot(axes, index, run.steps, values, "o" * (len(run.steps) == 1))
        axes.set(xlabel="updates", ylabel=label, xlim=(0, None))
        if metric == "lesson":
            axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    _log_scale(panels[0])
    panels[1].set_ylim(-0.02, 1.02)
    return _legend(figure, _names(runs))


@as_svg
def by_size_svg(runs: Sequence[RunResults]) -> Figure:
    names = list(dict.fromkeys(name for run in runs for name in run.trials[0]["by_size"]))
    figure, panels = _figure(runs, len(names), 2)
    for name, (left, right) in zip(names, panels, strict=True):
        for index, run in enumerate(runs):
            curves = [trial["by_size"].get(name, []) for trial in run.trials]
            sizes = [point["size"] for point in curves[0]]
            for axes, key in ((left, "score"), (right, "bits")):
                values = np.array([[point[key] for point in curve] for curve in curves])
                _plot(axes, index, sizes, np.maximum(values, _LEAST_BITS), "o")
                if name in run.trials[0]["trained_to"]:
                    axes.axvline(run.trials[0]["trained_to"][name], color="0.6", linestyle=":")
        left.set(xlabel=name, ylabel="share entirely right", ylim=(-0.02, 1.02))
        right.set(xlabel=name, ylabel="bits per sequence")
        _log_scale(right)
        for axes in (left, right):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _legend(figure, _names(runs))


def _script_lines(axes: Axes, runs: Sequence[RunResults]) -> None:
    if len({(run.task, run.settings.get("size")) for run in runs}) == 1:
        for name in (*SCRIPTS, "expert", "random"):
            if values := [value for run in runs for value in run.values(name)]:
                axes.axhline(np.mean(values), color="0.5", linestyle=":", linewidth=1)
                along = axes.get_yaxis_transform()
                axes.text(0.01, np.mean(values), name, color="0.4", va="bottom", transform=along)


@as_svg
def against_svg(runs: Sequence[RunResults], setting: str) -> Figure:
    """Final figures against a setting, whose values are evenly spaced.

    Runs whose names differ in that setting alone share a line.
    """
    names = [name for name in ("score", "goal_kept") if all(run.values(name) for run in runs)]
    values = list(dict.fromkeys(str(run.settings[setting]) for run in runs))
    lines: dict[str, list[RunResults]] = {}
    for run in runs:
        lines.setdefault(re.sub(rf" ?{setting}=\S+", "", run.name), []).append(run)
    figure, (panels,) = _figure([], 1, max(len(names), 1))
    for axes, name in zip(panels, names, strict=False):
        for index, line in enumerate(lines.values()):
            places = [values.index(str(run.settings[setting])) for run in line]
            for place, run in zip(places, line, strict=True):
                trials = run.values(name)
                axes.plot([place] * len(trials), trials, ".", color=colour(index), alpha=0.4)
            axes.plot(
                places, [np.mean(run.values(name)) for run in line], "o-", color=colour(index)
            )
        axes.set_xticks(range(len(values)), [value.removesuffix(".0") for value in values])
        axes.set(xlabel=setting, ylabel=METRICS[name].label)
    _script_lines(panels[0], runs)
    if len(lines) == 1:
        return figure
    figure.set_size_inches(7, 3.6)
    return _legend(figure, list(lines))


@as_svg
def discriminator_svg(runs: Sequence[RunResults]) -> Figure:
    figure, (panels,) = _figure(runs, 1, 2)
    for axes, source in zip(panels, ("demonstrated", "generated"), strict=True):
        _plot_curves(axes, runs, f"d_{source}")
        axes.axhline(0.5, color="0.5", linestyle=":", linewidth=1)
        axes.set(xlabel="environment steps", ylabel=METRICS[f"d_{source}"].label)
        axes.set(xlim=(0, None), ylim=(0, 1))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return _legend(figure, _names(runs))


@as_svg
def cloning_svg(runs: Sequence[RunResults]) -> Figure:
    figure, ((axes,),) = _figure(runs, 1, 1)
    figure.set_figwidth(7)
    _plot_curves(axes, runs, "cloning_loss")
    axes.set(xlabel="updates", ylabel=METRICS["cloning_loss"].label, xlim=(0, None))
    return _legend(figure, _names(runs))


@as_svg
def returns_svg(runs: Sequence[RunResults]) -> Figure:
    figure, ((axes,),) = _figure(runs, 1, 1)
    figure.set_size_inches(7, figure.get_figheight() + 0.8)
    _plot_curves(axes, runs, "return")
    _script_lines(axes, runs)
    axes.set(xlabel="environment steps", ylabel=METRICS["return"].label, xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return _legend(figure, _names(runs))


@as_svg
def diagnostics_svg(runs: Sequence[RunResults]) -> Figure:
    wanted = ("step_reward", "episode_length", "kl", "clip_fraction", "explained_variance")
    names = [name for name in wanted if all(name in run.curves for run in runs)]
    figure, (panels,) = _figure(runs, 1, len(names))
    figure.set_size_inches(2.4 * len(names), figure.get_figheight() - 0.3)
    for axes, name in zip(panels, names, strict=True):
        _plot_curves(axes, runs, name)
        axes.set(xlabel="environment steps", ylabel=METRICS[name].label, xlim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return _legend(figure, _names(runs))


@as_svg
def sweep_svg(sweep: Sweep, results: Results) -> Figure:
    """With Wilson's 95% intervals."""
    figure, scores = Figure(figsize=(7.5, 3), layout="constrained"), {}
    axes = figure.subplots()
    for run in results.runs:
        scores[run.name] = np.array(run.values(results.measure)) > results.threshold
    for index, (label, points) in enumerate(sweep.lines.items()):
        places, wins = [x for x, _ in points], [scores[name] for _, name in points]
        low, high = np.transpose([share_interval(won.sum(), len(won)) for won in wins])
        style = {
            "color": colour(index),
            "marker": "os^v"[index % 4],
            "linestyle": ["-", "--"][index % 2],
        }
        axes.plot(places, [won.mean() for won in wins], label=label, **style)  # type: ignore[arg-type]
        axes.fill_between(places, low, high, color=colour(index), alpha=0.12, linewidth=0)
    axes.set(xlabel=sweep.axis, ylabel="share of trials that succeed", ylim=(-0.03, 1.03))
    axes.set_xscale("log" if sweep.logarithmic else "linear")
    axes.set_xticks(places, [f"{x:g}" for x in places])
    axes.minorticks_off()
    figure.legend(loc="outside right upper", frameon=False)
    return figure
