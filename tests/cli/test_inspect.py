import json

import cv2
import pytest

from tdenoise.cli import main
from tests.io.renders import write_shot


def test_it_says_how_the_files_will_be_read(tmp_path, capsys):
    write_shot(tmp_path, change=lambda images: images | {"motion": -images["motion"], "albedo": ()})
    assert main(["inspect", str(tmp_path)]) == 0
    text = capsys.readouterr().out
    for fact in ("3 frames, 1 to 3", "plain layout, 80x48", "(-1 X, -1 Y) in pixels", "no albedo"):
        assert fact in text


def test_json_names_sources_and_bad_files(tmp_path, capsys):
    (write_shot(tmp_path) / "shot.0004.exr").write_text("not an image")
    assert main(["inspect", str(tmp_path), "--json"]) == 1
    (shot,) = json.loads(capsys.readouterr().out)["shots"]
    assert shot["frames"] == [1, 2, 3, 4]
    assert "shot.0004.exr" in shot["errors"][0]
    assert shot["pictures"][0]["sources"]["motion"]["channels"] == ["motion.X", "motion.Y"]


@pytest.mark.parametrize("options", [[], ["--albedo", "none", "--normal", "none", "--depth", "none"]])
def test_the_picture_shows_that_the_motion_fits(tmp_path, options):
    assert main(["inspect", str(write_shot(tmp_path)), "--picture", str(tmp_path / "sheet.png"), *options]) == 0
    sheet = cv2.imread(str(tmp_path / "sheet.png")) / 255
    row = sheet[-200:-50].reshape(150, 4, -1, 3)[:, :, 50:-50]
    _, without_motion, with_motion, valid = row.mean((0, 2, 3))
    assert with_motion < 0.8 * without_motion
    assert valid > 0.95
