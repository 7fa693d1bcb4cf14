import json

import pytest

import tdenoise
from tdenoise.cli import main
from tdenoise.models import KPCN, SVGF


def test_constants_are_printed(capsys):
    assert main(["export", "atrous"]) == 0
    printed = dict(line.split(": ") for line in capsys.readouterr().out.splitlines())
    constants = tdenoise.load("atrous").constants.as_dict()
    assert list(printed) == list(constants)
    assert json.loads(f"[{printed['luminance_sigma']}]") == pytest.approx(constants["luminance_sigma"], rel=1e-3)


def test_the_json_is_enough_to_build_the_filter_again(tmp_path):
    model = SVGF(passes=2, initial={"alpha": 0.37})
    tdenoise.save(model, tmp_path / "mine.safetensors")
    assert main(["export", str(tmp_path / "mine.safetensors"), "-o", str(tmp_path / "shader.json")]) == 0
    exported = json.loads((tmp_path / "shader.json").read_text())
    assert (exported["architecture"], exported["steps"], sum(exported["kernel"])) == ("svgf", [1, 2], 1)
    assert SVGF(exported["passes"], pinned=exported["constants"]).constants.as_dict() == model.constants.as_dict()


def test_refusals(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tdenoise.save(KPCN([8, 8], 4, [1]), "network.safetensors")
    (tmp_path / "old.json").write_text("mine")
    for arguments, message in [
        (["network.safetensors"], "has no constants"),
        (["svgf", "-o", "svgf.txt"], "must end in .json"),
        (["svgf", "-o", "old.json"], "--overwrite"),
    ]:
        assert main(["export", *arguments]) == 1
        assert message in capsys.readouterr().err
    assert (tmp_path / "old.json").read_text() == "mine"
    assert main(["export", "svgf", "-o", "old.json", "--overwrite"]) == 0
