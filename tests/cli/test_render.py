import pytest
import torch

from tdenoise.cli import main
from tdenoise.io import open_shot
from tdenoise.training.clip import Clip

pytest.importorskip("mitsuba")

SMALL = "clips: 2\nwidth: 16\nheight: 8\nframes: 3\nrenders: 1\nreference_spp: 4\n"


@pytest.fixture
def render(tmp_path, capsys):
    """Run the command on a recipe, and return its status and all that it printed."""

    def run(recipe, folder, *options):
        (path := tmp_path / "recipe.yaml").write_text(recipe)
        status = main(["render", str(path), "-o", str(tmp_path / folder), *options])
        text = "".join(capsys.readouterr())
        if "Mitsuba cannot render on cpu" in text:
            pytest.skip(text)
        return status, text

    return run


def test_processes_resume_a_folder_with_the_same_clips(render, tmp_path):
    render(SMALL, "alone")
    render(SMALL, "together", "--clips", "7")
    status, text = render(SMALL, "together", "--jobs", "2")
    assert status == 0
    assert "2 rendered" in text
    for path in (tmp_path / "alone").iterdir():
        assert path.read_bytes() == (tmp_path / "together" / path.name).read_bytes()
    assert "1 rendered" in render(SMALL, "together", "--clips", "6-7")[1]
    assert sorted(path.stem[-1] for path in (tmp_path / "together").iterdir()) == list("0167")


def test_an_exr_shot_holds_the_same_frames_as_the_clip(render, tmp_path):
    for kind in ("clip", "exr"):
        render(f"{SMALL}reference_frames: [1, 3]\nformat: {kind}", kind, "--clips", "0")
    clip = Clip.load(tmp_path / "clip" / "train-0-00000.safetensors")
    (shot,) = (tmp_path / "exr").iterdir()
    noisy, reference = open_shot(shot / "noisy"), open_shot(shot / "reference")
    assert (list(noisy.numbers), list(reference.numbers)) == ([1, 2, 3], [1, 3])
    assert torch.equal(torch.cat([frame.color for frame in noisy]).half(), clip.color[0])
    assert torch.equal(torch.cat([frame.depth for frame in noisy]).half(), clip.depth)
    assert torch.equal(list(reference)[1].color[0].half(), clip.reference[:, 2].float().mean(0).half())


@pytest.mark.parametrize(
    ("recipe", "options", "cause"),
    [(SMALL, ["--clips", "5-2"], "--clips"), (SMALL, ["--jobs", "0"], "--jobs"), ("frame: 2", [], "frame")],
)
def test_bad_input_gives_one_line(render, tmp_path, recipe, options, cause):
    status, text = render(recipe, "out", *options)
    assert (status, text.count("\n")) == (1, 1)
    assert cause in text
    assert not (tmp_path / "out").exists()
