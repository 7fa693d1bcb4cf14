import struct

import numpy as np
import OpenEXR
import pytest

from tdenoise import InputError
from tdenoise.io import container, open_shot
from tdenoise.io.container import Attribute, Part
from tdenoise.io.picture import write_picture
from tests.io.renders import (
    HEIGHT,
    WIDTH,
    changed_channels,
    channels,
    denoise,
    read,
    rgb,
    rms,
    scene,
    window,
    write,
    write_parts,
)

COMPRESSIONS = [value for name, value in OpenEXR.Compression.__members__.items() if name.endswith("_COMPRESSION")]


def tiles(size=32):
    description = OpenEXR.TileDescription()
    description.xSize = description.ySize = size
    return {"type": OpenEXR.tiledimage, "tiles": description}


def production_channels():
    random = np.random.default_rng(0)
    planes = {name: plane.astype("f2" if name in "RG" else "f4") for name, plane in channels(scene(1)).items()}
    hashes = random.integers(0, 0x7F000000, (HEIGHT, WIDTH), np.uint32)
    return planes | {"A": random.random((HEIGHT, WIDTH)).astype("f2"), "crypto00.r": hashes.view("f4"), "id": hashes}


@pytest.mark.parametrize("compression", COMPRESSIONS, ids=lambda compression: compression.name)
@pytest.mark.parametrize("tiled", [False, True])
def test_only_the_colour_changes(tmp_path, compression, tiled):
    header = {"compression": compression, "cryptomatte/abc/manifest": '{"a": "1"}', "frame": 7}
    header |= {"dataWindow": window(-5, 9, WIDTH, HEIGHT), "displayWindow": window(0, 0, 100, 100)}
    path = write(tmp_path / "in/a.exr", production_channels(), **header, **(tiles() if tiled else {}))
    assert denoise(path, tmp_path) == 0
    assert changed_channels(path, tmp_path / "a.exr") == {"R", "G", "B"}
    assert rms(rgb(tmp_path / "a.exr"), scene(1)["albedo"]) < 0.5 * rms(rgb(path), scene(1)["albedo"])


def test_other_parts_keep_their_very_bytes(tmp_path):
    lossy = {"compression": OpenEXR.DWAA_COMPRESSION}
    other = channels(scene(2), {"color": "glow.RGB"})
    parts = [
        ("glow", other, lossy | tiles()),
        ("rgba", production_channels(), {"compression": OpenEXR.DWAB_COMPRESSION}),
    ]
    path = write_parts(tmp_path / "in/a.exr", parts)
    assert denoise(path, tmp_path) == 0
    assert changed_channels(path, tmp_path / "a.exr") == {"R", "G", "B"}
    assert container.read_parts(tmp_path / "a.exr")[0].chunks == container.read_parts(path)[0].chunks


def test_attributes_that_the_binding_cannot_read_are_kept(tmp_path):
    (part,) = container.read_parts(path := write(tmp_path / "in/a.exr", channels(scene(1))))
    odd = {"owner": Attribute("string", "Jürgen".encode("latin-1")), "\udce9": Attribute("studio", b"\0\xff")}
    path.write_bytes(b"".join(container.serialize([Part(part.attributes | odd, part.chunks)])))
    assert denoise(path, tmp_path) == 0
    assert odd.items() <= container.read_parts(tmp_path / "a.exr")[0].attributes.items()


def test_a_mip_mapped_file_comes_back_as_its_top_level(tmp_path):
    path, chunks = tmp_path / "in/a.exr", []
    for level in reversed(range(6)):
        planes = channels(scene(1, size=(32 >> level,) * 2))
        (part,) = container.read_parts(write(path, planes, **tiles()))
        chunks.insert(0, struct.pack("<4i", 0, 0, level, level) + part.chunks[0][16:])
    mipmapped = part.attributes | {"tiles": Attribute("tiledesc", struct.pack("<IIB", 32, 32, 1))}
    path.write_bytes(b"".join(container.serialize([Part(mipmapped, chunks, tiled=True)])))
    assert read(path).header()["tiles"].mode == OpenEXR.MIPMAP_LEVELS
    assert denoise(path, tmp_path) == 0
    assert changed_channels(path, tmp_path / "a.exr") == {"R", "G", "B"}
    assert read(tmp_path / "a.exr").header()["tiles"].mode == OpenEXR.ONE_LEVEL


def test_bottom_up_files_survive(tmp_path):
    path = write(tmp_path / "in/a.exr", channels(scene(1)), lineOrder=OpenEXR.DECREASING_Y)
    assert denoise(path, tmp_path) == 0
    assert changed_channels(path, tmp_path / "a.exr") == {"R", "G", "B"}


def test_subsampled_channels_are_refused_rather_than_mangled(tmp_path):
    path = write(tmp_path / "a.exr", channels(scene(1)))
    entry = b"depth.Z\0" + struct.pack("<2i", 2, 0)
    path.write_bytes(path.read_bytes().replace(entry + struct.pack("<2i", 1, 1), entry + struct.pack("<2i", 2, 2)))
    with pytest.raises(InputError, match=r"subsampled.*depth\.Z"):
        open_shot(path).read(0)


@pytest.mark.parametrize("in_parts", [False, True])
def test_a_file_cut_anywhere_is_named(tmp_path, in_parts):
    parts = [("rgba", channels(scene(1)), {}), ("other", {"mist": scene(1)["depth"][0]}, {})]
    path = write_parts(tmp_path / "a.exr", parts[: 1 + in_parts])
    whole = path.read_bytes()
    for length in [*range(0, 1200, 7), len(whole) // 2, len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"a\.exr is (truncated|not an OpenEXR)"):
            open_shot(path).read(0)


def test_damaged_pixels_are_named(tmp_path):
    path = write(tmp_path / "a.exr", channels(scene(1)))
    path.write_bytes(path.read_bytes()[:-500] + bytes(500))
    with pytest.raises(InputError, match=r"a\.exr"):
        open_shot(path).read(0)


def test_a_huge_header_is_refused_before_any_pixel_is_read(tmp_path):
    path = write(tmp_path / "a.exr", channels(scene(1)))
    sizes = (struct.pack("<2i", WIDTH - 1, HEIGHT - 1), struct.pack("<2i", 99_999, 99_999))
    path.write_bytes(path.read_bytes().replace(*sizes))
    with pytest.raises(InputError, match=r"100000x100000 pixels.* 20480"):
        open_shot(path).bindings(0)


def test_half_colour_saturates_instead_of_overflowing(tmp_path):
    path = write(tmp_path / "a.exr", {name: np.ones((2, 2), "f2") for name in "RGB"})
    render = open_shot(path).load(0)
    write_picture(render.pictures[0], render.exr, render.pictures[0].frame().color[0] * -1e6)
    render.exr.save(tmp_path / "b.exr", "")
    assert (rgb(tmp_path / "b.exr") == -65504).all()
