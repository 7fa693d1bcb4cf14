import torch

from tdenoise import ops


def point(*xyz):
    return torch.tensor(xyz, dtype=torch.float64).view(1, 3, 1, 1)


UP = point(0, 0, 1)


def test_a_shadow_lay_where_the_past_light_cast_the_past_blocker():
    shadow = ops.shadow_position(point(7, 7, 0), UP, blocker=point(1, 0, 1), light=point(0, 0, 3))
    torch.testing.assert_close(shadow, point(1.5, 0, 0))


def test_a_grazing_shadow_stays_with_its_surface():
    torch.testing.assert_close(ops.shadow_position(point(7, 7, 0), UP, point(1, 0, 1), point(0, 0, 1)), point(7, 7, 0))


def test_a_reflection_lay_behind_the_mirror():
    torch.testing.assert_close(ops.reflection_position(point(5, 5, 1), UP, point(2, 3, 4)), point(2, 3, -2))


def test_gradients():
    for op, count in ((ops.shadow_position, 4), (ops.reflection_position, 3)):
        inputs = [(UP * i + torch.rand(1, 3, 2, 2)).requires_grad_() for i in range(count)]
        assert torch.autograd.gradcheck(op, inputs)


def test_uncovered_background_finds_background():
    """A bar moves 3 pixels to the right in front of a still wall."""
    x = torch.arange(24.0).expand(1, 1, 4, 24)
    before, now = (((x >= left) & (x < left + 6)).float() for left in (8, 11))
    motion, forward = (torch.cat([speed, 0 * speed], 1) for speed in (-3 * now, 3 * before))
    surfaces = (ops.surface(torch.zeros(1, 3, 4, 24), 5 - 4 * bar) for bar in (now, before))
    confidence = ops.valid_taps(*surfaces, motion, torch.tensor(0.1), torch.tensor(1.0)).sum(1, keepdim=True)
    assert not torch.allclose(ops.warp(before, motion), now, atol=1e-4)
    reliable = ops.disocclusion_motion(motion, forward, confidence)
    torch.testing.assert_close(ops.warp(before, reliable), now, atol=1e-4, rtol=0)
