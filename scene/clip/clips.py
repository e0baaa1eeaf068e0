"""Reads and writes the `Clip` that leg jobs work on: frames, character, motion and capture rate."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bpy.types import FCurve, Object

from ...solvers.animation import Limb, Motion, Skeleton, at_rate
from ...solvers.animation.capture_rate import RateGuess, guess_rate
from ...solvers.character import Character
from ...solvers.contacts.points import ContactSite, near_the_ground
from ...solvers.contacts.soles import MIN_FRAMES
from ...solvers.errors import ClipError
from ...solvers.ik.controls import ControlRig, Mechanism
from ...solvers.maths.vectors import Floats
from ..context import scene_fps, without_number
from ..fcurves.channels import check_numbers
from ..fcurves.contact_curves import has_property
from ..fcurves.curves import Curves, FixedCurves
from ..fcurves.frames import frame_step, sample_frames
from ..results.results import with_sources
from ..rig.character import read_rigged
from ..rig.contact_points import read_sites
from ..rig.controls import check_controls_rule, limb_bones, read_controlled, write_body, write_limbs
from ..rig.influences import check_keys_rule
from ..rig.skins import check_legs_move_skin
from ..rig.snapshots import Setup
from ..stored import record_of
from .reading import read_keyed_motion, read_motion
from .rekeying import rekey_motion, write_change

MIN_RATE = 5.0  # Hz. Below this a step falls between two frames.
FACTORY_FPS = 24
MIN_PROBES, MAX_SKIPPED = 200, 6  # Frames, in the search for hands and knees near the ground.


class Controls(NamedTuple):
    """A control rig's body and mechanism. `body` has every limb, since IK hands do not follow the pelvis."""

    body: Motion
    mechanism: Mechanism | ControlRig

    @property
    def rig(self) -> ControlRig:
        return self.mechanism.rig if isinstance(self.mechanism, Mechanism) else self.mechanism


@dataclass(frozen=True, eq=False)
class Clip:
    """The motion of the legs and their ancestors, with one pose for each of `frames`.

    `played_rate` is how many of those the scene shows in a second. Unless `rate_is_known`, from the file, the
    user or the steps, the motion's rate is only the best guess. A control rig's `motion` is that of its body
    skeleton, and it has `controls`. If it was read with contact points (`sites`) or other bones, it includes
    their bones.
    """

    frames: Floats
    character: Character
    motion: Motion
    played_rate: float
    rate_is_known: bool
    controls: Controls | None = None
    sites: Sequence[ContactSite] = ()
    curves: Curves | None = None  # The curves that it was read from, if still valid.

    @property
    def legs(self) -> tuple[Limb, ...]:
        return self.character.legs

    def own_keys(self, obj: Object, skeleton: Skeleton | None = None) -> Motion:
        """The keyed motion of all bones, or of `skeleton`, before constraints: the input for rekeying."""
        setup = replace(Setup.of(obj), skeleton=skeleton) if skeleton else Setup.of(obj)
        return read_keyed_motion(setup, Curves(obj), self.frames, self.motion.rate, self.motion.placement)


def read_clip(
    obj: Object,
    stated_rate: float = 0,
    to_rekey: bool = False,
    frames: Floats | None = None,
    with_sites: bool = False,
    with_bones: Collection[str] = (),
    curves: FixedCurves | None = None,
) -> Clip:
    """Reads the assigned action, on its own frames or these. At a `stated_rate` of 0 the rate is estimated.

    With `to_rekey`, a rig on which new keys would not show is refused, before any slow reading. That check
    skips `with_bones`, which are read besides the legs. `curves` that were read already save time.
    """
    curves = FixedCurves(obj) if curves is None else curves
    own_frames = clip_frames(curves)
    frames = own_frames if frames is None else frames
    check_stated_rate(stated_rate)
    rig, skeleton, character = read_rigged(obj)
    legs = character.legs
    played_rate, controls = scene_fps() / frame_step(frames), None
    sites = read_sites(obj, skeleton, character, by_controls=rig is not None) if with_sites else []
    others = [skeleton.index(name) for name in with_bones]
    if rig:
        if to_rekey:
            check_controls_rule(obj, rig, limb_bones(rig))
        bones = [*map(skeleton.index, limb_bones(rig)), *_bones(skeleton, legs, sites), *others]
        controls = Controls(*read_controlled(obj, rig, skeleton.only(bones), frames, played_rate))
        motion = controls.body
    else:
        if to_rekey:
            check_keys_rule(obj, skeleton.only(_bones(skeleton, legs, sites)).names)
            check_legs_move_skin(obj, skeleton, legs)
        skeleton = skeleton.only([*_bones(skeleton, legs, sites), *others])
        motion = read_motion(obj, skeleton, frames, played_rate, curves)
    sites = _in_use(obj, motion, legs, sites)
    bones = [*_bones(motion.skeleton, legs, sites), *map(motion.skeleton.index, with_bones)]
    if len(motion.skeleton.only(bones)) < len(motion.skeleton):
        motion = motion.only(bones)
    rate, is_known = capture_rate_of(obj, stated_rate, motion, legs)
    return Clip(frames, character, at_rate(motion, rate), played_rate, is_known, controls, sites, curves)


def capture_rate_of(obj: Object, stated: float, played: Motion, legs: Sequence[Limb]) -> RateGuess:
    """The `stated` capture rate or, if that is 0, an estimate from the assigned action's steps."""
    if stated:
        return RateGuess(stated, True)
    return guess_rate(played, legs, rate_was_dropped(obj.name, Curves(obj)))


def rate_was_dropped(armature: str, curves: Curves) -> bool:
    """Whether Blender's BVH importer made the clip, in a scene whose rate nobody has chosen.

    It names the action after the object, and keys Euler angles on every frame, whatever the file's rate.
    """
    sources = with_sources(curves.action)
    was_resampled = any(record_of(action).source_keys not in (0, 1) for action in sources)
    is_of_bvh = len({without_number(name) for name in (armature, sources[-1].name)}) == 1
    is_of_bvh &= any(curve.data_path.endswith("rotation_euler") for curve in curves)
    return is_of_bvh and not was_resampled and scene_fps() == FACTORY_FPS


def true_rate(obj: Object) -> float:
    """The assigned action's capture rate, as stated or else as estimated."""
    return float(record_of(Curves(obj).action).capture_rate or read_clip(obj).motion.rate)


def _bones(skeleton: Skeleton, legs: Sequence[Limb], sites: Sequence[ContactSite]) -> list[int]:
    names = [*(leg.bones[-1] for leg in legs), *(name for site in sites for name in site.bones)]
    return [skeleton.index(name) for name in names]


def _in_use(obj: Object, motion: Motion, legs: Sequence[Limb], sites: list[ContactSite]) -> list[ContactSite]:
    """Filters contact points to those in use, so that most clips need not process their arms."""
    if not sites:
        return sites
    low = near_the_ground(motion[:: min(len(motion) // MIN_PROBES + 1, MAX_SKIPPED)], legs, sites)
    return [site for site in sites if site.is_own or site in low or has_property(obj, site.point)]


def write_clip(
    obj: Object,
    clip: Clip,
    motion: Motion,
    span: range | None = None,
    whole_body: bool = False,
    every: Floats | None = None,
) -> list[FCurve]:
    """Keys what a job has made of the clip's motion in `span`, and returns the curves that changed.

    With `whole_body`, a control rig's trunk is keyed too, and the clip may cover only part of `every`.
    """
    frames, every = clip.frames, clip.frames if every is None else every
    if clip.controls:
        body, mechanism = clip.controls
        if whole_body:
            return write_body(obj, mechanism, body, motion, frames, every)
        limbs = replace(body.including(motion), placement=body.placement)
        return write_limbs(obj, mechanism, limbs, frames, span)
    if len(frames) < len(every):
        return write_change(obj, clip.motion, motion, frames, every)
    return rekey_motion(obj, clip.motion, motion, frames, clip.curves).written


def clip_frames(curves: Curves) -> Floats:
    """The frames to sample. Raises if the action is too short or has a non-finite key."""
    frames = sample_frames(curves)
    if len(frames) < MIN_FRAMES:
        raise ClipError(f'"{curves.action.name}" is too short: use a clip of {MIN_FRAMES} frames or more')
    check_numbers(curves)
    return frames


def check_stated_rate(rate: float) -> None:
    if 0 < rate < MIN_RATE:
        raise ClipError(f"A capture rate of {rate:g} Hz is too low: enter the real one, or 0 to estimate it")
