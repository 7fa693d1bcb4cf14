"""Users' renders: `SHOT/noisy` and `SHOT/reference`, in any layout that `tdenoise.io` reads."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tdenoise.errors import InputError
from tdenoise.io import Shot, open_shot
from tdenoise.io.container import read_headers
from tdenoise.training.sources.footage import Footage, Moment


def find(folder: Path) -> Footage:
    """The shot in a folder. References may be there for only some frames, and may be a second noisy render."""
    for name in ("noisy", "reference"):
        if not (folder / name).is_dir():
            raise InputError(f"{folder} has no folder {name}: a shot needs both noisy and reference")
    noisy, reference = open_shot(folder / "noisy"), open_shot(folder / "reference")
    require_frames(noisy, reference)
    name = str(noisy.files.first.resolve().with_name(str(noisy.files)))
    return Footage(name, noisy.numbers, set(reference.numbers), *frame_size(noisy), partial(_read, noisy, reference))


def require_frames(shot: Shot, reference: Shot) -> None:
    """Refuse a sequence that lacks a frame that has a reference."""
    if missing := set(reference.numbers) - set(shot.numbers):
        pattern = shot.files.first.with_name(str(shot.files))
        raise InputError(f"{pattern} lacks frame {min(missing)}, which has a reference")


def frame_size(shot: Shot) -> tuple[int, int]:
    """The height and width of the first frame, from its header."""
    color = shot.bindings(shot.numbers[0])[0].target
    window = read_headers(color.path)[color.part].window()
    return window.height, window.width


def excerpt(shot: Shot, numbers: Sequence[int]) -> Shot:
    """Some frames of a shot."""
    return replace(shot, files=replace(shot.files, paths={number: shot.files.paths[number] for number in numbers}))


def _read(noisy: Shot, reference: Shot, numbers: Sequence[int]) -> Iterator[Moment]:
    for number, frame in zip(numbers, excerpt(noisy, numbers), strict=True):
        target = reference.read(number).color if number in reference.files.paths else None
        if target is not None and target.equal(frame.color) and target.std((2, 3)).any():
            raise InputError(f"{reference.files.paths[number]} equals its noisy frame: render it with another seed")
        yield frame, target
