from dataclasses import replace

import pytest
import torch

import tdenoise
from tdenoise.inference import memory
from tdenoise.inference.tiles import TiledStream
from tdenoise.io import open_shot
from tdenoise.models import ARCHITECTURES
from tests.inference.networks import frame
from tests.io.renders import channels, denoise, rgb, rms, scene, write, write_shot

CPU = torch.device("cpu")


def network():
    model = ARCHITECTURES["kpcn"](widths=[8, 8, 8], state=8, steps=[1, 2])
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.08)
    return model


@pytest.mark.parametrize("build", [lambda: tdenoise.load("svgf"), lambda: tdenoise.load("atrous"), network])
@pytest.mark.parametrize(("size", "pan"), [((35, 411), (37, 0)), ((301, 35), (1, -33))])
def test_tiles_equal_the_whole(build, size, pan):
    model, seen = build().eval(), []
    whole, tiled = tdenoise.Stream(model), TiledStream(model, 1)
    for number in range(3):
        images = {role: torch.from_numpy(image)[None] for role, image in scene(number, pan, size=size).items()}
        frame = tdenoise.Frame(**images, origin=(5, -3))
        frame = replace(frame, color=frame.color * torch.linspace(0.2, 2, size[1]), motion=frame.motion + 0.25)
        expected = whole(frame)
        with model.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].color.numel())):
            assert rms(tiled(frame), expected) < 1e-4
    assert min(seen) < frame.color.numel()


@pytest.mark.parametrize("build", [lambda: tdenoise.load("svgf"), network])
@pytest.mark.parametrize("survivors", [20, 170])
def test_tiles_agree_on_whether_there_was_a_cut(build, survivors):
    model = build().eval()
    whole, tiled = tdenoise.Stream(model), TiledStream(model, 1)
    for number in range(2):
        still = frame(number, pan=(0, 0), size=(16, 480))
        still.depth[..., survivors:] *= 1 + 3 * number
        assert rms(tiled(still), whole(still)) < 1e-4


def test_a_memory_limit_changes_nothing_but_is_reported_when_too_low(tmp_path, capsys):
    shot = write_shot(tmp_path / "in", (1, 2), size=(40, 400))
    assert denoise(shot, tmp_path / "whole") == denoise(shot, tmp_path / "tiled", "--max-memory", "1M") == 0
    assert rms(rgb(tmp_path / "tiled/shot.0002.exr"), rgb(tmp_path / "whole/shot.0002.exr")) < 1e-4
    assert "--max-memory cannot be kept" in capsys.readouterr().out


def test_large_frames_are_tiled_unasked(tmp_path):
    path = write(tmp_path / "a.exr", channels(scene(1)))
    assert memory.plan(open_shot(path), [0], CPU, 2, None, False).tile_pixels is None
    sizes = (torch.tensor(size, dtype=torch.int32).numpy().tobytes() for size in ((79, 47), (7679, 4319)))
    path.write_bytes(path.read_bytes().replace(*sizes))
    budget = memory.plan(open_shot(path), [0], CPU, 2, None, False)
    assert budget.threads == 0
    assert 10**6 <= budget.tile_pixels < 4 * 10**6
