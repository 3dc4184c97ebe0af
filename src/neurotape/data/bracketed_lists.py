"""Lists as Python, JSON and NumPy print them, which is how pandas saves a column of lists."""

import ast
import json
import re

from neurotape.data.examples import Symbols

_QUOTED = (
    r"'(?:[^'\\\n\0]|\\[\\'nrt]|\\x[0-9a-f]{2})*+'"
    r'|"(?:[^"\\]|\\["\\/nrt]|\\u[0-9a-fA-F]{4})*+"'
)
_NUMBER = r"[-+]?\d++(?:\.\d*+)?(?:e[-+]?\d++)?"
_BARE = r"""[^\s,\[\]'"]++"""
_ITEM = re.compile(rf"{_QUOTED}|{_BARE}")
_NUMPY_SCALAR = re.compile(rf"np\.\w++\(({_QUOTED}|{_NUMBER})\)")
_LITERAL = rf"(?:{_QUOTED}|{_NUMBER}|True|False)"
_WITH_COMMAS = re.compile(rf"\[\s*+(?:{_ITEM.pattern})(?:\s*+,\s*+(?:{_ITEM.pattern}))++\s*+\]")
# In "[ 1 2 ]" the brackets are symbols. NumPy pads the last item only if it is a decimal.
_WITH_SPACES = re.compile(
    rf"\[ *+{_LITERAL}(?:\s++{_LITERAL})*+\]|\[(?=.*\.)(?:\s*+{_NUMBER})++ ++\]"
)
_SHORT = re.compile(rf"\[(?:{_BARE})?\]")


def parse_list(text: str) -> Symbols | None:
    """The items of "[4, 2]", "['a', 'b']", "[4 2]" or "[]"; None for any other text."""
    text = _NUMPY_SCALAR.sub(r"\1", text.strip())
    if not any(form.fullmatch(text) for form in (_WITH_COMMAS, _WITH_SPACES, _SHORT)):
        return None
    return tuple(map(_unquote, _ITEM.findall(text)))


def _unquote(item: str) -> str:
    if item.startswith('"'):
        return json.loads(item, strict=False)
    return ast.literal_eval(item) if item.startswith("'") else item
