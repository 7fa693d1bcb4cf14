"""Render random animated scenes as training clips or EXR shots."""

import argparse
import re
import time
from pathlib import Path

from tdenoise.cli.extras import RENDERING, require_train_extra
from tdenoise.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", type=Path, help="a YAML recipe, such as datasets/train.yaml")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the folder; clips already there are kept")
    parser.add_argument("--jobs", type=int, default=1, help="processes, of one thread each (default: 1)")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="where to trace (default: cpu)")
    parser.add_argument("--clips", metavar="A-B", help="clips A to B, or clip A, from 0 (default: the recipe's count)")


def run(args: argparse.Namespace) -> int:
    require_train_extra(*RENDERING)
    from tqdm import tqdm

    from tdenoise.training.scenes.batch import missing, render_clips
    from tdenoise.training.scenes.recipe import load_recipe

    if args.jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {args.jobs}")
    recipe = load_recipe(args.recipe)
    wanted = range(recipe.clips) if args.clips is None else _parse_range(args.clips)
    indices, start = missing(recipe, args.output, wanted), time.monotonic()
    clips = render_clips(recipe, args.output, indices, args.device, args.jobs)
    made = sum(1 for _ in tqdm(clips, total=len(indices), unit="clip", disable=None))
    print(f"{args.output}: {made} rendered in {time.monotonic() - start:.1f} s, {len(wanted) - made} already there")
    return 0


def _parse_range(text: str) -> range:
    match = re.fullmatch(r"(\d+)(?:-(\d+))?", text)
    if not match or not (indices := range(int(match[1]), int(match[2] or match[1]) + 1)):
        raise InputError(f"--clips must be a number or a rising range such as 0-99, not {text!r}")
    return indices
