"""The figures of merit of a shot, gathered frame by frame."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from statistics import fmean

import flip_evaluator
import numpy as np
from skimage.metrics import structural_similarity
from torch import Tensor

from tdenoise import metrics
from tdenoise.errors import InputError
from tdenoise.evaluation.cases import Case

DECIMALS = {"psnr": 2, "ssim": 4, "flip": 4, "flicker": 2, "energy": 3, "first": 2}
"""The figures, and how many decimals of each are worth showing."""
SSIM_WINDOW = 11

Figures = dict[str, float]
"""By name. A figure that the references do not allow is absent."""


def ssim(image: Tensor, reference: Tensor) -> float:
    """Structural similarity after the tone curve, with the Gaussian window of Wang et al. 2004."""
    options = {"data_range": 1, "channel_axis": -1, "gaussian_weights": True, "use_sample_covariance": False}
    return float(structural_similarity(displayed(reference), displayed(image), **options))


def flip(image: Tensor, reference: Tensor) -> float:
    """The mean LDR FLIP error after the tone curve."""
    return float(flip_evaluator.evaluate(displayed(reference), displayed(image), "LDR", applyMagma=False)[1])


def displayed(image: Tensor) -> np.ndarray:
    """`[1, 3, H, W]` radiance as `[H, W, 3]` from 0 to 1."""
    return metrics.tone(image)[0].permute(1, 2, 0).contiguous().numpy()


def mean(figures: Iterable[Figures]) -> Figures:
    """The mean of each figure, over those that have it."""
    figures = list(figures)
    return {name: fmean(values) for name in DECIMALS if (values := [one[name] for one in figures if name in one])}


class Scorer[Key: Hashable]:
    """Scores several results of one shot in step, so that each reference is read once and memory stays bounded."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self._frames: dict[Key, list[Figures]] = defaultdict(list)
        self._radiance: dict[Key, np.ndarray] = defaultdict(lambda: np.zeros(2))
        self._last: dict[int, tuple[Mapping[Key, Tensor], Tensor]] = {}

    def add(self, number: int, images: Mapping[Key, Tensor]) -> None:
        """Score the results for a frame that has a reference. Frames come in order."""
        reference = self.case.reference.read(number).color
        before = self._last.get(number - 1)
        motion = self.case.motion(number) if before and before[1].shape == reference.shape else None
        for key, image in images.items():
            if image.shape != reference.shape:
                sizes = " and its reference ".join(f"{x.shape[3]}×{x.shape[2]}" for x in (image, reference))
                raise InputError(f"in {key}, frame {number} of {self.case.name} is {sizes}")
            psnr = float(metrics.psnr(image, reference))
            figures = {"first": psnr} if number == self.case.first else {}
            if number != self.case.first or len(self.case.reference) == 1:
                figures |= {"psnr": psnr, "flip": flip(image, reference)}
                if min(image.shape[2:]) >= SSIM_WINDOW:
                    figures["ssim"] = ssim(image, reference)
                self._radiance[key] += float(image.mean()), float(reference.mean())
            if before and motion is not None:
                figures["flicker"] = float(metrics.flicker((before[0][key], image), (before[1], reference), motion))
            self._frames[key].append(figures)
        self._last = {number: (images, reference)}

    def figures(self) -> dict[Key, Figures]:
        """Of each result, over the frames so far."""
        energies = {key: {"energy": float(ours / true)} for key, (ours, true) in self._radiance.items() if true}
        return {key: mean([*frames, energies.get(key, {})]) for key, frames in self._frames.items()}
