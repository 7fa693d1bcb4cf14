import json

import pytest
import torch
from safetensors.torch import save_file

import tdenoise
from tdenoise.models import KPCN, SVGF


@pytest.mark.parametrize("build", [lambda: SVGF(passes=2, pinned={"alpha": 0.5}), lambda: KPCN((8, 8), 4, (1, 3))])
def test_a_saved_model_gives_the_same_image(build, tmp_path):
    model = build()
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    tdenoise.save(model, tmp_path / "model.safetensors")
    frame = tdenoise.Frame(torch.rand(1, 3, 9, 9))
    assert torch.equal(tdenoise.load(tmp_path / "model.safetensors")(frame)[0], model(frame)[0])


def test_an_unknown_name_lists_the_known():
    with pytest.raises(tdenoise.InputError, match=r"kpnc is neither.*svgf"):
        tdenoise.load("kpnc")


def test_a_pickle_is_refused_unread(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save(Trap(), tmp_path / "model.pt")
    with pytest.raises(tdenoise.InputError, match="not a tdenoise checkpoint"):
        tdenoise.load(tmp_path / "model.pt")
    assert not (tmp_path / "ran").exists()


def test_a_later_format_is_named(tmp_path):
    save_file({}, tmp_path / "new.safetensors", {"tdenoise": json.dumps({"format": 99})})
    with pytest.raises(tdenoise.InputError, match="format is 99"):
        tdenoise.load(tmp_path / "new.safetensors")
