"""Stores an array of pixels as an image in the .blend."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Image

from ....solvers.maths.vectors import Floats

MARK = "surefoot_picture"


def store_picture(name: str, picture: Floats) -> Image:
    """Packs pixels (rows, columns, 3), top row first, as an image. It replaces the last one of that name."""
    rows, columns, _ = picture.shape
    image = bpy.data.images.new(name, columns, rows)
    pixels: Any = image.pixels
    pixels.foreach_set(np.dstack([picture, np.ones((rows, columns))])[::-1].astype(np.float32).ravel())
    image.pack()
    image.use_fake_user = True
    for old in [old for old in bpy.data.images if old.get(MARK) == name and old.is_editable]:
        old.user_remap(image)
        bpy.data.images.remove(old)
    image.name, image[MARK] = name, name
    return image
