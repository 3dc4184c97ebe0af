"""Where a user's environment comes from: an id, a class, a function or an object."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from neurotape import user_code
from neurotape.errors import UserError, import_extra
from neurotape.user_code import UserCode
from neurotape.worlds import jax_libraries
from neurotape.worlds.settings import is_environment

if TYPE_CHECKING:  # it needs Gymnasium
    from neurotape.worlds.jax_adapter import Traced

_JAX_LIBRARIES = ("gymnax", "xminigrid")
_BY_ID = ("gym", *_JAX_LIBRARIES)
_COMPARED_STEPS = 16


def _is_environment(kind: type) -> bool:
    """Or a wrapper."""
    return hasattr(kind, "reset") and hasattr(kind, "step")


def _is_instance(code: Any) -> bool:
    return isinstance(code, tuple) or _is_environment(type(code))


def _listed(wrappers: Any) -> list[Any]:
    several = isinstance(wrappers, Sequence) and not isinstance(wrappers, str)
    return list(wrappers) if several else [] if wrappers is None else [wrappers]


def _copied(environment: Any) -> Any:
    """The user's own object is left open, and never trained in."""
    gymnasium = import_extra("gymnasium", "gym")
    if not isinstance(environment, gymnasium.Env):
        return environment
    try:
        return copy.deepcopy(environment)
    except Exception as error:
        raise UserError(
            f"the environment cannot be copied ({error}); give a function that makes one"
        ) from None


def _check_copies(environment: Any) -> None:
    """MuJoCo's and Box2D's environments are copied by making them again, which loses any change."""
    gymnasium = import_extra("gymnasium", "gym")
    if not isinstance(getattr(environment, "unwrapped", None), gymnasium.utils.EzPickle):
        return
    space = copy.deepcopy(environment.action_space)
    space.seed(0)
    actions = [space.sample() for _ in range(_COMPARED_STEPS)]

    def played(one: Any) -> list[Any]:
        return [one.reset(seed=0)[0], *(copy.deepcopy(one.step(action)[:2]) for action in actions)]

    same = import_extra("gymnasium.utils.env_checker", "gym").data_equivalence
    with _copied(environment) as twin:
        if same(first := played(environment), played(environment)) and not same(
            first, played(twin)
        ):
            raise UserError(
                "a copy of this environment loses the changes made to it; "
                "give a function that makes and changes one"
            )


@dataclass(frozen=True, eq=False)
class Source:
    """A run stores `name`, `kwargs` and `wrappers`. Nothing is imported until it is used."""

    name: str
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    wrappers: tuple[str, ...] = ()
    code: UserCode = field(default_factory=UserCode)

    @staticmethod
    def requested(task: Any, env_kwargs: Any = None, wrapper: Any = None) -> "Source":
        """From what a user has just given, whose names may be of any code."""
        try:
            kwargs = msgspec.json.decode(msgspec.json.encode(env_kwargs or {}), type=dict[str, Any])
        except (TypeError, msgspec.MsgspecError) as error:
            raise UserError(
                f"env_kwargs must be a JSON object ({error}); for other values, give a function "
                "that makes the environment"
            ) from None
        if isinstance(task, str) and task.partition(":")[0] in _BY_ID:
            name, environment = task, _registered_here(task)
        elif _is_instance(task):
            if kwargs:
                raise UserError("env_kwargs are for an id, class or function; this is an object")
            name = user_code.named(task[0] if isinstance(task, tuple) else task, _is_environment)[0]
            _check_copies(task)
            environment = _copied(task)
        else:
            name, environment = user_code.named(task, _is_environment)
        named = [user_code.named(code, _is_environment) for code in _listed(wrapper)]
        needed = any(code is not None for _, code in named)
        code = UserCode.of(env=environment, wrapper=_listed(wrapper) if needed else None)
        return Source(name, kwargs, tuple(name for name, _ in named), code)

    @staticmethod
    def of(spec: Any) -> "Source":
        """That of a run's `Spec`."""
        kwargs, wrappers = spec.settings["env_kwargs"], spec.settings["wrapper"]
        return Source(spec.task, kwargs or {}, tuple(wrappers or ()), spec.code)

    def varied(self, task: Any = None, env_kwargs: Any = None, wrapper: Any = None) -> "Source":
        """Another environment keeps the wrappers, and the same one also its other arguments."""
        if not (task is None or is_environment(task)):
            raise UserError(
                f"{task} is not an environment; write gym:ID, gymnax:ID or module:Class"
            )
        new = Source.requested("gym:" if task is None else task, env_kwargs, wrapper)
        environment, wrapping = self if task is None else new, self if wrapper is None else new
        if task is None and env_kwargs and _is_instance(self.code.objects.get("env")):
            raise UserError("this run's environment is an object; give another in its place")
        code = UserCode.of(
            env=environment.code.objects.get("env"), wrapper=wrapping.code.objects.get("wrapper")
        )
        code = replace(code, folder=self.code.folder)
        return Source(
            environment.name, {**environment.kwargs, **new.kwargs}, wrapping.wrappers, code
        )

    @property
    def settings(self) -> dict[str, Any]:
        return {"env_kwargs": dict(self.kwargs) or None, "wrapper": self.wrappers or None}

    @property
    def description(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.kwargs.items())
        wrapped = "".join(f", in {wrapper}" for wrapper in self.wrappers)
        return self.name + f" with {arguments}" * bool(arguments) + wrapped

    def resolved(self) -> tuple[Any, list[Any]]:
        """What makes the environment, or None for an id; and the wrappers."""
        code, (library, _, name) = self.code, self.name.partition(":")
        by_id = library in _BY_ID and "env" not in code.objects
        if by_id and ":" in name:
            code.check_folder()
        handed = _listed(code.objects.get("wrapper")) or [None] * len(self.wrappers)
        if len(handed) != len(self.wrappers):
            raise UserError(f"give this run's {len(self.wrappers)} wrappers, in order")
        return None if by_id else code.found(self.name, "env", _is_environment), [
            replace(code, objects={"wrapper": wrapper}).found(name, "wrapper", _is_environment)
            for name, wrapper in zip(self.wrappers, handed, strict=True)
        ]

    def _unwrapped(self, code: Any) -> Any:
        gymnasium, (library, _, name) = import_extra("gymnasium", "gym"), self.name.partition(":")
        if _is_instance(code):
            return _copied(code)
        if callable(code):
            return code(**self.kwargs)
        if library in _JAX_LIBRARIES:
            return jax_libraries.make(library, name, self.kwargs)
        if name.startswith("popgym-"):
            import_extra("popgym", "gym")
        if ":" in name:
            user_code.import_module(name.partition(":")[0])
        return gymnasium.make(code or name, disable_env_checker=True, **self.kwargs)

    def _made(self) -> Any:
        """A Gymnasium environment, or a JAX one in our protocol."""
        code, wrappers = self.resolved()
        try:
            made = self._unwrapped(code)
            environment, params = made if isinstance(made, tuple) else (made, None)
            for wrapper in wrappers:
                environment = wrapper(environment)
            if isinstance(environment, import_extra("gymnasium", "gym").Env):
                return environment
            return jax_libraries.adapted(environment, params)
        except UserError:
            raise
        except Exception as error:
            unregistered = type(error).__name__ in ("NameNotFound", "NamespaceNotFound")
            hint = " If a module registers it, write gym:module:ID; for a class, module:Class"
            raise UserError(
                f"cannot make {self.name.removeprefix('gym:')}: {type(error).__name__}: {error}"
                + hint * unregistered
            ) from None

    @cached_property
    def traced(self) -> "Traced | None":
        """The environment, if it is written in JAX."""
        if self.name.startswith("gym:"):
            return None
        from neurotape.worlds.jax_adapter import Traced, gymnasium

        if isinstance(made := self._made(), gymnasium.Env):
            made.close()
            return None
        return Traced(made, self.name)

    def make(self) -> Any:
        """A new Gymnasium environment."""
        from neurotape.worlds.jax_adapter import Stepped

        return Stepped(self.traced) if self.traced else self._made()


def _registered_here(task: str) -> Any:
    """An id's registration goes to the workers, since the user's script may have made it."""
    library, _, name = task.partition(":")
    return import_extra("gymnasium", "gym").registry.get(name) if library == "gym" else None
