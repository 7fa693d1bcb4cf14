"""Bound layers to a `Frame`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from tdenoise.errors import InputError
from tdenoise.frame import Frame
from tdenoise.io import clean
from tdenoise.io.binding import WIDTHS, Binding
from tdenoise.io.camera import Camera, has_camera
from tdenoise.io.container import Window
from tdenoise.io.exr import Exr
from tdenoise.io.layers import Layer


@dataclass(eq=False)
class Picture:
    """One view layer and eye of one frame."""

    binding: Binding
    window: Window
    display: Window
    images: dict[str, np.ndarray] = field(default_factory=dict)
    """By role, `[C, H, W]`, finite and in our conventions."""
    camera: Camera | None = None
    """Where there are positions for it to see."""
    notes: list[str] = field(default_factory=list)
    """What the user should know about how it was read."""
    non_finite: int = 0
    motion_is_estimated: bool = False

    def frame(self) -> Frame:
        """What a model reads. It shares the picture's memory."""
        tensors = {role: torch.from_numpy(image)[None] for role, image in self.images.items() if role != "position"}
        return Frame(**tensors, origin=self.window[:2])  # type: ignore[arg-type]


def read_picture(binding: Binding, files: Mapping[Path, Exr]) -> Picture:
    """Decode and convert the layers of a binding."""
    part = files[binding.target.path].parts[binding.target.part]
    picture = Picture(binding, part.window(), part.window("displayWindow"))
    images, motion = picture.images, binding.sources.get("motion")
    for role, layer in binding.sources.items():
        exr = files[layer.path]
        windows = exr.parts[layer.part].window(), exr.parts[layer.part].window("displayWindow")
        if role != "color" and windows[0] != picture.window and windows[1] != picture.display:
            picture.notes.append(f"{role} ({layer}) has another resolution than the colour, and is not used")
        elif role != "position" or has_camera(part):
            images[role] = _planes(exr, layer, slice(WIDTHS[role]), picture.window)
    if motion and "motion" in images and binding.layout.forward_in_zw and len(motion.channels) == 4:
        images["forward_motion"] = -_planes(files[motion.path], motion, slice(2, 4), picture.window)
    _convert(picture)
    if "position" in images and (camera := Camera.of(part, images["position"])):
        picture.camera = camera
        if "depth" not in images:
            images["depth"] = camera.depth(images["position"])
    return picture


def _planes(exr: Exr, layer: Layer, which: slice, window: Window) -> np.ndarray:
    """Some channels of a layer within `window`, and 0 where the layer has no pixels."""
    own = exr.parts[layer.part].window()
    channels = layer.channels[which]
    planes = np.zeros((len(channels), window.height, window.width), np.float32)
    for plane, channel in zip(planes, channels, strict=True):
        pixels = exr.pixels(layer.part, channel)
        if pixels.dtype.kind != "f":
            raise InputError(f"{layer.path}: {channel} must be half or float")
        torch.from_numpy(plane[window.overlap(own)]).copy_(torch.from_numpy(pixels[own.overlap(window)]))
    return planes


def _convert(picture: Picture) -> None:
    images = picture.images
    if "depth" in images:
        clean.clear_sky(images["depth"], images.get("normal"))
    picture.non_finite = sum(map(clean.fill_non_finite, images.values()))
    for role in [role for role, image in images.items() if role != "color" and not image.any()]:
        del images[role]
        if role in ("albedo", "normal", "depth"):
            picture.notes.append(f"{role} ({picture.binding.sources[role]}) is empty, and is not used")
    if "normal" in images and clean.unpack_normals(images["normal"]):
        picture.notes.append("normals are stored as 0 to 1, and were remapped")
    for role in images.keys() & {"motion", "forward_motion"}:
        images[role] = picture.binding.vectors.to_pixels(images[role], picture.display)
