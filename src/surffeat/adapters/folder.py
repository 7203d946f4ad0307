"""A torch `Dataset` over a folder of meshes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle
from torch.utils.data import Dataset

from surffeat._files import PathLike
from surffeat.adapters.points import pointnet2_inputs
from surffeat.batch import surface_files
from surffeat.errors import SurfaceError
from surffeat.io import load
from surffeat.kinds import Kinds, resolve_kinds

_USERS_CODE = ("kinds", "adapter", "labels")


class MeshFolder(Dataset[Any]):
    """Item i is the adapter's result for `paths[i]`.

    Args:
        folder: searched at any depth.
        kinds: as for `compute_features`.
        adapter: `pointnet2_inputs`, `deltanet_inputs` or `diffusionnet_inputs`.
        labels: a function from a mesh's path to its class, or to a class for each vertex.
        cache: a folder that keeps features and eigenpairs, for later epochs and for other workers.
        options: passed to the adapter, such as `n_points` or `normalize`.
    """

    def __init__(
        self,
        folder: PathLike,
        kinds: Kinds = ("curvature",),
        adapter: Callable[..., Any] = pointnet2_inputs,
        *,
        labels: Callable[[Path], Any] | None = None,
        cache: PathLike | None = None,
        **options: Any,
    ) -> None:
        self.paths, self.kinds = surface_files(folder), resolve_kinds(kinds)
        self.adapter, self.labels, self.options = adapter, labels, {**options, "cache": cache}

    def __getstate__(self) -> dict[str, Any]:
        """For a loader's spawned workers: plain pickle cannot send a lambda, or what a notebook defines."""
        return vars(self) | {name: cloudpickle.dumps(getattr(self, name)) for name in _USERS_CODE}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, **{name: cloudpickle.loads(state[name]) for name in _USERS_CODE})

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, item: int) -> Any:
        path = self.paths[item]
        surface, labels = load(path), None if self.labels is None else self.labels(path)
        try:
            return self.adapter(surface, self.kinds, labels=labels, **self.options)
        except SurfaceError as error:
            raise SurfaceError(f"{path}: {error}") from error
