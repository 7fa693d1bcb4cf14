"""Networks that are quick to run, and frames for them."""

import torch

import tdenoise
from tdenoise.models import KPCN, Merge
from tests.io.renders import scene


def stirred(module):
    """The module with weights so large that every one of them matters."""
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.08)
    return module.eval()


def small_network():
    return stirred(KPCN(widths=[8, 8], state=4, steps=[1, 2]))


def small_merge():
    return stirred(Merge(widths=[8, 8], steps=[1, 2]))


def saved_network(folder):
    """The options that make `tdenoise denoise` use a small network and a small merge."""
    tdenoise.save(small_network(), folder / "model.safetensors")
    tdenoise.save(small_merge(), folder / "merge.safetensors")
    return "--model", folder / "model.safetensors", "--merge", folder / "merge.safetensors"


def frame(number, **options):
    return tdenoise.Frame(**{role: torch.from_numpy(x)[None] for role, x in scene(number, **options).items()})
