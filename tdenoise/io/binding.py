"""Which layer is read as what."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from tdenoise.errors import InputError
from tdenoise.frame import PASSES
from tdenoise.io.convention import Convention
from tdenoise.io.layers import Layer, listed, matches
from tdenoise.io.layouts import GUIDES, LAYOUTS, PLAIN, Layout
from tdenoise.io.passes import Extras, Passes, find_passes

WIDTHS = {"color": 3, "albedo": 3, "normal": 3, "depth": 1, "motion": 2, "forward_motion": 2, "position": 3}
"""How many of a layer's channels each role reads."""
NONE = "none"
"""The override that switches a guide off."""


@dataclass(frozen=True)
class Binding:
    """One picture of a file: a view layer, seen by one eye."""

    layout: Layout
    target: Layer
    """The layer that gets the result."""
    sources: Mapping[str, Layer]
    """The colour, and the guides that there are."""
    passes: Passes
    """Those that are filtered too."""
    has_alpha: bool
    """Whether there is alpha to be filtered."""
    wants_sample_map: bool = False
    specular: Passes = field(default_factory=Passes)
    """Those that add up to a frame's `specular`."""
    split: Mapping[str, Layer] = field(default_factory=dict)
    """The rest of `frame.PASSES`."""

    @property
    def name(self) -> str:
        """Tells it from the file's other pictures."""
        return f"{self.target} ({self.target.view})" if self.target.view else str(self.target)

    @property
    def parts(self) -> set[int]:
        """Those of the target's file that get results."""
        return {layer.part for layer in (self.target, *self.passes.layers)}

    @property
    def vectors(self) -> Convention:
        """How the motion is expected to be stored. A layer with our name for it has our convention."""
        motion = self.sources.get("motion")
        return PLAIN.vectors if motion and motion.name in PLAIN.motion else self.layout.vectors


def bind(
    layers: Sequence[Layer], attributes: Iterable[str], overrides: Mapping[str, str], extras: Extras
) -> list[Binding]:
    """Every picture in the file of `layers[0]`. Further layers may come from other files."""
    layout = max(LAYOUTS, key=lambda layout: _evidence(layout, layers, tuple(attributes)))
    targets = _colors(layout, [layer for layer in layers if layer.path == layers[0].path], overrides.get("color"))
    alone = len({target.scope for target in targets}) == 1
    bindings = []
    for target in targets:
        scopes = {target.scope, ""}
        near = [layer for layer in layers if layer.view in (target.view, "") and (alone or layer.scope in scopes)]
        raw = None if "color" in overrides else _best(near, layout.raw, "color", target)
        found = {
            role: _best(near, [overrides[role]] if role in overrides else names_for(layout, role), role, target)
            for role in GUIDES
        }
        guides = {role: layer for role, layer in found.items() if layer}
        sources = {"color": raw or target} | guides
        own = [
            layer for layer in near if layer.path == target.path and (len(targets) == 1 or _is_beside(layer, target))
        ]
        passes = find_passes(layout, own, [target, *sources.values()], extras)
        has_alpha = extras.alpha and target.has_alpha and sources["color"].has_alpha
        binding = Binding(layout, target, sources, passes, has_alpha, extras.sample_map)
        bindings.append(_with_split(binding, own) if extras.split else binding)
    for role, name in overrides.items():
        if name != NONE and not any(role in binding.sources for binding in bindings):
            raise _no_such_layer(layers, role, name)
    _require_extras(bindings, layers, extras)
    return bindings


def names_for(layout: Layout, role: str) -> tuple[str, ...]:
    """What a role may be called, best first."""
    return (*getattr(layout, role), *getattr(PLAIN, role))


def _with_split(binding: Binding, layers: Sequence[Layer]) -> Binding:
    """The binding with those of `frame.PASSES` that are among a picture's layers."""
    specular = find_passes(binding.layout, layers, [*binding.sources.values()], Extras(names=binding.layout.specular))
    split = {
        role: layer
        for role, count in PASSES.items()
        for layer in layers
        if role != "specular" and layer.is_called(role) and len(layer.channels) >= count
    }
    return replace(binding, specular=specular, split=split)


def _is_beside(layer: Layer, target: Layer) -> bool:
    return (layer.scope, layer.view) == (target.scope, target.view)


def _require_extras(bindings: Sequence[Binding], layers: Sequence[Layer], extras: Extras) -> None:
    path, found = layers[0].path, [layer for binding in bindings for layer in binding.passes.layers]
    for name in extras.names:
        if not any(layer.is_called(name) for layer in found):
            raise _no_such_layer([layer for layer in layers if layer.path == path], "light", name)
    if extras.passes and not found:
        known = listed(layer for layer in layers if layer.path == path)
        raise InputError(f"{path} has no known light pass: its layers, of which --pass can name some, are {known}")
    if extras.alpha and not any(binding.has_alpha for binding in bindings):
        raise InputError(f"{path} has no alpha to filter")


def _evidence(layout: Layout, layers: Sequence[Layer], attributes: tuple[str, ...]) -> tuple[bool, int]:
    """Whether the header names this renderer, and how many roles its names fill."""
    signed = any(matches(attributes, name) for name in layout.signature)
    roles = [set(names_for(layout, role)) - set(layout.vague) for role in ("color", *GUIDES)]
    return signed, sum(any(layer.is_called(name) for layer in layers for name in names) for names in roles)


def _colors(layout: Layout, layers: Sequence[Layer], override: str | None) -> list[Layer]:
    """The beauty of each view layer and eye."""
    guide_names = [name for role in GUIDES for name in names_for(layout, role)]
    guides = [layer for layer in layers if any(layer.is_called(name) for name in guide_names)]
    rgb = [layer for layer in layers if layer.is_rgb]
    names = [override] if override else names_for(layout, "color")
    pictures = dict.fromkeys((layer.scope, layer.view) for layer in rgb)
    found = [_best([layer for layer in rgb if (layer.scope, layer.view) == key], names, "color") for key in pictures]
    colors = [layer for layer in found if layer]
    if override and not colors:
        raise _no_such_layer(layers, "color", override)
    if not override and any(not layer.scope for layer in colors):  # beside RGB, a lone `diffuse.color` is a pass
        return [layer for layer in colors if layer.scope in {"", *(guide.scope for guide in guides)}]
    if colors:
        return colors
    unknown = [layer for layer in rgb if layer not in guides]
    if not unknown:
        raise InputError(f"{layers[0].path} has no RGB colour: its channels are in {listed(layers)}")
    if len(set(map(str, unknown))) > 1:
        raise InputError(f"{layers[0].path} has no known beauty: choose --color from {listed(unknown)}")
    return unknown


def _best(layers: Sequence[Layer], names: Iterable[str], role: str, beside: Layer | None = None) -> Layer | None:
    """The layer with the first of `names` that there is. Of several, the one closest to the colour `beside`."""

    def closeness(layer: Layer) -> tuple[bool, ...]:
        if beside is None:
            return ()
        return layer.scope == beside.scope, layer.path == beside.path, layer.part == beside.part

    for name in names:
        if called := [layer for layer in layers if layer.is_called(name) and len(layer.channels) >= WIDTHS[role]]:
            closest = [layer for layer in called if closeness(layer) == max(map(closeness, called))]
            if len(closest) > 1:
                choices = ", ".join(f"{layer.part}:{layer}" for layer in closest)
                raise InputError(f"{closest[0].path} has several {role} layers: choose --{role} from {choices}")
            return closest[0]
    return None


def _no_such_layer(layers: Sequence[Layer], role: str, name: str) -> InputError:
    return InputError(f"{layers[0].path} has no {role} layer {name!r}: its layers are {listed(layers)}")
