"""A model's single step as an ONNX graph, for renderers that have no Python."""

import logging
import warnings
from copy import deepcopy

import torch
from torch import Tensor, nn

from tdenoise.frame import CHANNELS, Frame, History
from tdenoise.models import Denoiser

IMAGES = ("color", "albedo", "normal", "depth", "motion")
OPSET = 20


def to_onnx(model: Denoiser, width: int, height: int) -> bytes:
    """One step at this size, in float32.

    The inputs are `IMAGES` and, for each buffer of the history, `past_<name>`; zeros start a sequence. The outputs are
    `image` and each `next_<name>`.
    """
    model = deepcopy(model).to("cpu", torch.float32, memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    images = [torch.empty(1, CHANNELS[name], height, width) for name in IMAGES]
    blank = {name: torch.empty(x.shape) for name, x in model.blank(images[0].to("meta")).items()}
    inputs, outputs = [*IMAGES, *(f"past_{name}" for name in blank)], ["image", *(f"next_{name}" for name in blank)]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            _Step(model, list(blank)).eval(),
            (*images, *blank.values()),
            input_names=inputs,
            output_names=outputs,
            opset_version=OPSET,
            dynamo=True,
            optimize=False,  # It takes minutes, and breaks some clamps. Runtimes optimise for themselves.
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    return program.model_proto.SerializeToString()


class _Step(nn.Module):
    """The model, with plain tensors for its frame and its history."""

    def __init__(self, model: Denoiser, buffers: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, buffers

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        frame = Frame(**dict(zip(IMAGES, tensors, strict=False)))  # type: ignore[arg-type]
        past = dict(zip(self.names, tensors[len(IMAGES) :], strict=True))
        image, history = self.model(frame, History(past))
        # An input that came out untouched would lose its name to the output.
        return image, *(history[name].clone() for name in self.names)
