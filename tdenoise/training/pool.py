"""Clips held on the training device, packed so that a batch is gathered with a few large copies."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from tdenoise.frame import Frame
from tdenoise.inference.precision import half_precision
from tdenoise.models import Denoiser
from tdenoise.training.clip import Clip

RENDER_STARTS = (3, 6, 9)
"""The channels at which albedo, normal and any passes follow the colour."""
TRUTH_CHANNELS = (3, 3, 1, 2, 2)
"""The reference's two halves, the depth, the motion and the forward motion."""
TRUST = 0.6
"""How far targets move towards a teacher's result. The rest of the way would teach its blur too."""


@dataclass(frozen=True, eq=False)
class PackedClip:
    renders: Sequence[Sequence[Tensor]]
    """For each noisy render and frame, its colour and what follows at `RENDER_STARTS`."""
    fine_render: Sequence[Tensor] | None
    """The first half of the reference as a render, if a second half is left to be its target."""
    truth: Sequence[Tensor]
    """For each frame, its `TRUTH_CHANNELS`."""
    clean: Tensor
    """The whole reference, as the teacher leaves it."""
    has_reference: Sequence[bool]
    fixed_seed: bool
    reversible: bool

    @classmethod
    def of(cls, clip: Clip, device: torch.device, teacher: Denoiser | None = None) -> Self:
        def pack(*images: Tensor) -> Tensor:
            return torch.cat([image.to(device, torch.half) for image in images], -3)

        # Passes are neither rendered finely nor followed forwards in time.
        fine_render, passes = None, [] if clip.passes is None else [clip.passes]
        if (
            len(clip.reference) == 2
            and not passes
            and clip.reference_albedo is not None
            and clip.reference_normal is not None
        ):
            fine_render = pack(clip.reference[0], clip.reference_albedo, clip.reference_normal).unbind()
        reference = clip.reference.to(device).float()
        clean = reference.mean(0)
        halves = list(reference) if len(reference) == 2 else [clean] * 2
        if teacher:
            clean = _cleaned(clean, clip, teacher)
            halves = [half.lerp(clean, TRUST) for half in halves]
        forward_motion = clip.motion if clip.forward_motion is None else clip.forward_motion
        return cls(
            renders=[render.unbind() for render in pack(clip.color, clip.albedo, clip.normal, *passes)],
            fine_render=fine_render,
            truth=pack(*halves, clip.depth, clip.motion, forward_motion).unbind(),
            clean=pack(clean),
            has_reference=clip.has_reference.tolist(),
            fixed_seed=bool(clip.fixed_seed),
            reversible=clip.forward_motion is not None and len(clip.motion) > 1 and not passes,
        )

    def quieted(self, t: int, render: Tensor, noise: float) -> tuple[Tensor, Tensor]:
        """A render of frame `t` with only that share of its `noise`, and the truth that goes with it."""
        assert self.fine_render is not None
        clean, guides = self.clean[t], self.fine_render[t][RENDER_STARTS[0] :]
        truth = torch.cat([clean, clean, self.truth[t][sum(TRUTH_CHANNELS[:2]) :]])
        return torch.cat([clean, guides]).lerp(render, noise), truth


@torch.no_grad()
def _cleaned(reference: Tensor, clip: Clip, teacher: Denoiser) -> Tensor:
    """The frames of a reference, each denoised on its own, with the best guides that the clip has."""
    albedo, normal = (
        noisy.float().mean(0) if fine is None else fine
        for fine, noisy in ((clip.reference_albedo, clip.albedo), (clip.reference_normal, clip.normal))
    )
    known, device = clip.has_reference, reference.device
    if not known.any():
        return reference
    color, albedo, normal, depth = (x[known].to(device).float() for x in (reference, albedo, normal, clip.depth))
    with half_precision(device):
        image, _ = teacher(Frame(color, albedo, normal, depth))
    return reference.index_put((known.to(device),), image)


class Pool:
    """The clips of one epoch. Those that the last epoch held are not read again."""

    def __init__(self, device: torch.device, teacher: Denoiser | None = None) -> None:
        self.device, self.teacher = device, teacher and teacher.to(device).eval()
        self._held: dict[str, PackedClip] = {}

    def hold(self, readers: Mapping[str, Callable[[], Clip]]) -> list[PackedClip]:
        self._held = {name: clip for name, clip in self._held.items() if name in readers}
        missing = [name for name in readers if name not in self._held]
        with ThreadPoolExecutor(4) as threads:
            loaded = threads.map(lambda name: PackedClip.of(readers[name](), self.device, self.teacher), missing)
            self._held.update(zip(missing, loaded, strict=True))
        return [self._held[name] for name in readers]
