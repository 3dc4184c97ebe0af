"""One episode in a user's environment as an animation, if the environment renders."""

import os
import warnings
from typing import Any

import numpy as np
from PIL import Image

from neurotape.errors import UserError
from neurotape.report.drawing import as_animation
from neurotape.runs.processes import Processes
from neurotape.runs.trained_run import ModelRun
from neurotape.worlds import gym
from neurotape.worlds.source import Source

_LONGEST, _MOST_FRAMES, _WIDEST = 1000, 250, 400  # steps, frames and pixels
_MODE = "rgb_array"
_PATIENCE = 120  # seconds


def playback(run: ModelRun) -> dict[str, Any] | None:
    """The rest of a report is worth having without it, so a failure is only noted."""
    try:
        if not (acting := run.players(False, 0)):
            return None
        source, layout, players = acting
        gym.check_source(source, layout)
        with gym.make(source) as environment:
            if _MODE not in environment.inner.metadata.get("render_modes", ()):
                return None
            episode = list(gym.play(environment, layout, next(iter(players.values())), 0, _LONGEST))
        source.code.check_portable()
        # Without a display, some renderers end their process.
        actions = [transition.action for transition in episode[1:]]
        with Processes() as process:
            return process.submit(_rendered, source, actions).result(_PATIENCE)
    except UserError as error:
        return {"failure": str(error)}
    except Exception as error:
        return {"failure": f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"}


def _rendered(source: Source, actions: list[Any]) -> dict[str, Any]:
    warnings.simplefilter("ignore")  # a failure is noted in the page
    for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):
        os.environ.setdefault(driver, "dummy")
    stride, earned = len(actions) // _MOST_FRAMES + 1, 0.0
    with gym.make(source) as environment:
        environment.inner.unwrapped.render_mode = _MODE
        environment.reset(seed=0)
        frames, steps = [_frame(environment.inner.render())], 0
        for steps, action in enumerate(actions, start=1):
            _, reward, *ends, _ = environment.step(action)
            earned += reward
            if steps % stride == 0 or any(ends):
                frames.append(_frame(environment.inner.render()))
            if any(ends):
                break
        rate = environment.inner.metadata.get("render_fps") or 10
    animation = as_animation(frames, max(round(1000 * stride / rate), 20))
    return {"animation": animation, "steps": steps, "earned": earned}


def _frame(pixels: Any) -> Image.Image:
    frame = Image.fromarray(np.asarray(pixels).astype(np.uint8)).convert("RGB")
    zoom = max(_WIDEST // 2 // max(frame.size), 1)
    frame = frame.resize((zoom * frame.width, zoom * frame.height), Image.Resampling.NEAREST)
    frame.thumbnail((_WIDEST, _WIDEST))
    return frame
