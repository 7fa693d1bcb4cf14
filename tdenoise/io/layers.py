"""A file's channels, grouped into named layers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path

from tdenoise.io.container import Part

_ORDER = "XYZWRGBAUV"


@dataclass(frozen=True)
class Layer:
    """Channels that belong together, such as those of `ViewLayer.Vector`."""

    path: Path
    part: int
    scope: str
    """The view layer, or empty."""
    name: str
    """The pass. Bare `R`, `G` and `B` have none."""
    view: str
    """The eye of a stereo file, or empty."""
    channels: tuple[str, ...]
    """Their names in the file, in the order of their components, whatever order they are stored in."""

    def __str__(self) -> str:
        return ".".join(filter(None, (self.scope, self.name))) or "RGB"

    @cached_property
    def aliases(self) -> tuple[str, ...]:
        """Its pass, its full name and a lone channel's, each also after the number of its part: `2:albedo`."""
        lone = [channel for channel in self.channels if len(self.channels) == 1 and "." in channel]
        return tuple(f"{part}{name}" for part in ("", f"{self.part}:") for name in (self.name, str(self), *lone))

    @property
    def is_rgb(self) -> bool:
        """Whether it can be a colour."""
        return [_component(channel) for channel in self.channels[:3]] == ["R", "G", "B"]

    @property
    def has_alpha(self) -> bool:
        """Whether its fourth channel is alpha."""
        return [_component(channel) for channel in self.channels[3:4]] == ["A"]

    def is_called(self, pattern: str) -> bool:
        """Whether a name or shell pattern fits one of its aliases."""
        return matches(self.aliases, pattern)


@cache
def matches(texts: tuple[str, ...], pattern: str) -> bool:
    """Whether one of the texts is `pattern`, or fits it in any case."""
    return pattern in texts or any(fnmatchcase(text.lower(), pattern.lower()) for text in texts)


def listed(layers: Iterable[Layer]) -> str:
    """Their names, for a message."""
    return ", ".join(dict.fromkeys(map(str, layers)))


def find_layers(path: Path, parts: Sequence[Part]) -> list[Layer]:
    """The layers of all parts of a file."""
    layers = []
    for index, part in enumerate(parts):
        views = part.texts("multiView") or [part.text("view")]
        title = part.text("name").removesuffix(views[0]).rstrip("._") if len(parts) > 1 else ""
        names = {channel: _without_view(channel, views) for channel in part.channels()}
        plain = {name.upper() for name, _ in names.values()}
        groups = defaultdict(list)
        for channel, (name, view) in names.items():
            groups[(*_place(name, title, plain), view)].append(channel)
        for (scope, name, view), channels in groups.items():
            channels.sort(key=lambda channel: (_ORDER + _component(channel)).index(_component(channel)))
            layers.append(Layer(path, index, scope, name, view, tuple(channels)))
    return layers


def _without_view(channel: str, views: list[str]) -> tuple[str, str]:
    """A channel's name without its view, and that view. Those that name none belong to the first."""
    pieces = channel.split(".")
    view = pieces.pop(-2) if len(pieces) > 1 and pieces[-2] in views else views[0]
    return ".".join(pieces), view


def _place(channel: str, title: str, siblings: set[str]) -> tuple[str, str]:
    """The scope and pass of a channel in the part `title`, whose channels are `siblings`."""
    layer = channel.rpartition(".")[0]
    depth_beside_others = channel.upper() == "Z" and "X" not in siblings and not (title and len(siblings) == 1)
    if not layer and (len(channel) > 1 or depth_beside_others):
        layer = channel
    if "R" in siblings and any("." in sibling for sibling in siblings):  # the part is a whole render
        layer = f"{title}.{layer}" if title else layer
    scope, _, name = (layer or title).rpartition(".")
    return scope, name


def _component(channel: str) -> str:
    component = channel.rpartition(".")[2].upper()
    return {"RED": "R", "GREEN": "G", "BLUE": "B", "ALPHA": "A"}.get(component, component)
