"""Colour that was rendered smaller than its guides."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F

from tdenoise import ops
from tdenoise.errors import InputError
from tdenoise.io.picture import Picture


def with_coarse_color(picture: Picture, coarse: Picture) -> Picture:
    """`picture` at the size of `coarse`, and with its colour. Writing it takes the result back to its own size."""
    own, small = np.array(picture.window), np.array(coarse.window)
    scale = np.divide(coarse.display[2:], picture.display[2:])
    if scale.max() > 1 or np.abs(own * scale.mean() - small).max() > 1:
        sizes = (f"{x.binding.target.path} ({x.window.width}×{x.window.height})" for x in (coarse, picture))
        raise InputError("{} is not a smaller render of the view in {}".format(*sizes))
    if not picture.images.keys() & {"albedo", "normal"}:
        raise InputError(f"{picture.binding.target.path} has neither albedo nor normals to guide the upsampling")

    size, images = (coarse.window.height, coarse.window.width), {"color": coarse.images["color"]}
    for role in picture.images.keys() & {"albedo", "normal"}:
        images[role] = ops.shrink(torch.from_numpy(picture.images[role])[None], size)[0].numpy()
    for role in picture.images.keys() & {"depth", "motion", "forward_motion"}:  # a mean would belong to no surface
        images[role] = F.interpolate(torch.from_numpy(picture.images[role])[None], size, mode="nearest-exact")[
            0
        ].numpy()
        images[role] *= scale.reshape(2, 1, 1) if "motion" in role else 1
    fine = {role: picture.images[role] for role in picture.images.keys() & {"albedo", "normal"}}
    return replace(
        picture,
        window=coarse.window,
        display=coarse.display,
        images=images,
        camera=None,
        non_finite=coarse.non_finite,
        full_size=replace(picture, images=fine),
    )
