"""Whether demonstrations are of an environment, in its own shapes and units."""

from collections.abc import Sequence

import numpy as np

from neurotape.data.demonstration_files import OBSERVATIONS, Episode
from neurotape.errors import UserError
from neurotape.imitation.demonstrations import array_name, steps_of
from neurotape.worlds.layout import Layout
from neurotape.worlds.parts import Batch, Part, flat

_FAR_OUT = 10  # times a value's range; some environments' own bounds are a little wrong
_OTHER_CONTRAST = 16  # times as much, or as little, as the environment's images have
_FAR_CLOSER = 4  # times


class MismatchError(UserError):
    """Its message needs the names of the file and the environment."""


def check_spaces(episodes: Sequence[Episode], layout: Layout) -> None:
    """Against what the environment declares."""
    names = [array_name(part) for part in layout.observation]
    spare = {OBSERVATIONS, *(f"{OBSERVATIONS}.{name}" for name in layout.ignored)} - {*names}
    if episodes[0].observations.keys() - spare != {*names}:
        raise MismatchError(f"this environment needs the arrays {', '.join(names)}, and no others")
    for episode in episodes:
        for name, part in zip(names, layout.observation, strict=True):
            _check_values(name, episode.observations[name], part)
        if episode.actions is not None:
            _check_values("actions", episode.actions, layout.action)


def _check_values(name: str, values: Batch, part: Part) -> None:
    if np.squeeze(values[0]).shape != np.squeeze(np.empty(part.shape)).shape:
        raise MismatchError(f"a row of {name} has the shape {values.shape[1:]}, not {part.shape}")
    if (values.dtype.kind == "U") != (part.kind == "text"):
        raise MismatchError(f"{name} must hold {'text' if part.kind == 'text' else 'numbers'}")
    if part.kind == "text":
        return
    whole = part.kind == "category" or np.dtype(part.dtype).kind != "f"
    if whole and values.dtype.kind == "f" and np.any(np.abs(values - values.round()) > 1e-3):
        raise MismatchError(
            f"{name} holds fractions from {values.min():g} to {values.max():g}, and the "
            f"environment gives whole numbers ({part.dtype}); save its values unscaled"
        )
    low, high = part.bounds
    if part.kind == "category":
        if np.any((flat(values) < low) | (flat(values) > high)):
            raise MismatchError(f"{name} holds a value that is outside the environment's space")
        return
    middle, half, bounded = part.scale()
    if part.kind == "image":
        far = np.abs(np.array([values.min(), values.max()], float) - middle) > 1.5 * half
    else:
        far = (np.abs(flat(values) - middle) > _FAR_OUT * half).mean(axis=0) > 0.5
    if np.any(bounded & far):
        raise MismatchError(f"{name} lies far outside the environment's bounds, as in other units")


def check_units(part: Part, shown: Batch, played: Batch) -> None:
    """Against random play, which tells what generous bounds cannot."""
    if part.kind == "image":
        contrasts = [float(values.max()) - float(values.min()) for values in (shown, played)]
        wrong = 0 < _OTHER_CONTRAST * min(contrasts) < max(contrasts)
    elif part.kind == "real":
        shown, played = flat(shown), flat(played)
        gaps = np.maximum(shown.min(0) - played.max(0), played.min(0) - shown.max(0))
        ranges = np.array([np.ptp(shown, axis=0), np.ptp(played, axis=0)])
        # One episode may hold a number still, such as its goal.
        apart = (gaps > _FAR_OUT * ranges.max(axis=0)) & (ranges[1] > 0)
        wrong, shown, played = apart.any(), shown[:, apart.argmax()], played[:, apart.argmax()]
    else:
        return
    if wrong:
        raise MismatchError(
            f"{array_name(part)} has values from {shown.min():g} to {shown.max():g}, where the "
            f"environment gives {played.min():g} to {played.max():g}; save its values unscaled"
        )


def check_orientation(part: Part, shown: Batch, played: Batch) -> None:
    """Of images, by the mean of episodes' first ones, which do not depend on who acts."""
    if part.kind != "image":
        return
    image, wanted = (part.channels_last(values).mean(axis=0) for values in (shown, played))
    views = {"upside down": image[::-1], "mirrored": image[:, ::-1]}
    views |= {
        "in the reverse order of channels": image[..., ::-1],
        "transposed": image.swapaxes(0, 1),
    }
    for fault, view in views.items():
        fits = view.shape == wanted.shape
        if fits and _FAR_CLOSER * np.abs(view - wanted).mean() < np.abs(image - wanted).mean():
            raise MismatchError(f"{array_name(part)} is {fault}; save the environment's own images")


def check_masks(episodes: Sequence[Episode], layout: Layout) -> None:
    for number, episode in enumerate(episodes if layout.mask else [], start=1):
        try:
            steps = steps_of([episode], layout)
        except ValueError as error:
            raise MismatchError(str(error)) from None
        if steps.allowed is not None and steps.actions is not None:
            chosen = steps.actions + np.cumsum([0, *layout.action.sizes[:-1]])
            if not np.take_along_axis(steps.allowed, chosen, axis=1).all():
                raise MismatchError(f"episode {number} takes an action that its mask forbids")
