"""`compute_features`: from any surface to one array per kind."""

import inspect
import sys
import warnings
from contextlib import nullcontext
from typing import Any, Literal, TypeGuard

import numpy as np
from numpy.typing import DTypeLike

from surffeat._files import PathLike
from surffeat._kernels.jit import kernel
from surffeat._kernels.threads import in_chunks, limited_to
from surffeat._memory import expect_temporaries, require_memory
from surffeat._progress import announce, show_progress
from surffeat._types import Bools, Floats, Ints
from surffeat.cache import Cache, Entry, digest, kind_identity, surface_identity
from surffeat.errors import InvalidRowsWarning
from surffeat.features import Features
from surffeat.geometry.extent import normalized
from surffeat.io import MeshLike, as_surface
from surffeat.kinds import Kinds, resolve_kinds
from surffeat.kinds.builtin import BuiltinKind
from surffeat.kinds.coordinates import XYZ
from surffeat.kinds.protocol import Kind
from surffeat.surface import Query, Surface
from surffeat.surface.validation import checked_rows

_HARMLESS_ROUNDING = 1e-6  # of a shape's size. float32 passes it about 20 sizes from the origin.


def compute_features(
    mesh: MeshLike,
    kinds: Kinds = ("curvature",),
    *,
    at: Any = None,
    normalize: Literal["radius", "area"] | None = None,
    dtype: DTypeLike | None = None,
    workers: int | None = None,
    cache: PathLike | None = None,
    progress: bool = False,
) -> Features:
    """Compute per-vertex features of a mesh or point cloud. Row i belongs to the input's vertex i.

    Args:
        mesh: a path, `(vertices, faces)`, an (n, 3) cloud, a `Surface`, or a trimesh, Open3D, PyVista or
            PyTorch Geometric object.
        kinds: names or kind objects, in a list or in a mapping from the names to give the results.
        at: vertex indices or a mask. The result equals those rows of the full result.
        normalize: first centre the surface and scale its "radius" or its "area" to 1.
        dtype: float32 or float64. By default float32, but float64 for `xyz` of a shape far from the origin.
        workers: the number of threads; by default one per core. The result does not depend on it.
        cache: a folder that keeps each kind's result, to be read instead of computed when nothing has changed.
        progress: show the kind in hand, how far it has come and the time taken, on the standard error stream.

    Raises:
        SurfaceError: the input is not a usable surface.
        MemoryError: the job cannot fit in the available memory.
    """
    warn_of_lost_gradients(mesh)
    recipe = Recipe(kinds, at=at, normalize=normalize, dtype=dtype, cache=cache)
    with show_progress() if progress else nullcontext():
        features, complaint = recipe.apply(mesh, workers)
    if complaint:
        warnings.warn(complaint, InvalidRowsWarning, stacklevel=2)
    return features


def warn_of_lost_gradients(mesh: Any) -> None:
    """Warn the caller's caller if the vertices are a tensor whose gradient torch is recording."""
    vertices = mesh[0] if isinstance(mesh, tuple | list) and mesh else getattr(mesh, "pos", mesh)
    torch = sys.modules.get("torch")
    if torch and torch.is_tensor(vertices) and vertices.requires_grad and torch.is_grad_enabled():
        warnings.warn(
            "the vertices require gradients, but these features have none, so a loss on them will not move the "
            "vertices. surffeat.adapters.curvature is differentiable. If no gradient is needed, pass them detached",
            stacklevel=3,
        )


class Recipe:
    """The options of `compute_features`, checked once for any number of meshes."""

    def __init__(
        self,
        kinds: Kinds,
        *,
        at: Any = None,
        normalize: Literal["radius", "area"] | None = None,
        dtype: DTypeLike | None = None,
        cache: PathLike | None = None,
    ) -> None:
        self.kinds, self.at, self.normalize = resolve_kinds(kinds), at, normalize
        self.dtype = None if dtype is None else np.dtype(dtype)
        self.cache = None if cache is None else Cache(cache)
        if self.dtype is not None and self.dtype not in (np.float32, np.float64):
            raise ValueError(f"dtype must be float32 or float64, not {self.dtype}")
        if normalize not in (None, "radius", "area"):
            raise ValueError(f"normalize must be None, 'radius' or 'area', not {normalize!r}")

    def apply(self, mesh: MeshLike, workers: int | None) -> tuple[Features, str]:
        """Return the features, and what to say about their invalid rows."""
        with limited_to(workers):
            surface = as_surface(mesh)
            rows = None if self.at is None else checked_rows(self.at, surface.n_vertices)
            entries = self._entries(surface, rows)
        announce("working")
        arrays = {name: entries[name].values for name in self.kinds}
        columns = {name: _column_names(name, kind, arrays[name].shape[1]) for name, kind in self.kinds.items()}
        valid = np.logical_and.reduce([entry.valid for entry in entries.values()])
        features = Features(arrays, columns, valid, rows, {name: entries[name].radii for name in self.kinds})
        return features, "" if features.valid.all() else _describe_invalid_rows(surface, self.kinds, entries)

    def _entries(self, surface: Surface, rows: Ints | None) -> dict[str, Entry]:
        if self.cache is None:
            return self._compute(surface, self.kinds, rows)
        job = digest(surface_identity(surface), rows, self.normalize, str(self.dtype))
        keys = {name: digest(job, identity) for name, kind in self.kinds.items() if (identity := kind_identity(kind))}
        entries = {name: entry for name, key in keys.items() if (entry := self.cache.read(key))}
        if missing := {name: kind for name, kind in self.kinds.items() if name not in entries}:
            entries |= self._compute(surface, missing, rows)
            for name in missing.keys() & keys.keys():
                self.cache.write(keys[name], entries[name])
        return entries

    def _compute(self, surface: Surface, kinds: dict[str, Kind], rows: Ints | None) -> dict[str, Entry]:
        _prepare_memory(surface, kinds, rows, self.dtype)
        query = Query(normalized(surface, self.normalize), rows)
        arrays, used = _compute_arrays(query, kinds, rows, self.dtype), query.vertices >= 0
        return {
            name: Entry(values, _zero_invalid_rows(values), used, _support_radii(kinds[name], query))
            for name, values in arrays.items()
        }


def _prepare_memory(surface: Surface, kinds: dict[str, Kind], rows: Ints | None, dtype: np.dtype | None) -> None:
    builtin = [kind for kind in kinds.values() if isinstance(kind, BuiltinKind)]
    n_rows = surface.n_vertices if rows is None else len(rows)
    results = sum(len(kind.columns) for kind in builtin) * n_rows * (4 if dtype is None else dtype.itemsize)
    repair = 200 * surface.n_vertices
    needed = results + repair + max((kind.working_memory(surface) for kind in builtin), default=0)
    require_memory(
        needed,
        f"Computing {', '.join(kinds)} on {surface.n_vertices:,} vertices",
        "Ask for fewer rows with at=, fewer kinds or fewer eigenpairs, or simplify the mesh.",
    )
    expect_temporaries(needed)


def _compute_arrays(
    query: Query, kinds: dict[str, Kind], rows: Ints | None, dtype: np.dtype | None
) -> dict[str, Floats]:
    arrays: dict[str, Floats] = {}
    for place, (name, kind) in enumerate(kinds.items(), 1):
        announce(f"{name} ({place} of {len(kinds)})" if len(kinds) > 1 else name)
        values = kind.answer(query) if _is_builtin(kind) else _compute_users_kind(name, kind, query.surface, rows)
        is_anothers = not _is_builtin(kind) or any(values is other for other in arrays.values())
        with np.errstate(over="ignore"):
            arrays[name] = values.astype(_default_dtype(kind, query) if dtype is None else dtype, "C", copy=is_anothers)
    return arrays


def _default_dtype(kind: Kind, query: Query) -> DTypeLike:
    """float32, unless it would blur the coordinates, as it does on a map. The rows asked for play no part."""
    if not isinstance(kind, XYZ):
        return np.float32
    points = query.surface.vertices[query.first_rows()]
    low, high = np.quantile(points[:: len(points) // 1000 + 1], [0.05, 0.95], axis=0)  # strays do not count
    rounding = np.abs(points.astype(np.float32) - points).max()
    return np.float64 if rounding > _HARMLESS_ROUNDING * np.linalg.norm(high - low) else np.float32


def _is_builtin(kind: Kind) -> TypeGuard[BuiltinKind]:
    """A subclass with a `compute` of its own is a user's kind."""
    return isinstance(kind, BuiltinKind) and type(kind).compute is BuiltinKind.compute


def _support_radii(kind: Kind, query: Query) -> Floats:
    return query.to_user(np.array(kind.support_radii(query) if _is_builtin(kind) else (), float))


def _compute_users_kind(name: str, kind: Any, surface: Surface, rows: Ints | None) -> Floats:
    is_local = "at" in inspect.signature(kind.compute).parameters
    asked = rows.copy() if is_local and rows is not None else np.arange(surface.n_vertices)
    values = np.asarray(kind.compute(surface, at=asked) if is_local else kind.compute(surface))
    if values.ndim not in (1, 2) or len(values) != len(asked) or values.dtype.kind not in "fiub":
        raise ValueError(
            f"kind {name!r} must return real numbers of shape ({len(asked)},) or ({len(asked)}, columns), "
            f"not {values.dtype} values of shape {values.shape}"
        )
    values = values[:, None] if values.ndim == 1 else values
    return values if is_local or rows is None else values[rows]


def _column_names(name: str, kind: Kind, count: int) -> list[str]:
    labels = getattr(kind, "columns", range(count))
    if len(labels) != count:
        raise ValueError(f"kind {name!r} names {len(labels)} columns but returned {count}")
    return [name] if count == 1 else [f"{name}_{label}" for label in labels]


def _zero_invalid_rows(values: Floats) -> Bools:
    valid = np.empty(len(values), bool)
    in_chunks(_flag_finite_rows, len(values), 2**21 // (values.shape[1] + 8) + 1, values, valid)
    values[~valid] = 0
    return valid


@kernel
def _flag_finite_rows(start: int, stop: int, values: Floats, out: Bools) -> None:
    for row in range(start, stop):
        n_finite = 0
        for column in range(values.shape[1]):
            n_finite += abs(values[row, column]) < np.inf
        out[row] = n_finite == values.shape[1]


def _describe_invalid_rows(surface: Surface, kinds: dict[str, Kind], entries: dict[str, Entry]) -> str:
    invalid = ~np.logical_and.reduce([entry.valid for entry in entries.values()])
    used = next(iter(entries.values())).used
    unused = "points with a NaN or infinite coordinate" if surface.is_cloud else "unused vertices, in no proper face"
    causes = {unused: invalid & ~used}
    for name, kind in kinds.items():
        causes[f"without {name}, as {getattr(kind, 'failure', BuiltinKind.failure)}"] = used & ~entries[name].valid
    listed = "; ".join(f"{np.count_nonzero(hit)} {cause}" for cause, hit in causes.items() if hit.any())
    return f"{np.count_nonzero(invalid)} of {len(invalid)} rows are invalid and hold zeros (see .valid): {listed}"
