"""Show what is in EXR sequences, and how it will be read."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tdenoise.cli.inputs import add_input_arguments, overrides
from tdenoise.errors import InputError


def configure(parser: ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("--frame", type=int, metavar="N", help="the frame to look at (default: the middle one)")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--picture", type=Path, metavar="PNG", help="draw the guides, warp error and valid history")


def run(args: Namespace) -> int:
    from tdenoise.inference.diagnosis import diagnose
    from tdenoise.inference.sheet import write_sheets
    from tdenoise.io import find_shots

    if args.picture and args.picture.suffix.lower() != ".png":
        raise InputError(f"--picture writes a PNG, so {args.picture} must end in .png")
    shots, other_passes = find_shots(args.input, overrides(args))
    diagnoses = [diagnose(shot, args.frame, draw=bool(args.picture)) for shot in shots]
    if sheets := [sheet for diagnosis in diagnoses for sheet in diagnosis.sheets]:
        write_sheets(args.picture, sheets)
    report = {"shots": [diagnosis.facts for diagnosis in diagnoses], "other_passes": list(map(str, other_passes))}
    print(json.dumps(report, indent=2) if args.json else "\n".join(_lines(report)))
    errors = [error for diagnosis in diagnoses for error in diagnosis.facts["errors"]]
    for error in errors:
        print(f"tdenoise: {error}", file=sys.stderr)
    return int(bool(errors))


def _lines(report: dict[str, Any]) -> Iterator[str]:
    for shot in report["shots"]:
        frames = shot["frames"]
        yield shot["sequence"] + (f": {len(frames)} frames, {frames[0]} to {frames[-1]}" if len(frames) > 1 else "")
        for picture in shot["pictures"]:
            size = "{width}x{height}".format(**picture["data_window"])
            yield f"  {picture['name']}: {picture['layout']} layout, {size}"
            for role, source in picture["sources"].items():
                separate = source["file"] != picture["sources"]["color"]["file"]
                yield f"    {role:15}{source['layer']}" + (f" in {source['file']}" if separate else "")
            if picture["non_finite"]:
                yield f"    {picture['non_finite']} NaN or infinite values in frame {shot['frame']}"
            yield from (f"    {note}" for note in (*picture["notes"], picture["advice"]) if note)
    if report["other_passes"]:
        yield f"left alone, as other passes: {', '.join(report['other_passes'])}"
