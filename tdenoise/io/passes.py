"""The layers that are filtered along with the beauty, and turning those that lack their colour into radiance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from tdenoise.errors import InputError
from tdenoise.io.layers import Layer, listed
from tdenoise.io.layouts import PLAIN, Layout

_DARKEST = 2**-10
"""The least colour that light is divided by."""


@dataclass(frozen=True)
class Extras:
    """What is wanted beside the beauty and its guides."""

    passes: bool = False
    """The light passes and light groups that the layout knows."""
    names: tuple[str, ...] = ()
    """Further light passes, as names or patterns."""
    alpha: bool = False
    sample_map: bool = False
    split: bool = False
    """Whether to read what the files hold of `frame.PASSES`."""


class Lobe(NamedTuple):
    """Passes whose radiance is each of `lights` times `color`. All are indices."""

    color: int
    lights: tuple[int, ...]


@dataclass(frozen=True)
class Passes:
    """Those of one picture. Their image has three channels for each layer."""

    layers: tuple[Layer, ...] = ()
    lobes: tuple[Lobe, ...] = ()

    def modulate(self, image: Tensor) -> None:
        """Make the stored passes radiance, in place. Only that adds up to the beauty, and so suits its filter."""
        planes = image.unflatten(0, (-1, 3))
        for lobe in self.lobes:
            for light in lobe.lights:
                planes[light] *= planes[lobe.color]

    def total(self, image: Tensor) -> Tensor:
        """The radiance of all the stored passes together. It changes `image`."""
        self.modulate(image)
        colors = {lobe.color for lobe in self.lobes}
        return image.unflatten(0, (-1, 3))[[i for i in range(len(self.layers)) if i not in colors]].sum(0)

    def demodulate(self, image: Tensor) -> None:
        """The inverse of `modulate`. A colour that is too dark to carry the light filtered into it is raised."""
        planes = image.unflatten(0, (-1, 3))
        for lobe in self.lobes:
            color, radiance = planes[lobe.color].clamp_min(_DARKEST), planes[list(lobe.lights)].abs().sum(0)
            planes[lobe.color] = torch.where(radiance > _DARKEST * radiance.mean(), color, planes[lobe.color].relu())
            for light in lobe.lights:
                planes[light] /= color


def find_passes(layout: Layout, layers: Sequence[Layer], guides: Sequence[Layer], extras: Extras) -> Passes:
    """The passes among the `layers` of one picture. Its `guides` are none, unless they are the colour of a lobe."""
    layers = [layer for layer in layers if layer.is_rgb]
    lit = [name for lobe in layout.lobes for name in lobe[1:]]
    known = [*layout.light, *PLAIN.light, *lit] if extras.passes else []
    others = [layer for layer in layers if layer not in guides and not any(map(layer.is_called, layout.albedo))]
    chosen = [layer for layer in others if any(map(layer.is_called, (*known, *extras.names)))]
    lobes = []
    for color_name, *light_names in layout.lobes:
        if lights := tuple(i for i, layer in enumerate(chosen) if any(map(layer.is_called, light_names))):
            if not (color := next((layer for layer in layers if layer.is_called(color_name)), None)):
                path, names = layers[0].path, listed(chosen[i] for i in lights)
                raise InputError(f"{path} lacks the pass {color_name}, without which {names} cannot be filtered")
            chosen += [color] * (color not in chosen)
            lobes.append(Lobe(chosen.index(color), lights))
    return Passes(tuple(chosen), tuple(lobes))
