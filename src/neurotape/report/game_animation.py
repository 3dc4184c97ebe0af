"""A game as a GIF: the board, the card seen and its reconstruction, and where the heads read."""

from typing import Any

import jax
import numpy as np
from PIL import Image, ImageDraw

from neurotape.agents.acting import RolloutState
from neurotape.agents.agent import Agent
from neurotape.agents.merlin import Merlin
from neurotape.agents.recording import read_from, record
from neurotape.report.drawing import Animation, as_animation, colour
from neurotape.worlds.memory_game import MemoryGame

_CARD, _GAP, _PANEL = 64, 10, 112  # pixels
_FACE_DOWN = 0.25  # how much of a face-down card's ink shows, for the reader alone
_MILLISECONDS = 900


def _note(agent: Agent, now: RolloutState, activations: Any) -> dict[str, Any]:
    seen = {"board": now.world, "image": now.timestep.observation.images[0][..., 0] / 255}
    if isinstance(agent, Merlin):
        seen["rebuilt"] = jax.nn.sigmoid(agent.predictor.decoder.images[0](activations.z))[0]
    return seen


def _picture(ink: np.ndarray, side: int) -> Image.Image:
    grey = Image.fromarray(np.uint8(255 - 255 * np.asarray(ink)))
    return grey.resize((side, side), Image.Resampling.NEAREST)


def _frame(seen: Any, faces: np.ndarray, pointing: np.ndarray, caption: str) -> Image.Image:
    columns = int(np.ceil(np.sqrt(len(faces))))
    pitch = _CARD + _GAP
    left = columns * pitch + 2 * _GAP
    bottom = max(-(-len(faces) // columns) * pitch, 2 * _PANEL + 50)
    frame = Image.new("RGB", (max(left + _PANEL + _GAP, 330), bottom + 34), "white")
    pen = ImageDraw.Draw(frame)
    for card, face in enumerate(faces):
        x, y = _GAP + card % columns * pitch, _GAP + card // columns * pitch
        turned, present = card == seen["board"].turned, seen["board"].present[card]
        if present or (turned and np.any(seen.get("image", False))):
            frame.paste(_picture(face / 255 * (1 if turned else _FACE_DOWN), _CARD), (x, y))
        outline, width = ("black", 3) if turned else ("#bbb" if present else "#eee", 1)
        pen.rectangle((x, y, x + _CARD, y + _CARD), outline=outline, width=width)
        for head, weights in enumerate(pointing):
            if (radius := 7 * np.sqrt(weights[card])) > 2:
                pen.circle((x + 10 + 15 * head, y + _CARD - 10), radius, fill=colour(head))
    for place, (key, label) in enumerate([("image", "seen"), ("rebuilt", "reconstructed")]):
        if key in seen:
            top = _GAP + place * (_PANEL + 24)
            frame.paste(_picture(seen[key], _PANEL), (left, top + 14))
            pen.rectangle((left, top + 14, left + _PANEL, top + 14 + _PANEL), outline="#bbb")
            pen.text((left, top), label, fill="black")
    pen.text((_GAP, bottom + 14), caption, fill="black", font_size=13)
    return frame


def game_animation(agent: Agent, game: MemoryGame) -> Animation:
    moments, frames = record(agent, game, jax.random.key(0), _note), []
    faces, rewards = game.glyphs.images[moments.before.faces[0]], moments.step.reward
    looked = moments.before.turned[:, None] == np.arange(game.cards)[None]
    for move, pointing in enumerate(read_from(moments, range(game.longest)) @ looked):
        seen = jax.tree.map(lambda leaf, move=move: leaf[move], moments.noted)
        caption = f"after move {move} of {game.longest}: {rewards[:move].sum():.0f} pairs"
        frames.append(_frame(seen, faces, pointing, caption))
    last = {"board": seen["board"]._replace(turned=moments.step.decision.action[-1, 0])}
    frames.append(_frame(last, faces, pointing[:0], f"the end: {rewards.sum():.0f} pairs"))
    return as_animation(frames, _MILLISECONDS)
