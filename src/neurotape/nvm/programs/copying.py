"""Copies functions' source with all that it refers to, so that it runs without this package."""

import ast
import importlib
import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple


class Copied(NamedTuple):
    imports: list[str]  # of the standard library
    constants: list[str]
    functions: list[str]


def copied(functions: Iterable[Callable[..., object]]) -> Copied:
    found, seen = Copied([], [], []), set[tuple[str, str]]()

    def copy(module: str, name: str) -> None:
        definitions = _definitions(module)
        if name not in definitions or (module, name) in seen:
            return
        seen.add((module, name))
        node, source = definitions[name]
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("neurotape."):
            copy(str(node.module), name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            origin = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
            found.imports.append(f"{origin}import {name}")
        else:
            for used in (
                name_node.id for name_node in ast.walk(node) if isinstance(name_node, ast.Name)
            ):
                copy(module, used)
            (found.functions if isinstance(node, ast.FunctionDef) else found.constants).append(
                source
            )

    for function in functions:
        copy(function.__module__, function.__name__)
    return found


@cache
def _definitions(module: str) -> dict[str, tuple[ast.stmt, str]]:
    """Each top-level name's statement and its text."""
    source = inspect.getsource(importlib.import_module(module))
    return {
        name: (node, ast.get_source_segment(source, node) or "")
        for node in ast.parse(source).body
        for name in _names(node)
    }


def _names(node: ast.stmt) -> Iterator[str]:
    if isinstance(node, ast.FunctionDef):
        yield node.name
    elif isinstance(node, ast.Import | ast.ImportFrom):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.Assign | ast.AnnAssign):
        names = (child for child in ast.walk(node) if isinstance(child, ast.Name))
        yield from (name.id for name in names if isinstance(name.ctx, ast.Store))
