import json
import re
from urllib.parse import unquote

import cv2

from tests.io.renders import channels, denoise, rms, scene, write, write_shot


def books(folder):
    return json.loads(re.search(r'json">(.*?)</script>', (folder / "preview/index.html").read_text())[1])


def test_chunks_add_to_one_flip_book_of_before_and_after(tmp_path):
    shot, out = write_shot(tmp_path / "in"), tmp_path / "out"
    assert denoise(shot, out, "--frames", "3") == 0
    assert denoise(shot, out, "--frames", "3", "--preview") == denoise(shot, out, "--frames", "1", "--preview") == 0
    ((_, frames),) = books(out)
    assert [number for number, *_ in frames] == [1, 3]
    clean = scene(3)["albedo"][::-1].transpose(1, 2, 0)
    shown = 255 * (clean / (1 + clean)) ** (1 / 2.2)
    before, after = (rms(cv2.imread(str(out / "preview" / url)), shown) for url in frames[1][1:])
    assert after < 0.4 * before


def test_names_stay_text(tmp_path):
    name, layer = "<b>&#1 ?%'\"", "</script><!-- é"
    write(tmp_path / f"in/{name}.exr", channels(scene(1), {"color": f"{layer}.Combined.RGB"}))
    assert denoise(tmp_path / "in", tmp_path, "--preview") == 0
    ((title, [(_, *urls)]),) = books(tmp_path)
    assert title == f"{name}.exr: {layer}.Combined"
    assert all(re.fullmatch(r"[\w.%]+", url) and (tmp_path / "preview" / unquote(url)).exists() for url in urls)


def test_another_page_is_not_replaced(tmp_path, capsys):
    page = tmp_path / "preview/index.html"
    page.parent.mkdir()
    page.write_text("mine")
    assert denoise(write_shot(tmp_path / "in", [1]), tmp_path, "--preview") == 1
    assert "index.html exists" in capsys.readouterr().err
    assert page.read_text() == "mine"
