"""Per-vertex values, in the caller's rows and units: smoothed, measured along the surface, or moved to another."""

from surffeat.fields.distances import geodesic
from surffeat.fields.interpolation import transfer
from surffeat.fields.smoothing import smooth

__all__ = ["geodesic", "smooth", "transfer"]
