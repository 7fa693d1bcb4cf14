"""Spatiotemporal variance-guided filtering (Schied et al. 2017), with constants that can be learned."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.errors import InputError
from tdenoise.frame import History
from tdenoise.models.atrous import EdgePass, uniform_variance
from tdenoise.models.base import Denoiser, Inputs, Step, zeros
from tdenoise.models.constants import Constant, Constants, Values
from tdenoise.models.stages import FastClamp, Sharpening
from tdenoise.ops.accumulation import CLAMP_RADIUS

STAGES: dict[str, Values] = {
    "history": {"alpha": 1, "albedo_alpha": 1},
    "validity": {"depth_threshold": 1e15, "normal_threshold": 1e6, "cut_threshold": 0},
    "history_clamp": {"clamp_k": 1e15},
    "change_test": {"change_threshold": 1e6},
    "firefly_clamp": {"firefly_k": 1e15},
    "demodulation": {"albedo_floor": 1e4},
    "variance": {},
    "luminance_stop": {"luminance_sigma": 1e18},
    "normal_stop": {"normal_power": 0},
    "depth_stop": {"depth_sigma": 1e18},
    "albedo_stop": {"albedo_power": 0},
    "sharp_history": {"sharpness": 0},
}
"""The stages that `without` can name, and the pinned constants that switch each off."""


def hand_tuned(passes: int) -> dict[str, Constant]:
    return {
        "depth_threshold": Constant(0.1, 0.01, 2),
        "normal_threshold": Constant(1.0, 0.4, 4),
        "cut_threshold": Constant(0.15, 0.05, 0.4),
        "firefly_k": Constant(100, 1, 1e4),
        "albedo_floor": Constant(0.3, 1e-3, 10),
        "albedo_alpha": Constant(0.3, 0.02, 1),
        "change_threshold": Constant(5, 1, 24),
        "change_tolerance": Constant(0.08, 0.005, 0.5),
        "clamp_k": Constant(1.5, 0.1, 20),
        "clamp_slack": Constant(0.25, 1e-3, 10),
        "alpha": Constant(0.15, 0.02, 1),
        "variance_warmup": Constant(4, 0.1, 100),
        "luminance_sigma": Constant((16.0, 2.0, *[1.0] * passes)[:passes], 0.05, 200),
        "normal_power": Constant((8.0,) * passes, 0.1, 512),
        "depth_sigma": Constant((0.1,) * passes, 1e-3, 10),
    }


def refinements(passes: int) -> dict[str, Constant]:
    return {
        "sharpness": Constant(0.9, 0.01, 1.5),
        "albedo_power": Constant((1.0, *[4.0] * passes)[:passes], 0.01, 1000),
        "variance_share": Constant((0.25,) * passes, 0.01, 4),
    }


FAST_HISTORY = {"fast_alpha": Constant(0.3, 0.05, 1), "fast_k": Constant(2, 0.1, 20)}


class SVGF(Denoiser):
    """A moving average, then `passes` edge-stopping passes that the noise left in it steers.

    With `feedback`, a share of the first pass goes back into the history. A `refined` model warps its history
    bicubically and heeds `ops.FineStops`. A `fast_history` clamps the slow one. For ablations, `without` names
    `STAGES` to switch off, and `filter_first` runs the passes before the average.
    """

    def __init__(
        self,
        passes: int = 3,
        initial: Values | None = None,
        pinned: Values | None = None,
        feedback: bool = False,
        without: Sequence[str] = (),
        filter_first: bool = False,
        refined: bool = False,
        fast_history: bool = False,
    ) -> None:
        super().__init__()
        if unknown := set(without) - STAGES.keys():
            raise InputError(f"no stage is named {', '.join(sorted(unknown))}; there are {', '.join(STAGES)}")
        if feedback and (filter_first or passes < 1):
            raise InputError("feedback needs a pass that follows the average")
        self.config = {"passes": passes, "initial": initial, "pinned": pinned}
        self.config |= {
            "feedback": feedback,
            "without": list(without),
            "filter_first": filter_first,
            "refined": refined,
            "fast_history": fast_history,
        }
        table = hand_tuned(passes) | ({"feedback": Constant(0.3, 1e-3, 1)} if feedback else {})
        table |= (refinements(passes) if refined else {}) | (FAST_HISTORY if fast_history else {})
        off = {name: value for stage in without for name, value in STAGES[stage].items()}
        self.constants = Constants(table, initial or {}, {**(pinned or {}), **off})
        self.passes, self.without, self.filter_first, self.refined = passes, tuple(without), filter_first, refined
        self.fast_history, self.reach = fast_history, 2 * 2**passes + 48

    def blank(self, color: Tensor) -> dict[str, Tensor]:
        buffers = zeros(color, light=3, mean=1, square=1, length=1, albedo=3, surface=6)
        return buffers | (zeros(color, fast=3) if self.fast_history else {})

    def denoise(self, inputs: Inputs, past: History, blur: Tensor | None = None) -> Step:
        """Passes whose step exceeds a pixel's `blur` fade out there."""
        c, motion = self.constants(), inputs.motion

        taps = inputs.valid_taps(past, c["depth_threshold"], c["normal_threshold"])
        buffers = [past[name] for name in (*ops.Average._fields, "albedo")]
        light, mean, square, length, albedo = ops.reproject_all(buffers, motion, taps)
        sharpening = Sharpening.choose(past["light"], motion, taps, c["sharpness"]) if self.refined else None
        if sharpening:
            light, albedo = sharpening.apply([light, albedo], [past["light"], past["albedo"]])
        length = ops.trusted_length(length, taps, inputs.continuity(taps, c["cut_threshold"]))
        old = ops.Average(light, mean, square, length)

        noisy, albedo = ops.split_albedo(
            inputs.raw_color, inputs.raw_albedo, albedo, length, c["albedo_alpha"], c["albedo_floor"], c["firefly_k"]
        )
        stability = ops.shading_stability(noisy, mean, length, c["change_threshold"], c["change_tolerance"])
        if self.filter_first:
            variance = ops.luminance(ops.neighbourhood(noisy, CLAMP_RADIUS)[1])
            noisy, passes = self._filter(noisy, variance, albedo, inputs, c, blur)
        fast_clamp, kept = None, {"albedo": albedo} | inputs.geometry
        if self.fast_history:
            fast, alpha = ops.reproject(past["fast"], motion, taps), ops.blend_factor(length, c["fast_alpha"])
            fast_clamp = FastClamp.choose(old.light, fast, noisy, alpha, c["fast_k"])
            light, kept["fast"] = fast_clamp.apply(old.light, fast, noisy)
            old = old._replace(light=light)
        new, variance = ops.integrate(
            noisy, old, stability, c["alpha"], c["clamp_k"], c["clamp_slack"], c["variance_warmup"]
        )
        light = new.light
        if not self.filter_first:
            light, passes = self._filter(light, variance, albedo, inputs, c, blur)
        if "feedback" in c:
            first = passes[1].light if len(passes) > 1 else light
            new = new._replace(light=ops.accumulate(new.light, first, c["feedback"]))

        history = History.of(inputs.frame, new._asdict() | kept, light=1, fast=1, mean=1, square=2)
        stages = sharpening, fast_clamp, passes, self.filter_first
        weights = SVGFWeights(inputs, c, taps, albedo, noisy, old, new.length, *stages)
        return Step(ops.remodulate(light, albedo, c["albedo_floor"]), history, weights)

    def _filter(
        self, light: Tensor, variance: Tensor, albedo: Tensor, inputs: Inputs, c: dict[str, Tensor], blur: Tensor | None
    ) -> tuple[Tensor, list[EdgePass]]:
        # The same noise everywhere, as in `Atrous`. The floor keeps it in the units of the light.
        fixed = uniform_variance(inputs) / (0.5 + c["albedo_floor"]) ** 2 if "variance" in self.without else None
        shade = (ops.luminance(albedo).clamp(0, 1) + c["albedo_floor"]).log() if self.refined else None
        passes = []
        for i in range(self.passes):
            variance = variance if fixed is None else fixed / 4**i
            passes.append(EdgePass.numbered(i, light, variance, inputs.surface, c, shade, blur))
            light, variance = passes[-1].run()
        return light, passes


@dataclass(frozen=True, eq=False)
class SVGFWeights:
    """What `SVGF` chose its weights from. They are worked out only when asked for."""

    inputs: Inputs
    constants: dict[str, Tensor]
    taps: Tensor
    albedo: Tensor
    noisy: Tensor
    past: ops.Average
    length: Tensor
    sharpening: Sharpening | None
    fast_clamp: FastClamp | None
    passes: list[EdgePass]
    filter_first: bool

    @property
    def alpha(self) -> Tensor:
        return 1 / self.length

    @property
    def firefly_scale(self) -> Tensor:
        return ops.firefly_scale(self.inputs.color, self.constants["firefly_k"])

    @property
    def clamp_pull(self) -> Tensor:
        c, (mean, variance) = self.constants, ops.neighbourhood(self.noisy, CLAMP_RADIUS)
        return ops.clamp_pull(self.past.light, mean, variance + c["clamp_slack"] * self.past.uncertainty, c["clamp_k"])

    def apply(self, signal: Tensor, history: History | None) -> tuple[Tensor, History]:
        frame, c = self.inputs.frame, self.constants
        past = history and history.aligned_to(frame)

        def reprojected(name: str) -> Tensor:
            return ops.reproject(past[name], self.inputs.motion, self.taps) if past else torch.zeros_like(signal)

        old, fast = reprojected("light"), {}
        if past and self.sharpening:
            (old,) = self.sharpening.apply([old], [past["light"]])
        light = ops.demodulate(signal * self.firefly_scale, self.albedo, c["albedo_floor"])
        for one in self.passes if self.filter_first else ():
            light = one.apply(light)
        if self.fast_clamp:
            old, fast["fast"] = self.fast_clamp.apply(old, reprojected("fast"), light)
        old = ops.accumulate(old, ops.box_mean(light, CLAMP_RADIUS), self.clamp_pull)
        light = kept = ops.accumulate(old, light, self.alpha)
        for one in () if self.filter_first else self.passes:
            light = one.apply(light)
            if one.step == 1 and "feedback" in c:
                kept = ops.accumulate(kept, light, c["feedback"])
        history = History.of(frame, {"light": kept} | fast, light=1, fast=1)
        return ops.remodulate(light, self.albedo, c["albedo_floor"]), history
