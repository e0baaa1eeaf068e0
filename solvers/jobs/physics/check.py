"""Check Physics: a clip's faults, and what there is to show of each frame."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import ClipError
from ...maths.vectors import Flags, Floats
from .body import GRAVITY
from .faults import Fault, find_faults
from .forces import LIGHT_LOAD, ground_reaction, share_out
from .subject import Subject
from .support import find_support

FIRM_TOUCH = 0.3


@dataclass(frozen=True, eq=False)
class Check:
    """A clip's faults and overlay data, on its own frames in world space, where a leg is `size` long.

    `centre` is the centre of mass, and `pressure` the centre of pressure where it `is_loaded`; both are
    (frames, 3). Of the `corners` (frames, 3, n), those `touching` (frames, n) span the support polygon. Each
    contact's ground reaction (frames, contacts, 3) is in body weights, and acts at its `places`.
    """

    faults: Sequence[Fault]
    flights: int
    size: float
    centre: Floats
    airborne: Flags
    pressure: Floats
    is_loaded: Flags
    corners: Floats
    touching: Flags
    forces: Floats
    places: Floats


def check_physics(subject: Subject, friction: float) -> Check:
    """Finds a clip's faults and ground reactions. `friction` is the ground's Coulomb coefficient."""
    if not friction > 0:
        raise ClipError("With no friction nobody can take a step: enter a Friction above 0")
    support, own = find_support(subject), subject.own
    need = ground_reaction(subject, support)
    reactions = share_out(subject, support, need)
    forces = reactions.forces[own] / (subject.body.mass * GRAVITY)
    return Check(
        faults=find_faults(subject, support, friction),
        flights=sum(subject.is_own(flight.start) for flight in support.flights),
        size=subject.feet.leg_length,
        centre=subject.momenta.centre[own],
        airborne=support.airborne[own],
        pressure=need.pressure[own],
        is_loaded=forces[..., 2].sum(axis=1) > LIGHT_LOAD,
        corners=support.corners[own],
        touching=need.touch[own] > FIRM_TOUCH,
        forces=forces,
        places=reactions.places[own],
    )
