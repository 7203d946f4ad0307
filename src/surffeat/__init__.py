"""Per-vertex features of meshes and point clouds: curvature, HKS, SHOT and their relatives."""

from surffeat.batch import BatchItem, compute_batch
from surffeat.compute import compute_features
from surffeat.errors import InvalidRowsWarning, SurfaceError
from surffeat.features import Features, load_features
from surffeat.io import load
from surffeat.kinds.base import Kind
from surffeat.kinds.coordinates import XYZ
from surffeat.plotting import plot
from surffeat.surface import Surface

__all__ = [
    "XYZ",
    "BatchItem",
    "Features",
    "InvalidRowsWarning",
    "Kind",
    "Surface",
    "SurfaceError",
    "compute_batch",
    "compute_features",
    "load",
    "load_features",
    "plot",
]
