"""A scene of the BMFR data set (Koskela et al. 2019): an EXR for each pass and frame, and cameras in a C header."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from tdenoise.errors import InputError
from tdenoise.frame import Frame
from tdenoise.io import Shot
from tdenoise.io.numbering import find_files
from tdenoise.training.sources.footage import Footage, Moment
from tdenoise.training.sources.projection import depth_and_motion
from tdenoise.training.sources.shots import frame_size

INPUTS = ("color", "albedo", "shading_normal", "world_position")


def find(folder: Path) -> Footage:
    """The scene in a folder that holds `camera_matrices.h`."""
    passes = {name: Shot(find_files(folder / f"{name}#.exr")[0]) for name in (*INPUTS, "reference")}
    color, header = passes["color"], folder / "camera_matrices.h"
    matrices = _matrices(header)
    if len(matrices) <= color.numbers[-1]:
        raise InputError(f"{header} has {len(matrices)} camera matrices, and none for frame {color.numbers[-1]}")
    read = partial(_read, passes, matrices)
    return Footage(str(folder), color.numbers, set(passes["reference"].numbers), *frame_size(color), read)


def _matrices(header: Path) -> np.ndarray:
    code = re.sub(r"//[^\n]*|/\*.*?\*/", "", header.read_text("latin-1"), flags=re.DOTALL)
    array = re.search(r"camera_matrices[^=;]*=([^;]*);", code)
    numbers = re.findall(r"-?\d*\.?\d+(?:[eE][-+]?\d+)?", array[1]) if array else []
    if not numbers or len(numbers) % 16:
        raise InputError(f"{header} does not define camera_matrices as an array of 4×4 numbers")
    return np.array(numbers, float).reshape(-1, 4, 4)


def _read(passes: Mapping[str, Shot], matrices: np.ndarray, numbers: Sequence[int]) -> Iterator[Moment]:
    for before, number in zip([numbers[0], *numbers], numbers, strict=False):
        light, albedo, normal, position = (passes[name].read(number).color for name in INPUTS)
        points, hit = position[0].numpy(), normal[0].any(0).numpy()
        try:
            geometry = depth_and_motion(points, matrices[number], points, matrices[before], hit)
        except InputError as error:
            raise InputError(f"{passes['world_position'].files.paths[number]}: {error}") from None
        depth, motion = (torch.from_numpy(image)[None] for image in geometry)
        reference = passes["reference"].read(number).color if number in passes["reference"].files.paths else None
        yield Frame(light * albedo, albedo, normal, depth, motion), reference
