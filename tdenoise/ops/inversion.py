"""Motion to the next frame, for renderers that give only that to the frame before."""

import torch
from torch import Tensor

from tdenoise.ops.pixels import TINY, finite, pixel_centers
from tdenoise.ops.warping import sample


def invert_motion(motion: Tensor, depth: Tensor | None = None) -> Tensor:
    """The forward motion of the frame before, given this frame's `motion` and `depth`.

    Each pixel takes its vector back to where it came from. Of several that meet there the nearest wins, or without a
    depth the fastest. Where none arrives, the surface is about to be hidden or to shrink, and nearby vectors stand in.
    """
    motion, here = finite(motion), pixel_centers(motion)
    height, width = motion.shape[-2:]
    rank = motion.abs().sum(1) if depth is None else torch.where(depth > TINY, 1 / depth, 0)[:, 0]
    source = _winners(here + motion, rank.float()).view(-1, 1, height * width)
    arrived = motion.flatten(2).gather(2, source.clamp_min(0).expand(-1, 2, -1))
    around = sample(motion, here - motion, padding="border").flatten(2)
    return -torch.where(source >= 0, arrived, around).view_as(motion)


def _winners(position: Tensor, rank: Tensor) -> Tensor:
    """For each pixel, the flat index of the highest in `rank` of those whose `position` lies in it, or -1."""
    batch, height, width = rank.shape
    x, y = position.detach().floor().unbind(1)
    on_screen = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    target = torch.where(on_screen, y.long() * width + x.long(), 0).flatten(1)
    # The bits of a positive float sort as it does, so one maximum finds the best rank and brings its index along.
    keys = (rank.detach().view(torch.int32).long() << 32).flatten(1) + torch.arange(height * width, device=rank.device)
    keys = keys.masked_fill(~on_screen.flatten(1), -1)
    best = keys.new_full((batch, height * width), -1).scatter_reduce(1, target, keys, "amax")
    return torch.where(best >= 0, best & (2**32 - 1), -1)
