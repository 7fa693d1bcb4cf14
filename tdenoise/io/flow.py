"""Motion from the frames alone."""

import cv2
import numpy as np

from tdenoise.io.appearance import Appearance, Pair

_SMALLEST = 32
"""Flow needs this many pixels a side."""
_POINTS = 8000
_FEWEST_POINTS = 200
_LOCAL_GAIN = 0.5
"""Flow is used where it leaves at most this share of the squared error."""


def optical_flow(pair: Pair, side: int) -> np.ndarray:
    """OpenCV's dense inverse search, worked out on images of at most about `side` pixels a side."""
    size = pair.now.size
    factor = -(-max(size) // side)
    small = tuple(max(length // factor, _SMALLEST) for length in size)
    details = [cv2.resize(frame.gray, small, interpolation=cv2.INTER_AREA) for frame in (pair.now, pair.before)]
    details = [gray - cv2.blur(gray, (25, 25)) for gray in details]
    typical = 1.5 * details[0].std() + 1e-6
    now, before = ((127.5 + 127 * detail / np.hypot(detail, typical)).astype(np.uint8) for detail in details)
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(0)
    search.setPatchSize(12)
    search.setPatchStride(4)
    search.setVariationalRefinementAlpha(60)
    flow = search.calc(now, before, None)  # type: ignore[call-overload]
    return cv2.resize(flow * np.divide(size, small, dtype=np.float32), size)


def estimate_motion(pair: Pair, known: np.ndarray | None = None) -> np.ndarray:
    """The `known` motion, or the camera's, or none; and optical flow wherever that is far better."""
    flow = optical_flow(pair, 512)
    if known is None:
        known = camera_motion(pair, flow, np.ones(flow.shape[:2], bool))
    with_known, with_flow = (cv2.GaussianBlur(pair.error_image(motion), (0, 0), 3) for motion in (known, flow))
    return np.where((with_flow < _LOCAL_GAIN * with_known)[..., None], flow, known)


def sky_motion(pair: Pair) -> np.ndarray:
    """The motion of what is infinitely far, for all pixels."""
    sky = cv2.erode((pair.now.disparity == 0).view(np.uint8), np.ones((7, 7))).view(bool)
    points = pair.now.telling_points(sky, _POINTS)
    if not len(points) or pair.errors(points).mean() < 1e-4:
        return np.zeros((*sky.shape, 2), np.float32)
    return camera_motion(pair, optical_flow(pair, 256), sky)


def camera_motion(pair: Pair, flow: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The motion of a rigid scene that best explains the pixels in a mask, or none if standing still does as well.

    It is fitted to the flow, then to the frames. With so few unknowns it is exact where flow can only guess: on
    plain walls, in noise and beside edges.
    """
    points = pair.now.telling_points(where, _POINTS)
    if len(points) < _FEWEST_POINTS:
        return np.zeros_like(flow)
    terms = _terms(pair.now, points)
    coefficients = _fit_to_flow(terms, flow.reshape(-1, 2)[points])
    for _ in range(4):
        coefficients += _step_towards_frames(pair, points, terms, coefficients)
    if np.mean(pair.errors(points, terms @ coefficients) < pair.errors(points)) < 0.6:
        return np.zeros_like(flow)
    return (_terms(pair.now, np.arange(where.size)) @ coefficients.astype(np.float32)).reshape(flow.shape)


def _terms(frame: Appearance, points: np.ndarray) -> np.ndarray:
    """`[N, 9]`. Turning and zooming move the image by a quadratic; travelling, by a linear term times disparity."""
    row, column = np.divmod(points.astype(np.int32), frame.size[0])
    x, y = (np.divide(2 * index, max(frame.size), dtype=np.float32) - 1 for index in (column, row))
    near = frame.disparity.ravel()[points]
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y, near, near * x, near * y]).T


def _fit_to_flow(terms: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Least squares, reweighted so that what moves on its own does not count."""
    weights = np.ones((len(terms), 1))
    for _ in range(8):
        coefficients = _solve(terms.T @ (terms * weights), terms.T @ (flow * weights))
        weights = 1 / (0.1 + np.square(terms @ coefficients - flow).sum(1, keepdims=True))
    return coefficients


def _step_towards_frames(pair: Pair, points: np.ndarray, terms: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """One robust Gauss-Newton step on the warp error."""
    residual = pair.now.at(points) - pair.before.at(points, terms @ coefficients)
    slopes = [pair.now.at(points, (x, y)) - pair.now.at(points, (-x, -y)) for x, y in ((0.5, 0), (0, 0.5))]
    squares = np.square(residual).sum(1)
    weights = 1 / (squares + 0.3 * squares.mean() + 1e-12)

    def weighted(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return terms.T * ((a * b).sum(1, dtype=np.float64) * weights)

    curvature = np.block([[weighted(a, b) @ terms for b in slopes] for a in slopes])
    return _solve(curvature, np.concatenate([weighted(a, residual).sum(1) for a in slopes])).reshape(2, -1).T


def _solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The smallest solution: without depth, or on one plane, some terms say nothing."""
    return np.linalg.lstsq(matrix, right, rcond=1e-6)[0]
