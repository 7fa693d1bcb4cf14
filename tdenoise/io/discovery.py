"""From a path to shots: which sequences are colour, and which are their guides."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tdenoise.errors import InputError
from tdenoise.io.container import Part, read_headers
from tdenoise.io.exr import STAMP
from tdenoise.io.layers import find_layers
from tdenoise.io.layouts import GUIDES, LAYOUTS
from tdenoise.io.numbering import Files, find_files, group, is_pattern, list_exrs
from tdenoise.io.passes import Extras
from tdenoise.io.shot import Shot

_COLOR_NAMES = {name for layout in LAYOUTS for name in layout.color if name}
_GUIDE_NAMES = {name for layout in LAYOUTS for role in ("raw", *GUIDES) for name in getattr(layout, role)}


@dataclass(frozen=True)
class _Named:
    """A sequence, and what its name says that it is."""

    files: Files
    color: str
    """The word that calls it a beauty, if any."""
    guide: str
    """The word that calls it a guide, if any."""
    rest: list[str]
    """The other words."""


def open_shot(source: str | Path, *, split: bool = False, **overrides: str | None) -> Shot:
    """The one shot at a folder, file or pattern. `color=`, `albedo=` and so on name a layer, or separate files.

    With `split`, its frames also have what the files hold of `frame.PASSES`.
    """
    shots, _ = find_shots(source, overrides)
    _require_one(source, [shot.files for shot in shots])
    return replace(shots[0], extras=Extras(split=split))


def find_shots(source: str | Path, overrides: Mapping[str, str | None]) -> tuple[list[Shot], list[Files]]:
    """Every shot at a folder, file or pattern, and the other passes beside them, which are left alone."""
    source = Path(source)
    folder = source if source.is_dir() else source.parent
    names = {role: value for role, value in overrides.items() if value and not is_pattern(value)}
    stated = {role: _stated_files(value, folder) for role, value in overrides.items() if value and is_pattern(value)}
    colors = {names["color"]} if "color" in names else _COLOR_NAMES
    guides = (_GUIDE_NAMES | set(names.values())) - {names.get("color", "")}

    nearby = _nearby(folder, colors, guides)
    if "color" in stated:
        listed = [_named(stated.pop("color"), colors, guides)]
    else:
        listed = _within(source, nearby) or [_named(files, colors, guides) for files in find_files(source)]
        listed = [named for named in listed if named.files not in stated.values()] or listed
    if "color" in names and (chosen := [named for named in listed if named.color and _is_one_pass(named.files)]):
        listed = chosen  # the name is that of a sequence, not of a layer
        del names["color"]

    # Stated files join each shot as a pass that is named after its option.
    names |= {role: f"--{role}" for role in stated}
    extra = {names[role]: files for role, files in stated.items()}
    renders, passes = _sort_out(listed, nearby)
    return [Shot(files, companions | extra, names) for files, companions in renders], passes


def _within(source: Path, nearby: list[_Named]) -> list[_Named]:
    """The sequences in a folder. If none of them is a beauty, those in its subfolders too."""
    direct = [named for named in nearby if named.files.first.parent == source]
    if any(not named.guide for named in direct):
        return direct
    return [named for named in nearby if named.files.first.parent.is_relative_to(source)]


def _sort_out(listed: list[_Named], nearby: list[_Named]) -> tuple[list[tuple[Files, dict[str, Files]]], list[Files]]:
    """The sequences to denoise, each with its guides, and the other passes."""
    beauties = [named for named in listed if not named.guide] or [named for named in listed if named.color]
    guided = [(named, _companions(named, nearby) if named in beauties else {}) for named in listed]
    renders, passes = [], []
    for named, companions in guided:
        if any(named.files in others.values() for _, others in guided):
            continue
        if any(_is_pass_of(named, beauty, others) for beauty, others in guided if beauty in beauties):
            passes.append(named.files)
        else:
            renders.append((named.files, companions))
    return renders, passes


def _require_one(source: str | Path, found: list[Files]) -> None:
    if len(found) > 1:
        raise InputError(f"{source} holds several sequences: choose from {', '.join(map(str, found))}")


def _stated_files(pattern: str, folder: Path) -> Files:
    """The sequence that an override names. One without a folder lies beside the input."""
    found = find_files(folder / pattern if Path(pattern).name == pattern else Path(pattern))
    _require_one(pattern, found)
    return found[0]


def _nearby(folder: Path, colors: Collection[str], guides: Collection[str]) -> list[_Named]:
    """The sequences in a folder, and in the folders below or beside it that each hold the pass they are named for."""
    if not folder.is_dir():
        return []
    passes = {name.lower() for name in (*colors, *guides)}
    others = [*folder.iterdir(), *(folder.parent.iterdir() if folder.name.lower() in passes else ())]
    nearby = []
    for path in sorted({folder, *(path for path in others if path.name.lower() in passes and path.is_dir())}):
        found = group(list_exrs(path))
        if len(found) == 1 and path.name.lower() in passes and not _is_result(found[0]):
            nearby.append(_named(found[0], colors, guides, path.name))
        elif path == folder:
            nearby += [_named(files, colors, guides) for files in found]
    return nearby


def _named(files: Files, colors: Collection[str], guides: Collection[str], folder: str = "") -> _Named:
    """The last word of a name that is a pass says what the sequence is. A folder's name counts as the first."""
    label = f"{folder}.{files.head}.{files.tail.rpartition('.')[0]}"
    matches = [(match, name) for name in (*colors, *guides) for match in _word(name).finditer(label)]
    last, name = max(matches, key=lambda found: (found[0].end(), len(found[0][0]), found[1]), default=(None, ""))
    word = last[0] if last else ""
    is_guide = name in guides and _is_one_pass(files)
    rest = re.findall(r"[^._-]+", _word(word).sub("", label))
    return _Named(files, word if name in colors else "", word if is_guide else "", rest)


def _word(name: str) -> re.Pattern[str]:
    pattern = re.escape(name).replace(r"\*", "[^.]*")
    return re.compile(f"(?<![^._-]){pattern}(?![^._-])", re.IGNORECASE)


def _is_one_pass(files: Files) -> bool:
    """Whether the files hold a single pass. A render with its own guides is a shot, whatever it is called."""
    return len({layer.name for layer in find_layers(files.first, _first_headers(files))}) <= 1


def _is_result(files: Files) -> bool:
    """Whether tdenoise wrote the files, into a folder that happens to be named like a pass."""
    return any(STAMP in part.attributes for part in _first_headers(files))


def _first_headers(files: Files) -> list[Part]:
    try:
        return read_headers(files.first)
    except InputError:  # it is reported when its frame is read
        return []


def _companions(beauty: _Named, nearby: list[_Named]) -> dict[str, Files]:
    """The guides that are named like a beauty. The only sequence that is called a beauty takes any."""
    takes_any = beauty.color and sum(bool(named.color and not named.guide) for named in nearby) == 1
    companions: dict[str, Files] = {}
    for named in sorted(nearby, key=lambda named: (named.rest != beauty.rest, len(named.rest))):
        fits = named.guide and named.guide != beauty.guide and (takes_any or named.rest in ([], beauty.rest))
        if fits and named.files.paths.keys() & beauty.files.paths.keys():
            companions.setdefault(named.guide, named.files)
    return companions


def _is_pass_of(named: _Named, beauty: _Named, companions: Mapping[str, Files]) -> bool:
    """Whether a sequence is another pass, such as mist or mattes, of a render that has a file for each."""
    extends = named.rest[: len(beauty.rest)] == beauty.rest and len(named.rest) > len(beauty.rest)
    return bool(beauty.color or companions) and extends and not named.color and _is_one_pass(named.files)
