"""What must be known of a control rig to work back from its body to its controls."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ...animation.limb import Limb
from ...animation.motion import Motion
from ...animation.skeleton import Skeleton
from ...maths.vectors import Floats


class Linkage(Enum):
    CARRIED = auto()  # It moves and turns with the target.
    TURNED = auto()  # It turns with the target, and moves with its parent.
    AIMED = auto()  # Its Y axis points at the target.


class Link(NamedTuple):
    """A constraint by which one bone follows another in the world."""

    bone: str
    kind: Linkage
    target: str


class IkLimb(NamedTuple):
    """The IK controls of a limb of the body. `effector` is the bone that the IK reaches for.

    `tweak` moves the skin's knee or elbow. It is "" if there is none.
    """

    limb: Limb
    upper: str
    end: str
    effector: str
    pole: str
    tweak: str


class Shrinkage(NamedTuple):
    """By what `factors` the IK scales a limb when its ends are these shares of its length apart.

    The first bone then has the `upper_shares` of that length.
    """

    reaches: Floats
    factors: Floats
    upper_shares: Floats


@dataclass(frozen=True, eq=False)
class ControlRig:
    """`skeleton` is the whole armature, and `body` the plain one that it stands for.

    `joints` gives, for each bone of the body, the bone that the mechanism hangs other parts from.
    Each of the `turners` is a control that turns like the mean of some bones of the body.
    `torso` carries the `hips`, and `root`, which is a part of the body too, carries everything.
    """

    skeleton: Skeleton
    body: Skeleton
    joints: Mapping[str, str]
    turners: Mapping[str, tuple[str, ...]]
    limbs: tuple[IkLimb, ...]
    links: tuple[Link, ...]
    root: str
    torso: str
    hips: str

    def limbs_among(self, bones: Collection[str]) -> list[IkLimb]:
        return [ik for ik in self.limbs if ik.limb.end in bones]

    def controls_of(self, bones: Collection[str]) -> set[str]:
        """Those that pose these bones of the body."""
        turners = (control for control, turned in self.turners.items() if turned[0] in bones)
        iks = (control for ik in self.limbs_among(bones) for control in (ik.upper, ik.end, ik.pole, ik.tweak))
        return {self.root, self.torso, *turners, *filter(None, iks)}

    def mechanism_of(self, bones: Collection[str]) -> Skeleton:
        """Their controls, and all that those depend on."""
        effectors = (ik.effector for ik in self.limbs_among(bones))
        skeleton, names = None, {*self.controls_of(bones), *effectors, self.joints[self.hips]}
        while skeleton is None or not names.issubset(skeleton.names):
            skeleton = self.skeleton.only(map(self.skeleton.index, names))
            names |= {link.target for link in self.links if link.bone in skeleton.names}
        return skeleton


@dataclass(frozen=True, eq=False)
class Mechanism:
    """A rig as it is: the channels of `motion` stand in for constraints. `weights` is (frames, links)."""

    rig: ControlRig
    motion: Motion
    weights: Floats

    def __getitem__(self, frames: slice) -> "Mechanism":
        return Mechanism(self.rig, self.motion[frames], self.weights[frames])
