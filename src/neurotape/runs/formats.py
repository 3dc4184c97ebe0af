"""Turns the settings that any released format stored into today's, by each family's formats.toml.

Those tables say what a run that does not store a setting was trained with, so they stay as they are
when a default changes. A table has:

    models      its models
    always      the settings that all of its runs store, in every format
    renames     old name = today's name

and a group for each set of other settings:

    since       the first format that always stores them
    stored_by   the models that store them, if not all; "MODEL on gym" and "MODEL off gym" are its
                runs in users' environments and on other tasks
    implied     their values in older runs, and in runs of the other models
    unset       those whose value there is None
    comes_with  a setting such that any run which stores it stores these too

To add a setting, add a group with today's format as `since`, and the value that keeps older runs as
they were.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from neurotape.errors import UserError
from neurotape.worlds.settings import is_environment

FORMAT_VERSION = 3

Values = dict[str, Any]


class Group(msgspec.Struct, forbid_unknown_fields=True):
    since: int
    stored_by: list[str] | None = None
    implied: Values = {}
    unset: list[str] = []
    comes_with: str = ""

    @property
    def values(self) -> Values:
        return self.implied | dict.fromkeys(self.unset)

    def is_for(self, model: str, task: str) -> bool:
        where = "on gym" if is_environment(task) else "off gym"
        return self.stored_by is None or bool({model, f"{model} {where}"} & set(self.stored_by))


class Family(msgspec.Struct, forbid_unknown_fields=True):
    models: list[str] = []
    always: list[str] = []
    renames: dict[str, str] = {}
    groups: list[Group] = []


@cache
def family_of(model: str) -> Family:
    families = (
        family
        for path in Path(__file__).parents[1].glob("*/formats.toml")
        for family in msgspec.toml.decode(path.read_bytes(), type=dict[str, Family]).values()
    )
    return next((family for family in families if model in family.models), Family())


def check_format(path: Path, stored: Any, newest: int = FORMAT_VERSION) -> int:
    """The format that a file declares, if this release can read it."""
    if type(stored) is not int or stored < 1:
        raise UserError(f"{path} is damaged (its format is {stored!r}); restore it")
    if stored > newest:
        raise UserError(
            f"{path} has format {stored}, and this neurotape reads up to {newest}; "
            "upgrade neurotape"
        )
    return stored


def decode_settings(
    path: Path, version: int, model: str, task: str, stored: Mapping[str, Any]
) -> Values:
    """The settings that a run of this model stores today. None comes from today's defaults."""
    family = family_of(model)
    settings = {family.renames.get(name, name): value for name, value in stored.items()}
    required, implied = list(family.always), Values()
    for group in family.groups:
        if not group.is_for(model, task):
            continue
        # A group is stored whole, so a part of one shows that the rest was lost.
        if version >= group.since or settings.keys() & {*group.values, group.comes_with}:
            required += group.values
        else:
            implied |= group.values
    if missing := [name for name in required if name not in settings]:
        raise UserError(f"{path} is damaged (its settings lack {', '.join(missing)}); restore it")
    return settings | implied


def settings_of_others(model: str, task: str) -> Values:
    """Fixed values for the family's settings that this model's runs do not store."""
    others = [group for group in family_of(model).groups if not group.is_for(model, task)]
    return {name: value for group in others for name, value in group.values.items()}
