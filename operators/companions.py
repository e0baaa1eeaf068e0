"""Which other animation a job takes along with the body's."""

from typing import Any

from bpy.types import Object

from ..scene.players import players_with
from .selection import SelectionJob


def companions_of(job: SelectionJob, obj: Object) -> list[Any]:
    """All that is animated with it, but for the armatures that get the job in their own turn."""
    others = job.selected() if job.all_selected else []
    return [player for player in players_with(obj) if player not in others]
