"""The validated input, and the repaired copy that every kind is computed on."""

from surffeat.surface.surface import Surface

__all__ = ["Surface"]
