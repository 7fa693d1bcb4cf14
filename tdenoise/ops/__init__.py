"""Pure, differentiable torch functions on `[B, C, H, W]` images: the definition of every model."""

from tdenoise.ops.accumulation import Average, accumulate, blend_factor, estimate_variance, integrate, trusted_length
from tdenoise.ops.albedo import demodulate, remodulate, split_albedo
from tdenoise.ops.change import shading_stability
from tdenoise.ops.clamping import clamp_pull, firefly_scale, neighbourhood
from tdenoise.ops.filtering import EdgeStops, atrous, edge_kernel, edge_stopping_pass, predicted_pass, softmax_kernel
from tdenoise.ops.geometry import surface
from tdenoise.ops.inversion import invert_motion
from tdenoise.ops.motion import motion_from_position, move_rigidly, position_from_depth, position_from_z_buffer
from tdenoise.ops.pixels import box_mean, brightness, finite, luminance
from tdenoise.ops.reprojection import continuity, reproject, reproject_all, valid_taps
from tdenoise.ops.warping import cubic_warp, safe_sharpness, warp

__all__ = [
    "Average",
    "EdgeStops",
    "accumulate",
    "atrous",
    "blend_factor",
    "box_mean",
    "brightness",
    "clamp_pull",
    "continuity",
    "cubic_warp",
    "demodulate",
    "edge_kernel",
    "edge_stopping_pass",
    "estimate_variance",
    "finite",
    "firefly_scale",
    "integrate",
    "invert_motion",
    "luminance",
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
    "surface",
    "trusted_length",
    "valid_taps",
    "warp",
]
