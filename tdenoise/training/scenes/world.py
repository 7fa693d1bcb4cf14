"""A scene as plain data, ready for the tracer."""

from dataclasses import dataclass, field

import numpy as np

from tdenoise.training.scenes.dice import Array, Vector
from tdenoise.training.scenes.materials import Material
from tdenoise.training.scenes.patterns import Pattern
from tdenoise.training.scenes.shapes import Mesh

Thing = list[tuple[Mesh, Material]]
"""Something that stands on z = 0 about the origin, and faces -y."""

MAX_BODIES = 4
MAX_PORTALS = 2


def place(thing: Thing, to: Vector = (0, 0, 0), turn: float = 0, scale: float = 1) -> Thing:
    return [(mesh.moved(to, turn, scale=scale), material) for mesh, material in thing]


@dataclass(frozen=True)
class Lamp:
    """A light that no ray can hit: a point or a spot, with a size that softens its shadows."""

    position: Vector
    intensity: Array
    radius: float
    axis: Vector = (0, 0, -1)
    cone: float = -2.0
    """The cosine of the angle where a spot ends."""
    switched: bool = False


@dataclass
class Body:
    """Things and lamps that move as one, by less than 6 m from their own origin.

    At time t that origin is at `pivot + swing sin(rate t) + curve (cos(rate t) - 1)`, turned by `spin t` about `axis`.
    """

    parts: Thing = field(default_factory=list)
    lamps: list[Lamp] = field(default_factory=list)
    pivot: Vector = (0, 0, 0)
    swing: Vector = (0, 0, 0)
    curve: Vector = (0, 0, 0)
    rate: float = 0.0
    axis: Vector = (0, 0, 1)
    spin: float = 0.0

    def origin(self, times: Array) -> Array:
        phase = self.rate * times[:, None]
        return self.pivot + np.sin(phase) * self.swing + (np.cos(phase) - 1) * self.curve


@dataclass(frozen=True)
class Sky:
    """Radiance from far away, and a sun."""

    horizon: Array
    zenith: Array
    cloud: Array
    clouds: Pattern | None
    sun: Array
    """Irradiance."""
    sun_direction: Array
    sun_radius: float
    sun_drift: Vector = (0, 0, 0)
    switched: bool = False


@dataclass(frozen=True)
class Portal:
    """A rectangle around the windows of one wall."""

    centre: Array
    across: Array
    up: Array
    """With `across`, from the centre to the edges."""


@dataclass(frozen=True)
class Fog:
    """A ball of even haze."""

    density: float = 0.0
    albedo: float = 0.9
    centre: Vector = (0, 0, 0)
    radius: float = 1.0


@dataclass(frozen=True)
class Switch:
    """The gain of the switched lights goes from `before` to `after`."""

    start: float = 0.0
    duration: float = 1.0
    before: float = 1.0
    after: float = 1.0


@dataclass
class World:
    """Everything above an opaque ground, which lies no deeper than z = -10."""

    sky: Sky
    eyes: Array
    """Two corners of the box where a camera may stand."""
    still: Body = field(default_factory=Body)
    bodies: list[Body] = field(default_factory=list)
    portals: list[Portal] = field(default_factory=list)
    daylight: float = 1.0
    """Roughly the share of the sky's light that reaches the subject."""
    landmarks: list[Array] = field(default_factory=list)
    """Points worth looking at."""
    subject: Array = field(default_factory=lambda: np.zeros(3))
    """The landmark where things move."""
    fog: Fog = field(default_factory=Fog)
    switch: Switch = field(default_factory=Switch)

    def add(self, thing: Thing, to: Vector = (0, 0, 0), turn: float = 0, landmark: bool = False) -> None:
        parts = place(thing, to, turn)
        self.still.parts += parts
        if landmark:
            top = max(mesh.points[:, 2].max() for mesh, _ in parts)
            self.landmarks.append(np.array([to[0], to[1], to[2] + min(0.7 * (top - to[2]), 2.5)]))
