"""Path tracing, with next-event estimation, multiple importance sampling and Russian roulette.

A lane traces several samples of one pixel, and starts the next as soon as a path ends, so that lanes stay busy.
"""

from dataclasses import dataclass
from types import SimpleNamespace

import drjit as dr
import mitsuba as mi

from tdenoise.training.scenes.tracer.arrays import Traced, ratio
from tdenoise.training.scenes.tracer.geometry import chord
from tdenoise.training.scenes.tracer.lens import Lens, pixel_offset, to_camera
from tdenoise.training.scenes.tracer.sampler import Sampler
from tdenoise.training.scenes.tracer.scattering import Scatterer
from tdenoise.training.scenes.tracer.stage import Stage
from tdenoise.training.scenes.tracer.surfaces import Surface

_ROULETTE_FROM = 1
_PATH_VECTORS = "origin", "direction", "throughput", "gloss_share"
_SUMS = "color", "albedo", "normal", "specular", "sunlight"


@dataclass
class Lane:
    """The path under way, and the sums over those before it."""

    sample: Traced
    bounce: Traced
    origin: Traced
    direction: Traced
    time: Traced
    throughput: Traced
    density: Traced
    """Of the last direction; 0 if light sampling could not have found it."""
    blur: Traced
    unguided: Traced
    """Whether this path has yet to add its albedo and normal."""
    color: Traced
    albedo: Traced
    normal: Traced
    gloss_share: Traced
    """Of the path's first bounce."""
    specular: Traced
    sunlight: Traced


@dataclass
class PathTracer:
    """Traces samples of the pixels at `position` in `frame`."""

    stage: Stage
    lens: Lens
    habits: SimpleNamespace
    strategy: SimpleNamespace
    exposure: Traced
    sampler: Sampler
    position: Traced
    frame: Traced
    split: bool

    def trace(self, first: Traced, count: Traced) -> list[Traced]:
        """The mean colour, albedo and normal of `count` samples and, if `split`, two shares of the colour.

        Those are what left the first surface by gloss or glass, and what else came to it straight from the sun.
        """
        vectors = {name: mi.Vector3f(0) for name in (*_PATH_VECTORS, *_SUMS)}
        numbers = {name: mi.Float(0) for name in ("time", "density", "blur")}
        lane = Lane(sample=mi.UInt32(first), bounce=mi.UInt32(0), unguided=mi.Bool(True), **vectors, **numbers)
        end = first + count
        (lane,) = dr.while_loop((lane,), lambda lane: lane.sample < end, lambda lane: (self._step(lane),))
        seen = to_camera(self.lens.pose(mi.Float(self.frame)), lane.normal) * mi.Vector3f(1, -1, 1)
        normal = dr.select(self.habits.camera_normals, seen, lane.normal)
        shares = [lane.specular, lane.sunlight] if self.split else []
        return [total / mi.Float(count) for total in (lane.color, lane.albedo, normal, *shares)]

    def _step(self, lane: Lane) -> Lane:
        """Follow the ray to its next point, gather the light there, and bounce."""
        for_light = self.sampler.draw(lane.sample, 2 * lane.bounce + 1)
        for_bounce = self.sampler.draw(lane.sample, 2 * lane.bounce + 2)
        self._restart(lane, moment=for_light[3])

        stage, fog = self.stage, self.stage.fog
        hit = stage.geometry.intersect(lane.origin, lane.direction, lane.time)
        enter, leave = chord(lane.origin - fog.centre, lane.direction, fog.radius, hit.distance)
        haze = -dr.log(1 - for_bounce[3])
        in_fog = haze < fog.density * (leave - enter)
        distance = dr.select(in_fog, enter + haze / fog.density, hit.distance)
        point = lane.origin + lane.direction * distance
        surface = stage.surfaces.at(hit, lane.direction, lane.time)
        scatterer = Scatterer(surface, lane.direction, lane.blur, in_fog, fog.albedo)

        escaped = ~hit.found & ~in_fog
        sky = stage.lights.sky(lane.direction, lane.time)
        met = dr.select(escaped, self._from_afar(lane, sky), self._glow(lane, surface, distance))
        met = self._add(lane, dr.select(in_fog, 0, met), indirect=lane.bounce > 1)
        alive = ~escaped & (lane.bounce < self.habits.bounces + dr.select(scatterer.is_glass, mi.UInt32(4), 0))
        foggy = in_fog & self.habits.followed_guides
        self._add_guides(lane, surface, scatterer, sky, ~hit.found & ~foggy, foggy, alive)

        margin = surface.face * (1e-4 + 4e-6 * (dr.max(dr.abs(point)) + distance))
        margin = dr.select(in_fog | escaped, 0, margin)
        direct, to_light = self._direct(lane, scatterer, point, margin, for_light, alive)
        direct = self._add(lane, direct, indirect=lane.bounce > 0)

        lane.direction, weight, lane.density, diffuse = scatterer.sample(mi.Point2f(*for_bounce[:2]), for_bounce[2])
        if self.split:
            _split(lane, scatterer, met, direct, to_light, from_sun=for_light[2] < self.strategy.sun)
        lane.origin = _off(point, margin, lane.direction)
        lane.blur = dr.select(diffuse, self.habits.glossy_blur, lane.blur)
        lane.throughput = lane.throughput * weight
        strength = dr.max(lane.throughput)
        gamble = (lane.bounce >= _ROULETTE_FROM) & ~lane.unguided
        survival = dr.select(gamble, dr.minimum(dr.sqrt(strength), 1), 1)
        alive &= (strength > 0) & (for_light[3] < survival)
        lane.throughput = lane.throughput / survival
        lane.bounce = dr.select(alive, lane.bounce + 1, 0)
        lane.sample = dr.select(alive, lane.sample, lane.sample + 1)
        return lane

    def _restart(self, lane: Lane, moment: Traced) -> None:
        """Send the lanes whose path has ended out from the camera again."""
        fresh = lane.bounce == 0
        numbers = self.sampler.draw(lane.sample, 0)
        time = self.lens.time(self.frame, moment)
        position = self.position + pixel_offset(self.habits, lane.sample, numbers)
        disc = mi.Vector2f(mi.warp.square_to_uniform_disk_concentric(mi.Point2f(*numbers[2:])))
        origin, direction = self.lens.ray(self.lens.pose(time), position, disc)
        start = {"origin": origin, "direction": direction, "time": time, "throughput": 1, "density": 0, "blur": 0}
        for name, value in start.items():
            setattr(lane, name, dr.select(fresh, value, getattr(lane, name)))
        lane.unguided = lane.unguided | fresh

    def _from_afar(self, lane: Lane, sky: Traced) -> Traced:
        """The sky and the sun. The sun casts no caustics through glass, which no reference could resolve."""
        lights = self.stage.lights
        sun, sun_density = lights.sun(self.strategy, lane.direction, lane.time)
        sun = dr.select((lane.density == 0) & (lane.blur > 0), 0, sun)
        sky_density = lights.sky_density(self.strategy, lane.origin, lane.direction)
        return sky * _share(lane.density, sky_density) + sun * _share(lane.density, sun_density)

    def _glow(self, lane: Lane, surface: Surface, distance: Traced) -> Traced:
        density = self.strategy.lamps * surface.material.density * dr.square(distance)
        density = ratio(density, -dr.dot(surface.face, lane.direction))
        return surface.color * surface.material.emission * _share(lane.density, density)

    def _direct(
        self, lane: Lane, scatterer: Scatterer, point: Traced, margin: Traced, numbers: list[Traced], active: Traced
    ) -> tuple[Traced, Traced]:
        """The light from one sampled source, and the direction to it."""
        stage, fog = self.stage, self.stage.fog
        direction, distance, weight, density = stage.lights.sample(
            self.strategy, point, lane.time, mi.Point2f(*numbers[:2]), numbers[2]
        )
        value, bounce_density = scatterer.evaluate(direction)
        enter, leave = chord(point - fog.centre, direction, fog.radius, distance)
        light = weight * value * _share(density, bounce_density) * dr.exp(fog.density * (enter - leave))
        active = active & (dr.max(light) > 0)
        blocked = stage.geometry.blocked(_off(point, margin, direction), direction, lane.time, distance - 4e-3, active)
        return dr.select(active & ~blocked, light, 0), direction

    def _add(self, lane: Lane, light: Traced, indirect: Traced) -> Traced:
        """Add light that has reached the path to its colour, and return how much that was."""
        light = light * lane.throughput * self.exposure
        light = light * dr.select(indirect, dr.minimum(self.habits.clamp / dr.max(light), 1), 1)
        light = dr.select(dr.isfinite(dr.sum(light)), light, 0)
        lane.color = lane.color + light
        return light

    def _add_guides(
        self,
        lane: Lane,
        surface: Surface,
        scatterer: Scatterer,
        sky: Traced,
        escaped: Traced,
        in_fog: Traced,
        alive: Traced,
    ) -> None:
        follow = self.habits.followed_guides
        now = lane.unguided & ~(follow & scatterer.is_sharp & alive)
        glow = dr.select(in_fog, 0, surface.color * surface.material.emission * self.exposure)
        first_hit = scatterer.first_hit_albedo(self.habits.odd_albedo)
        albedo = dr.select(follow, dr.minimum(scatterer.albedo + glow, 1), first_hit)
        albedo = dr.select(escaped, dr.select(self.habits.sky_albedo, dr.minimum(sky * self.exposure, 1), 0), albedo)
        normal = dr.select(follow | surface.outside, surface.normal, -surface.normal)
        normal = dr.select(in_fog, -lane.direction, normal)
        now &= dr.isfinite(dr.sum(albedo)) & (escaped | dr.isfinite(dr.sum(normal)))
        lane.albedo = lane.albedo + dr.select(now, albedo * lane.throughput, 0)
        lane.normal = lane.normal + dr.select(now & ~escaped, normal, 0)
        lane.unguided = lane.unguided & ~now


def _split(lane: Lane, scatterer: Scatterer, met: Traced, direct: Traced, to_light: Traced, from_sun: Traced) -> None:
    """Book the light that the ray `met`, and that from a sampled source, by how it left the path's first surface."""
    first = lane.bounce == 0
    share = dr.select(first, scatterer.gloss_share(to_light), lane.gloss_share)
    lane.specular = lane.specular + dr.select(first, 0, met * lane.gloss_share) + direct * share
    lane.sunlight = lane.sunlight + dr.select(first & from_sun, direct * (1 - share), 0)
    lane.gloss_share = dr.select(first, scatterer.gloss_share(lane.direction), lane.gloss_share)


def _share(density: Traced, other: Traced) -> Traced:
    """The power heuristic. A density of 0 marks a sample that has no rival."""
    return dr.select(density > 0, dr.rcp(1 + dr.square(other / density)), 1)


def _off(point: Traced, margin: Traced, direction: Traced) -> Traced:
    """The point, moved off its surface to the side where a ray leaves."""
    return point + dr.select(dr.dot(margin, direction) > 0, margin, -margin)
