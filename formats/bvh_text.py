"""A BVH file in ASCII, since Blender's importer reads in the system's encoding, whatever the file's is."""

import re
import secrets
from pathlib import Path

from ..solvers.errors import FileError
from .text import ESCAPING, UTF_8, codec, wrong_encoding

_JOINT = re.compile(r"(\s*(?:root|joint)\s+)(\S.*)", re.IGNORECASE)


def write_ascii_copy(path: Path, copy: Path, encoding: str = UTF_8) -> dict[str, str]:
    """Copies the file with placeholders for names outside ASCII. Returns the name that each stands for."""
    names: dict[str, str] = {}
    prefix = secrets.token_hex(4)
    try:
        with path.open(encoding=codec(encoding), errors=ESCAPING) as lines, copy.open("wb") as file:
            for line in lines:
                if "\0" in line and line.strip("\0\n"):
                    raise UnicodeError
                if (joint := _JOINT.match(line)) and (not joint[2].isascii() or "\\" in joint[2]):
                    placeholder = f"{prefix}{len(names)}"
                    names[placeholder] = "_".join(joint[2].split())  # As the importer joins words.
                    line = f"{joint[1]}{placeholder}\n"
                file.write(
                    (line if line.isascii() else " ".join(line.split()) + "\n").encode("ascii", ESCAPING)
                )
    except UnicodeError as error:
        raise FileError(f"{wrong_encoding(path, encoding)}, or copy it again if it is damaged") from error
    return names
