"""A camera looks at a slanted plane. Rays and projections are worked out here without matrices."""

import math
from typing import NamedTuple

import pytest
import torch

from tdenoise import Frame, ops
from tdenoise.models import SVGF

HEIGHT, WIDTH, FOCAL, NEAR, FAR = 36, 48, 50.0, 0.5, 40.0
PLANE = torch.tensor([0.3, 0.5, 0.8]).double() / math.sqrt(0.98)
"""The plane's normal. It passes through (0, 0, -5)."""


class Camera(NamedTuple):
    """It looks along -z, turned by `yaw` about y."""

    eye: tuple = (0.0, 0.0, 0.0)
    yaw: float = 0.0
    jitter: tuple = (0.0, 0.0)

    @property
    def axes(self):
        c, s = math.cos(self.yaw), math.sin(self.yaw)
        return torch.tensor([[c, 0, -s], [0, 1, 0], [s, 0, c]], dtype=torch.double)

    @property
    def view(self):
        view = torch.eye(4).double()
        view[:3, :3], view[:3, 3] = self.axes, -self.axes @ torch.tensor(self.eye).double()
        return view[None]

    def trace(self):
        """The points that it sees, `[H, W, 3]`, and their depths."""
        x, y = (centres() + torch.tensor(self.jitter)).unbind(-1)
        rays = torch.stack([(x - WIDTH / 2) / FOCAL, (HEIGHT / 2 - y) / FOCAL, -torch.ones_like(x)], -1) @ self.axes
        eye = torch.tensor(self.eye).double()
        depth = ((-5 * PLANE[2] - eye @ PLANE) / (rays @ PLANE))[..., None]
        return eye + depth * rays, depth

    def motion_of(self, points):
        """From each pixel to where this camera's image shows its point, and the depth there."""
        x, y, z = ((points - torch.tensor(self.eye)) @ self.axes.T).unbind(-1)
        pixel = torch.stack([WIDTH / 2 - FOCAL * x / z, HEIGHT / 2 + FOCAL * y / z], -1)
        return image(pixel - torch.tensor(self.jitter) - centres()), image(-z[..., None])


def centres():
    return torch.stack(torch.meshgrid(torch.arange(WIDTH), torch.arange(HEIGHT), indexing="xy"), -1).double() + 0.5


def image(channels_last):
    return channels_last.permute(2, 0, 1)[None]


def lens(near_z=0.0, far_z=1.0):
    """The projection that takes the near and the far plane to these NDC depths."""
    b = (near_z - far_z) / (1 / NEAR - 1 / FAR)
    rows = [[2 * FOCAL / WIDTH, 0, 0, 0], [0, 2 * FOCAL / HEIGHT, 0, 0], [0, 0, b / NEAR - near_z, b], [0, 0, -1, 0]]
    return torch.tensor([rows], dtype=torch.double)


def assert_close(got, expected):
    torch.testing.assert_close(got, expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("ndc", [(0, 1), (1, 0), (-1, 1), (1, -1)], ids=["0..1", "reverse", "-1..1", "reverse -1..1"])
@pytest.mark.parametrize("handedness", [1, -1], ids=["along -z", "along +z"])
def test_motion_from_matrices(ndc, handedness):
    now, before = Camera((0.2, 0.1, -0.4), 0.1, (0.3, -0.2)), Camera((-0.1, 0.0, 0.1), -0.05, (-0.1, 0.4))
    points, depth = now.trace()
    flip = torch.tensor([1.0, 1, handedness, 1]).double().diag()
    view, past_view, projection = flip @ now.view, flip @ before.view, lens(*ndc) @ flip
    jitter, past_jitter = torch.tensor([now.jitter]).double(), torch.tensor([before.jitter]).double()
    z = image(1 / NEAR - 1 / depth) / (1 / NEAR - 1 / FAR)
    z, ndc_range = z if ndc[1] == 1 else 1 - z, "-1..1" if -1 in ndc else "0..1"

    assert_close(ops.position_from_depth(image(depth), view, projection, jitter), image(points))
    assert_close(ops.position_from_z_buffer(z, projection @ view, ndc_range, jitter), image(points))
    assert_close(ops.motion_from_position(image(points), past_view, projection, past_jitter), before.motion_of(points))


def test_an_orthographic_camera():
    projection, depth = torch.diag(torch.tensor([2 / WIDTH, 2 / HEIGHT, -0.1, 1]))[None], 1 + torch.rand(1, 1, 36, 48)
    position = ops.position_from_depth(depth, Camera((2.0, 1.0, 0.0)).view.float(), projection)
    motion, _ = ops.motion_from_position(position, Camera().view.float(), projection)
    assert_close(position[:, 2:], -depth)
    assert_close(motion.mean((0, 2, 3)), torch.tensor([2.0, -1.0]))


def test_points_behind_the_camera_lead_off_screen():
    motion, _ = ops.motion_from_position(image(Camera().trace()[0]), Camera(yaw=math.pi).view, lens())
    assert motion.isfinite().all()
    assert not ops.warp(torch.ones_like(motion), motion).any()


def test_rigid_objects():
    points, _ = Camera().trace()
    ids = torch.randint(-1, 3, (1, 1, HEIGHT, WIDTH))
    now, before = Camera((1.0, 2.0, 3.0), 0.4), Camera((1.1, 2.0, 2.8), 0.3)
    still = torch.eye(4).double()[None]
    transforms = (torch.stack([still, pose.view.inverse()], 1) for pose in (now, before))
    moved = (points - torch.tensor(now.eye)) @ now.axes.T @ before.axes + torch.tensor(before.eye)
    assert_close(ops.move_rigidly(image(points), ids, *transforms), torch.where(ids == 1, image(moved), image(points)))


def test_gradcheck():
    def motion(depth, view):
        return ops.motion_from_position(ops.position_from_depth(depth, view, lens()), Camera().view, lens())

    inputs = 2 + torch.rand(1, 1, 2, 3).double(), Camera((0.1, 0.2, 0.3), 0.2).view
    assert torch.autograd.gradcheck(motion, [x.requires_grad_() for x in inputs], fast_mode=True)


@pytest.mark.parametrize("matrices", [False, True], ids=["motion vectors", "matrices"])
@pytest.mark.parametrize(
    "camera",
    [Camera((0.0, 0.0, -0.8)), Camera((0.0, 0.0, 0.8)), Camera(yaw=0.2), Camera((0.5, 0.1, -0.5), 0.15)],
    ids=["dolly in", "dolly out", "turn", "orbit"],
)
@torch.no_grad()
def test_a_surface_that_stays_visible_keeps_its_history(camera, matrices):
    model, history = SVGF(passes=0), None
    for one in (Camera(), camera):
        points, depth = one.trace()
        motion, _ = Camera().motion_of(points)
        normal = image((one.axes @ PLANE).expand_as(points))  # in camera space
        known = {"world_to_camera": one.view, "camera_to_clip": lens()} if matrices else {"motion": motion}
        _, history = model(Frame(torch.ones_like(normal), normal=normal, depth=image(depth), **known), history)
    visible = ops.warp(torch.ones_like(image(depth)), motion) > 0.999
    assert visible.double().mean() > 0.5
    assert history["length"][visible].min().item() == pytest.approx(2)
