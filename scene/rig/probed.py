"""Poses any rig's body through the controls that probing finds, and keys those."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import FCurve, Object, PoseBone

from ...solvers.animation import Motion, forward_kinematics, rotation_of
from ...solvers.character.grafts import own_motion
from ...solvers.errors import RigError
from ...solvers.ik import controls as solver
from ...solvers.ik.controls import Channels, ControlRig, Evaluated, Rank, RigModel, Transforms, Wiring
from ...solvers.maths import rotations
from ...solvers.maths.vectors import Floats
from ..clip.rekeying import write_change
from ..clip.writing import key_motion
from ..fcurves.channels import playing_transforms
from ..fcurves.curves import assigned_curves, bone_of, get_points
from ..results.empties import key_empty
from . import misses
from .sandbox import Sandbox, sandbox
from .wiring import Part, read_wiring, sliders

FRAMES_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Posed:
    """The channels of a rig's `controls`, `before` and `after` they were fitted, with one pose per frame."""

    rig: ControlRig
    controls: list[Part]
    before: Channels
    after: Channels

    def bones(self, channels: Channels) -> Motion:
        """The motion of those controls that are bones. Their ancestors rest."""
        columns = {it.name: column for column, it in enumerate(self.controls) if isinstance(it, PoseBone)}
        skeleton = self.rig.skeleton.only(map(self.rig.skeleton.index, columns))
        rest = Motion.at_rest(skeleton, len(channels.locations), 1)
        whole = Channels(*(np.array(it, order="F") for it in (rest.locations, rest.rotations, rest.scales)))
        for values, own in zip(whole, channels, strict=True):
            values[:, [skeleton.index(name) for name in columns]] = own[:, list(columns.values())]
        return replace(rest, locations=whole.locations, rotations=whole.rotations, scales=whole.scales)

    def key_empties(self, obj: Object, frames: Floats, every: Floats | None = None) -> None:
        for column, part in enumerate(self.controls):
            old, new = ([values[:, column] for values in it[:2]] for it in (self.before, self.after))
            if isinstance(part, Object) and (every is None or not all(map(np.array_equal, old, new))):
                key_empty(obj, part, new[0], new[1], frames, every)


def posed_anew(
    obj: Object, rig: ControlRig, body: Motion, frames: Floats, keeps_curves: bool = False
) -> Posed:
    """Fits the controls to a body from the rest pose. It includes the others that could move the body.

    With `keeps_curves`, switches are as the assigned action has them.
    """
    body = own_motion(body)
    with _probed(obj, rig, body, None, keeps_curves) as (box, model, parts, _):
        keyed, nodes = _keyed_bones(obj)[0], model.wiring.nodes
        idle = [
            it
            for it in solver.moving_any(model.responses, model.drives.bones)
            if isinstance(parts[it], PoseBone) and (nodes[it].rank < Rank.HIDDEN or nodes[it].name in keyed)
        ]
        start = model.responses.channels.copies([0] * len(frames))
        is_still = not keeps_curves and not any(isinstance(it, Object) for it in parts)
        return _fitted(
            box, rig, model, parts, sorted({*model.drives.controls, *idle}), start, body, frames, is_still
        )


def key_posed(obj: Object, posed: Posed, frames: Floats) -> None:
    """Replaces the controls' keys in the assigned action."""
    key_motion(
        obj, posed.bones(posed.after), frames, [it.name for it in posed.controls if isinstance(it, PoseBone)]
    )
    posed.key_empties(obj, frames)


def rekey_body(obj: Object, rig: ControlRig, body: Motion, frames: Floats, every: Floats) -> list[FCurve]:
    """Changes the keys so that the body takes this motion at `frames`, a subset of the clip's `every`."""
    body = own_motion(body)
    with _probed(obj, rig, body, frames, keeps_curves=True) as (box, model, parts, start):
        posed = _fitted(box, rig, model, parts, model.drives.controls, start, body, frames, is_still=False)
    posed.key_empties(obj, frames, every)
    return write_change(obj, posed.bones(posed.before), posed.bones(posed.after), frames, every)


def driven_by_controls(obj: Object, rig: ControlRig, bones: Collection[str]) -> dict[str, tuple[str, bool]]:
    """Maps the controls of these bones and their ancestors to the bone that each places or turns.

    With each goes whether it turns that bone.
    """
    body = Motion.at_rest(rig.body.only(map(rig.body.index, bones)), 1, 1)
    with _probed(obj, rig, body, None, keeps_curves=False) as (_, model, _, _):
        drives, names = model.drives, [node.name for node in model.wiring.nodes]
    found = {it.control: (it.bone, False) for it in drives.moves.values()}
    for chain in drives.chains:
        found |= {node: (bone, True) for node, bone in zip(chain.reach.chain, chain.bones, strict=True)}
        movers = (it.control for it in drives.moves.values() if it.watched == chain.reach.target)
        found |= dict.fromkeys(movers, (chain.bones[-1] if chain.end is None else chain.end, False))
    found |= {it.control: (it.bone, True) for it in drives.turns.values()}
    return {names[control]: (names[bone], turns) for control, (bone, turns) in found.items()}


@contextmanager
def _probed(
    obj: Object, rig: ControlRig, body: Motion, played: Floats | None, keeps_curves: bool
) -> Iterator[tuple[Sandbox, RigModel, list[Part], Channels]]:
    """Probes the rig at rest. Also yields the channels at the `played` frames, or else the present ones."""
    wiring, parts = read_wiring(obj, body.skeleton.names)
    _check_cycles(wiring, rig, body.skeleton.names)
    with sandbox(obj, parts) as box:
        start = box.present() if played is None else box.play(played)
        rest = _at_rest(obj, wiring, parts, start, body.skeleton.names)
        box.take_over(keeps_curves)
        now = float(box.frame if played is None else played[0])

        def evaluate(channels: Channels) -> Evaluated:
            return box.evaluate(channels, np.full(len(channels.locations), now))

        with box.without_limits():
            responses = solver.probe(wiring, rest, solver.candidates(wiring), evaluate, rig.body.radius)
        model = RigModel(
            wiring, responses, solver.find_drives(wiring, responses, body.skeleton, rig.character)
        )
        yield box, model, parts, start


def size_at_rest(obj: Object, rig: ControlRig) -> float:
    """The scale that its root controls give a rig's body, once the others rest."""
    names = [rig.body.names[0], *(leg.lower for leg in rig.character.legs)]
    wiring, parts = read_wiring(obj, names)
    with sandbox(obj, parts) as box:
        rest = _at_rest(obj, wiring, parts, box.present(), names)
        box.take_over(keeps_curves=False)
        return float(np.cbrt(np.linalg.det(box.evaluate(rest, np.array([box.frame])).axes[0, 0])))


def _at_rest(
    obj: Object, wiring: Wiring, parts: list[Part], posed: Channels, bones: Collection[str]
) -> Channels:
    """The controls at rest. One that carries all `bones` keeps an even scale: the rig's size."""
    rest, kept, (keyed, stretched) = posed.copies([0]), sliders(obj), _keyed_bones(obj)
    carries_all = wiring.effects()[:, [wiring.index(name) for name in bones]].all(axis=1)
    for index, (node, part) in enumerate(zip(wiring.nodes, parts, strict=True)):
        # A pose without keys on a hidden bone or a slider is part of how the rig is set up.
        is_control, is_keyed = node.rank < Rank.HIDDEN and part not in kept, part.name in keyed
        if isinstance(part, PoseBone) and (is_control or is_keyed):
            scale = rest.scales[0, index]
            if part.name in stretched or not (carries_all[index] and np.allclose(scale, scale[0], 1e-3)):
                scale[:] = 1
            rest.locations[0, index] *= ~node.free_location & (not is_keyed)
            if is_keyed or node.free_rotation.any():
                rest.rotations[0, index] = rotations.IDENTITY
    return rest


def _keyed_bones(obj: Object) -> tuple[set[str], set[str]]:
    """The bones that the assigned action keys, and those whose scale it animates."""
    curves = playing_transforms(assigned_curves(obj) or ())
    scaling = (it for it in curves if it.data_path.endswith("scale") and np.ptp(get_points(it)[:, 1]) > 1e-4)
    return {bone_of(it.data_path) for it in curves}, {bone_of(it.data_path) for it in scaling}


def _fitted(
    box: Sandbox,
    rig: ControlRig,
    model: RigModel,
    parts: list[Part],
    controls: list[int],
    start: Channels,
    body: Motion,
    frames: Floats,
    is_still: bool,
) -> Posed:
    """Fits the controls and reports their misses. If the rig `is_still`, all frames start in one pose."""
    nodes = [model.wiring.index(name) for name in body.skeleton.names]

    def fit(span: range) -> list[Floats]:
        """The controls' channels, and the body's transforms at the start, as wanted and as shown."""
        times, channels = frames[span], start.copies(span)
        shown = box.evaluate(channels.copies([0]), times[:1]) if is_still else box.evaluate(channels, times)
        shown = shown.copies([0] * len(span)) if is_still else shown
        wanted = in_armature(body[span.start : span.stop])
        goals = {node: Transforms(*(it[:, bone] for it in wanted)) for bone, node in enumerate(nodes)}
        channels, got = solver.fit_controls(
            model, channels, shown, goals, lambda it, at: box.evaluate(it, times[at])
        )
        old, new = ([it.rotations[:, nodes], it.heads[:, nodes]] for it in (shown, got))
        return [*(values[:, controls] for values in channels), *old, *wanted, *new]

    spans = (
        range(len(frames))[first : first + FRAMES_AT_ONCE] for first in range(0, len(frames), FRAMES_AT_ONCE)
    )
    whole = [np.concatenate(parts) for parts in zip(*map(fit, spans), strict=True)]
    poses = Transforms(*whole[3:5]), Transforms(*whole[5:7]), Transforms(*whole[7:])
    judged = [model.wiring.nodes[bone].name for bone in model.drives.bones]
    misses.report(box.name, solver.find_misses(body.skeleton, rig.character, poses, frames, judged))
    before = Channels(*(values[:, controls] for values in start))
    return Posed(rig, [parts[it] for it in controls], before, Channels(*whole[:3]))


def _check_cycles(wiring: Wiring, rig: ControlRig, bones: Collection[str]) -> None:
    """Raises if a cycle moves the legs. Its pose would depend on the frame that was shown before."""
    legs = [name for leg in rig.character.legs for name in leg.bones if name in bones]
    if cycle := wiring.cycle_behind(map(wiring.index, legs)):
        raise RigError(misses.about_cycle(cycle))
    if cycle := wiring.cycle_behind(map(wiring.index, bones)):
        misses.note(misses.about_cycle(cycle))


def in_armature(motion: Motion) -> Transforms:
    """A motion's bones in armature space, with (frames, bones) first."""
    pose = forward_kinematics(replace(motion, placement=np.broadcast_to(np.eye(4), motion.placement.shape)))
    return Transforms(rotation_of(pose.axes), pose.heads)
