"""Noisebase (Bálint et al. 2023): zipped Zarr arrays of single samples, with a file for each sequence or frame."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch
import zarr
from zarr.storage import ZipStore

from tdenoise.errors import InputError
from tdenoise.frame import Frame
from tdenoise.io.numbering import group
from tdenoise.training.sources.footage import Footage, Moment
from tdenoise.training.sources.projection import depth_and_motion

SAMPLES = (4, 1, 2, 8)
"""A clip has a render at each of these counts, from samples of its own, as far as they go. The first is validated."""
PER_SAMPLE = ("color", "diffuse", "normal")
FIRST_SAMPLE = ("position", "motion")
PER_FRAME = ("exposure", "reference", "camera_position", "camera_target", "camera_up", "proj_mat", "crop_offset")

Places = Mapping[int, tuple[Path, tuple[int, ...]]]
"""For each frame, its file and its index in the arrays there."""
Arrays = dict[str, np.ndarray]


def find(archives: Sequence[Path]) -> Iterator[Footage]:
    """The sequences in some zip files."""
    shapes = {path: _shape(path, path.stat().st_mtime_ns) for path in archives}
    for path, shape in shapes.items():
        if len(shape) == 5:
            yield _footage(str(path), {t: (path, (t,)) for t in range(shape[0])}, shape)
    for files in group(path for path, shape in shapes.items() if len(shape) != 5):
        places = {number: (path, ()) for number, path in files.paths.items()}
        yield _footage(str(files.first.with_name(str(files))), places, shapes[files.first])


def _footage(name: str, places: Places, shape: tuple[int, ...]) -> Footage:
    *_, height, width, samples = shape
    counts = [count for count, end in zip(SAMPLES, accumulate(SAMPLES), strict=True) if end <= samples] or [samples]
    return Footage(name, list(places), places, height, width, partial(_read, places, counts))


@contextmanager
def _open(path: Path) -> Iterator[zarr.Group]:
    try:
        file = zarr.open_group(ZipStore(path, mode="r"), mode="r")
        with file.store:
            yield file
    except (BadZipFile, KeyError, FileNotFoundError, InputError) as error:
        reason = f"it has no array {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise InputError(f"{path} is not in Noisebase's format: {reason}") from error


@cache
def _shape(path: Path, modified: int) -> tuple[int, ...]:
    with _open(path) as file:
        return _array(file, "color").shape


def _array(file: zarr.Group, name: str) -> zarr.Array:
    array = file[name]
    if not isinstance(array, zarr.Array):
        raise KeyError(name)
    return array


def _read(places: Places, counts: Sequence[int], numbers: Sequence[int]) -> Iterator[Moment]:
    parts: dict[str, tuple] = dict.fromkeys(PER_SAMPLE, (..., slice(sum(counts))))
    parts |= dict.fromkeys(FIRST_SAMPLE, (..., 0)) | dict.fromkeys(PER_FRAME, (...,))
    before = None
    for number in numbers:
        path, index = places[number]
        with _open(path) as file:
            now = {name: np.asarray(_array(file, name)[*index, *part], np.float32) for name, part in parts.items()}
            frame = _frame(now, before or now, counts)
        yield frame, torch.from_numpy(now["reference"])[None]
        before = now


def _frame(now: Arrays, before: Arrays, counts: Sequence[int]) -> Frame:
    position, hit = now["position"], np.asarray(now["normal"][..., 0].any(0))
    depth, motion = depth_and_motion(position, _camera(now), position + now["motion"], _camera(before), hit)
    motion += (now["crop_offset"] - before["crop_offset"])[::-1, None, None]  # the crop follows the scene
    samples = _radiance(now["color"], *now["exposure"]), now["diffuse"], now["normal"]
    color, albedo, normal = (
        torch.stack([own.mean(-1) for own in torch.from_numpy(x).split(list(counts), -1)]) for x in samples
    )
    shared = [torch.from_numpy(x).expand(len(counts), *x.shape) for x in (depth, motion)]
    return Frame(color, albedo, normal, depth=shared[0], motion=shared[1])


def _radiance(rgbe: np.ndarray, low: float, high: float) -> np.ndarray:
    """The fourth byte picks one of 256 scales, which are spread evenly between two logarithms."""
    scales = np.exp(np.linspace(low, high, 257, dtype=np.float32)[1:]) / 255
    return rgbe[:3] * scales[rgbe[3].astype(np.uint8)]


def _camera(arrays: Arrays) -> np.ndarray:
    """From the world to clip space, for row vectors."""
    eye = arrays["camera_position"].astype(np.float64)
    forward = arrays["camera_target"] - eye
    right = np.cross(forward, arrays["camera_up"])
    axes = np.stack([axis / np.linalg.norm(axis) for axis in (right, np.cross(right, forward), forward)])
    view = np.vstack([np.column_stack([axes, -axes @ eye]), [0, 0, 0, 1]])
    return (arrays["proj_mat"] @ view).T
