"""The settings of a user's environment."""

from dataclasses import dataclass
from typing import Any

from neurotape.options import option


@dataclass(frozen=True, kw_only=True)
class EnvironmentSettings:
    env_kwargs: dict[str, Any] | None = option(None, "Arguments for the environment, as JSON.")
    wrapper: tuple[str, ...] | None = option(
        None, "A wrapper, as module:Class. Repeat it for more."
    )
    read_as: str | None = option(
        None, "PART=image, categories, reals or ignored, for parts of an observation."
    )
