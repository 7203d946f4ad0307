"""From shapes to what a network reads, computed once for any number of epochs and runs."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from surffeat._files import PathLike
from surffeat._types import Ints
from surffeat.adapters import diffusionnet_inputs
from surffeat.adapters.labels import nearest_sample
from surffeat.adapters.placing import Normalize
from surffeat.cache import digest
from surffeat.errors import InvalidRowsWarning, SurfaceError
from surffeat.examples.datasets import Shape
from surffeat.examples.networks import NETWORK_TYPES
from surffeat.geometry.signatures import count_for_area, scaled_area
from surffeat.kinds.protocol import Kind
from surffeat.surface import Query, Surface


class View(NamedTuple):
    """All that decides a shape's neighbourhoods and operators."""

    network: str
    segment: bool
    n_points: int
    n_eigen: int
    normalize: Normalize
    length: float | None = None  # with a shared scale: a shape of more area than its square gets more points and pairs


@dataclass(frozen=True, eq=False)
class Prepared:
    """One shape as a network reads it."""

    surface: Surface
    kinds: dict[str, Kind]
    columns: list[str]
    x: Tensor
    vertices: Ints  # of each row of x
    valid: Tensor
    geometry: Any

    @cached_property
    def row_of_vertex(self) -> Ints:
        """The valid row whose prediction each of the surface's vertices takes."""
        rows = np.flatnonzero(self.valid.numpy())
        return rows[nearest_sample(self.surface, self.vertices[rows])]


def prepare(
    surface: Surface, view: View, kinds: dict[str, Kind], cache: PathLike | None, earlier: Prepared | None = None
) -> Prepared:
    """Run the network's adapter. `earlier`, of the same surface and view, lends its geometry if its rows are these."""
    options: dict[str, Any] = {"normalize": view.normalize, "cache": cache}
    network = NETWORK_TYPES[view.network]
    area = scaled_area(Query(surface), view.length)
    inputs: Any
    if network.adapter is diffusionnet_inputs:
        with warnings.catch_warnings(action="ignore", category=InvalidRowsWarning):  # no loss or score reads them
            inputs = diffusionnet_inputs(surface, kinds, n_eigen=count_for_area(view.n_eigen, area), **options)
        x, vertices, valid = inputs["x_in"], np.arange(surface.n_vertices), inputs.valid
        if not valid.any():
            raise SurfaceError(f"no vertex has all of {', '.join(kinds)}")
    else:
        inputs = network.adapter(surface, kinds, count_for_area(view.n_points, area), **options)
        x, vertices, valid = inputs.x, inputs.index.numpy(), torch.ones(len(inputs.x), dtype=torch.bool)
    if earlier is not None and np.array_equal(earlier.vertices, vertices) and earlier.valid.equal(valid):
        geometry = earlier.geometry
    else:
        geometry = network.geometry(inputs, view.segment)
    return Prepared(surface, kinds, inputs.columns, x, vertices, valid, geometry)


class Loaded(NamedTuple):
    surface: Surface
    labels: np.ndarray
    fingerprint: str  # the same for copies of one mesh


class Workspace:
    """Lets runs share the meshes, their eigenpairs and their neighbourhoods. Each shape's latest features stay too."""

    def __init__(self) -> None:
        self._loaded: dict[Shape, Loaded] = {}
        self._prepared: dict[tuple[Shape, View], Prepared] = {}

    def load(self, shape: Shape) -> Loaded:
        if shape not in self._loaded:
            surface, labels = shape.read()
            self._loaded[shape] = Loaded(surface, labels, digest(surface.vertices)[:16])
        return self._loaded[shape]

    def prepare(self, shape: Shape, view: View, kinds: dict[str, Kind], cache: PathLike | None) -> Prepared:
        surface, earlier = self.load(shape).surface, self._prepared.get((shape, view))
        if earlier is None or list(earlier.kinds.items()) != list(kinds.items()):
            try:
                self._prepared[shape, view] = prepare(surface, view, kinds, cache, earlier)
            except SurfaceError as error:
                raise SurfaceError(f"{shape.path or shape.name}: {error}") from error
        return self._prepared[shape, view]
