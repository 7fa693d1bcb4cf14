"""Fetching last frame's pixels along the motion vectors, and judging whether they show the same surface."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from tdenoise.kernels import fused
from tdenoise.ops.geometry import SURFACE_CHANNELS
from tdenoise.ops.pixels import TINY, pixel_centers, ramp, slope
from tdenoise.ops.warping import sample


@fused("reprojection", backward=True)
def valid_taps(
    surface: Tensor,
    past_surface: Tensor,
    motion: Tensor,
    depth_threshold: Tensor,
    normal_threshold: Tensor,
    depth_change: Tensor | None = None,
    object_ids: tuple[Tensor, Tensor] | None = None,
) -> Tensor:
    """The four bilinear weights of each pixel's history, times their validity: `[B, 4, H, W]`.

    Their sum is the confidence in the history, from 0 to 1. A tap is valid if it is on screen, if its depth is within
    the share `depth_threshold` of that predicted for it, if its normal is within the distance `normal_threshold`,
    and if the `object_ids` (now, before) agree. Without `depth_change`, the depth may also differ by as much as the
    motion stretches the image, for that is how a surface that comes closer shows.
    """
    normal, disparity, gradient = surface.split(SURFACE_CHANNELS, 1)
    if depth_change is None:
        depth_threshold = depth_threshold + 2 * torch.cat(slope(motion), 1).abs().sum(1, keepdim=True).clamp_max(0.25)
    else:
        disparity = disparity / (1 + depth_change * disparity).clamp_min(1e-3)
    tolerance = depth_threshold * disparity + gradient.abs().sum(1, keepdim=True) + TINY
    past = torch.cat([past_surface[:, :4], torch.ones_like(disparity)], 1)

    weights = []
    for position, offset, weight in _bilinear_taps(motion):
        past_normal, past_disparity, on_screen = sample(past, position).split((3, 1, 1), 1)
        predicted = disparity + (gradient * offset).sum(1, keepdim=True)
        valid = on_screen * ramp((past_disparity - predicted).abs() / tolerance)
        valid = valid * ramp((past_normal - normal).square().sum(1, keepdim=True) / normal_threshold**2)
        if object_ids is not None:
            valid = valid * (sample(object_ids[1], position) == object_ids[0])
        weights.append(weight * valid)
    return torch.cat(weights, 1)


def reproject(image: Tensor, motion: Tensor, taps: Tensor) -> Tensor:
    """Last frame's `image` as seen from this one: the mean of its `valid_taps`, or 0 if there is none. Linear."""
    return reproject_all([image], motion, taps)[0]


@fused("reprojection", backward=True)
def reproject_all(images: Sequence[Tensor], motion: Tensor, taps: Tensor) -> tuple[Tensor, ...]:
    """`reproject` for several images at once."""
    stack, shares = torch.cat(list(images), 1), taps / taps.sum(1, keepdim=True).clamp_min(1e-4)
    samples = (sample(stack, position) for position, _, _ in _bilinear_taps(motion))
    mean = sum((share * seen for share, seen in zip(shares.split(1, 1), samples, strict=True)), torch.zeros(()))
    return mean.split([image.shape[1] for image in images], 1)


@fused("reprojection", backward=False)
def continuity(taps: Tensor, motion: Tensor, threshold: Tensor) -> Tensor:
    """0 after a cut and otherwise 1, `[B, 1, 1, 1]`, judged on every fourth row and column.

    At a cut, under the share `threshold` of the pixels that stay on screen find a valid tap.
    """
    height, width = motion.shape[-2:]
    x, y = (pixel_centers(motion)[..., ::4, ::4] + motion[..., ::4, ::4]).split(1, 1)
    stays = (x > 0) & (x < width) & (y > 0) & (y < height)
    found = (8 * taps[..., ::4, ::4].sum(1, keepdim=True)).clamp_max(1)
    share = (found * stays).sum((2, 3), keepdim=True) / stays.sum((2, 3), keepdim=True).clamp_min(1)
    return ramp(threshold / share.clamp_min(1e-4))


def _bilinear_taps(motion: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """For the four pixels around each previous position: the centre, its offset from there, and its weight."""
    whole = motion.detach().floor()
    fraction_x, fraction_y = (motion - whole).split(1, 1)
    x, y = (pixel_centers(motion) + whole).split(1, 1)
    for row, weight_y in enumerate((1 - fraction_y, fraction_y)):
        for column, weight_x in enumerate((1 - fraction_x, fraction_x)):
            offset = torch.cat([column - fraction_x, row - fraction_y], 1)
            yield torch.cat([x + column, y + row], 1), offset, weight_x * weight_y
