"""Characters to export, and what comes back of them."""

import bpy
import numpy as np
from scipy.spatial import KDTree

from support import stage
from support.characters import add_skin, add_walker, shown_vertices
from surefoot.solvers.sample_walk import Gait

BRIEF = Gait(seconds=0.6, rate=30, turn=0.6)
ENDINGS = [".fbx", ".glb"]


def add_hero(gait=BRIEF, add=add_walker):
    """A walking armature and its skin, in a scene at 30 fps."""
    bpy.context.scene.render.fps = 30
    rig = add(gait)
    return rig, add_skin(rig)


def add_shape_key(skin, name="Smile", keys=()):
    """`keys` are pairs of a frame and a value."""
    if not skin.data.shape_keys:
        skin.shape_key_add(name="Basis")
    key = skin.shape_key_add(name=name, from_mix=False)
    for point in key.data[:6]:
        point.co.x += 0.3
    for frame, value in keys:
        key.value = value
        key.keyframe_insert("value", frame=frame)
    return key


def add_prop(name, parent=None, bone=""):
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata([(0, 0, 0), (0.1, 0, 0), (0, 0.2, 0.3)], [], [(0, 1, 2)])
    prop = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(prop)
    prop.parent, prop.parent_type, prop.parent_bone = parent, "BONE" if bone else "OBJECT", bone
    return prop


def add_material(obj, image, tinted=False):
    material = bpy.data.materials.new(image.name)
    material.use_nodes = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    (source := nodes.new("ShaderNodeTexImage")).image = image
    colour = source.outputs["Color"]
    if tinted:
        (mix := nodes.new("ShaderNodeMix")).data_type, mix.blend_type = "RGBA", "MULTIPLY"
        links.new(colour, mix.inputs[6])
        colour = mix.outputs[2]
    links.new(colour, nodes["Principled BSDF"].inputs["Base Color"])
    obj.data.uv_layers.new()
    obj.data.materials.append(material)


def export(rig, path, **settings):
    """It must leave the scene as it was."""
    stage.activate(rig)
    before = stage.snapshot(), [it.name for it in (*bpy.data.meshes, *bpy.data.materials, *bpy.data.images)]
    assert bpy.ops.surefoot.export(filepath=str(path), **settings) == {"FINISHED"}
    assert before == (
        stage.snapshot(),
        [it.name for it in (*bpy.data.meshes, *bpy.data.materials, *bpy.data.images)],
    )


def import_again(path):
    """By Blender's own importer. Returns the armature."""
    stage.new_scene(30)
    rig = stage.import_file(path)
    if skin := bpy.data.objects.get("Skin.001"):  # That of glTF splits a node whose shape keys are animated.
        bpy.data.objects.remove(bpy.data.objects["Skin"])
        skin.name = "Skin"
    return rig


def surfaces(names, frames):
    """(frames, vertices, 3): all that these meshes show."""
    return np.concatenate([shown_vertices(bpy.data.objects[name], frames) for name in names], axis=1)


def surface_gap(first, second):
    """The farthest that a vertex of one is from those of the other. Files split and reorder vertices."""
    pairs = [*zip(first, second, strict=True), *zip(second, first, strict=True)]
    return max(KDTree(one).query(other)[0].max() for one, other in pairs)


def assert_shown_as_in_scene(rig, path, names=("Skin",), frames=None, unit=1, **settings):
    """Returns the armature that came back."""
    frames = stage.key_frames(rig) if frames is None else frames
    wanted = unit * surfaces(names, frames[::4])
    export(rig, path, **settings)
    rig = import_again(path)
    assert len(stage.key_frames(rig)) == len(frames)
    assert surface_gap(surfaces(names, stage.key_frames(rig)[::4]), wanted) < 5e-4
    return rig
