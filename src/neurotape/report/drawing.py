"""What all figures share: one style, SVG in which text stays text, and animation."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, ParamSpec

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure
from PIL.Image import Image, Quantize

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


class Animation(NamedTuple):
    """Data URIs. A page runs no script, so it steps through stills by scrolling."""

    gif: str
    stills: list[str]
    width: int


def _uri(image: Image, kind: str, **options: Any) -> str:
    data = io.BytesIO()
    image.save(data, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}"


def as_gif(frames: list[Image], milliseconds: int) -> str:
    rest = {"save_all": True, "append_images": frames[1:]}
    return _uri(frames[0], "gif", **rest, duration=milliseconds, loop=0)


def as_animation(frames: list[Image], milliseconds: int) -> Animation:
    frames = [frame.quantize(method=Quantize.FASTOCTREE) for frame in frames]
    stills = [_uri(frame, "png") for frame in frames]
    return Animation(as_gif(frames, milliseconds), stills, frames[0].width)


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
