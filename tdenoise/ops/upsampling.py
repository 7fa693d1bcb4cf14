"""Joint bilateral upsampling (Kopf et al. 2007): a small image takes its edges and texture from large guides."""

from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor

from tdenoise.ops.albedo import demodulate, remodulate
from tdenoise.ops.pixels import finite, pixel_centers
from tdenoise.ops.warping import sample


def shrink(image: Tensor, size: tuple[int, int]) -> Tensor:
    """The mean of the pixels that each of so many rows and columns covers."""
    return F.interpolate(image, size, mode="area")


def upsample(
    image: Tensor,
    albedo: Tensor,
    normal: Tensor,
    sigma: Tensor | float = 0.6,
    guide_sigma: Tensor | float = 0.45,
    albedo_floor: Tensor | float = 0.2,
    trust: Tensor | float = 0.85,
) -> Tensor:
    """`image` at the size of its guides. Linear in it.

    A pixel mixes the light of the 3×3 small pixels around it, by their distance (`sigma`, in small pixels) and by how
    alike their guides are. A second round upsamples what the first has blurred away. Guides are noisy too, so all
    this has only the share `trust` against a bicubic enlargement.
    """
    guides = finite(torch.cat([albedo.clamp(0, 1), normal], 1))
    size, (height, width) = (image.shape[-2], image.shape[-1]), guides.shape[-2:]
    small, centers = shrink(guides, size), pixel_centers(guides).expand(len(guides), -1, -1, -1)
    position = torch.stack([centers[:, 0] * (size[1] / width), centers[:, 1] * (size[0] / height)], 1)
    taps = [
        position.floor() + position.new_tensor(offset).view(2, 1, 1) for offset in product((-0.5, 0.5, 1.5), repeat=2)
    ]
    distances = [
        _squared(tap - position) / sigma**2 + _squared(sample(small, tap, padding="border") - guides) / guide_sigma**2
        for tap in taps
    ]
    weights = torch.cat(distances, 1).mul(-0.5).softmax(1).split(1, 1)

    def enlarged(color: Tensor) -> Tensor:
        light = demodulate(color, small[:, :3], albedo_floor)
        mixed = (weight * sample(light, tap, padding="border") for weight, tap in zip(weights, taps, strict=True))
        return remodulate(sum(mixed, torch.zeros(())), guides[:, :3], albedo_floor)

    first = enlarged(image)
    guided, plain = first + enlarged(image - shrink(first, size)), F.interpolate(image, (height, width), mode="bicubic")
    return torch.lerp(plain, guided, trust)


def _squared(vectors: Tensor) -> Tensor:
    return vectors.square().sum(1, keepdim=True)
