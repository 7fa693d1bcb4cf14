"""Compare the models, and switch off each of their stages in turn."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from tdenoise.cli.extras import SCORING, TRAINING, require_train_extra
from tdenoise.errors import InputError

if TYPE_CHECKING:
    from tdenoise.evaluation.ablation import Row
    from tdenoise.evaluation.variants import Variant


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("shots", type=Path, nargs="?", metavar="SHOTS", help="a shot or a folder of shots; without, it only retrains")
    add("-o", "--output", type=Path, required=True, metavar="OUTDIR", help="where the report goes")
    add("--config", type=Path, metavar="FILE", help="the variants (default: configs/ablation.yaml, as shipped)")
    add("--model", action="append", metavar="NAME[=PATH]", help="only this model, maybe from a checkpoint; repeatable")
    add("--no-oidn", action="store_true", help="leave out OIDN, though it is installed")
    add("--overwrite", action="store_true", help="replace an earlier report")
    add = parser.add_argument_group("retraining", "It resumes, and several processes share the work.").add_argument
    add("--retrain", action="store_true", help="train each variant of `learned` again")
    add("--seeds", type=int, default=3, metavar="N", help="runs of each variant (default: 3)")
    add("--runs", type=Path, metavar="DIR", help="where their checkpoints are kept (default: OUTDIR/runs)")
    add("--training", type=Path, metavar="FILE", help="their config (default: configs/learned.yaml, as shipped)")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="as in trainer.max_steps=100; repeatable")


def run(args: Namespace) -> int:
    if not args.retrain and (args.runs or args.training or args.set or not args.shots):
        raise InputError("--runs, --training and --set need --retrain" if args.shots else "give SHOTS, or --retrain")
    if args.seeds < 1:
        raise InputError(f"--seeds must be at least 1, not {args.seeds}")
    require_train_extra(*SCORING, *TRAINING)
    import torch
    from tqdm import tqdm

    from tdenoise.evaluation import report, tables
    from tdenoise.evaluation.ablation import RETRAINED, Ablation, plan
    from tdenoise.evaluation.cases import find_cases
    from tdenoise.evaluation.variants import COMPLETE, CONFIGS, Variant, load_variants

    variants = load_variants(args.config or CONFIGS / "ablation.yaml")
    if args.retrain and RETRAINED not in variants:
        raise InputError(f"{args.config} has no variants of {RETRAINED} to retrain")
    retrained = variants.pop(RETRAINED) if args.retrain else {}
    if not args.shots:
        _retrain(args, retrained)
        return 0

    if not args.overwrite and (taken := [path for name in report.FILES if (path := args.output / name).exists()]):
        raise InputError(f"{taken[0]} exists: pass --overwrite, or choose another folder")
    cases = find_cases(args.shots)
    if blind := [case.name for case in cases if not case.noisy]:
        raise InputError(f"{blind[0]} must be a shot, with the folders noisy and reference")
    names = args.model or [*variants, *([RETRAINED] if args.retrain else [])]
    sources = {name: path or name for name, _, path in (text.partition("=") for text in names)}
    rows = [row for name in sources for row in plan(name, sources[name], variants.get(name, {COMPLETE: Variant()}))]
    args.output.mkdir(parents=True, exist_ok=True)
    if args.retrain:
        rows += _retrain(args, retrained)
    ablation = Ablation(cases, rows, torch.device("cuda" if torch.cuda.is_available() else "cpu"), not args.no_oidn)
    for _ in tqdm(ablation, unit="frame", disable=None, leave=False):
        pass
    report.write_report(ablation, args.output)
    for section in report.sections(ablation):
        print(f"{section.title}\n{tables.aligned(section.table)}\n")
    print(f"{args.output}: {', '.join(report.FILES)}")
    return 0


def _retrain(args: Namespace, variants: Mapping[str, "Variant"]) -> list["Row"]:
    from tdenoise.evaluation.ablation import plan_retrained
    from tdenoise.evaluation.retraining import Retraining
    from tdenoise.evaluation.variants import CONFIGS

    folder, config = args.runs or args.output / "runs", args.training or CONFIGS / "learned.yaml"
    retraining = Retraining(folder, variants, args.seeds, config, args.set)
    for path in retraining.train():
        print(f"trained {path}", flush=True)
    print(f"{folder}: {len(variants)} variants with {args.seeds} seeds each")
    return plan_retrained(retraining)
