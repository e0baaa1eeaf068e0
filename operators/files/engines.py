"""Export's presets for game engines. docs/export.md gives the reason for each."""

from typing import Any, NamedTuple


class Engine(NamedTuple):
    """The operator's `settings`. `unit` is in metres, and `joiner` precedes a clip's name in a file's."""

    label: str
    description: str
    settings: dict[str, Any]
    unit: float | None = None
    joiner: str = "_"


ENGINES = {
    "NONE": Engine(
        "Any Program",
        "The character as it is in the scene",
        {"bones": "ALL", "up_axis": "Y", "separate_files": False},
    ),
    "UNREAL": Engine(
        "Unreal",
        "FBX in centimetres with Z up, one root bone, and a file for each clip",
        {"file_type": "FBX", "bones": "DEFORM", "up_axis": "Z", "separate_files": True},
        unit=0.01,
    ),
    "UNITY": Engine(
        "Unity",
        "FBX in metres with Y up. A file for each clip is named model@clip",
        {"file_type": "FBX", "bones": "DEFORM", "up_axis": "Y", "separate_files": False},
        unit=1,
        joiner="@",
    ),
    "GODOT": Engine(
        "Godot",
        "glTF in metres, with all clips in one file",
        {"file_type": "GLB", "bones": "DEFORM", "up_axis": "Y", "separate_files": False},
        unit=1,
    ),
}
