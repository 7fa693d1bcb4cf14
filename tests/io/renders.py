"""A small panning scene with known motion, and EXR files written by the OpenEXR library itself."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import OpenEXR
import pytest

from tdenoise.cli import main

SHARED = Path(__file__).parents[3] / "shared"
needs_shared = pytest.mark.skipif(not (SHARED / "files").is_dir(), reason="the real renders are not here")

HEIGHT, WIDTH = 48, 80
PAN = (3, -2)
PLAIN = {
    "color": ".RGB",
    "albedo": "albedo.RGB",
    "normal": "normal.XYZ",
    "depth": "depth.Z",
    "motion": "motion.XY",
}


@cache
def _world():
    fields = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(480, 640, 6)), (0, 0), 2.5).transpose(2, 0, 1)
    fields /= fields.std()
    normal = np.stack([0.2 * fields[3], 0.2 * fields[4], np.ones_like(fields[0])])
    albedo = 0.5 + 0.4 * np.tanh(fields[:3])
    return {"albedo": albedo, "normal": normal / np.linalg.norm(normal, axis=0), "depth": 5 + 0.1 * fields[5:]}


def scene(number, pan=PAN, seed=None, size=(HEIGHT, WIDTH)):
    """Frame `number`, by role. Its clean colour is its albedo."""
    left, top = 100 + pan[0] * number, 100 + pan[1] * number
    images = {role: x[:, top : top + size[0], left : left + size[1]] for role, x in _world().items()}
    noise = np.random.default_rng(1000 + (number if seed is None else seed)).gamma(4, 1 / 4, size)
    images["color"] = images["albedo"] * noise
    images["motion"] = np.broadcast_to(np.reshape(pan, (2, 1, 1)), (2, *size))
    return {role: np.array(image, np.float32) for role, image in images.items()}


def channels(images, names=PLAIN):
    """Images as channels. `names` gives each role's layer and components, or its list of channels."""
    planes = {}
    for role, name in names.items():
        if isinstance(name, str):
            layer, _, components = name.rpartition(".")
            name = [f"{layer}.{component}" if layer else component for component in components]
        planes |= dict(zip(name, images.get(role, ()), strict=False))
    return planes


def window(left, top, width, height):
    return (left, top), (left + width - 1, top + height - 1)


def write(path, planes, **header):
    path.parent.mkdir(parents=True, exist_ok=True)
    OpenEXR.File(header, {name: np.ascontiguousarray(plane) for name, plane in planes.items()}).write(str(path))
    return path


def write_parts(path, parts):
    """`parts` are (name, planes, header)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    OpenEXR.File([OpenEXR.Part(dict(header), dict(planes), name) for name, planes, header in parts]).write(str(path))
    return path


def write_shot(folder, numbers=(1, 2, 3), change=lambda images: images, **options):
    for number in numbers:
        write(folder / f"shot.{number:04d}.exr", channels(change(scene(number, **options))))
    return folder


def read(path):
    return OpenEXR.File(str(path), separate_channels=True)


def rgb(path, prefix="", part=0):
    planes = read(path).channels(part)
    return np.stack([planes[prefix + component].pixels for component in "RGB"]).astype(np.float32)


def rms(a, b):
    return float(np.sqrt(np.mean(np.square(np.asarray(a) - np.asarray(b)))))


def changed_channels(before, after):
    """The channels whose bits differ. Parts, channel types and attributes must not."""
    changed = set()
    for old, new in zip(read(before).parts, read(after).parts, strict=True):
        assert old.channels.keys() == new.channels.keys()
        assert new.header.keys() - old.header.keys() <= {"tdenoise"}
        for name in old.header.keys() - {"channels", "compression", "chunkCount", "tiles"}:
            assert repr(old.header[name]) == repr(new.header[name])
        for name, channel in old.channels.items():
            assert channel.pixels.dtype == new.channels[name].pixels.dtype
            if channel.pixels.tobytes() != new.channels[name].pixels.tobytes():
                changed.add(name)
    return changed


def denoise(source, output, *options):
    return main(["denoise", str(source), "-o", str(output), "--model", "svgf", "--device", "cpu", *map(str, options)])
