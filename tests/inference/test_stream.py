"""`Stream` must give what the model gives. Without a GPU, a stand-in for CUDA graphs checks its bookkeeping."""

import threading
from dataclasses import replace

import pytest
import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from tdenoise import Frame, History, InputError, Stream
from tdenoise.inference import stream as streaming
from tdenoise.models import SVGF, Denoiser, Step
from tdenoise.models.atrous import Atrous


class Echo(Denoiser):
    """A network whose history holds its input itself, an older buffer under a new name, and a half-size image."""

    def __init__(self):
        super().__init__()
        self.convolution = nn.Conv2d(3, 3, 1, stride=2)

    def blank(self, color):
        return {"last": color * 0, "older": color * 0, "small": color[..., ::2, ::2] * 0}

    def denoise(self, inputs, past):
        small = self.convolution(inputs.color).float() + past["small"] / 2
        buffers = {"last": inputs.frame.color, "older": past["last"], "small": small}
        image = inputs.color + past["last"] + 2 * past["older"] + small.mean()
        return Step(image, History.of(inputs.frame, buffers, last=1), None)


def record_on_cpu(step):
    """Like a graph, it always reads and writes the same tensors, and recording leaves no result in them."""
    result = step()
    outputs = [leaf for leaf in pytree.tree_leaves(result) if isinstance(leaf, Tensor)]
    for output in outputs:
        output.fill_(torch.nan)

    def replay():
        fresh = [leaf for leaf in pytree.tree_leaves(step()) if isinstance(leaf, Tensor)]
        for output, value in zip(outputs, fresh, strict=True):
            output.copy_(value)

    return replay, result


@pytest.fixture(autouse=True)
def graphs(monkeypatch, device):
    if device.type == "cpu":
        monkeypatch.setattr(streaming, "recorder", lambda _: record_on_cpu)


@pytest.fixture(params=[lambda: SVGF(passes=1), lambda: Atrous(passes=1), Echo], ids=["svgf", "atrous", "echo"])
def model(request, device):
    return request.param().to(device)


def frames(count, size=(10, 14), **fields):
    guides = {"depth": torch.ones(1, 1, *size), "motion": torch.full((1, 2, *size), 0.3)}
    return [Frame(torch.rand(1, 3, *size), **guides | fields) for _ in range(count)]


def assert_streams(model, sequence, device, stream=None):
    """None in the sequence is a reset. The images are compared at the end, so they must have stayed valid."""
    stream, history, pairs = stream or Stream(model), None, []
    for frame in sequence:
        if frame is None:
            stream.reset()
            history = None
        else:
            expected, history = model(frame.to(device), history)
            pairs.append((stream(frame), expected))
    for image, expected in pairs:
        assert not image.requires_grad
        torch.testing.assert_close(image, expected, atol=3e-3, rtol=3e-3)
    assert stream.replaying


@pytest.mark.parametrize("length", [1, 4])
def test_long_sequence_with_resets(model, device, monkeypatch, length):
    monkeypatch.setattr(streaming.Ring, "LENGTH", length)
    assert_streams(model, [*frames(11), None, *frames(3), None, *frames(1), None, *frames(6)], device)


def test_new_sizes_and_guides(model, device):
    with_ids = frames(5, object_id=torch.ones(1, 1, 10, 14, dtype=torch.int32))
    assert_streams(model, [*frames(4), *frames(4, (7, 5)), *frames(1), *with_ids, *frames(4, depth=None)], device)


def test_changing_exposure_and_origin(model, device):
    exposures = [1.0, 1.0, 1.0, 1.0, 2.0, 0.5, 0.5, None, 3.0, torch.tensor([0.7]), 0.0, 1.0, 1.0]
    sequence = [
        replace(frame, exposure=exposure, origin=(i // 3 * 2, 0))
        for i, (frame, exposure) in enumerate(zip(frames(13), exposures, strict=True))
    ]
    assert_streams(model, sequence, device)


def test_camera_matrices(device):
    lens = torch.tensor([[[1.0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, -0.1], [0, 0, 1, 0]]])
    sequence = []
    for i, frame in enumerate(frames(9, motion=None, camera_to_clip=lens)):
        camera = torch.eye(4)[None]
        camera[0, 0, 3] = 0.011 * i * i
        sequence.append(replace(frame, world_to_camera=camera))
    assert_streams(SVGF(passes=1).to(device), sequence, device)


def test_parameters_changed_between_calls(model, device):
    stream = Stream(model)
    assert_streams(model, frames(4), device, stream)
    for parameter in model.parameters():
        parameter.data.sub_(0.5)
    assert_streams(model, [None, *frames(4)], device, stream)
    model.load_state_dict({name: value + 1 for name, value in model.state_dict().items()}, assign=True)
    assert_streams(model, [None, *frames(4)], device, stream)


def test_recorded_in_inference_mode_and_used_outside(device):
    model = SVGF(passes=1).to(device)
    stream = Stream(model)
    with torch.inference_mode():
        for frame in frames(3):
            stream(frame)
    assert_streams(model, [None, *frames(3)], device, stream)


def test_another_thread_uses_the_device(model, device):
    done, sums = threading.Event(), []

    def work():
        while not done.wait(0.001):
            sums.append(torch.ones(1000).to(device).sum().item())

    thread = threading.Thread(target=work)
    thread.start()
    try:
        assert_streams(model, frames(6), device)
        assert thread.is_alive()
    finally:
        done.set()
        thread.join()
    assert set(sums) <= {1000}


def test_a_step_that_cannot_be_recorded_still_runs(device, monkeypatch):
    def refuse(_):
        raise RuntimeError("operation not permitted\nwhen stream is capturing")

    monkeypatch.setattr(streaming, "recorder", lambda _: refuse)
    stream = Stream(SVGF(passes=1).to(device))
    with pytest.warns(UserWarning, match="without a CUDA graph") as caught:
        images = [stream(Frame(torch.ones(1, 3, 4, 4))) for _ in range(5)]
    assert len(caught) == 1
    assert not stream.replaying
    torch.testing.assert_close(images[-1].cpu(), torch.ones(1, 3, 4, 4))


def test_takes_only_frames():
    with pytest.raises(InputError, match="takes a Frame"):
        Stream(SVGF())(torch.ones(1, 3, 4, 4))
