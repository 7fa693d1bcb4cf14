"""A known answer: a scene of four surfaces, a checker texture and a shadow, with heavy-tailed noise."""

import numpy as np
import pytest
import torch

from tdenoise import Frame
from tdenoise.models.atrous import Atrous

SIZE, SAMPLES = 256, 4
NORMALS = np.array([[0, 0, 1], [0.6, 0, 0.8], [0, 0.6, 0.8], [-0.6, 0, 0.8]])
TINTS = np.array([[1, 0.6, 0.3], [0.3, 0.8, 0.4], [0.5, 0.5, 1], [1, 1, 0.7]])
IRRADIANCE = np.array([1, 0.25, 2, 0.5, 0.3])
SETTINGS = {"albedo_floor": 1e-3, "luminance_sigma": [1 / 2**i for i in range(5)], "normal_power": 64}


def xorshift(count, state=0x9E3779B97F4A7C15):
    for _ in range(count):
        state ^= (state << 13) % 2**64
        state ^= state >> 7
        state ^= (state << 17) % 2**64
        yield ((state >> 40) + 0.5) / 2**24


@pytest.fixture(scope="module")
def scene():
    y, x = np.indices((SIZE, SIZE))
    disc = (x - 0.3 * SIZE) ** 2 + (y - 0.4 * SIZE) ** 2 < (0.2 * SIZE) ** 2
    floor = y * 4 > SIZE * 3
    region = np.select([disc, floor & (x * 5 > SIZE * 2) & (x * 10 < SIZE * 7), floor, x * 2 > SIZE], [3, 4, 2, 1])
    material = np.where(region == 4, 2, region)
    albedo = TINTS[material] * np.where((x // 8 + y // 8) % 2, 0.25, 0.9)[..., None]
    truth = albedo * (IRRADIANCE[region] * (0.6 + 0.4 * x / SIZE))[..., None]
    uniform = np.fromiter(xorshift(truth.size * SAMPLES), float).reshape(*truth.shape, SAMPLES)
    noisy = truth * np.minimum((1 - uniform) ** (-1 / 3) * 2 / 3, 8).mean(-1)
    padded = np.pad(region, 3, "edge")
    edges = np.any([padded[y + j, x + i] != region for j, i in ((3, 0), (3, 6), (0, 3), (6, 3))], 0)
    images = (torch.tensor(a).float().permute(2, 0, 1)[None] for a in (noisy, albedo, NORMALS[material], truth))
    return *images, torch.tensor(edges)


@pytest.mark.parametrize(
    ("pinned", "demodulate", "expected"),
    [
        (None, True, (0.092, 0.096)),
        (SETTINGS, True, (0.007, 0.012)),
        (SETTINGS | {"luminance_sigma": 1e18, "normal_power": 0}, True, (0.091, 0.185)),
        (SETTINGS, False, (0.153, 0.164)),
    ],
    ids=["noisy", "filtered", "no edge-stopping", "no demodulation"],
)
@torch.no_grad()
def test_rmse_everywhere_and_at_edges(scene, pinned, demodulate, expected):
    noisy, albedo, normal, truth, edges = scene
    frame = Frame(noisy, albedo if demodulate else None, normal, brightness=torch.ones(1))
    error = ((Atrous(pinned=pinned)(frame)[0] if pinned else noisy) - truth).square()
    assert (error.mean().sqrt().item(), error[..., edges].mean().sqrt().item()) == pytest.approx(expected, rel=0.15)


@torch.no_grad()
def test_defaults_remove_most_noise_at_any_exposure(scene):
    noisy, albedo, normal, truth, _ = (image[..., :96, :96] for image in scene)
    image, _ = Atrous()(Frame(noisy, albedo, normal))
    assert (image - truth).norm() < 0.5 * (noisy - truth).norm()
    torch.testing.assert_close(Atrous()(Frame(noisy * 1000, albedo, normal))[0] / 1000, image, atol=1e-4, rtol=1e-3)


def test_weights_give_the_image_and_history_changes_nothing():
    model, frame = Atrous(passes=2), Frame(*torch.rand(3, 2, 3, 9, 7))
    image, history, weights = model.step(frame)
    torch.testing.assert_close(weights.apply(frame.color, None)[0], image)
    torch.testing.assert_close(model(frame, history)[0], image)
