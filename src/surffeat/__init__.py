"""Per-vertex features of meshes and point clouds: curvature, HKS, SHOT and their relatives."""

from surffeat import shapes
from surffeat._progress import show_progress
from surffeat.batch import BatchItem, compute_batch
from surffeat.compute import compute_features
from surffeat.errors import InvalidRowsWarning, SurfaceError
from surffeat.features import Features, load_features
from surffeat.fields import geodesic, smooth, transfer
from surffeat.io import from_mask, load, load_regions
from surffeat.kinds.angle_defect import AngleDefect
from surffeat.kinds.coordinates import XYZ, Normals
from surffeat.kinds.covariance import Covariance
from surffeat.kinds.curvature import (
    Curvature,
    Curvedness,
    GaussianCurvature,
    MeanCurvature,
    PrincipalDirections,
    ShapeIndex,
)
from surffeat.kinds.fpfh import FPFH
from surffeat.kinds.multiscale import Multiscale
from surffeat.kinds.protocol import Kind
from surffeat.kinds.shot import SHOT, SHOT16, SHOT64
from surffeat.kinds.spectral import HKS, SIHKS, WKS
from surffeat.neighborhoods.graph import neighbors
from surffeat.operators import eigenbasis, gradient, laplacian
from surffeat.plotting import plot, view
from surffeat.surface import Surface
from surffeat.tables import FailedShapesWarning, describe

__all__ = [
    "FPFH",
    "HKS",
    "SHOT",
    "SHOT16",
    "SHOT64",
    "SIHKS",
    "WKS",
    "XYZ",
    "AngleDefect",
    "BatchItem",
    "Covariance",
    "Curvature",
    "Curvedness",
    "FailedShapesWarning",
    "Features",
    "GaussianCurvature",
    "InvalidRowsWarning",
    "Kind",
    "MeanCurvature",
    "Multiscale",
    "Normals",
    "PrincipalDirections",
    "ShapeIndex",
    "Surface",
    "SurfaceError",
    "compute_batch",
    "compute_features",
    "describe",
    "eigenbasis",
    "from_mask",
    "geodesic",
    "gradient",
    "laplacian",
    "load",
    "load_features",
    "load_regions",
    "neighbors",
    "plot",
    "shapes",
    "show_progress",
    "smooth",
    "transfer",
    "view",
]
