"""Clips that have been cut, kept in temporary files. They are asked for in any order, and a shot is slow to decode."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Lock

from tdenoise.training.clip import Clip


class Stash:
    """The oldest clips go when all take more than `share` of the disk's room, and the rest when the process ends."""

    def __init__(self, share: float = 0.5) -> None:
        self.share = share
        self._boxes: dict[str, _Box] = {}
        self._lock = Lock()

    def take(self, name: str, index: int, make: Callable[[], Iterable[Clip]]) -> Clip:
        """One of the clips that `make` gives. Several threads may ask at once."""
        with self._lock:
            box = self._boxes[name] = self._boxes.pop(name) if name in self._boxes else _Box()
            held = sum(other.bytes for other in self._boxes.values())
            limit = self.share * (held + shutil.disk_usage(box.folder).free)
            while held > limit and len(self._boxes) > 1:
                held -= self._boxes.pop(next(iter(self._boxes))).bytes
        return box.take(index, make)


class _Box:
    """A folder that lasts as long as anyone holds the box."""

    def __init__(self) -> None:
        self.folder, self.bytes, self._lock = Path(tempfile.mkdtemp(prefix="tdenoise-clips-")), 0, Lock()
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def take(self, index: int, make: Callable[[], Iterable[Clip]]) -> Clip:
        with self._lock:
            if not self.bytes:
                for i, clip in enumerate(make()):
                    clip.save(self.folder / str(i))
                self.bytes = sum(path.stat().st_size for path in self.folder.iterdir())
        return Clip.load(self.folder / str(index))


STASH = Stash()
