"""The ways in which renderers differ: sampling, pixel filters and guides."""

from dataclasses import dataclass, replace

from tdenoise.training.scenes.dice import Dice
from tdenoise.training.scenes.recipe import Recipe

SPLAT_SIGMA = 0.5
NO_CLAMP = 1e30
_REFERENCE_CLAMP = 60.0


@dataclass(frozen=True)
class Habits:
    """How one renderer would render a clip."""

    spp: int = 4
    sobol: bool = False
    blue_noise: bool = False
    """With `sobol`: neighbouring pixels share one sequence."""
    fixed_seed: bool = False
    naive_lights: bool = False
    """Lights are chosen evenly, and the sky is sampled without regard to windows."""
    clamp: float = NO_CLAMP
    """The most that one sample of indirect light may add, after exposure."""
    bounces: int = 5
    glossy_blur: float = 0.2
    """The least roughness that a path meets after a diffuse bounce. More of it means fewer fireflies."""
    filter_sigma: float = 0.0
    """Of a Gaussian pixel filter. 0 is a box."""
    splat: bool = False
    """Samples are spread over their neighbours, not drawn from the filter."""
    centred: bool = False
    """The first sample goes through the pixel's centre."""
    followed_guides: bool = False
    """Guides come from what mirrors and glass show. Otherwise they come from the first hit, with odd albedos."""
    odd_albedo: float = 0.0
    """What the first hit reports for mirrors, glass and emitters."""
    camera_normals: bool = False
    sky_albedo: bool = False
    sky_motion: bool = True
    depth_samples: int = 0
    """How many samples are averaged. 0 takes the pixel's centre."""
    motion_samples: int = 0

    def reference(self, spp: int) -> "Habits":
        """The least noisy way to the same image. A clamp's bias depends on how lights are sampled, so that stays."""
        clamped = self.clamp < NO_CLAMP
        return replace(
            self,
            spp=spp,
            sobol=True,
            blue_noise=False,
            fixed_seed=False,
            splat=False,
            centred=False,
            naive_lights=self.naive_lights and clamped,
            clamp=self.clamp if clamped else _REFERENCE_CLAMP,
        )


def draw_habits(dice: Dice, recipe: Recipe, traits: set[str]) -> Habits:
    spp = dice.weighted(recipe.spp)
    averaged = min(spp, 16)
    sigma = 0.0 if "box_filter" in traits else dice.pick(0.42, 0.42, dice.uniform(0.28, 0.55))
    switches = ("sobol", "blue_noise", "fixed_seed", "splat", "followed_guides", "camera_normals")
    return Habits(
        spp=spp,
        naive_lights="naive_lights" in traits and ("clamp" not in traits or dice.chance(0.3)),
        clamp=dice.log(2, 25) if "clamp" in traits else NO_CLAMP,
        bounces=dice.pick(3, 4, 6, 8),
        glossy_blur=dice.uniform(0.2, 0.55),
        filter_sigma=SPLAT_SIGMA if "splat" in traits else sigma,
        centred=recipe.centred,
        odd_albedo=dice.pick(0.0, 0.0, 1.0),
        sky_albedo="sky_albedo" in traits,
        sky_motion="sky_motion" in traits,
        depth_samples=0 if "centre_depth" in traits else dice.pick(1, averaged),
        motion_samples=0 if "centre_motion" in traits else averaged,
        **{name: name in traits for name in switches},
    )
