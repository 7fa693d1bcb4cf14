"""Score results against references."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tdenoise.cli.extras import SCORING, require_train_extra


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("references", type=Path, metavar="REFERENCES", help="a sequence, a shot, or a folder of shots")
    parser.add_argument("results", type=Path, nargs="+", metavar="RESULT", help="a sequence, or a folder for each shot")
    parser.add_argument("--noisy", type=Path, metavar="INPUT", help="the noisy frames of a sequence of references")
    parser.add_argument("--color", metavar="LAYER", help="the layer to score, in files that have several")
    parser.add_argument("--no-oidn", action="store_true", help="leave out OIDN, though it is installed")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")


def run(args: Namespace) -> int:
    require_train_extra(*SCORING)
    from tqdm import tqdm

    from tdenoise.evaluation import tables
    from tdenoise.evaluation.cases import find_cases
    from tdenoise.evaluation.comparison import compare, open_results

    cases = find_cases(args.references, args.noisy, args.color)
    results = {case: open_results(args.results, case, len(cases) == 1, args.color) for case in cases}
    progress = tqdm(cases, unit="shot", disable=None, leave=False)
    shots = {case.name: compare(case, results[case], not args.no_oidn) for case in progress}
    if args.json:
        print(tables.as_json({"shots": shots, "mean": tables.means(shots)}))
    else:
        print(tables.aligned(tables.by_shot(shots), names=2))
    return 0
