"""Runs a job on each of the selected armatures or takes, as one step of undo."""

from typing import Any

from bpy.props import BoolProperty
from bpy.types import Object, UILayout

from ...scene.context import current_layer
from ...scene.jobs.markers.takes import current_take
from ...scene.results.players import players_with
from ...scene.stored import check_format
from ...solvers.errors import SurefootError
from ...solvers.progress import Steps, stage
from .base import ClipOperator, ObjectOperator
from .view_state import view_state
from .words import counted


class SelectionJob(ObjectOperator):
    """A job that, with `all_selected`, runs on each selected object. A failure does not stop the rest."""

    noun = "armature"

    all_selected: BoolProperty(
        name="All Selected",
        description="Run on each of the selected, and not only on the active one",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def selected(cls) -> list[Object]:
        return selected_armatures()

    def work(self, obj: Object) -> Steps[None]:
        self.finished, self.has_warned = (), False  # Redo uses the same operator again.
        others = [other for other in self.selected() if other != obj] if self.all_selected else []
        if not others:
            yield from self.steps_on(obj)
            return
        subjects, failures = [*others, obj], []
        for number, subject in enumerate(subjects):
            yield number / len(subjects)
            try:
                yield from stage(self._work_on(subject), number / len(subjects), (number + 1) / len(subjects))
                self.finished = (*self.finished, subject)
            except SurefootError as error:
                failures.append(f'"{subject.name}" was left out. {error}')
        if not self.finished:
            raise SurefootError(failures[-1])
        self.warn(failures)
        tally = f"{self.bl_label} ran on {len(self.finished)} of {counted(len(subjects), self.noun)}"
        self.tell(tally + "; the Info editor has the warnings" * self.has_warned, is_warning=self.has_warned)

    def _work_on(self, obj: Object) -> Steps[None]:
        """Runs the job on one object, then unsets the settings that it filled in for just that one."""
        unset = [name for name in self.properties.bl_rna.properties.keys() if not self.is_set(name)]  # noqa: SIM118
        self.topic = obj.name
        try:
            check_format(obj)
            self.check_ready(obj)
            yield from self.steps_on(obj)
        finally:
            self.topic = ""
            for name in unset:
                self.properties.property_unset(name)


class ArmatureJob(ClipOperator, SelectionJob):
    """Makes a new action of the active armature's, or of each selected one's."""


def selected_armatures() -> list[Object]:
    return [obj for obj in current_layer().objects.selected if obj.type == "ARMATURE"]


def selected_takes() -> list[Object]:
    """The selected takes, and those that were solved onto a selected armature."""
    return list(dict.fromkeys(filter(None, map(current_take, current_layer().objects.selected))))


def count_selected() -> int:
    return max(len(selected_armatures()), len(selected_takes()))


def draw_job(layout: UILayout, job: str, icon: Any = "NONE", scale: float = 1) -> None:
    """Draws the button of a `SelectionJob`, which obeys the sidebar's All Selected switch."""
    row = layout.row(align=True)
    row.scale_y = scale
    button = row.operator(f"surefoot.{job}", icon=icon)
    button.all_selected = view_state().all_selected and count_selected() > 1


def companions_of(job: SelectionJob, obj: Object) -> list[Any]:
    """The players that are animated with an armature, except others that this job will run on anyway."""
    others = job.selected() if job.all_selected else []
    return [player for player in players_with(obj) if player not in others]
