"""The few numbers that tune a classic filter, as parameters that training cannot push out of range."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from tdenoise.errors import InputError


class Constant(NamedTuple):
    """A hand-tuned value, or one for each pass, and the positive range that it may be learned in."""

    value: float | tuple[float, ...]
    low: float
    high: float


Values = Mapping[str, float | list[float]]


class Constants(nn.Module):
    """Each constant is an unbounded `nn.Parameter` in `raw`, which a sigmoid maps to the logarithm of its range.

    `initial` values replace the hand-tuned ones. `pinned` values are not learned and may lie outside the range: an
    extreme one switches its stage off.
    """

    bounds: Tensor

    def __init__(self, table: Mapping[str, Constant], initial: Values, pinned: Values) -> None:
        super().__init__()
        if unknown := (initial.keys() | pinned.keys()) - table.keys():
            raise InputError(f"no constant is named {', '.join(sorted(unknown))}; there are {', '.join(table)}")
        self.raw = nn.ParameterDict()
        bounds = []
        for name, (default, low, high) in table.items():
            shape = torch.tensor(default).shape
            value = torch.tensor({**initial, **pinned}.get(name, default), dtype=torch.float32)
            if value.shape not in (shape, ()):
                raise InputError(f"{name} takes {shape.numel()} values, not {value.numel()}")
            if name not in pinned and not ((low < value) & (value < high)).all():
                raise InputError(f"{name} must lie between {low} and {high}, not at {value.tolist()}")
            value = value.expand(shape)
            start, ratio = (value, 1.0) if name in pinned else (torch.full(shape, low), high / low)
            raw = torch.zeros(shape) if name in pinned else (value / low).log().div(torch.tensor(ratio).log()).logit()
            self.raw[name] = nn.Parameter(raw, requires_grad=name not in pinned)
            bounds.append(torch.stack([start.flatten(), torch.full((shape.numel(),), ratio)]))
        self.register_buffer("bounds", torch.cat(bounds, 1), persistent=False)

    def forward(self) -> dict[str, Tensor]:
        """The constants by name."""
        start, ratio = self.bounds
        values = start * ratio ** torch.cat([raw.flatten() for raw in self.raw.values()]).sigmoid()
        parts = values.split([raw.numel() for raw in self.raw.values()])
        return {name: part.view_as(raw) for (name, raw), part in zip(self.raw.items(), parts, strict=True)}

    def as_dict(self) -> dict[str, float | list[float]]:
        """The constants as plain numbers, ready for JSON."""
        return {name: value.tolist() for name, value in self().items()}

    def extra_repr(self) -> str:
        return listed(self())


def listed(constants: Mapping[str, Tensor]) -> str:
    """A line for each."""
    values = {name: ", ".join(f"{x:.4g}" for x in value.flatten().tolist()) for name, value in constants.items()}
    return "\n".join(f"{name}: {text}" for name, text in values.items())


def all_constants(model: nn.Module) -> dict[str, Tensor]:
    """The constants of a model and of the models within it, as in `alpha` and `specular.alpha`."""
    tables = {path: module() for path, module in model.named_modules() if isinstance(module, Constants)}
    return {
        path.removesuffix("constants") + name: value for path, table in tables.items() for name, value in table.items()
    }
