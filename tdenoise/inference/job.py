"""Files in, files out: read, check the motion, filter and write, all at once."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from tdenoise.errors import InputError
from tdenoise.inference import memory, spill
from tdenoise.inference.advice import missing_guides
from tdenoise.inference.filter import Filter
from tdenoise.inference.outputs import Outputs, fingerprint
from tdenoise.inference.overlap import overlapped
from tdenoise.inference.ranks import ALONE, Rank
from tdenoise.inference.two_way import blocks, horizon
from tdenoise.io import Shot
from tdenoise.io.appearance import Appearance
from tdenoise.io.atomic import remove_partials
from tdenoise.io.exr import Exr
from tdenoise.io.motion import MotionTracker
from tdenoise.io.picture import Picture, write_picture
from tdenoise.models import Denoiser, Merge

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
    place: int
    """How many frames of its shot come before it."""
    wanted: bool
    """Whether it is to be written, or only serves its neighbours."""
    exr: Exr | None = None
    pictures: list[Picture] = field(default_factory=list)
    appearances: list[Appearance] = field(default_factory=list)
    stamp: str = ""
    images: list[Tensor] = field(default_factory=list)


class Job:
    """Denoises shots into a folder, on the model's device. Iterating does the work, and yields an outcome a frame.

    With a `merge`, later frames are used too. Of the `frames` asked for, only the share of this `rank` is done.
    Results that an earlier run finished are kept. Whatever would lose a file is refused here, before any is written.
    """

    def __init__(
        self,
        shots: Sequence[Shot],
        folder: Path,
        model: Denoiser,
        merge: Merge | None = None,
        *,
        strength: float = 1,
        frames: Container[int] | None = None,
        rank: Rank = ALONE,
        overwrite: bool = False,
        max_memory: int | None = None,
    ) -> None:
        self.model, self.merge, self.strength, self.max_memory = model, merge, strength, max_memory
        self._cores = torch.get_num_threads()
        self.outputs = Outputs(folder, fingerprint(model, merge, strength))
        self.outputs.protect_inputs(shots)
        asked = [(shot, i, n) for shot in shots for i, n in enumerate(shot.numbers) if frames is None or n in frames]
        if not asked:
            raise InputError(f"{shots[0].files} has only frames {shots[0].numbers[0]} to {shots[0].numbers[-1]}")
        if all(shot.problem(number) for shot, _, number in asked):
            raise InputError(asked[0][0].problem(asked[0][2]))
        asked = rank.share(asked)
        self.frames = [(shot, number) for shot, _, number in asked]
        """Those that this job answers for, finished or not."""
        self._wanted: dict[Shot, list[int]] = {shot: [] for shot in shots}
        for shot, place, number in asked:
            if overwrite or not self.outputs.is_finished(shot, number, self._neighbours(shot, place)):
                self._wanted[shot].append(place)
        self.already_done = len(asked) - len(self)

    def __len__(self) -> int:
        return sum(map(len, self._wanted.values()))

    def __iter__(self) -> Iterator[Outcome]:
        for shot, wanted in self._wanted.items():
            numbers = shot.numbers
            remove_partials(self.outputs.folder, {self.outputs.path(shot, numbers[place]).name for place in wanted})
            for run in self._runs(wanted):
                yield from (task.outcome for task in self._run(shot, run) if task.wanted)

    def _span(self, first: int, last: int) -> slice:
        """The places of the frames that the results from place `first` to `last` draw on."""
        return slice(max(first - WARM_UP, 0), horizon(last) if self.merge else last + 1)

    def _neighbours(self, shot: Shot, place: int) -> list[int]:
        return shot.numbers[self._span(place, place)]

    def _runs(self, wanted: list[int]) -> list[list[int]]:
        """The places in groups, each too far from the next to share any frame with it."""
        runs: list[list[int]] = []
        for place in wanted:
            if not runs or self._span(place, place).start > self._span(runs[-1][0], runs[-1][-1]).stop:
                runs.append([])
            runs[-1].append(place)
        return runs

    def _run(self, shot: Shot, run: list[int]) -> Iterator[_Task]:
        span, wanted, two_way = self._span(run[0], run[-1]), set(run), self.merge is not None
        numbers = shot.numbers[span]
        budget = memory.plan(shot, numbers, next(self.model.parameters()).device, self._cores, self.max_memory, two_way)
        trackers = defaultdict[str, MotionTracker](partial(MotionTracker, forward=two_way))
        filters = defaultdict[str, Filter](partial(Filter, self.model, self.merge, self.strength, budget))
        tasks: Iterator[_Task] = (
            _Task(Outcome(shot, number, notes=budget.notes.copy()), place, place in wanted)
            for place, number in enumerate(numbers, span.start)
        )
        tasks = overlapped(partial(self._read, budget.pins), tasks, budget.threads)
        tasks = overlapped(partial(_track, trackers, budget.spills), tasks, min(budget.threads, 1))
        if two_way:
            tasks = _look_ahead(filters, tasks, span.start)
        tasks = (_filter(filters, task) for task in tasks if task.place <= run[-1])
        return overlapped(self._write, tasks, budget.threads)

    def _read(self, pins: bool, task: _Task) -> _Task:
        shot, number = task.outcome.shot, task.outcome.number
        try:
            task.stamp = self.outputs.stamp(shot, number, self._neighbours(shot, task.place)) if task.wanted else ""
            render = shot.load(number)
            # A file that would have to wait for later ones is read again instead.
            task.pictures, task.exr = render.pictures, None if self.merge else render.exr
        except InputError as error:
            task.outcome.error = str(error)
        task.appearances = [Appearance.of(picture) for picture in task.pictures]
        for images in (picture.images for picture in task.pictures if pins):
            images.update((role, torch.from_numpy(image).pin_memory().numpy()) for role, image in images.items())
        return task

    def _write(self, task: _Task) -> _Task:
        shot, number = task.outcome.shot, task.outcome.number
        exr, task.exr = task.exr, None
        try:
            if task.wanted and task.pictures:
                exr = exr or shot.open(number)
                for picture in task.pictures:
                    write_picture(picture, exr, task.images.pop(0)[0])
                exr.save(self.outputs.path(shot, number), task.stamp)
        except InputError as error:
            task.outcome.error = str(error)
        task.images.clear()
        return task


def _track(trackers: Mapping[str, MotionTracker], spills: bool, task: _Task) -> _Task:
    for picture in task.pictures:
        images = trackers[picture.binding.name].update(picture, task.outcome.number, task.appearances.pop(0)).images
        if spills:
            stored = spill.on_disk({role: torch.from_numpy(image) for role, image in images.items()})
            images.update((role, image.numpy()) for role, image in stored.items())
            spill.release()
    return task


def _look_ahead(filters: Mapping[str, Filter], tasks: Iterator[_Task], start: int) -> Iterator[_Task]:
    """Holds the tasks back until the filters have seen what follows them."""
    for window, length in blocks(tasks, start):
        seen, wanted = defaultdict(list), defaultdict[str, list[bool]](list)
        for i, task in enumerate(window):
            for picture in task.pictures:
                seen[picture.binding.name].append(picture)
                wanted[picture.binding.name] += [task.wanted] if i < length else []
        for name, pictures in seen.items():
            filters[name].look_ahead(pictures, wanted[name])
        yield from window[:length]


def _filter(filters: Mapping[str, Filter], task: _Task) -> _Task:
    for picture in task.pictures:
        task.images.append(filters[picture.binding.name](picture))
        task.outcome.advice = missing_guides(picture) or task.outcome.advice
        task.outcome.notes += picture.notes
        task.outcome.non_finite += picture.non_finite
        picture.images.clear()
    return task
