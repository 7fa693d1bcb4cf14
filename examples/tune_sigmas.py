"""Tune svgf's sigmas on your own shot: python examples/tune_sigmas.py SHOT tuned.safetensors

SHOT holds the folders `noisy` and `reference`. One frame with a reference is enough.
"""

import sys
from itertools import islice
from pathlib import Path

import torch

import tdenoise
from tdenoise import ops
from tdenoise.io import open_shot


def tune(shot: Path, steps: int = 30, crop: int = 48, frames: int = 4) -> torch.nn.Module:
    noisy, references = open_shot(shot / "noisy"), open_shot(shot / "reference")
    end = noisy.numbers.index(references.numbers[-1]) + 1
    clip, target = list(islice(noisy, max(end - frames, 0), end)), references.read(references.numbers[-1]).color
    model = tdenoise.load("svgf")
    optimizer = torch.optim.Adam(model.parameters(), lr=0.08)
    for _ in range(steps):
        top, left = (int(torch.randint(side - crop + 1, ())) for side in target.shape[-2:])
        window, history = (..., slice(top, top + crop), slice(left, left + crop)), None
        for frame in clip:
            image, history = model(frame.map_images(lambda x, window=window: x[window]), history)
        optimizer.zero_grad()
        (ops.tone(image + 1e-3) - ops.tone(target[window] + 1e-3)).square().mean().log().backward()
        optimizer.step()
    return model


if __name__ == "__main__":
    tuned = tune(Path(sys.argv[1]))
    tdenoise.save(tuned, sys.argv[2])
    print(tuned.constants)
