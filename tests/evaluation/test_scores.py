import runpy
from pathlib import Path

import pytest
import torch

from tdenoise import metrics
from tdenoise.evaluation import oidn, tables
from tdenoise.evaluation.cases import find_cases
from tdenoise.evaluation.comparison import NOISY, OIDN, compare
from tdenoise.evaluation.scores import Scorer, flip, ssim
from tdenoise.io import write_frame
from tests.evaluation.shots import write_shot

SHARED = Path(__file__).parents[3] / "shared"


def score(folder, images):
    (case,) = find_cases(folder)
    scorer = Scorer(case)
    for number in case.reference.numbers:
        scorer.add(number, {"result": images[number - 1, None].float()})
    return scorer.figures()["result"]


@pytest.mark.skipif(not (SHARED / "shots").is_dir(), reason="needs the test shots")
def test_figures_agree_with_the_yardstick():
    yardstick = runpy.run_path(str(SHARED / "tools" / "score.py"))["score"]
    for case in find_cases(SHARED / "shots"):
        shot = SHARED / "shots" / case.name
        expected, figures = yardstick(shot, shot / "noisy"), compare(case, {}, with_oidn=False)[NOISY]
        assert {name: figures[name] for name in expected} == pytest.approx(expected, rel=1e-3)


def test_ssim_and_flip_rank_noise():
    reference, noise = torch.rand(1, 3, 24, 24), torch.randn(1, 3, 24, 24)
    images = [reference + level * noise for level in (0, 0.05, 0.3)]
    similarity, error = ([figure(image, reference) for image in images] for figure in (ssim, flip))
    assert pytest.approx(similarity[0]) == 1 and similarity[0] > similarity[1] > similarity[2]
    assert 0 == error[0] < error[1] < error[2] < 1


def test_the_first_frame_is_scored_apart(tmp_path):
    truth = write_shot(tmp_path).reference[0].float()
    images = truth * torch.tensor([3, 1, 1.1, 1.1]).view(4, 1, 1, 1)
    figures, psnr = score(tmp_path, images), metrics.psnr(images, truth)
    assert figures["first"] == pytest.approx(psnr[0].item())
    assert figures["psnr"] == pytest.approx(psnr[2:].mean().item())
    assert figures["energy"] == pytest.approx(1.1)
    assert figures["flicker"] < 0.05  # the error moves with the picture


@pytest.mark.parametrize(
    ("referenced", "size", "absent"),
    [([1], 24, {"flicker"}), ([2, 4], 24, {"flicker", "first"}), ([1, 2], 6, {"ssim"})],
)
def test_figures_that_cannot_be_measured_are_absent(tmp_path, referenced, size, absent):
    clip = write_shot(tmp_path, referenced=referenced, size=size)
    assert tables.DECIMALS.keys() - score(tmp_path, clip.color[0]).keys() == absent


def test_motion_is_estimated_where_there_are_no_vectors(tmp_path):
    write_shot(tmp_path, size=96)
    (case,) = find_cases(tmp_path / "reference")
    assert case.motion(4).flatten(2).median(2).values[0].tolist() == pytest.approx([2, 1], abs=0.5)


@pytest.mark.skipif(not oidn.installed(), reason="needs the oidn extra")
def test_oidn_joins_with_or_without_guides(tmp_path):
    clip = write_shot(tmp_path, referenced=[1, 2])
    write_frame(tmp_path / "noisy" / "shot.0001.exr", clip.color[0, :1])
    figures = compare(find_cases(tmp_path)[0], {}, with_oidn=True)
    assert all(figures[OIDN][name] > figures[NOISY][name] + 3 for name in ("psnr", "first"))


def test_several_runs_show_their_spread():
    assert tables.cells([{"psnr": 30.0}, {"psnr": 31.0}, {"psnr": 32.0}])[:2] == ["31.00 ± 1.00", "–"]
