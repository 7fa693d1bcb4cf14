"""Figures as text: tables, and JSON."""

import json
import re
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from tdenoise.evaluation.scores import DECIMALS, Figures, mean

Table = list[list[str]]
"""Rows of cells, the headings first."""


def cells(runs: Sequence[Figures]) -> list[str]:
    """Each figure. That of several runs is their mean and standard deviation."""
    texts = []
    for name, decimals in DECIMALS.items():
        values = [run[name] for run in runs if name in run]
        spread = f" ± {stdev(values):.{decimals}f}" if len(set(values)) > 1 else ""
        texts.append(f"{fmean(values):.{decimals}f}{spread}" if values else "–")
    return texts


def means(shots: Mapping[str, Mapping[str, Figures]]) -> dict[str, Figures]:
    """Over the shots, for each result that all of them have."""
    labels = [label for label in next(iter(shots.values())) if all(label in one for one in shots.values())]
    return {label: mean(one[label] for one in shots.values()) for label in labels}


def by_shot(shots: Mapping[str, Mapping[str, Figures]]) -> Table:
    """Each result on each shot, and on several, their mean."""
    blocks = [*shots.items(), *([("mean", means(shots))] if len(shots) > 1 else [])]
    rows = [[shot, label, *cells([figures])] for shot, results in blocks for label, figures in results.items()]
    return [["shot", "result", *DECIMALS], *rows]


def aligned(table: Table, names: int = 1) -> str:
    """For a terminal. The first `names` columns are set to the left."""
    return "\n".join("  ".join(row).rstrip() for row in _padded(table, names))


def markdown(table: Table) -> str:
    """With the first column set to the left."""
    head, *rows = _padded([[escape(cell) for cell in row] for row in table], 1)
    rule = ["-" * len(head[0]), *("-" * (len(cell) - 1) + ":" for cell in head[1:])]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))


def escape(text: str) -> str:
    """Text that Markdown shows as it is, on one line."""
    return re.sub(r"[\\`*_\[\]<>|&~#$:@]|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))


def as_json(figures: object) -> str:
    """JSON has no infinity, so the PSNR of a perfect result is null."""
    return json.dumps(json.loads(json.dumps(figures), parse_constant=lambda _: None), indent=2)


def _padded(table: Table, names: int) -> Table:
    widths = [max(3, *map(len, column)) for column in zip(*table, strict=True)]
    return [[f"{cell:{'<' if i < names else '>'}{widths[i]}}" for i, cell in enumerate(row)] for row in table]
