"""Write a model's step as ONNX, or a classic model's constants as JSON for a shader."""

import json
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tdenoise.cli.sizes import SIZES, frame_size
from tdenoise.errors import InputError

if TYPE_CHECKING:
    from tdenoise.models import Denoiser


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a shipped model, such as learned, or a checkpoint")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="an .onnx or .json file (default: print)")
    parser.add_argument("--size", type=frame_size, metavar="WxH", help="of the frames, for ONNX (default: 1080p)")
    parser.add_argument("--overwrite", action="store_true", help="replace the file")


def run(args: Namespace) -> int:
    from tdenoise.inference.onnx import to_onnx
    from tdenoise.io.atomic import write_atomically
    from tdenoise.models import load
    from tdenoise.models.constants import all_constants, listed

    kind = args.output and args.output.suffix.lower()
    if kind not in (None, ".json", ".onnx"):
        raise InputError(f"{args.output} must end in .json or .onnx")
    if args.size and kind != ".onnx":
        raise InputError("--size is for ONNX: pass -o FILE.onnx")
    if kind == ".onnx" and not find_spec("onnxscript"):
        raise InputError("ONNX needs onnxscript, from the `onnx` extra: in a clone, pip install '.[onnx]'")
    if args.output and args.output.exists() and not args.overwrite:
        raise InputError(f"{args.output} exists: pass --overwrite, or choose another name")
    model = load(args.model)
    if kind == ".onnx":
        write_atomically(args.output, [to_onnx(model, *args.size or SIZES["1080p"])])
    elif not all_constants(model):
        raise InputError(f"{args.model} has no constants, for a network chooses its weights: pass -o FILE.onnx")
    elif args.output:
        write_atomically(args.output, [f"{json.dumps(_for_shader(model), indent=2)}\n".encode()])
    else:
        print(listed(all_constants(model)))
    return 0


def _for_shader(model: "Denoiser") -> dict[str, Any]:
    """The model's structure, the numbers that its ops fix, and its constants."""
    from tdenoise.models.constants import all_constants
    from tdenoise.ops.filtering import B3_SPLINE
    from tdenoise.ops.pixels import LUMA

    structure = {name: value for name, value in model.config.items() if name not in ("initial", "pinned")}
    constants = {name: value.tolist() for name, value in all_constants(model).items()}
    passes = max((len(value) for value in constants.values() if isinstance(value, list)), default=0)
    fixed = {"steps": [2**i for i in range(passes)], "kernel": B3_SPLINE, "luminance": LUMA}
    return {"architecture": type(model).__name__.lower(), **structure, **fixed, "constants": constants}
