"""Episodes: walks through a clip, each with its own augmentation, longer than one step of training sees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from tdenoise.errors import InputError
from tdenoise.training.pool import PackedClip

QUIET_NOISE = (0.04, 0.6)
"""The range of the factor on a quiet episode's noise. A quarter is like 16 times the samples."""
QUIET_FINE_NOISE = (0.12, 0.8)
"""The same for those that start from half of the reference, whose noise has the shape that many samples give."""


@dataclass(frozen=True)
class Chances:
    """How often an episode gets each treatment."""

    cut: float = 0.1
    """It starts with the history of the episode before."""
    fade: float = 0.06
    """It fades in from black, fades out, or jumps in exposure."""
    missing_guide: float = 0.035
    """For each of albedo, normal, depth and motion."""
    color_only: float = 0.025
    rough_motion: float = 0.08
    """Its motion is smoothed, as optical flow is."""
    high_samples: float = 0.07
    """Half of the reference is the input, and the other half the target."""
    converged: float = 0.04
    """The input has little or no noise."""
    quiet: float = 0
    """The render's noise is scaled down. What noise the reference has counts as detail, so this wants a teacher."""


class Treatment(NamedTuple):
    """What is done to one frame. A batch holds these fields as tensors `[T, B, ...]`."""

    window: np.ndarray
    """2×3: from (x, y, 1) in the crop to (x, y) in the clip. It shifts, flips and transposes."""
    palette: np.ndarray
    """3×3, applied to colour and albedo alike."""
    tint: np.ndarray
    """A factor for each channel of the light."""
    turn: np.ndarray
    """3×3, applied to normals, which may be in any space."""
    guides: np.ndarray
    """Whether albedo, normal, depth and motion are given."""
    fade: float
    display: float
    """The exposure at which the error is judged."""
    brightness: float
    """A factor on the measured brightness, since a crop is less varied than a frame."""
    backwards: bool
    rough_motion: bool
    high_samples: bool
    converged: bool
    residue: float
    """How much of the reference's noise a converged input keeps."""
    first: bool
    keep_history: bool
    scored: bool


class Draw(NamedTuple):
    render: Tensor
    truth: Tensor
    treatment: Treatment


def lane(
    clips: Sequence[PackedClip],
    window: int,
    lengths: Sequence[int],
    crop: int,
    chances: Chances,
    rng: np.random.Generator,
) -> Iterator[Draw]:
    """Endless episodes. Each lasts a number of windows drawn from `lengths`, or as many as its clip allows."""
    while True:
        clip = clips[int(rng.integers(len(clips)))]
        windows = rng.choice(lengths)
        if not clip.reversible:
            windows = min(windows, len(clip.truth) // window)
        if not windows:
            raise InputError(f"a clip has {len(clip.truth)} frames, fewer than the window of {window}")
        yield from _episode(clip, int(windows), window, crop, chances, rng)


def _episode(
    clip: PackedClip, windows: int, window: int, crop: int, chances: Chances, rng: np.random.Generator
) -> Iterator[Draw]:
    def chance(probability: float) -> bool:
        return rng.random() < probability

    converged = clip.fine_render is not None and chance(chances.converged)
    quiet = clip.fine_render is not None and not converged and all(clip.has_reference) and chance(chances.quiet)
    fine = clip.fine_render is not None and (converged or chance(0.4 if quiet else chances.high_samples))
    renders = [clip.fine_render] if fine and clip.fine_render else clip.renders
    # Walking on and on through a single render would repeat its noise.
    length = window * (min(windows, 2) if fine else windows)
    guides = (rng.random(4) > chances.missing_guide) & (not chance(chances.color_only))
    guides[0] &= not (converged and chance(0.5))
    fades = _fades(length, rng) if chance(chances.fade) else np.ones(length)
    turn, drift = _random_turn(rng), _small_turn(rng, 0.02 * chance(0.3))
    grey = rng.random() * chance(0.25)
    shared: dict[str, Any] = {
        "window": _random_window(clip.truth[0], crop, rng),
        "palette": (1 - grey) * np.eye(3)[rng.permutation(3)] + grey / 3,
        "tint": np.exp(rng.normal(0, 0.15, 3)),
        "guides": guides,
        "display": np.exp(rng.normal(0, 0.7)),
        "brightness": np.exp(rng.normal(0, 0.6)),
        "rough_motion": chance(chances.rough_motion),
        "high_samples": fine,
        "converged": converged,
        "residue": rng.random() ** 2 * chance(0.7),
    }
    noise = np.exp(rng.uniform(*np.log(QUIET_FINE_NOISE if fine else QUIET_NOISE)))
    cut, first_render, visits = chance(chances.cut), int(rng.integers(len(renders))), [0] * len(clip.truth)
    for i, (t, backwards) in enumerate(_walk(clip, length, rng)):
        # Coming back to a frame takes another render of it, so that the noise is new.
        render = renders[(first_render + (0 if clip.fixed_seed else visits[t])) % len(renders)][t]
        render, truth = clip.quieted(t, render, noise) if quiet else (render, clip.truth[t])
        visits[t] += 1
        turn = drift @ turn
        own: dict[str, Any] = {
            "turn": turn,
            "fade": fades[i],
            "backwards": backwards,
            "first": i == 0,
            "keep_history": i > 0 or cut,
            "scored": clip.has_reference[t] and fades[i] > 0,
        }
        yield Draw(render, truth, Treatment(**shared, **own))


def _walk(clip: PackedClip, length: int, rng: np.random.Generator) -> Iterator[tuple[int, bool]]:
    """Frame numbers, to and fro if the clip allows it, and whether each was reached going backwards."""
    last = len(clip.truth) - 1
    if not clip.reversible:
        start = int(rng.integers(last + 2 - length))
        yield from ((start + i, False) for i in range(length))
        return
    start = int(rng.integers(2) * last + rng.integers(max(1, last + 2 - length)))
    for i in range(start, start + length):
        phase = i % (2 * last)
        yield min(phase, 2 * last - phase), phase == 0 or phase > last


def _fades(length: int, rng: np.random.Generator) -> np.ndarray:
    rising = np.minimum(np.arange(length) / rng.uniform(4, 30), 1) ** rng.uniform(1, 2.2)
    jump = np.where(np.arange(length) < rng.integers(length), 1, np.exp(rng.normal(0, 1)))
    return [rising, rising, rising[::-1], jump][rng.integers(4)]


def _random_window(image: Tensor, crop: int, rng: np.random.Generator) -> np.ndarray:
    height, width = image.shape[-2:]
    if crop > min(height, width):
        raise InputError(f"the crop of {crop} is larger than a clip of {width}×{height}")
    signs = rng.choice([-1, 1], 2)
    corner = rng.integers([width - crop + 1, height - crop + 1]) + (signs < 0) * (crop - 1)
    return np.column_stack([signs[:, None] * np.eye(2)[rng.permutation(2)], corner])


def _random_turn(rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.5:  # walls and floors often face along the axes
        return np.eye(3)[rng.permutation(3)] * rng.choice([-1, 1], 3)
    return np.linalg.qr(rng.normal(size=(3, 3))).Q * rng.choice([-1, 1], 3)


def _small_turn(rng: np.random.Generator, angle: float) -> np.ndarray:
    skew = np.cross(np.eye(3), rng.normal(0, angle / 2, 3))
    return np.linalg.solve(np.eye(3) - skew, np.eye(3) + skew)
