"""Propagates bone renames to a result and its sources. Blender renames only in the actions that play.

Each bone keeps a key, which is the name that it had when it was first seen. A result and its source
note the names that differed from their keys when they were written, and so tell what was renamed since.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object
from scipy.optimize import linear_sum_assignment

from ..fcurves.curves import Curves, actions_of, bone_of, key_range, likely_slot, renamed_path
from ..fcurves.digests import action_digest, pose_digest
from ..rig.armature import armature_of
from ..stored import record_of

Renames = Mapping[str, str]  # Old name -> new name.
COMPARED_FRAMES = 16


def note_names(obj: Object, *actions: Action) -> None:
    """Records that these actions key the bones by their present names."""
    names = _names_by_key(obj)
    if armature_of(obj).is_editable:
        for key, name in names.items():
            if (bone := _bones(obj)[name]).surefoot_key != key:
                bone.surefoot_key = key
    text = json.dumps({key: name for key, name in names.items() if key != name})
    for action in actions:
        if action.is_editable and record_of(action).bone_names != text:
            record_of(action).bone_names = text


@contextmanager
def renames_followed(obj: Object) -> Iterator[None]:
    """Updates the results that the armature plays, and their sources. Unedited results stay unedited.

    A source that anything else may need under its old names is left alone, and a copy takes its place.
    If the block fails or is cancelled, all is as it was.
    """
    with ExitStack() as undo:
        if obj.type == "ARMATURE" and obj.is_editable:
            _follow(obj, undo)
        yield
        undo.pop_all()


def _follow(obj: Object, undo: ExitStack) -> None:
    played = actions_of(obj)
    playing = [action for action, _ in played]
    family = _family([*playing, record_of(obj).set_aside])
    slot = played[0][1] if played else ""
    curves = {action: Curves(obj, action, likely_slot(action, slot)) for action in family}
    renames = _renames_since(obj, curves)
    if not any(renames.values()):
        return
    for action in family:
        if not (stale := _stale_names(curves[action], renames[action], action in playing)):
            continue
        if not _is_shared(obj, action, stale):
            _rename(curves[action], stale)
            undo.callback(_rename, curves[action], {new: old for old, new in stale.items()})
        elif action not in playing:
            copy = _replace_with_copy(obj, action, renames, undo)
            _rename(Curves(obj, copy, likely_slot(copy, slot)), stale)
            renames[copy] = renames.pop(action)
        else:
            del renames[action]
    for action, changes in renames.items():
        if changes and action.is_editable:
            _update_record(action, changes, undo)
    note_names(obj, *renames)


def _set(owner: Any, name: str, value: object, undo: ExitStack) -> None:
    undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def _bones(obj: Object) -> Any:
    return armature_of(obj).bones


def _names_by_key(obj: Object) -> dict[str, str]:
    """Maps each bone's key to its current name. A duplicated bone gets a key of its own."""
    names: dict[str, str] = {}
    for bone in sorted(_bones(obj), key=lambda it: (not it.surefoot_key, it.surefoot_key != it.name)):
        key = bone.surefoot_key if bone.surefoot_key and bone.surefoot_key not in names else bone.name
        while key in names:
            key += "+"
        names[key] = bone.name
    return names


def _family(actions: Collection[Action | None]) -> list[Action]:
    """The results among these, and all that they were made from."""
    family = list(dict.fromkeys(action for action in actions if action and record_of(action).job))
    for action in family:
        if (source := record_of(action).source) and source not in family:
            family.append(source)
    return family


def _renames_since(obj: Object, curves: Mapping[Action, Curves]) -> dict[Action, Renames]:
    """For each action, the renames since it was written. `curves` must list results before sources."""
    names = _names_by_key(obj) if curves else {}
    inferred: dict[str, str] = {}
    for action, own in curves.items():
        if not record_of(action).bone_names and (source := record_of(action).source):
            inferred |= _inferred_renames(own, curves[source], set(names.values()))
    renames: dict[Action, Renames] = {}
    for action in curves:
        if text := record_of(action).bone_names:
            noted = json.loads(text)
            former = {noted.get(key, key): name for key, name in names.items()}
            former |= {old: names[key] for key, old in noted.items() if key in names}
            renames[action] = {old: new for old, new in former.items() if old != new}
        else:  # A linked source has the names that its result had.
            heirs = [it for result, it in renames.items() if record_of(result).source == action]
            renames[action] = heirs[0] if heirs and not inferred else inferred
    return renames


def _inferred_renames(result: Curves, source: Curves, present: Collection[str]) -> dict[str, str]:
    """Infers renames for a result that stored no names, by matching the curves of the unshared bones."""
    stills = record_of(result.action).still_channels
    before = {bone_of(it.data_path) for it in source} | {bone_of(it.name) for it in stills}
    after = {bone_of(it.data_path) for it in result}
    rows, columns = sorted(before - after - {""}), sorted(after - before - {""})
    if not (rows and columns):
        return {}
    old, new = _sampled(source, rows), _sampled(result, columns)
    for still in stills:
        old[bone_of(still.name)][still.name.rpartition(".")[2], still.index] = still.value

    def distance(one: dict[Any, Any], other: dict[Any, Any]) -> float:
        gaps = [np.abs(one[channel] - other[channel]).mean() for channel in one.keys() & other.keys()]
        return float(np.nan_to_num(np.mean(gaps) if gaps else np.nan, nan=1e9, posinf=1e9))

    costs = [[distance(old[row], new[column]) for column in columns] for row in rows]
    pairs = [(rows[row], columns[column]) for row, column in zip(*linear_sum_assignment(costs), strict=True)]
    return {a: b for pair in pairs for a, b in (pair, pair[::-1]) if a not in present and b in present}


def _sampled(curves: Curves, bones: Collection[str]) -> dict[str, dict[tuple[str, int], Any]]:
    """Bone -> (property, component) -> values at even steps through the action."""
    frames = np.linspace(*key_range(curves.action), COMPARED_FRAMES)
    values: dict[str, dict[tuple[str, int], Any]] = defaultdict(dict)
    for curve in curves:
        if (bone := bone_of(curve.data_path)) in bones:
            channel = curve.data_path.rpartition(".")[2], curve.array_index
            values[bone][channel] = curves.values_at(curve, frames)
    return values


def _stale_names(curves: Curves, renames: Renames, is_playing: bool) -> Renames:
    """The renames that an action has missed. No bone's curves are put on top of another's."""
    keyed, present = {bone_of(curve.data_path) for curve in curves}, _bones(curves.owner)
    # If an old name has gone to another bone, an action that plays means that one by it.
    stale = {old: new for old, new in renames.items() if old in keyed and not (is_playing and old in present)}
    while blocked := [old for old, new in stale.items() if new in keyed and new not in stale]:
        stale = {old: new for old, new in stale.items() if old not in blocked}
    return stale


def _is_shared(obj: Object, action: Action, stale: Renames) -> bool:
    """Whether it is linked, has another user, or is a clip that suits another armature as it is."""
    users = bpy.data.user_map(subset=[action])[action] - {obj}
    if not action.is_editable or any(not isinstance(user, Action) for user in users):
        return True
    others = [it for it in bpy.data.armatures if it != obj.data and it.users]
    return not record_of(action).job and any(old in it.bones for it in others for old in stale)


def _replace_with_copy(obj: Object, action: Action, family: Collection[Action], undo: ExitStack) -> Action:
    copy = action.copy()
    copy.use_fake_user = True
    undo.callback(bpy.data.actions.remove, copy)
    for record in map(record_of, family):
        if record.source == action and record.id_data.is_editable:
            _set(record, "source", copy, undo)
    if record_of(obj).set_aside == action:
        _set(record_of(obj), "set_aside", copy, undo)
    return copy


def _rename(curves: Curves, renames: Renames) -> None:
    groups = {curve.group for curve in curves if curve.group and curve.group.name in renames}
    for curve in curves:
        if bone_of(curve.data_path) in renames:
            curve.data_path, curve.is_valid = renamed_path(curve.data_path, renames), True
    names = {group: renames[group.name] for group in groups}
    for group in groups:
        group.name = "renaming"  # Or one of two that swap their names would get a number.
    for group, name in names.items():
        group.name = name
    curves.action.update_tag()


def _update_record(action: Action, renames: Renames, undo: ExitStack) -> None:
    """Applies renames to an action's record, and recomputes the digests that held under the old names."""
    record, back = record_of(action), {new: old for old, new in renames.items()}
    undo.callback(setattr, record, "bone_names", record.bone_names)
    for still in record.still_channels:
        _set(still, "name", renamed_path(still.name, renames), undo)
    if record.source and record.pose_digest == pose_digest(action, record.source, back):
        _set(record, "pose_digest", pose_digest(action, record.source), undo)
    elif record.pose_digest and record.pose_digest == action_digest(action, names=back):
        _set(record, "pose_digest", action_digest(action), undo)
    if record.base_digest and record.clip and record.base_digest == action_digest(record.clip, names=back):
        _set(record, "base_digest", action_digest(record.clip), undo)
