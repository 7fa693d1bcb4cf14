import json
import sys

import numpy as np
import OpenEXR
import pytest
import torch

from tdenoise.cli import main
from tests.evaluation.shots import write_result, write_shot


@pytest.fixture
def truths(tmp_path, monkeypatch):
    """Two shots in `shots`, and results in `dim` and `bright`."""
    monkeypatch.chdir(tmp_path)
    found = {name: write_shot(tmp_path / "shots" / name, seed).reference[0].float() for seed, name in enumerate("ab")}
    for name, truth in found.items():
        write_result(tmp_path / "dim" / name, 0.5 * truth)
        write_result(tmp_path / "bright" / name, 1.1 * truth)
    return found


def figures(capsys, *arguments):
    assert main(["compare", *arguments, "--json", "--no-oidn"]) == 0
    return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)


def test_results_side_by_side(truths, capsys):
    found = figures(capsys, "shots", "dim", "bright")
    assert list(found["shots"]) == ["a", "b"]
    assert list(found["mean"]) == ["noisy input", "dim", "bright"]
    assert [found["mean"][name]["energy"] for name in ("dim", "bright")] == pytest.approx([0.5, 1.1])
    assert main(["compare", "shots", "dim", "bright", "--no-oidn"]) == 0
    head, *_, last = (line.split() for line in capsys.readouterr().out.splitlines())
    assert head == ["shot", "result", "psnr", "ssim", "flip", "flicker", "energy", "first"]
    assert last[:3] == ["mean", "bright", f"{found['mean']['bright']['psnr']:.2f}"]


def test_a_shot_or_a_sequence_scores_as_in_its_folder(truths, capsys):
    expected = figures(capsys, "shots", "dim")["shots"]["a"]["dim"]
    assert figures(capsys, "shots/a", "dim")["mean"]["dim"] == expected
    sequence = "shots/a/reference/shot.####.exr"
    assert figures(capsys, sequence, "dim/a", "--noisy", "shots/a/noisy")["mean"]["dim/a"] == expected
    assert figures(capsys, sequence, "dim/a")["mean"]["dim/a"]["psnr"] == expected["psnr"]


def test_a_perfect_result_is_valid_json(truths, capsys):
    perfect = figures(capsys, "shots/a", "shots/a/reference")["mean"]["shots/a/reference"]
    assert (perfect["psnr"], perfect["flip"], perfect["flicker"]) == (None, 0, 0)


def test_the_beauty_is_scored_and_not_the_raw_render_beside_it(truths, tmp_path, capsys):
    for t, image in enumerate(truths["a"].numpy(), 1):
        layers = {"Combined": 0.9 * image, "Noisy Image": 3 * image}
        channels = {f"View.{name}.{c}": np.array(x[i]) for name, x in layers.items() for i, c in enumerate("RGB")}
        OpenEXR.File({"BlenderMultiChannel": "Blender"}, channels).write(str(tmp_path / "dim/a" / f"result.{t}.exr"))
    assert figures(capsys, "shots/a", "dim")["mean"]["dim"]["energy"] == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "result.3.exr").unlink(), "lacks frame 3"),
        (lambda folder: folder.rename(folder.with_name("c")), "no folder for the shot b"),
        (lambda folder: write_result(folder, torch.ones(1, 3, 8, 9)), "is 9×8 and its reference 24×24"),
        (lambda folder: write_result(folder, torch.full((1, 3, 24, 24), torch.nan)), "1728 NaN"),
    ],
)
def test_a_bad_result_is_refused(truths, tmp_path, capsys, spoil, message):
    spoil(tmp_path / "dim" / "b")
    assert main(["compare", "shots", "dim", "--no-oidn"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "flip_evaluator", None)
    assert main(["compare", "shots", "results"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert ".[train]" in line
