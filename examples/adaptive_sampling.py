"""Spend the same samples evenly, and where the denoiser's error estimate asks for them."""

from typing import Any

import drjit as dr
import mitsuba as mi
import torch
from cornell import as_frame, cornell_box
from torch import Tensor

import tdenoise
from tdenoise import metrics, ops

GLASS = {"type": "sphere", "center": [0.4, -0.65, 0.35], "radius": 0.35, "bsdf": {"type": "dielectric"}}


def trace(scene: Any, counts: Tensor, seed: int) -> Tensor:
    """The sums `[H, W, 10]` of so many samples in each pixel, `[H, W]`."""
    (height, width), pixels = counts.shape, torch.repeat_interleave(counts.flatten())
    sampler = mi.load_dict({"type": "independent"})
    sampler.seed(seed, len(pixels))
    corner = mi.Point2f((pixels % width).float().numpy(), (pixels // width).float().numpy())
    ray, _ = scene.sensors()[0].sample_ray_differential(0, 0, (corner + sampler.next_2d()) / (width, height), 0.5)
    color, _, layers = scene.integrator().sample(scene, sampler, ray)
    channels = [*color, *layers[-7:]]
    dr.eval(channels)
    samples = torch.stack([channel.torch().cpu() for channel in channels], 1)
    return torch.zeros(height * width, 10).index_add(0, pixels, samples).view(height, width, 10)


@torch.no_grad()
def render(scene: Any, size: int, budgets: list[int], adaptive: bool, seed: int) -> Tensor:
    """The denoised image after some rounds, each with a budget of samples a pixel. The first round is even."""
    model, density = tdenoise.load(), torch.ones(1, 1, size, size)
    sums, taken = torch.zeros(size, size, 10), torch.zeros_like(density)
    for i, budget in enumerate(budgets):
        counts = ops.next_samples(density, taken, budget)
        sums, taken = sums + trace(scene, counts[0, 0], seed * len(budgets) + i), taken + counts
        frame = as_frame(sums / taken[0, 0, ..., None])
        image, _ = model(frame)
        if adaptive:
            density = ops.sample_density(ops.error_estimate(frame.color, image))
    return image


def compare(size: int = 128, reference_spp: int = 4096, seeds: int = 4) -> list[float]:
    """The mean PSNR of even and of adaptive sampling, at 16 samples a pixel."""
    scene = cornell_box(size, **{"small-box": GLASS})
    reference = as_frame(mi.render(scene, spp=reference_spp, seed=1000).torch().cpu()).color
    images = ([render(scene, size, [4, 4, 8], adaptive, seed) for seed in range(seeds)] for adaptive in (False, True))
    return [metrics.psnr(torch.cat(each), reference).mean().item() for each in images]


if __name__ == "__main__":
    print("even: {:.2f} dB, adaptive: {:.2f} dB".format(*compare()))
