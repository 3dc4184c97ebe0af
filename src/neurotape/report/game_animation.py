"""A game as a GIF: the board, the card seen and its reconstruction, and where the heads read."""

import base64
import io
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from PIL import Image, ImageDraw

from neurotape.agents import acting
from neurotape.agents.agent import Agent
from neurotape.agents.merlin import Merlin
from neurotape.memory.episodic import Episodes
from neurotape.report.drawing import colour
from neurotape.rl import noise
from neurotape.worlds.memory_game import MemoryGame

_CARD, _GAP, _PANEL = 64, 10, 112  # pixels
_FACE_DOWN = 0.25  # how much of a face-down card's ink shows, for the reader alone
_MILLISECONDS = 900


def _evicted(before: Episodes, after: Episodes) -> Array:
    """Rows up to it have moved down by one."""
    moved = after.matrix[:, 0] != before.matrix[:, 0]
    return jnp.max(moved * jnp.arange(len(moved)))


@jax.jit
def _play(agent: Agent, game: MemoryGame) -> dict[str, Array]:
    def step(now: acting.Situation, time: Array) -> tuple[acting.Situation, dict[str, Any]]:
        seed = noise.derive(jnp.zeros(2, jnp.uint32), time)
        after, taken, thought = acting.take_step(agent, game, now, seed, 1.0)
        seen = {"board": now.world, "image": now.percept.observation.images[0][..., 0] / 255}
        seen |= {"action": taken.decision.action[0], "reward": taken.reward}
        if isinstance(agent, Merlin):
            seen["rebuilt"] = jax.nn.sigmoid(agent.predictor.decoder.images[0](thought.z))[0]
        memory = getattr(after.agent, "memory", None)
        if memory is not None:
            seen["read"] = thought.read_weights
            if hasattr(memory, "write_weights"):
                seen["written"] = memory.write_weights[0]
            else:
                seen["evicted"] = _evicted(now.agent.memory, memory)
        return after, seen

    start = acting.begin(agent, game, jax.random.key(0))
    return jax.lax.scan(step, start, jnp.arange(game.longest))[1]


def _picture(ink: np.ndarray, side: int) -> Image.Image:
    grey = Image.fromarray(np.uint8(255 - 255 * np.asarray(ink)))
    return grey.resize((side, side), Image.Resampling.NEAREST)


def _frame(seen: Any, faces: np.ndarray, pointing: np.ndarray, caption: str) -> Image.Image:
    columns = int(np.ceil(np.sqrt(len(faces))))
    pitch = _CARD + _GAP
    left, bottom = (
        columns * pitch + 2 * _GAP,
        max(-(-len(faces) // columns) * pitch, 2 * _PANEL + 50),
    )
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


def game_gif(agent: Agent, game: MemoryGame) -> str:
    """As a data URI."""
    played, frames = jax.device_get(_play(agent, game)), []
    faces = game.glyphs.images[played["board"].faces[0]]
    holds = np.zeros((played["read"].shape[2] if "read" in played else 0, game.cards))
    for move in range(game.longest):
        seen = jax.tree.map(lambda leaf, move=move: leaf[move], played)
        pointing = seen["read"] @ holds if "read" in seen else np.zeros((0, game.cards))
        looked = np.arange(game.cards) == seen["board"].turned  # `holds` has each row's card
        if "written" in seen:
            holds += seen["written"][:, None] * (looked[None] - holds)
        elif "evicted" in seen:
            holds = np.vstack([looked, np.delete(holds, seen["evicted"], axis=0)])
        caption = f"after move {move} of {game.longest}: {played['reward'][:move].sum():.0f} pairs"
        frames.append(_frame(seen, faces, pointing, caption))
    last = {"board": seen["board"]._replace(turned=seen["action"])}
    caption = f"the end: {played['reward'].sum():.0f} pairs"
    frames.append(_frame(last, faces, np.zeros((0, game.cards)), caption))
    data = io.BytesIO()
    frames[0].save(
        data, "GIF", save_all=True, append_images=frames[1:], duration=_MILLISECONDS, loop=0
    )
    return f"data:image/gif;base64,{base64.b64encode(data.getvalue()).decode()}"
