"""Where the camera stands, and how it moves."""

from dataclasses import dataclass, replace

import numpy as np

from tdenoise.training.scenes.dice import Array, Dice, Vector, unit
from tdenoise.training.scenes.recipe import Recipe
from tdenoise.training.scenes.world import World


@dataclass(frozen=True)
class Camera:
    """A thin lens that looks from `eye` at `target`. Rates are for one frame."""

    eye: Array
    target: Array
    focal: float
    """In pixels."""
    eye_velocity: Vector = (0, 0, 0)
    target_velocity: Vector = (0, 0, 0)
    acceleration: float = 0.0
    """How much faster the motion is by the end of the clip, as a share of its first speed."""
    roll: float = 0.0
    roll_rate: float = 0.0
    zoom_rate: float = 0.0
    aperture: float = 0.0
    """The lens's radius. The target is in focus."""
    shutter: float = 0.0

    def poses(self, frames: int) -> dict[str, Array]:
        """The position, axes, focal length and focus in each frame from -1 to `frames + 1`."""
        t = np.arange(-1.0, frames + 2)[:, None]
        t = t + self.acceleration * t**2 / (2 * frames)
        eye = self.eye + t * self.eye_velocity
        sight = self.target + t * self.target_velocity - eye
        ahead = unit(sight)
        level = unit(np.cross(ahead, (0, 0, 1)))
        roll = self.roll + self.roll_rate * t
        right = level * np.cos(roll) + np.cross(ahead, level) * np.sin(roll)
        focal = self.focal * np.exp(self.zoom_rate * t[:, 0])
        return {"eye": eye, "focal": focal, "ahead": ahead, "focus": np.linalg.norm(sight, axis=1), "right": right}


def draw_view(dice: Dice, recipe: Recipe, world: World) -> Camera:
    """A still camera that looks at something."""
    low, high = recipe.zoom
    zoom = low * (high / low) ** dice.random() ** 1.7
    focal = recipe.width * zoom / 2 / np.tan(np.radians(dice.uniform(40, 80)) / 2)
    target = world.subject if dice.chance(0.8 if world.bodies else 0.4) else dice.pick(*world.landmarks)
    eyes = dice.uniform(world.eyes[0], world.eyes[1], (3, 3))
    eye = eyes[np.linalg.norm(eyes - target, axis=1).argsort()[dice.pick(1, 2)]]
    stray = dice.normal(0, 0.2, 3) * np.linalg.norm(target - eye) * recipe.width / focal * (1, 1, 0.6)
    return Camera(eye, target + stray, focal, roll=dice.normal(0, 0.25) * dice.chance(0.2))


def animate(dice: Dice, recipe: Recipe, traits: set[str], view: Camera, distance: float) -> Camera:
    """The view with a lens and a move that suit things at `distance`."""
    ahead, pixel = unit(view.target - view.eye), distance / view.focal
    camera = replace(
        view,
        target=view.eye + ahead * distance,
        aperture=("depth_of_field" in traits) * min(dice.log(3, 30) * pixel, 0.03 * distance),
        shutter=("motion_blur" in traits) * dice.pick(0.5, 0.5, 0.9),
    )
    if "still_camera" in traits:
        return camera
    low, high = recipe.speed
    speed = low * (high / low) ** dice.beta(1.9, 2.2)
    stride = min(speed * pixel, 2.0 / recipe.frames)
    sideways = unit(np.cross(ahead, np.cross(dice.direction(0.4), ahead)))
    eye_velocity, target_velocity = dice.pick(
        (0 * sideways, speed * pixel * sideways),  # pan
        (stride * sideways, speed * pixel * sideways),  # track
        (min(2.5 * stride, 2.0 / recipe.frames) * sideways, 0.3 * stride * dice.direction()),  # orbit
        (2 * stride * ahead * dice.pick(-1, 1), stride * sideways),  # dolly
        (stride * dice.direction(0.4), speed * pixel * dice.direction()),
    )
    turn_rate = min(speed / view.focal, 0.2 / recipe.frames)
    return replace(
        camera,
        eye_velocity=eye_velocity,
        target_velocity=target_velocity,
        acceleration=dice.uniform(-0.6, 0.6),
        roll_rate=dice.normal(0, turn_rate) * dice.chance(0.15),
        zoom_rate=dice.normal(0, turn_rate) * dice.chance(0.1),
    )
