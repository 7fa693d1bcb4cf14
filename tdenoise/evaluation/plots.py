"""Plots for the report."""

from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO

import numpy as np
from matplotlib.figure import Figure

from tdenoise.evaluation.ablation import Row
from tdenoise.evaluation.scores import mean

AXES = {"psnr": "PSNR, dB (higher is better)", "flicker": "flicker (lower is better)", "flip": "FLIP (lower is better)"}


def bars(rows: Sequence[Row], labels: Sequence[str], base: Row | None) -> str:
    """A bar for each row's figures, or their change from `base`, with the spread of its runs: as a data URL."""
    origin = mean(base.runs) if base else {}
    figure = Figure(figsize=(11, 0.8 + 0.27 * len(rows)), layout="constrained")
    names = [name for name in AXES if name in rows[0].runs[0]]
    for axes, name in zip(figure.subplots(1, len(names), sharey=True, squeeze=False)[0], names, strict=True):
        values = [np.nan_to_num([run[name] - origin.get(name, 0) for run in row.runs], posinf=0) for row in rows]
        spread = [runs.std(ddof=1) if len(runs) > 1 else np.nan for runs in values]
        axes.barh(range(len(rows)), [runs.mean() for runs in values], xerr=spread, color="#4c86c6", capsize=2)
        axes.set_yticks(range(len(rows)), labels, parse_math=False)
        axes.set(xlabel=("change in " if base else "") + AXES[name], ylim=(len(rows) - 0.4, -0.6), axisbelow=True)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.locator_params("x", nbins=5)
        axes.grid(axis="x", color="#ddd")
        axes.spines[["top", "right"]].set_visible(False)
    file = BytesIO()
    figure.savefig(file, format="svg")
    return f"data:image/svg+xml;base64,{b64encode(file.getvalue()).decode()}"
