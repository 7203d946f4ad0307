"""Fast point feature histograms, through Open3D."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from surffeat._extras import require
from surffeat._options import positive_number, settle
from surffeat._types import Floats
from surffeat.geometry.normals import vertex_normals
from surffeat.geometry.support import support_radius
from surffeat.kinds.builtin import BuiltinKind
from surffeat.surface import Query, Surface


@dataclass(frozen=True)
class FPFH(BuiltinKind):
    """Open3D's three 11-bin histograms of the angles between normals (Rusu, Blodow and Beetz 2009).

    Args:
        radius: in the surface's units, with the default of `SHOT`.
    """

    radius: float | None = None

    name: ClassVar[str] = "fpfh"
    version: ClassVar[int] = 2
    failure: ClassVar[str] = "the vertex has no normal, or no neighbour within the radius"

    def __post_init__(self) -> None:
        settle(self, "radius", positive_number)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(map(str, range(33)))

    def evaluate(self, query: Query) -> Floats:
        open3d = require("open3d", extra="open3d", purpose="fpfh")
        points, normals = query.clean.points, vertex_normals(query.clean)
        has_normal, histograms = ~np.isnan(normals[:, 0]), np.zeros((len(points), 33))
        if has_normal.any():
            cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points[has_normal]))
            cloud.normals = open3d.utility.Vector3dVector(normals[has_normal])
            search = open3d.geometry.KDTreeSearchParamRadius(support_radius(query, self.radius))
            # OpenMP's threads belong to the one that started them. They end with it, and can't hang a later fork.
            with ThreadPoolExecutor(1) as thread:
                feature = thread.submit(open3d.pipelines.registration.compute_fpfh_feature, cloud, search).result()
            histograms[has_normal] = np.asarray(feature.data).T
        histograms[~histograms.any(axis=1)] = np.nan
        return query.pick(histograms)

    def support_radii(self, query: Query) -> tuple[float, ...]:
        return (support_radius(query, self.radius),)

    def working_memory(self, surface: Surface) -> int:
        return 1000 * surface.n_vertices
