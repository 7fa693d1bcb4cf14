import pytest
import torch

from tdenoise import ops
from tdenoise.ops.pixels import pixel_centers


@pytest.mark.parametrize("zoom", [0.9, 1.1])
def test_a_zoom_is_inverted(zoom):
    offset = pixel_centers(torch.zeros(1, 1, 24, 32)) - 12
    forward = ops.invert_motion(offset * (1 / zoom - 1))
    assert (forward - offset * (zoom - 1))[..., 4:-4, 4:-4].abs().max() < 0.12


@pytest.mark.parametrize("has_depth", [True, False])
def test_a_thin_fast_object_keeps_its_own_motion(has_depth):
    motion, depth, expected = torch.zeros(2, 2, 4, 32), torch.full((2, 1, 4, 32), 9.0), torch.zeros(2, 2, 4, 32)
    motion[0, 0, :, 20], depth[0, 0, :, 20], expected[0, 0, :, 5] = -15, 2, 15
    motion[1, :, 0, 0] = torch.nan
    assert torch.equal(ops.invert_motion(motion, depth if has_depth else None), expected)
