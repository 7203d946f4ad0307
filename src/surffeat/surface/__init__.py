"""The validated input, and the repaired copy that every kind is computed on."""

from surffeat.surface.query import Query
from surffeat.surface.surface import Surface

__all__ = ["Query", "Surface"]
