"""The setting that names a file's text encoding."""

from typing import Any

from bpy.props import StringProperty

from ...formats.text import UTF_8


def encoding_setting() -> Any:
    return StringProperty(
        name="Encoding",
        description="Of the names in a C3D, TRC or BVH file, such as cp1252, shift_jis or utf-16",
        default=UTF_8,
        options={"SKIP_SAVE"},
    )
