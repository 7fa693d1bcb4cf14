"""Small shots on disk."""

import torch

from tdenoise import Frame
from tdenoise.io import write_frame
from tests.training.conftest import sliding_clip


def write_shot(folder, seed=0, frames=4, referenced=(1, 3, 4), size=24, scale=1.0, depth_scale=1.0):
    """Write a sliding picture as `noisy` and `reference`, and return its clip."""
    clip = sliding_clip(seed, frames, size)
    for t in range(frames):
        name, now = f"shot.{t + 1:04d}.exr", slice(t, t + 1)
        color, depth = clip.color[0, now].float() * scale, clip.depth[now].float() * depth_scale
        frame = Frame(color, clip.albedo[0, now], clip.normal[0, now], depth, clip.motion[now])
        write_frame(folder / "noisy" / name, frame, half=False)
        if t + 1 in referenced:
            write_frame(folder / "reference" / name, clip.reference[0, now].float() * scale, half=False)
    return clip


def write_result(folder, images):
    """Write `[T, 3, H, W]` as frames 1 to T."""
    for t, image in enumerate(torch.as_tensor(images), 1):
        write_frame(folder / f"result.{t}.exr", image[None].float(), half=False)
