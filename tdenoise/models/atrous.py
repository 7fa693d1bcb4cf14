"""The edge-avoiding à-trous transform (Dammertz et al. 2010): one frame, and no history."""

from dataclasses import dataclass

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.frame import Frame, History
from tdenoise.models.base import Denoiser, Inputs, Step
from tdenoise.models.constants import Constant, Constants, Values


def hand_tuned(passes: int) -> dict[str, Constant]:
    return {
        "albedo_floor": Constant(0.3, 1e-4, 10),
        "luminance_sigma": Constant(tuple(32 / 2**i for i in range(passes)), 1e-3, 1e3),
        "normal_power": Constant((8.0,) * passes, 0.1, 512),
        "depth_sigma": Constant((0.1,) * passes, 1e-3, 10),
    }


class Atrous(Denoiser):
    """Edge-stopping passes whose luminance sigma, in units of the frame's brightness, halves each time."""

    def __init__(self, passes: int = 5, initial: Values | None = None, pinned: Values | None = None) -> None:
        super().__init__()
        self.config = {"passes": passes, "initial": initial, "pinned": pinned}
        self.constants = Constants(hand_tuned(passes), initial or {}, pinned or {})
        self.passes, self.reach = passes, 2 * 2**passes

    def blank(self, color: Tensor) -> dict[str, Tensor]:
        return {"nothing": color[:, :0]}

    def denoise(self, inputs: Inputs, past: History) -> Step:
        c = self.constants()
        light = ops.demodulate(inputs.color, inputs.albedo, c["albedo_floor"])
        variance = torch.ones_like(light[:, :1]) * inputs.brightness.square() / 2
        passes = []
        for i in range(self.passes):
            stops = ops.EdgeStops(c["luminance_sigma"][i], c["normal_power"][i], c["depth_sigma"][i])
            passes.append(EdgePass(light, variance, inputs.surface, stops, 2**i))
            light, _ = passes[-1].run()
        weights = AtrousWeights(inputs.frame, inputs.albedo, c["albedo_floor"], tuple(passes))
        return Step(ops.remodulate(light, inputs.albedo, c["albedo_floor"]), past, weights)


@dataclass(frozen=True, eq=False)
class EdgePass:
    """What one edge-stopping pass chose its kernels from."""

    light: Tensor
    variance: Tensor
    surface: Tensor
    stops: ops.EdgeStops
    step: int

    def run(self) -> tuple[Tensor, Tensor]:
        return ops.edge_stopping_pass(self.light, self.variance, self.surface, self.stops, self.step)

    @property
    def kernel(self) -> Tensor:
        return ops.edge_kernel(self.light, self.variance, self.surface, self.stops, self.step)


@dataclass(frozen=True, eq=False)
class AtrousWeights:
    frame: Frame
    albedo: Tensor
    albedo_floor: Tensor
    passes: tuple[EdgePass, ...]

    def apply(self, signal: Tensor, history: History | None) -> tuple[Tensor, History]:
        light = ops.demodulate(signal, self.albedo, self.albedo_floor)
        for one in self.passes:
            light = ops.atrous(light, one.kernel, one.step)
        return ops.remodulate(light, self.albedo, self.albedo_floor), History.of(self.frame, {"nothing": signal[:, :0]})
