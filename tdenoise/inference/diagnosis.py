"""What will be read from a shot, and how well its frames fit together."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from tdenoise.inference.advice import missing_guides
from tdenoise.inference.sheet import draw_sheet
from tdenoise.io import Shot
from tdenoise.io.motion import MotionTracker
from tdenoise.io.picture import Picture


@dataclass(frozen=True)
class Diagnosis:
    """Of one shot."""

    facts: dict[str, Any]
    """Plain values, ready for JSON."""
    sheets: list[Tensor]
    """For each picture, `[3, H, W]` from 0 to 1."""


def diagnose(shot: Shot, number: int | None = None, *, draw: bool = False) -> Diagnosis:
    """Check every header, and read one frame, by default from the middle, after the one before it."""
    errors = {n: error for n in shot.numbers if (error := shot.problem(n))}
    readable = [n for n in shot.numbers if n not in errors]
    facts: dict[str, Any] = {"sequence": str(shot.files), "frames": shot.numbers, "errors": list(errors.values())}
    if not readable:
        return Diagnosis(facts | {"frame": None, "pictures": []}, [])
    number = readable[len(readable) // 2] if number is None else number
    earlier = [n for n in readable if n < number][-1:]
    pasts = {picture.binding.name: picture for n in earlier for picture in shot.load(n).pictures}
    pictures, sheets = shot.load(number).pictures, []
    for picture in pictures:
        past, tracker = pasts.get(picture.binding.name), MotionTracker()
        if past:
            tracker.update(past, earlier[0])
        tracker.update(picture, number)
        if draw:
            sheets.append(draw_sheet(picture.frame(), past.frame() if past else None))
    return Diagnosis(facts | {"frame": number, "pictures": list(map(_describe, pictures))}, sheets)


def _describe(picture: Picture) -> dict[str, Any]:
    binding = picture.binding
    return {
        "name": binding.name,
        "layout": binding.layout.name,
        "data_window": picture.window._asdict(),
        "display_window": picture.display._asdict(),
        "sources": {
            role: {"file": str(layer.path), "part": layer.part, "layer": str(layer), "channels": layer.channels}
            for role, layer in binding.sources.items()
        },
        "non_finite": picture.non_finite,
        "notes": picture.notes,
        "advice": missing_guides(picture),
    }
