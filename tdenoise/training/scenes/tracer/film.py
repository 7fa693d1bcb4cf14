"""Images of a stage: which lane renders what, and how samples become pixels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace

import drjit as dr
import mitsuba as mi
import numpy as np

from tdenoise.training.scenes.camera import Camera
from tdenoise.training.scenes.dice import Array
from tdenoise.training.scenes.habits import SPLAT_SIGMA, Habits
from tdenoise.training.scenes.tracer.arrays import Table, Traced, constants
from tdenoise.training.scenes.tracer.causes import find_causes
from tdenoise.training.scenes.tracer.lens import Lens, pixel_offset, project, to_camera
from tdenoise.training.scenes.tracer.paths import PathTracer
from tdenoise.training.scenes.tracer.sampler import Sampler, mix
from tdenoise.training.scenes.tracer.stage import Stage

_LANES = 1 << 22
"""Images are rendered together, up to this many lanes at once."""
_RUN = 16
"""Samples that one lane traces in turn, at most. Longer runs keep lanes busier."""
_FEW_LANES = 1 << 17
"""Runs are shortened so as to leave about this many lanes, which fill a GPU."""
_GAP = 2
"""Rows between images that are splatted together."""
_HALF_MAX = 2.0**15


@dataclass
class _Lanes:
    """For each lane: its image and frame, its pixel, and its number within that pixel."""

    image: Traced
    frame: Traced
    pixel: Traced
    position: Traced
    number: Traced
    sampler: Sampler


class Film:
    """Renders images `[N, C, height, width]`. With a `stride` they hold only every so-many-th pixel of a larger one."""

    def __init__(self, stage: Stage, camera: Camera, width: int, height: int, stride: float = 1.0) -> None:
        self._stage, self._lens, self._width, self._height = stage, Lens(camera, stage.frames), width, height
        self._size = constants(width=width, height=height, stride=float(stride))

    def render(
        self, habits: Habits, exposure: float, seeds: Sequence[int], frames: Sequence[int], split: bool = False
    ) -> Array:
        """What `PathTracer.trace` gives, as `[len(seeds), len(frames), C, H, W]`: one render for each seed."""
        paths = len(seeds) * len(frames) * self._height * self._width * habits.spp
        run = 1 if habits.splat else min(habits.spp, _RUN, 1 << (paths // _FEW_LANES).bit_length())
        traced, settings = constants(habits), constants(run=run, exposure=float(exposure))
        strategy = self._stage.lights.strategy(habits.naive_lights)

        def expose(lanes: _Lanes) -> list[Traced]:
            pixels = lanes.sampler, lanes.position, lanes.frame
            tracer = PathTracer(self._stage, self._lens, traced, strategy, settings.exposure, *pixels, split)
            return [entry for mean in tracer.trace(lanes.number * settings.run, settings.run) for entry in mean]

        return self._develop(expose, traced, habits.spp // run, seeds, frames, habits.splat)

    def survey(self, habits: Habits, samples: int, seed: int, frames: Sequence[int]) -> Array:
        """Depth, motion and forward motion as `[len(frames), 5, H, W]`, from `samples` rays or, for 0, the centre's."""
        traced, settings = constants(habits), constants(centred=samples == 0)
        geometry, lens = self._stage.geometry, self._lens

        def expose(lanes: _Lanes) -> list[Traced]:
            offset = pixel_offset(traced, lanes.number, lanes.sampler.draw(lanes.number, 0))
            position, time = lanes.position + dr.select(settings.centred, 0, offset), mi.Float(lanes.frame)
            pose = lens.pose(time)
            origin, direction = lens.ray(pose, position, mi.Vector2f(0))
            hit = geometry.intersect(origin, direction, time)
            point = origin + direction * hit.distance
            channels = [dr.select(hit.found, to_camera(pose, direction).z * hit.distance, 0)]
            for then in (time - 1, time + 1):
                motion = project(lens.pose(then), geometry.follow(hit.body, point, time, then)) - position
                channels.extend(dr.select(hit.found | traced.sky_motion, dr.clip(motion, -2000, 2000), 0))
            return channels

        return self._develop(expose, traced, max(samples, 1), [seed], frames)[0]

    def causes(self, habits: Habits, frames: Sequence[int]) -> Array:
        """The `Causes` at each pixel's centre, as `[len(frames), C, H, W]`."""

        def expose(lanes: _Lanes) -> list[Traced]:
            time = mi.Float(lanes.frame)
            ray = self._lens.ray(self._lens.pose(time), lanes.position, mi.Vector2f(0))
            causes = find_causes(self._stage, *ray, time)
            return [entry for cause in causes for entry in (cause if dr.depth_v(cause) > 1 else [cause])]

        return self._develop(expose, constants(habits), 1, [0], frames)[0]

    def _develop(
        self,
        expose: Callable[[_Lanes], list[Traced]],
        habits: SimpleNamespace,
        per_pixel: int,
        seeds: Sequence[int],
        frames: Sequence[int],
        splat: bool = False,
    ) -> Array:
        """Run `expose` on `per_pixel` lanes for each pixel of each frame of each seed, and average them."""
        images = np.array([(seed, frame) for seed in seeds for frame in frames])
        step = max(1, _LANES // (self._width * self._height * per_pixel))
        batches = []
        for batch in np.split(images, range(step, len(images), step)):
            lanes = self._lanes(habits, batch, per_pixel)
            channels = expose(lanes)
            dr.eval(channels)
            if splat:
                batches.append(self._splat(habits, lanes, channels, len(batch)))
                continue
            sums = [dr.block_sum(channel, per_pixel) for channel in channels]
            means = np.asarray(mi.ArrayXf(sums)) / per_pixel  # type: ignore[operator]
            batches.append(means.reshape(-1, len(batch), self._height, self._width).swapaxes(0, 1))
        result = np.concatenate(batches).clip(-_HALF_MAX, _HALF_MAX)
        return result.reshape(len(seeds), len(frames), *result.shape[1:])

    def _lanes(self, habits: SimpleNamespace, images: Array, per_pixel: int) -> _Lanes:
        size, count = self._size, dr.opaque(mi.UInt32, per_pixel)
        index = dr.arange(mi.UInt32, len(images) * self._height * self._width * per_pixel)
        pixel = index // count
        line = pixel // size.width
        image = line // size.height
        x, y = pixel - line * size.width, line - image * size.height
        row = Table(low=images[:, 0] & 0xFFFF, high=images[:, 0] >> 16, frame=images[:, 1])[image]
        seed = mix(row.low | row.high << 16, dr.select(habits.fixed_seed, 0, row.frame))
        centre = mi.Vector2f(mi.Float(x), mi.Float(y)) + 0.5
        position = (centre - mi.Vector2f(mi.Float(size.width), mi.Float(size.height)) / 2) * size.stride
        return _Lanes(image, row.frame, centre, position, index - pixel * count, Sampler(habits, seed, x, y))

    def _splat(self, habits: SimpleNamespace, lanes: _Lanes, channels: list[Traced], images: int) -> Array:
        """Spread each lane's one sample over its neighbours, with Mitsuba's own film."""
        pitch = self._height + _GAP
        gaussian = mi.load_dict({"type": "gaussian", "stddev": SPLAT_SIGMA})
        size = mi.ScalarVector2u(self._width, images * pitch)
        block: Traced = mi.ImageBlock(size, mi.ScalarPoint2i(0), len(channels) + 1, gaussian)
        offset = pixel_offset(habits, lanes.number, lanes.sampler.draw(lanes.number, 0))
        position = lanes.pixel + offset + mi.Vector2f(0, mi.Float(lanes.image * pitch))
        block.put(mi.Point2f(position), [*channels, mi.Float(1)])
        sums = block.tensor().numpy().reshape(images, pitch, self._width, -1)[:, : self._height]
        return np.moveaxis(sums[..., :-1] / sums[..., -1:], -1, 1)
