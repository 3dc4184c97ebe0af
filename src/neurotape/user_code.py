"""A user's environment, wrapper or cell: a run stores its name, and never its code.

A stored name is `module:Name`, or a description in angle brackets if it cannot be imported. What
cannot be imported lives in memory alone, and is handed over again to `load` or `resume`.
"""

import importlib
import inspect
import io
import pickle
import re
import sys
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial, reduce
from pathlib import Path
from typing import Any

import cloudpickle

from neurotape.errors import UserError

IsKind = Callable[[type], bool]  # whether a class is an environment, a wrapper or a cell
_CODE = (".py", ".pyw", ".pyc", ".so", ".pyd")
_INSTALLED = {"site-packages", "dist-packages"}


class StoredName(str):
    """One that comes from a run folder, and not from the user."""


class _Pickler(cloudpickle.Pickler):
    """cloudpickle rebuilds a script's class empty, and then fills it. Equinox reads the fields
    only as a class is made, so those of a module must be there from the start."""

    def reducer_override(self, obj: Any) -> Any:
        reduced, equinox = super().reducer_override(obj), sys.modules.get("equinox")
        if reduced is NotImplemented or not (equinox and isinstance(obj, type(equinox.Module))):
            return reduced
        make, arguments, *filling = reduced
        declared = inspect.get_annotations(obj)
        metadata = {f.name: dict(f.metadata) for f in fields(obj) if f.name in declared}
        return _module_class, (make, arguments, metadata, "__init__" in vars(obj)), *filling


def _module_class(make: Any, arguments: Any, metadata: dict[str, Any], has_init: bool) -> Any:
    metaclass, name, bases, namespace, *rest = arguments
    namespace |= {key: field(metadata=value) for key, value in metadata.items()}
    namespace["__annotations__"] = dict.fromkeys(metadata, Any)
    if has_init:
        namespace["__init__"] = lambda self: None  # replaced as the class is filled
    return make(metaclass, name, bases, namespace, *rest)


@dataclass(frozen=True)
class UserCode:
    """The objects that a caller handed over, by role: "env", "wrapper" or "cell"."""

    objects: Mapping[str, Any] = field(default_factory=dict)
    folder: Path | None = None  # of the run whose stored names are to be imported
    given_again: bool = False  # to a stored run, which may have been made with other code
    token: str = field(default_factory=lambda: uuid.uuid4().hex)  # the same in a worker's copy

    def __reduce__(self) -> tuple[Any, ...]:
        _Pickler(data := io.BytesIO()).dump(vars(self))
        return _unpickled, (data.getvalue(),)

    @staticmethod
    def of(**objects: Any) -> "UserCode":
        return UserCode({role: code for role, code in objects.items() if code is not None})

    def check_folder(self) -> None:
        """A module that a run names must not be code that came with the run."""
        for path in self.folder.rglob("*") if self.folder else ():
            if path.is_symlink() or path.name.lower().endswith(_CODE):
                raise UserError(
                    f"{path} may be code, and nothing in a run is executed; move it out"
                )

    def found(self, name: str, role: str, is_kind: IsKind) -> Any:
        """The object that was handed over, or else the one that a stored name may stand for."""
        if (handed_over := self.objects.get(role)) is not None:
            code = imported(handed_over) if isinstance(handed_over, str) else handed_over
            # An environment is known by how it plays. Weights may fit quite another cell.
            names = {_last_part(name), _last_part(named(code, is_kind)[0])}
            if role == "cell" and self.given_again and len(names - {"lambda"}) > 1:
                raise UserError(f"this run was trained with the cell {name}; give that one")
            return code
        if not name.startswith("<"):
            self.check_folder()
            if _may_be_stored(code := imported(name), is_kind):
                return code
        raise UserError(
            f"this run needs your {role} {name}, which a run folder does not hold; give it again, "
            f"as {role}=... to load or resume, or as --{role} module:Name"
        )

    def check_portable(self) -> None:
        """That it can be sent to a worker."""
        for role, code in self.objects.items():
            try:
                cloudpickle.dumps(code)
            except Exception as error:
                raise UserError(
                    f"your {role} cannot be sent to a worker ({error}); give a function or class "
                    "that makes it, or train with workers=0"
                ) from None

    @property
    def identity(self) -> str:
        return self.token if self.objects else ""


def _unpickled(data: bytes) -> UserCode:
    return UserCode(**pickle.loads(data))


def import_module(name: str) -> Any:
    """One that is installed, or in the working folder."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return importlib.import_module(name)
    except Exception as error:
        hint = "; work from its folder, or install it" * (getattr(error, "name", "") == name)
        raise UserError(f"cannot import {name}: {type(error).__name__}: {error}{hint}") from None


def imported(name: str) -> Any:
    """What `module:Name` names. Call it only on a name that the user has just given."""
    module, _, attribute = name.partition(":")
    if not (module and attribute):
        raise UserError(f"{name!r} names no code; write module:Name")
    try:
        return reduce(getattr, attribute.split("."), import_module(module))
    except AttributeError:
        raise UserError(f"the module {module} has no {attribute}") from None


def _may_be_stored(code: Any, is_kind: IsKind) -> bool:
    """A run stores arguments too, so one that could name `os:system` could do anything."""
    if inspect.isclass(code):
        return is_kind(code)
    if not inspect.isfunction(code):
        return False
    path = Path(code.__code__.co_filename).resolve()
    inside_python = path.is_relative_to(sys.base_prefix) or _INSTALLED & set(path.parts)
    return path.is_file() and path.is_relative_to(Path.cwd().resolve()) and not inside_python


def _last_part(name: str) -> str:
    """The same for a class in a script and in a module."""
    return name[1:-1] if name.startswith("<") else re.split("[:.]", name)[-1]


def named(code: Any, is_kind: IsKind) -> tuple[str, Any]:
    """The name to store for an object or `module:Name`, and the object if that is not enough."""
    if isinstance(code, StoredName):
        if code.startswith("<") or not _may_be_stored(imported(code), is_kind):
            raise UserError(f"the run to start from needs your {code}; give it again")
        return str(code), None
    if isinstance(code, str):
        target = imported(code)
        return code, None if _may_be_stored(target, is_kind) else target
    if isinstance(code, partial):
        plain = {k: v for k, v in code.keywords.items() if isinstance(v, int | float | str)}
        arguments = ", ".join(f"{key}={value!r}" for key, value in sorted(plain.items()))
        return f"<{_last_part(named(code.func, is_kind)[0])}({arguments})>", code
    if not (inspect.isclass(code) or inspect.isfunction(code)):
        return f"<{type(getattr(code, 'unwrapped', code)).__name__} object>", code
    module, path = sys.modules.get(code.__module__), code.__qualname__
    reachable = reduce(lambda parent, part: getattr(parent, part, None), path.split("."), module)
    if code.__module__ == "__main__" or reachable is not code or not (module and module.__spec__):
        return f"<{code.__name__.strip('<>')}>", code
    return f"{code.__module__}:{path}", None if _may_be_stored(code, is_kind) else code
