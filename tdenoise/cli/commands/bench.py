"""Time the models beside OIDN and OptiX, where those are installed."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from tdenoise.cli.devices import add_device_argument, choose_device
from tdenoise.cli.sizes import SIZES, frame_size

if TYPE_CHECKING:
    from tdenoise.evaluation.benchmark import Benchmark, Row

TASKS = ("stream", "train", "files")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, nargs="?", metavar="INPUT", help="frames with all guides (default: the sample shot)")
    add("--tasks", nargs="+", choices=TASKS, help="what to time (default: all on a GPU, and no training on a CPU)")
    add("--models", nargs="+", metavar="NAME|PATH", help="for streams and training (default: the shipped ones)")
    add("--sizes", nargs="+", type=frame_size, metavar="WxH", help="or by name (default: 256 720p 1080p 4k)")
    add("--files", type=_count, metavar="N", help="frames for the whole command (default: 100 on a GPU, 50 on a CPU)")
    add_device_argument(parser)
    add("--json", action="store_true", help="print JSON in place of the table")


def run(args: Namespace) -> int:
    import torch
    from tqdm import tqdm

    from tdenoise.evaluation import tables
    from tdenoise.evaluation.benchmark import Benchmark, speed_ups
    from tdenoise.models import load

    device = choose_device(args.device)
    for name in args.models or ():
        load(name)
    benchmark = Benchmark(args.input, device)
    rows = list(tqdm(_rows(benchmark, args), unit=" rows", disable=None, leave=False))
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
    machine = {"device": name, "threads": torch.get_num_threads(), "torch": torch.__version__}
    if args.json:
        figures = [asdict(row) | {"speed_ups": speed_ups(row, rows)} for row in rows]
        print(tables.as_json(machine | {"bytes_per_second": benchmark.bandwidth, "rows": figures}))
    else:
        print(*(f"{key}: {value}," for key, value in machine.items()), f"copy: {benchmark.bandwidth / 1e9:.0f} GB/s")
        head = ["task", "size", "what", "ms", "peak MiB", "bandwidth", "speed-up"]
        print(tables.aligned([head, *(_cells(row, speed_ups(row, rows)) for row in rows)], names=3))
        for row in filter(lambda row: row.failure, rows):
            print(f"{row.name} failed ({row.task}, {row.size}): {row.failure}")
    return int(any(row.failure and not row.is_peer for row in rows))


def _rows(benchmark: "Benchmark", args: Namespace) -> Iterator["Row"]:
    from tdenoise.models.checkpoint import HAND_TUNED, SHIPPED

    on_gpu = benchmark.device.type == "cuda"
    tasks = args.tasks or (TASKS if on_gpu else ("stream", "files"))
    if "stream" in tasks:
        for size in args.sizes or [SIZES[name] for name in ("256", "720p", "1080p", "4k")]:
            yield from benchmark.streams(args.models or [*HAND_TUNED, *sorted(SHIPPED)], size)
    if "train" in tasks:
        for name in args.models or ["learned", "kpcn"]:
            yield from benchmark.training(name, batch=32 if on_gpu else 1)
    if "files" in tasks:
        options = [] if on_gpu else ["--model", "kpcn-fast", "--causal"]
        size = args.sizes[0] if args.sizes else SIZES["1080p"]
        yield from benchmark.commands([options], size, args.files or (100 if on_gpu else 50))


def _cells(row: "Row", speed_ups: dict[str, float]) -> list[str]:
    figures = [
        "–" if row.seconds is None else f"{1e3 * row.seconds:.{2 if row.seconds < 0.1 else 0}f}",
        "–" if row.peak_bytes is None else f"{row.peak_bytes / 2**20:.0f}",
        "–" if row.bandwidth_share is None else f"{row.bandwidth_share:.1%}",
        ", ".join(f"{ratio:.2f}× {peer.split()[0]}" for peer, ratio in speed_ups.items()),
    ]
    return [row.task, row.size, row.name, *figures]


def _count(text: str) -> int:
    if not re.fullmatch(r"[1-9]\d*", text):
        raise ArgumentTypeError(f"{text!r} is not a number of frames")
    return int(text)
