"""The unit of training data: a few frames of one small view, and the file that holds them."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from tdenoise.errors import InputError
from tdenoise.frame import Frame

FORMAT = "tdenoise-clip-1"


@dataclass(frozen=True, eq=False)
class Clip:
    """T frames, each rendered K times with independent noise. Images are half floats, in `Frame`'s conventions.

    Radiance is scaled so that the clip looks well exposed. A missing albedo is all 1, any other guide all 0.
    """

    color: Tensor
    """`[K, T, 3, H, W]`"""
    albedo: Tensor
    """`[K, T, 3, H, W]`, from the same samples as `color`."""
    normal: Tensor
    """`[K, T, 3, H, W]`, likewise."""
    depth: Tensor
    """`[T, 1, H, W]`"""
    motion: Tensor
    """`[T, 2, H, W]`"""
    reference: Tensor
    """`[R, T, 3, H, W]`, independent of `color`. The target is their mean. With R = 2, one half can be the input
    and the other its target, which teaches high sample counts."""
    has_reference: Tensor
    """`[T]`, bool. Frames without a reference only build up history."""
    fixed_seed: Tensor
    """`[]`, bool: whether each of the K renders used one seed for all its frames."""
    forward_motion: Tensor | None = None
    """`[T, 2, H, W]`. With it the clip can be played backwards too."""
    reference_albedo: Tensor | None = None
    """`[T, 3, H, W]`, the guide that goes with `reference[0]`."""
    reference_normal: Tensor | None = None
    """`[T, 3, H, W]`, likewise."""
    passes: Tensor | None = None
    """`[K, T, 13, H, W]`: all of `frame.PASSES`, in their order."""

    def frame(self, t: int) -> Frame:
        """One frame of the first render."""
        now = slice(t, t + 1)
        images = self.color[0, now], self.albedo[0, now], self.normal[0, now], self.depth[now], self.motion[now]
        return Frame(*images).with_passes(None if self.passes is None else self.passes[0, now])

    def save(self, path: Path) -> None:
        """Write the clip. The file appears whole or not at all."""
        tensors = {field.name: getattr(self, field.name) for field in fields(self)}
        partial = path.with_suffix(".partial")
        save_file({k: v.contiguous() for k, v in tensors.items() if v is not None}, partial, {"format": FORMAT})
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a clip that `save` wrote."""
        try:
            with safe_open(path, "pt") as file:
                if (file.metadata() or {}).get("format") != FORMAT:
                    raise InputError(f"{path} is not a clip in the format {FORMAT}")
                return cls(**{name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
        except SafetensorError as error:
            raise InputError(f"{path} is not a readable clip: {error}") from error
