"""A differentiable temporal denoiser for path-traced animation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tdenoise.errors import InputError as InputError
    from tdenoise.frame import Frame as Frame
    from tdenoise.frame import History as History
    from tdenoise.inference.sequence import denoise as denoise
    from tdenoise.inference.stream import Stream as Stream
    from tdenoise.models import load as load
    from tdenoise.models import save as save

# Names load on first use, so that `tdenoise --help` does not wait for torch.
_HOMES = {
    "Frame": "frame",
    "History": "frame",
    "InputError": "errors",
    "Stream": "inference.stream",
    "denoise": "inference.sequence",
    "load": "models",
    "save": "models",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tdenoise' has no attribute {name!r}")
    return getattr(import_module(f"tdenoise.{_HOMES[name]}"), name)
