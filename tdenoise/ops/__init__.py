"""Pure, differentiable torch functions on `[B, C, H, W]` images: the definition of every model."""

from tdenoise.ops.accumulation import Average, accumulate, blend_factor, estimate_variance, integrate, trusted_length
from tdenoise.ops.albedo import demodulate, remodulate, split_albedo
from tdenoise.ops.change import shading_stability
from tdenoise.ops.clamping import clamp_pull, firefly_scale, neighbourhood
from tdenoise.ops.convolution import add_enlarged, convolve
from tdenoise.ops.evidence import Evidence, Warped, describe
from tdenoise.ops.features import coarse_features, compress, fold, squash
from tdenoise.ops.filtering import (
    EdgeStops,
    FineStops,
    atrous,
    edge_kernel,
    edge_stopping_pass,
    predicted_pass,
    softmax_kernel,
)
from tdenoise.ops.geometry import surface
from tdenoise.ops.inversion import invert_motion
from tdenoise.ops.mixing import clip, clip_ringing, mix, mixing_weights
from tdenoise.ops.motion import motion_from_position, move_rigidly, position_from_depth, position_from_z_buffer
from tdenoise.ops.pixels import box_mean, brightness, finite, luminance, unfold_planes
from tdenoise.ops.reprojection import continuity, reproject, reproject_all, valid_taps
from tdenoise.ops.warping import cubic_warp, cubic_warp_all, safe_sharpness, warp

__all__ = [
    "Average",
    "EdgeStops",
    "Evidence",
    "FineStops",
    "Warped",
    "accumulate",
    "add_enlarged",
    "atrous",
    "blend_factor",
    "box_mean",
    "brightness",
    "clamp_pull",
    "clip",
    "clip_ringing",
    "coarse_features",
    "compress",
    "continuity",
    "convolve",
    "cubic_warp",
    "cubic_warp_all",
    "demodulate",
    "describe",
    "edge_kernel",
    "edge_stopping_pass",
    "estimate_variance",
    "finite",
    "firefly_scale",
    "fold",
    "integrate",
    "invert_motion",
    "luminance",
    "mix",
    "mixing_weights",
    "motion_from_position",
    "move_rigidly",
    "neighbourhood",
    "position_from_depth",
    "position_from_z_buffer",
    "predicted_pass",
    "remodulate",
    "reproject",
    "reproject_all",
    "safe_sharpness",
    "shading_stability",
    "softmax_kernel",
    "split_albedo",
    "squash",
    "surface",
    "trusted_length",
    "unfold_planes",
    "valid_taps",
    "warp",
]
