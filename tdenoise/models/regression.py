"""Weighted first-order regression on the guides (Bitterli et al. 2016), in blocks and over time as in BMFR."""

from dataclasses import dataclass

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.errors import InputError
from tdenoise.frame import History
from tdenoise.models.base import Denoiser, Inputs, Step
from tdenoise.models.constants import Constant, Constants, Values
from tdenoise.models.svgf import SVGF, SVGFWeights
from tdenoise.ops.pixels import pixel_centers

GUIDES = {"position": 2, "normal": 3, "albedo": 3, "disparity": 1, "pilot": 3}
HAND_TUNED = {
    "position_ridge": Constant(0.03, 1e-4, 100),
    "normal_ridge": Constant(0.01, 1e-4, 100),
    "albedo_ridge": Constant(0.01, 1e-4, 100),
    "disparity_ridge": Constant(0.01, 1e-4, 100),
    "pilot_ridge": Constant(0.01, 1e-4, 100),
    "weight_power": Constant(2.0, 0.01, 4),
    "outlier_scale": Constant(2.0, 0.1, 100),
}


class Regression(Denoiser):
    """Fits the moving average of the colour to `GUIDES`, in windows of `size` pixels.

    An `SVGF` keeps that average. Its result is the pilot, which sets the weights and shows the fit where shadows lie.
    """

    def __init__(self, size: int = 16, initial: Values | None = None, pinned: Values | None = None) -> None:
        super().__init__()
        if size < 2 or size % 2 or 64 % size:
            raise InputError(f"size must be a power of two from 2 to 64, not {size}")
        self.config = {"size": size, "initial": initial, "pinned": pinned}
        self.constants, self.pilot = Constants(HAND_TUNED, initial or {}, pinned or {}), SVGF()
        self.size, self.reach = size, self.pilot.reach + size

    def blank(self, color: Tensor) -> dict[str, Tensor]:
        return self.pilot.blank(color)

    def denoise(self, inputs: Inputs, past: History) -> Step:
        c, (pilot, history, averaging) = self.constants(), self.pilot.denoise(inputs, past)
        assert isinstance(averaging, SVGFWeights)
        position = (pixel_centers(pilot) / self.size).expand(len(pilot), -1, -1, -1)
        features = torch.cat([position, inputs.surface[:, :3], averaging.albedo], 1)
        relative = torch.cat([inputs.surface[:, 3:4], pilot], 1)
        level = ops.luminance(pilot).abs() / inputs.brightness + 0.05
        misfit = ops.luminance(_average(averaging, history) - pilot) / (level * inputs.brightness * c["outlier_scale"])
        weight = level ** -c["weight_power"] / (1 + misfit.square())
        ridge = torch.cat([c[f"{name}_ridge"].expand(count) for name, count in GUIDES.items()])
        weights = RegressionWeights(averaging, averaging.albedo, features, relative, weight, ridge, self.size)
        return Step(weights.fit(history), history, weights)


@dataclass(frozen=True, eq=False)
class RegressionWeights:
    averaging: SVGFWeights
    albedo: Tensor
    features: Tensor
    relative: Tensor
    weight: Tensor
    ridge: Tensor
    size: int

    def apply(self, signal: Tensor, history: History | None) -> tuple[Tensor, History]:
        _, history = self.averaging.apply(signal, history)
        return self.fit(history), history

    def fit(self, history: History) -> Tensor:
        average = _average(self.averaging, history)
        return ops.regress(average, self.features, self.relative, self.weight, self.ridge, self.size)


def _average(averaging: SVGFWeights, history: History) -> Tensor:
    return ops.remodulate(history["light"], averaging.albedo, averaging.constants["albedo_floor"])
