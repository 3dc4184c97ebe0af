"""Statistics from data, so that units, offsets and declared bounds make no difference."""

import math
from dataclasses import replace

import numpy as np

from neurotape.errors import UserError
from neurotape.worlds.parts import SPARE, Batch, Numbers, Part, finite, flat

_MOST_CODES, _MOST_WORDS = 32, 256
_MOST_CODE_INPUTS = 20_000
_WIDEST_CODES = 127  # an image whose few values lie further apart is a drawing
_USUAL = 0.8  # the quantile of deviations that becomes 1; the rest may be outliers
_RESTING = 0.15  # one value in this share of the data is a resting value, or a placeholder
_FILLED = 0.25  # data that span this share of their declared range show that it is apt


def fitted(part: Part, values: Batch, settled: bool) -> Part:
    """A part of an observation. Unless its kind is `settled`, a Box may turn out to hold codes."""
    if part.kind == "category":
        return part
    if part.kind == "text":
        return _with_words(part, values)
    if part.kind == "codes" or (not settled and _holds_codes(part, finite(values))):
        codes = np.unique(values).astype(float)
        centre, spread = _standard(replace(part, low=(None,), high=(None,)), values.reshape(-1, 1))
        part = replace(part, kind="codes", codes=tuple(codes.tolist()))
        return _scaled(part, centre, np.fmax(spread, np.ptp(codes)))
    return _scaled(part, *(_levels if part.kind == "image" else _standard)(part, finite(values)))


def fitted_action(part: Part, values: Batch) -> Part:
    """±1 span the actions given, unless those fill the declared range."""
    if part.kind == "category":
        return part
    values, (middle, half, bounded) = flat(values), replace(part, centre=(), spread=()).scale()
    least, most = np.quantile(values, [0.01, 0.99], axis=0)
    rare = least == most
    least, most = np.where(rare, values.min(0), least), np.where(rare, values.max(0), most)
    spread, apt = (most - least) / 2, bounded & (most - least >= _FILLED * 2 * half)
    steady = np.fmin(np.where(bounded, half, np.nan), np.where(most == 0, 1, np.abs(most)))
    spread = np.where(spread > 0, spread, steady)
    return _scaled(part, np.where(apt, middle, (least + most) / 2), np.where(apt, half, spread))


def _scaled(part: Part, centre: Numbers, spread: Numbers) -> Part:
    return replace(part, centre=tuple(centre.tolist()), spread=tuple(spread.tolist()))


def _holds_codes(part: Part, values: Batch) -> bool:
    """A few whole numbers. Flags gain nothing from being one-hot, and floats must form a grid."""
    (low, high), cells = part.bounds, math.prod(part.shape)
    grid = sum(side >= 3 for side in part.shape) >= 2
    if np.all(high - low <= 1) or cells * (2 + SPARE) > _MOST_CODE_INPUTS:
        return False
    if np.dtype(part.dtype).kind == "f" and not grid:
        return False
    codes = np.unique(values).astype(float)
    return bool(
        1 < len(codes) <= _MOST_CODES
        and cells * (len(codes) + SPARE) <= _MOST_CODE_INPUTS
        and np.all(codes == codes.round())
        and (part.kind != "image" or np.ptp(codes) <= _WIDEST_CODES)
    )


def _mode(values: Numbers) -> tuple[float, int]:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()], counts.max()


def _standard(part: Part, values: Batch) -> tuple[Numbers, Numbers]:
    """The resting value or median, and the usual distance of the values that differ from it."""
    values, (low, high) = flat(values), part.bounds
    commonest, repeats = np.transpose([_mode(column) for column in values.T]).reshape(2, -1)
    resting = repeats >= max(_RESTING * len(values), 2)
    centre = np.where(resting, commonest, np.median(values, axis=0))
    distances = np.sort(np.abs(values - centre), axis=0)
    moved = np.count_nonzero(distances, axis=0)
    rank = len(values) - 1 - ((1 - _USUAL) * moved).astype(int)
    spread = distances[rank, np.arange(len(centre))]
    # For a number that never moved, too small a guess costs only a logarithm.
    guess = np.fmin(np.where(high > low, high - low, 1), spread[moved > 0].min(initial=1))
    return centre, np.where(moved > 0, spread, guess)


def _levels(part: Part, values: Batch) -> tuple[Numbers, Numbers]:
    """Each channel's mid grey, and its distance from black. Stuck pixels do not count."""
    values, (low, high) = part.channels_last(values), part.bounds
    darkest, brightest = values.min(axis=0).astype(float), values.max(axis=0).astype(float)
    moves = brightest > darkest
    counted = moves | ~moves.any(axis=(0, 1), keepdims=True)
    least = darkest.min(axis=(0, 1), where=counted, initial=np.inf)
    most = brightest.max(axis=(0, 1), where=counted, initial=-np.inf)
    span = most - least
    # Stretching bytes gains little, and would cost a brighter scene its detail.
    filled = _FILLED / 2 if values.dtype == np.uint8 else _FILLED
    apt = (high > low) & ((span.max() >= filled * (high - low)) | (span.max() == 0))
    if apt.all():
        return np.broadcast_to((low + high) / 2, span.shape), np.broadcast_to(
            (high - low) / 2, span.shape
        )
    return (least + most) / 2, np.where(span > 0, span, span.max() or 1) / 2


def _with_words(part: Part, values: Batch) -> Part:
    texts = [text.split() for text in set(map(str, values))]
    words = sorted({"", *(word for text in texts for word in text)})
    if len(words) > _MOST_WORDS:
        raise UserError(
            f"the text {part.name} has over {_MOST_WORDS} different words; encode it in the "
            f"environment, or give --read-as {part.name}=ignored"
        )
    return replace(part, words=tuple(words), length=max(map(len, texts)) + 1)
