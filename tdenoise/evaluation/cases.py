"""The shots that results are scored on."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from tdenoise.errors import InputError
from tdenoise.io import Shot, open_shot
from tdenoise.training.sources.shots import excerpt, require_frames


@dataclass(frozen=True, eq=False)
class Case:
    """A shot's references, and its noisy frames if they are known."""

    name: str
    reference: Shot
    noisy: Shot | None = None

    def __post_init__(self) -> None:
        if self.noisy:
            require_frames(self.noisy, self.reference)

    @property
    def first(self) -> int:
        """The frame that has no history."""
        return (self.noisy or self.reference).numbers[0]

    def motion(self, number: int) -> Tensor:
        """From a frame to the one before: the renderer's vectors, in the convention that fits, or else estimated."""
        shot = self.noisy or self.reference
        _, tracked = excerpt(shot, [number - 1, number])
        if tracked.motion is None:
            return torch.zeros_like(tracked.color[:, :2])
        # A sky without vectors is left so: a figure should not change with our estimate of its motion.
        stated = shot.read(number).motion
        return tracked.motion if stated is None else tracked.motion * stated.any(1, keepdim=True)


def find_cases(source: Path, noisy: Path | None = None, color: str | None = None) -> list[Case]:
    """The shots of a folder of shots, one shot with a `reference` folder, or a sequence of references."""
    folders = [path.parent for path in (source / "reference", *sorted(source.glob("[!.]*/reference"))) if path.is_dir()]
    if noisy and len(folders) > 1:
        raise InputError(f"--noisy names one sequence, but {source} holds {len(folders)} shots")

    def case(folder: Path, reference: Path, frames: Path | None) -> Case:
        name = folder.name or folder.resolve().name
        return Case(name, open_shot(reference, color=color), open_shot(frames, color=color) if frames else None)

    cases = [case(folder, folder / "reference", noisy or next(folder.glob("noisy"), None)) for folder in folders]
    return cases or [case(source, source, noisy)]
