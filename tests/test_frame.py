import pytest
import torch

from tdenoise import Frame, History, InputError

COLOR = torch.ones(2, 3, 4, 6)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"color": COLOR[0]}, "color must be"),
        ({"color": COLOR.long()}, "floating-point"),
        ({"color": COLOR.numpy()}, "not ndarray"),
        ({"color": COLOR[:, :2]}, r"color must be a tensor \[2, 3, 4, 6\]"),
        ({"color": COLOR[..., :0]}, "no pixels"),
        ({"depth": COLOR}, r"depth must be a tensor \[2, 1, 4, 6\]"),
        ({"albedo": COLOR.to("meta")}, "albedo is on meta"),
        ({"world_to_camera": torch.eye(4)}, r"\[2, 4, 4\]"),
        ({"exposure": torch.ones(3)}, "exposure must be"),
    ],
)
def test_bad_frames(fields, message):
    with pytest.raises(InputError, match=message):
        Frame(**{"color": COLOR} | fields)


def test_to_moves_every_tensor_and_keeps_the_rest():
    frame = Frame(COLOR, depth=COLOR[:, :1], exposure=2.0, origin=(3, 4)).to("meta")
    assert frame.color.is_meta and frame.depth.is_meta
    assert (frame.albedo, frame.exposure, frame.origin) == (None, 2.0, (3, 4))


def test_exposure_scales_each_buffer_by_its_power_and_zero_erases():
    buffers = {"light": COLOR, "square": COLOR, "normal": COLOR}
    history = History.of(Frame(COLOR, exposure=torch.tensor([2.0, 0.0])), buffers, light=1, square=2)
    aligned = history.aligned_to(Frame(COLOR, exposure=6.0))
    assert [aligned[name][:, 0, 0, 0].tolist() for name in buffers] == [[3, 0], [9, 0], [1, 0]]
    assert (history["light"] == 1).all()


def test_a_new_origin_shifts_full_and_half_size_buffers():
    ramp = torch.arange(1.0, 7).expand(2, 1, 4, 6)
    history = History.of(Frame(COLOR), {"full": ramp, "half": ramp[..., ::2, ::2]})
    aligned = history.aligned_to(Frame(COLOR, origin=(2, 0)))
    assert aligned["full"][0, 0, 0].tolist() == [3, 4, 5, 6, 0, 0]
    assert aligned["half"][0, 0, 0].tolist() == [3, 5, 0]
    assert not history.aligned_to(Frame(COLOR, origin=(-50, 90)))["full"].any()


def test_a_new_resolution_drops_the_history():
    assert History.of(Frame(COLOR), {"light": COLOR}).aligned_to(Frame(COLOR[..., :3])) is None


def test_history_keeps_the_camera_that_it_was_made_with():
    camera = torch.ones(2, 4, 4)
    history = History.of(Frame(COLOR, world_to_camera=camera), {"light": COLOR})
    camera.zero_()
    assert history.world_to_camera.all()
