"""Generated motion on the kinds of rig that game packs export: with loose feet, or with none."""

from dataclasses import replace

import numpy as np

from surefoot.solvers.animation import Inheritance, Motion, Skeleton, forward_kinematics, posed
from surefoot.solvers.maths import rotations


def with_loose_feet(motion, feet, end_bones=False, parent="Root"):
    """The same poses, with a new root, and the `feet` hung from that or from an IK root below it.

    Each shin points at its foot, and with `end_bones` has a leaf there, as after FBX.
    """
    old, pose = motion.skeleton, forward_kinematics(motion)
    added = list(dict.fromkeys(["Root", parent]))
    names, parents = [*added, *old.names], [-1, 0][: len(added)]
    parents += [it + len(added) if it >= 0 else 0 for it in old.parents]
    heads = [*np.zeros((len(added), 3)), *old.rest_heads]
    axes, lengths = [*[np.eye(3)] * len(added), *old.rest_axes], [*[0.3] * len(added), *old.lengths]
    for foot in map(names.index, feet):
        shin, parents[foot] = parents[foot], len(added) - 1
        axes[shin] = rotations.shortest_arc_matrix(axes[shin][:, 1], heads[foot] - heads[shin]) @ axes[shin]
        if end_bones:
            for values, value in zip(
                (names, parents, heads, axes, lengths),
                (f"{names[shin]}_end", shin, heads[foot], axes[shin], lengths[shin]),
                strict=True,
            ):
                values.append(value)
    arrays = map(np.array, (heads, axes, lengths))
    new = Skeleton(tuple(names), tuple(parents), *arrays, (Inheritance(),) * len(names))
    turns = {
        new.index(name): pose.axes[:, bone] @ old.rest_inverses[bone] @ new.rest_axes[new.index(name)]
        for bone, name in enumerate(old.names)
    }
    places = {new.index(name): pose.heads[:, old.index(name)] for name in (old.names[0], *feet)}
    return posed(Motion.at_rest(new, len(motion), motion.rate), places, turns)


def without_feet(motion, feet):
    """Without these bones and all below them. Each shin's tail is where its foot was."""
    old = motion.skeleton
    lengths, gone = old.lengths.copy(), old.subtrees(map(old.index, feet))
    for foot in map(old.index, feet):
        lengths[old.parents[foot]] = np.linalg.norm(old.rest_heads[foot] - old.rest_heads[old.parents[foot]])
    motion = replace(motion, skeleton=replace(old, lengths=lengths))
    return motion.only(bone for bone in range(len(old)) if bone not in gone)
