"""`tdenoise denoise` with a network, which looks both ways."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import tdenoise
from tdenoise.inference.ranks import Rank
from tdenoise.io import Shot, open_shot
from tests.inference.networks import saved_network
from tests.io.renders import HEIGHT, WIDTH, channels, denoise, rgb, rms, scene, window, write, write_shot

SMALL = {"size": (8, 12), "pan": (1, 0)}
FAST = "--model", "kpcn-fast"


@pytest.fixture
def network(tmp_path):
    return saved_network(tmp_path)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_command_is_the_python_call_and_causal_is_a_stream(tmp_path, network):
    shot, model = write_shot(tmp_path / "in"), tdenoise.load(network[1])
    assert denoise(shot, tmp_path / "both", *network) == denoise(shot, tmp_path / "past", *network[:2], "--causal") == 0
    both = next(tdenoise.denoise(open_shot(shot), model, merge=network[3]))
    past = tdenoise.Stream(model)(open_shot(shot).read(1))
    assert rms(rgb(tmp_path / "both/shot.0001.exr"), both) < 1e-6
    assert rms(rgb(tmp_path / "past/shot.0001.exr"), past) < 1e-6
    assert denoise(shot, tmp_path / "past", *network) == 1  # those results are of other settings


def test_a_chunk_reads_16_frames_either_side_and_has_no_seam(tmp_path, network, monkeypatch):
    shot, loaded, load = write_shot(tmp_path / "in", range(46), **SMALL), set(), Shot.load
    assert denoise(shot, tmp_path / "whole", *network) == 0
    monkeypatch.setattr(Shot, "load", lambda shot, number: loaded.add(number) or load(shot, number))
    assert denoise(shot, tmp_path / "part", *network, "--frames", "25-27") == 0
    assert loaded == set(range(25 - 16, 27 + 16 + 1))
    assert len(contents(tmp_path / "part")) == 3
    assert all(rms(rgb(path), rgb(tmp_path / "whole" / path.name)) < 1e-4 for path in (tmp_path / "part").iterdir())


def test_a_rerun_fills_holes_and_follows_new_neighbours(tmp_path, network, capsys):
    shot, out = write_shot(tmp_path / "in", (1, 2, 3), **SMALL), tmp_path / "out"
    denoise(shot, out, *network)
    before = contents(out)
    (out / "shot.0002.exr").unlink()
    assert denoise(shot, out, *network) == 0
    assert "1 frame written, 2 frames already done" in capsys.readouterr().out
    assert contents(out) == before
    write_shot(shot, [4], **SMALL)
    assert denoise(shot, out, *network) == denoise(shot, tmp_path / "fresh", *network) == 0
    assert contents(out) == contents(tmp_path / "fresh")


@pytest.mark.parametrize("options", [(), ("--max-memory", "1M")])
def test_gaps_bad_files_windows_and_layers(tmp_path, capsys, options):
    names = {"color": "Combined.RGB", "albedo": "Denoising Albedo.RGB", "depth": "Depth.Z", "motion": "motion.XY"}
    for n in (1, 2, 3, 5):
        planes = {}
        for layer, images in {"a": scene(n), "b": scene(n + 20)}.items():
            cropped = {role: image[:, :, n:] for role, image in images.items()}
            planes |= channels(cropped, {role: f"{layer}.{name}" for role, name in names.items()})
        windows = {"dataWindow": window(n, 0, WIDTH - n, HEIGHT), "displayWindow": window(0, 0, WIDTH, HEIGHT)}
        write(tmp_path / f"in/a.{n}.exr", planes, **windows)
    (tmp_path / "in/a.2.exr").write_bytes(b"")
    assert denoise(tmp_path / "in", tmp_path / "out", *FAST, *options) == 1
    assert "3 frames written, 1 frame failed" in capsys.readouterr().out
    assert denoise(tmp_path / "in/a.1.exr", tmp_path / "still", *FAST) == 0
    for layer, clean in {"a": scene(1), "b": scene(21)}.items():
        shot, still = (rgb(tmp_path / folder / "a.1.exr", f"{layer}.Combined.") for folder in ("out", "still"))
        assert rms(shot, clean["albedo"][..., 1:]) < 0.95 * rms(still, clean["albedo"][..., 1:])


@pytest.mark.parametrize(("stored", "used"), [(-1, True), (1, False)])
def test_forward_vectors_are_checked_and_span_gaps(tmp_path, stored, used):
    for n in (1, 3):
        images = scene(n)
        names = {"color": ".RGB", "albedo": "albedo.RGB", "motion": "motion.XY", "forward": "forward_motion.XY"}
        write(tmp_path / f"a.{n}.exr", channels(images | {"forward": stored * images["motion"]}, names))
    first, second = open_shot(tmp_path)
    assert second.forward_motion is None
    assert torch.equal(first.forward_motion, -second.motion) if used else first.forward_motion is None


def test_two_processes_share_a_job(tmp_path, network):
    shot = write_shot(tmp_path / "in", range(5), **SMALL)
    command = [sys.executable, "-m", "tdenoise", "denoise", shot, "-o", tmp_path / "out", "--device", "cpu", *network]
    ranks = {"RANK": "0", "WORLD_SIZE": "2"}, {"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2", "SLURM_JOB_ID": "7"}
    processes = [subprocess.Popen(command, env=os.environ | rank, stdout=subprocess.PIPE, text=True) for rank in ranks]
    said = [process.communicate(timeout=200)[0].splitlines()[0].split(", ")[1] for process in processes]
    assert said == ["rank 0 of 2: 2 frames written", "rank 1 of 2: 3 frames written"]
    assert denoise(shot, tmp_path / "alone", *network) == 0
    for name in contents(tmp_path / "alone"):
        np.testing.assert_allclose(rgb(tmp_path / "out" / name), rgb(tmp_path / "alone" / name), atol=1e-5)


def test_ranks_are_read_from_the_launcher(tmp_path, capsys, monkeypatch):
    batch_script = {"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_NTASKS": "4", "SLURM_LOCALID": "0"}
    assert Rank.of({}) == Rank.of(batch_script) == Rank(0, 1, 0)
    assert Rank.of(batch_script | {"RANK": "5", "WORLD_SIZE": "8", "LOCAL_RANK": "1"}) == Rank(5, 8, 1)
    shot = write_shot(tmp_path / "in", [1], **SMALL)
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank, status, message in (("0", 0, "nothing to do"), ("2", 1, "RANK=2, WORLD_SIZE=2")):
        monkeypatch.setenv("RANK", rank)
        assert denoise(shot, tmp_path / "out") == status
        assert message in "".join(capsys.readouterr())
