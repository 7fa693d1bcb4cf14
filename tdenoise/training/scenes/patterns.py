"""Square textures that tile. Each is three images from 0 to 1: two that mix a material's colours, and a height."""

import numpy as np
from scipy import fft

from tdenoise.training.scenes.dice import TAU, Array, Dice

SIZE = 256
Pattern = tuple[Array, Array, Array]
_Y, _X = np.mgrid[:SIZE, :SIZE].astype(np.float32) / SIZE


def noise(dice: Dice, slope: float, stretch: float = 1.0) -> Array:
    """Noise of unit variance whose amplitude falls as frequency to the power `slope`, drawn out along x."""
    frequency = np.hypot(fft.fftfreq(SIZE)[:, None], fft.rfftfreq(SIZE) * stretch).astype(np.float32)
    frequency[0, 0] = np.inf
    spectrum = dice.standard_normal((SIZE, SIZE + 2), np.float32).view(np.complex64)
    image = fft.irfft2(spectrum * frequency**-slope)
    return image / image.std()


def mottle(dice: Dice) -> Pattern:
    """Plaster, concrete, soil and carpet."""
    grain = _squash(noise(dice, dice.uniform(0.3, 1.5)))
    return grain, _squash(noise(dice, dice.uniform(1.2, 2)) * dice.log(0.5, 6) - dice.uniform(1, 4)), grain


def marble(dice: Dice) -> Pattern:
    cloud = noise(dice, dice.uniform(1.4, 2.2))
    return _squash(cloud), np.exp(-np.abs(noise(dice, 1.9)) * dice.log(4, 30)), _squash(cloud)


def waves(dice: Dice) -> Pattern:
    """Water and clouds."""
    swell = _squash(noise(dice, dice.uniform(1.7, 2.5), dice.uniform(1, 2.5)))
    return swell, _squash(3 * noise(dice, dice.uniform(1.4, 1.9)) - dice.uniform(0, 3)), swell


def wood(dice: Dice) -> Pattern:
    rings = np.sin(TAU * dice.count(4, 24) * _Y + dice.uniform(1, 6) * noise(dice, 2.2, 4))
    grain = _squash(dice.uniform(0, 1.2) * rings + noise(dice, dice.uniform(0.6, 1.2), dice.log(6, 30)))
    return grain, 0 * grain, grain


def planks(dice: Dice) -> Pattern:
    shade, joint = _courses(dice, dice.count(4, 14), dice.count(1, 3), dice.random(), dice.uniform(0.3, 1.2))
    grain = wood(dice)[0]
    return 0.5 * (shade + grain), joint * dice.uniform(0.4, 1), 1 - joint + 0.1 * grain


def tiles(dice: Dice) -> Pattern:
    count = dice.pick(2, 4, 6, 8, 12)
    shade, joint = _courses(dice, count, count, 0, dice.log(0.5, 2.5))
    if dice.chance(0.25):
        shade = (_X * count // 1 + _Y * count // 1) % 2
    return shade + (_squash(noise(dice, 1.4)) - shade) * dice.uniform(0, 0.6), joint, 1 - joint


def bricks(dice: Dice) -> Pattern:
    columns = dice.count(2, 6)
    shade, joint = _courses(dice, 2 * dice.count(columns, 2 * columns), columns, 0.5, dice.uniform(1, 2.5))
    grain = _squash(noise(dice, 0.9))
    return 0.6 * shade + 0.4 * grain, joint, 0.7 * (1 - joint) + 0.3 * grain


def weave(dice: Dice) -> Pattern:
    """Plain, striped and checked cloth."""
    threads = _squash(noise(dice, 0.3, 12) + noise(dice, 0.3, 12).T)
    stripes = (np.sin(TAU * dice.count(2, 12) * _X) > dice.uniform(-0.3, 0.9)) * dice.pick(0.0, 0.5, 1.0)
    return threads, np.maximum(stripes, stripes.T * dice.pick(0, 0.6)), threads


def ornament(dice: Dice) -> Pattern:
    """Wallpaper and rugs: a mirrored motif."""
    motif = noise(dice, dice.uniform(1.5, 2.5))
    motif = (motif + motif[::-1] + motif[:, ::-1] + motif[::-1, ::-1]) / 2
    return _squash(12 * motif), _squash(12 * (np.abs(motif) - dice.uniform(0.7, 1.5))), _squash(motif)


def dead_leaves(dice: Dice) -> Pattern:
    """Overlapping discs and boxes of all sizes, which have the edges of photographs."""
    image = np.full((SIZE, SIZE, 3), 0.5, np.float32)
    for radius in np.sort(dice.log(2, dice.log(15, 70), 110))[::-1].astype(int):
        span = np.arange(-radius, radius + 1)
        power = dice.pick(1, 2, 2, 8)
        y, x = np.nonzero(np.abs(span / radius)[:, None] ** power + np.abs(span / radius) ** power < 1)
        image[(y + dice.integers(SIZE)) % SIZE, (x + dice.integers(SIZE)) % SIZE] = dice.random(3) ** (1, 2, 1)
    return image[..., 0] * 0.8 + 0.2 * _squash(noise(dice, 1.3)), image[..., 1], image[..., 2]


def script(dice: Dice) -> Pattern:
    """Lines of scribbled words."""
    rows = dice.count(6, 20)
    words = dice.random((rows, 24))[(_Y * rows).astype(int), (_X * 24).astype(int)] > 0.25
    strokes = np.kron(dice.random((SIZE // 2, SIZE // 2)) > 0.5, np.ones((2, 2)))
    ink = strokes * words * (_Y * rows % 1 < 0.55)
    return _squash(noise(dice, 1.6)), ink, 1 - ink


def _courses(dice: Dice, rows: int, columns: int, shift: float, gap: float) -> tuple[Array, Array]:
    """Rows of blocks: a random shade for each block, and the joints between them, `gap` texels to either side."""
    y = _Y * rows
    x = (_X * columns + shift * (y // 1)) % columns
    edge = np.minimum((0.5 - np.abs(y % 1 - 0.5)) / rows, (0.5 - np.abs(x % 1 - 0.5)) / columns) * SIZE
    return dice.random((rows, columns + 1))[y.astype(int), x.astype(int)], np.clip(gap + 0.5 - edge, 0, 1)


def _squash(image: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.6 * image)
