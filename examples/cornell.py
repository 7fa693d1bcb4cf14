"""Mitsuba's Cornell box, rendered into frames, for the examples that have a renderer in their loop."""

from typing import Any

import mitsuba as mi
from torch import Tensor

from tdenoise import Frame

mi.set_variant("cuda_ad_rgb", "llvm_ad_rgb")
GUIDES = "albedo:albedo,normal:sh_normal,depth:depth"


def cornell_box(size: int, **changes: Any) -> Any:
    """The scene. Its integrator gives colour, albedo, normal and depth."""
    scene = mi.cornell_box() | changes
    scene["sensor"]["film"] |= {"width": size, "height": size, "rfilter": {"type": "box"}}
    scene["integrator"] = {"type": "aov", "aovs": GUIDES, "color": {"type": "path", "max_depth": 4}}
    return mi.load_dict(scene)


def as_frame(image: Tensor) -> Frame:
    """From `[H, W, 10]`."""
    return Frame(*image.permute(2, 0, 1)[None].split((3, 3, 3, 1), 1))
