"""What bone maps and marker sets have in common: small text files that a user saves, and may edit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..solvers.errors import FileError
from .whole_files import make_folder, whole_file

# What a file of the wrong syntax or shape raises, while it is parsed and taken apart.
_MALFORMED = (OSError, ValueError, KeyError, TypeError, AttributeError)


@contextmanager
def refusing_malformed(path: Path, kind: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise FileError(f'"{path}" is not UTF-8 text, as a {kind} must be: save it as UTF-8') from error
    except _MALFORMED as error:
        raise FileError(f'"{path}" is no {kind} ({error}): {remedy}') from error


def check_version(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise FileError(f'"{path.name}" was saved by a newer Surefoot: update the extension')


def write_preset(path: Path, text: str) -> None:
    """Writes a preset atomically, creating its folder if needed."""
    make_folder(path.parent)
    with whole_file(path) as draft:
        draft.write_text(f"{text}\n", encoding="utf-8")
