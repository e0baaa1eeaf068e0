"""Names in other scripts, in BVH files and under any locale."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import bpy
import pytest
from numpy.testing import assert_allclose

import surefoot
from support import stage
from support.characters import BEND, walk_of
from surefoot.operators.framework.base import warnings_to
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.curves import Curves

pytestmark = pytest.mark.usefixtures("blender")


def write_bvh(path, names, encoding):
    """A walk whose two hands have these names. Returns their paths."""
    bpy.context.scene.render.fps = 30
    rig = add_animated_armature("Walk", walk_of(replace(BEND, seconds=1)))
    bpy.ops.surefoot.export(filepath=str(path))
    text = path.read_text().replace("LeftHand", names[0]).replace("RightHand", names[1])
    path.write_text(text, encoding)
    return stage.evaluated(rig, ["LeftHand", "RightHand"])[..., :3, 3]


@pytest.mark.parametrize(
    ("names", "encoding", "given", "shown"),
    [
        (("左手", '右"手'), "utf-8-sig", "utf-8", None),
        (("左手", "右手"), "shift_jis", "shift_jis", None),
        (("Jörg", "Jürg"), "utf-16", "utf-16", None),
        (("Jörg", "Jürg"), "latin-1", "utf-8", (r"J\xf6rg", r"J\xfcrg")),
    ],
)
def test_bones_keep_their_names_and_their_keys(tmp_path, names, encoding, given, shown):
    hands = write_bvh(path := tmp_path / "walk.bvh", names, encoding)
    with warnings_to((warnings := []).append):
        bpy.ops.surefoot.import_clips(filepath=str(path), encoding=given)
    rig = bpy.context.object
    assert_allclose(stage.evaluated(rig, shown or names)[..., :3, 3], hands, atol=1e-4)
    assert all(rig.path_resolve(it.data_path) and it.group.name in rig.pose.bones for it in Curves(rig))
    assert ["set Encoding" in it for it in warnings] == [True] * bool(shown)
    if encoding == "utf-16":
        stage.assert_refused("set Encoding", bpy.ops.surefoot.import_clips, filepath=str(path))


@pytest.mark.skipif(bool(bpy.app.binary_path), reason="Blender's own Python is always in UTF-8 mode")
def test_the_command_line_keeps_names_in_an_ascii_locale(tmp_path):
    write_bvh(path := tmp_path / "歩き.bvh", ("左手", "右手"), "shift_jis")
    (tmp_path / "surefoot").symlink_to(Path(surefoot.__file__).parent)
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONPATH": str(tmp_path)}
    words = ["clean", path, "--encoding", "shift_jis", "-o", tmp_path / "{clip} 済.glb"]
    subprocess.run(
        [sys.executable, "-m", "surefoot.cli", *words], env=os.environ | locale, cwd=tmp_path, check=True
    )
    stage.new_scene()
    rig = stage.import_file(tmp_path / "歩き 済.glb")
    assert "左手" in rig.pose.bones and "歩き" in stage.action_of(rig).name
