"""Settings are frozen dataclasses. This checks plain values, from any source, against one."""

import dataclasses
import math
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec

from neurotape.errors import UserError, unknown

Count = Annotated[int, msgspec.Meta(ge=1)]
Steps = Annotated[int, msgspec.Meta(ge=0)]
Size = Annotated[int, msgspec.Meta(ge=1, le=2048)]
Few = Annotated[int, msgspec.Meta(ge=1, le=16)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
NonNegative = Annotated[float, msgspec.Meta(ge=0)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


def option(default: Any, help: str) -> Any:
    """A dataclass field with the line that `--help` shows for it."""
    return dataclasses.field(default=default, hash=False, metadata={"help": help})


def check(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values as the dataclass's fields need them, or an error that names the wrong one."""
    types = {field.name: field.type for field in dataclasses.fields(kind)}
    named = {key.replace("-", "_"): value for key, value in values.items()}
    for name in named:
        if name not in types:
            raise unknown("setting", name, types)
    return {name: checked(name, value, types[name]) for name, value in named.items()}


def paths_as_text(values: Mapping[str, Any]) -> dict[str, Any]:
    return {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in values.items()}


def names_of(*groups: type | str) -> tuple[str, ...]:
    """The fields of these dataclasses, and any names given singly."""
    return tuple(
        name
        for group in groups
        for name in ([group] if isinstance(group, str) else vars(group)["__dataclass_fields__"])
    )


def checked(name: str, value: Any, kind: Any) -> Any:
    try:
        whole = isinstance(value, float) and value.is_integer()  # such as 1e6
        value = msgspec.convert(int(value) if whole else value, kind)
    except msgspec.ValidationError as error:
        fix = f"choose from {', '.join(get_args(kind))}" if get_origin(kind) is Literal else error
        raise UserError(f"{name} cannot be {value!r}: {fix}") from None
    if isinstance(value, float) and not math.isfinite(value):
        raise UserError(f"{name} cannot be {value}: give a finite number")
    return value


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"cannot read {path} as UTF-8 TOML: {error}") from None
