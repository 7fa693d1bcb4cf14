"""Models: `nn.Module`s that compose the ops, and differ in who chooses the weights."""

from tdenoise.models.atrous import Atrous
from tdenoise.models.base import Denoiser, Step, Weights
from tdenoise.models.checkpoint import ARCHITECTURES, DEFAULT, load, save
from tdenoise.models.kpcn import KPCN
from tdenoise.models.svgf import SVGF

__all__ = ["ARCHITECTURES", "DEFAULT", "KPCN", "SVGF", "Atrous", "Denoiser", "Step", "Weights", "load", "save"]
