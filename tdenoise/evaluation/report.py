"""An ablation as Markdown, as one self-contained HTML page, and as JSON."""

from dataclasses import dataclass
from pathlib import Path

import jinja2

from tdenoise.evaluation import plots, tables
from tdenoise.evaluation.ablation import Ablation, Row
from tdenoise.evaluation.scores import DECIMALS, mean
from tdenoise.evaluation.variants import COMPLETE
from tdenoise.io.atomic import write_atomically

FILES = ("ablation.md", "ablation.html", "ablation.json")


@dataclass(frozen=True)
class Section:
    """Rows that are compared with each other, or with a `base` among them."""

    title: str
    rows: list[Row]
    base: Row | None = None

    @property
    def labels(self) -> list[str]:
        return [row.label if self.base else row.model for row in self.rows]

    @property
    def table(self) -> tables.Table:
        """The figures over all shots."""
        table = [["variant" if self.base else "model", *DECIMALS]]
        table += [[label, *tables.cells(row.runs)] for label, row in zip(self.labels, self.rows, strict=True)]
        if self.base:
            changes = [mean(row.runs)["psnr"] - mean(self.base.runs)["psnr"] for row in self.rows]
            for cells, text in zip(table, ["Δ psnr", *(f"{change:+z.2f}" for change in changes)], strict=True):
                cells.insert(2, text)
        return table

    @property
    def shot_table(self) -> tables.Table:
        """The PSNR on each shot."""
        psnrs = [[tables.cells(runs)[0] for runs in row.shots.values()] for row in self.rows]
        return [["psnr", *self.rows[0].shots], *([label, *x] for label, x in zip(self.labels, psnrs, strict=True))]

    @property
    def plot(self) -> str:
        return plots.bars(self.rows, self.labels, self.base)


def sections(ablation: Ablation) -> list[Section]:
    """The complete models side by side, then each with its variants."""
    complete = [row for row in ablation.rows if row.label == COMPLETE]
    found = [Section("Who chooses the weights", complete)]
    for base in complete:
        if len(rows := [row for row in ablation.rows if row.model == base.model]) > 1:
            seeds = f", mean ± standard deviation of {len(base.runs)} seeds" if len(base.runs) > 1 else ""
            found.append(Section(f"Variants of {base.model}{seeds}", rows, base))
    return found


def write_report(ablation: Ablation, folder: Path) -> None:
    """Write `FILES` into the folder."""
    parts = sections(ablation)
    markdown = ["# Ablation", f"Means over {tables.escape(', '.join(ablation.galleries))}."]
    for part in parts:
        markdown += [f"## {tables.escape(part.title)}", tables.markdown(part.table)]
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True, trim_blocks=True)
    page = pages.get_template("report.html").render(sections=parts, galleries=ablation.galleries)
    figures = [{"model": row.model, "variant": row.label, "shots": row.shots} for row in ablation.rows]
    for name, text in zip(FILES, ("\n\n".join(markdown), page, tables.as_json(figures)), strict=True):
        write_atomically(folder / name, [f"{text}\n".encode(errors="replace")])
