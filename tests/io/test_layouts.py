import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tdenoise import Frame, InputError
from tdenoise.io import find_shots, open_shot, write_frame
from tests.io.renders import HEIGHT, PLAIN, WIDTH, channels, scene, window, write, write_parts

SIZE = np.float32([WIDTH, HEIGHT]).reshape(2, 1, 1)
Y_UP = np.float32([1, -1]).reshape(2, 1, 1)

# Colour, albedo, normal, depth and motion as each renderer names them, and how it stores our motion.
RENDERERS = {
    "plain": (PLAIN.values(), lambda m: m),
    "Cycles": (
        [
            f"My layer.001.{name}"
            for name in ("Combined.RGB", "Denoising Albedo.RGB", "Denoising Normal.XYZ", "Depth.Z", "Vector.XY")
        ],
        lambda m: m * Y_UP,
    ),
    "Mitsuba": ([".RGB", "albedo.RGB", "nn.XYZ", "far.T"], None),
    "pbrt-v4": ([".RGB", "Albedo.RGB", "Ns.XYZ"], None),
    "Arnold": ([".RGB", "denoise_albedo.RGB", "N.XYZ", ".Z", "motionvector.RG"], lambda m: -m * Y_UP),
    "RenderMan": (["Ci.rgb", "albedo.rgb", "normal.xyz", ["zfiltered"], "backward.xy"], lambda m: m),
    "V-Ray": ([".RGB", "diffuse.RGB", "normals.XYZ", ".Z", "velocity.XY"], lambda m: -m * Y_UP),
    "Karma": (["C.RGB", "albedo.RGB", "N.xyz", "depth.Z", "motionvectors.xy"], lambda m: -m * Y_UP),
    "Redshift": ([".RGB", "DiffuseFilter.RGB", "N.RGB", ".Z", "MotionVectors.RG"], lambda m: -m * Y_UP),
    "Unreal": (
        [
            "FinalImage.RGB",
            *(
                f"FinalImageMovieRenderQueue_{name}.RGB"
                for name in ("BaseColor", "WorldNormal", "WorldDepth", "MotionVectors")
            ),
        ],
        lambda m: 0.5 - m * Y_UP / SIZE,
    ),
    "Falcor": (["color.RGB", "albedo.RGB", "normW.RGB", "linearZ.RG", "mvec.RG"], lambda m: m / SIZE),
}


def assert_reads_as(frame, images, roles=PLAIN):
    for role in PLAIN:
        if role in roles:
            np.testing.assert_allclose(getattr(frame, role)[0], images[role], atol=1e-4, err_msg=role)
        else:
            assert getattr(frame, role) is None, role


def stored(renderer, images):
    """For each role that a renderer has, its channels."""
    names, encode = RENDERERS[renderer]
    images = images | ({"motion": encode(images["motion"])} if encode else {})
    return {role: channels(images, {role: name}) for role, name in zip(PLAIN, names, strict=False)}


@pytest.mark.parametrize("renderer", RENDERERS)
@settings(derandomize=True, database=None, deadline=None, max_examples=6)
@given(in_parts=st.booleans(), left=st.integers(-99, 99), top=st.integers(-99, 99), random=st.randoms())
def test_every_layout_reads_the_same(tmp_path_factory, renderer, in_parts, left, top, random):
    path, images = tmp_path_factory.mktemp("layout") / "a.1.exr", scene(1)
    layers = stored(renderer, images)
    header = {"dataWindow": window(left, top, WIDTH, HEIGHT), "displayWindow": window(0, 0, WIDTH, HEIGHT)}
    if in_parts:
        parts = [("rgba" if role == "color" else role, planes, header) for role, planes in layers.items()]
        write_parts(path, random.sample(parts, len(parts)))
    else:
        write(path, {name: plane for planes in layers.values() for name, plane in planes.items()}, **header)
    shot = open_shot(path)
    assert shot.bindings(1)[0].layout.name == renderer
    assert shot.read(1).origin == (left, top)
    assert_reads_as(shot.read(1), images, layers)


def test_parts_with_bare_channels_are_known_by_their_names(tmp_path):
    images = scene(1)
    names = {"C": ("color", ".RGB"), "albedo": ("albedo", ".RGB"), "N": ("normal", ".xyz"), "depth": ("depth", ".Z")}
    parts = [(part, channels(images, {role: name}), {}) for part, (role, name) in names.items()]
    frame = open_shot(write_parts(tmp_path / "a.exr", parts)).read(0)
    assert_reads_as(frame, images, ["color", "albedo", "normal", "depth"])


@pytest.mark.parametrize(
    ("renderer", "pattern", "passes"),
    [
        (
            "Cycles",
            "{name}{n:04d}.exr",
            ["Image", "Denoising Albedo", "Denoising Normal", "Depth", "Vector", "Denoising Depth"],
        ),
        ("Cycles", "{name}/{n:04d}.exr", ["Image", "Denoising Albedo", "Normal", "Depth", "Vector"]),
        (
            "Falcor",
            "Mogwai.{name}.{n}.exr",
            ["PathTracer.color", "PathTracer.albedo", "G.normW", "G.linearZ", "G.mvec"],
        ),
        ("V-Ray", "car{name}.{n:04d}.exr", ["", ".diffuse", ".normals", ".zDepth", ".velocity", ".cryptomatte"]),
        ("plain", "{n}_{name}.exr", ["beauty", "albedo", "normal", "depth", "motion"]),
    ],
)
def test_a_file_for_each_pass(tmp_path, renderer, pattern, passes):
    for n in (1, 2):
        layers = [*stored(renderer, scene(n)).values(), channels(scene(n), {"albedo": ".RGB"})]
        for name, planes in zip(passes, layers, strict=False):
            write(tmp_path / pattern.format(name=name, n=n), dict(zip("RGB", planes.values(), strict=False)))
    (shot,), others = find_shots(tmp_path, {})
    assert len(others) == len(passes) - 5
    assert_reads_as(shot.read(2), scene(2))
    assert_reads_as(open_shot(shot.files.paths[2]).read(2), scene(2))


def test_shots_in_one_folder_keep_their_own_guides(tmp_path):
    for name, number in (("red", 1), ("blue", 5)):
        write(tmp_path / f"{name}.color.1.exr", channels(scene(number), {"color": ".RGB"}))
    write(tmp_path / "blue.albedo.1.exr", channels(scene(5), {"albedo": ".RGB"}))
    write(tmp_path / "normals.1.exr", channels(scene(9)))
    (blue, normals, red), _ = find_shots(tmp_path, {})
    assert_reads_as(blue.read(1), scene(5), ["color", "albedo"])
    assert_reads_as(red.read(1), scene(1), ["color"])
    assert_reads_as(normals.read(1), scene(9))
    with pytest.raises(InputError, match=r"several sequences: choose from blue\.color"):
        open_shot(tmp_path)


def test_overrides_name_layers_or_files_or_switch_off(tmp_path):
    images = scene(1)
    write(tmp_path / "in/a.1.exr", channels(images, PLAIN | {"color": "lit.RGB", "albedo": "paint.RGB"}))
    write(tmp_path / "aux/mv.1.exr", channels({"motion": 2 * images["motion"]}, {"motion": ".RG"}))
    with pytest.raises(InputError, match="choose --color from lit, paint"):
        open_shot(tmp_path / "in").read(1)
    shot = open_shot(tmp_path / "in", color="lit", albedo="paint", normal="none", motion=str(tmp_path / "aux/mv.#.exr"))
    assert_reads_as(shot.read(1), images | {"motion": 2 * images["motion"]}, ["color", "albedo", "depth", "motion"])
    with pytest.raises(InputError, match="no albedo layer 'pain': its layers are depth, lit, motion"):
        open_shot(tmp_path / "in", color="lit", albedo="pain").read(1)


def test_overrides_name_sequences_in_the_folder(tmp_path):
    for role, name in (("color", "lit"), ("albedo", "paint"), ("normal", "bumps")):
        write(tmp_path / f"{name}0001.exr", channels(scene(1), {role: ".RGB"}))
    for color in ("lit", "lit####.exr"):
        shot = open_shot(tmp_path, color=color, albedo="paint", normal="bumps####.exr")
        assert_reads_as(shot.read(1), scene(1), ["color", "albedo", "normal"])


def test_duplicate_names_are_never_chosen_silently(tmp_path):
    albedos = [(f"aov{n}", channels(scene(n), {"albedo": "albedo.RGB"}), {}) for n in (1, 2)]
    path = write_parts(tmp_path / "a.exr", [("rgba", channels(scene(1), {"color": ".RGB"}), {}), *albedos])
    with pytest.raises(InputError, match="choose --albedo from 1:albedo, 2:albedo"):
        open_shot(path).read(0)
    np.testing.assert_array_equal(open_shot(path, albedo="2:albedo").read(0).albedo[0], scene(2)["albedo"])


def test_diffuse_light_is_not_taken_for_albedo(tmp_path):
    path = write(tmp_path / "a.exr", channels(scene(1), {"color": ".RGB", "albedo": "diffuse.RGB", "normal": "N.XYZ"}))
    assert open_shot(path).read(0).albedo is None


def test_a_guide_with_another_data_window_is_aligned(tmp_path):
    images, display = scene(1), {"displayWindow": window(0, 0, WIDTH, HEIGHT)}
    cropped = channels({"albedo": images["albedo"][:, 4:, 10:].copy()}, {"albedo": ".RGB"})
    write(tmp_path / "color.exr", channels(images, {"color": ".RGB"}), **display)
    write(tmp_path / "albedo.exr", cropped, dataWindow=window(10, 4, WIDTH - 10, HEIGHT - 4), **display)
    images["albedo"][:, :4] = images["albedo"][:, :, :10] = 0
    assert_reads_as(open_shot(tmp_path).read(0), images, ["color", "albedo"])


@pytest.mark.parametrize("half", [True, False])
def test_written_frames_read_back(tmp_path, half):
    images = scene(1) | {"depth": scene(1)["depth"] * 1e5}
    images["forward_motion"] = -images["motion"]
    write_frame(
        tmp_path / "a.exr",
        Frame(**{k: torch.from_numpy(v)[None] for k, v in images.items()}, origin=(3, -4)),
        half=half,
    )
    frame = open_shot(tmp_path).read(0)
    assert frame.origin == (3, -4)
    for role, image in images.items():
        np.testing.assert_array_equal(
            getattr(frame, role)[0], image.astype("f2") if half and role != "depth" else image
        )
