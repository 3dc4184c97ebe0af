"""Glyphs made of a few curved pen strokes, so that the Memory Game needs no download."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from neurotape.data.glyph_files import Glyphs, shrink

_CANVAS, _MARGIN, _PEN = 105, 12, 3  # pixels, much as in Omniglot
_TRAINED, _HELD_OUT = 2000, 500


def _draw(rng: np.random.RandomState) -> np.ndarray:
    image = Image.new("L", (_CANVAS, _CANVAS))
    along = np.linspace(0, 1, 20)[:, None]
    bezier = np.array([1, 3, 3, 1]) * along ** np.arange(4) * (1 - along) ** np.arange(4)[::-1]
    for _ in range(rng.randint(2, 4)):
        points = bezier @ rng.uniform(_MARGIN, _CANVAS - _MARGIN, (4, 2))
        ImageDraw.Draw(image).line(points.ravel().tolist(), fill=255, width=_PEN, joint="curve")
    return shrink(image)


@cache
def generated() -> tuple[Glyphs, Glyphs]:
    """Those to train on, and those to be scored on."""
    rng = np.random.RandomState(0)  # its stream is the same in every NumPy
    characters = [[_draw(rng)] for _ in range(_TRAINED + _HELD_OUT)]
    return Glyphs.of(characters[:_TRAINED]), Glyphs.of(characters[_TRAINED:])
