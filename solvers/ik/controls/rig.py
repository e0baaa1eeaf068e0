"""The description of a control rig that is needed to solve its controls from its body's pose."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from ...animation import Limb, Motion, Skeleton
from ...character import Character
from ...maths.vectors import Floats


class ConstraintKind(Enum):
    TRANSFORM = auto()  # It translates and rotates with the target.
    ROTATION = auto()  # It rotates with the target, and translates with its parent.
    TRACK = auto()  # Its Y axis points at the target.


class CopyConstraint(NamedTuple):
    """A constraint by which one bone follows another in world space."""

    bone: str
    kind: ConstraintKind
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
    """A stretchy IK's response: it scales a limb by `factors` at extensions `reaches` (span over length).

    The first bone then has the `upper_shares` of that length.
    """

    reaches: Floats
    factors: Floats
    upper_shares: Floats


@dataclass(frozen=True, eq=False)
class ControlRig:
    """A control rig: the whole armature's `skeleton`, and the plain `body` that it stands for.

    Its controls are found by probing when it is keyed, for which it needs its `character`.
    """

    skeleton: Skeleton
    body: Skeleton
    character: Character = field(default=Character(()), kw_only=True)


@dataclass(frozen=True, eq=False)
class MatchedRig(ControlRig):
    """A control rig whose FK and IK controls are known, so that both are matched in closed form.

    `joints` maps each body bone to the bone that the mechanism parents other parts to.
    `rotation_controls` maps each rotation control to the body bones whose mean rotation it takes.
    `torso` moves the `hips`, and `root`, which is a body bone too, moves everything.
    """

    joints: Mapping[str, str]
    rotation_controls: Mapping[str, tuple[str, ...]]
    limbs: tuple[IkLimb, ...]
    links: tuple[CopyConstraint, ...]
    root: str
    torso: str
    hips: str

    def limbs_among(self, bones: Collection[str]) -> list[IkLimb]:
        return [ik for ik in self.limbs if ik.limb.end in bones]

    def controls_of(self, bones: Collection[str]) -> set[str]:
        """The controls that pose these bones of the body."""
        fks = (control for control, sources in self.rotation_controls.items() if sources[0] in bones)
        iks = (control for ik in self.limbs_among(bones) for control in (ik.upper, ik.end, ik.pole, ik.tweak))
        return {self.root, self.torso, *fks, *filter(None, iks)}

    def mechanism_of(self, bones: Collection[str]) -> Skeleton:
        """The skeleton of these bones' controls, with all the ancestors and link targets that they need."""
        effectors = (ik.effector for ik in self.limbs_among(bones))
        skeleton, names = None, {*self.controls_of(bones), *effectors, self.joints[self.hips]}
        while skeleton is None or not names.issubset(skeleton.names):
            skeleton = self.skeleton.only(map(self.skeleton.index, names))
            names |= {link.target for link in self.links if link.bone in skeleton.names}
        return skeleton


@dataclass(frozen=True, eq=False)
class Mechanism:
    """A rig's current state: `motion` with its constraints baked, and link `weights` (frames, links)."""

    rig: MatchedRig
    motion: Motion
    weights: Floats

    def __getitem__(self, frames: slice) -> "Mechanism":
        return Mechanism(self.rig, self.motion[frames], self.weights[frames])
