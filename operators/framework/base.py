"""The base classes of Surefoot's operators: reports, polls, and the object that they work on."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from bpy.types import Context, Object, Operator

from ...scene.fcurves.curves import Curves
from ...scene.fcurves.nla import clip_action
from ...scene.memory import check_job
from ...scene.results.nla_clips import clip_assigned
from ...scene.results.renames import renames_followed
from ...scene.rig import misses
from ...scene.stored import check_format
from ...solvers.errors import OUT_OF_MEMORY, ClipError, RigError, SurefootError
from ...solvers.progress import Steps, finish

_listeners: list[Callable[[str], None]] = []


@contextmanager
def warnings_to(listener: Callable[[str], None]) -> Iterator[None]:
    """Passes on each warning that an operator reports meanwhile. Blender shows a script only the errors."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()


def active_armature(context: Context | None) -> Object:
    obj = context.object if context else None
    if obj is None or obj.type != "ARMATURE":
        raise RigError("No armature is active: select the armature that has the animation")
    if obj.mode == "EDIT":
        raise RigError(f'"{obj.name}" is in Edit Mode: switch to Object or Pose Mode')
    check_format(obj)
    return obj


def check_editable(obj: Object) -> None:
    override = obj.override_library
    if not obj.is_editable or (override and override.is_system_override):
        raise RigError(
            f'"{obj.name}" is linked from another file: make it local, or an editable library override'
        )


def check_action(obj: Object) -> None:
    """Raises unless the object plays a clip, in its assigned action or in the NLA."""
    check_not_tweaking(obj)
    check_format(clip_action(obj) or Curves(obj).action)


def check_not_tweaking(obj: Object) -> None:
    if obj.animation_data and obj.animation_data.use_tweak_mode:
        raise ClipError(f'"{obj.name}" is tweaking an NLA strip: leave Tweak Mode, and assign the action')


class ReportingOperator(Operator):
    """An operator that turns a `SurefootError` into a report. No other code does."""

    bl_options = {"REGISTER", "UNDO"}
    topic, has_warned = "", False

    def tell(self, text: str, is_warning: bool = False) -> None:
        """Reports a message, and passes it on if it is a warning."""
        text = self._with_topic(text)
        if is_warning:
            self.has_warned = True
            for listener in _listeners:
                listener(text)
        self.report({"WARNING" if is_warning else "INFO"}, text)

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.tell(warning, is_warning=True)

    def reporting(self, work: Callable[[], set[Any] | None]) -> set[Any]:
        """Runs `work` and returns its status. An error is reported, and cancels the operator."""
        try:
            return work() or {"FINISHED"}
        except (SurefootError, MemoryError) as error:
            reason = OUT_OF_MEMORY if isinstance(error, MemoryError) else str(error)
            self.report({"ERROR"}, self._with_topic(reason))
            return {"CANCELLED"}

    def _with_topic(self, text: str) -> str:
        return f"{self.topic}: {text}" if self.topic else text

    def is_set(self, *names: str) -> bool:
        """Whether the caller gave any of these settings."""
        return any(self.properties.is_property_set(name) for name in names)

    def given(self, name: str, default: Any) -> Any:
        """A setting as the caller gave it, or else the `default`."""
        return getattr(self, name) if self.is_set(name) else default

    def ask(self, context: Any) -> set[Any]:
        """Opens a dialog with the settings, for `invoke` to return."""
        return set(context.window_manager.invoke_props_dialog(self))

    def browse(self, context: Any) -> set[Any]:
        """Opens the file browser, for `invoke` to return."""
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class ObjectOperator(ReportingOperator):
    """Works on its `subject`, and is greyed out, with the reason, unless that is ready.

    A quick job defines `run`, and a slow one `steps`.
    """

    finished: tuple[Object, ...] = ()  # Of a job on several objects: those that it has written to.

    @classmethod
    def subject(cls, context: Context | None) -> Object:
        """The object to work on, by default the active armature. Raises if there is none."""
        return active_armature(context)

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        """Raises if the button should be greyed out. It must be quick."""
        check_editable(obj)

    def check_room(self, obj: Object) -> None:
        """Raises if the job will not fit in memory."""
        check_job(type(self).bl_idname.partition(".")[2], obj)

    def run(self, obj: Object) -> None:
        raise NotImplementedError

    def steps(self, obj: Object) -> Steps[None]:
        """Does the job on one object, yielding its progress. It may write only after the last yield."""
        yield 0
        self.run(obj)

    def work(self, obj: Object) -> Steps[None]:
        """Does all of one call: by default, `steps_on` the active object."""
        return self.steps_on(obj)

    def steps_on(self, obj: Object) -> Steps[None]:
        """Runs the `steps`, after checking memory and following any renaming of bones."""
        with self.opened(obj):
            self.check_room(obj)
            with renames_followed(obj), misses.collected() as warnings:
                yield from self.steps(obj)
            self.warn(warnings)

    def opened(self, obj: Object) -> AbstractContextManager[None]:
        """A context that prepares the object for the `steps`, and restores it afterwards."""
        return nullcontext()

    @classmethod
    def poll(cls, context: Context | None) -> bool:
        try:
            cls.check_ready(cls.subject(context))
        except SurefootError as error:
            cls.poll_message_set(str(error))
            return False
        return True

    def execute(self, context: Context | None) -> set[Any]:
        return self.reporting(lambda: finish(self.work(self.subject(context))))


class ArmatureOperator(ObjectOperator):
    """Works on the active armature's action."""

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        check_action(obj)


class ClipOperator(ArmatureOperator):
    """Runs with the clip assigned, without its layers, even where the NLA plays it."""

    def opened(self, obj: Object) -> AbstractContextManager[None]:
        return clip_assigned(obj)
