"""Options that several commands share."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec
from cyclopts import Parameter, Token

from neurotape.errors import UserError
from neurotape.options import read_toml

RunPath = Annotated[Path, Parameter(help="A run folder.")]
Json = Annotated[bool, Parameter(name="--json", negative="", help="Print one JSON object.")]
Best = Annotated[bool, Parameter(negative="", help="Use the best checkpoint, and not the latest.")]
Engine = Annotated[str | None, Parameter(help="symbolic or neural.")]
Guess = Annotated[
    bool | None, Parameter(negative="", help="Answer even where the answer is in doubt, or wrong.")
]
Graph = Annotated[Path | None, Parameter(help="A table of a graph's edges, or an edge list.")]
Out = Annotated[Path | None, Parameter(help="The folder to write. Default: a new one in runs/.")]
Seed = Annotated[int | None, Parameter(help="The first trial's seed. Default: 0.")]
Trials = Annotated[int | None, Parameter(help="How many trials, on consecutive seeds.")]
Config = Annotated[Path | None, Parameter(help="A TOML file of options; those given here win.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Where:
    workers: Annotated[int | None, Parameter(help="Cores to use. Default: all.")] = None
    cluster: Annotated[str | None, Parameter(help="A Dask scheduler's address.")] = None
    quiet: Annotated[bool | None, Parameter(negative="", help="Show no progress.")] = None


Tensorboard = Annotated[bool | None, Parameter(negative="", help="Write TensorBoard logs too.")]


def _bare(kind: Any) -> Any:
    if get_origin(kind) in (Union, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    return get_args(kind)[0] if get_origin(kind) is Annotated else kind


def _from_json(_: Any, tokens: Sequence[Token]) -> dict[str, Any]:
    try:
        return msgspec.json.decode(tokens[-1].value, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise ValueError(f"{error}. Write a JSON object, such as '{{\"length\": 50}}'.") from None


def _flag(kind: Any, help: str, group: str | None = "Settings") -> Any:
    if get_origin(kind) is dict:  # one argument, which cyclopts would take key by key
        return Annotated[str | None, Parameter(help=help, group=group, converter=_from_json)]
    return Annotated[kind | None, Parameter(help=help, group=group, negative_iterable=())]


EnvKwargs = Annotated[
    str | None, Parameter(help="Arguments for the environment, as JSON.", converter=_from_json)
]


@Parameter(name="*", group="Your code, if the run cannot import it")
@dataclass(frozen=True, kw_only=True)
class Code:
    env: Annotated[str | None, Parameter(help="The environment, as module:Name.")] = None
    wrapper: Annotated[
        list[str] | None, Parameter(help="Each wrapper, as module:Name.", negative_iterable=())
    ] = None
    cell: Annotated[str | None, Parameter(help="The cell, as module:Name.")] = None


def overrides_of(settings: type, names: Collection[str] | None = None) -> Any:
    """Settings as flags that default to None, since the real defaults depend on task and preset."""
    fields = [
        (field.name, _flag(_bare(field.type), field.metadata["help"]), None)
        for field in dataclasses.fields(settings)
        if names is None or field.name in names
    ]
    flags = dataclasses.make_dataclass(settings.__name__, fields, frozen=True, kw_only=True)
    flags.__module__ = __name__  # cyclopts does not look inside classes of the standard library
    return Annotated[flags | None, Parameter(name="*")]


def given(*groups: Any, config: Path | None = None, **flags: Any) -> dict[str, Any]:
    """The options that the user gave, on top of those in their config file."""
    for group in filter(None, groups):
        flags |= vars(group)
    from_file = {
        key.replace("-", "_"): v for key, v in (read_toml(config) if config else {}).items()
    }
    for name in from_file.keys() & {"model", "task"}:
        raise UserError(f"{config} cannot set the {name}; give it on the command line")
    return from_file | {name: value for name, value in flags.items() if value is not None}
