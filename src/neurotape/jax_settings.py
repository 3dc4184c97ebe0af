"""The JAX settings that results depend on. They hold only while neurotape's own code runs."""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import jax

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_END = object()


def needed_settings() -> dict[str, Any]:
    """A GPU's default products keep 10 bits, which blurs the NVM's codes and every gradient."""
    full = None if jax.default_backend() == "cpu" else "float32"
    return {
        "default_matmul_precision": os.environ.get("JAX_DEFAULT_MATMUL_PRECISION") or full,
        "enable_x64": False,
        "default_prng_impl": "threefry2x32",
        "threefry_partitionable": True,
        "numpy_dtype_promotion": "standard",
    }


@contextmanager
def jax_settings() -> Iterator[None]:
    """For this thread alone, so the rest of the user's program keeps its own."""
    with ExitStack() as stack:
        for name, value in needed_settings().items():
            stack.enter_context(getattr(jax, name)(value))
        yield


def with_jax_settings(function: Function) -> Function:
    """A generator has them while it works, and not while it waits for its caller."""

    @wraps(function)
    def generator(*args: Any, **kwargs: Any) -> Iterator[Any]:
        with closing(function(*args, **kwargs)) as items:
            yield from iter(jax_settings()(lambda: next(items, _END)), _END)

    is_generator = inspect.isgeneratorfunction(function)
    return cast(Function, generator if is_generator else jax_settings()(function))


def methods_with_jax_settings(kind: Class) -> Class:
    """For a class that users hold, so that no method can be forgotten."""
    for name, member in list(vars(kind).items()):
        if inspect.isfunction(member):
            setattr(kind, name, with_jax_settings(member))
        elif isinstance(member, cached_property):
            member.func = with_jax_settings(member.func)
        elif isinstance(member, property) and member.fget:
            setattr(kind, name, member.getter(with_jax_settings(member.fget)))
    return kind
