"""Imports run one way, as docs/architecture.md says."""

import ast
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "tdenoise"
ROOMS = ["cli", "evaluation", "training", "metrics", "inference", "io", "models", "ops", "kernels", "frame", "errors"]


def imported_rooms(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("tdenoise."))


def test_no_room_imports_one_above_it():
    upward = {
        (room, other)
        for room in ROOMS
        for path in [*PACKAGE.glob(f"{room}.py"), *PACKAGE.glob(f"{room}/**/*.py")]
        for other in imported_rooms(path)
        if ROOMS.index(other) < ROOMS.index(room)
    }
    assert upward == {("kernels", "ops")}  # a twin shares its definition's constants and types


def test_denoising_needs_no_extra(tmp_path):
    sample = PACKAGE.parent / "datasets" / "sample" / "noisy"
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["lightning", "mitsuba", "drjit", "yaml", "scipy", "torchvision", "triton", "PIL"]))
from tdenoise.cli import main
sys.exit(main(["denoise", {str(sample)!r}, "-o", {str(tmp_path)!r}]))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in sample.iterdir()}
