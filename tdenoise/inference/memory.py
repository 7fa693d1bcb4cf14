"""Dividing the memory between frames in flight and the model's work."""

import ctypes
import platform
from contextlib import suppress
from dataclasses import dataclass

import torch

from tdenoise.errors import InputError
from tdenoise.io import Shot
from tdenoise.io.binding import WIDTHS
from tdenoise.io.container import read_headers

DEFAULT_LIMIT = 8 * 10**9
_SMALLEST_UNASKED = 1024**2
"""Smaller tiles spend too much on their overlap."""

# In bytes, from measured peaks.
_PROGRAM = 800 * 10**6
_MODEL_PER_PIXEL = 1400
_HISTORY_PER_PIXEL = 150
_MOTION_PER_PIXEL = 24
_STORED_PER_SAMPLE = 7


@dataclass(frozen=True)
class Budget:
    """How one shot is run."""

    threads: int
    """How many frames are read, and how many written, while one is filtered."""
    tile_pixels: int | None
    """The most that the model is shown at once, or None if frames are of one size and fit whole."""
    notes: list[str]
    """What the user should know."""


def plan(shot: Shot, numbers: list[int], device: torch.device, limit: int | None) -> Budget:
    """Stay within `limit` bytes, in RAM and on the device alike. Without one, a GPU's free memory is used."""
    sizes, frame_bytes, pictures = _survey(shot, numbers)
    pixels = max((width * height for width, height in sizes), default=1)
    whole = pixels * (_MODEL_PER_PIXEL + pictures * _HISTORY_PER_PIXEL)
    room = spare = (limit or DEFAULT_LIMIT) - _PROGRAM - frame_bytes
    notes = []
    if limit and spare < 0:
        notes.append(f"--max-memory cannot be kept: one frame takes {(_PROGRAM + frame_bytes) / 1e9:.1f}G")
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free = torch.cuda.mem_get_info(device)[0] + cached
        room = (min(free, limit or free) - _PROGRAM) // 2  # a recorded CUDA graph holds memory of its own
    else:
        spare -= whole
    threads = min(max((spare // frame_bytes - 3) // 2, 0), max(torch.get_num_threads() // 2, 1))
    fits = whole <= room and len(sizes) <= 1
    tile_pixels = max(room // _MODEL_PER_PIXEL, 0 if limit else _SMALLEST_UNASKED)
    return Budget(threads, None if fits else tile_pixels, notes)


def release_freed() -> None:
    """Hand freed memory back to the system. Left alone, glibc holds on to gigabytes between tiles of unequal size."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _survey(shot: Shot, numbers: list[int]) -> tuple[set[tuple[int, int]], int, int]:
    """The sizes of the frames, the most bytes that one takes, and the most pictures in one."""
    sizes, most_bytes, most_pictures = set(), 1, 1
    for number in numbers:
        with suppress(InputError):  # it is reported when the frame is read
            headers = {path: read_headers(path) for path in shot.paths(number)}
            bindings = shot.bindings(number)
            parts = [part for parts in headers.values() for part in parts]
            total = sum(_STORED_PER_SAMPLE * len(part.channels()) * part.window().area for part in parts)
            for binding in bindings:
                window = headers[binding.target.path][binding.target.part].window()
                sizes.add((window.width, window.height))
                total += window.area * (4 * sum(WIDTHS[role] for role in binding.sources) + _MOTION_PER_PIXEL)
            most_bytes, most_pictures = max(most_bytes, total), max(most_pictures, len(bindings))
    return sizes, most_bytes, most_pictures
