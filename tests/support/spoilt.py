"""A strategy for generated clips of every kind, with the faults that captures have."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from support import noise, unsupported
from support.figures import GAITS
from surefoot.solvers.animation import moved
from surefoot.solvers.sample_walk import sample_walk, with_skating


@st.composite
def spoilt_clips(draw):
    """Gaits, in place or not, and bodies that are off their feet, with a root that is off in every way."""
    gait = replace(
        draw(st.sampled_from(list(GAITS.values()))), seconds=3, rate=draw(st.sampled_from([24, 30, 60]))
    )
    others = [unsupported.dodge(), unsupported.lying(), unsupported.with_a_foot_below()]
    motion = draw(st.sampled_from([sample_walk(gait)[0]] * 4 + [unsupported.in_place(gait)[0], *others]))
    motion = with_skating(motion, draw(st.floats(-0.5, 0.5)), draw(st.floats(0, 0.04)))
    motion = moved(motion, 0, np.outer(motion.seconds, draw(st.tuples(*[st.floats(-0.1, 0.1)] * 3))))
    return noise.jittered(motion, draw(st.sampled_from([0, 0, 0.5])))
