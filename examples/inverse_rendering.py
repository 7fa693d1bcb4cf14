"""Recover a wall's colour from a picture, at one sample a pixel, with gradients flowing through the denoiser."""

import drjit as dr
import mitsuba as mi
import torch
from cornell import as_frame, cornell_box
from torch import Tensor

import tdenoise
from tdenoise import ops

WALL = "red.reflectance.value"


def recover(steps: int = 40, size: int = 32) -> tuple[Tensor, Tensor]:
    """The colour that was found, and the true one."""
    scene, model = cornell_box(size), tdenoise.load("kpcn-fast").requires_grad_(False)
    parameters = mi.traverse(scene)
    truth, target = parameters[WALL].torch().flatten().cpu(), as_frame(mi.render(scene, spp=256).torch()).color

    @dr.wrap(source="torch", target="drjit")
    def render(color: mi.TensorXf, seed: int) -> mi.TensorXf:
        parameters.update({WALL: dr.unravel(mi.Color3f, color.array)})
        return mi.render(scene, parameters, spp=1, seed=seed)

    color = torch.full((3,), 0.3, device=target.device, requires_grad=True)
    optimizer = torch.optim.Adam([color], lr=0.03, betas=(0.7, 0.99))
    for step in range(steps):
        image, _ = model.to(target.device)(as_frame(render(color, step + 1)))
        optimizer.zero_grad()
        (ops.tone(image + 0.01) - ops.tone(target + 0.01)).square().mean().backward()
        optimizer.step()
        color.detach().clamp_(0, 1)
    return color.detach().cpu(), truth


if __name__ == "__main__":
    print("found {}, for {}".format(*recover()))
