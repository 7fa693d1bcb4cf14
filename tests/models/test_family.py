"""`taa`, `regression`, `relax` and `autoencoder`."""

from dataclasses import replace

import pytest
import torch

import tdenoise
from tdenoise import Frame, metrics
from tdenoise.models import TAA, Autoencoder, Regression, Relax


def noisy_frame(height=20, width=28, level=1.0):
    """A still, flat view whose true colour is half its `level`."""
    ones = torch.ones(1, 1, height, width)
    diffuse, specular, key_light = level / 3 * torch.rand(3, 1, 3, height, width)
    guides = Frame(diffuse + specular + key_light, 0.5 * ones.repeat(1, 3, 1, 1), ones.repeat(1, 3, 1, 1), ones)
    return guides.with_passes(
        torch.cat(
            [specular, key_light, 0.3 * ones, ones, torch.rand_like(ones).round(), 0 * ones.repeat(1, 4, 1, 1)], 1
        )
    )


LINEAR = pytest.mark.parametrize("model", [TAA, Regression, Relax])


@LINEAR
def test_applying_the_weights_is_linear_and_gives_the_image(model):
    model, history, own = model(), None, [None] * 3
    for _ in range(3):
        frame = replace(noisy_frame(), motion=torch.full((1, 2, 20, 28), 0.7))
        image, history, weights = model.step(frame, history)
        part = torch.randn_like(frame.color)
        images, own = zip(*map(weights.apply, (frame.color, part, frame.color - part), own), strict=True)
        torch.testing.assert_close(images[0], image, atol=1e-4, rtol=0)
        torch.testing.assert_close(images[1] + images[2], image, atol=1e-4, rtol=0)


@pytest.mark.parametrize("model", [TAA, Regression, Relax, lambda: Autoencoder([8, 8], 4)])
@pytest.mark.parametrize("size", [(1, 1), (13, 7)])
def test_any_size_any_exposure_no_guides_and_a_checkpoint(model, size, tmp_path):
    tdenoise.save(model := model(), tmp_path / "model.safetensors")
    streams = tdenoise.Stream(model), tdenoise.Stream(tdenoise.load(tmp_path / "model.safetensors"))
    for color in torch.rand(2, 1, 3, *size):
        torch.testing.assert_close(streams[0](Frame(color)), streams[1](Frame(1024 * color)) / 1024, atol=1e-3, rtol=0)


@LINEAR
def test_noise_falls_and_the_level_stays(model):
    *_, image = map(tdenoise.Stream(model()), (noisy_frame() for _ in range(12)))
    assert image.std() < 0.4 * noisy_frame().color.std()
    assert image.mean().item() == pytest.approx(0.5, rel=0.02)


@pytest.mark.parametrize("in_motion", [False, True], ids=["plain motion", "jittered motion"])
def test_a_jittered_edge_converges_to_its_coverage(in_motion):
    stream, x, last = tdenoise.Stream(TAA(pinned={"alpha": 0.02})), torch.arange(9) + 0.5, torch.zeros(2)
    for jitter in torch.quasirandom.SobolEngine(2).draw(64) - 0.5:
        frame = Frame((x + jitter[0] < 4.3).float().expand(1, 3, 5, 9))
        if in_motion:
            frame = replace(frame, motion=(jitter - last).view(1, 2, 1, 1).expand(1, 2, 5, 9), jitter=jitter[None])
        image, last = stream(frame), jitter
    torch.testing.assert_close(image[0, 0, 2], torch.tensor([1, 1, 1, 1, 0.3, 0, 0, 0, 0]), atol=0.02, rtol=0)


def test_relax_is_back_three_frames_after_a_light_switches():
    stream = tdenoise.Stream(tdenoise.load("relax"))
    *_, image = map(stream, [noisy_frame(level=level) for level in [1] * 10 + [0.3] * 4])
    assert image.mean().item() == pytest.approx(0.15, rel=0.03)


def test_relax_follows_a_reflection_and_keeps_a_mirror_sharp():
    stripes = (torch.arange(60) // 3 % 2).float().expand(1, 3, 20, 60)

    def psnr(**hints):
        stream = tdenoise.Stream(Relax())
        for t in range(8):
            truth = stripes[..., t : t + 28]
            color = 2 * truth * torch.rand(1, 1, 20, 28) + 0.05
            image = stream(Frame(color, specular=color, **hints))
        return metrics.psnr(image, truth + 0.05)

    motion = torch.tensor([1.0, 0]).view(1, 2, 1, 1).expand(1, 2, 20, 28)
    assert psnr(specular_motion=motion, roughness=torch.zeros(1, 1, 20, 28)) > psnr() + 2


def test_an_autoencoder_has_no_filter_to_share():
    step = Autoencoder([8, 8], 4).step(noisy_frame())
    with pytest.raises(tdenoise.InputError, match="predicts the colour itself"):
        step.weights.apply(step.image, None)
