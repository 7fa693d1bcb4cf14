"""Models by name, and in files: safetensors with the config and a format version, so loading runs no code."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from tdenoise.errors import InputError
from tdenoise.models.atrous import Atrous
from tdenoise.models.autoencoder import Autoencoder
from tdenoise.models.base import Denoiser
from tdenoise.models.kpcn import KPCN
from tdenoise.models.merge import Merge
from tdenoise.models.regression import Regression
from tdenoise.models.relax import Relax
from tdenoise.models.svgf import SVGF
from tdenoise.models.taa import TAA

FORMAT = 1
DEFAULT = "kpcn"
ARCHITECTURES: dict[str, type[Denoiser]] = {
    "svgf": SVGF,
    "atrous": Atrous,
    "taa": TAA,
    "regression": Regression,
    "relax": Relax,
    "kpcn": KPCN,
    "autoencoder": Autoencoder,
}
HAND_TUNED = ("svgf", "atrous", "taa", "regression")
PRIOR = "prior"
"""The name of the merge that has no network."""


def _shipped(folder: str) -> dict[str, Path]:
    package = Path(__file__).parents[1]  # a wheel holds the checkpoints inside it, a clone beside it
    return {path.stem: path for root in (package.parent, package) for path in root.glob(f"{folder}/*.safetensors")}


SHIPPED, SHIPPED_MERGES = _shipped("checkpoints"), _shipped("checkpoints/merges")


def load(model: str | Path = DEFAULT) -> Denoiser:
    """A shipped model by its name, or the one in a checkpoint file. It is on the CPU, and can be trained."""
    if model in HAND_TUNED:
        return ARCHITECTURES[str(model)]()
    return _read(_find(model, SHIPPED, HAND_TUNED), ARCHITECTURES)


def load_merge(merge: str | Path | None = None) -> Merge:
    """As `load`, for the merge of a two-way run. The default is the trained one, where one is shipped."""
    if merge is None:
        merge = "trained" if "trained" in SHIPPED_MERGES else PRIOR
    return Merge() if merge == PRIOR else _read(_find(merge, SHIPPED_MERGES, [PRIOR]), {"merge": Merge})


def _find(name: str | Path, shipped: Mapping[str, Path], built_in: Sequence[str]) -> Path:
    path = shipped.get(str(name), Path(name))
    if not path.is_file():
        raise InputError(f"{name} is neither a checkpoint nor one of {', '.join([*built_in, *sorted(shipped)])}")
    return path


def _read[M: nn.Module](path: Path, architectures: Mapping[str, type[M]]) -> M:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["tdenoise"])
            if header["format"] != FORMAT:
                raise ValueError(f"its format is {header['format']}, and this release reads {FORMAT}")
            if header["architecture"] not in architectures:
                raise ValueError(f"its architecture is {header['architecture']}, not {' or '.join(architectures)}")
            module = architectures[header["architecture"]](**header["config"])
            module.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"{path} is not a tdenoise checkpoint of the kind that is needed: {reason}") from error
    return module


def save(model: Denoiser | Merge, path: str | Path, *, half: bool = False) -> None:
    """Write `model` for `load` or `load_merge`. With `half`, a network's weights take half the space."""
    names = {Merge: "merge"} | {architecture: name for name, architecture in ARCHITECTURES.items()}
    if type(model) not in names:
        raise InputError(f"{type(model).__name__} is not in tdenoise.models.ARCHITECTURES, so it could not be loaded")
    header = {"format": FORMAT, "architecture": names[type(model)], "config": model.config}
    tensors = {k: (v.half() if half and v.dim() > 1 else v).cpu().contiguous() for k, v in model.state_dict().items()}
    partial = Path(f"{path}.partial")
    save_file(tensors, partial, {"tdenoise": json.dumps(header)})
    partial.replace(path)
