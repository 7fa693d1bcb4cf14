"""Pure, differentiable torch functions on `[B, C, H, W]` images: the definition of every model."""

from tdenoise.ops.accumulation import Average, accumulate, blend_factor, estimate_variance, integrate, trusted_length
from tdenoise.ops.albedo import demodulate, remodulate, split_albedo
from tdenoise.ops.change import shading_stability
from tdenoise.ops.clamping import clamp_pull, firefly_scale, neighbourhood
from tdenoise.ops.convolution import add_enlarged, convolve, perceptron
from tdenoise.ops.evidence import Evidence, Warped, describe
from tdenoise.ops.features import coarse_features, compress, expand, fold, squash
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
from tdenoise.ops.pixels import box_mean, brightness, finite, luminance, tone, unfold_planes
from tdenoise.ops.regression import regress
from tdenoise.ops.reliable import disocclusion_motion, reflection_position, shadow_position, spread_motion
from tdenoise.ops.reprojection import continuity, reproject, reproject_all, valid_taps
from tdenoise.ops.sampling import error_estimate, next_samples, sample_density
from tdenoise.ops.upsampling import shrink, upsample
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
    "disocclusion_motion",
    "edge_kernel",
    "edge_stopping_pass",
    "error_estimate",
    "estimate_variance",
    "expand",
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
    "next_samples",
    "perceptron",
    "position_from_depth",
    "position_from_z_buffer",
    "predicted_pass",
    "reflection_position",
    "regress",
    "remodulate",
    "reproject",
    "reproject_all",
    "safe_sharpness",
    "sample_density",
    "shading_stability",
    "shadow_position",
    "shrink",
    "softmax_kernel",
    "split_albedo",
    "spread_motion",
    "squash",
    "surface",
    "tone",
    "trusted_length",
    "unfold_planes",
    "upsample",
    "valid_taps",
    "warp",
]
