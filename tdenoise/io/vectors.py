"""Finding how motion vectors are stored: the right convention best warps one frame onto the next."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import get_args

import numpy as np

from tdenoise.io.appearance import Pair
from tdenoise.io.convention import Convention, Unit
from tdenoise.io.flow import optical_flow
from tdenoise.io.picture import Picture

_POINTS = 2000
_FEWEST_POINTS = 40
_GAIN = 0.85
"""To be believed over a likelier motion, another must leave less than this share of its error."""
_FLOW_GAIN = 0.6
"""The same for optical flow, which also fits noise."""


class Trial:
    """Tries conventions on one pair of frames, at points where the vectors say something."""

    def __init__(self, picture: Picture, pair: Pair, likely: Convention, frames: int) -> None:
        """The picture's motion is as its layout states it, and spans one frame. The pair lies `frames` apart."""
        self.pair, self.display, self.frames = pair, picture.display, frames
        stored = picture.binding.vectors.from_pixels(pair.now.reduce(picture.images["motion"]), self.display)
        length = np.abs(stored - np.float32(likely.zero)).max(0)
        moving = length > 0.1 * np.quantile(length[::2, ::2], 0.99)
        surface = pair.now.disparity > 0 if "depth" in picture.images else True
        self.points = pair.now.telling_points(moving & surface, _POINTS)
        self.vectors = stored.reshape(2, -1)[:, self.points]
        self.has_evidence = len(self.points) >= _FEWEST_POINTS

    def confirms(self, convention: Convention) -> bool:
        """Whether the vectors clearly beat standing still."""
        return self.has_evidence and self._error(convention) < _GAIN * self._error(convention.scaled(0, 0))

    def doubts(self, convention: Convention) -> bool:
        """Whether standing still, or a convention next to this one, is clearly better. It takes no flow."""
        nearby = [convention.scaled(x, y) for x, y in ((-1, 1), (1, -1), (2, 2), (0.5, 0.5), (0, 0))]
        return self.has_evidence and min(map(self._error, nearby)) < _GAIN * self._error(convention)

    def search(self, likely: Convention) -> Convention | None:
        """`likely`, unless another convention clearly beats both it and standing still. None if flow beats all."""
        if not self.has_evidence:
            return likely
        flow = optical_flow(self.pair, 384).reshape(-1, 2)[self.points]
        forms = [(form, self._scale_of(flow, form)) for form in self._forms(likely)]
        usual = self._best(form.scaled(s, s) for form, scale in forms for s in _powers_of_two(scale))
        rough = self._best([usual, *(form.scaled(scale, scale) for form, scale in forms)])
        odd = self._best(rough.scaled(s, s) for s in np.geomspace(0.6, 1.7, 41).tolist())
        best = odd if self._error(odd) < _GAIN * self._error(usual) else usual
        to_beat = min(self._error(likely), self._error(likely.scaled(0, 0)))
        if self.pair.errors(self.points, flow).mean() < _FLOW_GAIN * min(self._error(best), to_beat):
            return None
        return best if self._error(best) < _GAIN * to_beat else likely

    def _motion(self, convention: Convention) -> np.ndarray:
        return convention.to_pixels(self.vectors, self.display).T * self.frames / self.pair.now.scale

    def _error(self, convention: Convention) -> float:
        return float(self.pair.errors(self.points, self._motion(convention)).mean())

    def _best(self, conventions: Iterable[Convention]) -> Convention:
        """The first of those that tie for the least error. In a pure pan, for one, the sign of y cannot be seen."""
        errors = {convention: self._error(convention) for convention in conventions}
        return next(convention for convention, error in errors.items() if error <= 1.01 * min(errors.values()))

    def _forms(self, likely: Convention) -> Iterator[Convention]:
        """Every order, centre, unit and sign, the likelier first."""
        zeros = dict.fromkeys((likely.zero, 0, 0.5) if self.vectors.min() >= 0 else (0,))
        for swapped, zero, unit, x, y in product((False, True), zeros, get_args(Unit), (1, -1), (1, -1)):
            yield Convention(x if likely.x > 0 else -x, y if likely.y > 0 else -y, unit, zero, swapped)

    def _scale_of(self, flow: np.ndarray, form: Convention) -> float:
        """The factor that makes the vectors as long as the flow."""
        wanted, actual = (float(np.linalg.norm(motion, axis=1).mean()) for motion in (flow, self._motion(form)))
        return wanted / actual if wanted and actual else 1


def _powers_of_two(near: float) -> list[float]:
    """1, and those that renderers use on either side of a factor."""
    return [1, *(2.0**power for power in range(-5, 6) if 0.4 < 2.0**power / near < 2.5)]
