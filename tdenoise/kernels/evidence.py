"""The twin of `ops.describe`. It writes planes, which the network's first layers read as they are."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels import needs_grad, tiles
from tdenoise.kernels.features import compress, compress_slope
from tdenoise.kernels.tiles import Pixels, add_scaled, clamp, kernel, load, locate, scaled, shift, store, tanh, times
from tdenoise.ops import evidence as definition
from tdenoise.ops.convolution import network_dtype

FEATURES = tl.constexpr(definition.FEATURES)


def describe(evidence: definition.Evidence) -> tuple[Tensor, Tensor]:
    e, color = evidence, evidence.color
    images = color, e.albedo, e.surface, e.motion, e.confidence, e.unwarped_color
    blocks, channels = color[..., ::2, ::2], 4 * definition.FEATURES + e.old_state.shape[1]
    if not tiles.fit((*images, e.length, *e.old), (3, 3, 6, 2, 1, 3, 1, 3, 3, 3, 3)):
        return NotImplemented
    if not tiles.fit((blocks, e.old_state), (3, e.old_state.shape[1])) or channels * blocks[0, 0].numel() >= 2**31:
        return NotImplemented
    if network_dtype(color) not in tiles.DTYPES or e.brightness.numel() != len(color):
        return NotImplemented
    odd = 4 * blocks.numel() != color.numel()
    if needs_grad(*images, e.brightness) or (odd and needs_grad(e.length, e.old_state, *e.old)):
        return NotImplemented
    return _Describe.apply(images, e.brightness.to(color), e.length, e.old_state, *e.old)


class _Describe(torch.autograd.Function):
    """Only the history gets gradients."""

    @staticmethod
    def forward(
        ctx: Any, images: tuple[Tensor, ...], brightness: Tensor, length: Tensor, state: Tensor, *old: Tensor
    ) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(brightness, length, state, *old, *images)
        color, channels = images[0], 4 * definition.FEATURES + state.shape[1]
        outputs = tiles.empty(state, channels, network_dtype(color)), tiles.empty(color, 9)
        _describe(color, images, (*old, length), brightness, outputs, None, channels, rows=2 * state.shape[-2])
        _recall(state, state, length, outputs[0], state.shape[1], *color.shape[-2:])
        return outputs

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_features: Tensor, d_radiance: Tensor) -> Any:
        brightness, length, state, *rest = ctx.saved_tensors
        history, images = (*rest[:4], length), tuple(rest[4:])
        *d_old, d_length = d_history = tuple(tiles.empty(x, x.shape[1]) for x in history)
        _describe(length, images, history, brightness, (d_features, d_radiance), d_history, d_features.shape[1])
        d_state, corners = d_features[:, 4 * definition.FEATURES :], length[..., ::2, ::2]
        d_length[..., ::2, ::2].addcmul_((d_state * state).sum(1, keepdim=True), corners <= 1)
        return None, None, d_length, d_state * corners.clamp_max(1), *d_old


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


@kernel(rows=2)
def _describe(
    images: tl.tuple,
    old: tl.tuple,
    brightness: tl.tensor,
    outputs: tl.tuple,
    d_old: tl.tuple,
    channels: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Writes the features and the radiance. Given `d_old`, it reads their gradients there and writes those."""
    at = locate(height, width, ROWS, COLUMNS)
    confidence, length = load(images[4], at, 1)[0], load(old[4], at, 1)[0]
    seen, scale = tl.minimum(length, 1.0), 1 / tl.load(brightness + at.batch)
    noisy, old_albedo = load(images[0], at, 3), load(old[2], at, 3)
    radiance = _radiance(noisy, old, at, seen, scale)
    levels = [compress(value) for value in radiance]
    color, old_image, old_mean = levels[0:3], levels[3:6], levels[6:9]
    albedo = [_tone(value) for value in load(images[1], at, 3)]
    normal = [clamp(value, -1.0, 1.0) for value in load(images[2], at, 6)[0:3]]
    turn = add_scaled(load(old[3], at, 3), normal, -1.0)
    x, y = load(images[3], at, 2)
    right, down = x - tl.floor(x), y - tl.floor(y)
    red, green, blue = add_scaled([compress(value * scale) for value in load(images[5], at, 3)], color, -1.0)
    about_history = scaled(add_scaled(old_image, color, -1.0), 1.5)
    about_history += scaled(add_scaled(old_mean, old_image, -1.0), 3.0)
    about_history += scaled(add_scaled([_tone(value) for value in old_albedo], albedo, -1.0), 3.0)
    about_history += scaled([clamp(change, -2.0, 2.0) for change in turn], 2.0)
    about_history += (
        2 * confidence - 1,
        tl.log(1 + length) / 2,
        3 * (right * (1 - right) + down * (1 - down)),
        tl.log(1 + tl.minimum(tl.abs(x) + tl.abs(y), 100.0)) / 2,
        1 - tanh((tl.abs(red) + tl.abs(green) + tl.abs(blue)) * (4 / 3)),
    )

    first = at.batch * channels
    if d_old is None:
        depth_steps = _depth_step(images[2], at, shift(at, 0, 1)), _depth_step(images[2], at, shift(at, 1, 0))
        tiles.store_folded(outputs[0], at, first, FEATURES, [value - 2 for value in color] + albedo + normal)
        tiles.store_folded(outputs[0], at, first + 9, FEATURES, depth_steps + scaled(about_history, seen))
        store(outputs[1], at, radiance)
    else:
        places, mask = tiles.in_blocks(outputs[0], at, first + 11, FEATURES, 17)
        grads = [tl.load(place, mask, 0.0).to(tl.float32) for place in places]
        d_seen, grads = tiles.dot(grads, about_history), scaled(grads, seen)
        d_levels = add_scaled(scaled(grads[0:3], 1.5), grads[3:6], -3.0) + scaled(grads[3:6], 3.0)
        d_radiance = times(d_levels, [compress_slope(value) for value in radiance[3:9]])
        d_radiance = add_scaled(d_radiance, load(outputs[1], at, 9)[3:9], 1.0)
        for n in tl.static_range(2):
            d_blend = scaled(d_radiance[3:6] if n else d_radiance[0:3], scale)
            d_seen += tiles.dot(d_blend, add_scaled(load(old[n], at, 3), noisy, -1.0))
            store(d_old[n], at, scaled(d_blend, seen))
        slopes = [2 * tiles.within(value, 0.0, 1.0) / (clamp(value, 0.0, 1.0) + 0.05) for value in old_albedo]
        store(d_old[2], at, times(grads[6:9], slopes))
        store(d_old[3], at, times(grads[9:12], [2 * tiles.within(change, -2.0, 2.0) for change in turn]))
        store(d_old[4], at, (tl.where(length <= 1, d_seen, 0.0) + grads[13] / (2 + 2 * length),))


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
