"""Bound layers to a `Frame`, and a result back into them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tdenoise import ops
from tdenoise.frame import CHANNELS, Frame
from tdenoise.io import clean
from tdenoise.io.binding import WIDTHS, Binding
from tdenoise.io.camera import Camera, has_camera
from tdenoise.io.container import Window
from tdenoise.io.exr import ALPHA, RGB, Exr


@dataclass(eq=False)
class Picture:
    """One view layer and eye of one frame."""

    binding: Binding
    window: Window
    display: Window
    images: dict[str, np.ndarray] = field(default_factory=dict)
    """By role, `[C, H, W]`, finite and in our conventions. Beside a binding's sources, the roles are `passes`, `alpha`,
    and `arrival`: the forward motion of the picture before, once it has been checked against this one."""
    camera: Camera | None = None
    """Where there are positions for it to see."""
    notes: list[str] = field(default_factory=list)
    """What the user should know about how it was read."""
    non_finite: int = 0
    motion_is_estimated: bool = False
    sample_density: Tensor | None = None
    """`[H, W]`, to be written as a further layer."""
    full_size: "Picture | None" = None
    """The guides to upsample the result with, if the colour was rendered smaller than they."""

    def tensor(self, role: str) -> Tensor | None:
        """One image as a batch of 1, if it is there. It shares the picture's memory."""
        return torch.from_numpy(self.images[role])[None] if role in self.images else None

    def frame(self) -> Frame:
        """What a model reads."""
        return Frame(**{role: self.tensor(role) for role in CHANNELS}, origin=self.window[:2])  # type: ignore[arg-type]

    def frame_before(self, later: "Picture | None") -> Frame:
        """The frame, with only such forward motion as the next picture has borne out."""
        return replace(self.frame(), forward_motion=later.tensor("arrival") if later else None)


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
            images[role] = exr.read(layer, slice(WIDTHS[role]), picture.window)
    if motion and "motion" in images and binding.layout.forward_in_zw and len(motion.channels) == 4:
        images["forward_motion"] = -files[motion.path].read(motion, slice(2, 4), picture.window)
    _convert(picture)
    _read_extras(picture, files[binding.target.path])
    if "position" in images and (camera := Camera.of(part, images["position"])):
        picture.camera = camera
        if "depth" not in images:
            images["depth"] = camera.depth(images["position"])
    return picture


def write_picture(picture: Picture, exr: Exr, image: Tensor) -> None:
    """Put the denoised colour, passes and alpha, `[C, H, W]`, in the place of the noisy ones. It changes `image`."""
    if full := picture.full_size:
        blank = torch.zeros(1, 3, full.window.height, full.window.width)
        albedo, normal = (blank if (guide := full.tensor(role)) is None else guide for role in ("albedo", "normal"))
        large = ops.upsample(image[None], albedo, normal)
        picture, image = full, ops.clip_ringing(large, F.interpolate(image[None], large.shape[-2:]))[0][0]
    binding, window = picture.binding, picture.window
    layers = binding.target, *binding.passes.layers
    radiance = image[: 3 * len(layers)]
    binding.passes.demodulate(radiance[3:])
    for layer, planes in zip(layers, radiance.split(3), strict=True):
        exr.write(layer, RGB, window, planes)
    if binding.has_alpha:
        exr.write(binding.target, ALPHA, window, image[-1:])
    if picture.sample_density is not None:
        name = ".".join(filter(None, (binding.target.scope, "sample_density", binding.target.view, "Y")))
        exr.add(binding.target.part, name, picture.sample_density)


def _read_extras(picture: Picture, exr: Exr) -> None:
    binding, extras = picture.binding, {}
    if binding.passes.layers:
        extras["passes"] = np.concatenate([exr.read(layer, RGB, picture.window) for layer in binding.passes.layers])
    if binding.has_alpha:
        extras["alpha"] = exr.read(binding.target, ALPHA, picture.window)
    if binding.specular.layers:
        stored = np.concatenate([exr.read(layer, RGB, picture.window) for layer in binding.specular.layers])
        extras["specular"] = binding.specular.total(torch.from_numpy(stored)).numpy()
    extras |= {role: exr.read(layer, slice(CHANNELS[role]), picture.window) for role, layer in binding.split.items()}
    picture.non_finite += sum(map(clean.fill_non_finite, extras.values()))
    if "passes" in extras:
        binding.passes.modulate(torch.from_numpy(extras["passes"]))
    picture.images |= extras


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
