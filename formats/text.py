"""How the text of a user's file is decoded."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path

from ..solvers.errors import FileError

UTF_8 = "utf-8"
ESCAPING = "backslashreplace"  # An undecodable byte becomes \xf6, so that names stay distinct.
REMEDY = "set Encoding (--encoding) to the file's own, such as cp1252, shift_jis or utf-16"
_ESCAPED = re.compile(r"\\x[0-9a-f]{2}")


def codec(encoding: str) -> str:
    """Python's name for the user's encoding. UTF-8 may start with a byte-order mark."""
    try:
        name = codecs.lookup(encoding.strip() or UTF_8).name
        b"text".decode(name, ESCAPING)
    except (LookupError, ValueError):
        raise FileError(f'There is no text encoding "{encoding}": {REMEDY}') from None
    return "utf-8-sig" if name == UTF_8 else name


def wrong_encoding(path: Path, encoding: str) -> str:
    return f'"{path.name}" is not {encoding} text: {REMEDY}'


def escape_warnings(path: Path, names: Iterable[str], encoding: str) -> list[str]:
    """A warning, if any of the names has a byte that could not be decoded."""
    escaped = next(filter(_ESCAPED.search, names), None)
    return [f'"{path.name}" has names that are not {encoding}, such as "{escaped}": {REMEDY}'] * bool(escaped)
