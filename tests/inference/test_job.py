import errno
import gc
import os
import subprocess
import sys

import pytest

import tdenoise
from tdenoise.inference.job import WARM_UP, Job
from tdenoise.io import Shot, open_shot
from tdenoise.io.exr import Exr
from tests.io.renders import denoise, write_shot

DIES_IN_SECOND_WRITE = """
import os, sys
from tdenoise.cli import main
calls = [int, os._exit]
os.fsync = lambda _: calls.pop(0)(9)
main(sys.argv[1:])
"""


@pytest.fixture
def shot(tmp_path):
    return write_shot(tmp_path / "in")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_killed_job_leaves_whole_frames_and_a_rerun_finishes_it(shot, tmp_path, capsys):
    arguments = [
        "denoise",
        shot,
        "-o",
        tmp_path / "out",
        "--model",
        "svgf",
        "--device",
        "cpu",
        "--max-memory",
        "0.801G",
    ]
    assert subprocess.run([sys.executable, "-c", DIES_IN_SECOND_WRITE, *arguments]).returncode == 9
    assert [path.name for path in (tmp_path / "out").glob("*.exr")] == ["shot.0001.exr"]
    assert denoise(shot, tmp_path / "out") == 0
    assert "2 frames written, 1 frame already done" in capsys.readouterr().out
    assert denoise(shot, tmp_path / "straight") == 0
    assert contents(tmp_path / "out") == contents(tmp_path / "straight")


def test_a_full_disk_leaves_nothing_behind(shot, tmp_path, capsys, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert denoise(shot, tmp_path / "out") == 1
    assert contents(tmp_path / "out") == {}
    assert "No space left on device" in capsys.readouterr().err


@pytest.mark.parametrize("cause", ["foreign", "truncated", "input", "model", "override"])
def test_other_files_are_neither_replaced_nor_taken_for_finished(shot, tmp_path, capsys, cause):
    out = tmp_path / "out"
    denoise(shot, out, "--frames", "3")
    options = {"model": ["--model", "atrous"], "override": ["--albedo", "none"]}.get(cause, [])
    if cause == "foreign":
        (out / "shot.0003.exr").write_bytes((shot / "shot.0003.exr").read_bytes())
    if cause == "truncated":
        (out / "shot.0003.exr").write_bytes((out / "shot.0003.exr").read_bytes()[:-1])
    if cause == "input":
        write_shot(shot, [3], seed=5)
    before = contents(out)
    assert denoise(shot, out, *options) == 1
    assert "shot.0003.exr exists" in capsys.readouterr().err
    assert contents(out) == before
    assert denoise(shot, out, *options, "--overwrite") == 0
    assert contents(out)["shot.0003.exr"] != before["shot.0003.exr"]


def test_inputs_are_never_overwritten(shot, tmp_path, capsys):
    before = contents(shot)
    (tmp_path / "link").symlink_to(shot)
    for out in (shot, tmp_path / "link"):
        assert denoise(shot, out, "--overwrite") == 1
        assert "is an input" in capsys.readouterr().err
    assert contents(shot) == before


def test_a_range_is_written_as_in_the_whole_shot(shot, tmp_path):
    assert denoise(shot, tmp_path / "whole") == denoise(shot, tmp_path / "part", "--frames", "3-9") == 0
    assert contents(tmp_path / "part") == {"shot.0003.exr": contents(tmp_path / "whole")["shot.0003.exr"]}


def test_a_long_shot_is_neither_held_nor_read_in_full(tmp_path, monkeypatch):
    shot, loaded, load = open_shot(write_shot(tmp_path / "in", range(30), size=(8, 8))), [], Shot.load
    monkeypatch.setattr(Shot, "load", lambda shot, number: loaded.append(number) or load(shot, number))
    outcomes = iter(Job([shot], tmp_path / "out", tdenoise.load("svgf"), frames=range(20, 30)))
    kept = [next(outcomes) for _ in range(9)]
    assert sum(type(thing) is Exr for thing in gc.get_objects()) <= 2
    assert [outcome.number for outcome in (*kept, *outcomes)] == list(range(20, 30))
    assert sorted(loaded) == list(range(20 - WARM_UP, 30))


def test_results_in_a_folder_named_like_a_pass_are_not_taken_for_input(tmp_path, capsys):
    write_shot(tmp_path / "Image")
    assert denoise(tmp_path, tmp_path / "beauty") == denoise(tmp_path, tmp_path / "beauty") == 0
    assert "3 frames already done" in capsys.readouterr().out
