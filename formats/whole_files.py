"""Atomic file writes: a file appears whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..solvers.errors import FileError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields a temporary path to write, which replaces `path` unless the block raises.

    Files that are written beside the draft, such as a glTF's buffer and textures, come along first.
    """
    try:
        with scratch_folder(path.parent) as folder:
            yield (draft := folder / path.name)
            beside = [file for file in draft.parent.rglob("*") if file.is_file() and file != draft]
            for file in [*beside, draft]:
                destination = path.parent / file.relative_to(folder)
                destination.parent.mkdir(parents=True, exist_ok=True)
                file.replace(destination)
    except OSError as error:
        raise _unwritable(path, error) from error


@contextmanager
def scratch_folder(parent: Path, private: bool = False) -> Iterator[Path]:
    """Makes a hidden folder, and removes it afterwards with all that is in it.

    `tempfile`'s are always private. On Windows a file stays so when it is moved out of one, and `tempfile`
    retries for hours where writing is denied.
    """
    folder = parent / f".surefoot{secrets.token_hex(6)}"
    folder.mkdir(0o700 if private else 0o777)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(folder, error) from error


def _unwritable(path: Path, error: OSError) -> FileError:
    return FileError(f'"{path}" cannot be written ({error.strerror}): choose another folder or name')
