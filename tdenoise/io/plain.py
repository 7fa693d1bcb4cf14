"""Writing the plain layout: a frame's tensors as EXR channels."""

from pathlib import Path

import numpy as np
import OpenEXR
from torch import Tensor

from tdenoise.errors import InputError
from tdenoise.frame import PASSES, Frame
from tdenoise.io.atomic import write_atomically
from tdenoise.io.exr import encode

_CHANNELS = {
    "color": ("R", "G", "B"),
    "albedo": ("albedo.R", "albedo.G", "albedo.B"),
    "normal": ("normal.X", "normal.Y", "normal.Z"),
    "depth": ("depth.Z",),
    "motion": ("motion.X", "motion.Y"),
    "forward_motion": ("forward_motion.X", "forward_motion.Y"),
    **{name: tuple(f"{name}.{axis}" for axis in ("Y", "XY", "RGB")[count - 1]) for name, count in PASSES.items()},
}


def write_frame(path: str | Path, frame: Frame | Tensor, *, half: bool = True) -> None:
    """Write a frame, or a colour `[1, 3, H, W]`, atomically. With `half`, a field that would overflow stays float."""
    frame = Frame(color=frame) if isinstance(frame, Tensor) else frame
    batch, _, height, width = frame.color.shape
    if batch != 1:
        raise InputError(f"{path} can hold one frame, not a batch of {batch}")
    channels: dict[str, np.ndarray] = {}
    for field, names in _CHANNELS.items():
        if (image := getattr(frame, field)) is not None:
            planes = image[0].detach().float().cpu().numpy()
            fits = half and np.abs(planes).max(where=np.isfinite(planes), initial=0) <= np.finfo(np.float16).max
            channels |= dict(zip(names, planes.astype(np.float16 if fits else np.float32, order="C"), strict=True))
    left, top = frame.origin
    window = ((left, top), (left + width - 1, top + height - 1))
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "dataWindow": window, "displayWindow": window}
    write_atomically(Path(path), [encode(OpenEXR.File(header, channels)).getvalue()])
