"""À-trous passes: small kernels whose taps lie `step` pixels apart. Taps outside the image do not count."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from tdenoise.kernels import fused
from tdenoise.ops.geometry import SURFACE_CHANNELS
from tdenoise.ops.pixels import TINY, luminance, neighbours, unfold_planes

B3_SPLINE = (1 / 16, 1 / 4, 3 / 8, 1 / 4, 1 / 16)


class EdgeStops(NamedTuple):
    """How strictly one pass keeps to edges. Each value is a tensor of no dimensions."""

    luminance_sigma: Tensor
    """In standard deviations of the difference between two pixels."""
    normal_power: Tensor
    """The weight is exp(-power |Δn|² / 2): about cosᵖᵒʷᵉʳ for unit normals, and sound for any others."""
    depth_sigma: Tensor
    """The distance from the plane that the depth's slope predicts, as a share of the depth."""


class FineStops(NamedTuple):
    """What a pass may heed beyond SVGF's own stops."""

    shade: Tensor
    """`[B, 1, H, W]`, the logarithm of what the colour was divided by. A tap also weighs in proportion to that
    divisor, so that light which a dark albedo has inflated does not brighten its neighbours."""
    albedo_power: Tensor
    """The weight is exp(-power Δshade²)."""
    variance_share: Tensor
    """How much the tap's variance counts beside the centre's. Under 1, bright and noisy edges cast less of a halo."""


def atrous(signal: Tensor, kernel: Tensor, step: int) -> Tensor:
    """Apply a kernel for each pixel, `[B, 9 or 25, H, W]`, row by row. Linear in `signal`."""
    return _weighted_sum(kernel.split(1, 1), signal, step, radius=round(kernel.shape[1] ** 0.5) // 2)


def softmax_kernel(logits: Tensor, step: int) -> Tensor:
    """The 3×3 kernels that `[B, 9, H, W]` logits stand for."""
    inside = torch.cat([seen for _, _, seen in neighbours(torch.ones_like(logits[:1, :1]), 1, step)], 1)
    return logits.masked_fill(inside == 0, -torch.inf).softmax(1)


@fused("predicted", backward=True)
def predicted_pass(signal: Tensor, logits: Tensor, step: int) -> Tensor:
    """A pass whose kernels a network chose: nine `logits` for each pixel, which may be folded. Linear in `signal`."""
    if logits.shape[1] == 4 * 9:
        logits = unfold_planes(logits, *signal.shape[-2:])
    return atrous(signal, softmax_kernel(logits.to(signal.dtype), step), step)


def edge_kernel(
    light: Tensor, variance: Tensor, surface: Tensor, stops: EdgeStops, step: int, fine: FineStops | None = None
) -> Tensor:
    """The 5×5 B3-spline kernels, cut at edges of luminance, normal and depth: `[B, 25, H, W]`."""
    weights = torch.cat(list(_edge_weights(light, variance, surface, stops, step, fine)), 1)
    return weights / weights.sum(1, keepdim=True)


@fused("filtering", backward=True)
def edge_stopping_pass(
    light: Tensor, variance: Tensor, surface: Tensor, stops: EdgeStops, step: int, fine: FineStops | None = None
) -> tuple[Tensor, Tensor]:
    """Filter `light` with its `edge_kernel`, and carry along the `variance` of its luminance."""
    weights = list(_edge_weights(light, variance, surface, stops, step, fine))
    total = sum(weights, torch.zeros(()))
    squares = (weight.square() for weight in weights)
    return _weighted_sum(weights, light, step, 2) / total, _weighted_sum(squares, variance, step, 2) / total.square()


def _edge_weights(
    light: Tensor, variance: Tensor, surface: Tensor, stops: EdgeStops, step: int, fine: FineStops | None
) -> Iterator[Tensor]:
    normal, disparity, gradient = surface.split(SURFACE_CHANNELS, 1)
    level = luminance(light)
    depth_scale = 1 / (stops.depth_sigma * (disparity + TINY))
    lent, shade = (variance * fine.variance_share, fine.shade) if fine else (variance, level[:, :0])
    guides = torch.cat([level, lent, normal, disparity, torch.ones_like(level), shade], 1)
    for x, y, seen in neighbours(guides, 2, step):
        its_level, its_variance, its_normal, its_disparity, inside, its_shade = seen.tensor_split((1, 2, 5, 6, 7), 1)
        # Both pixels' variances count, so that a dark pixel takes in as much of a bright one as that gives away.
        distance = (its_level - level).abs() * (variance + its_variance + TINY**2).rsqrt() / stops.luminance_sigma
        distance = distance + (its_normal - normal).square().sum(1, keepdim=True) * (stops.normal_power / 2)
        predicted = disparity + gradient[:, :1] * (x * step) + gradient[:, 1:] * (y * step)
        distance = distance + (its_disparity - predicted).abs() * depth_scale
        if fine:
            distance = distance + (its_shade - shade) * ((its_shade - shade) * fine.albedo_power - 1)
        yield (-distance).exp() * inside * (B3_SPLINE[x + 2] * B3_SPLINE[y + 2])


def _weighted_sum(weights: Iterable[Tensor], signal: Tensor, step: int, radius: int) -> Tensor:
    total = torch.zeros_like(signal)
    for weight, (_, _, seen) in zip(weights, neighbours(signal, radius, step), strict=True):
        total = total.addcmul(weight, seen)
    return total
