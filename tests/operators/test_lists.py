"""The sidebar's lists have headings, and give names and units whole."""

import re

import bpy
import pytest

from support import graph_stage, panels, stage
from support.performers import perform

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot


def test_the_bone_map_gives_each_role_and_its_two_bones():
    source, target = stage.add_walk()[0], stage.add_walk()[0]
    stage.activate(target)
    ops.map_bones(source=source.name)
    panels.show_stage("CHARACTER")
    layout = panels.drawn("bone_map")
    assert "Source Target" in layout.text
    assert layout.lists == [
        [[it.name, it.source or "-", it.target or "-"] for it in target.surefoot_retarget.pairs]
    ]
    assert any(row[0].startswith("Left ") for row in layout.lists[0])


def test_a_transition_gives_both_clips_and_its_distance_in_millimetres():
    record = graph_stage.add_library().surefoot_graph
    panels.show_stage("DIRECT")
    layout = panels.drawn("graph_transitions")
    assert "From → To Distance" in layout.text and record.transitions
    for (source, distance, target), transition in zip(layout.lists[0], record.transitions, strict=True):
        assert source.rstrip("'") == transition.source.action.name
        assert target.rstrip("'") == f"→ {transition.target.action.name}"
        assert float(distance.removesuffix(" mm")) == pytest.approx(1000 * transition.distance, abs=0.5)
    library = panels.drawn("graph_library")
    assert "Clip Tags Kept" in library.text and all(row[2].endswith("%") for row in library.lists[0])


def test_a_takes_lists_give_errors_in_millimetres(tmp_path):
    stage.import_take(perform(seconds=1, noise=0.001).take, tmp_path)
    ops.solve_markers()
    for name, headings in (("marker_sites", "Marker and Site Error"), ("marker_errors", "Marker Frames")):
        layout = panels.drawn(name)
        assert headings in layout.text and re.search(r"\d mm\b", " ".join(layout.lists[0][0]))
