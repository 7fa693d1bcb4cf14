import json
from itertools import islice

import pytest
import torch

import tdenoise
from tdenoise import metrics
from tdenoise.cli import main
from tdenoise.evaluation.benchmark import SAMPLE
from tdenoise.io import open_shot
from tdenoise.models import KPCN, SVGF, Atrous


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


@pytest.mark.parametrize(
    "model", [lambda: KPCN([8, 8], 4, [2]), lambda: SVGF(passes=0), lambda: Atrous(1)], ids=["kpcn", "svgf", "atrous"]
)
def test_onnx_runtime_gives_the_same_pictures(model, tmp_path, monkeypatch):
    onnxruntime = pytest.importorskip("onnxruntime")
    monkeypatch.chdir(tmp_path)
    tdenoise.save(model := model(), "model.safetensors")
    assert main(["export", "model.safetensors", "-o", "step.onnx", "--size", "45x27"]) == 0
    session, stream = onnxruntime.InferenceSession("step.onnx"), tdenoise.Stream(model)
    shapes = {given.name: given.shape for given in session.get_inputs()}
    past = {name: torch.zeros(shape).numpy() for name, shape in shapes.items() if name.startswith("past_")}
    for number, frame in enumerate(islice(open_shot(SAMPLE), 3)):
        frame = frame.map_images(lambda image: image[..., 50:77, 50:95].contiguous())
        frame.color[..., :24] *= 1 + (number == 2)
        frame.color[0, :2, 9, 9] = torch.tensor([torch.nan, torch.inf])
        images = {name: getattr(frame, name).numpy() for name in shapes.keys() - past.keys()}
        image, *buffers = session.run(["image", *(name.replace("past_", "next_") for name in past)], images | past)
        past = dict(zip(past, buffers, strict=True))
        assert metrics.psnr(torch.from_numpy(image), stream(frame)) > 60


def test_refusals(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tdenoise.save(KPCN([8, 8], 4, [1]), "network.safetensors")
    (tmp_path / "old.json").write_text("mine")
    for arguments, message in [
        (["network.safetensors"], "has no constants"),
        (["svgf", "-o", "svgf.txt"], "must end in .json"),
        (["svgf", "--size", "4k"], "is for ONNX"),
        (["svgf", "-o", "old.json"], "--overwrite"),
    ]:
        assert main(["export", *arguments]) == 1
        assert message in capsys.readouterr().err
    assert (tmp_path / "old.json").read_text() == "mine"
    assert main(["export", "svgf", "-o", "old.json", "--overwrite"]) == 0
