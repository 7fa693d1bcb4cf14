"""Diffuse, specular and shadowed light, each with a history and a blur of its own, after RELAX, ReBLUR and SIGMA."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.frame import History
from tdenoise.models.base import Denoiser, Inputs, Step, Weights
from tdenoise.models.constants import Constant, Constants, Values
from tdenoise.models.svgf import SVGF
from tdenoise.ops.pixels import TINY, ramp, slope

HAND_TUNED = {
    "mirror_roughness": Constant(0.4, 0.02, 4),
    "mirror_curvature": Constant(0.2, 0.005, 4),
    "least_blur": Constant(2, 0.1, 50),
    "lobe_blur": Constant(100, 1, 1e4),
    "penumbra_blur": Constant(0.5, 0.01, 20),
}
LOBES: dict[str, Values] = {
    "diffuse": {"albedo_floor": 0.1, "alpha": 0.08},
    "specular": {"albedo_floor": 2, "depth_threshold": 0.3, "albedo_power": 0.5},
    "key_light": {"albedo_floor": 0.1},
}
"""Where each starts out differently from `SVGF`."""
_BLOCKER_SEARCH = 4
"""How far from a shadow's pixels, in pixels, its penumbra may reach into the light."""


class Relax(Denoiser):
    """An `SVGF` with a fast history for each of `LOBES`. What a frame does not give apart counts as diffuse."""

    reads_passes = True

    def __init__(self, passes: int = 3, initial: Values | None = None, pinned: Values | None = None) -> None:
        super().__init__()
        self.config = {"passes": passes, "initial": initial, "pinned": pinned}
        self.constants = Constants(HAND_TUNED, initial or {}, pinned or {})
        self.diffuse, self.specular, self.key_light = (
            SVGF(passes, start, refined=True, fast_history=True) for start in LOBES.values()
        )
        self.reach = self.diffuse.reach

    @property
    def _lobes(self) -> dict[str, SVGF]:
        return {name: getattr(self, name) for name in LOBES}

    def blank(self, color: Tensor) -> dict[str, Tensor]:
        return dict(History.joined({name: History(lobe.blank(color)) for name, lobe in self._lobes.items()}).buffers)

    def denoise(self, inputs: Inputs, past: History) -> Step:
        frame, c = inputs.frame, self.constants()
        lobes: dict[str, tuple[Inputs, Tensor | None]] = {}
        if frame.specular is not None:
            lobes["specular"] = _specular(inputs, frame.specular, c)
        if frame.key_light is not None:
            lobes["key_light"] = _key_light(inputs, frame.key_light, c)
        lobes["diffuse"] = replace(inputs, raw_color=inputs.color - sum(x.color for x, _ in lobes.values())), None

        steps = {name: self._lobes[name].denoise(its, past.part(name), blur) for name, (its, blur) in lobes.items()}
        histories = {
            name: steps[name].history if name in steps else History.of(frame, lobe.blank(inputs.color))
            for name, lobe in self._lobes.items()
        }
        weights = RelaxWeights(inputs.color, {name: (lobes[name][0].color, x.weights) for name, x in steps.items()})
        return Step(torch.stack([x.image for x in steps.values()]).sum(0), History.joined(histories), weights)


def _specular(inputs: Inputs, color: Tensor, c: dict[str, Tensor]) -> tuple[Inputs, Tensor | None]:
    """Flat, smooth surfaces follow what they reflect. A reflection blurs with roughness, and with distance."""
    frame, motion = inputs.frame, inputs.motion
    roughness, distance, reflected = (
        inputs.given(x) for x in (frame.roughness, frame.hit_distance, frame.specular_motion)
    )
    if reflected is not None:
        curvature = torch.cat(slope(inputs.surface[:, :3]), 1).abs().sum(1, keepdim=True)
        mirror = ramp(curvature / c["mirror_curvature"])
        mirror = mirror if roughness is None else mirror * ramp(roughness / c["mirror_roughness"])
        motion = torch.lerp(motion, reflected, mirror)
    blur = None
    if roughness is not None:
        far = 1 if distance is None else 1 - 1 / (1 + distance.relu() * inputs.surface[:, 3:4])
        blur = c["least_blur"] + c["lobe_blur"] * roughness.square() * far
    return replace(inputs, raw_color=color.to(inputs.color), motion=motion), blur


def _key_light(inputs: Inputs, color: Tensor, c: dict[str, Tensor]) -> tuple[Inputs, Tensor | None]:
    """A shadow's edge is blurred only as wide as the penumbras nearby. Away from edges, nothing limits the blur."""
    penumbra, shadow_motion = (inputs.given(x) for x in (inputs.frame.penumbra, inputs.frame.shadow_motion))
    blur = None
    if penumbra is not None:
        shadowed = ops.box_mean((penumbra > 0).to(penumbra), _BLOCKER_SEARCH)
        width = ops.box_mean(penumbra.relu(), _BLOCKER_SEARCH) / (shadowed + TINY)
        on_edge = (shadowed > 1e-3) & (shadowed < 1 - 1e-3)
        blur = torch.where(on_edge, c["least_blur"] + c["penumbra_blur"] * width, 1e4)
    motion = inputs.motion if shadow_motion is None else shadow_motion
    return replace(inputs, raw_color=color.to(inputs.color), motion=motion), blur


@dataclass(frozen=True, eq=False)
class RelaxWeights:
    color: Tensor
    lobes: dict[str, tuple[Tensor, Weights]]
    """The noisy share of the colour that each filters, and how."""

    def apply(self, signal: Tensor, history: History | None) -> tuple[Tensor, History]:
        """In each pixel, the signal is shared out as the colour was."""
        images, histories, lit = [], {}, self.color != 0
        for name, (color, weights) in self.lobes.items():
            share = torch.where(lit, color / self.color.where(lit, 1), float(name == "diffuse"))
            past = history and history.part(name)
            image, histories[name] = weights.apply(signal * share, past if past and past.buffers else None)
            images.append(image)
        return torch.stack(images).sum(0), History.joined(histories)
