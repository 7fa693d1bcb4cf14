"""Making one image of the filtered mean, the previous image and the noisy colour, as a network directs."""

import torch.nn.functional as F
from torch import Tensor

from tdenoise.kernels import fused
from tdenoise.ops.features import bounded_exp
from tdenoise.ops.pixels import unfold_planes

SCORES = (1, 3, 3, 1)
"""How many a pixel has: for keeping its history, for the three images, and for the gains of the first two."""

Three = tuple[Tensor, Tensor, Tensor]


@fused("mixing", backward=True)
def mixing_weights(length: Tensor, scores: Tensor) -> tuple[Tensor, Three]:
    """Alpha and the shares for `mix`, from the `length` of the history and a network's folded `scores`."""
    keep, images, gain, old_gain = unfold_planes(scores, *length.shape[-2:]).to(length.dtype).split(SCORES, 1)
    filtered, previous, noisy = bounded_exp(images, 12).split(1, 1)
    previous, noisy = previous * length.clamp_max(1), noisy / 50
    total = filtered + previous + noisy
    shares = filtered / total * bounded_exp(gain, 3), previous / total * bounded_exp(old_gain, 2), noisy / total
    return 1 / (1 + length * (keep + 2).sigmoid()), shares


@fused("mixing", backward=True)
def mix(shares: Three, images: Three) -> Tensor:
    """The sum of the images, each times its share. Linear in them."""
    return (shares[0] * images[0]).addcmul(shares[1], images[1]).addcmul(shares[2], images[2])


@fused("mixing", backward=True)
def clip_ringing(image: Tensor, noisy: Tensor) -> tuple[Tensor, Tensor]:
    """`image`, black where ringing alone made it negative, for no `noisy` pixel nearby is; and where that was."""
    undershoot = (image < 0) & (F.max_pool2d(-noisy.detach(), 3, 1, 1) <= 0)
    return clip(image, undershoot), undershoot


def clip(image: Tensor, where: Tensor) -> Tensor:
    """`image`, black `where` that is true. Gradients pass as if unclipped, so that training learns to avoid it."""
    return image - image.detach() * where
