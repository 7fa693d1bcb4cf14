import json
from itertools import count

import pytest
import torch

from tdenoise import metrics
from tdenoise.cli import main
from tdenoise.evaluation import benchmark, contenders, meters, oidn
from tdenoise.io import open_shot, write_frame

CPU = torch.device("cpu")
needs_oidn = pytest.mark.skipif(not oidn.installed(), reason="OIDN is not installed")


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(meters, "_ROUND", 1e-6)
    monkeypatch.setattr(meters, "bandwidth", lambda _: 1e9)
    monkeypatch.setattr(benchmark, "CROP", 16)


def test_every_task_gives_rows_beside_its_peer(capsys):
    arguments = ["--tasks", "stream", "train", "files", "--models", "kpcn-fast", "--sizes", "40x24", "--files", "5"]
    assert main(["bench", *arguments, "--device", "cpu", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    ours = [row for row in rows if "kpcn-fast" in row["name"]]
    assert [row["task"] for row in ours] == ["stream", "train kpcn-fast", "5 files"]
    for row in ours:
        peers = {x["name"]: x["seconds"] / row["seconds"] for x in rows if x["task"] == row["task"] and x is not row}
        assert row["speed_ups"] == peers and len(peers) == (oidn.installed() or "train" in row["task"])
    planes = 12 + 3 + 2 * (22 + 16 / 4)
    assert ours[0]["bandwidth_share"] == pytest.approx(planes * 4 * 40 * 24 / ours[0]["seconds"] / 1e9)


def test_a_peer_that_fails_does_not_end_the_run(monkeypatch, capsys):
    monkeypatch.setattr(oidn, "installed", lambda: True)
    monkeypatch.setattr(oidn, "Filter", lambda _: 1 / 0)
    assert main(["bench", "--tasks", "stream", "--models", "svgf", "--sizes", "8x8", "--device", "cpu"]) == 0
    *_, ours, failure = capsys.readouterr().out.splitlines()
    assert ours.split()[:3] == ["stream", "8×8", "svgf"] and float(ours.split()[3]) > 0
    assert failure == "OIDN High failed (stream, 8×8): division by zero"


def test_refusals(tmp_path, capsys):
    write_frame(tmp_path / "bare.1.exr", torch.rand(1, 3, 4, 4))
    for arguments, message in [([str(tmp_path)], "need albedo"), (["--models", "none"], "neither a checkpoint")]:
        assert main(["bench", *arguments]) == 1
        assert message in capsys.readouterr().err


def test_warming_up_is_not_timed(monkeypatch):
    clock, calls = [0.0], count()
    monkeypatch.setattr(meters.time, "perf_counter", lambda: clock[0])
    assert meters.seconds(lambda: clock.insert(0, clock[0] + (0.25 if next(calls) else 60)), CPU) == 0.25


def test_peak_memory_counts_what_was_freed_again():
    memory = meters.PeakMemory(CPU)
    torch.ones(2**24)
    if memory.read() is None:
        pytest.skip("this system does not tell")
    assert 60e6 < memory.read() < 100e6


@needs_oidn
def test_the_loop_around_oidn_does_the_whole_job(tmp_path):
    folder = benchmark.Benchmark(None, CPU)._write_shot(tmp_path / "noisy", (64, 48), 1)
    (output := tmp_path / "clean").mkdir()
    contenders.run_oidn_loop(folder, output, CPU)
    (noisy,), (clean,) = open_shot(folder), open_shot(output)
    assert metrics.psnr(clean.color, oidn.denoise(noisy)) > 50 > metrics.psnr(clean.color, noisy.color)
    assert torch.equal(clean.depth, noisy.depth)
