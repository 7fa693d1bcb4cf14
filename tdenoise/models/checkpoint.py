"""Models by name, and in files: safetensors with the config and a format version, so loading runs no code."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from tdenoise.errors import InputError
from tdenoise.models.atrous import Atrous
from tdenoise.models.base import Denoiser
from tdenoise.models.kpcn import KPCN
from tdenoise.models.svgf import SVGF

FORMAT = 1
DEFAULT = "kpcn"
ARCHITECTURES: dict[str, type[Denoiser]] = {"svgf": SVGF, "atrous": Atrous, "kpcn": KPCN}
HAND_TUNED = ("svgf", "atrous")

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the checkpoints inside the package, a clone beside it.
SHIPPED = {path.stem: path for root in (_PACKAGE.parent, _PACKAGE) for path in root.glob("checkpoints/*.safetensors")}


def load(model: str | Path = DEFAULT) -> Denoiser:
    """A shipped model by its name, or the one in a checkpoint file. It is on the CPU, and can be trained."""
    if model in HAND_TUNED:
        return ARCHITECTURES[str(model)]()
    path = SHIPPED.get(str(model), Path(model))
    if not path.is_file():
        raise InputError(f"{model} is neither a checkpoint nor one of {', '.join([*HAND_TUNED, *sorted(SHIPPED)])}")
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["tdenoise"])
            if header["format"] != FORMAT:
                raise ValueError(f"its format is {header['format']}, and this release reads {FORMAT}")
            denoiser = ARCHITECTURES[header["architecture"]](**header["config"])
            denoiser.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is not a tdenoise checkpoint: {' '.join(str(error).split())}") from error
    return denoiser


def save(model: Denoiser, path: str | Path, *, half: bool = False) -> None:
    """Write `model` for `load`. With `half`, a network's weights take half the space."""
    names = {architecture: name for name, architecture in ARCHITECTURES.items()}
    if type(model) not in names:
        raise InputError(f"{type(model).__name__} is not in tdenoise.models.ARCHITECTURES, so it could not be loaded")
    header = {"format": FORMAT, "architecture": names[type(model)], "config": model.config}
    tensors = {k: (v.half() if half and v.dim() > 1 else v).cpu().contiguous() for k, v in model.state_dict().items()}
    partial = Path(f"{path}.partial")
    save_file(tensors, partial, {"tdenoise": json.dumps(header)})
    partial.replace(path)
