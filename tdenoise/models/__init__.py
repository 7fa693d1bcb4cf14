"""Models: `nn.Module`s that compose the ops, and differ in who chooses the weights."""

from tdenoise.models.atrous import Atrous
from tdenoise.models.autoencoder import Autoencoder
from tdenoise.models.base import Denoiser, Step, Weights
from tdenoise.models.checkpoint import ARCHITECTURES, DEFAULT, load, load_merge, save
from tdenoise.models.kpcn import KPCN
from tdenoise.models.merge import Merge
from tdenoise.models.regression import Regression
from tdenoise.models.relax import Relax
from tdenoise.models.svgf import SVGF
from tdenoise.models.taa import TAA

__all__ = [
    "ARCHITECTURES",
    "DEFAULT",
    "KPCN",
    "SVGF",
    "TAA",
    "Atrous",
    "Autoencoder",
    "Denoiser",
    "Merge",
    "Regression",
    "Relax",
    "Step",
    "Weights",
    "load",
    "load_merge",
    "save",
]
