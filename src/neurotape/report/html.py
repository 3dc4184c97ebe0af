"""Filling a template, and writing the page without replacing anything but another report."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from neurotape.errors import UserError
from neurotape.runs.files import write_atomically

_SIGNATURE = '<meta name="generator" content="neurotape">'
_TEMPLATES = Environment(
    loader=PackageLoader("neurotape.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(template: str, out: Path, name: str, **values: Any) -> Path:
    """To `out` if that is an .html file, and otherwise to `name` inside it."""
    page = out if out.suffix.lower() in (".html", ".htm") and not out.is_dir() else out / name
    if page.exists() and _SIGNATURE.encode() not in page.read_bytes()[:500]:
        raise UserError(f"{page} exists and is not a neurotape report; write to another place")
    write_atomically(page, _TEMPLATES.get_template(template).render(values))
    return page
