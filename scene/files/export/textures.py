"""The images of a character's materials, and materials in which the FBX exporter finds them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Image, Material

from ....formats.animation_files import safe_name, unique_names

SUFFIXES = {b"\x89PNG": ".png", b"\xff\xd8": ".jpg", b"RIFF": ".webp"}
# Inputs where the image alone is a fair substitute for its tinted or adjusted colour.
COLOUR_INPUTS = ("Base Color", "Emission Color")


class Texture(NamedTuple):
    """An image as a file to embed. `content` is empty if the image's file is missing."""

    file_name: str
    content: bytes


def images_of(materials: Iterable[Material]) -> list[Image]:
    return list(dict.fromkeys(node.image for it in materials for node in _image_nodes(_output(it))))


def is_missing(image: Image) -> bool:
    return image.source == "FILE" and not (image.packed_file or image.is_dirty or _path_of(image).is_file())


def read_textures(images: list[Image]) -> dict[str, Texture]:
    """Reads images as textures with unique file names, by image name."""
    contents = [_content(image) for image in images]
    files = [PureWindowsPath(image.filepath.removeprefix("//") or image.name) for image in images]
    stems = unique_names([safe_name(file.stem) for file in files])
    textures = {}
    for image, content, file, stem in zip(images, contents, files, stems, strict=True):
        suffix = next((it for mark, it in SUFFIXES.items() if content.startswith(mark)), file.suffix)
        textures[image.name] = Texture(stem + suffix, content)
    return textures


def hides_colour_image(material: Material) -> bool:
    """Whether its colour comes from an image through other nodes. The FBX exporter sees only direct links."""
    return any(_indirect_images(material))


def link_colour_images(material: Any) -> None:
    """Links the colour images straight to the shader. Call it on a copy of the material."""
    tree = material.node_tree
    for name, image in list(_indirect_images(material)):
        if (shader := _principled(material)) is None:
            shader = tree.nodes.new("ShaderNodeBsdfPrincipled")
        tree.links.new(image.outputs["Color"], shader.inputs[name])
        tree.links.new(shader.outputs[0], _output(material))


def _indirect_images(material: Material) -> Iterator[tuple[str, Any]]:
    shader, output = _principled(material), _output(material)
    inputs = {name: shader.inputs[name] for name in COLOUR_INPUTS} if shader else {"Base Color": output}
    for name, socket in inputs.items():
        image = next(_image_nodes(socket), None)
        is_direct = image and socket.links[0].from_node == image and output.links[0].from_node == shader
        if image and not is_direct:
            yield name, image


def _output(material: Any) -> Any:
    """A material's Surface output socket, if it has nodes."""
    node = material.node_tree and material.node_tree.get_output_node("ALL")
    return node.inputs["Surface"] if node else None


def _principled(material: Material) -> Any:
    return next((node for node in _upstream(_output(material)) if node.type == "BSDF_PRINCIPLED"), None)


def _image_nodes(socket: Any) -> Iterator[Any]:
    return (node for node in _upstream(socket) if node.type == "TEX_IMAGE" and node.image)


def _upstream(socket: Any) -> list[Any]:
    """The nodes that feed it, the nearest first."""
    found = [link.from_node for link in socket.links] if socket else []
    for node in found:
        found += [link.from_node for it in node.inputs for link in it.links if link.from_node not in found]
    return found


def _content(image: Any) -> bytes:
    """An image's file contents. One that was painted on or generated is encoded as PNG."""
    if image.is_dirty or image.source == "GENERATED":
        pixels = np.empty(len(image.pixels), np.float32)
        image.pixels.foreach_get(pixels)
        copy: Any = bpy.data.images.new("Export", *image.size, alpha=image.depth not in (24, 96))
        try:
            if image.is_float and not image.colorspace_settings.is_data:  # These are linear, and PNG is not.
                colours = pixels.reshape(-1, 4)[:, :3].clip(0, 1)
                curved = 1.055 * colours ** (1 / 2.4) - 0.055
                pixels.reshape(-1, 4)[:, :3] = np.where(colours < 0.0031308, 12.92 * colours, curved)
            copy.pixels.foreach_set(pixels)
            copy.pack()
            return bytes(copy.packed_file.data)
        finally:
            bpy.data.images.remove(copy)
    if image.packed_file:
        return bytes(image.packed_file.data)
    with suppress(OSError):
        return _path_of(image).read_bytes()
    return b""


def _path_of(image: Image) -> Path:
    return Path(bpy.path.abspath(image.filepath, library=image.library))
