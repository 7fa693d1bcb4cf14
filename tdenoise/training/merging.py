"""Training a merge. The frozen network takes far longer than the merge does, so what it makes serves many steps."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from tdenoise.errors import InputError
from tdenoise.frame import Frame, History
from tdenoise.inference.precision import half_precision
from tdenoise.inference.two_way import played_backwards
from tdenoise.models import KPCN, Denoiser, Merge
from tdenoise.models.base import complete
from tdenoise.models.merge import SIDE_CHANNELS, Side
from tdenoise.training.batches import Batch


def new_merge(denoiser: Denoiser, options: dict[str, Any]) -> Merge:
    """An untrained merge for `denoiser`."""
    if not isinstance(denoiser, KPCN) or not options.get("widths"):
        raise InputError("to train a 'merge', give its widths, and a network as start_from")
    try:
        return Merge(**options)
    except TypeError as error:
        raise InputError(f"the options do not fit a 'merge': {error}") from error


def merged(merge: Merge, frames: Sequence[Frame], sides: Tensor) -> Sequence[Tensor]:
    """The image of each frame, given `both_sides`."""
    frame = pytree.tree_map(lambda *x: torch.cat(x) if isinstance(x[0], Tensor) else x[0], *frames)
    past, future = (
        Side(*(x.contiguous() for x in side.split(SIDE_CHANNELS, 1))) for side in sides.flatten(0, 1).chunk(2, 1)
    )
    return merge(complete(frame, None, frame.color.dtype), past, future)[0].chunk(len(frames))


@torch.no_grad()
def both_sides(denoiser: Denoiser, frames: Sequence[Frame], history: History | None) -> tuple[Tensor, History]:
    """Each frame's `Side` of the past and of the future, `[T, B, C, H, W]`, and the history after the last."""
    backwards = map(played_backwards, frames[::-1], [frames[-1], *frames[:0:-1]])
    with half_precision(frames[0].color.device):
        (past, history), (future, _) = _sweep(denoiser, frames, history), _sweep(denoiser, backwards, None)
    return torch.cat([past, future.flip(0)], 2), history


def replayed(denoiser: Denoiser, windows: Iterable[Batch], steps: int, seed: int) -> Iterator[Batch]:
    """So many batches with `sides`, each of two frames, drawn from the scored frames of `windows`."""
    pieces, history = [], None
    for batch in windows:
        sides, history = both_sides(denoiser, [now.frame for now in batch.unbind()], history and batch.resume(history))
        # Lane after lane, so that a frame follows its predecessor unless it is marked as a first.
        alone = 1 - torch.cat([0 * batch.scored[:1], batch.scored[:-1]])
        batch = batch._replace(sides=sides, first=torch.maximum(batch.first, alone))
        pieces.append([field.transpose(0, 1)[batch.scored.T > 0] for field in batch])
    pool, generator = Batch(*map(torch.cat, zip(*pieces, strict=True))), torch.Generator().manual_seed(seed)
    if not len(pool.color):
        raise InputError("no frame of an epoch has a reference: raise steps_per_epoch, or lower reuse")
    for _ in range(steps):
        starts = torch.randint(len(pool.color), (2 * batch.color.shape[1],), generator=generator)
        pairs = Batch(*(field[torch.stack([starts, (starts + 1) % len(pool.color)])] for field in pool))
        pairs.first[0] = 1
        # Only the past brings long histories and cuts from the window before, but a merge meets them on either side.
        pairs.sides[:, ::2] = pairs.sides[:, ::2].roll(sum(SIDE_CHANNELS), 2)
        yield pairs


def _sweep(denoiser: Denoiser, frames: Iterable[Frame], history: History | None) -> tuple[Tensor, History]:
    sides = []
    for frame in frames:
        _, history = denoiser(frame, history)
        sides.append(torch.cat(Side.of(history), 1))
    assert history is not None
    return torch.stack(sides), history
