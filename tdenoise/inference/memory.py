"""Dividing the memory between frames in flight and the model's work."""

from contextlib import suppress
from dataclasses import dataclass, field

import torch

from tdenoise.errors import InputError
from tdenoise.inference.two_way import BLOCK, LOOK_AHEAD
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
_MERGE_PER_PIXEL = 200
_FUTURE_PER_PIXEL = 40
_SIGNAL_PER_PIXEL = 24
"""A pass's history, or its future. The model's work on it takes a few times that."""


@dataclass(frozen=True)
class Budget:
    """How one shot is run."""

    threads: int
    """How many frames are read, and how many written, while one is filtered."""
    tile_pixels: int | None
    """The most that the model is shown at once, or None if frames are of one size and fit whole."""
    spills: bool
    """Whether frames that wait for later ones do so on disk."""
    pins: bool
    """Whether frames are read into the memory that a GPU copies from fastest."""
    notes: list[str]
    """What the user should know."""


@dataclass
class _Survey:
    """The sizes of a shot's frames, and the most that any one of them has."""

    sizes: set[tuple[int, int]] = field(default_factory=set)
    file_bytes: int = 1
    picture_bytes: int = 0
    pictures: int = 1
    signals: int = 0
    """In one picture."""


def plan(shot: Shot, numbers: list[int], device: torch.device, cores: int, limit: int | None, two_way: bool) -> Budget:
    """Stay within `limit` bytes, in RAM and on the device alike. Without one, a GPU's free memory is used."""
    most = _survey(shot, numbers)
    pixels = max((width * height for width, height in most.sizes), default=1)
    frame_bytes, signal_bytes = most.file_bytes + most.picture_bytes, most.signals * _SIGNAL_PER_PIXEL
    work = _MODEL_PER_PIXEL + two_way * _MERGE_PER_PIXEL + 6 * signal_bytes
    whole = pixels * (work + most.pictures * (1 + two_way) * (_HISTORY_PER_PIXEL + signal_bytes))
    waiting = two_way * min(BLOCK + LOOK_AHEAD, len(numbers))
    futures = waiting * most.pictures * pixels * (_FUTURE_PER_PIXEL + signal_bytes)

    room = spare = (limit or DEFAULT_LIMIT) - _PROGRAM - frame_bytes
    notes = []
    if limit and spare < 0:
        notes.append(f"--max-memory cannot be kept: one frame takes {(_PROGRAM + frame_bytes) / 1e9:.1f}G")
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free = torch.cuda.mem_get_info(device)[0] + cached
        room = (min(free, limit or free) - _PROGRAM) // (2 + two_way)  # each CUDA graph holds memory of its own
    else:
        spare -= whole + futures
    fits = whole <= room and len(most.sizes) <= 1
    spills = two_way and not (fits and whole + futures <= room and waiting * most.picture_bytes <= spare)
    spare += (device.type != "cuda") * futures if spills else -waiting * most.picture_bytes
    threads = min(max((spare // frame_bytes - 3) // 2, 0), max(cores // 2, 1))
    tile_pixels = max(room // work, 0 if limit else _SMALLEST_UNASKED)
    # Pinned memory is rounded up and never given back, so it is for when there is plenty.
    pins = device.type == "cuda" and fits and not spills and not limit and threads > 1
    return Budget(threads, None if fits else tile_pixels, spills, pins, notes)


def _survey(shot: Shot, numbers: list[int]) -> _Survey:
    most = _Survey()
    for number in numbers:
        with suppress(InputError):  # it is reported when the frame is read
            headers = {path: read_headers(path) for path in shot.paths(number)}
            bindings, picture_bytes = shot.bindings(number), 0
            for binding in bindings:
                window = headers[binding.target.path][binding.target.part].window()
                signals = len(binding.passes.layers) + 2 * binding.has_alpha
                channels = sum(WIDTHS[role] for role in binding.sources)
                picture_bytes += window.area * (4 * channels + _MOTION_PER_PIXEL + signals * _SIGNAL_PER_PIXEL)
                most.sizes.add((window.width, window.height))
                most.signals = max(most.signals, signals)
            samples = sum(len(part.channels()) * part.window().area for parts in headers.values() for part in parts)
            most.file_bytes = max(most.file_bytes, _STORED_PER_SAMPLE * samples)
            most.picture_bytes = max(most.picture_bytes, picture_bytes)
            most.pictures = max(most.pictures, len(bindings))
    return most
