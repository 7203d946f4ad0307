"""Time `batch_features` on 32 clouds of 1,024 points, beside a loop that only finds their eigenpairs."""

import statistics
from typing import Any

import numpy as np
import trimesh

from benchmarks import peers
from benchmarks.measure import best_seconds, real_meshes
from surffeat import shapes

_N_CLOUDS, _N_POINTS, _SPEEDUP_TARGET = 32, 1024, 12
_MESHES = ("spot.obj", "cow.obj", "homer.obj", "fandisk.obj")


def run(quick: bool) -> list[dict[str, Any]]:
    """A row for clouds drawn on blobs, and one for real meshes if there are any. Our runs alternate with the peer's."""
    sources = {"blobs": [shapes.blob(2000, seed) for seed in range(_N_CLOUDS)]}
    sources["real meshes"] = [mesh for _, mesh in real_meshes(_MESHES)]
    return [
        {"source": name} | _compare(_clouds(meshes), 1 if quick else 5) for name, meshes in sources.items() if meshes
    ]


def _clouds(meshes: list[Any]) -> np.ndarray:
    surfaces = [trimesh.Trimesh(*meshes[place % len(meshes)]) for place in range(_N_CLOUDS)]
    drawn = [trimesh.sample.sample_surface(surface, _N_POINTS, seed=seed)[0] for seed, surface in enumerate(surfaces)]
    return np.array(drawn, np.float32)


def _compare(clouds: np.ndarray, repeats: int) -> dict[str, Any]:
    import torch

    from surffeat.adapters import batch_features

    points = torch.from_numpy(clouds)
    calls = (
        lambda: batch_features(points, "multiscale"),
        lambda: [peers.arpack_hks(cloud.astype(float), times=()) for cloud in clouds],
    )
    calls[0]()  # compiles
    ours, theirs = np.transpose([[best_seconds(call) for call in calls] for _ in range(repeats)]).tolist()
    ratios = [peer / own for own, peer in zip(ours, theirs, strict=True)]
    return {
        "surffeat_seconds": statistics.median(ours),
        "peer_seconds": statistics.median(theirs),
        "ratio": statistics.median(ratios),
        "lowest_ratio": min(ratios),
        "highest_ratio": max(ratios),
        "meets_target": statistics.median(ratios) >= _SPEEDUP_TARGET,
    }


if __name__ == "__main__":
    print(*run(quick=False), sep="\n")
