"""Tells a picture's ink from its background, whatever its colours, depth and transparency."""

import numpy as np
from jaxtyping import Bool, Float
from PIL import Image
from scipy import ndimage

Plane = Float[np.ndarray, "height width"]

_CONTRAST = 16  # of 255, for two greys to differ
_SOLID = 0.45  # a card fills at least this share of the box around it, and strokes less
_PLAIN_RIM = 0.8  # the share of a card's rim that has its colour


def ink_of(image: Image.Image) -> Plane:
    """0 on the background, and more where the ink is stronger."""
    grey, alpha = _planes(image)
    if alpha.min() == alpha.max():
        return np.abs(grey - np.median(grey))
    visible = alpha > (alpha.min() + alpha.max()) / 2
    marks = np.abs(grey - np.median(grey[visible]))
    if _is_card(visible, marks > _CONTRAST):
        return marks * alpha / alpha.max()
    if np.mean(visible) <= 0.5:
        return np.abs(alpha - np.median(alpha))
    # A badge, with the glyph cut out of it. What is clear around the badge is no part of that.
    clear = alpha.max() - alpha
    regions = ndimage.label(clear > _CONTRAST)[0]
    corners = regions[np.ix_([0, -1], [0, -1])]
    holes = clear * ~np.isin(regions, corners)
    return holes if corners.all() and holes.any() else clear


def _planes(image: Image.Image) -> tuple[Plane, Plane]:
    """Grey and opacity. Pillow's own conversion would clip a deep picture to 8 bits."""
    if image.mode.startswith(("I", "F")):
        values = np.nan_to_num(np.asarray(image, np.float32))
        alpha = np.where(values == image.info.get("transparency", np.nan), 0, 255)
        return values / (1 if image.mode == "F" else 257), alpha.astype(np.float32)
    if image.mode == "LAB":
        image = image.getchannel("L")
    through = image.convert("RGBA") if image.has_transparency_data else image
    grey, alpha = np.moveaxis(np.asarray(through.convert("LA"), np.float32), -1, 0)
    return grey, alpha


def _is_card(
    visible: Bool[np.ndarray, "height width"], marked: Bool[np.ndarray, "height width"]
) -> bool:
    """Whether what is visible is a plain shape with marks on it, and not itself the glyph."""
    rim = visible & ~ndimage.binary_erosion(visible)
    (box,) = ndimage.find_objects(visible.astype(np.uint8))
    is_plain = visible[box].mean() >= _SOLID and np.mean(~marked[rim]) >= _PLAIN_RIM
    return bool(np.any(marked & visible) and (is_plain or np.mean(visible) > 0.5))
