"""What a benchmark times: each model, and each peer, made ready to do one unit of work again and again."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import OpenEXR
import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from tdenoise import kernels, models
from tdenoise.evaluation import oidn, optix
from tdenoise.frame import Frame
from tdenoise.inference.stream import Stream


class Work(NamedTuple):
    start: Callable[[], Callable[[], object]]
    """Sets up all but the inputs, and returns the step."""
    least_bytes: int | None = None
    """What no step could avoid reading and writing: its inputs, its result, and its history both ways."""


def streaming(name: str, frames: Sequence[Frame]) -> Work:
    """A frame that is on the device already, in the layout that the model or the peer reads."""
    color = frames[0].color
    if name == oidn.NAME:
        images = [oidn.inputs(frame) for frame in frames]
        return Work(lambda: _feeding(oidn.Filter(color.device), images), 4 * color.nbytes)
    if name == optix.NAME:
        arrays, (height, width) = [optix.inputs(frame) for frame in frames], color.shape[-2:]
        return Work(lambda: _feeding(optix.Filter(width, height), arrays), 17 * color.nbytes // 3)
    model = models.load(name).to(color.device).eval()
    history = model.blank(color.to("meta"))
    least_bytes = _bytes(frames[0]) + color.nbytes + 2 * _bytes(history)
    return Work(lambda: _feeding(Stream(model), frames), least_bytes)


def training(name: str, frames: Sequence[Frame], fused: bool) -> Work:
    """The forward and backward pass through all of `frames`, with any network in bfloat16 on a GPU."""
    device = frames[0].color.device
    model = models.load(name).to(device)

    def step() -> None:
        history, loss = None, torch.zeros((), device=device)
        lower = torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda")
        with nullcontext() if fused else kernels.disabled(), lower:
            for frame in frames:
                image, history = model(frame, history)
                loss = loss + image.square().mean()
        model.zero_grad()
        loss.backward()

    return Work(lambda: step)


def run_command(options: Sequence[str], folder: Path, output: Path, device: torch.device) -> None:
    """`tdenoise denoise` in a process of its own, from its start to its end."""
    command = [sys.executable, "-m", "tdenoise", "denoise", folder, "-o", output, "--device", str(device), *options]
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip().rpartition("\n")[2])


def run_oidn_loop(folder: Path, output: Path, device: torch.device) -> None:
    """What a user would write: read each file, denoise its colour, and write it back with all its channels."""
    OpenEXR.set_global_thread_count(torch.get_num_threads())
    denoise = oidn.Filter(device)
    for path in sorted(folder.iterdir()):
        with OpenEXR.File(str(path), separate_channels=True) as file:
            planes = {name: channel.pixels for name, channel in file.channels().items()}
            layers = (("", "RGB"), ("albedo.", "RGB"), ("normal.", "XYZ"))
            images = [np.stack([planes[layer + axis] for axis in axes], -1) for layer, axes in layers]
            clean = denoise([torch.from_numpy(image).to(device) for image in images]).permute(2, 0, 1)
            for name, plane in zip("RGB", clean.contiguous().cpu().numpy(), strict=True):
                planes[name][:] = plane
            file.write(str(output / path.name))


def _feeding(denoise: Callable[[Any], object], inputs: Sequence[Any]) -> Callable[[], object]:
    each = cycle(inputs)
    return lambda: denoise(next(each))


def _bytes(tree: object) -> int:
    return sum(leaf.nbytes for leaf in pytree.tree_leaves(tree) if isinstance(leaf, Tensor))
