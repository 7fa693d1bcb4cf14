"""All the light of a scene: the sun, the sky and the lamps."""

from types import SimpleNamespace

import drjit as dr
import mitsuba as mi
import numpy as np

from tdenoise.training.scenes.tracer.arrays import Traced, constants, ratio
from tdenoise.training.scenes.tracer.atlas import Atlas
from tdenoise.training.scenes.tracer.geometry import FAR, Geometry
from tdenoise.training.scenes.tracer.lamps import Lamps
from tdenoise.training.scenes.world import MAX_PORTALS, Portal, World

_NO_PORTAL = Portal(*np.eye(3))


class Lights:
    """A `strategy` says how often each kind of light is sampled, and whether the sky is sought through windows."""

    def __init__(self, world: World, geometry: Geometry, atlas: Atlas, lamps: Lamps) -> None:
        sky = world.sky
        self._geometry, self._atlas, self._lamps = geometry, atlas, lamps
        self._sky = constants(
            horizon=sky.horizon, zenith=sky.zenith, cloud=sky.cloud, tile=atlas.tile(sky.clouds), switched=sky.switched
        )
        self._sun = constants(
            irradiance=sky.sun, direction=sky.sun_direction, drift=sky.sun_drift, radius=float(sky.sun_radius)
        )
        self.sun_radius = self._sun.radius
        self._switch = constants(world.switch)
        self._portals = [constants(portal) for portal in ((world.portals or [_NO_PORTAL]) * MAX_PORTALS)[:MAX_PORTALS]]
        self._has_portals = bool(world.portals)
        sunlight = 0.7 * sky.sun.mean() * world.daylight
        skylight = 2 * sky.horizon.mean() * world.daylight if sunlight or lamps.irradiance else 1.0
        self._irradiances = np.array([sunlight, skylight, lamps.irradiance])

    def strategy(self, naive: bool) -> SimpleNamespace:
        odds = 1.0 * (self._irradiances > 0) if naive else self._irradiances**0.7
        sun, sky, lamps = odds / odds.sum()
        return constants(sun=sun, sky=sky, lamps=lamps, portals=self._has_portals and not naive)

    def sample(
        self, strategy: SimpleNamespace, point: Traced, time: Traced, square: Traced, choice: Traced
    ) -> tuple[Traced, Traced, Traced, Traced]:
        """Direction, distance, radiance over probability, and density by solid angle (0 if rays cannot hit it)."""
        is_sun = choice < strategy.sun
        is_lamp = (choice >= strategy.sun + strategy.sky) & (strategy.lamps > 0)

        disc = mi.warp.square_to_uniform_disk_concentric(square) * self._sun.radius
        to_sun = mi.Frame3f(self.sun_direction(time)).to_world(mi.Vector3f(disc.x, disc.y, 1))
        first, second = self._portals
        pane = dr.select(choice < strategy.sun + strategy.sky / 2, vars(first), vars(second))
        to_pane = pane["centre"] + pane["across"] * (2 * square.x - 1) + pane["up"] * (2 * square.y - 1) - point
        to_sky = dr.select(strategy.portals, to_pane, mi.warp.square_to_uniform_sphere(square))
        direction = dr.normalize(dr.select(is_sun, to_sun, to_sky))
        radiance = dr.select(is_sun, self._sun_radiance(time), self.sky(direction, time))
        density = dr.select(is_sun, self._sun_density(strategy), self.sky_density(strategy, point, direction))

        lamp_choice = (choice - strategy.sun - strategy.sky) / strategy.lamps
        to_lamp, distance, weight, lamp_density = self._lamps.sample(
            self._geometry, point, time, self._gain(time), square, dr.select(is_lamp, lamp_choice, 0)
        )
        return (
            dr.select(is_lamp, to_lamp, direction),
            dr.select(is_lamp, distance, FAR),
            dr.select(is_lamp, weight / strategy.lamps, ratio(radiance, density)),
            dr.select(is_lamp, lamp_density * strategy.lamps, density),
        )

    def sky(self, direction: Traced, time: Traced) -> Traced:
        height = dr.abs(direction.z)
        texel = self._atlas.lookup(self._sky.tile, mi.Vector2f(direction.x, direction.y) * 0.3 / (height + 0.25))
        clear = dr.lerp(self._sky.horizon, self._sky.zenith, dr.minimum(1.3 * dr.sqrt(height), 1))
        return dr.lerp(clear, self._sky.cloud * (0.6 + 0.8 * texel.x), texel.y) * self._daylight(time)

    def sky_density(self, strategy: SimpleNamespace, point: Traced, direction: Traced) -> Traced:
        through = sum(_portal_density(portal, point, direction) for portal in self._portals) / MAX_PORTALS
        return strategy.sky * dr.select(strategy.portals, through, dr.inv_four_pi)

    def sun(self, strategy: SimpleNamespace, direction: Traced, time: Traced) -> tuple[Traced, Traced]:
        """The sun's radiance along `direction`, and the density with which `sample` finds it."""
        seen = dr.norm(direction - self.sun_direction(time)) < self._sun.radius
        return dr.select(seen, self._sun_radiance(time), 0), self._sun_density(strategy)

    def sun_direction(self, time: Traced) -> Traced:
        return dr.normalize(self._sun.direction + self._sun.drift * time)

    def _gain(self, time: Traced) -> Traced:
        switch = self._switch
        return dr.lerp(switch.before, switch.after, dr.clip((time - switch.start) / switch.duration, 0, 1))

    def _daylight(self, time: Traced) -> Traced:
        return dr.select(self._sky.switched, self._gain(time), 1)

    def _sun_radiance(self, time: Traced) -> Traced:
        return self._sun.irradiance * self._daylight(time) * dr.inv_pi / dr.square(self._sun.radius)

    def _sun_density(self, strategy: SimpleNamespace) -> Traced:
        return strategy.sun * dr.inv_pi / dr.square(self._sun.radius)


def _portal_density(portal: SimpleNamespace, point: Traced, direction: Traced) -> Traced:
    """By solid angle, of a uniform point on the portal."""
    normal = dr.cross(portal.across, portal.up)
    slant = dr.dot(direction, normal)
    distance = dr.dot(portal.centre - point, normal) / slant
    offset = point + direction * distance - portal.centre
    within = distance > 0
    for edge in (portal.across, portal.up):
        within &= dr.abs(dr.dot(offset, edge)) <= dr.squared_norm(edge)
    return dr.select(within, dr.square(distance) / (4 * dr.abs(slant)), 0)
