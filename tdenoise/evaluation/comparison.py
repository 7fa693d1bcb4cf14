"""Scoring results that are already on disk."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from torch import Tensor

from tdenoise.errors import InputError
from tdenoise.evaluation import oidn
from tdenoise.evaluation.cases import Case
from tdenoise.evaluation.scores import Figures, Scorer
from tdenoise.frame import Frame
from tdenoise.io import Shot, open_shot
from tdenoise.io.binding import NONE
from tdenoise.io.layouts import GUIDES
from tdenoise.training.sources.shots import require_frames

NOISY, OIDN = "noisy input", "OIDN High"


def open_results(sources: Sequence[Path], case: Case, alone: bool, color: str | None = None) -> dict[str, Shot]:
    """One shot's sequence in each source: in a folder named like it, or if it is `alone`, the source itself."""
    results = {}
    for source in sources:
        if not (source / case.name).is_dir() and not alone:
            raise InputError(f"{source} has no folder for the shot {case.name}")
        shot = open_shot(source / case.name if (source / case.name).is_dir() else source, color=color)
        require_frames(shot, case.reference)
        results[str(source)] = _beauty_alone(shot)
    return results


def compare(case: Case, results: dict[str, Shot], with_oidn: bool) -> dict[str, Figures]:
    """The figures of each result, after those of the `baselines` if the noisy frames are known."""
    scorer = Scorer[str](case)
    for number in case.reference.numbers:
        images = baselines(case.noisy.read(number), with_oidn) if case.noisy else {}
        scorer.add(number, images | {label: _read(shot, number) for label, shot in results.items()})
    return scorer.figures()


def baselines(frame: Frame, with_oidn: bool) -> dict[str, Tensor]:
    """What every result is held against."""
    return {NOISY: frame.color} | ({OIDN: oidn.denoise(frame)} if with_oidn and oidn.installed() else {})


def _beauty_alone(shot: Shot) -> Shot:
    """A denoised file may hold the raw render too, which is what would be read as an input."""
    binding, *others = shot.bindings(shot.numbers[0])
    beauty = {} if others or binding.sources["color"] == binding.target else {"color": str(binding.target)}
    return replace(shot, companions={}, overrides={**shot.overrides, **dict.fromkeys(GUIDES, NONE), **beauty})


def _read(shot: Shot, number: int) -> Tensor:
    """Reading fills in bad pixels, which would flatter a result."""
    render = shot.load(number)
    if len(render.pictures) > 1:
        names = ", ".join(picture.binding.name for picture in render.pictures)
        raise InputError(f"{render.exr.path} holds several results: choose --color from {names}")
    if count := render.pictures[0].non_finite:
        raise InputError(f"{render.exr.path} cannot be scored: it holds {count} NaN or infinite values")
    return render.pictures[0].frame().color
