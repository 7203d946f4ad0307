"""Whether a run's shapes are scaled each by itself or all alike, and what follows for their features."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from surffeat.adapters import shared_scale
from surffeat.adapters.placing import Normalize
from surffeat.examples.config import Config
from surffeat.geometry.extent import radius
from surffeat.geometry.signatures import scaled_area
from surffeat.kinds import BUILTIN_KINDS, resolve_kinds
from surffeat.kinds.protocol import Kind
from surffeat.surface import Query, Surface

_SAME_UNIT = 4  # metric units differ by 10 or more, which leaves a factor of 2.5 for the shapes' own variety
_FAR_OUTSIDE = 3
_SIZED_BY_THE_SHAPE = ("shot", "shot16", "shot64", "fpfh", "covariance")  # their default radius


class Sizes(NamedTuple):
    """What a model knows of its training shapes' sizes."""

    radii: Sequence[float]  # the smallest and the largest, in their own unit
    options: dict[str, dict[str, float]]  # by kind, the lengths that stand in for each shape's own, after scaling


def choose_scale(config: Config, surfaces: Sequence[Surface]) -> tuple[Normalize, float | None]:
    """The adapters' `normalize` and, if it is shared, the root of the largest area, in the shapes' own unit."""
    mode = config.normalize
    if mode == "auto":
        mode = "shared" if config.task == "folder" and _share_a_unit(surfaces) else "radius"
    return (shared_scale(surfaces), max(map(_root_of_area, surfaces))) if mode == "shared" else (mode, None)


def measure_sizes(config: Config, surfaces: Sequence[Surface], scale: Any, length: float | None) -> Sizes:
    """`scale` and `length` are those of `choose_scale`."""
    radii, options = [radius(surface) for surface in surfaces], {}
    kinds: dict[str, Any] = resolve_kinds(config.features)
    for name, kind in kinds.items():
        if length is None or type(kind) not in BUILTIN_KINDS.values():
            continue
        if getattr(kind, "length", 0) is None and getattr(kind, "times", None) is None:
            options[name] = {"length": length / scale}
        elif kind.name in _SIZED_BY_THE_SHAPE and kind.radius is None:
            widest = max(query.to_user(kind.support_radii(query)[0]) for query in map(Query, surfaces))
            options[name] = {"radius": widest / scale}
    return Sizes([min(radii), max(radii)], options)


def sized_kinds(config: Config, sizes: Sizes | None) -> dict[str, Kind]:
    """The run's kinds, with the lengths that its shapes share."""
    kinds: dict[str, Any] = resolve_kinds(config.features)
    return kinds | {name: replace(kinds[name], **options) for name, options in (sizes.options if sizes else {}).items()}


def unfamiliar_size(surface: Surface, sizes: Sizes | None, normalize: Normalize) -> str:
    """What to say about a surface that is far larger or smaller than all the training shapes; else nothing."""
    if sizes is None or sizes.radii[0] / _FAR_OUTSIDE <= (own := radius(surface)) <= sizes.radii[1] * _FAR_OUTSIDE:
        return ""
    advice = (
        'The model scales each shape by itself: unless only the unit differs, train with normalize "shared"'
        if isinstance(normalize, str)
        else "The model takes all shapes to be in one unit: check that this one is"
    )
    low, high = sizes.radii
    return f"its size, a radius of {own:.3g}, is far outside the training range of {low:.3g} to {high:.3g}. {advice}"


def _share_a_unit(surfaces: Sequence[Surface]) -> bool:
    """Another unit changes both a shape's size and its vertices' spacing. A longer piece keeps the spacing."""
    sizes = np.array([_root_of_area(surface) for surface in surfaces])
    if any(np.allclose(lengths, 1, atol=1e-3) for lengths in (sizes, [radius(surface) for surface in surfaces])):
        return False  # they were scaled one by one, and a new shape will come in its own unit
    spacings = sizes / np.sqrt([len(Query(surface).clean.points) for surface in surfaces])
    return any(lengths.max() < _SAME_UNIT * lengths.min() for lengths in (sizes, spacings))


def _root_of_area(surface: Surface) -> float:
    return scaled_area(Query(surface), 1.0) ** 0.5
