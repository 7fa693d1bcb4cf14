"""NVIDIA's OptiX denoiser in its temporal mode, as Mitsuba calls it: the peer for speed on a GPU."""

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from tdenoise.evaluation import oidn
from tdenoise.frame import Frame

NAME = "OptiX temporal"


def installed() -> bool:
    return find_spec("mitsuba") is not None


def inputs(frame: Frame) -> list[Any]:
    """Colour, albedo, normal and flow, in Mitsuba's memory."""
    assert frame.motion is not None
    color, albedo, normal = oidn.inputs(frame)
    images = color, albedo.clamp(0, 1), normal, -frame.motion[0].permute(1, 2, 0)
    return [_mitsuba().TensorXf(image.contiguous().cpu().numpy()) for image in images]


class Filter:
    """It keeps its last result, as a stream does."""

    def __init__(self, width: int, height: int) -> None:
        self._denoiser = _mitsuba().OptixDenoiser((width, height), albedo=True, normals=True, temporal=True)
        self._clean: Any = None

    def __call__(self, images: Sequence[Any]) -> Any:
        """The denoised colour, `[H, W, 3]`, of what `inputs` gives."""
        color, albedo, normal, flow = images
        previous = color if self._clean is None else self._clean
        self._clean = self._denoiser(color, albedo=albedo, normals=normal, flow=flow, previous_denoised=previous)
        return self._clean


def _mitsuba() -> Any:
    mitsuba = import_module("mitsuba")
    mitsuba.set_variant("cuda_ad_rgb")
    return mitsuba
