"""The trained models, on the sample shot, which none of them has seen."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch

import tdenoise
from tdenoise import Frame, metrics
from tdenoise.io import open_shot

SAMPLE = Path(__file__).parents[2] / "datasets" / "sample"


@pytest.fixture(scope="module")
def frames():
    return list(open_shot(SAMPLE / "noisy"))


@pytest.fixture(scope="module")
def reference():
    return open_shot(SAMPLE / "reference").read(6).color


def last(model, frames):
    stream = tdenoise.Stream(tdenoise.load(model))
    return [stream(frame) for frame in frames][-1]


def test_each_kind_of_weights_beats_the_one_before(frames, reference):
    images = [last(model, frames) for model in ("svgf", "learned", "kpcn-fast", "kpcn")]
    scores = [metrics.psnr(image, reference).item() for image in (frames[-1].color, *images)]
    assert scores == sorted(scores)
    assert [metrics.energy(image, reference).item() for image in images] == pytest.approx([1] * 4, abs=0.03)


@pytest.mark.parametrize("model", ["learned", "autoencoder", "kpcn-fast", "kpcn"])
def test_history_helps(model, frames, reference):
    assert metrics.psnr(last(model, frames), reference) > metrics.psnr(last(model, frames[-1:]), reference) + 0.5


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_exposure_does_not_matter(frames, scale):
    scaled = [replace(frame, color=frame.color * scale) for frame in frames[:2]]
    assert metrics.psnr(last("kpcn", scaled) / scale, last("kpcn", frames[:2])) > 60


def test_a_converged_image_stays_as_it_is(reference):
    assert metrics.psnr(last("kpcn", [Frame(reference)]), reference) > 45


@pytest.mark.parametrize("size", [(1, 1), (2, 5), (33, 17)])
def test_a_flat_image_keeps_its_level_at_any_size(size):
    color = torch.full((1, 3, *size), 0.5)
    torch.testing.assert_close(last("kpcn", [Frame(color)] * 3), color, atol=0.01, rtol=0)
