"""Time and peak memory against mesh size, for curvature, HKS and SHOT beside their peers."""

import time
from functools import partial

import igl

import surffeat as sf
from benchmarks import peers
from benchmarks.measure import in_new_process, real_meshes, seconds_and_peak, shape

PEERS = {"curvature": "libigl", "hks": "robust-laplacian + ARPACK", "shot": "PCL"}
_SIZES, _QUICK_SIZES = (250, 1_000, 6_000, 35_000, 135_000, 500_000), (250, 6_000, 35_000)
_REAL_MESHES = ("homer.obj", "fandisk.obj", "stanford-bunny.obj", "nefertiti.obj", "igea.ply")


def run(quick):
    meshes = [("blob", shape(size)) for size in (_QUICK_SIZES if quick else _SIZES)]
    meshes += [] if quick else real_meshes(_REAL_MESHES)
    if not peers.pcl_available():
        print("PCL is not installed (libpcl-dev and g++), so SHOT has no peer in this run.")
    for name, mesh in meshes:
        for kind, peer in PEERS.items():
            seconds, peak = in_new_process(_measure_ours, kind, mesh, 0.3 if quick else 3)
            peer_seconds, peer_peak = in_new_process(_measure_peer, kind, mesh, 0.3 if quick else 3)
            yield (
                {"kind": kind, "mesh": name, "n_vertices": len(mesh[0]), "seconds": seconds, "peak_bytes": peak}
                | {"peer": peer, "peer_seconds": peer_seconds, "peer_peak_bytes": peer_peak}
                | {"ratio": peer_seconds and peer_seconds / seconds}
            )


def _shot_radius(mesh):
    """0.1, or on a coarse mesh three edges, so that there are descriptors to compute."""
    return 0.1 if len(mesh[0]) > 5000 else max(0.1, 3 * igl.avg_edge_length(*mesh))


def _measure_ours(name, mesh, budget):
    kind = {"curvature": sf.Curvature(), "hks": sf.HKS(peers.HKS_TIMES), "shot": sf.SHOT(_shot_radius(mesh))}[name]
    for small in (250, 1000):
        sf.compute_features(sf.shapes.blob(small), name)
    return seconds_and_peak(partial(sf.compute_features, mesh, kind), budget)


def _measure_peer(name, mesh, budget):
    if name != "shot":
        peer = peers.libigl_curvature if name == "curvature" else peers.arpack_hks
        peer(*sf.shapes.blob(250))
        return seconds_and_peak(partial(peer, *mesh), budget)
    if not peers.pcl_available():
        return None, None
    runs, deadline = [], time.perf_counter() + budget / 2
    while not runs or time.perf_counter() < deadline:
        runs.append(peers.pcl_shot(mesh[0], igl.per_vertex_normals(*mesh), _shot_radius(mesh))[1:])
    return min(runs)
