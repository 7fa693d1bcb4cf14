"""Giving each picture of a sequence motion that can be trusted."""

from dataclasses import dataclass, replace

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
    departure: Picture | None
    """Its forward vectors, as the motion of a picture that is played backwards."""


class MotionTracker:
    """Follows one view layer and eye. Its motion comes from the first of these that works:

    1. The renderer's vectors, in the convention that fits the frames. A sky without vectors gets flow.
    2. Positions and camera matrices, with flow for what moves on its own.
    3. Optical flow.

    With `forward`, the renderer's forward vectors are checked too, and become the next picture's `arrival`.
    """

    def __init__(self, *, forward: bool = False) -> None:
        self._forward = forward
        self._past: _Past | None = None
        self._convention: Convention | None = None
        """That of the vectors, once the frames have borne it out."""
        self._distrusted = False
        """Whether the vectors have failed in every convention, and never worked."""

    def update(self, picture: Picture, number: int, appearance: Appearance | None = None) -> Picture:
        """Set the motion of the next picture, and return that. Its `appearance` may have been made in advance."""
        past, now = self._past, appearance or Appearance.of(picture)
        self._past = _Past(number, now, picture.display, picture.camera, _departure(picture, self._forward))
        if past is None or past.display != picture.display:
            return picture
        pair, frames = Pair(now, past.appearance.aligned_to(now)), number - past.number
        if convention := self._use_vectors(picture, pair, frames):
            _fill_sky(picture, pair)
            if past.departure:
                backwards = Pair(past.appearance, now.aligned_to(past.appearance))
                _use_forward_vectors(picture, past.departure, backwards, convention, frames)
        elif picture.camera and past.camera:
            _use_positions(picture, pair, picture.camera.motion(picture.images["position"], past.camera))
        else:
            _use_flow(picture, pair)
        return picture

    def _use_vectors(self, picture: Picture, pair: Pair, frames: int) -> Convention | None:
        """The convention in which the vectors are used, if they are."""
        if "motion" not in picture.images:  # vectors that have worked and are now all zero say that nothing moves
            return self._convention if "motion" in picture.binding.sources else None
        likely = self._convention or picture.binding.vectors
        trial = Trial(picture, pair, likely, frames)
        trusted = (self._convention or trial.confirms(likely)) and not trial.doubts(likely)
        convention = likely if trusted else trial.search(likely)
        if convention and trial.confirms(convention):
            self._convention, self._distrusted = convention, False
        elif convention is None or self._distrusted:
            self._distrusted = self._convention is None
            picture.notes.append("the motion vectors do not fit the frames in any convention, and are not used")
            return None
        if convention != picture.binding.vectors:
            picture.notes.append(f"motion vectors fit the frames as {convention}, and were corrected")
        _restate(picture, convention, frames)
        return convention


def _restate(picture: Picture, convention: Convention, frames: int) -> None:
    """Read the picture's vectors in another convention, and stretch them over a gap."""
    images, stated = picture.images, picture.binding.vectors
    if convention != stated:
        images["motion"] = convention.to_pixels(stated.from_pixels(images["motion"], picture.display), picture.display)
    if frames != 1:
        images["motion"] *= frames


def _departure(picture: Picture, wanted: bool) -> Picture | None:
    """Takes the forward vectors out of a picture, for they are not yet checked."""
    vectors = picture.images.pop("forward_motion", None)
    if vectors is None or not wanted:
        return None
    depth = {"depth": picture.images["depth"]} if "depth" in picture.images else {}
    return replace(picture, images={"motion": vectors, **depth}, notes=[])


def _use_forward_vectors(picture: Picture, departure: Picture, pair: Pair, convention: Convention, frames: int) -> None:
    trial = Trial(departure, pair, convention, frames)
    if trial.doubts(convention):
        picture.notes.append("the forward vectors do not fit the frames, and are not used")
    elif trial.confirms(convention):
        _restate(departure, convention, frames)
        _fill_sky(departure, pair)
        picture.images["arrival"] = departure.images["motion"]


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
