"""The rows of one input: for its surface, for each label of an image, or for each region of its vertices."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from surffeat._files import distinct
from surffeat._kernels.threads import limited_to
from surffeat._types import Floats, Ints
from surffeat.compute import Recipe
from surffeat.errors import SurfaceError
from surffeat.geometry.extent import normalized
from surffeat.io import as_surface, each_label, is_label_image, load_regions
from surffeat.kinds.curvature import Curvature
from surffeat.kinds.protocol import Kind
from surffeat.surface import Query, Surface
from surffeat.tables.measures import shape_dna, shape_measures
from surffeat.tables.statistics import summarise


class Row(NamedTuple):
    """A row's own cells, and for each feature column its statistics and sketch."""

    cells: dict[str, Any]
    columns: dict[str, tuple[dict[str, float], Floats]]


@dataclass(frozen=True)
class Describer:
    """The options of `describe` that a worker needs."""

    kinds: dict[str, Kind]
    normalize: str | None
    n_eigen: int

    def rows(self, job: tuple[Any, Any], n_threads: int) -> list[Row]:
        """Describe a mesh and its regions, which may be None."""
        mesh, regions = job
        with limited_to(n_threads):
            if regions is None and is_label_image(mesh):
                surfaces = each_label(mesh)
                return [row for label, each in surfaces for row in self._rows(each, None, {"region": label}, n_threads)]
            return list(self._rows(as_surface(mesh), regions, {}, n_threads))

    def _rows(self, surface: Surface, regions: Any, naming: dict[str, Any], n_threads: int) -> Iterator[Row]:
        groups = [(naming, np.arange(surface.n_vertices))] if regions is None else _groups(regions, surface.n_vertices)
        surface, (own,) = normalized(surface, self.normalize), distinct(["curvature"], taken=self.kinds)
        features = Recipe(self.kinds | {own: Curvature()}).apply(surface, n_threads)[0]
        names = distinct((column for name in self.kinds for column in features.columns_of(name)), taken=())
        columns = dict(zip(names, (column for name in self.kinds for column in features[name].T), strict=True))
        areas, (k1, k2) = surface.vertex_areas, features[own].T.astype(float)
        for name, members in groups:
            area, counted = float(areas[members].sum()), members[features.valid[members]]
            cells = name | {"area": area} | (shape_measures(Query(surface), area) if regions is None else {})
            for title, density in (
                ("willmore", (k1[members] + k2[members]) ** 2 / 4),
                ("total_gaussian_curvature", k1[members] * k2[members]),
            ):
                cells[title] = float((areas[members] * density).sum()) if density.any() or len(counted) else np.nan
            cells["valid_share"] = float(areas[counted].sum()) / (area or np.nan)
            if regions is None:
                cells |= {f"shape_dna_{i}": value for i, value in enumerate(shape_dna(Query(surface), self.n_eigen), 1)}
            yield Row(cells, {title: summarise(values[counted], areas[counted]) for title, values in columns.items()})


def _groups(regions: Any, n_vertices: int) -> list[tuple[dict[str, Any], Ints]]:
    labels = load_regions(regions) if isinstance(regions, str | os.PathLike) else np.asarray(regions)
    if labels.shape != (n_vertices,):
        raise SurfaceError(f"regions must have one label for each of {n_vertices:,} vertices, not shape {labels.shape}")
    names, places = np.unique(labels, return_inverse=True)
    members = np.split(np.argsort(places, stable=True), np.cumsum(np.bincount(places))[:-1])
    return [({"region": name}, rows) for name, rows in zip(names.tolist(), members, strict=True)]
