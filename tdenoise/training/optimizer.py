"""Muon for convolutions and Adam for the rest, as one optimiser.

`torch.optim.Muon` takes only matrices and treats them one by one; this takes convolutions, all in one batch.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """Groups with `orthogonal` set take orthogonalised momentum steps, scaled to the size of Adam's.

    `paces` holds a factor on the rate for some weights.
    """

    def __init__(self, groups: Iterable[dict[str, Any]], lr: float, paces: Mapping[Tensor, float]) -> None:
        super().__init__(groups, {"lr": lr, "weight_decay": 0.0, "orthogonal": False, "steps": 0})
        self.paces = paces

    def step(self, closure: Callable[[], float] | None = None) -> float | None:  # type: ignore[override]
        loss = None if closure is None else closure()
        with torch.no_grad():
            for group in self.param_groups:
                if weights := [weight for weight in group["params"] if weight.grad is not None]:
                    group["steps"] += 1
                    updates = self._muon(weights) if group["orthogonal"] else self._adam(weights, group["steps"])
                    rates = [group["lr"] * self.paces.get(weight, 1) for weight in weights]
                    torch._foreach_mul_(weights, [1 - rate * group["weight_decay"] for rate in rates])
                    torch._foreach_mul_(updates, rates)
                    torch._foreach_sub_(weights, updates)
        return loss

    def _average(self, name: str, weights: list[Tensor], values: list[Tensor], decay: float) -> list[Tensor]:
        for weight in weights:
            if name not in self.state[weight]:
                self.state[weight][name] = torch.zeros_like(weight)
        averages = [self.state[weight][name] for weight in weights]
        torch._foreach_lerp_(averages, values, 1 - decay)
        return averages

    def _adam(self, weights: list[Tensor], steps: int) -> list[Tensor]:
        grads: list[Any] = [weight.grad for weight in weights]
        mean = self._average("mean", weights, grads, 0.9)
        spread = torch._foreach_sqrt(self._average("square", weights, list(torch._foreach_mul(grads, grads)), 0.99))
        torch._foreach_add_(spread, 1e-10)
        return list(torch._foreach_mul(torch._foreach_div(mean, spread), (1 - 0.99**steps) ** 0.5 / (1 - 0.9**steps)))

    def _muon(self, weights: list[Tensor]) -> list[Tensor]:
        grads: list[Any] = [weight.grad for weight in weights]
        directions = torch._foreach_lerp(grads, self._average("mean", weights, grads, 0.95), 0.95)
        # Padding with zeros does not change a matrix's orthogonalisation, so all shapes share one batch.
        shapes = [(len(weight), weight[0].numel()) for weight in weights]
        stack = weights[0].new_zeros(len(weights), *map(max, zip(*shapes, strict=True)))
        for slot, direction, (rows, columns) in zip(stack, directions, shapes, strict=True):
            slot[:rows, :columns].view(direction.shape).copy_(direction)
        stack = _orthogonalise(stack)
        return [
            torch.mul(slot[:rows, :columns].view(weight.shape), 0.2 * max(rows, columns) ** 0.5, out=direction)
            for slot, weight, direction, (rows, columns) in zip(stack, weights, directions, shapes, strict=True)
        ]


def _orthogonalise(x: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1 (Jordan et al. 2024)."""
    x = (x / (x.norm(dim=(1, 2), keepdim=True) + 1e-20)).to(torch.bfloat16 if x.is_cuda else x.dtype)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()
