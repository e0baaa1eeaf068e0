"""Compensates for a stretchy IK's changes to a limb's bone lengths, in armature space."""

from collections.abc import Mapping

import numpy as np

from ...maths.vectors import Floats, length, reject, scaled, unit
from .following import BoneTransforms
from .rig import ControlRig, IkLimb, Shrinkage

MIN_GROWTH = 2e-4  # A share of a limb's length. Less is rounding, and no reason to key a scale.


def control_scales(
    rig: ControlRig,
    now: BoneTransforms,
    limbs: Mapping[IkLimb, list[Floats]],
    shrinkage: Mapping[IkLimb, Shrinkage],
) -> Floats:
    """Scales (frames, bones, 3) in which each limb's first FK and IK controls give it its length.

    `limbs` has the paths (frames, 3) of each one's three joints.
    """
    scales, index = now.motion.scales.copy("F"), now.motion.skeleton.index
    # A bone's FK control comes before its IK control.
    fk_controls = {turned[0]: control for control, turned in reversed(list(rig.rotation_controls.items()))}
    for ik, (reaches, factors, _) in shrinkage.items():
        joints, chain = limbs[ik], [fk_controls[name] for name in ik.limb.bones]
        size, rest = _length(joints), _length(list(rig.body.rest_heads[ik.limb.joints(rig.body)]))
        shrunk = np.interp(length(joints[2] - joints[0]) / size, reaches, factors)
        unscaled = rest * now.size(now.parent(ik.upper) or rig.root)
        scales[:, index(ik.upper)] = (size / (unscaled * shrunk))[:, None]
        growth = size / _length([now.head(name) for name in chain])
        if np.abs(growth - 1).max() > MIN_GROWTH:
            scales[:, index(chain[0])] *= growth[:, None]
    return scales


def knee_error(joints: list[Floats], shrinkage: Shrinkage) -> Floats:
    """The IK's knee position error (frames, 3), from shrinking one bone more than the other."""
    hip, knee, ankle = joints
    size, span, line = _length(joints), length(ankle - hip), unit(ankle - hip)
    thigh = size * np.interp(span / size, shrinkage.reaches, shrinkage.upper_shares)
    along = (span**2 + thigh**2 - (size - thigh) ** 2) / (2 * span)
    out = np.sqrt(np.maximum(thigh**2 - along**2, 0))
    return hip + scaled(line, along) + scaled(unit(reject(knee - hip, line)), out) - knee


def _length(joints: list[Floats]) -> Floats:
    return np.asarray(length(np.diff(joints, axis=0)).sum(axis=0))
