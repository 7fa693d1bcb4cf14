"""Taking texture out before the filter, and putting it back."""

from torch import Tensor

from tdenoise.kernels import fused
from tdenoise.ops.accumulation import accumulate, blend_factor
from tdenoise.ops.clamping import firefly_scale
from tdenoise.ops.pixels import finite


@fused("albedo", backward=True)
def demodulate(color: Tensor, albedo: Tensor, floor: Tensor | float) -> Tensor:
    """The light that falls on the surface. `floor` is added to the albedo, so that black does not amplify noise."""
    return color / (albedo.clamp(0, 1) + floor)


@fused("albedo", backward=True)
def remodulate(light: Tensor, albedo: Tensor, floor: Tensor | float) -> Tensor:
    """The inverse of `demodulate`."""
    return light * (albedo.clamp(0, 1) + floor)


@fused("albedo", backward=False)
def split_albedo(
    color: Tensor, albedo: Tensor, past_albedo: Tensor, length: Tensor, alpha: Tensor, floor: Tensor, firefly_k: Tensor
) -> tuple[Tensor, Tensor]:
    """The light in `color`, without its fireflies, and the albedo that was taken out of it.

    A renderer's albedo is noisy too, so it is averaged with its reprojected past, at a weight of at least `alpha`.
    NaNs and infinities in `color` and `albedo` count as 0.
    """
    color, albedo = finite(color), finite(albedo)
    albedo = accumulate(past_albedo, albedo.clamp(0, 1), blend_factor(length, alpha))
    return demodulate(color * firefly_scale(color, firefly_k), albedo, floor), albedo
