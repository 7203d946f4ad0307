"""Features of a whole batch of tensors, inside a training loop."""

import math
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor

from surffeat._kernels.threads import in_chunks, limited_to, usable_cores
from surffeat.adapters.placing import Normalize, placed
from surffeat.compute import Recipe, warn_of_lost_gradients
from surffeat.errors import InvalidRowsWarning, SurfaceError
from surffeat.kinds import Kinds
from surffeat.surface.validation import as_numbers


def batch_features(
    points: Any,
    kinds: Kinds = ("curvature",),
    faces: Any = None,
    *,
    return_valid: bool = False,
    normalize: Normalize = None,
    workers: int | None = None,
) -> Any:
    """What `compute_features` gives each shape of a batch, as one float32 tensor on the device of `points`.

    The work is done on the CPU, a shape to a thread, and has no gradients.

    Args:
        points: (B, N, 3) positions, for a (B, N, C) result; or a PyG `Batch`, for a (num_nodes, C) one.
        kinds: as for `compute_features`.
        faces: (M, 3) triangles that all the shapes share, or (B, M, 3). Without them the shapes are clouds.
        return_valid: also return the mask, (B, N) or (num_nodes,), that is False where a row holds zeros.
        normalize: first centre each shape, and scale its "radius", its "area" or this length to 1.
        workers: the number of threads; by default one per core. The result does not depend on it.
    """
    warn_of_lost_gradients(points)
    recipe, is_graph = Recipe(kinds, dtype=np.float32), hasattr(points, "pos")
    positions = points.pos if is_graph else points
    if not torch.is_tensor(positions):
        positions = torch.from_numpy(np.array(as_numbers(positions, "points"), np.float64))
    if is_graph and faces is not None:
        raise ValueError("a Batch brings its own faces: leave faces out")
    if positions.ndim != (2 if is_graph else 3) or positions.shape[-1] != 3:
        wanted = "pos must have shape (n, 3)" if is_graph else "points must have shape (B, N, 3)"
        raise SurfaceError(f"{wanted}, not {tuple(positions.shape)}")
    rows, device = positions.shape[:-1], positions.device
    if positions.is_meta or not len(positions):
        values = torch.empty(*rows, _count_columns(recipe), dtype=torch.float32, device=device)
        valid = torch.empty(rows, dtype=torch.bool, device=device)
    else:
        shapes = _split_graphs(points) if is_graph else _split_tensors(positions, faces)
        values, valid = _compute_each(shapes, recipe, normalize, workers)
        values, valid = values.unflatten(0, rows).to(device), valid.view(rows).to(device)
    return (values, valid) if return_valid else values


def _compute_each(
    shapes: list[Any], recipe: Recipe, normalize: Normalize, workers: int | None
) -> tuple[Tensor, Tensor]:
    """The shapes' rows end to end, and which of them are valid."""
    results: list[Any] = [None] * len(shapes)

    def compute(shape: int, _: int, threads: int) -> None:
        try:
            with limited_to(threads):
                results[shape] = recipe.apply(placed(shapes[shape], normalize), None)
        except SurfaceError as error:
            raise SurfaceError(f"shape {shape} of the batch: {error}") from error

    with limited_to(workers):
        threads = usable_cores() if workers is None or workers == -1 else workers
        in_chunks(compute, len(shapes), 1, max(threads // len(shapes), 1))
    if faulty := [shape for shape, (_, complaint) in enumerate(results) if complaint]:
        summary = f"{len(faulty)} of {len(shapes)} shapes have invalid rows (see return_valid)"
        warnings.warn(f"{summary}. In shape {faulty[0]}, {results[faulty[0]][1]}", InvalidRowsWarning, stacklevel=3)
    values = np.concatenate([features.stack() for features, _ in results])
    return torch.from_numpy(values), torch.from_numpy(np.concatenate([features.valid for features, _ in results]))


def _split_tensors(points: Tensor, faces: Any) -> list[Any]:
    return list(zip(as_numbers(points, "points"), faces_of_each(faces, points.shape[:1]), strict=True))


def faces_of_each(faces: Any, batch: tuple[int, ...]) -> list[Any]:
    """The (M, 3) faces, or None, of each shape of a batch with these axes."""
    if faces is None:
        return [None] * math.prod(batch)
    faces = as_numbers(faces, "faces")
    if faces.shape[-1:] != (3,) or faces.ndim < 2 or faces.shape[:-2] not in ((), batch):
        own = f" or ({', '.join(map(str, batch))}, M, 3)" if batch else ""
        raise SurfaceError(f"faces must have shape (M, 3){own}, not {faces.shape}")
    faces = np.broadcast_to(faces, (*batch, *faces.shape[-2:]))
    return [faces[place] for place in np.ndindex(*batch)]


def _split_graphs(graphs: Any) -> list[Any]:
    """`to_data_list` would do only for a batch that no layer has pooled or rebuilt."""
    from torch_geometric.data import Data

    if graphs.batch is None:
        return [graphs]
    owner = graphs.batch.cpu()
    if len(owner) != len(graphs.pos) or (owner.diff() < 0).any():
        raise SurfaceError("batch must give the shape of each row of pos, in ascending order")
    sizes = owner.unique_consecutive(return_counts=True)[1].tolist()
    names = [name for name in ("pos", "normal", "norm") if name in graphs and graphs[name].shape == graphs.pos.shape]
    parts = {name: graphs[name].detach().cpu().split(sizes) for name in names}
    shapes = [Data(**{name: parts[name][shape] for name in names}) for shape in range(len(sizes))]
    if "face" in graphs:
        faces, starts = graphs.face.cpu(), np.cumsum([0, *sizes])
        # A face that is out of range goes to the first or the last shape, whose validation names it.
        owner_of_face = np.searchsorted(starts[1:-1], faces[0].numpy(), side="right")
        for place, shape in enumerate(shapes):
            shape.face = faces[:, owner_of_face == place] - starts[place]
    return shapes


def _count_columns(recipe: Recipe) -> int:
    kinds: dict[str, Any] = recipe.kinds
    if unnamed := [name for name, kind in kinds.items() if not hasattr(kind, "columns")]:
        raise ValueError(f"the batch holds no numbers, so kind {unnamed[0]!r} must name its columns")
    return sum(len(kind.columns) for kind in kinds.values())
