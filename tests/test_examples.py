"""The examples, at sizes that take seconds."""

from pathlib import Path

import pytest

import tdenoise
from tdenoise import metrics
from tdenoise.io import open_shot

SAMPLE = Path(__file__).parents[1] / "datasets" / "sample"


def last_psnr(model):
    *_, image = map(tdenoise.Stream(model), open_shot(SAMPLE / "noisy"))
    return metrics.psnr(image, open_shot(SAMPLE / "reference").read(6).color)


@pytest.fixture
def mitsuba():
    mitsuba = pytest.importorskip("mitsuba")
    try:
        import cornell  # noqa: F401
    except ImportError as error:
        pytest.skip(str(error))
    return mitsuba


def test_tuning_beats_the_hand_tuned_sigmas():
    from tune_sigmas import tune

    assert last_psnr(tune(SAMPLE, steps=12, frames=3)) > last_psnr(tdenoise.load("svgf")) + 0.1


def test_a_new_model_comes_close_to_svgf():
    from new_model import FadingBlur

    assert last_psnr(FadingBlur()) > last_psnr(tdenoise.load("svgf")) - 1.5


def test_inverse_rendering_finds_the_colour(mitsuba):
    from inverse_rendering import recover

    found, truth = recover(steps=14, size=24)
    assert (found - truth).abs().max() < 0.15


def test_adaptive_sampling_beats_even_sampling(mitsuba):
    from adaptive_sampling import compare

    even, adaptive = compare(size=32, reference_spp=512, seeds=2)
    assert adaptive > even + 0.5
