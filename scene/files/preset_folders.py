"""The folders of the user's presets. A preset's name may be any text, so its file name is URL-quoted."""

from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import bpy

from ...formats.animation_files import plain_stem
from ...formats.text import ESCAPING


class PresetFolder(NamedTuple):
    kind: str
    ending: str

    def path_of(self, name: str) -> Path:
        """The path of a preset's existing file, which the user may have named, or else of a new one."""
        return self.files().get(name) or self._folder() / f"{quote(name, safe=' ')}{self.ending}"

    def files(self) -> dict[str, Path]:
        """The preset files, by preset name."""
        found = sorted(self._folder().glob("*"))
        # macOS leaves a "._" twin of each file.
        paths = (it for it in found if it.suffix.lower() == self.ending and not it.name.startswith("._"))
        return {unquote(plain_stem(path), errors=ESCAPING): path for path in paths}

    def _folder(self) -> Path:
        return Path(bpy.utils.user_resource("SCRIPTS"), "presets", "surefoot", self.kind)


MARKER_SETS, BONE_MAPS = PresetFolder("marker_sets", ".toml"), PresetFolder("bone_maps", ".json")
