"""What all figures share: one style, SVG in which text stays text, and animation."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure
from PIL.Image import Image

Arguments = ParamSpec("Arguments")

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_DASHES = ["-", "--", ":", "-."]
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "neurotape",
    "svg.image_inline": True,
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def dashes(index: int) -> str:
    return _DASHES[index // len(_COLOURS) % len(_DASHES)]


def as_gif(frames: list[Image], milliseconds: int) -> str:
    """As a data URI."""
    data = io.BytesIO()
    frames[0].save(
        data, "GIF", save_all=True, append_images=frames[1:], duration=milliseconds, loop=0
    )
    return f"data:image/gif;base64,{base64.b64encode(data.getvalue()).decode()}"


def as_svg(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Markup]:
    @wraps(draw)
    def drawn(*arguments: Arguments.args, **named: Arguments.kwargs) -> Markup:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
            text, unset = io.StringIO(), dict.fromkeys(["Date", "Creator", "Format", "Type"])
            draw(*arguments, **named).savefig(text, format="svg", metadata=unset)
        # matplotlib has escaped the text in it.
        return Markup(text.getvalue()[text.getvalue().index("<svg") :])

    return drawn
