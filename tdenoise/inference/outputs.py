"""Where results go, and telling finished ones from other files."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tdenoise.errors import InputError
from tdenoise.io import Shot
from tdenoise.io.container import read_parts
from tdenoise.io.exr import STAMP
from tdenoise.models import Denoiser, Merge


@dataclass(frozen=True)
class Outputs:
    """A folder of results, made with certain `settings`."""

    folder: Path
    settings: str
    _digests: dict[Path, bytes] = field(default_factory=dict)

    def path(self, shot: Shot, number: int) -> Path:
        """A result has its input's name."""
        return self.folder / shot.files.paths[number].name

    def stamp(self, shot: Shot, number: int, neighbours: Iterable[int]) -> str:
        """Two digests: of the settings and the frame's own files, and of the files of the frames that it draws on."""
        settings = f"{self.settings}{sorted(shot.overrides.items())}{shot.extras}".encode(errors="surrogateescape")
        own = settings + b"".join(map(self._digest, shot.paths(number)))
        around = b"".join(b"%d" % (n - number) + self._digest(path) for n in neighbours for path in shot.paths(n))
        return " ".join(hashlib.sha256(data).hexdigest() for data in (own, around))

    def protect_inputs(self, shots: Sequence[Shot]) -> None:
        """Refuse results that would replace an input, or one another."""
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{self.folder} is not a folder")
        inputs = {_identity(path) for shot in shots for number in shot.numbers for path in shot.paths(number)}
        seen = set()
        for path in (self.path(shot, number) for shot in shots for number in shot.numbers):
            if path.exists() and _identity(path) in inputs:
                raise InputError(f"{path} is an input, and is never overwritten: choose another output folder")
            if path in seen:
                raise InputError(f"two inputs are called {path.name}: denoise them into separate folders")
            seen.add(path)

    def is_finished(self, shot: Shot, number: int, neighbours: Iterable[int]) -> bool:
        """Whether this very result is there, whole. One whose neighbours have changed is to be made again.

        Any other file in its place is an error.
        """
        path = self.path(shot, number)
        if not path.exists():
            return False
        try:
            found = read_parts(path)[0].text(STAMP)
        except InputError:
            found = ""
        expected = self.stamp(shot, number, neighbours)
        if found.split()[:1] != expected.split()[:1]:
            cause = "was made from other input or settings" if found else "is not a result of tdenoise"
            raise InputError(f"{path} exists and {cause}: pass --overwrite to replace it")
        return found == expected

    def _digest(self, path: Path) -> bytes:
        if path not in self._digests:
            with suppress(OSError), path.open("rb") as file:  # it is reported when its frame is read
                self._digests[path] = hashlib.file_digest(file, "sha256").digest()
        return self._digests.get(path, b"")


def fingerprint(model: Denoiser, merge: Merge | None, strength: float) -> str:
    """A digest of all that decides what is done to a frame."""
    digest = hashlib.sha256(b"%f" % strength)
    for module in (model, merge) if merge else (model,):
        digest.update(json.dumps([type(module).__name__, module.config], sort_keys=True).encode())
        for tensor in module.state_dict().values():
            digest.update(tensor.half().cpu().numpy().tobytes())  # the last bits of a constant vary by machine
    return digest.hexdigest()


def _identity(path: Path) -> tuple[int, int] | None:
    """What two names of one file have in common."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else None
