"""Taking texture out before the filter, and putting it back."""

from torch import Tensor


def demodulate(color: Tensor, albedo: Tensor, floor: Tensor | float) -> Tensor:
    """The light that falls on the surface. `floor` is added to the albedo, so that black does not amplify noise."""
    return color / (albedo.clamp(0, 1) + floor)


def remodulate(light: Tensor, albedo: Tensor, floor: Tensor | float) -> Tensor:
    """The inverse of `demodulate`."""
    return light * (albedo.clamp(0, 1) + floor)
