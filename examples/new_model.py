"""A new model from the ops: a moving average, then a blur that shrinks as the history grows."""

import torch
from torch import Tensor, nn

import tdenoise
from tdenoise import Frame, History, ops
from tdenoise.io import open_shot


class FadingBlur(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.thresholds = nn.Parameter(torch.tensor([0.1, 1.0]))
        self.stops = nn.Parameter(torch.tensor([3.0, 8.0, 0.1]))

    def forward(self, frame: Frame, past: History | None = None) -> tuple[Tensor, History]:
        light, surface = ops.demodulate(frame.color, frame.albedo, 0.3), ops.surface(frame.normal, frame.depth)
        variance, length = ops.luminance(ops.neighbourhood(light, 2)[1]), torch.ones_like(frame.depth)
        if past is not None:
            taps = ops.valid_taps(surface, past["surface"], frame.motion, *self.thresholds)
            old, old_length = ops.reproject_all([past["light"], past["length"]], frame.motion, taps)
            length = old_length.clamp_max(9) + 1
            light = ops.accumulate(old, light, 1 / length)
        history = History.of(frame, {"light": light, "length": length, "surface": surface}, light=1)
        variance = variance / length
        for step in (1, 2, 4):
            light, variance = ops.edge_stopping_pass(light, variance, surface, ops.EdgeStops(*self.stops), step)
        return ops.remodulate(light, frame.albedo, 0.3), history


if __name__ == "__main__":
    stream = tdenoise.Stream(FadingBlur())
    print([f"{stream(frame).mean():.3f}" for frame in open_shot("datasets/sample/noisy")])
