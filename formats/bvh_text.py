"""A BVH file as Blender's importer can read it under any locale: in ASCII, and with plain end sites."""

import re
import secrets
from pathlib import Path
from typing import NamedTuple

from ..solvers.errors import FileError
from .text import ESCAPING, UTF_8, codec, wrong_encoding

_JOINT = re.compile(r"(\s*(?:root|joint)\s+)(\S.*)", re.IGNORECASE)
_END = re.compile(r"\s*end\b", re.IGNORECASE)
_RATE = re.compile(r"\s*frame\s+time:\s*[\d.]*[1-9]", re.IGNORECASE)


class PlainCopy(NamedTuple):
    """What was found while copying a BVH file. `names` maps each placeholder to the joint's real name."""

    names: dict[str, str]
    has_rate: bool


def write_plain_copy(path: Path, copy: Path, encoding: str = UTF_8) -> PlainCopy:
    """Writes an ASCII copy of a BVH file, with a placeholder for each joint name that is not plain ASCII."""
    names: dict[str, str] = {}
    prefix, has_rate = secrets.token_hex(4), False
    try:
        with path.open(encoding=codec(encoding), errors=ESCAPING) as lines, copy.open("wb") as file:
            for number, line in enumerate(lines):
                if number == 0 and "\0" in line.rstrip("\0\n"):
                    raise UnicodeError
                if (joint := _JOINT.match(line)) and (not joint[2].isascii() or "\\" in joint[2]):
                    placeholder = f"{prefix}{len(names)}"
                    names[placeholder] = "_".join(joint[2].split())  # As the importer joins words.
                    line = f"{joint[1]}{placeholder}\n"
                elif _END.match(line):
                    line = "End Site\n"
                elif not line.isascii():
                    line = " ".join(line.split()) + "\n"
                has_rate = has_rate or _RATE.match(line) is not None
                file.write(line.encode("ascii", ESCAPING))
    except UnicodeError as error:
        raise FileError(wrong_encoding(path, encoding)) from error
    return PlainCopy(names, has_rate)
