"""Small measures of images that the other ops share."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from tdenoise.kernels import fused

TINY = 1e-12
"""Guards divisions. It is far below any radiance or inverse depth, so that results do not depend on units."""

LUMA = (0.2126, 0.7152, 0.0722)


def luminance(color: Tensor) -> Tensor:
    """Rec. 709 luminance, `[B, 1, H, W]`."""
    red, green, blue = color.split(1, 1)
    return LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue


@fused("planes", backward=False)
def finite(image: Tensor) -> Tensor:
    """The image with NaNs and infinities set to 0."""
    return image.nan_to_num(0, 0, 0)


def brightness(color: Tensor) -> Tensor:
    """The typical radiance, `[B]`: the geometric mean over those 16×16 blocks that are not black."""
    blocks = color
    # Down the columns first, so that a GPU's threads read side by side.
    for size in ((16, 1), (1, 16)) if min(color.shape[-2:]) >= 16 else ():
        blocks = F.avg_pool2d(blocks, size, ceil_mode=True)
    blocks = finite(blocks.abs().mean(1)).flatten(1)
    lit = blocks > 1e-4 * blocks.mean(1, keepdim=True)
    return (torch.where(lit, blocks, 1).log().sum(1) / lit.sum(1).clamp_min(1)).exp()


def tone(color: Tensor) -> Tensor:
    """The display curve after which errors are measured, from 0 to 1."""
    color = color.clamp_min(0)
    return (color / (1 + color)) ** (1 / 2.2)


def ramp(error: Tensor) -> Tensor:
    """A soft form of `error < 1`, through which a threshold can be learned: 1 up to 0.5, and 0 from 1 on."""
    return (2 - 2 * error).clamp(0, 1)


def pixel_centers(image: Tensor) -> Tensor:
    """The (x, y) of each pixel's centre, `[1, 2, H, W]`."""
    height, width = image.shape[-2:]
    x, y = (torch.arange(size, device=image.device, dtype=image.dtype) + 0.5 for size in (width, height))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))[None]


def neighbours(image: Tensor, radius: int, step: int = 1) -> Iterator[tuple[int, int, Tensor]]:
    """Each (x, y) of a square of taps, row by row, with the image as seen `step` × (x, y) away; 0 outside."""
    height, width = image.shape[-2:]
    padded = F.pad(image, (radius * step,) * 4)
    for y in range(-radius, radius + 1):
        for x in range(-radius, radius + 1):
            yield x, y, padded.narrow(-2, (y + radius) * step, height).narrow(-1, (x + radius) * step, width)


@fused("planes", backward=False)
def box_mean(image: Tensor, radius: int) -> Tensor:
    """The mean over the square around each pixel, as far as it lies inside the image."""
    size = 2 * radius + 1
    # Plain planes are never channels-last, for which CUDA gets the gradient of a padded pool wrong.
    rows = F.avg_pool2d(image.flatten(0, -3), (1, size), 1, (0, radius), count_include_pad=False)
    return F.avg_pool2d(rows, (size, 1), 1, (radius, 0), count_include_pad=False).view(image.shape)


@fused("planes", backward=False, half=True)
def unfold_planes(folded: Tensor, height: int, width: int) -> Tensor:
    """`[B, 4C, H/2, W/2]`, sizes rounded up, as `[B, C, H, W]`: each four planes are the corners of 2×2 blocks."""
    blocks = folded.unflatten(1, (-1, 2, 2)).permute(0, 1, 4, 2, 5, 3)
    return blocks.flatten(4).flatten(2, 3)[..., :height, :width]


def slope(image: Tensor) -> tuple[Tensor, Tensor]:
    """The change for a pixel along x and along y. It takes the gentler side, so that an edge is not a slope."""

    def along(dim: int) -> Tensor:
        if image.shape[dim] == 1:
            return torch.zeros_like(image)
        steps = image.diff(dim=dim)
        before = torch.cat([steps.narrow(dim, 0, 1), steps], dim)
        after = torch.cat([steps, steps.narrow(dim, -1, 1)], dim)
        return torch.where(before.abs() <= after.abs(), before, after)

    return along(-1), along(-2)
