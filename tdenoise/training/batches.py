"""Turning drawn frames into a batch: every treatment is applied here, on the device, to all lanes at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tdenoise import ops
from tdenoise.errors import InputError
from tdenoise.frame import PASSES, Frame, History
from tdenoise.training.episodes import Draw, Treatment
from tdenoise.training.pool import RENDER_STARTS, TRUTH_CHANNELS


class Batch(NamedTuple):
    """A window of consecutive frames for each lane: `[T, B, ...]`, or `[B, ...]` for one of them."""

    color: Tensor
    albedo: Tensor
    normal: Tensor
    depth: Tensor
    motion: Tensor
    passes: Tensor
    """All of `frame.PASSES`, or no channels."""
    brightness: Tensor
    targets: Tensor
    """Two estimates of the true colour, three channels each. They may be the same."""
    true_motion: Tensor
    display: Tensor
    """The exposure at which the error is judged."""
    first: Tensor
    keep_history: Tensor
    scored: Tensor
    sides: Tensor
    """For a merge, what the frozen network made of the past and of the future. Otherwise no channels."""

    @property
    def frame(self) -> Frame:
        frame = Frame(self.color, self.albedo, self.normal, self.depth, self.motion, brightness=self.brightness)
        return frame.with_passes(self.passes)

    def resume(self, history: History) -> History:
        """The history that a window starts with. Episodes start only where windows do."""
        return History({name: ops.finite(image) * self.keep_history[0] for name, image in history.buffers.items()})

    def unbind(self) -> list["Batch"]:
        return [Batch(*fields) for fields in zip(*self, strict=True)]


def gather(draws: Sequence[Draw], device: torch.device) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
    """The renders, truths and treatments of `draws`, stacked."""
    if len(sizes := {draw.truth.shape[-2:] for draw in draws}) > 1:
        raise InputError(f"clips must have one size, but there are {' and '.join(f'{w}×{h}' for h, w in sizes)}")
    if len({len(draw.render) for draw in draws}) > 1:
        raise InputError("either all clips or none must have passes")
    renders, truths, treatments = zip(*draws, strict=True)
    columns = {
        name: np.array(column, np.float32)
        for name, column in zip(Treatment._fields, zip(*treatments, strict=True), strict=True)
    }
    return torch.stack(renders), torch.stack(truths), {name: _send(column, device) for name, column in columns.items()}


def _send(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy without waiting for the device."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def augment(renders: Tensor, truths: Tensor, table: dict[str, Tensor], crop: int) -> Batch:
    """Apply each frame's `Treatment`. The result has one leading dimension."""

    def per_frame(values: Tensor) -> Tensor:
        return values.view(len(values), -1, 1, 1)

    def where(name: str, then: Tensor, otherwise: Tensor) -> Tensor:
        return torch.where(per_frame(table[name]) > 0, then, otherwise)

    color, albedo, normal, passes = _cut(renders, table["window"], crop).tensor_split(RENDER_STARTS, 1)
    first_half, second_half, depth, motion, forward = _cut(truths, table["window"], crop).split(TRUTH_CHANNELS, 1)
    to_crop = table["window"][..., :2].mT
    motion = _mix(to_crop, where("backwards", forward, motion))

    # No render is free of noise, but a finely sampled albedo under smooth light is.
    clean = 0.3 * albedo.clamp(0, 1) * (1.2 + normal[:, 2:].clamp(-1, 1))
    noise = per_frame(table["residue"]) * (first_half - second_half) / (first_half.abs() + second_half.abs() + 1e-4)
    color, second_half = where("converged", clean * (1 + noise), color), where("converged", clean, second_half)
    first_half = where("high_samples", second_half, first_half)
    light = per_frame(table["tint"] * table["fade"][:, None])
    color, first_half, second_half = (light * _mix(table["palette"], x) for x in (color, first_half, second_half))
    if passes.shape[1]:
        specular, key_light, *sizes, specular_motion, shadow_motion = passes.split(list(PASSES.values()), 1)
        shares = (light * _mix(table["palette"], x) for x in (specular, key_light))
        passes = torch.cat([*shares, *sizes, _mix(to_crop, specular_motion), _mix(to_crop, shadow_motion)], 1)

    has_albedo, has_normal, has_depth, has_motion = per_frame(table["guides"]).split(1, 1)
    smooth_motion = F.avg_pool2d(motion, 7, 1, 3, count_include_pad=False)
    return Batch(
        color=color,
        albedo=torch.where(has_albedo > 0, _mix(table["palette"], albedo), 1),
        normal=_mix(table["turn"], normal) * has_normal,
        depth=depth * has_depth,
        motion=where("rough_motion", smooth_motion, motion) * has_motion,
        passes=passes,
        brightness=ops.brightness(color) * table["brightness"],
        targets=torch.cat([first_half, second_half], 1),
        true_motion=motion,
        display=per_frame(table["display"] / table["fade"].clamp_min(1e-6)),
        first=table["first"],
        keep_history=per_frame(table["keep_history"]),
        scored=table["scored"],
        sides=color[:, :0],
    )


def _cut(images: Tensor, window: Tensor, crop: int) -> Tensor:
    steps = torch.arange(crop, device=images.device)
    x, y = (
        (window[..., 0, None, None] * steps + window[..., 1, None, None] * steps[:, None] + window[..., 2, None, None])
        .long()
        .unbind(1)
    )
    index = (y * images.shape[-1] + x).flatten(1)[:, None].expand(-1, images.shape[1], -1)
    return ops.finite(images.flatten(2).gather(2, index).unflatten(2, (crop, crop)).float())


def _mix(matrices: Tensor, images: Tensor) -> Tensor:
    return (matrices[..., None, None] * images[:, None]).sum(2)
