"""Finding clips in the folders that users train on.

A folder of clip files is searched in every epoch, so the readers of other forms are imported only when one is met.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from tdenoise.errors import InputError
from tdenoise.training.clip import Clip
from tdenoise.training.sources.footage import Footage, cut

Reader = Callable[[], Clip]


def find_clips(folder: Path, frames: int, size: int) -> dict[str, Reader]:
    """The clips under `folder` in a stable order, each by a name of its own and not yet read.

    Clip files come as they are. Whole shots are cut into clips of up to `frames` frames of `size`² pixels. Names hold
    real paths, so a clip has the same name through whichever folder or link it is found.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} holds no training data: it is not a folder")
    clips: dict[str, Reader] = {}
    for found in _walk(folder.resolve(), set()):
        clips.update({found: partial(_load, found)} if isinstance(found, str) else cut(found, frames, size))
    if not clips:
        raise InputError(f"{folder} holds no training data: no clips, shots, Noisebase files or BMFR scenes")
    return clips


def _walk(folder: Path, seen: set[Path]) -> Iterator[str | Footage]:
    """The paths of clip files, and the footage, in a folder and below it."""
    seen.add(folder)
    with os.scandir(folder) as listing:
        entries = {entry.name: entry for entry in listing if not entry.name.startswith(".")}
    if entries.keys() & {"noisy", "reference"}:
        from tdenoise.training.sources import shots

        yield shots.find(folder)
        return
    if "camera_matrices.h" in entries:
        from tdenoise.training.sources import bmfr

        yield bmfr.find(folder)
        return
    archives = []
    for name, entry in sorted(entries.items()):
        path = os.path.realpath(entry) if entry.is_symlink() else entry.path
        if name.endswith(".safetensors"):
            yield path
        elif name.endswith(".zip"):
            archives.append(Path(path))
        elif entry.is_dir() and Path(path) not in seen:
            yield from _walk(Path(path), seen)
    if archives:
        from tdenoise.training.sources import noisebase

        yield from noisebase.find(archives)


def _load(path: str) -> Clip:
    return Clip.load(Path(path))
