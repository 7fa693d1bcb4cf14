"""Print a classic model's constants, or write them as JSON for a shader."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tdenoise.errors import InputError

if TYPE_CHECKING:
    from tdenoise.models import SVGF, Atrous


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a shipped model, such as learned, or a checkpoint")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.json", help="where to write (default: print)")
    parser.add_argument("--overwrite", action="store_true", help="replace the file")


def run(args: Namespace) -> int:
    from tdenoise.io.atomic import write_atomically
    from tdenoise.models import SVGF, Atrous, load

    if args.output and args.output.suffix.lower() != ".json":
        raise InputError(f"{args.output} must end in .json")
    if args.output and args.output.exists() and not args.overwrite:
        raise InputError(f"{args.output} exists: pass --overwrite, or choose another name")
    model = load(args.model)
    if not isinstance(model, SVGF | Atrous):
        raise InputError(f"{args.model} has no constants: a network chooses its weights")
    if args.output:
        write_atomically(args.output, [f"{json.dumps(_for_shader(model), indent=2)}\n".encode()])
    else:
        print(model.constants.extra_repr())
    return 0


def _for_shader(model: "SVGF | Atrous") -> dict[str, Any]:
    """The model's structure, the numbers that its ops fix, and its constants."""
    from tdenoise.ops.filtering import B3_SPLINE
    from tdenoise.ops.pixels import LUMA

    structure = {name: value for name, value in model.config.items() if name not in ("initial", "pinned")}
    fixed = {"steps": [2**i for i in range(model.passes)], "kernel": B3_SPLINE, "luminance": LUMA}
    return {"architecture": type(model).__name__.lower(), **structure, **fixed, "constants": model.constants.as_dict()}
