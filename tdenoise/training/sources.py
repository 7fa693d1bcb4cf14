"""Finding clips in the folders that users train on."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from tdenoise.errors import InputError
from tdenoise.training.clip import Clip


def find_clips(folder: Path, frames: int, size: int) -> dict[str, Callable[[], Clip]]:
    """The clips under `folder` in a stable order, each by a name of its own and not yet read.

    Clip files come as they are. Whole shots are cut into clips of up to `frames` frames of `size`² pixels.
    """
    clips = {str(path.resolve()): partial(Clip.load, path) for path in sorted(folder.glob("*.safetensors"))}
    if not clips:
        raise InputError(f"{folder} holds no training data")
    return dict(clips)
