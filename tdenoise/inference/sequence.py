"""A whole sequence in one call."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from torch import Tensor
from torch.utils import _pytree as pytree

from tdenoise import models
from tdenoise.errors import InputError
from tdenoise.frame import Frame
from tdenoise.inference.stream import Stream
from tdenoise.inference.two_way import TwoWayStream, blocks


def denoise(
    frames: Iterable[Frame],
    model: models.Denoiser | str | Path = models.DEFAULT,
    *,
    causal: bool = False,
    merge: models.Merge | str | Path | None = None,
) -> Iterator[Tensor]:
    """The denoised image of each frame, lazily and on the model's device. A model's name loads it on the frames'.

    A network also uses later frames, of which it reads up to 16 ahead, unless it is to be `causal`. `merge` replaces
    the shipped way of joining past and future.
    """
    frames = map(_copy, frames)
    if not isinstance(model, models.Denoiser):
        first = list(islice(frames, 1))
        model, frames = models.load(model).to(first[0].color.device if first else "cpu").eval(), chain(first, frames)
    if chosen := choose_merge(model, causal, merge):
        return _both_ways(frames, TwoWayStream(model, chosen))
    return map(Stream(model), frames)


def choose_merge(model: models.Denoiser, causal: bool, merge: models.Merge | str | Path | None) -> models.Merge | None:
    """The merge to use, on the model's device, or None if no later frames are to be used."""
    if causal or not isinstance(model, models.KPCN):
        if merge is not None:
            raise InputError("a merge has no use here: only a network that is not run causally looks at later frames")
        return None
    merge = merge if isinstance(merge, models.Merge) else models.load_merge(merge).eval()
    return merge.to(next(model.parameters()))


def _both_ways(frames: Iterable[Frame], stream: TwoWayStream) -> Iterator[Tensor]:
    for window, length in blocks(frames):
        stream.look_ahead(window, [True] * length)
        yield from map(stream, window[:length])


def _copy(frame: Frame) -> Frame:
    """A frame that can wait, though a renderer writes the next into the same tensors."""
    if not isinstance(frame, Frame):
        raise InputError(f"a sequence is made of Frames, not of a {type(frame).__name__}")
    return pytree.tree_map_only(Tensor, lambda tensor: tensor.detach().clone(), frame)
