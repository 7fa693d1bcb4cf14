"""The edge-avoiding à-trous transform (Dammertz et al. 2010): one frame, and no history."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from tdenoise import ops
from tdenoise.frame import Frame, History
from tdenoise.models.base import Denoiser, Inputs, Step, zeros
from tdenoise.models.constants import Constant, Constants, Values


def hand_tuned(passes: int) -> dict[str, Constant]:
    return {
        "albedo_floor": Constant(0.05, 1e-4, 10),
        "luminance_sigma": Constant(tuple(16 / 2**i for i in range(passes)), 1e-3, 1e3),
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
        return zeros(color, nothing=0)

    def denoise(self, inputs: Inputs, past: History) -> Step:
        c = self.constants()
        light = ops.demodulate(inputs.color, inputs.albedo, c["albedo_floor"])
        variance = uniform_variance(inputs)
        passes = []
        for i in range(self.passes):
            passes.append(EdgePass.numbered(i, light, variance, inputs.surface, c))
            light, _ = passes[-1].run()
        weights = AtrousWeights(inputs.frame, inputs.albedo, c["albedo_floor"], tuple(passes))
        history = History.of(inputs.frame, past.buffers)
        return Step(ops.remodulate(light, inputs.albedo, c["albedo_floor"]), history, weights)


def uniform_variance(inputs: Inputs) -> Tensor:
    """The variance with which a luminance sigma is in units of the frame's brightness."""
    return (inputs.brightness.square() / 2).expand_as(inputs.color[:, :1]).contiguous()


@dataclass(frozen=True, eq=False)
class EdgePass:
    """What one edge-stopping pass chose its kernels from."""

    light: Tensor
    variance: Tensor
    surface: Tensor
    stops: ops.EdgeStops
    step: int
    fine: ops.FineStops | None
    share: Tensor | None
    """How much of the pass's result each pixel takes, if not all."""

    @classmethod
    def numbered(
        cls,
        i: int,
        light: Tensor,
        variance: Tensor,
        surface: Tensor,
        c: dict[str, Tensor],
        shade: Tensor | None = None,
        blur: Tensor | None = None,
    ) -> Self:
        """Pass `i`, counted from 0, of a model with the constants `c`."""
        stops = ops.EdgeStops(*(c[name][i] for name in ops.EdgeStops._fields))
        fine = None if shade is None else ops.FineStops(shade, c["albedo_power"][i], c["variance_share"][i])
        return cls(light, variance, surface, stops, 2**i, fine, None if blur is None else (blur / 2**i - 1).clamp(0, 1))

    def run(self) -> tuple[Tensor, Tensor]:
        """The light that the pass was chosen from, filtered, and its variance."""
        light, variance = ops.edge_stopping_pass(
            self.light, self.variance, self.surface, self.stops, self.step, self.fine
        )
        return self._shared(self.light, light), self._shared(self.variance, variance)

    def apply(self, signal: Tensor) -> Tensor:
        return self._shared(signal, ops.atrous(signal, self.kernel, self.step))

    @property
    def kernel(self) -> Tensor:
        return ops.edge_kernel(self.light, self.variance, self.surface, self.stops, self.step, self.fine)

    def _shared(self, before: Tensor, after: Tensor) -> Tensor:
        return after if self.share is None else ops.accumulate(before, after, self.share)


@dataclass(frozen=True, eq=False)
class AtrousWeights:
    frame: Frame
    albedo: Tensor
    albedo_floor: Tensor
    passes: tuple[EdgePass, ...]

    def apply(self, signal: Tensor, history: History | None) -> tuple[Tensor, History]:
        light = ops.demodulate(signal, self.albedo, self.albedo_floor)
        for one in self.passes:
            light = one.apply(light)
        return ops.remodulate(light, self.albedo, self.albedo_floor), History.of(self.frame, zeros(signal, nothing=0))
