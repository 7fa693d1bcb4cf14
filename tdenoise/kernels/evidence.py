"""The twin of `ops.describe`. It writes planes, which the network's first layers read as they are."""

import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels import tiles
from tdenoise.kernels.features import compress
from tdenoise.kernels.tiles import Pixels, add_scaled, clamp, kernel, load, locate, shift, store, tanh
from tdenoise.ops import evidence as definition
from tdenoise.ops.convolution import network_dtype

FEATURES = tl.constexpr(definition.FEATURES)


def describe(evidence: definition.Evidence) -> tuple[Tensor, Tensor]:
    e, color = evidence, evidence.color
    images = color, e.albedo, e.surface, e.motion, e.confidence, e.length, e.unwarped_color
    blocks, channels = color[..., ::2, ::2], 4 * definition.FEATURES + e.old_state.shape[1]
    if not tiles.fit((*images, *e.old), (3, 3, 6, 2, 1, 1, 3, 3, 3, 3, 3)) or e.brightness.numel() != len(color):
        return NotImplemented
    if not tiles.fit((blocks, e.old_state), (3, e.old_state.shape[1])) or channels * blocks[0, 0].numel() >= 2**31:
        return NotImplemented
    if network_dtype(color) not in tiles.DTYPES:
        return NotImplemented
    features, radiance = tiles.empty(blocks, channels, network_dtype(color)), tiles.empty(color, 9)
    _describe(
        color, images, tuple(e.old), e.brightness.to(color), features, radiance, channels, rows=2 * blocks.shape[-2]
    )
    _recall(blocks, e.old_state, e.length, features, e.old_state.shape[1], *color.shape[-2:])
    return features, radiance


@triton.jit
def _tone(albedo: tl.tensor) -> tl.tensor:
    return tl.log(clamp(albedo, 0.0, 1.0) + 0.05) * (1 / 1.5) + 0.8


@triton.jit
def _depth_step(surface: tl.tensor, at: Pixels, there: Pixels) -> tl.tensor:
    disparity, beside = load(surface, at, 6)[3], load(surface, there, 6)[3]
    return tanh(20 * (beside - disparity) / (beside + disparity + 1e-12))


@triton.jit
def _radiance(color: tl.tuple, old: tl.tuple, at: Pixels, seen: tl.tensor, scale: tl.tensor) -> tl.tuple:
    radiance: tl.tuple = (color[0] * scale, color[1] * scale, color[2] * scale)
    for n in tl.static_range(2):
        image = load(old[n], at, 3)
        for i in tl.static_range(3):
            radiance += (tiles.lerp(color[i], image[i], seen) * scale,)
    return radiance


@triton.jit
def _store(
    features: tl.tensor, at: Pixels, FIRST: tl.constexpr, values: tl.tuple, factor: tl.tensor, channels: tl.tensor
) -> None:
    """Some of a pixel's features, times `factor`."""
    tiles.store_folded(features, at, at.batch * channels + FIRST, FEATURES, [value * factor for value in values])


@kernel(rows=2)
def _describe(
    images: tl.tuple,
    old: tl.tuple,
    brightness: tl.tensor,
    features: tl.tensor,
    out_radiance: tl.tensor,
    channels: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    confidence, length = load(images[4], at, 1)[0], load(images[5], at, 1)[0]
    seen, scale = tl.minimum(length, 1.0), 1 / tl.load(brightness + at.batch)
    radiance = _radiance(load(images[0], at, 3), old, at, seen, scale)
    levels = [compress(value) for value in radiance]
    color, old_image, old_mean = levels[0:3], levels[3:6], levels[6:9]
    albedo, old_albedo = (
        [_tone(value) for value in load(images[1], at, 3)],
        [_tone(value) for value in load(old[2], at, 3)],
    )
    normal = [clamp(value, -1.0, 1.0) for value in load(images[2], at, 6)[0:3]]
    turn = [clamp(value, -2.0, 2.0) for value in add_scaled(load(old[3], at, 3), normal, -1.0)]
    depth_steps = _depth_step(images[2], at, shift(at, 0, 1)), _depth_step(images[2], at, shift(at, 1, 0))
    x, y = load(images[3], at, 2)
    right, down = x - tl.floor(x), y - tl.floor(y)
    red, green, blue = add_scaled([compress(value * scale) for value in load(images[6], at, 3)], color, -1.0)
    about_history = (
        2 * confidence - 1,
        tl.log(1 + length) / 2,
        3 * (right * (1 - right) + down * (1 - down)),
        tl.log(1 + tl.minimum(tl.abs(x) + tl.abs(y), 100.0)) / 2,
        1 - tanh((tl.abs(red) + tl.abs(green) + tl.abs(blue)) * (4 / 3)),
    )

    store(out_radiance, at, radiance)
    _store(features, at, 0, [value - 2 for value in color], 1.0, channels)
    _store(features, at, 3, albedo, 1.0, channels)
    _store(features, at, 6, normal, 1.0, channels)
    _store(features, at, 9, depth_steps, 1.0, channels)
    _store(features, at, 11, add_scaled(old_image, color, -1.0), 1.5 * seen, channels)
    _store(features, at, 14, add_scaled(old_mean, old_image, -1.0), 3 * seen, channels)
    _store(features, at, 17, add_scaled(old_albedo, albedo, -1.0), 3 * seen, channels)
    _store(features, at, 20, turn, 2 * seen, channels)
    _store(features, at, 23, about_history, seen, channels)


@kernel(rows=2)
def _recall(
    state: tl.tensor,
    length: tl.tensor,
    features: tl.tensor,
    STATE: tl.constexpr,
    full_height: tl.tensor,
    full_width: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    seen = tl.minimum(load(length, Pixels(at.batch, 2 * at.y, 2 * at.x, full_height, full_width), 1)[0], 1.0)
    after_features = features + (at.batch + 1) * 4 * FEATURES * (height * width).to(tl.int64)
    store(after_features, at, [value * seen for value in load(state, at, STATE)])
