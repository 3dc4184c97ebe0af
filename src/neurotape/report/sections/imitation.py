"""A policy in its environment; or a body beside its clips, and its paths from above."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from neurotape.data.clip_files import RATE
from neurotape.errors import UserError
from neurotape.imitation import locomotion, mocap, waypoints
from neurotape.imitation.locomotion import MocapRecord, Trials
from neurotape.imitation.motions import Motion
from neurotape.imitation.run import TrainedImitation
from neurotape.imitation.steering import SteeringRecord
from neurotape.imitation.waypoints import Journeys, Waypoints
from neurotape.report.body_animation import Scene, body_gif
from neurotape.report.drawing import as_svg, colour
from neurotape.report.playback import playback
from neurotape.report.tables import gait_table
from neurotape.worlds.bodies.body import Body

_SCENE, _MOST_SCENES = 4 * RATE, 6
_PATHS, _PATH = 4, 6 * RATE  # for each context, and the steps of each that are drawn
_JOURNEYS = 3


def section(
    run: TrainedImitation, graph: Path | str | None, clips: Path | str | None
) -> dict[str, Any]:
    record, rng = run.record, np.random.default_rng(0)
    if isinstance(record, SteeringRecord):
        body = Body(record.anatomy)
        world = Waypoints(body, record.frozen(body), _JOURNEYS, run.settings.hold)
        return {"journeys": _journeys_svg(waypoints.travel(run.policy, world, rng))}
    if not isinstance(record, MocapRecord):
        return {"playback": playback(run)}
    body, count = Body(record.anatomy), len(record.contexts)
    told = locomotion.orders(range(_PATHS * (count + 1)), count, rng)
    motions, missing = _motions(run, record, body, clips)
    pictures = {
        "animation": _animation(run, record, body, motions),
        "missing": missing,
        "paths": _paths_svg(locomotion.try_out(run.policy, body, told, rng), record, body.planar),
        "gaits": gait_table(run.summary()),
    }
    return {"body": pictures}


def _motions(
    run: TrainedImitation, record: MocapRecord, body: Body, clips: Path | str | None
) -> tuple[list[Motion], str]:
    """Or, if the clips are not at hand, their name."""
    if clips:
        return mocap.motions_of(record, body, replace(run.settings, clips=str(clips))), ""
    try:
        return mocap.motions_of(record, body, run.settings), ""
    except UserError:
        return [], record.clips_name


def _animation(
    run: TrainedImitation, record: MocapRecord, body: Body, motions: list[Motion]
) -> str:
    """One episode, through the contexts in turn."""
    shown = record.contexts[:_MOST_SCENES]
    told = np.arange(len(shown)).repeat(_SCENE)[:, None]
    trial, pairs = locomotion.try_out(run.policy, body, told, np.random.default_rng(0)), []
    for name, positions in zip(shown, np.split(trial.positions[:, 0], len(shown)), strict=True):
        labelled = [motion for motion in motions if motion.label == name]
        clip = max(labelled, key=lambda motion: len(motion.positions)) if labelled else None
        beside = Scene(f"clip: {clip.name}", clip.positions) if clip else None
        pairs.append((Scene(f"policy: {name}", positions), beside))
    return body_gif(body, pairs)


@as_svg
def _paths_svg(trials: Trials, record: MocapRecord, planar: bool) -> Figure:
    count = len(record.contexts)
    figure = Figure(figsize=(7.8, 3.8), layout="constrained")
    held, switched = figure.subplots(1, 2)
    places = trials.pelvis[..., :2].copy()
    if planar:  # from above, every path is the same line
        places[..., 1], places[..., 0] = (
            places[..., 0].copy(),
            np.arange(len(places))[:, None] / RATE,
        )
    places[~trials.upright] = np.nan
    for index in range(count):
        held.plot(*places[:_PATH, index :: count + 1].transpose(2, 0, 1), color=colour(index), lw=1)
        under = np.where(trials.contexts[:, count, None] == index, places[:, count], np.nan)
        switched.plot(*under.T, color=colour(index), lw=1.5)
    for axes, title in ((held, f"Held, for {_PATH // RATE} s"), (switched, "Switched every 5 s")):
        axes.plot(0, 0, "ko", markersize=3)
        axes.set(title=title, xlabel="seconds" if planar else "metres", ylabel="metres")
        axes.set_aspect("auto" if planar else "equal", "datalim")
    labels = [name[:30] for name in record.contexts]
    figure.legend(
        switched.lines[:count], labels, loc="outside lower center", ncols=4, frameon=False
    )
    return figure


@as_svg
def _journeys_svg(journeys: Journeys) -> Figure:
    figure = Figure(figsize=(7.8, 3), layout="constrained")
    for episode, axes in enumerate(figure.subplots(1, _JOURNEYS)):
        going, goals, _, pelvis, reached, fell = (field[:, episode] for field in journeys)
        axes.plot(*pelvis[going, :2].T, color=colour(0), marker="o", markevery=[0], markersize=3)
        if fell.any():
            axes.plot(*pelvis[going][-1, :2], "x", color=colour(1))
        for number, goal in enumerate(dict.fromkeys(map(tuple, goals[going, :2])), start=1):
            won = bool(reached[going & (goals[:, :2] == goal).all(axis=1)].any())
            axes.add_patch(Circle(goal, waypoints.RADIUS, color=colour(1 + won), alpha=0.3, lw=0))
            axes.text(*goal, str(number), ha="center", va="center")
        axes.set(xlabel="metres", ylabel="metres" * (episode == 0))
        axes.set_aspect("equal", "datalim")
    return figure
