"""Pictures of an agent in a first-person task: an episode, its trips, and saliency."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Array
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from neurotape.agents import probes
from neurotape.agents.acting import RolloutState
from neurotape.agents.agent import Agent
from neurotape.agents.collectors import Compiled
from neurotape.agents.merlin import Merlin
from neurotape.agents.recording import Moment, head_names, read_from, record
from neurotape.report.drawing import Animation, as_animation, as_svg, colour
from neurotape.worlds.first_person.catalogue import SCRIPTS, scripted_rewards
from neurotape.worlds.first_person.task import FirstPerson
from neurotape.worlds.world import rgb_of

_PANEL, _MAP, _GAP, _LABEL = 128, 280, 10, 16  # pixels
_MOST_FRAMES, _MILLISECONDS = 300, 250
_EPISODES, _MOST_TRIPS, _SALIENT_VIEWS = 128, 16, 6


def pictures_of(agent: Agent, world: FirstPerson) -> dict[str, Any]:
    def note(agent: Agent, now: RolloutState, activations: Any) -> dict[str, Any]:
        noted = {"scene": world.scene(now.world.facts), "goals": world.goals(now.world.facts)}
        noted["return"] = probes.predicted_return(agent, activations)
        noted["saliency"] = probes.saliency(agent, now.agent, now.timestep)
        if isinstance(agent, Merlin):
            decode = agent.predictor.decoder.images[0]
            for name, z in (("prior", activations.prior), ("posterior", activations.posterior)):
                noted[name] = 255 * jax.nn.sigmoid(decode(z.mean)[:3]).transpose(1, 2, 0)
        return noted

    moments = record(agent, world, jax.random.key(0), note)
    return {
        "episode": _episode(moments, head_names(agent)),
        "saliency": _saliency_svg(moments),
        "trips": _trips_svg(agent, world) if world.returns_to_goals else None,
    }


def _map(moments: Moment, time: int, reads: np.ndarray) -> Image.Image:
    """North is up. `reads` has each head's weight on each step's write."""
    scene = jax.tree.map(lambda leaf: leaf[time], moments.noted["scene"])
    body, scale = moments.before.body, (_MAP - 8) / scene.walls.shape[2]
    picture = Image.new("RGB", (_MAP, _MAP), "white")
    pen = ImageDraw.Draw(picture, "RGBA")
    pen.rectangle((0, 0, _MAP, _MAP), fill=(*rgb_of(scene.decor.wall).tolist(), 70))

    def at(place: Any) -> tuple[float, float]:
        return 4 + scale * float(place[0]), _MAP - 4 - scale * float(place[1])

    for axis, line, cell in np.argwhere(scene.walls):
        pen.line([at([line, end][:: 1 - 2 * axis]) for end in (cell, cell + 1)], "black", 3)
    for goal in moments.noted["goals"][time]:
        pen.circle(at(goal), 0.35 * scale, outline="#999", width=2)
    for place, size, paint, _ in zip(*scene.sprites, strict=True):
        if size:
            pen.regular_polygon(
                (at(place), float(size) * scale), 4, 45, tuple(rgb_of(paint).tolist()), "black"
            )
    began = np.flatnonzero(np.append(True, moments.before.arrived[:time]))[-1]
    pen.line([at(place) for place in body.place[began : time + 1]], "#666", 2)
    for head, weights in enumerate(reads):
        for written in np.flatnonzero(weights > 0.03):
            # Earlier heads' rings are wider, so that two on one place both show.
            radius = 3 + 12 * np.sqrt(weights[written]) + (len(reads) - head) / 2
            there = tuple(rgb_of(moments.noted["scene"].decor.wall[written]).tolist())
            pen.circle(at(body.place[written]), radius, there, colour(head), 3)
    corners = body.heading[time] + np.array([0, 2.5, -2.5])
    arrow = body.place[time] + 10 / scale * np.stack([np.cos(corners), np.sin(corners)], axis=1)
    pen.polygon([at(corner) for corner in arrow], "black")
    return picture


def _episode(moments: Moment, heads: list[str]) -> Animation:
    length, noted, frames = len(moments.step.reward), moments.noted, []
    times = range(0, length, -(-length // _MOST_FRAMES))  # a long episode is sped up
    reads = read_from(moments, times)
    views = {"view": rgb_of(moments.step.timestep.observation.images[0])}
    labels = {"prior": "prior's prediction", "posterior": "reconstruction"}
    views |= {label: noted[name] for name, label in labels.items() if name in noted}
    width, top = 3 * _PANEL + 2 * _GAP, _PANEL + 3 * _LABEL
    heights = np.interp(noted["return"], np.sort(noted["return"])[[0, -1]], [_MAP, top]) + _LABEL
    curve = list(zip(np.linspace(_GAP, _GAP + width, length), heights, strict=True))
    for time, read in zip(times, reads, strict=True):
        frame = Image.new("RGB", (width + _MAP + 3 * _GAP, _MAP + 3 * _LABEL + _GAP), "white")
        pen = ImageDraw.Draw(frame)
        for index, (label, images) in enumerate(views.items()):
            left, view = _GAP + index * (_PANEL + _GAP), Image.fromarray(np.uint8(images[time]))
            frame.paste(view.resize((_PANEL, _PANEL), Image.Resampling.NEAREST), (left, _LABEL))
            pen.text((left, 2), label, "black")
        pen.text((_GAP, top - _LABEL), "predicted return; dots are rewards", "black")
        pen.line(curve, "#ddd")
        pen.line(curve[: time + 1], "black")
        for paid in np.flatnonzero(moments.step.reward[: time + 1]):
            pen.circle(curve[paid], 2, colour(2 if moments.step.reward[paid] > 0 else 1))
        frame.paste(_map(moments, time, read), (width + 2 * _GAP, _LABEL))
        earned = moments.step.reward[: time + 1].sum()
        pen.text((width + 2 * _GAP, 2), f"step {time} of {length}; earned {earned:g}", "black")
        for index, name in enumerate(heads):
            left, middle = _GAP + index % 3 * 230, _MAP + (2 + index // 3) * _LABEL
            pen.circle((left + 5, middle), 5, outline=colour(index), width=3)
            pen.text((left + 15, middle), name, "black", anchor="lm")
        frames.append(frame)
    return as_animation(frames, _MILLISECONDS)


@as_svg
def _saliency_svg(moments: Moment) -> Figure:
    """Views from shortly before rewards, or failing that from all through the episode."""
    rewards, figure = moments.step.reward, Figure(figsize=(7.5, 2.7), layout="constrained")
    times = np.maximum(np.flatnonzero(rewards > 0) - 2, 0)
    times = times if len(times) >= _SALIENT_VIEWS else np.arange(len(rewards))
    chosen = times[np.linspace(0, len(times) - 1, _SALIENT_VIEWS).astype(int)]
    for time, (above, below) in zip(chosen, figure.subplots(2, _SALIENT_VIEWS).T, strict=True):
        above.imshow(rgb_of(moments.step.timestep.observation.images[0][time]))
        below.imshow(gaussian_filter(moments.noted["saliency"][time], 1), cmap="inferno", vmin=0)
        above.set_title(f"step {time}", fontsize=9)
        above.axis("off")
        below.axis("off")
    return figure


def trip_lengths(rewards: np.ndarray | Array) -> np.ndarray:
    """The mean steps of each trip, as far as nine episodes in ten get."""
    arrivals = [np.flatnonzero(episode) for episode in np.asarray(rewards)]
    count = min(int(np.quantile(list(map(len, arrivals)), 0.1)), _MOST_TRIPS)
    return np.mean(
        [np.diff(times[:count], prepend=-2) - 1 for times in arrivals if len(times) >= count], 0
    )


@as_svg
def _trips_svg(agent: Agent, world: FirstPerson) -> Figure:
    key, collector = jax.random.key(1), Compiled(world, _EPISODES, 20)
    rollout, windows = collector.begin(agent, key), []
    for number in range(-(-world.longest // 20)):
        seed = jax.random.key_data(jax.random.fold_in(key, number))
        rollout, window = collector.collect(agent, rollout, seed, 1.0)
        windows.append(window.steps.reward)
    rewards = {"agent": np.hstack(windows)[:, : world.longest]}
    rewards |= {
        name: scripted_rewards(world, script, key, _EPISODES) for name, script in SCRIPTS.items()
    }
    figure = Figure(figsize=(7, 2.8), layout="constrained")
    axes = figure.subplots()
    for index, (name, earned) in enumerate(rewards.items()):
        steps = trip_lengths(earned)
        axes.plot(np.arange(len(steps)) + 1, steps, "o-", color=colour(index), label=name, ms=3)
    axes.set(xlabel="trip", ylabel="steps to the goal", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside right upper", frameon=False)
    return figure
