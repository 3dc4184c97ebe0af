"""The settings of a user's environment."""

import os
import re
from dataclasses import dataclass
from typing import Any

from neurotape.options import option

_ENVIRONMENT = re.compile(r"(gym|gymnax|xminigrid):.*|[\w.]+:[\w.]+|<.*>")


@dataclass(frozen=True, kw_only=True)
class EnvironmentSettings:
    env_kwargs: dict[str, Any] | None = option(None, "Arguments for the environment, as JSON.")
    wrapper: tuple[str, ...] | None = option(
        None, "A wrapper, as module:Class. Repeat it for more."
    )
    read_as: str | None = option(
        None, "PART=image, categories, reals or ignored, for parts of an observation."
    )


def is_environment(task: Any) -> bool:
    """Whether it is a user's environment, and not a built-in task or a file."""
    if isinstance(task, os.PathLike):
        return False
    return not isinstance(task, str) or bool(_ENVIRONMENT.fullmatch(task))
