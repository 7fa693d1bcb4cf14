"""The pixels of an EXR file: decoded when asked for, and written back with all else untouched."""

from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import OpenEXR
import torch
from torch import Tensor

from tdenoise.errors import InputError
from tdenoise.io import container
from tdenoise.io.atomic import write_atomically
from tdenoise.io.container import Attribute, Part, Window
from tdenoise.io.layers import Layer

RGB, ALPHA = slice(3), slice(3, 4)
"""Which channels of a layer."""
STAMP = "tdenoise"
"""The attribute in which a result says what it was made from."""

_STRUCTURE = (
    *("channels", "compression", "dataWindow", "displayWindow", "lineOrder", "tiles"),
    *("pixelAspectRatio", "screenWindowCenter", "screenWindowWidth"),
)
"""The attributes that the codec needs. It is shown no others."""
_LOSSLESS = ("NO", "RLE", "ZIPS", "ZIP", "PIZ", "HTJ2K256", "HTJ2K32", "ZSTD")


class Exr:
    """A file in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.parts = container.read_parts(path)
        self._decoded: dict[int, Any] = {}
        self._editable: set[int] = set()

    def pixels(self, part: int, channel: str) -> np.ndarray:
        """One channel, `[H, W]`, in its own type."""
        return self._file(part).parts[0].channels[channel].pixels

    def edit(self, parts: set[int]) -> None:
        """Hold these parts only as pixels, which may be changed, and the others only as they were stored."""
        self._decoded = {index: self._file(index) for index in parts}
        self._editable = parts
        for index in parts:
            self.parts[index].chunks.clear()

    def read(self, layer: Layer, which: slice, window: Window) -> np.ndarray:
        """Some channels of a layer within `window` as float32, and 0 where the layer has no pixels."""
        planes = np.zeros((len(layer.channels[which]), window.height, window.width), np.float32)
        for plane, pixels in self._overlaps(layer, which, window, torch.from_numpy(planes)):
            plane.copy_(pixels)
        return planes

    def write(self, layer: Layer, which: slice, window: Window, planes: Tensor) -> None:
        """The inverse of `read`, in a part given to `edit`. Each channel keeps its type, and saturates at its limit."""
        for plane, pixels in self._overlaps(layer, which, window, planes):
            limit = torch.finfo(pixels.dtype).max
            pixels.copy_(plane.clamp(-limit, limit))

    def add(self, part: int, channel: str, plane: Tensor) -> None:
        """A further channel of half floats, in a part given to `edit`."""
        if channel in self.parts[part].channels():
            raise InputError(f"{self.path} already has a channel {channel}")
        self._decoded[part].parts[0].channels[channel] = OpenEXR.Channel(channel, plane.half().contiguous().numpy())

    def save(self, path: Path, stamp: str) -> None:
        """Write the file atomically, with one more attribute in its first part."""
        parts = [self._encode(index) if index in self._editable else part for index, part in enumerate(self.parts)]
        parts[0] = replace(parts[0], attributes=parts[0].attributes | {STAMP: Attribute("string", stamp.encode())})
        write_atomically(path, container.serialize(parts))

    def _overlaps(self, layer: Layer, which: slice, window: Window, planes: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        own = self.parts[layer.part].window()
        for plane, channel in zip(planes, layer.channels[which], strict=True):
            pixels = self.pixels(layer.part, channel)
            if pixels.dtype.kind != "f":
                raise InputError(f"{layer.path}: {channel} must be half or float")
            yield plane[window.overlap(own)], torch.from_numpy(pixels[own.overlap(window)])

    def _file(self, index: int) -> Any:
        if index not in self._decoded:
            self._decoded[index] = self._decode(self.parts[index])
        return self._decoded[index]

    def _decode(self, part: Part) -> Any:
        if subsampled := [name for name, sampling in part.channels().items() if sampling != (1, 1)]:
            raise InputError(f"{self.path} has subsampled channels beside those to be read: {', '.join(subsampled)}")
        bare = replace(part, attributes={name: part.attributes[name] for name in _STRUCTURE if name in part.attributes})
        try:
            file = OpenEXR.File(BytesIO(b"".join(container.serialize([bare]))), separate_channels=True)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{self.path} cannot be decoded: {error}") from None
        if not file.parts:
            raise InputError(f"{self.path} is truncated or damaged")
        return file

    def _encode(self, index: int) -> Part:
        """A changed part: compressed without loss, and without the mip levels that its new pixels make stale."""
        part, file = self.parts[index], self._decoded[index]
        header = file.header()
        if header["compression"].name.removesuffix("_COMPRESSION") not in _LOSSLESS:
            header["compression"] = OpenEXR.ZIP_COMPRESSION
        if part.tiled:
            header["tiles"].mode = OpenEXR.ONE_LEVEL
        (encoded,) = container.parse(encode(file))
        changed = ["compression", "tiles"] + ["channels"] * (encoded.channels() != part.channels())
        storage = {name: value for name, value in encoded.attributes.items() if name in changed}
        return replace(encoded, attributes=part.attributes | storage)


def encode(file: Any) -> BytesIO:
    """The bytes of an `OpenEXR.File`."""
    stream = BytesIO()
    file.write(stream)
    stream.seek(0)
    return stream
