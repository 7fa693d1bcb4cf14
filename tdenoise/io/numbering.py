"""File names to numbered sequences."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tdenoise.errors import InputError

_SUFFIXES = (".exr", ".sxr")
_PLACEHOLDER = re.compile(r"#+|@+|%\d*d|\$F\d?")
_NUMBER = re.compile(r"-?[0-9]+")


@dataclass(frozen=True)
class Files:
    """Files whose names differ only in the frame number. A name without one is frame 0."""

    head: str
    tail: str
    paths: dict[int, Path]

    def __str__(self) -> str:
        return self.first.name if len(self.paths) == 1 else f"{self.head}#{self.tail}"

    @property
    def first(self) -> Path:
        """The file of the first frame."""
        return next(iter(self.paths.values()))


def is_pattern(text: str) -> bool:
    """Whether an option's value names files, not a layer."""
    return Path(text).suffix.lower() in _SUFFIXES or Path(text).name != text


def find_files(source: Path) -> list[Files]:
    """The sequences of a folder, a file, or a pattern such as `shot.####.exr`, `shot.%04d.exr` or `shot.*.exr`."""
    if source.is_dir():
        found = group(list_exrs(source))
    elif source.is_file():
        found = group([source])
    elif placeholders := list(_PLACEHOLDER.finditer(source.name)):
        head, tail = source.name[: placeholders[-1].start()], source.name[placeholders[-1].end() :]
        name = re.compile(f"{re.escape(head)}({_NUMBER.pattern}){re.escape(tail)}")
        numbered = [(int(match[1]), path) for path in source.parent.glob("*") if (match := name.fullmatch(path.name))]
        found = [_files(head, tail, numbered)] if numbered else []
    else:
        found = group(source.parent.glob(source.name))
    if not found:
        raise InputError(f"{source} holds no EXR files" if source.is_dir() else f"{source} matches no file")
    return found


def list_exrs(folder: Path) -> list[Path]:
    """The EXR files in a folder."""
    return [path for path in folder.iterdir() if path.suffix.lower() in _SUFFIXES]


def group(paths: Iterable[Path]) -> list[Files]:
    """Sort files into sequences. Of a name's numbers, the frame is the last that varies, preferring long ones."""
    splits = {path: _splits(path) for path in sorted(paths) if not path.name.startswith(".") and not path.is_dir()}
    shared = Counter((head.removesuffix("-"), tail) for options in splits.values() for head, _, tail in options)
    groups = defaultdict(list)
    for path, options in splits.items():
        varying = [(head, digits, tail) for head, digits, tail in options if shared[head.removesuffix("-"), tail] > 1]
        head, digits, tail = max(reversed(varying or options), key=lambda split: len(split[1]) >= 4)
        groups[head, tail].append((int(digits or 0), path))
    for (head, tail), numbered in list(groups.items()):
        # The dash of shot-0001 is a separator, unless it follows another or there is a shot0001 too.
        if re.search(r"(^|[._ -])-$", head) or (head.endswith("-") and (head[:-1], tail) in groups):
            groups[head[:-1], tail] += [(-number, path) for number, path in numbered]
            del groups[head, tail]
    return [_files(head, tail, numbered) for (head, tail), numbered in groups.items()]


def _splits(path: Path) -> list[tuple[str, str, str]]:
    """Each way to read a name as head, digits and tail."""
    splits = [(path.name[: m.start()], m[0], path.name[m.end() :]) for m in re.finditer("[0-9]+", path.stem)]
    return splits or [(path.stem, "", path.suffix)]


def _files(head: str, tail: str, numbered: list[tuple[int, Path]]) -> Files:
    paths: dict[int, Path] = {}
    for number, path in sorted(numbered):
        if paths.setdefault(number, path) != path:
            raise InputError(f"{paths[number]} and {path.name} are both frame {number}: move one away")
    return Files(head, tail, paths)
