"""The argument that says where a model runs."""

from argparse import ArgumentParser
from typing import TYPE_CHECKING

from tdenoise.errors import InputError

if TYPE_CHECKING:
    import torch


def add_device_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: cuda where there is one)")


def choose_device(name: str | None, local_rank: int = 0) -> "torch.device":
    """Unless one GPU is named, the processes on a machine take its GPUs in turn."""
    import torch

    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    devices = ["cuda", *gpus, "cpu"] if gpus else ["cpu"]
    if name and name not in devices:
        raise InputError(f"there is no device {name}: this machine has {', '.join(devices)}")
    device = torch.device(gpus[local_rank % len(gpus)] if gpus and name in (None, "cuda") else name or "cpu")
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device
