"""Denoise EXR sequences into a folder."""

import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tdenoise.cli.devices import add_device_argument, choose_device
from tdenoise.cli.inputs import add_input_arguments, overrides
from tdenoise.errors import InputError

if TYPE_CHECKING:
    from tdenoise.inference.job import Outcome


def configure(parser: ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUTDIR", help="where the results go")
    parser.add_argument("--model", metavar="NAME|PATH", help="a shipped model or a checkpoint (default: the best)")
    parser.add_argument("--causal", action="store_true", help="use no later frames")
    parser.add_argument("--merge", metavar="NAME|PATH", help="how past and future are joined (default: the best)")
    parser.add_argument("--passes", action="store_true", help="filter light passes and light groups too")
    parser.add_argument(
        "--pass", action="append", default=[], dest="names", metavar="NAME", help="filter this light pass too"
    )
    parser.add_argument("--alpha", action="store_true", help="filter alpha too")
    parser.add_argument("--upsample", type=Path, metavar="SMALL", help="take the colour from this smaller render")
    parser.add_argument("--sample-map", action="store_true", help="add a layer that says where more samples pay")
    parser.add_argument("--strength", type=_share, default=1, metavar="S", help="0 keeps all the noise (default: 1)")
    parser.add_argument("--frames", type=_frame_range, metavar="A-B", help="write only these frames")
    parser.add_argument("--preview", action="store_true", help="write a before/after flip-book to OUTDIR/preview")
    add_device_argument(parser)
    parser.add_argument("--max-memory", type=_size, metavar="SIZE", help="tile to stay within, say, 4G (default: 8G)")
    parser.add_argument("--overwrite", action="store_true", help="replace whatever is in the results' place")


def run(args: Namespace) -> int:
    import OpenEXR
    import torch
    from tqdm import tqdm

    from tdenoise.inference.job import Job
    from tdenoise.inference.preview import Preview
    from tdenoise.inference.ranks import Rank
    from tdenoise.inference.sequence import choose_merge
    from tdenoise.io import find_shots, open_shot
    from tdenoise.io.passes import Extras
    from tdenoise.models import DEFAULT, load

    if args.upsample and (args.passes or args.names or args.alpha or args.sample_map):
        raise InputError("--upsample is for the beauty alone: leave out --passes, --pass, --alpha and --sample-map")
    shots, other_passes = find_shots(args.input, overrides(args))
    rank = Rank.of(os.environ)
    device = choose_device(args.device, rank.local)
    model = load(args.model or DEFAULT).to(device).eval()
    extras = Extras(args.passes, tuple(sorted(args.names)), args.alpha, args.sample_map, split=model.reads_passes)
    shots = [replace(shot, extras=extras, coarse=args.upsample and open_shot(args.upsample)) for shot in shots]
    options = {name: getattr(args, name) for name in ("strength", "frames", "overwrite", "max_memory")}
    job = Job(shots, args.output, model, choose_merge(model, args.causal, args.merge), rank=rank, **options)
    preview = Preview(job.outputs, shots, overwrite=args.overwrite) if args.preview else None
    OpenEXR.set_global_thread_count(torch.get_num_threads())
    if device.type == "cuda":  # all cores are busy with files, and torch's threads would wait for one another
        torch.set_num_threads(1)

    outcomes, quiet = [], bool(rank.index) or None  # None: unless it is a terminal
    for outcome in tqdm(job, unit="frame", disable=quiet):
        outcomes.append(outcome)
        if outcome.error:
            tqdm.write(f"tdenoise: {outcome.error}", sys.stderr)
    print(f"{args.output}{f', {rank}' * (rank.count > 1)}: {_counts(outcomes, job.already_done) or 'nothing to do'}")
    for line in _findings([outcome for outcome in outcomes if not outcome.error]):
        print(f"  {line}")
    if other_passes:
        print(f"  left alone, as other passes: {', '.join(map(str, other_passes))}")
    if preview:
        failed = {(outcome.shot, outcome.number) for outcome in outcomes if outcome.error}
        for shot, number in tqdm(job.frames, "preview", unit="frame", disable=quiet):
            if (shot, number) not in failed:
                preview.add(shot, number)
        print(f"  preview: {preview.save()}")
    return int(any(outcome.error for outcome in outcomes))


def _counts(outcomes: list["Outcome"], already_done: int) -> str:
    failed = sum(bool(outcome.error) for outcome in outcomes)
    counts = {"written": len(outcomes) - failed, "already done": already_done, "failed": failed}
    return ", ".join(f"{_frames(count)} {what}" for what, count in counts.items() if count)


def _findings(outcomes: list["Outcome"]) -> Iterator[str]:
    for note, count in Counter(note for outcome in outcomes for note in dict.fromkeys(outcome.notes)).items():
        yield note + (f" ({_frames(count)})" if count < len(outcomes) else "")
    if non_finite := sum(outcome.non_finite for outcome in outcomes):
        yield f"{non_finite} NaN or infinite values were filled in from their neighbours"
    if advice := max((outcome.advice for outcome in outcomes), key=len, default=""):
        yield advice


def _frames(count: int) -> str:
    return f"{count} frame{'s' * (count != 1)}"


def _frame_range(text: str) -> range:
    if not (match := re.fullmatch(r"(-?\d+)(?:-(-?\d+))?", text)) or int(match[1]) > int(match[2] or match[1]):
        raise ArgumentTypeError(f"{text!r} is neither a frame nor a range such as 101-150")
    return range(int(match[1]), int(match[2] or match[1]) + 1)


def _share(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", text) or float(text) > 1:
        raise ArgumentTypeError(f"{text!r} is not a number from 0 to 1")
    return float(text)


def _size(text: str) -> int:
    if not (match := re.fullmatch(r"(\d*\.?\d+) ?([MG]?)B?", text.upper())) or not float(match[1]):
        raise ArgumentTypeError(f"{text!r} is not a size such as 8G or 500M")
    return int(float(match[1]) * (10**6 if match[2] == "M" else 10**9))
