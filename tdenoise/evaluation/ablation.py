"""Running every variant of every model over the shots."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from tdenoise import models
from tdenoise.evaluation.cases import Case
from tdenoise.evaluation.comparison import baselines
from tdenoise.evaluation.gallery import Gallery
from tdenoise.evaluation.retraining import Retraining
from tdenoise.evaluation.scores import Figures, Scorer, mean
from tdenoise.evaluation.variants import COMPLETE, Variant
from tdenoise.frame import Frame, History
from tdenoise.io.passes import Extras
from tdenoise.models.checkpoint import HAND_TUNED
from tdenoise.training.sources.shots import excerpt

RETRAINED = "learned"
"""The model whose variants can be trained again."""


@dataclass(eq=False)
class Row:
    """One variant of one model, or a baseline. It has several runs if it was trained with several seeds."""

    model: str
    label: str = COMPLETE
    denoisers: Sequence[models.Denoiser] = ()
    withhold: Sequence[str] = ()
    shots: dict[str, list[Figures]] = field(default_factory=dict)
    """On each shot, the figures of each run."""

    def __str__(self) -> str:
        return self.model if self.label == COMPLETE else f"{self.model}, {self.label}"

    @property
    def runs(self) -> list[Figures]:
        """The figures of each run, over all shots."""
        return [mean(run) for run in zip(*self.shots.values(), strict=True)]


def plan(name: str, source: str | Path, variants: Mapping[str, Variant]) -> list[Row]:
    """The rows of a model, whose variants keep its weights."""
    model, trained = models.load(source), source not in HAND_TUNED
    return [Row(name, label, [variant.of(model, trained)], variant.withhold) for label, variant in variants.items()]


def plan_retrained(retraining: Retraining) -> list[Row]:
    """The rows of variants that were each trained on their own."""
    name = f"{RETRAINED} again"
    return [Row(name, label, retraining.load(label), one.withhold) for label, one in retraining.variants.items()]


class Ablation:
    """Iterating fills in `rows` and `galleries`, a frame at a time. Models see no later frames."""

    def __init__(self, cases: Sequence[Case], rows: Sequence[Row], device: torch.device, with_oidn: bool) -> None:
        self.cases, self.device, self.with_oidn = cases, device, with_oidn
        self.galleries: dict[str, Gallery] = {}
        self._models, self._baselines = rows, dict[str, Row]()

    @property
    def rows(self) -> list[Row]:
        return [*self._baselines.values(), *self._models]

    def __len__(self) -> int:
        return sum(len(_numbers(case)) for case in self.cases)

    def __iter__(self) -> Iterator[None]:
        for case in self.cases:
            yield from self._run(case)

    def _run(self, case: Case) -> Iterator[None]:
        players = {
            _Run(row, i): _Player(row, i, self.device) for row in self._models for i in range(len(row.denoisers))
        }
        scorer, numbers = Scorer[_Run](case), _numbers(case)
        gallery = self.galleries[case.name] = Gallery(case, numbers)
        extras = Extras(split=any(model.reads_passes for row in self._models for model in row.denoisers))
        frames = excerpt(replace(case.noisy, extras=extras), numbers) if case.noisy else ()
        for number, frame in zip(numbers, frames, strict=False):
            images = {run: play(frame) for run, play in players.items()}
            if number in case.reference.numbers or number in gallery.numbers:
                for name, image in baselines(frame, self.with_oidn).items():
                    images[_Run(self._baselines.setdefault(name, Row(name)), 0)] = image
            if number in case.reference.numbers:
                scorer.add(number, images)
            if number in gallery.numbers:
                gallery.add({str(run): image for run, image in images.items() if run.seed == 0})
            yield
        for run, figures in scorer.figures().items():
            run.row.shots.setdefault(case.name, []).append(figures)


@dataclass(frozen=True)
class _Run:
    row: Row
    seed: int

    def __str__(self) -> str:
        return str(self.row)


class _Player:
    """Plays a shot through one of a row's models, without what the row withholds."""

    def __init__(self, row: Row, seed: int, device: torch.device) -> None:
        self.model, self.device = row.denoisers[seed].to(device).eval(), device
        self.remembers = "history" not in row.withhold
        self.gaps: dict[str, Any] = {guide: None for guide in row.withhold if guide != "history"}
        self.history: History | None = None

    @torch.no_grad()
    def __call__(self, frame: Frame) -> Tensor:
        image, history = self.model(replace(frame, **self.gaps).to(self.device), self.history)
        self.history = history if self.remembers else None
        return image.cpu()


def _numbers(case: Case) -> list[int]:
    """The frames up to the last that has a reference."""
    return [n for n in (case.noisy or case.reference).numbers if n <= case.reference.numbers[-1]]
