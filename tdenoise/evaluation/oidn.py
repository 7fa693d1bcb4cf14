"""Intel Open Image Denoise, the peer that joins every comparison where the `oidn` extra is installed."""

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

import torch
from torch import Tensor

from tdenoise.frame import Frame

NAME = "OIDN High"


def installed() -> bool:
    return find_spec("mitsuba_oidn") is not None


class Filter:
    """At the highest quality. On the CPU it has as many threads as torch."""

    def __init__(self, device: torch.device) -> None:
        oidn = import_module("mitsuba_oidn")  # by name, since mypy cannot parse its stubs
        if device.type == "cuda":
            self._device = oidn.Device.cuda(device.index or 0)
        else:
            self._device = oidn.Device(oidn.DeviceType.CPU)
            self._device.num_threads = torch.get_num_threads()
        self._device.commit()
        self._filter = self._device.new_filter("RT")
        self._filter.hdr, self._filter.quality = True, oidn.Quality.High

    def __call__(self, images: Sequence[Tensor]) -> Tensor:
        """The denoised colour, `[H, W, 3]`, of what `inputs` gives."""
        clean = torch.empty_like(images[0])
        for name, image in zip(("output", "color", "albedo", "normal"), (clean, *images), strict=False):
            self._filter.set_image(name, image)
        self._filter.execute()
        return clean


def inputs(frame: Frame) -> list[Tensor]:
    """Colour, albedo and normal as `[H, W, 3]`. OIDN takes normals only beside an albedo."""
    images = (frame.color, frame.albedo, None if frame.albedo is None else frame.normal)
    return [image[0].permute(1, 2, 0).contiguous() for image in images if image is not None]


def denoise(frame: Frame) -> Tensor:
    """One frame on its own."""
    return Filter(frame.color.device)(inputs(frame)).permute(2, 0, 1)[None]
