"""The learners that a process keeps between slices, with their compiled code and environments."""

import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from neurotape.runs.spec import Build, Spec

if TYPE_CHECKING:  # it imports JAX
    from neurotape.runs.learner import Learner

_MOST_KEPT = 8
_cached: list[tuple[tuple[Build, str], "Learner[Any]"]] = []  # the least recently used first
_lock = threading.Lock()


@contextmanager
def borrowed(build: Build, spec: Spec) -> Iterator["Learner[Any]"]:
    """One learner serves every seed and slice of a run, but only one caller at a time."""
    text = json.dumps(spec.stored() | {"seeds": [], "code": spec.code.identity})
    with _lock:
        places = [place for place, (key, _) in enumerate(_cached) if key == (build, text)]
        learner = _cached.pop(places[-1])[1] if places else None
    learner = learner or build(replace(spec, seeds=()))
    try:
        yield learner
    except BaseException:
        _close(learner)  # its environments may be anywhere in a step
        raise
    with _lock:
        _cached.append(((build, text), learner))
    close_learners(keep=_MOST_KEPT)


def close_learners(keep: int = 0) -> None:
    with ExitStack() as stack, _lock:
        while len(_cached) > keep:
            stack.callback(_close, _cached.pop(0)[1])


def _close(learner: "Learner[Any]") -> None:
    if close := getattr(learner, "close", None):
        close()
