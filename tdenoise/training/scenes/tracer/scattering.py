"""How light leaves a point: a diffuse or translucent base under a GGX lobe, or glass, or fog."""

import drjit as dr
import mitsuba as mi

from tdenoise.training.scenes.tracer.arrays import Traced, ratio
from tdenoise.training.scenes.tracer.surfaces import Surface

_MIN_ALPHA = 0.003
_GLASS_INDEX = 1.5


class Scatterer:
    """The point that a ray along `direction` has reached. Where `in_fog` holds, the surface is ignored."""

    def __init__(self, surface: Surface, direction: Traced, blur: Traced, in_fog: Traced, fog_albedo: Traced) -> None:
        material = surface.material
        self._surface, self._in_fog, self._fog_albedo = surface, in_fog, fog_albedo
        self._frame = mi.Frame3f(surface.normal)
        self._view = self._frame.to_local(-direction)
        self._alpha = dr.maximum(dr.square(dr.maximum(surface.roughness, blur)), _MIN_ALPHA)
        self._metal = material.metal > 0
        self._facing = dr.select(self._metal, surface.color, 0.04 * material.coat)
        self._grazing = dr.select(self._metal | (material.coat > 0), mi.Float(1), 0)
        sheen = dr.sum(self._fresnel(dr.lerp(self._view.z, 1, 0.5 * surface.roughness))) / 3
        self._base = dr.select(self._metal, 0, surface.color * (1 - sheen))
        self._gloss_chance = self._grazing * dr.maximum(ratio(sheen, sheen + dr.sum(self._base) / 3), 0.15)

        self.is_glass = (material.glass > 0) & ~in_fog
        self.is_sharp = self.is_glass | (self._metal & (surface.roughness < 0.1) & ~in_fog)
        """Whether other things can be seen in it."""
        self.albedo = dr.select(in_fog, fog_albedo, dr.select(self._metal, surface.color, self._base + sheen))

    def evaluate(self, direction: Traced) -> tuple[Traced, Traced]:
        """The share of light from `direction` that is sent along the ray, cosine included, and `sample`'s density."""
        light = self._frame.to_local(direction)
        above, translucency = light.z > 0, self._surface.material.translucency
        diffuse = dr.abs(light.z) * dr.inv_pi * dr.select(above, 1 - translucency, translucency)
        gloss, gloss_density = self._gloss(light)
        value = self._base * diffuse + dr.select(above, gloss, 0)
        density = dr.lerp(diffuse, dr.select(above, gloss_density, 0), self._gloss_chance)
        possible = (above == (dr.dot(direction, self._surface.face) > 0)) & ~self.is_glass
        value = dr.select(self._in_fog, self._fog_albedo * dr.inv_four_pi, dr.select(possible, value, 0))
        return value, dr.select(self._in_fog, dr.inv_four_pi, density)

    def sample(self, square: Traced, choice: Traced) -> tuple[Traced, Traced, Traced, Traced]:
        """A direction, its weight, its density (0 through glass), and whether the bounce was diffuse."""
        facet = self._visible_facet(square)
        mirrored = mi.reflect(self._view, facet)
        glossy = choice < self._gloss_chance
        through = 1 - choice < (1 - self._gloss_chance) * self._surface.material.translucency
        spread = mi.warp.square_to_cosine_hemisphere(square) * dr.select(through, mi.Float(-1), 1)

        index: Traced = dr.select(self._surface.outside, mi.Float(_GLASS_INDEX), 1 / _GLASS_INDEX)
        reflectance, cosine, _, bend = mi.fresnel(dr.dot(self._view, facet), index)
        reflects = choice < reflectance
        in_glass = dr.select(reflects, mirrored, mi.refract(self._view, facet, cosine, bend))

        local = dr.select(self.is_glass, in_glass, dr.select(glossy, mirrored, spread))
        direction = dr.select(self._in_fog, mi.warp.square_to_uniform_sphere(square), self._frame.to_world(local))
        direction = dr.normalize(direction)
        value, density = self.evaluate(direction)
        weight = dr.select(self.is_glass, dr.select(reflects, 1, self._surface.color), ratio(value, density))
        return direction, weight, dr.select(self.is_glass, 0, density), self._in_fog | ~(glossy | self.is_glass)

    def gloss_share(self, direction: Traced) -> Traced:
        """How much of the light from `direction` that is sent along the ray is sent by gloss or glass."""
        light = self._frame.to_local(direction)
        gloss = dr.select((light.z > 0) & ~self._in_fog, self._gloss(light)[0], 0)
        return dr.select(self.is_glass, 1, dr.minimum(ratio(gloss, self.evaluate(direction)[0]), 1))

    def first_hit_albedo(self, odd: Traced) -> Traced:
        """What a renderer that knows only diffuse colours reports: `odd`, or for metal its lobe along the normal."""
        lobe = dr.minimum(dr.pi * self._gloss(mi.Vector3f(0, 0, 1))[0], 100)
        albedo = dr.select(self._metal, lobe, self._surface.color)
        return dr.select(self.is_sharp | (self._surface.material.emission > 0), odd, albedo)

    def _fresnel(self, cosine: Traced) -> Traced:
        return dr.lerp(self._facing, self._grazing, dr.power(1 - cosine, 5))

    def _gloss(self, light: Traced) -> tuple[Traced, Traced]:
        alpha2 = dr.square(self._alpha)
        facet = dr.normalize(self._view + light)
        facets = alpha2 * dr.inv_pi / dr.square(dr.square(facet.x) + dr.square(facet.y) + alpha2 * dr.square(facet.z))
        view_term, light_term = (z + dr.sqrt(dr.lerp(dr.square(z), 1, alpha2)) for z in (self._view.z, light.z))
        density = facets / (2 * view_term)
        return self._fresnel(dr.dot(facet, light)) * density * 2 * light.z / light_term, density

    def _visible_facet(self, square: Traced) -> Traced:
        """A GGX normal as the ray sees them, by way of a spherical cap (Dupuy and Benyoub 2023)."""
        stretch = mi.Vector3f(self._alpha, self._alpha, 1)
        view = dr.normalize(self._view * stretch)
        return dr.normalize((view + mi.warp.square_to_uniform_cone(square, -view.z)) * stretch)
