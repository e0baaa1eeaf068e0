"""A loop as an action that repeats, and keeps travelling, past its ends."""

from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import FCurve, Object

from ....solvers.animation import Motion
from ....solvers.database.rig import RootSpaceRig
from ....solvers.database.shots import SourceClip
from ....solvers.ik.controls import ControlRig
from ....solvers.jobs.graph.loop import Loop
from ....solvers.maths import rotations
from ....solvers.maths.vectors import Floats
from ...clip.reading import read_keyed_motion
from ...clip.writing import key_motion
from ...context import scene_fps
from ...fcurves.channels import playing_transforms
from ...fcurves.contact_curves import write_contacts
from ...fcurves.curves import Curves, bone_of
from ...fcurves.cycles import repeat_all
from ...fcurves.frames import frame_step
from ...fcurves.time_maps import TimeMap, is_stepped, rekey, values_of
from ...results.companions import Change
from ...results.empties import repeat_empties
from ...results.players import players_with, surroundings_of
from ...rig.character import body_of, read_rigged
from ...rig.controls import check_controls_rule, limb_bones, plan_keys, read_controlled
from ...rig.skins import followed_objects, read_skin
from ...rig.snapshots import Setup
from .clip_frames import ClipFrame
from .other_curves import Cue, write_other_curves
from .sources import Source, assigned_source, check_is_free, read_rig
from .stretches import Stretch, store_stretches


def read_to_loop(obj: Object) -> tuple[RootSpaceRig, Source, SourceClip, ControlRig | None]:
    """The armature and its assigned clip. A control rig, which comes last, is read as it plays."""
    controls, source = body_of(obj)[0], assigned_source(obj)
    if controls is None:
        rig = read_rig(obj)
        return rig, source, source.recording(rig), None
    controls, skeleton, character = read_rigged(obj)
    assert controls is not None
    names = {*limb_bones(controls), *character.roles.values(), *(leg.bones[-1] for leg in character.legs)}
    skeleton = skeleton.only(map(skeleton.index, names))
    check_controls_rule(obj, controls, skeleton.names)
    check_is_free(obj)
    shown = read_controlled(obj, controls, skeleton, source.frames, scene_fps() / frame_step(source.frames))[
        0
    ]
    rest = Motion.at_rest(skeleton, 1, scene_fps())
    pose = replace(rest, scales=shown.scales[:1], placement=np.array([obj.matrix_world], float))
    rig = RootSpaceRig.of(pose, character, read_skin(obj))
    return rig, source, source.recording(rig, shown), controls


def loop_change(obj: Object, loop: Loop, source: Source, controls: ControlRig | None) -> Change:
    """Cuts the same cycle from what is animated with the body, and closes it.

    The body's travel is straightened, so what moves on its own in the world cannot follow.
    """
    shown, frames = source.frames[loop.frames], _frames_of(loop, source)

    def close(_player: Any, curves: list[FCurve]) -> None:
        for curve in (it for it in curves if not it.is_empty):
            values = values_of(curve, shown)
            gap = values[-1] - values[0]
            if curve.data_path.endswith("rotation_euler"):  # Full revolutions are no gap.
                gap = (gap + np.pi) % (2 * np.pi) - np.pi
            is_flipped = curve.data_path.endswith("rotation_quaternion") and abs(gap) > 1
            if not (is_stepped(curve) or is_flipped):
                values = values - gap * np.linspace(0, 1, len(values))
            rekey(curve, frames, values, repeats=True)

    # A control rig's empties are keyed anew, with its bones.
    empties = [it for it in followed_objects(obj) if controls and it.type == "EMPTY"]
    around, players = surroundings_of(obj), [it for it in players_with(obj) if it not in empties]
    apart = [it for it in players if it in around or getattr(it, "type", "") == "ARMATURE"]
    time_map = TimeMap(frames + shown[0] - frames[0], frames, cuts=True, repeats=True)
    return Change([it for it in players if it not in apart], source.frames, time_map, close, apart)


def _frames_of(loop: Loop, source: Source) -> Floats:
    return np.asarray(source.frames[0] + frame_step(source.frames) * np.arange(len(loop.motion)))


def write_loop(obj: Object, loop: Loop, source: Source, controls: ControlRig | None, job: str) -> Floats:
    """Writes a loop into the assigned copy of the source, and returns its frames.

    It has the source's first frame and key spacing.
    """
    curves, shown = Curves(obj), source.frames[loop.frames]
    frames = _frames_of(loop, source)
    for curve in curves:
        curves.remove(curve)
    action = curves.action
    action.use_frame_range = False
    for marker in list(action.pose_markers):
        if shown[0] <= marker.frame <= shown.max():
            marker.frame -= round(shown[0] - frames[0])
        else:
            action.pose_markers.remove(marker)

    if controls:
        _key_other_bones(obj, source, shown, frames)
    else:
        key_motion(obj, loop.motion, frames)
    write_other_curves(obj, frames, [Cue(source.curves, np.arange(len(frames)), shown, np.ones(len(frames)))])
    if controls:
        plan_keys(obj, controls, loop.motion, frames, keeps_curves=True)()
        repeat_empties(action, loop.travels)
    write_contacts(obj, loop.contacts, frames, repeats=True)
    repeat_all(Curves(obj), loop.travels)
    start = ClipFrame(source.action, source.slot, False, shown[0])
    store_stretches(action, job, [Stretch(start, shown.max(), frames[0], frames[-1])])
    return frames


def _key_other_bones(obj: Object, source: Source, shown: Floats, frames: Floats) -> None:
    """Keys every bone that the source does, cut and closed. That stays on those that do not pose the body."""
    names = {bone_of(curve.data_path) for curve in playing_transforms(source.curves)}
    keyed = read_keyed_motion(
        Setup.of(obj).only(names), source.curves, shown, 1, np.tile(np.eye(4), (len(shown), 1, 1))
    )
    shares, ends = np.linspace(0, 1, len(shown))[:, None, None], keyed[np.array([0, -1])]
    gap = rotations.to_rotation_vector(rotations.difference(ends.rotations[1], ends.rotations[0]))
    closed = replace(
        keyed,
        locations=keyed.locations - shares * np.diff(ends.locations, axis=0),
        rotations=rotations.multiply(keyed.rotations, rotations.from_rotation_vector(shares * gap)),
        scales=keyed.scales - shares * np.diff(ends.scales, axis=0),
    )
    key_motion(obj, closed, frames, names)
