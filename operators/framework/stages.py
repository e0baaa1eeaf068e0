"""The stages of the work, of which the sidebar shows one at a time."""

from enum import StrEnum


class Stage(StrEnum):
    """A panel gets its place in the sidebar by naming one of these as its `stage`."""

    CAPTURE = "CAPTURE"
    CLEAN = "CLEAN"
    CHARACTER = "CHARACTER"
    DIRECT = "DIRECT"
    PHYSICS = "PHYSICS"
    EXPORT = "EXPORT"


_TOOLTIPS = {
    Stage.CAPTURE: "Solve a take of markers onto a skeleton",
    Stage.CLEAN: "Prepare and denoise a clip, hold its feet still, and mirror, trim or retime it",
    Stage.CHARACTER: "Say which bone is which, and retarget clips onto the armature",
    Stage.DIRECT: "Make new motion from a library of clips, or steer a clip with footprints and pins",
    Stage.PHYSICS: "Check a clip against physics, fix its jumps, and export its forces",
    Stage.EXPORT: "Make loops and root motion, reduce keys, and write files",
}
STAGE_ITEMS = [(stage.value, stage.title(), _TOOLTIPS[stage]) for stage in Stage]
