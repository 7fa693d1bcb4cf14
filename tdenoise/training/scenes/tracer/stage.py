"""A world, loaded onto the device."""

from tdenoise.training.scenes.tracer.arrays import constants
from tdenoise.training.scenes.tracer.atlas import Atlas
from tdenoise.training.scenes.tracer.geometry import Geometry
from tdenoise.training.scenes.tracer.lamps import Lamps
from tdenoise.training.scenes.tracer.lights import Lights
from tdenoise.training.scenes.tracer.surfaces import Surfaces
from tdenoise.training.scenes.world import World


class Stage:
    """All that a path needs to know, for times from -1 to `frames`."""

    def __init__(self, world: World, frames: int) -> None:
        bodies = [world.still, *world.bodies]
        used = [material for body in bodies for _, material in body.parts]
        indices = {material: index for index, material in enumerate(dict.fromkeys(used))}
        atlas = Atlas([world.sky.clouds, *(material.pattern for material in indices)])
        lamps = Lamps(bodies, world.subject)
        self.frames = frames
        self.geometry = Geometry(bodies, [indices[material] for material in used], frames)
        self.surfaces = Surfaces(self.geometry, atlas, list(indices), [lamps.densities.get(m, 0.0) for m in indices])
        self.lights = Lights(world, self.geometry, atlas, lamps)
        self.fog = constants(world.fog)
