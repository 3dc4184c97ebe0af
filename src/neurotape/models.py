"""How a family declares a model, and how a preset and the user's choices become its settings.

Nothing here imports JAX, so that `--help` can list every model's flags at once.
"""

import json
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from neurotape import options
from neurotape.errors import UserError, unknown

Values = dict[str, Any]


@cache
def _presets_file(package: str) -> Values:
    return tomllib.loads((files(package) / "presets.toml").read_text(encoding="utf-8"))


def _matches(conditions: Mapping[str, Any], facts: Mapping[str, Any]) -> bool:
    return all(
        facts.get(name) in (wanted if isinstance(wanted, list) else [wanted])
        for name, wanted in conditions.items()
    )


@dataclass(frozen=True)
class Model:
    """A line in a family's `MODELS`. docs/architecture.md says what else its folder holds."""

    name: str
    about: str
    tasks: str  # what `--help` says of its tasks
    settings: type  # the family's dataclass
    names: Collection[str]  # of the settings that mean something to this model
    architecture: Collection[str] = ()  # the settings that its weights depend on
    warm_start: Values = field(default_factory=dict)  # its defaults when it starts from a run
    shares_updates: bool = True  # between spare cores, as JAX devices
    budget: str = "steps"  # the setting that says how long it trains

    @property
    def family(self) -> str:
        """The package that declares it."""
        return self.settings.__module__.rpartition(".")[0]

    @property
    def presets(self) -> dict[str, str]:
        """Each with a line about it."""
        return _presets_file(self.family)["presets"]

    def resolve(
        self,
        preset: str,
        chosen: Mapping[str, Any],
        *,
        without: Collection[str] = (),
        derived: Callable[[Values], Values] = lambda _: {},
        **facts: Any,
    ) -> Values:
        """The settings that a run stores: the preset's, then those derived, then those chosen.

        Each `[[rule]]` of presets.toml applies in turn, if its `when` matches and its `unless` does
        not. They match the model, the preset, the `facts` of the task, and the settings so far.
        `without` names the settings that do not apply to this task.
        """
        if str(preset) not in self.presets:
            raise unknown("preset", str(preset), self.presets)
        chosen = options.check(self.settings, options.paths_as_text(chosen))
        for name in chosen:
            if name not in self.names:
                raise UserError(f"{name} does not apply to the model {self.name}; leave it out")
            if name in without:
                raise UserError(f"{name} does not apply to {self.name} on this task; leave it out")
        values, facts = Values(), facts | {"model": self.name, "preset": preset}
        for rule in map(dict, _presets_file(self.family)["rule"]):
            known, unless = values | chosen | facts, rule.pop("unless", None)
            if _matches(rule.pop("when", {}), known) and not (unless and _matches(unless, known)):
                values |= rule
        values |= derived(vars(self.settings()) | values | chosen)
        settings = json.loads(json.dumps(asdict(self.settings(**values | chosen))))  # as stored
        return {k: v for k, v in settings.items() if k in self.names and k not in without}


def by_name(*models: Model) -> dict[str, Model]:
    return {model.name: model for model in models}
