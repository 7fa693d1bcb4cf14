"""The twins of the ops that take texture out and put it back."""

import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels import needs_grad, tiles
from tdenoise.kernels.accumulation import blend_factor
from tdenoise.kernels.pairing import paired
from tdenoise.kernels.tiles import TINY, Pixels, inside, kernel, load, load_finite, locate, shift, store


def demodulate(color: Tensor, albedo: Tensor, floor: Tensor | float) -> Tensor:
    return _modulated(color, albedo, floor, divide=True)


def remodulate(light: Tensor, albedo: Tensor, floor: Tensor | float) -> Tensor:
    return _modulated(light, albedo, floor, divide=False)


def split_albedo(
    color: Tensor, albedo: Tensor, past_albedo: Tensor, length: Tensor, alpha: Tensor, floor: Tensor, firefly_k: Tensor
) -> tuple[Tensor, Tensor]:
    images = color, albedo, past_albedo, length
    if not tiles.fit(images, (3, 3, 3, 1), alpha, floor, firefly_k):
        return NotImplemented
    outputs = tiles.empty(color, 3), tiles.empty(color, 3)
    _split(color, *images, *tiles.scalars(color, alpha, floor, firefly_k), *outputs)
    return outputs


def _modulated(image: Tensor, albedo: Tensor, floor: Tensor | float, divide: bool) -> Tensor:
    if not tiles.fit((image, albedo), (3, 3), floor) or (isinstance(floor, Tensor) and needs_grad(floor)):
        return NotImplemented
    return paired(_modulate, image, (image, albedo), [3], *tiles.scalars(image, floor), divide)[0]


@triton.jit
def _texture(albedo: tl.tensor, floor: tl.tensor) -> tl.tensor:
    return tiles.clamp(albedo, 0.0, 1.0) + tl.load(floor)


@triton.jit
def _firefly_scale(color: tl.tensor, at: Pixels, k: tl.tensor) -> tl.tensor:
    level, brightest = tl.abs(tiles.luminance(load_finite(color, at, 3))), 0.0
    for i in tl.static_range(9):
        if i != 4:
            there = shift(at, i // 3 - 1, i % 3 - 1)
            its_level = tl.abs(tiles.luminance(load_finite(color, there, 3)))
            brightest = tl.maximum(brightest, tl.where(inside(there), its_level, 0.0))
    return tl.where(at.height * at.width > 1, tl.minimum((k * brightest + TINY) / (level + TINY), 1.0), 1.0)


@kernel()
def _modulate(
    inputs: tl.tuple,
    outputs: tl.tuple,
    d_inputs: tl.tuple,
    floor: tl.tensor,
    DIVIDE: tl.constexpr,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    color, albedo = load(inputs[0], at, 3), load(inputs[1], at, 3)
    factors = [1 / _texture(value, floor) if DIVIDE else _texture(value, floor) for value in albedo]
    if d_inputs is None:
        store(outputs[0], at, tiles.times(color, factors))
    else:
        d_result, slopes = load(outputs[0], at, 3), [tiles.within(value, 0.0, 1.0) for value in albedo]
        if DIVIDE:
            slopes = tiles.times(slopes, [-factor * factor for factor in factors])
        store(d_inputs[0], at, tiles.times(d_result, factors))
        store(d_inputs[1], at, tiles.times(tiles.times(d_result, color), slopes))


@kernel(columns=128)
def _split(
    color: tl.tensor,
    albedo: tl.tensor,
    past_albedo: tl.tensor,
    length: tl.tensor,
    alpha: tl.tensor,
    floor: tl.tensor,
    firefly_k: tl.tensor,
    out_light: tl.tensor,
    out_albedo: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    radiance, now, before = load_finite(color, at, 3), load_finite(albedo, at, 3), load(past_albedo, at, 3)
    weight = blend_factor(load(length, at, 1)[0], tl.load(alpha))
    scale = _firefly_scale(color, at, tl.load(firefly_k))
    light: tl.tuple = ()
    steady: tl.tuple = ()
    for i in tl.static_range(3):
        steady += (tiles.lerp(before[i], tiles.clamp(now[i], 0.0, 1.0), weight),)
        light += (radiance[i] * scale / _texture(steady[i], floor),)
    store(out_light, at, light)
    store(out_albedo, at, steady)
