"""The leader of a batch, with stand-ins for its workers."""

import errno
import io
import json
import os
import signal
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import support
from surefoot import cli
from surefoot.commands.batch import plan, workers
from surefoot.commands.parser import COMMANDS, make_parser
from surefoot.formats.whole_files import whole_file


@pytest.fixture(autouse=True)
def stand_ins(monkeypatch, tmp_path):
    script = Path(support.__file__).with_name("stand_in_worker.py")
    monkeypatch.setattr(workers, "_how_to_start", lambda: ([sys.executable, "-I", "-S", str(script)], {}))
    monkeypatch.chdir(tmp_path)


def write(**files):
    """Two underscores stand for a slash, and the last single one for a dot."""
    for name, text in files.items():
        path = Path(".".join(name.replace("__", "/").rsplit("_", 1)))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def clean(*arguments):
    return cli.run(["clean", *arguments])


def outputs(folder="out"):
    """Every file but the reports, hidden ones too."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and "-report." not in path.name)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def rows():
    return {row["name"]: row for row in json.loads(Path("out/clean-report.json").read_text())["files"]}


def test_folders_are_mirrored_and_the_worst_come_first(capfd):
    write(day__a_bvh="3", day__b_FBX="40", day__late__a_bvh="12", day__notes_txt="", day__c_glb="bad file")
    Path("day/._a.bvh").write_text("bad twin")
    assert clean("day", "day/a.bvh", "-o", "out", "--jobs", "2") == 1
    assert outputs() == {"a.bvh": "3", "b.FBX": "40", "late/a.bvh": "12"}
    assert [(name, row["status"], row["needs_a_look"]) for name, row in rows().items()] == [
        ("c.glb", "failed", True),
        ("b.FBX", "done", True),
        ("late/a.bvh", "done", True),
        ("a.bvh", "done", False),
    ]
    printed = capfd.readouterr()
    assert "c.glb failed: bad file" in printed.err and "[####################] 4/4" in printed.err
    assert "1 failed, 2 to look at, 1 fine" in printed.out


@pytest.mark.parametrize(
    ("order", "reason"),
    [("crash", "died (Killed"), ("raise", "ZeroDivisionError: a bug"), ("hang", "given up")],
)
def test_the_rest_go_on_after_a_worker_dies(order, reason):
    write(day__a_bvh="1", day__b_bvh=order, day__c_bvh="2")
    assert clean("day", "-o", "out", "--time-limit", "3" if order == "hang" else "60") == 1
    assert outputs() == {"a.bvh": "1", "c.bvh": "2"}
    assert reason in rows()["b.bvh"]["failure"]


@pytest.mark.parametrize("order", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interrupted_run_leaves_whole_files_and_can_go_on(order):
    if order == "SIGHUP" and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        pytest.skip("Under nohup a hang-up is ignored")
    write(day__a_bvh="1", day__b_bvh=order, day__c_bvh="2", out__b_bvh="of yesterday")
    assert clean("day", "-o", "out", "--overwrite") == 130
    assert outputs() == {"a.bvh": "1", "b.bvh": "of yesterday"}
    before = rows()
    assert [row["status"] for row in before.values()] == ["waiting", "waiting", "done"]
    with pytest.raises(ProcessLookupError):
        os.kill(int(before["a.bvh"]["summary"][0].split()[-1]), 0)

    write(day__b_bvh="5")
    assert clean("day", "-o", "out", "--skip-done", "--overwrite") == 0
    assert outputs() == {"a.bvh": "1", "b.bvh": "5", "c.bvh": "2"}
    assert rows()["a.bvh"] == before["a.bvh"]


def test_only_what_is_still_done_is_skipped():
    write(day__same_bvh="1", day__changed_bvh="1", day__lost_bvh="1", day__failed_bvh="bad")
    clean("day", "-o", "out")
    first = rows()
    write(day__changed_bvh="22", day__new_bvh="1")
    Path("out/lost.bvh").unlink()
    assert clean("day", "-o", "out", "--skip-done", "--jobs", "2") == 1
    kept = [name for name, row in rows().items() if row == first.get(name) and row["status"] == "done"]
    assert kept == ["same.bvh"] and outputs()["changed.bvh"] == "22" and "lost.bvh" in outputs()
    for flags in (["--skip-done", "--strength", "0.5"], []):
        before = rows()["same.bvh"]["summary"]
        clean("day", "-o", "out", *flags)
        assert rows()["same.bvh"]["summary"] != before


def test_two_inputs_never_share_an_output_even_in_two_runs():
    write(one__walk_bvh="1", one__walk_fbx="2", two__Walk_bvh="3", three__walk_bvh="4")
    assert clean("one", "two", "-o", "out", "--file-type", "bvh") == 0
    assert clean("three", "-o", "out") == clean("two", "-o", "out") == 0
    assert outputs() == {"walk_one.bvh": "1", "walk_fbx.bvh": "2", "Walk_two.bvh": "3", "walk.bvh": "4"}
    write(four__walk_bvh="5")
    assert clean("four", "-o", "out") == 0
    assert sorted(outputs().values()) == list("12345")
    assert len(json.loads(Path("out/clean-report.json").read_text())["files"]) == 5


STEMS = st.sampled_from(["a", "A", "a_2", "a_bvh", "a_x", "é", "e\u0301"])


@given(st.sets(st.tuples(st.sampled_from("xy"), STEMS, st.sampled_from([".bvh", ".BVH", ".fbx"]))))
def test_outputs_differ_by_more_than_case_or_accents(names):
    tasks = [plan.Task(Path(stem + ending), Path(folder, stem + ending)) for folder, stem, ending in names]
    options = make_parser().parse_args(["clean", "x", "-o", "out", "--file-type", "FBX"])
    planned = plan.with_outputs_in(Path("out"), tasks, COMMANDS["clean"], options, {})
    assert len({str(task.output).lower().replace("e\u0301", "é") for task in planned}) == len(names)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("day -o day", "is the input too"),
        ("day -o link", "is the input too"),
        (". -o day", "is the input too"),
        ("rig.gltf -o hero.gltf", 'hero.bin" is the input too'),
        ("day -o out/{clip}", "no known type"),
        ("day -o all.fbx", "written to one file"),
        ("empty -o out", "has no .bvh or"),
        ("day -o day/a.bvh/", "cannot be written"),
        ("day -o damaged", "is no report"),
        ("day -o newer", "newer Surefoot"),
        ("day/a.bvh -o b.bvh --skip-done", "name a folder"),
    ],
)
def test_a_run_that_cannot_be_made_is_refused_before_any_work(arguments, message, capfd):
    write(day__a_bvh="1", day__b_bvh="2", empty__a_txt="", damaged__a_txt="", newer__a_txt="")
    Path("damaged/clean-report.json").write_text("[1")
    Path("newer/clean-report.json").write_text('{"format": 2}')
    write(a_bvh="3", hero_bin="", rig_gltf='{"buffers": [{"uri": "hero.bin"}]}')
    Path("link").symlink_to("day")
    before = outputs(".")
    assert clean(*arguments.split()) == 1
    assert message in capfd.readouterr().err and outputs(".") == before


def test_an_output_folder_inside_the_input_is_not_read_back():
    write(day__a_bvh="1")
    assert clean("day", "-o", "day/out") == clean("day", "-o", "day/out") == 0
    assert clean("day", "-o", "again") == 0 and outputs("again") == {"a.bvh": "1"}
    assert clean("day/a.bvh", "-o", "day", "--file-type", "FBX") == 0
    assert outputs("day") == {"a.bvh": "1", "a.fbx": "1", "out/a.bvh": "1"}


def test_a_file_that_it_did_not_write_is_replaced_only_on_request(capfd):
    write(day__a_bvh="1", day__b_gltf="2", out__a_bvh="by hand", out__a_day_bvh="too", out__b_bin="buffer")
    strangers = outputs()
    assert clean("day", "-o", "out") == clean("day", "-o", "out") == 0
    assert outputs() == strangers | {"a_2.bvh": "1", "b_day.gltf": "2"}
    assert "a_2.bvh, since its own name is taken" in capfd.readouterr().out
    write(other__a_bvh="by hand")
    assert clean("day/a.bvh", "-o", "other", "--overwrite") == 0 and outputs("other") == {"a.bvh": "1"}


def test_an_output_that_was_edited_is_kept_and_one_that_was_copied_is_not():
    write(day__a_bvh="1", day__b_bvh="2")
    clean("day", "-o", "out")
    write(out__a_bvh="by hand", day__b_bvh="22")
    os.utime("out/b.bvh", (0, 0))
    assert clean("day", "-o", "out", "--skip-done") == 0
    assert outputs() == {"a.bvh": "by hand", "b.bvh": "22"}
    assert clean("day", "-o", "out") == 0
    assert outputs() == {"a.bvh": "by hand", "a_day.bvh": "1", "b.bvh": "22"}


def test_a_file_that_an_interrupted_run_did_not_reach_has_no_claim():
    write(day__a_bvh="SIGINT")
    assert clean("day", "-o", "out") == 130
    write(day__a_bvh="1", out__a_bvh="by hand")
    assert clean("day", "-o", "out") == 0 and outputs() == {"a.bvh": "by hand", "a_day.bvh": "1"}


@pytest.mark.parametrize("pattern", ["day/{clip}_clean.bvh", "day/{clip}/clean.fbx"])
def test_named_outputs_are_neither_read_back_nor_put_over_other_files(pattern, capfd):
    write(day__a_bvh="1", day__b_bvh="2")
    assert clean("day", "-o", pattern) == 0
    first = outputs("day")
    assert clean("day", "-o", pattern) == 0 and outputs("day") == first and len(first) == 4
    assert clean("day", "-o", "out") == 0 and outputs() == {"a.bvh": "1", "b.bvh": "2"}
    edited = Path(pattern.format(clip="b"))
    edited.write_text("by hand")
    assert clean("day", "-o", pattern) == 1 and "--overwrite" in capfd.readouterr().err
    assert edited.read_text() == "by hand"
    assert clean("day", "-o", pattern, "--overwrite") == 0 and outputs("day") == first


def test_drafts_are_as_open_as_their_folder():
    """On Windows a file keeps the rights of the folder that it was written in."""
    Path("plain").mkdir()
    with whole_file(Path("a.txt")) as draft:
        draft.write_text("")
        assert draft.parent.stat().st_mode == Path("plain").stat().st_mode
    assert sorted(map(str, Path().iterdir())) == ["a.txt", "plain"]


def test_a_run_beside_its_inputs_can_go_on():
    write(day__a_bvh="1")
    assert (
        clean("day", "-o", "day", "--file-type", "FBX")
        == clean("day", "-o", "day", "--file-type", "FBX")
        == 0
    )
    assert outputs("day") == {"a.bvh": "1", "a.fbx": "1"}


def test_results_outlast_their_inputs_another_type_and_another_command():
    write(one__take_bvh="1", two__take_bvh="22", three__take_c3d="333")
    clean("one", "-o", "out")
    clean("one", "-o", "out", "--file-type", "FBX")
    Path("one").rename("archive")
    clean("two", "-o", "out")
    cli.run(["solve", "three", "-o", "out"])
    expected = {"take.bvh": "1", "take.fbx": "1", "take_two.bvh": "22", "take_c3d.fbx": "333"}
    assert outputs() == expected
    assert clean("archive", "-o", "out") == 0 and outputs() == expected


def test_what_a_report_knows_as_an_input_is_never_replaced():
    write(day__a_fbx="1", day__a_bvh="2")
    clean("day/a.fbx", "-o", "day", "--file-type", "GLB")
    clean("day/a.bvh", "-o", "day", "--file-type", "FBX")
    assert outputs("day") == {"a.fbx": "1", "a.bvh": "2", "a.glb": "1", "a_bvh.fbx": "2"}


def test_a_gltf_is_done_only_while_its_side_files_are_as_they_were():
    write(day__a_gltf='{"buffers": [{"uri": "a.bin"}]}', day__a_bin="1", out__a_bin="1")

    def worker():
        assert clean("day", "-o", "out", "--skip-done", "--overwrite") == 0
        return rows()["a.gltf"]["summary"]

    first = worker()
    assert worker() == first
    write(day__a_bin="22")
    assert (second := worker()) != first
    Path("out/a.bin").unlink()
    assert worker() != second


def test_a_closed_or_full_stream_and_a_name_too_long_do_not_stop_the_rest(monkeypatch):
    write(day__a_bvh="1", day__z_bvh="2", **{f"day__{'n' * 251}_bvh": "3"})

    class Full(io.StringIO):
        def write(self, _text):
            raise BrokenPipeError

    monkeypatch.setattr(sys, "stdout", Full())
    monkeypatch.setattr(sys, "stderr", None)
    assert clean("day", "-o", "out", "--file-type", "GLTF") == 1
    assert outputs() == {"a.gltf": "1", "z.gltf": "2"}


def test_a_full_disk_fails_the_file_and_keeps_the_old_one(monkeypatch):
    write(day__a_bvh="1", day__b_bvh="2", out__a_bvh="old")
    replace = Path.replace

    def full(path, place):
        if place.name == "a.bvh":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(path, place)

    monkeypatch.setattr(Path, "replace", full)
    assert clean("day", "-o", "out", "--overwrite") == 1
    assert outputs() == {"a.bvh": "old", "b.bvh": "2"} and "No space left" in rows()["a.bvh"]["failure"]


def test_workers_are_replaced_now_and_then(monkeypatch):
    monkeypatch.setattr(workers, "FILES_TO_A_WORKER", 2)
    write(**{f"day__{name}_bvh": "1" for name in "abcde"})
    assert clean("day", "-o", "out") == 0
    assert len({row["summary"][0] for row in rows().values()}) == 3


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_on_the_page_and_in_the_terminal(capfd):
    name, reason = '"><img src=x onerror=a()>&amp; $(b) é\x1b[2J.bvh', "bad bone <script>c()</script>"
    write(day__a_bvh=reason)
    Path("day", name).write_text("1")
    assert clean("day", "-o", "out") == 1
    page = Page(Path("out/clean-report.html").read_text("utf-8"))
    assert name in page.text and reason in page.text and name in outputs()
    assert not {"img", "script", "link"} & page.tags and not {"src", "href", "onerror"} & page.attributes
    assert "\x1b" not in "".join(capfd.readouterr())
