"""Giving each picture of a sequence motion that can be trusted."""

from dataclasses import dataclass

import numpy as np

from tdenoise.io.appearance import Appearance, Pair
from tdenoise.io.camera import Camera
from tdenoise.io.container import Window
from tdenoise.io.convention import Convention
from tdenoise.io.flow import estimate_motion, sky_motion
from tdenoise.io.picture import Picture
from tdenoise.io.vectors import Trial


@dataclass(frozen=True)
class _Past:
    number: int
    appearance: Appearance
    display: Window
    camera: Camera | None


class MotionTracker:
    """Follows one view layer and eye. Its motion comes from the first of these that works:

    1. The renderer's vectors, in the convention that fits the frames. A sky without vectors gets flow.
    2. Positions and camera matrices, with flow for what moves on its own.
    3. Optical flow.
    """

    def __init__(self) -> None:
        self._past: _Past | None = None
        self._convention: Convention | None = None
        """That of the vectors, once the frames have borne it out."""
        self._distrusted = False
        """Whether the vectors have failed in every convention, and never worked."""

    def update(self, picture: Picture, number: int) -> None:
        """Set the motion of the next picture."""
        past, now = self._past, Appearance.of(picture)
        self._past = _Past(number, now, picture.display, picture.camera)
        if past is None or past.display != picture.display:
            return
        pair = Pair(now, past.appearance.aligned_to(now))
        if self._use_vectors(picture, pair, number - past.number):
            _fill_sky(picture, pair)
        elif picture.camera and past.camera:
            _use_positions(picture, pair, picture.camera.motion(picture.images["position"], past.camera))
        else:
            _use_flow(picture, pair)

    def _use_vectors(self, picture: Picture, pair: Pair, frames: int) -> bool:
        images, stated = picture.images, picture.binding.vectors
        if "motion" not in images:  # vectors that have worked and are now all zero say that nothing moves
            return self._convention is not None and "motion" in picture.binding.sources
        likely = self._convention or stated
        trial = Trial(picture, pair, likely, frames)
        trusted = (self._convention or trial.confirms(likely)) and not trial.doubts(likely)
        convention = likely if trusted else trial.search(likely)
        if convention and trial.confirms(convention):
            self._convention, self._distrusted = convention, False
        elif convention is None or self._distrusted:
            self._distrusted = self._convention is None
            images.pop("forward_motion", None)
            picture.notes.append("the motion vectors do not fit the frames in any convention, and are not used")
            return False
        if convention != stated:
            picture.notes.append(f"motion vectors fit the frames as {convention}, and were corrected")
            for role in images.keys() & {"motion", "forward_motion"}:
                images[role] = convention.to_pixels(stated.from_pixels(images[role], picture.display), picture.display)
        if frames != 1:
            images["motion"] *= frames
        return True


def _fill_sky(picture: Picture, pair: Pair) -> None:
    """Renderers leave the sky's vectors at zero, even while the camera turns."""
    images = picture.images
    if "depth" not in images or "motion" not in images or pair.now.disparity.all():
        return
    sky = images["depth"][0] == 0
    blank = sky & ~images["motion"].any(0)
    if 2 * np.count_nonzero(blank) > np.count_nonzero(sky) and (motion := sky_motion(pair)).any():
        np.copyto(images["motion"], pair.now.enlarge(motion), where=blank)
        picture.notes.append("the sky has no vectors: its motion was estimated")


def _use_flow(picture: Picture, pair: Pair) -> None:
    motion = estimate_motion(pair)
    picture.images["motion"] = pair.now.enlarge(motion)
    if np.count_nonzero(motion) > 0.01 * motion.size:  # in a still shot, vectors of zero were right
        picture.motion_is_estimated = True
        picture.notes.append("motion was estimated by optical flow")


def _use_positions(picture: Picture, pair: Pair, motion: np.ndarray) -> None:
    known = pair.now.reduce(motion).transpose(1, 2, 0) / pair.now.scale
    picture.images["motion"] = motion + pair.now.enlarge(estimate_motion(pair, known) - known)
    picture.notes.append("motion was derived from positions and camera matrices")
