import json
import os
import re
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

import tdenoise
from tdenoise import metrics
from tdenoise.cli import main
from tdenoise.evaluation.retraining import Retraining
from tdenoise.evaluation.variants import CONFIGS, Variant
from tdenoise.io import open_shot
from tdenoise.models import KPCN
from tests.evaluation.shots import write_shot
from tests.training.conftest import sliding_clip

MARKUP = "<i id=x>a|b*$_$&amp;"
VARIANTS = f"""
svgf:
  "{MARKUP}": {{options: {{without: [history]}}}}
learned:
  no depth stop: {{options: {{without: [depth_stop]}}}}
kpcn:
  no history: {{withhold: [history]}}
  no albedo: {{withhold: [albedo]}}
"""
TINY = ["data.train=[clips]", "data.crop=16", "data.lanes=2", "data.window=2", "data.steps_per_epoch=2"]
TINY += ["trainer.max_steps=2", "trainer.accelerator=cpu", "model.compile=false", "data.compile=false"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("variants.yaml").write_text(VARIANTS)
    Path("clips").mkdir()
    sliding_clip(5).save(Path("clips/5.safetensors"))
    write_shot(Path("shots", MARKUP), frames=5)


def ablate(*arguments):
    return main(["ablate", *arguments, "--config", "variants.yaml", "--no-oidn"])


def runs(folder):
    rows = json.loads(Path(folder, "ablation.json").read_text())
    return {(row["model"], row["variant"]): row["shots"][MARKUP] for row in rows}


def test_each_variant_is_scored_and_reported():
    tdenoise.save(KPCN([8, 8], 4, [1]), "network.safetensors")
    os.truncate(Path("shots", MARKUP, "noisy", "shot.0005.exr"), 600)  # after the last reference
    assert ablate("shots", "-o", "out", "--model", "svgf", "--model", "kpcn=network.safetensors") == 0

    found = {key: figures for key, (figures,) in runs("out").items()}
    noisy, reference = (open_shot(Path("shots", MARKUP, name)) for name in ("noisy", "reference"))
    stream = tdenoise.Stream(tdenoise.load("svgf"))
    images = {n: stream(noisy.read(n)) for n in (1, 2, 3, 4)}
    psnr = sum(metrics.psnr(images[n], reference.read(n).color).item() for n in (3, 4)) / 2
    assert found["svgf", "complete"]["psnr"] == pytest.approx(psnr, abs=0.01)
    assert found["svgf", "complete"]["psnr"] > found["svgf", MARKUP]["psnr"] > found["noisy input", "complete"]["psnr"]
    assert found["kpcn", "no history"]["first"] == found["kpcn", "complete"]["first"]
    assert found["kpcn", "no history"]["flicker"] > found["kpcn", "complete"]["flicker"]
    assert found["kpcn", "no albedo"]["first"] != found["kpcn", "complete"]["first"]

    page, markdown = (Path("out", name).read_text("utf-8") for name in ("ablation.html", "ablation.md"))
    assert "<i id" not in page and "&lt;i id=x&gt;a|b*$_$&amp;amp;" in page
    assert set(re.findall(r'(?:src|href)="([^;"]*)', page)) == {"data:image/svg+xml", "data:image/webp"}
    assert markdown.count(r"\<i id=x\>a\|b\*\$\_\$\&amp;") == 2
    assert f" {psnr:.2f} |" in markdown


def test_retraining_resumes_and_is_scored_elsewhere(capsys):
    retrain = ["--retrain", "--seeds", "2", *(f"--set={setting}" for setting in TINY)]
    assert ablate("-o", "farm", *retrain) == 0
    lost = Path("farm/runs/no+depth+stop.1.safetensors")
    before = lost.read_bytes()
    assert tdenoise.load(lost).config["without"] == ["depth_stop"]
    lost.unlink()
    assert ablate("-o", "farm", *retrain, "--set=trainer.max_steps=3") == 1
    assert "settings.json" in capsys.readouterr().err
    assert ablate("-o", "farm", *retrain) == 0
    assert capsys.readouterr().out.count("trained ") == 1 and lost.read_bytes() == before

    shutil.rmtree("clips")
    assert ablate("shots", "-o", "out", "--model", "svgf", "--retrain", "--seeds", "2", "--runs", "farm/runs") == 0
    first, second = runs("out")["learned again", "no depth stop"]
    assert first["psnr"] != second["psnr"]
    assert re.search(
        rf"no depth stop \| {(first['psnr'] + second['psnr']) / 2:.2f} ± ", Path("out/ablation.md").read_text("utf-8")
    )


def test_a_run_that_another_process_has_begun_is_left_for_last():
    training = Retraining(Path("runs"), {"a": Variant(), "b": Variant()}, 1, CONFIGS / "learned.yaml", TINY).train()
    with FileLock("runs/.a.0.lock"):
        assert next(training).name == "b.0.safetensors"
        shutil.copy("runs/b.0.safetensors", "runs/a.0.safetensors")
    assert list(training) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give SHOTS"),
        (["shots", "--set", "a=1"], "need --retrain"),
        (["--retrain", "--seeds", "0"], "at least 1"),
        ([f"shots/{MARKUP}/reference"], "noisy and reference"),
        (["shots", "--model", "svgf=gone.safetensors"], "gone.safetensors"),
    ],
)
def test_bad_arguments(arguments, message, capsys):
    assert ablate(*arguments, "-o", "out") == 1
    assert message in capsys.readouterr().err


def test_an_earlier_report_is_kept(capsys):
    Path("ablation.md").write_text("mine")
    assert ablate("shots", "-o", ".") == 1
    assert "--overwrite" in capsys.readouterr().err and Path("ablation.md").read_text() == "mine"
