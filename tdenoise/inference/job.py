"""Files in, files out: read, check the motion, filter and write, all at once."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from torch import Tensor

from tdenoise.errors import InputError
from tdenoise.inference import memory
from tdenoise.inference.advice import missing_guides
from tdenoise.inference.filter import Filter
from tdenoise.inference.outputs import Outputs, fingerprint
from tdenoise.inference.overlap import overlapped
from tdenoise.io import Shot
from tdenoise.io.atomic import remove_partials
from tdenoise.io.motion import MotionTracker
from tdenoise.io.picture import Picture
from tdenoise.io.shot import Render
from tdenoise.models import Denoiser

WARM_UP = 16
"""How many earlier frames are filtered, and not written, to build the history where a job starts mid-shot."""


@dataclass
class Outcome:
    """What became of one frame."""

    shot: Shot
    number: int
    error: str = ""
    """Why it was not written."""
    notes: list[str] = field(default_factory=list)
    advice: str = ""
    """Which guides were missing, and how to get them."""
    non_finite: int = 0


@dataclass
class _Task:
    """A frame on its way through the stages."""

    outcome: Outcome
    wanted: bool
    """Whether it is to be written, or only warms the history."""
    render: Render | None = None
    stamp: str = ""
    images: list[Tensor] = field(default_factory=list)

    @property
    def pictures(self) -> list[Picture]:
        return self.render.pictures if self.render else []


class Job:
    """Denoises shots into a folder, on the model's device. Iterating does the work, and yields an outcome a frame.

    Results that an earlier run finished are kept. Whatever would lose a file is refused here, before any is written.
    """

    def __init__(
        self,
        shots: Sequence[Shot],
        folder: Path,
        model: Denoiser,
        *,
        frames: Container[int] | None = None,
        overwrite: bool = False,
        max_memory: int | None = None,
    ) -> None:
        self.model, self.max_memory = model, max_memory
        self.outputs = Outputs(folder, fingerprint(model))
        self.outputs.protect_inputs(shots)
        asked = {shot: [n for n in shot.numbers if frames is None or n in frames] for shot in shots}
        if not any(asked.values()):
            raise InputError(f"{shots[0].files} has only frames {shots[0].numbers[0]} to {shots[0].numbers[-1]}")
        if all(shot.problem(number) for shot in shots for number in shot.numbers):
            raise InputError(shots[0].problem(shots[0].numbers[0]))
        self._wanted = {
            shot: {number for number in numbers if overwrite or not self.outputs.is_finished(shot, number)}
            for shot, numbers in asked.items()
        }
        self.already_done = sum(map(len, asked.values())) - len(self)

    def __len__(self) -> int:
        return sum(map(len, self._wanted.values()))

    def __iter__(self) -> Iterator[Outcome]:
        for shot, wanted in self._wanted.items():
            remove_partials(self.outputs.folder, {self.outputs.path(shot, number).name for number in wanted})
            yield from (task.outcome for task in self._run(shot, wanted) if task.wanted)

    def _run(self, shot: Shot, wanted: set[int]) -> Iterator[_Task]:
        every = shot.numbers
        numbers = [number for i, number in enumerate(every) if not wanted.isdisjoint(every[i : i + WARM_UP + 1])]
        budget = memory.plan(shot, numbers, next(self.model.parameters()).device, self.max_memory)
        outcomes = (Outcome(shot, number, notes=budget.notes.copy()) for number in numbers)
        tasks: Iterator[_Task] = (_Task(outcome, outcome.number in wanted) for outcome in outcomes)
        tasks = overlapped(self._read, tasks, budget.threads)
        tasks = overlapped(partial(_track, defaultdict(MotionTracker)), tasks, min(budget.threads, 1))
        tasks = map(partial(_filter, defaultdict(lambda: Filter(self.model, budget.tile_pixels))), tasks)
        return overlapped(self._write, tasks, budget.threads)

    def _read(self, task: _Task) -> _Task:
        shot, number = task.outcome.shot, task.outcome.number
        try:
            task.render = shot.load(number)
            task.stamp = self.outputs.stamp(shot, number) if task.wanted else ""
        except InputError as error:
            task.outcome.error = str(error)
        return task

    def _write(self, task: _Task) -> _Task:
        render, task.render = task.render, None
        if render and task.wanted:
            for picture in render.pictures:
                render.exr.set_color(picture.binding.target, task.images.pop(0)[0])
            render.exr.save(self.outputs.path(task.outcome.shot, render.number), task.stamp)
        task.images.clear()
        return task


def _track(trackers: Mapping[str, MotionTracker], task: _Task) -> _Task:
    for picture in task.pictures:
        trackers[picture.binding.name].update(picture, task.outcome.number)
    return task


def _filter(filters: Mapping[str, Filter], task: _Task) -> _Task:
    for picture in task.pictures:
        task.images.append(filters[picture.binding.name](picture))
        task.outcome.advice = missing_guides(picture) or task.outcome.advice
        task.outcome.notes += picture.notes
        task.outcome.non_finite += picture.non_finite
        picture.images.clear()
    return task
