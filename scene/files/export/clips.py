"""Exports clips as they play.

Blender's exporters write a character that stands still, and the takes are added to that file. Their own
baking would take one clip only, lose keys between frames, and misplace bones under uneven scale.
"""

from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object

from ....formats import gltf_editing
from ....formats.animation_files import FileType, UpAxis, file_type, texture_folder
from ....formats.clip_sizes import ClipSize
from ....formats.takes import AnimationTake, Credit
from ....formats.whole_files import whole_file
from ....solvers.animation.node_tree import MAX_SHEAR, NodeTree, deforming_tree
from ....solvers.animation.up_axis import TO_FILE_AXES
from ....solvers.errors import RigError
from ....solvers.maths.vectors import Floats
from ...clip.clips import true_rate
from ...clip.reading import read_motion
from ...context import current_scene, fps_settings, go_to, kept_selection, scene_fps, scene_unit, temporarily
from ...fcurves.curves import Curves, bone_of
from ...fcurves.frames import frame_step
from ...fcurves.nla import played_frames
from ...memory import check_room
from ...results.nla_clips import as_it_plays
from ...rig.armature import armature_of, read_skeleton
from ..file_operators import exporter, run_file_operator
from ..playback import Bindings, Values, kept_animation, play, shape_keys
from . import fbx_takes
from .layout import ExportLayout, node_tag
from .proxies import Proxies, add_bare_skeleton
from .sampling import Parents, Sampled, Trees, find_parents, sample, skinning_rig
from .textures import images_of, is_missing, read_textures

CENTIMETRE = 0.01


@dataclass(frozen=True, eq=False)
class ExportClip:
    """A clip, and the file that it goes into. Without `bindings`, it is what plays now.

    Its `frames` are by default all that the first armature plays, at the `rate` that they are shown.
    """

    name: str
    path: Path
    bindings: Bindings | None = None
    frames: Floats | None = None
    rate: float | None = None


@dataclass(frozen=True)
class ExportSettings:
    """Export options. With a `unit`, in metres, the armature's scale is applied and the file is in that unit.

    `skips_armature` names the armature's node so that Unreal makes no bone of it, if it has no part to play.
    A `round_trip` rewrites an imported file: its objects rest at their unkeyed transforms, and a take has
    only the channels that it needs. The `hidden` objects are marked so.
    """

    up: UpAxis = "Y"
    deforming_only: bool = False
    true_time: bool = False
    unit: float | None = None
    skips_armature: bool = False
    round_trip: bool = False
    credit: Credit = field(default_factory=Credit)
    hidden: Collection[Object] = ()


class Written(NamedTuple):
    """What an export wrote: each clip's frame count and rate, and any warnings."""

    frames: list[int]
    rates: list[float]
    warnings: list[str]


def export_clips(
    objects: Sequence[Object],
    clips: Sequence[ExportClip],
    settings: ExportSettings,
    unkeyed: Values | None = None,
) -> Written:
    """Exports clips to files of one type, all or nothing. The first object is the main armature.

    Clips with bindings need the `unkeyed` values of all that any of them, or the scene, animates.
    """
    kind, written = file_type(clips[0].path), Written([], [], [])
    rigs = [obj for obj in objects if obj.type == "ARMATURE" and armature_of(obj).bones]
    trees = {rig: _tree_of(rig, settings) for rig in rigs}
    with ExitStack() as cleanup:
        paths = dict.fromkeys(clip.path for clip in clips)
        drafts = {path: cleanup.enter_context(whole_file(path)) for path in paths}
        cleanup.callback(go_to, current_scene().frame_float)
        cleanup.enter_context(kept_selection())
        cleanup.enter_context(kept_animation(unkeyed or ()))
        played = cleanup.enter_context(closing(_played(objects[0], clips, settings, unkeyed or {}, written)))
        if kind is FileType.BVH:
            for clip, frames, rate in played:
                _write_bvh(objects[0], trees[objects[0]], frames, rate, settings.up, drafts[clip.path])
            return written

        parents = find_parents([obj for obj in objects if obj in trees or obj.type != "ARMATURE"], trees)
        samples = [sample(parents, trees, frames) for _, frames, _ in played]
        if settings.round_trip:
            play({}, unkeyed or {})  # So that the layout finds the objects at rest.
        layout = _layout(parents, trees, samples, kind, settings)
        takes = list(_takes(layout, clips, samples, settings, written))
        proxies = Proxies(layout, cleanup)
        proxies.add()
        roots = [node for node in layout.trees[objects[0]].nodes if node.parent < 0]
        if settings.skips_armature and len(roots) == 1 and objects[0] not in layout.moving(samples):
            proxies.rename(objects[0], "Armature")
        for path, draft in drafts.items():
            own = [take for clip, take in zip(clips, takes, strict=True) if clip.path == path]
            _write_character(draft, own, proxies, settings)
        if missing := [f'"{it.name}"' for it in images_of(proxies.materials()) if is_missing(it)]:
            written.warnings.append(f"No file was found for the textures {', '.join(missing)}")
    return written


def _tree_of(rig: Object, settings: ExportSettings) -> NodeTree:
    skeleton = read_skeleton(rig)
    if not settings.deforming_only:
        return NodeTree.of(skeleton)
    if not (deforming := _deforming(rig, skeleton.names)):
        raise RigError(f'"{rig.name}" has no deforming bones: export all bones, or turn Deform on for some')
    return deforming_tree(skeleton, deforming)


def _deforming(rig: Object, names: Sequence[str]) -> set[int]:
    return {bone for bone, name in enumerate(names) if armature_of(rig).bones[name].use_deform}


def _played(
    rig: Object, clips: Sequence[ExportClip], settings: ExportSettings, unkeyed: Values, written: Written
) -> Generator[tuple[ExportClip, Floats, float], None, None]:
    """Plays each clip in turn, and yields it with its frames and rate."""
    for clip in clips:
        with kept_animation(unkeyed):
            if clip.bindings is not None:
                play(clip.bindings, unkeyed)
            frames = played_frames(rig) if clip.frames is None else clip.frames
            size = ClipSize(len(frames), len(armature_of(rig).bones))
            check_room(f"export {file_type(clip.path).value}", clip.name, size)
            rate = clip.rate or (_true_rate(rig) if settings.true_time else scene_fps() / frame_step(frames))
            written.frames.append(len(frames))
            written.rates.append(rate)
            yield clip, frames, rate


def _true_rate(rig: Object) -> float:
    with as_it_plays(rig):
        return true_rate(rig)


def _layout(
    parents: Parents, trees: Trees, samples: Sequence[Sampled], kind: FileType, settings: ExportSettings
) -> ExportLayout:
    """The file's node layout and unit. In FBX, a character in centimetres stays in them."""
    still = sample(parents, trees, np.zeros(1)) if settings.round_trip else samples[0]
    trees, is_fbx, top = dict(trees), kind is FileType.FBX, next(iter(parents))
    # A game needs one skeleton for all its clips, and without a skin no shear shows.
    skinned = {rig for obj in parents if (rig := skinning_rig(obj, trees))}
    for rig in () if settings.deforming_only else skinned:
        source = trees[rig].source
        wanted = {it for bone in _deforming(rig, source.names) for it in source.ancestry(bone)}
        trees[rig] = trees[rig].unstretched([it.poses[rig] for it in samples], wanted)
    while parent := parents[top]:
        top = parent.obj
    size = float(np.cbrt(np.abs(still.tracks[top].scales[0].prod()))) or 1.0
    is_in_centimetres = is_fbx and abs(size * scene_unit() / CENTIMETRE - 1) < 1e-3
    unit = (settings.unit or (CENTIMETRE if is_in_centimetres else 1)) if is_fbx else 1
    applied = size if settings.unit or is_in_centimetres else 1
    scale, up = applied * scene_unit() / unit, settings.up if is_fbx else "Y"
    return ExportLayout(parents, trees, still, is_fbx, up, scale, 1 / applied, unit)


def _takes(
    layout: ExportLayout,
    clips: Sequence[ExportClip],
    samples: Sequence[Sampled],
    settings: ExportSettings,
    written: Written,
) -> Iterator[AnimationTake]:
    """Builds the takes. What moves in one clip is keyed in all, so that none inherits another's pose."""
    moving, morphing, keyed = layout.moving(samples), layout.morphing(samples), None
    is_skinned = any(skinning_rig(obj, layout.trees) for obj in layout.parents)
    for clip, sampled, frames, rate in zip(clips, samples, written.frames, written.rates, strict=True):
        if settings.round_trip and (bindings := clip.bindings) is not None:
            moving = layout.moving([sampled])
            morphing = layout.morphing([sampled])
            morphing |= {it for it in sampled.weights if shape_keys(it) in bindings}
            curves = {rig: Curves(rig, *bindings[rig]) if rig in bindings else () for rig in layout.trees}
            keyed = {rig: {bone_of(it.data_path) for it in own} for rig, own in curves.items()}
        take, shear = layout.take(clip.name, frames, rate, sampled, moving, morphing, keyed)
        if shear > 2 * MAX_SHEAR and is_skinned and settings.deforming_only:
            written.warnings.append(
                f'In "{clip.name}" uneven stretch shears the skin by up to {shear:.0%}: '
                "export all bones to keep its shape"
            )
        yield take


def _write_character(
    draft: Path, takes: Sequence[AnimationTake], proxies: Proxies, settings: ExportSettings
) -> None:
    layout = proxies.layout
    if not layout.is_fbx:
        _run_exporter(
            draft,
            export_format="GLB" if file_type(draft) is FileType.GLB else "GLTF_SEPARATE",
            export_texture_dir=texture_folder(draft),
            export_animations=False,
            use_selection=True,
            use_active_scene=True,
            export_extras=True,
            export_all_influences=True,
            export_cameras=True,
            export_lights=True,
        )
        gltf_editing.add_takes(draft, takes, settings.credit)
        return
    scene, clock = current_scene(), fps_settings(max(take.rate for take in takes))
    with temporarily(scene.render, **clock), temporarily(scene.unit_settings, scale_length=1):
        _run_exporter(
            draft,
            axis_up=settings.up,
            axis_forward="-Z" if settings.up == "Y" else "Y",
            apply_scale_options="FBX_SCALE_ALL",  # Into the file's unit, and not onto its nodes.
            global_scale=layout.unit,
            mesh_smooth_type="FACE",
            path_mode="STRIP",
            use_selection=True,
            use_custom_props=True,
            bake_anim=False,
            add_leaf_bones=False,
            use_mesh_modifiers=False,
        )
    hidden = [node_tag(index) for index, obj in enumerate(layout.parents) if obj in settings.hidden]
    fbx_takes.add_takes(draft, takes, settings.credit, read_textures(images_of(proxies.materials())), hidden)


def _write_bvh(rig: Object, tree: NodeTree, frames: Floats, rate: float, up: UpAxis, draft: Path) -> None:
    motion, scene = read_motion(rig, tree.source, frames, rate), current_scene()
    with ExitStack() as cleanup:
        cleanup.enter_context(temporarily(scene.render, **fps_settings(rate)))
        translates = add_bare_skeleton(rig, tree, motion, scene_unit() * TO_FILE_AXES[up], cleanup)
        _run_exporter(draft, frame_start=0, frame_end=len(motion) - 1, root_transform_only=not translates)


def _run_exporter(draft: Path, **settings: Any) -> None:
    failure = f'The exporter failed on "{draft.name}": check the free space, or try another type'
    run_file_operator(exporter(file_type(draft)), draft, failure, **settings)
