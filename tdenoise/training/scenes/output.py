"""Where a recipe's clips go, as clip files or as EXR shots."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tdenoise.training.clip import Clip
from tdenoise.training.scenes.recipe import Recipe


def destination(recipe: Recipe, folder: Path, index: int) -> Path:
    """The file or folder of one clip. It exists only once it is complete."""
    name = f"{recipe.split}-{recipe.seed}-{index:05d}"
    return folder / (name if recipe.format == "exr" else f"{name}.safetensors")


def write(recipe: Recipe, clip: Clip, path: Path) -> None:
    if recipe.format == "clip":
        clip.save(path)
        return
    with TemporaryDirectory(prefix=".", suffix=".partial", dir=path.parent) as scratch:
        shot = Path(scratch) / path.name
        _write_shot(clip, shot)
        shot.rename(path)


def _write_shot(clip: Clip, shot: Path) -> None:
    from tdenoise.io import write_frame  # clip files need no image libraries

    for t, referenced in enumerate(clip.has_reference):
        name, now = f"{shot.name}.{t + 1:04d}.exr", slice(t, t + 1)
        write_frame(shot / "noisy" / name, clip.frame(t))
        if referenced:
            write_frame(shot / "reference" / name, clip.reference[:, now].float().mean(0))
