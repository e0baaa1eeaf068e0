"""Before and After, Go to Action and Tidy History: the operators on a result's chain of actions."""

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Action, Object

from ...scene.fcurves.nla import clip_action, read_stack
from ...scene.results import history, layers, results
from ...scene.stored import record_of
from ...solvers.errors import ClipError
from ..feet import clean
from ..framework.base import ArmatureOperator, ClipOperator
from ..framework.view_state import view_state
from ..framework.words import counted


def chain_of(obj: Object) -> list[Action]:
    """Returns the actions that led to the clip, latest first, with those that the user went back from."""
    current, visit = results.current_action(obj), view_state().visits.get(obj.name)
    latest = bpy.data.actions.get(visit.latest) if visit else None
    chain: list[Action] = results.with_sources(latest) if latest else []
    return chain if current in chain else results.with_sources(current)


def shown_result(obj: Object) -> Action:
    """Returns the action of the clip or, while Before is shown, the result that it is compared with."""
    current, visit = results.current_action(obj), view_state().visits.get(obj.name)
    compared = bpy.data.actions.get(visit.compared) if visit else None
    is_before = compared and record_of(compared).source == current == clip_action(obj)
    return compared if compared and is_before else current


def _play(obj: Object, wanted: Action, compared: Action | None = None) -> None:
    """Assigns an action of the chain, as the Before of a `compared` result or in its own right."""
    chain, visits = chain_of(obj), view_state().visits
    history.play_from_chain(obj, chain, wanted)
    visit = visits.get(obj.name) or visits.add()
    visit.name, visit.latest, visit.compared = obj.name, chain[0].name, ""
    if compared and _can_be_set_aside(compared):
        record_of(obj).set_aside = compared
    elif compared:
        visit.compared = compared.name


def _can_be_set_aside(result: Action) -> bool:
    """Whether a result's rate and contacts hold for its source, since jobs then read them from the result."""
    own, source = record_of(result), record_of(record_of(result).source)
    has_its_rate = own.capture_rate == source.capture_rate or own.job == clean.JOB
    return bool(own.timeline == source.timeline and has_its_rate)


class ChainOperator(ClipOperator):
    """An operator that assigns another action of the chain."""

    bl_options = {"UNDO"}

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        if layers.find_layer(obj):
            raise ClipError("The result plays as a layer: move its slider, or press Remove Layer")
        if (stack := read_stack(obj)) and not stack.clip[-1].hides(stack.clip[:-1]):
            raise ClipError("The NLA moves or mixes this clip: assign its action first")


class SUREFOOT_OT_compare(ChainOperator):
    """Play the clip as it was before the job that made it, or after"""

    bl_idname = "surefoot.compare"
    bl_label = "Before / After"

    before: BoolProperty(
        name="Before", description="Assign the source, and not the result", options={"SKIP_SAVE"}
    )

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        result = shown_result(obj)
        if not record_of(result).job:
            raise ClipError("There is nothing to compare yet: run a job such as Clean Feet first")
        if record_of(result).source is None:
            raise ClipError(f'"{result.name}" was made from no one action, or its source was deleted')

    def run(self, obj: Object) -> None:
        result = shown_result(obj)
        if self.before:
            _play(obj, record_of(result).source, compared=result)
        else:
            _play(obj, result)


class SUREFOOT_OT_go_to_action(ChainOperator):
    """Play this action of the history, with what is animated with it. The later ones are kept"""

    bl_idname = "surefoot.go_to_action"
    bl_label = "Go to Action"

    action: StringProperty(
        name="Action", description="The name of an action in the clip's history", options={"SKIP_SAVE"}
    )

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        if len(chain_of(obj)) < 2:
            raise ClipError("The clip has no history yet: run a job such as Clean Feet first")

    def run(self, obj: Object) -> None:
        chain = {action.name: action for action in chain_of(obj)}
        if self.action not in chain:
            raise ClipError(f'"{self.action}" is not in the history: choose from {", ".join(chain)}')
        _play(obj, chain[self.action])


class SUREFOOT_OT_tidy_history(ArmatureOperator):
    """Delete the actions between the first source and the latest, but none that is edited or in use"""

    bl_idname = "surefoot.tidy_history"
    bl_label = "Tidy History"

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        if layers.find_layer(obj):
            raise ClipError("The result plays as a layer: press Remove Layer first")
        if len(chain_of(obj)) < 3:
            raise ClipError("No action lies between the first source and the latest")
        if chain_of(obj)[0] != clip_action(obj):
            raise ClipError("An earlier action is playing: go to the latest first")

    def run(self, obj: Object) -> None:
        latest, *between, _ = chain_of(obj)
        removed = history.tidy(latest)
        kept = f"; {len(between) - removed} kept, as edited, in use or needed" * (removed < len(between))
        self.tell(f"{counted(removed, 'action')} removed{kept}")
