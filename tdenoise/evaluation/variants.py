"""What an ablation switches off, read from YAML, and the models that result."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tdenoise.errors import InputError
from tdenoise.models import Denoiser
from tdenoise.training.settings import blaming, read_settings

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the configs inside the package, a clone beside it.
CONFIGS = next((root / "configs" for root in (_PACKAGE, _PACKAGE.parent) if (root / "configs").is_dir()), _PACKAGE)
COMPLETE = "complete"
"""The variant that every model has: itself."""
INPUTS = ("history", "albedo", "normal", "depth", "motion")


@dataclass(frozen=True)
class Variant:
    """A change to a model, or to what it is given."""

    options: dict[str, Any] = field(default_factory=dict)
    """Arguments of the model's constructor."""
    withhold: list[str] = field(default_factory=list)
    """Those of `INPUTS` that the model is not given."""

    def __post_init__(self) -> None:
        if not isinstance(self.options, dict):
            raise InputError(f"options must map names to values, and is {self.options!r}")
        if not isinstance(self.withhold, list) or any(name not in INPUTS for name in self.withhold):
            raise InputError(f"withhold must be a list out of {', '.join(INPUTS)}, and is {self.withhold!r}")

    def of(self, model: Denoiser, trained: bool) -> Denoiser:
        """The model built again with the options, and if it was `trained`, with its weights."""
        if not self.options:
            return model
        try:
            changed = type(model)(**model.config | self.options)
            if trained:
                changed.load_state_dict(model.state_dict())
        except TypeError as error:
            raise InputError(f"the options {self.options} do not fit: {error}") from error
        except RuntimeError as error:
            raise InputError(f"the options {self.options} need other weights, so they need --retrain") from error
        return changed


def load_variants(path: Path) -> dict[str, dict[str, Variant]]:
    """For each model's name, its variants by their labels, `COMPLETE` first."""
    settings = read_settings(path)
    with blaming(path, otherwise=path):
        if not settings:
            raise InputError("no model is named")
        try:
            return {
                str(name): {COMPLETE: Variant()} | {str(label): Variant(**fields) for label, fields in own.items()}
                for name, own in settings.items()
            }
        except (AttributeError, TypeError) as error:
            raise InputError(f"it must have the form MODEL: {{LABEL: {{options, withhold}}}}: {error}") from error
