"""What to render: the contents of a recipe file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from jsonargparse import ArgumentParser
from jsonargparse.typing import ClosedUnitInterval, NonNegativeInt, PositiveFloat, PositiveInt

from tdenoise.errors import InputError
from tdenoise.training.settings import blaming, read_settings


@dataclass(frozen=True)
class Chances:
    """The share of clips that have each trait. 0 and 1 pin it."""

    interior: ClosedUnitInterval = 0.6
    night: ClosedUnitInterval = 0.22
    sun: ClosedUnitInterval = 0.6
    fog: ClosedUnitInterval = 0.06
    hair: ClosedUnitInterval = 0.12
    moving_objects: ClosedUnitInterval = 0.55
    moving_light: ClosedUnitInterval = 0.25
    light_switch: ClosedUnitInterval = 0.12
    still_camera: ClosedUnitInterval = 0.2
    depth_of_field: ClosedUnitInterval = 0.1
    motion_blur: ClosedUnitInterval = 0.08
    fixed_seed: ClosedUnitInterval = 0.2
    sobol: ClosedUnitInterval = 0.5
    blue_noise: ClosedUnitInterval = 0.55
    clamp: ClosedUnitInterval = 0.4
    naive_lights: ClosedUnitInterval = 0.65
    box_filter: ClosedUnitInterval = 0.35
    splat: ClosedUnitInterval = 0.1
    followed_guides: ClosedUnitInterval = 0.5
    camera_normals: ClosedUnitInterval = 0.35
    sky_albedo: ClosedUnitInterval = 0.45
    sky_motion: ClosedUnitInterval = 0.6
    centre_depth: ClosedUnitInterval = 0.4
    centre_motion: ClosedUnitInterval = 0.55


@dataclass(frozen=True)
class Recipe:
    """A set of clips. Clip i depends on the recipe and on i, and on nothing else."""

    split: Literal["train", "validation", "test"] = "train"
    """Each split has its own scenes, whatever the seeds."""
    seed: NonNegativeInt = 0
    clips: PositiveInt = 100
    format: Literal["clip", "exr"] = "clip"
    width: PositiveInt = 128
    height: PositiveInt = 128
    frames: PositiveInt = 8
    renders: PositiveInt = 4
    """Noisy renders of each clip. An EXR shot has one."""
    spp: dict[int, PositiveFloat] = field(
        default_factory=lambda: {1: 0.12, 2: 0.12, 4: 0.5, 8: 0.1, 16: 0.08, 32: 0.05, 64: 0.03}
    )
    """Samples a pixel of the noisy renders, and the odds of each."""
    reference_spp: PositiveInt = 128
    """Samples a pixel of each half of the reference."""
    reference_frames: list[PositiveInt] | None = None
    """The frames that have a reference, counted from 1. By default, all."""
    zoom: tuple[PositiveFloat, PositiveFloat] = (1.5, 15.0)
    """A clip is a crop of a frame that is this many times as wide."""
    speed: tuple[PositiveFloat, PositiveFloat] = (0.1, 40.0)
    """Pixels a frame that the camera's motion causes. The middle of the range, in ratio, is the most likely."""
    mantissa_bits: NonNegativeInt = 10
    """Of a half float's 10. Fewer round the noisy colour, albedo and normal, so that EXR shots compress better."""
    passes: bool = False
    """Whether to add `frame.PASSES`, with the sun as the key light."""
    glossy: bool = False
    """Whether everything gets a strong, smooth coat."""
    centred: bool = False
    """Whether each pixel's first sample goes through its centre, as in Cycles."""
    chances: Chances = field(default_factory=Chances)

    def __post_init__(self) -> None:
        counts = [*self.spp, self.reference_spp]
        if not self.spp or any(count < 1 or count & (count - 1) for count in counts):
            raise InputError(f"spp and reference_spp must be powers of two, not {list(self.spp)} and {counts[-1]}")
        if self.mantissa_bits > 10:
            raise InputError(f"mantissa_bits must be at most 10, not {self.mantissa_bits}")
        if max(self.reference_frames or [1]) > self.frames:
            raise InputError(f"reference_frames must lie between 1 and {self.frames}")

    @property
    def referenced(self) -> list[int]:
        """The frames that have a reference, counted from 0."""
        return [t for t in range(self.frames) if self.reference_frames is None or t + 1 in self.reference_frames]


def load_recipe(path: Path) -> Recipe:
    """Read a YAML recipe. Keys that it leaves out keep their defaults."""
    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(Recipe)
    settings = read_settings(path)
    with blaming(path, otherwise=path):
        given = parser.parse_object(settings)
        if empty := [key for key, value in given.items() if value is None and key != "reference_frames"]:
            raise InputError(f"'{empty[0]}' has no value")
        return Recipe(**vars(parser.instantiate(given)))
