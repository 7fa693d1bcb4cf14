"""Where results go, and telling finished ones from other files."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tdenoise.errors import InputError
from tdenoise.io import Shot
from tdenoise.io.container import read_parts
from tdenoise.io.exr import STAMP
from tdenoise.models import Denoiser


@dataclass(frozen=True)
class Outputs:
    """A folder of results, made with certain `settings`."""

    folder: Path
    settings: str

    def path(self, shot: Shot, number: int) -> Path:
        """A result has its input's name."""
        return self.folder / shot.files.paths[number].name

    def stamp(self, shot: Shot, number: int) -> str:
        """A digest of the settings and of the frame's files."""
        digest = hashlib.sha256(f"{self.settings}{sorted(shot.overrides.items())}".encode(errors="surrogateescape"))
        for path in shot.paths(number):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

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

    def is_finished(self, shot: Shot, number: int) -> bool:
        """Whether this very result is there, whole. Any other file in its place is an error."""
        path = self.path(shot, number)
        if not path.exists():
            return False
        try:
            stamp = read_parts(path)[0].text(STAMP)
        except InputError:
            stamp = ""
        if stamp != self.stamp(shot, number):
            cause = "was made from other input or settings" if stamp else "is not a result of tdenoise"
            raise InputError(f"{path} exists and {cause}: pass --overwrite to replace it")
        return True


def fingerprint(model: Denoiser) -> str:
    """A digest of all that decides what a model does."""
    digest = hashlib.sha256(json.dumps([type(model).__name__, model.config], sort_keys=True).encode())
    for tensor in model.state_dict().values():
        digest.update(tensor.half().cpu().numpy().tobytes())  # the last bits of a constant vary by machine
    return digest.hexdigest()


def _identity(path: Path) -> tuple[int, int] | None:
    """What two names of one file have in common."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else None
