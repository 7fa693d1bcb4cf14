"""Intel Open Image Denoise, the peer that joins every comparison where the `oidn` extra is installed."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor

from tdenoise.frame import Frame


def installed() -> bool:
    return find_spec("mitsuba_oidn") is not None


def denoise(frame: Frame) -> Tensor:
    """One frame on its own, at the highest quality. OIDN takes normals only beside an albedo."""
    oidn = import_module("mitsuba_oidn")  # by name, since mypy cannot parse its stubs
    images = (frame.color, frame.albedo, None if frame.albedo is None else frame.normal)
    arrays = [image[0].permute(1, 2, 0).contiguous().numpy() for image in images if image is not None]
    clean = np.array(oidn.denoise(*arrays, hdr=True, quality=oidn.Quality.High))
    return torch.from_numpy(clean).permute(2, 0, 1)[None]
