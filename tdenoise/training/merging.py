"""Training a merge: the denoiser runs both ways over a window, without gradients."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from tdenoise.errors import InputError
from tdenoise.frame import Frame, History
from tdenoise.inference.two_way import played_backwards
from tdenoise.models import KPCN, Denoiser, Merge
from tdenoise.models.base import complete
from tdenoise.models.merge import Side


def new_merge(denoiser: Denoiser, options: dict[str, Any]) -> Merge:
    """An untrained merge for `denoiser`."""
    if not isinstance(denoiser, KPCN) or not options.get("widths"):
        raise InputError("to train a 'merge', give its widths, and a network as start_from")
    try:
        return Merge(**options)
    except TypeError as error:
        raise InputError(f"the options do not fit a 'merge': {error}") from error


def merged_window(
    denoiser: Denoiser, merge: Merge, frames: Sequence[Frame], history: History | None, scored: Tensor | None
) -> tuple[Sequence[Tensor], History]:
    """The merged images, and the forward history after the last. Those that are not `scored` may stay unmerged."""
    with torch.no_grad():
        pasts, history = _sweep(denoiser, frames, history)
        backwards = map(played_backwards, frames[::-1], [frames[-1], *frames[:0:-1]])
        futures, _ = _sweep(denoiser, backwards, None)
        frame, past, future = (pytree.tree_map(_stacked, *each) for each in (frames, pasts, futures[::-1]))
        # Only the past brings long histories and cuts from the window before, but a merge meets them on either side.
        swap = (torch.arange(len(frame.color), device=frame.color.device) % len(frames[0].color) % 2).bool()
        past, future = (
            Side(*(torch.where(swap.view(-1, 1, 1, 1), b, a) for a, b in zip(*sides, strict=True)))
            for sides in ((past, future), (future, past))
        )
    if scored is None or not scored.is_cpu or not scored.any():  # a CUDA graph needs the same shapes in every step
        return _merged(merge, frame, past, future).chunk(len(frames)), history
    wanted = scored.flatten() > 0
    merged = _merged(merge, *pytree.tree_map_only(Tensor, lambda tensor: tensor[wanted], (frame, past, future)))
    return past.image.index_put((wanted,), merged).chunk(len(frames)), history


def _merged(merge: Merge, frame: Frame, past: Side, future: Side) -> Tensor:
    return merge(complete(frame, None, frame.color.dtype), past, future)[0]


def _sweep(denoiser: Denoiser, frames: Iterable[Frame], history: History | None) -> tuple[list[Side], History]:
    sides = []
    for frame in frames:
        _, history = denoiser(frame, history)
        sides.append(Side.of(history))
    assert history is not None
    return sides, history


def _stacked(*leaves: Any) -> Any:
    return torch.cat(leaves) if isinstance(leaves[0], Tensor) else leaves[0]
