"""Each command on a folder, with real workers."""

import json

import bpy
import numpy as np
import pytest

from support import jumps, measures, noise, stage
from support.marker_files import write_c3d, write_trc
from support.performers import perform
from surefoot import cli
from surefoot.commands.batch.page import page
from surefoot.commands.batch.rows import Row
from surefoot.commands.parser import COMMANDS, make_parser
from surefoot.operators.framework.base import ObjectOperator
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.files.opening import open_file
from surefoot.solvers.jobs.markers.take import Take
from surefoot.solvers.sample_walk import sample_walk, with_skating

pytestmark = pytest.mark.usefixtures("blender")


def export(motion, path):
    path.parent.mkdir(exist_ok=True)
    stage.new_scene(round(motion.rate))
    add_animated_armature("Clip", motion)
    bpy.ops.surefoot.export(filepath=str(path))
    return path


def run(command, folder, *flags):
    status = cli.run([command, str(folder / "in"), "-o", str(folder / "out"), *map(str, flags)])
    report = json.loads((folder / "out" / f"{command}-report.json").read_text())
    return status, {row["name"]: row for row in report["files"]}


def test_clean(workers, tmp_path):
    walk, contacts = sample_walk(stage.SHORT_WALK)
    text = export(with_skating(walk), tmp_path / "in/walk.bvh").read_text()
    (tmp_path / "in/cut.bvh").write_text(text[:500])
    status, rows = run("clean", tmp_path, "--file-type", "glb", "--floor-height", 1)
    assert status == 1 and "cut short" in rows["cut.bvh"]["failure"]
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert names == ["clean-report.html", "clean-report.json", "walk.glb"]
    before, after = (rows["walk.bvh"][when]["figures"] for when in ("before", "after"))
    assert (
        before["slide"] > 50
        and after["slide"] < 1
        and before["penetration"] > 900 > 15 > after["penetration"]
    )
    legs = stage.evaluated_legs(open_file(tmp_path / "out/walk.glb").armature)
    assert measures.worst_slide(legs, measures.true_plants(contacts)) < 0.001
    assert (tmp_path / "out/clean-report.html").read_text("utf-8").count("<polygon") == 2


def test_check_ranks_by_what_is_wrong_and_writes_no_motion(workers, tmp_path):
    walk = sample_walk(stage.SHORT_WALK)[0]
    clips = {
        "sound": walk,
        "slide": with_skating(walk),
        "jitter": noise.jittered(walk, 0.3),
        "faults": jumps.swerved(*jumps.jump()),
    }
    for name, motion in clips.items():
        export(motion, tmp_path / "in" / f"{name}.bvh")
    status, rows = run("check", tmp_path)
    assert status == 0 and list(rows)[-1] == "sound.bvh" and not rows["sound.bvh"]["needs_a_look"]
    assert all(rows[f"{name}.bvh"]["of_limits"][name] > 1 for name in clips if name != "sound")
    assert sorted(path.suffix for path in (tmp_path / "out").iterdir()) == [".html", ".json"]


def test_solve_and_then_retarget(workers, tmp_path):
    take = perform(seconds=1, rate=100).take
    points = take.points.copy()
    points[40:50, 3] = np.nan
    (tmp_path / "in").mkdir()
    write_c3d(tmp_path / "in/take.c3d", Take(take.labels, points, take.rate))
    write_trc(tmp_path / "in/take.trc", take)
    status, rows = run("solve", tmp_path, "--file-type", "BVH")
    assert status == 0 and {row["output"] for row in rows.values()} == {"take_c3d.bvh", "take_trc.bvh"}
    before, after = (rows["take.c3d"][when]["figures"] for when in ("before", "after"))
    assert before["gaps"] == pytest.approx(10 / len(take.labels), abs=0.01) and after["gaps"] < before["gaps"]
    assert 0 < after["marker_error"] < 10

    (tmp_path / "next").mkdir()
    (tmp_path / "out").rename(tmp_path / "next/in")
    hero = export(sample_walk(stage.SHORT_WALK)[0][:3], tmp_path / "next/in/hero.glb")
    status, rows = run("retarget", tmp_path / "next", "--onto", hero)
    assert status == 0 and {row["output"] for row in rows.values()} == {"take_c3d.glb", "take_trc.glb"}
    assert all((row["frames"], round(row["rate"])) == (100, 100) for row in rows.values())


def test_check_of_one_file_needs_no_folder(tmp_path, capfd):
    path = export(with_skating(sample_walk(stage.SHORT_WALK)[0]), tmp_path / "walk.bvh")
    capfd.readouterr()
    assert cli.run(["check", str(path)]) == 0
    assert capfd.readouterr().out.startswith("slide ") and list(tmp_path.iterdir()) == [path]


FOR_GAMES = {"engine", "bones", "meshes", "clips", "actions", "listed", "active_action", "separate_files"}


@pytest.mark.parametrize(
    ("command", "operator", "without_flags"),
    [
        ("clean", "clean_feet", {"as_layer", "use_range"}),
        ("clean", "export", {"filepath", "check_existing", "filter_glob", *FOR_GAMES}),
        ("solve", "solve_markers", {"armature", "frame_start", "frame_end"}),
        ("check", "check_physics", set()),
    ],
)
def test_flags_have_the_operators_names_and_defaults(command, operator, without_flags):
    flags = vars(make_parser().parse_args([command, "in", "-o", "out"]))
    for name, setting in getattr(bpy.ops.surefoot, operator).get_rna_type().properties.items():
        if name not in {"rna_type", "all_selected", *without_flags}:
            assert flags[name] in (None, setting.default), name


@pytest.mark.parametrize("command", ["clean", "retarget", "solve"])
def test_whatever_an_operator_warns_of_calls_for_a_look(command, tmp_path, monkeypatch):
    path = export(sample_walk(stage.SHORT_WALK)[0], tmp_path / "walk.bvh")
    flags = ["--onto", str(path)] * (command == "retarget")
    if command == "solve":
        path = write_c3d(tmp_path / "take.c3d", perform(seconds=0.5, rate=30).take)
    steps_on = ObjectOperator.steps_on

    def warning_first(self, obj):
        self.tell("Mind the <gap>", is_warning=True)
        return steps_on(self, obj)

    monkeypatch.setattr(ObjectOperator, "steps_on", warning_first)
    options = make_parser().parse_args([command, str(path), "-o", "out", *flags])
    row = Row("a", "a", "a", "", {})
    row.finish(COMMANDS[command].process(path, tmp_path / "out.bvh", options, False), command)
    assert row.outcome.warnings.count("Mind the <gap>") == 1 and row.needs_a_look and row.severity == 0
    assert '<p class="look">Mind the &lt;gap&gt;</p>' in page(command, [row])
