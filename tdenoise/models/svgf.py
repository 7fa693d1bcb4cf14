"""Spatiotemporal variance-guided filtering (Schied et al. 2017), with constants that can be learned."""

from dataclasses import dataclass

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.frame import Frame, History
from tdenoise.models.atrous import EdgePass
from tdenoise.models.base import Denoiser, Inputs, Step, zeros
from tdenoise.models.constants import Constant, Constants, Values

CLAMP_RADIUS = 2


def hand_tuned(passes: int) -> dict[str, Constant]:
    return {
        "depth_threshold": Constant(0.1, 0.01, 2),
        "normal_threshold": Constant(1.0, 0.4, 4),
        "cut_threshold": Constant(0.15, 0.05, 0.4),
        "firefly_k": Constant(100, 1, 1e4),
        "albedo_floor": Constant(0.3, 1e-3, 10),
        "albedo_alpha": Constant(0.3, 0.02, 1),
        "change_threshold": Constant(6, 1, 24),
        "clamp_k": Constant(1.0, 0.1, 20),
        "alpha": Constant(0.15, 0.02, 1),
        "variance_warmup": Constant(4, 0.1, 100),
        "luminance_sigma": Constant((2.0,) * passes, 0.05, 100),
        "normal_power": Constant((8.0,) * passes, 0.1, 512),
        "depth_sigma": Constant((0.1,) * passes, 1e-3, 10),
    }


class SVGF(Denoiser):
    """A moving average, then `passes` edge-stopping passes that the noise left in it steers."""

    def __init__(self, passes: int = 4, initial: Values | None = None, pinned: Values | None = None) -> None:
        super().__init__()
        self.config = {"passes": passes, "initial": initial, "pinned": pinned}
        self.constants = Constants(hand_tuned(passes), initial or {}, pinned or {})
        self.passes, self.reach = passes, 2 * 2**passes + 24

    def blank(self, color: Tensor) -> dict[str, Tensor]:
        return zeros(color, light=3, albedo=3, mean=1, square=1, length=1, surface=6)

    def denoise(self, inputs: Inputs, past: History) -> Step:
        c, motion = self.constants(), inputs.motion

        taps = inputs.valid_taps(past, c["depth_threshold"], c["normal_threshold"])
        stack = torch.cat([past[name] for name in ("light", "albedo", "mean", "square", "length")], 1)
        old_light, old_albedo, old_mean, old_square, length = ops.reproject(stack, motion, taps).split(
            (3, 3, 1, 1, 1), 1
        )
        length = (
            length * (4 * taps.sum(1, keepdim=True)).clamp_max(1) * ops.continuity(taps, motion, c["cut_threshold"])
        )

        albedo = ops.accumulate(old_albedo, inputs.albedo.clamp(0, 1), ops.blend_factor(length, c["albedo_alpha"]))
        scale = ops.firefly_scale(inputs.color, c["firefly_k"])
        noisy = ops.demodulate(inputs.color * scale, albedo, c["albedo_floor"])
        level = ops.luminance(noisy)

        length = length * ops.shading_stability(old_mean, level, length.clamp_max(1), c["change_threshold"])
        alpha = ops.blend_factor(length, c["alpha"])
        local_mean, local_variance = ops.neighbourhood(noisy, CLAMP_RADIUS)
        pull = ops.clamp_pull(old_light, local_mean, local_variance, c["clamp_k"])
        light = ops.accumulate(ops.accumulate(old_light, local_mean, pull), noisy, alpha)
        mean, square = ops.accumulate(old_mean, level, alpha), ops.accumulate(old_square, level.square(), alpha)
        length = 1 / alpha
        variance = (
            ops.estimate_variance(mean, square, ops.luminance(local_variance), length, c["variance_warmup"]) * alpha
        )
        buffers = {"light": light, "albedo": albedo, "mean": mean, "square": square, "length": length}

        passes = []
        for i in range(self.passes):
            stops = ops.EdgeStops(c["luminance_sigma"][i], c["normal_power"][i], c["depth_sigma"][i])
            passes.append(EdgePass(light, variance, inputs.surface, stops, 2**i))
            light, variance = passes[-1].run()

        history = History.of(inputs.frame, buffers | inputs.geometry, light=1, mean=1, square=2)
        weights = SVGFWeights(inputs.frame, motion, taps, scale, albedo, c["albedo_floor"], pull, alpha, tuple(passes))
        return Step(ops.remodulate(light, albedo, c["albedo_floor"]), history, weights)


@dataclass(frozen=True, eq=False)
class SVGFWeights:
    frame: Frame
    motion: Tensor
    taps: Tensor
    firefly_scale: Tensor
    albedo: Tensor
    albedo_floor: Tensor
    clamp_pull: Tensor
    alpha: Tensor
    passes: tuple[EdgePass, ...]

    def apply(self, signal: Tensor, history: History | None) -> tuple[Tensor, History]:
        past = history and history.aligned_to(self.frame)
        old = ops.reproject(past["light"], self.motion, self.taps) if past else torch.zeros_like(signal)
        noisy = ops.demodulate(signal * self.firefly_scale, self.albedo, self.albedo_floor)
        old = ops.accumulate(old, ops.box_mean(noisy, CLAMP_RADIUS), self.clamp_pull)
        light = kept = ops.accumulate(old, noisy, self.alpha)
        for one in self.passes:
            light = ops.atrous(light, one.kernel, one.step)
        return ops.remodulate(light, self.albedo, self.albedo_floor), History.of(self.frame, {"light": kept}, light=1)
