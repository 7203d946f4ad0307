"""The disk cache: what identifies a result, and where it is kept."""

from surffeat.cache.identity import digest, kind_identity, surface_identity
from surffeat.cache.store import Cache, Entry

__all__ = ["Cache", "Entry", "digest", "kind_identity", "surface_identity"]
