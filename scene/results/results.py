"""Creates a job's result as a new action that records its source, so the job can rerun from there."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import bpy
from bpy.types import Action, FCurve, Object

from ...solvers.errors import ClipError, SurefootError
from ...solvers.maths.vectors import Floats
from ..fcurves.channels import playing_transforms
from ..fcurves.contact_curves import add_properties
from ..fcurves.curves import Curves, assign, assigned_action, get_points, protect
from ..fcurves.cycles import repeat_new_curves
from ..fcurves.digests import action_digest, contacts_digest, differing_curves, pose_digest, rekeyed_digest
from ..fcurves.nla import clip_action
from ..records import FORMAT_VERSION
from ..stored import record_of
from . import empties
from .renames import note_names

FrameRange = tuple[int, int] | None
MIRROR = "mirror_clip"  # The one job whose result is another clip, and not a new version of its source.


@dataclass
class Draft:
    """A result being written: its `ActionRecord`, and the pose curves that the job has `rekeyed`.

    Unless the job lists those, they are found by comparing with the source, which is slower. A job that still
    has their keys can give `keys_of`, which spares reading them back.
    """

    record: Any
    rekeyed: list[FCurve] | None = None
    keys_of: Callable[[FCurve], Floats] = get_points


@dataclass(frozen=True)
class JobInput:
    """What a job starts from: its `source` action, and the `previous` result that it replaces, if any.

    `rate` is the capture rate that is stated for the clip, or 0 if it is to be estimated.
    """

    source: Action
    previous: Action | None
    rate: float

    @cached_property
    def edited(self) -> Action | None:
        """The previous result, if its contacts were edited or detected anew and so outrank the source's."""
        return self.previous if self.previous and has_own_contacts(self.previous) else None

    @property
    def with_contacts(self) -> Action:
        """The action whose contacts count."""
        return self.edited or self.source


def assigned(obj: Object) -> Action:
    return assigned_action(obj) or Curves(obj).action  # Without an action, that raises the usual error.


def check_editable(action: Action) -> None:
    if not action.is_editable:
        raise ClipError(f'"{action.name}" is linked from another file: make it local')


def current_action(obj: Object) -> Action:
    """The action of the clip that plays or, while a result's source is shown for comparison, that result."""
    aside: Action | None = record_of(obj).set_aside
    clip = clip_action(obj) or assigned(obj)
    return aside if aside and record_of(aside).source == clip else clip


def stated_rate(obj: Object) -> float:
    """The capture rate of `current_action`, or 0 if it is to be estimated."""
    return float(record_of(current_action(obj)).capture_rate)


def unedited_result(obj: Object, job: str) -> Action | None:
    """Returns `current_action` if this job made it and its pose keys are unedited, or else None."""
    action = current_action(obj)
    record = record_of(action)
    is_result = record.job == job and record.source is not None
    return action if is_result and record.pose_digest == pose_digest(action, record.source) else None


def untouched_result(obj: Object, job: str) -> Action | None:
    """Like `unedited_result`, but None also if the result has contacts of its own.

    It is for jobs that retime or mirror: those contacts would not fit the source's frames or sides.
    """
    result = unedited_result(obj, job)
    return None if result and has_own_contacts(result) else result


def range_of(result: Action) -> FrameRange:
    """The frames that a job was limited to."""
    record = record_of(result)
    return (record.frame_start, record.frame_end) if record.use_range else None


def has_own_contacts(result: Action) -> bool:
    """Whether a result's contacts were edited or detected anew, and so outrank its source's."""
    return record_of(result).own_contacts or _has_edited_contacts(result)


def _has_edited_contacts(result: Action) -> bool:
    return bool(record_of(result).contacts_digest != contacts_digest(result))


def show_source(obj: Object, result: Action) -> None:
    assign(obj, record_of(result).source)
    empties.play_source(result)
    # Blender leaves a channel where the last action put it, if the next one has no curve for it.
    for channel in record_of(result).still_channels:
        with suppress(ValueError):  # The bone has been deleted.
            values: Any = obj.path_resolve(channel.name)
            values[channel.index] = channel.value
    record_of(obj).set_aside = result


def show_result(obj: Object, result: Action) -> None:
    assign(obj, result)
    empties.play_result(result)
    add_properties(obj)
    record_of(obj).set_aside = None


@contextmanager
def from_the_start(obj: Object, previous: Action | None) -> Iterator[JobInput]:
    """Yields a job's input. If the `previous` result is assigned, its source is assigned meanwhile."""
    rate = stated_rate(obj)
    with ExitStack() as restore:
        if previous and assigned_action(obj) == previous:
            show_source(obj, previous)
            restore.callback(show_result, obj, previous)
        yield JobInput(assigned(obj), previous, rate)


@contextmanager
def trial_action(obj: Object) -> Iterator[None]:
    """Assigns a copy of the action, which is deleted afterwards."""
    action = Curves(obj).action
    copy = action.copy()
    assign(obj, copy)
    try:
        yield
    finally:
        assign(obj, action)
        bpy.data.actions.remove(copy)


@contextmanager
def new_result(
    obj: Object, job: str, label: str, previous: Action | None = None, frame_range: FrameRange = None
) -> Iterator[Draft]:
    """Assigns a copy of the input for the job to write into.

    The input is the assigned action, or the source of the `previous` result, which is then replaced.
    """
    was_edited = previous is not None and _has_edited_contacts(previous)
    shown = assigned(obj)
    if previous:
        show_source(obj, previous)
    source = assigned(obj)
    with (
        _undone_on_error(obj, shown, source),
        _copy_assigned(obj, source, label, replaces=previous) as record,
    ):
        record.job, record.source, record.use_range = job, source, frame_range is not None
        record.frame_start, record.frame_end = frame_range or (0, 0)
        record.capture_rate = record_of(previous or source).capture_rate
        record.own_contacts = previous is not None and has_own_contacts(previous)
        record.plants.clear()
        draft = Draft(record)
        yield draft
        repeat_new_curves(Curves(obj), Curves(obj, source))
        _note_still_channels(obj, source, record)
        rekeyed = differing_curves(record.id_data, source) if draft.rekeyed is None else draft.rekeyed
        record.pose_digest = rekeyed_digest(record.id_data, rekeyed, draft.keys_of)
        record.contacts_digest = "" if was_edited else contacts_digest(record.id_data)


@contextmanager
def _undone_on_error(obj: Object, shown: Action, source: Action) -> Iterator[None]:
    """Removes a draft that is refused. Only keying shows whether a control rig can take a pose."""
    aside, was_protected = record_of(obj).set_aside, source.use_fake_user
    try:
        yield
    except SurefootError:
        if (draft := assigned(obj)) != source:
            show_result(obj, shown)
            bpy.data.actions.remove(draft)
            record_of(obj).set_aside = aside
            if source.is_editable:
                source.use_fake_user = was_protected
        raise


@contextmanager
def with_new_contacts(obj: Object, result: Action, label: str) -> Iterator[Any]:
    """Assigns a copy of a result, still tied to the same source, whose contacts are to be written anew."""
    keeps_edits = _has_edited_contacts(result)  # Then the result stays, beside its copy.
    with _copy_assigned(obj, result, label, replaces=None if keeps_edits else result) as record:
        yield record
        record.contacts_digest, record.own_contacts = contacts_digest(record.id_data), True


@contextmanager
def _copy_assigned(obj: Object, original: Action, label: str, replaces: Action | None) -> Iterator[Any]:
    action = original.copy()
    action.name = f"{first_source(original).name} {label}"
    action.use_fake_user = True
    protect(original)
    show_result(obj, action)
    record_of(action).version = FORMAT_VERSION
    note_names(obj, action, original)
    yield record_of(action)
    if replaces:
        supersede(replaces, action)


def assign_new_action(obj: Object, name: str, job: str, rate: float, like: Action | None = None) -> Action:
    """Assigns an empty action, or a copy of `like`, for a result with no single source. Keeps the old one."""
    protect(assigned_action(obj))
    action = like.copy() if like else bpy.data.actions.new("")
    action.name, action.use_fake_user = name, True
    assign(obj, action)
    record = record_of(action)
    record.version, record.job, record.capture_rate = FORMAT_VERSION, job, rate
    record_of(obj).set_aside = None
    note_names(obj, action)
    return action


def is_edited(action: Action) -> bool:
    """Whether a result with no single source has been edited since it was made."""
    return bool(record_of(action).pose_digest != action_digest(action))


def supersede(old: Action, new: Action) -> None:
    """Removes an earlier result and gives its name to the new one, unless the old one is still wanted."""
    if is_disposable(old, new):
        name = old.name
        empties.hand_over(old, new)
        bpy.data.actions.remove(old)
        new.name = name


def is_disposable(old: Action, new: Action) -> bool:
    """Whether an old result can be deleted: it has no users, is no asset, and has no custom settings."""

    def set_up(action: Action) -> object:
        properties = {name: str(value) for name, value in action.items() if not name.startswith("surefoot")}
        return properties, action.use_frame_range, action.frame_start, action.frame_end, action.use_cyclic

    is_unused = old.is_editable and old.users <= old.use_fake_user + empties.holders(old)
    return is_unused and old.asset_data is None and set_up(old) == set_up(new)


def first_source(action: Action) -> Action:
    return with_sources(action)[-1]


def with_sources(action: Action) -> list[Action]:
    """The action followed by its chain of sources, newest first."""
    seen = [action]
    while (source := record_of(seen[-1]).source) and source not in seen:
        seen.append(source)
    return seen


def _note_still_channels(obj: Object, source: Action, record: Any) -> None:
    """Saves the static values of channels that only the result keys. Must run before Blender evaluates it."""
    keyed = Curves(obj, source)
    record.still_channels.clear()
    for curve in playing_transforms(Curves(obj)):
        if not keyed.playing(curve.data_path, curve.array_index):
            values: Any = obj.path_resolve(curve.data_path)
            channel = record.still_channels.add()
            channel.name, channel.index = curve.data_path, curve.array_index
            channel.value = values[curve.array_index]
