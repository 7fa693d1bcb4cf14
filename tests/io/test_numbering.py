from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tdenoise.errors import InputError
from tdenoise.io.numbering import find_files, group


def numbers(names):
    return [list(files.paths) for files in group(map(Path, names))]


@settings(derandomize=True, database=None, deadline=None)
@given(
    head=st.sampled_from(["", "shot.", "sh010_v002_", "Image", "größe 2.", "a[1].", "take-2."]),
    tail=st.sampled_from([".exr", "_L.exr", ".v3.exr", "_cam2.EXR"]),
    frames=st.sets(st.integers(-1200, 12000), min_size=2, max_size=8).filter(lambda frames: max(frames) >= 0),
    padding=st.integers(1, 6),
)
def test_any_numbering_is_one_sequence_in_order(head, tail, frames, padding):
    names = {frame: f"{head}{frame:0{padding}d}{tail}" for frame in frames}
    (files,) = group(map(Path, names.values()))
    assert list(files.paths.items()) == [(frame, Path(names[frame])) for frame in sorted(frames)]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["shot-0001.exr", "shot-0002.exr"], [[1, 2]]),
        (["shot.-002.exr", "shot.-001.exr"], [[-2, -1]]),
        (["shot-1.exr", "shot0.exr", "shot1.exr"], [[-1, 0, 1]]),
        (["shot.-1.v2.exr", "shot.0.v2.exr"], [[-1, 0]]),
        ([f"shot{shot}.{n}.exr" for shot in range(3) for n in (7, 8)], [[7, 8]] * 3),
        ([f"{n:04d}_cam{camera}.exr" for camera in (1, 2) for n in (7, 8)], [[7, 8]] * 2),
        (["a.exr", "b.exr", "._a.exr"], [[0], [0]]),
    ],
)
def test_names_that_could_mislead(names, expected):
    assert numbers(names) == expected


@pytest.mark.parametrize("pattern", ["a.####.exr", "a.#.exr", "a.%04d.exr", "a.@.exr", "a.$F4.exr", "a.*.exr"])
def test_patterns_pick_their_sequence(tmp_path, pattern):
    for name in ("a.0009.exr", "a.0010.exr", "b.0009.exr", "a.0009.png"):
        (tmp_path / name).touch()
    assert [list(files.paths) for files in find_files(tmp_path / pattern)] == [[9, 10]]


def test_two_files_for_one_frame_are_named():
    with pytest.raises(InputError, match=r"a.01.exr and a.1.exr are both frame 1"):
        numbers(["a.1.exr", "a.01.exr"])
