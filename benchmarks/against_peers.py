"""Time and peak memory for curvature, HKS and SHOT, taking turns with their peers. `ratio` is the rounds' median."""

import importlib.util
from functools import partial

import igl
import numpy as np

import surffeat as sf
from benchmarks import peers
from benchmarks.measure import at_unit_radius, best_seconds, new_process, real_meshes, seconds_and_peak, shape
from tests.digitised import Organ, mask, sampled_volume

PEERS = {"curvature": "libigl", "hks": "robust-laplacian + ARPACK", "shot": "PCL"}
_SIZES, _QUICK_SIZES = (250, 1_000, 2_500, 6_000, 35_000, 135_000), (250, 6_000)
_REAL_MESHES = ("homer.obj", "fandisk.obj", "stanford-bunny.obj", "nefertiti.obj")
_ROUNDS, _SECONDS_A_TURN = 3, 0.25


def run(quick):
    meshes = [("blob", shape(size)) for size in (_QUICK_SIZES if quick else _SIZES)]
    meshes += [] if quick else real_meshes(_REAL_MESHES)
    kinds = [kind for kind in PEERS if kind != "shot" or peers.pcl_available()]
    if "shot" not in kinds:
        print("PCL is not installed (libpcl-dev and g++), so this run leaves SHOT out.")
    for name, mesh in meshes:
        yield from (_contest(kind, name, mesh) for kind in kinds)
    organ, others = Organ(1), [] if quick else [("blob", shape(500_000)), *real_meshes(["igea.ply"])]
    for voxel in (0.035,) if quick else (0.035, 0.0144):  # about 6,000 and 35,000 vertices
        others += [("mask", mask(organ.level, voxel)), ("noisy", organ.mesh(voxel, noise=0.2))]
    yield from (_contest("curvature", name, at_unit_radius(*mesh)) for name, mesh in others)
    if not quick and importlib.util.find_spec("dgtal"):
        yield _against_dgtal(organ, voxel=0.02, radius=13)  # its best radius there, in `digitisations`


def _against_dgtal(organ, voxel, radius):
    mesh, voxels = mask(organ.level, voxel), sampled_volume(organ.level, voxel) < 0
    ours = partial(best_seconds, partial(sf.compute_features, mesh, "curvature"), _SECONDS_A_TURN)
    ours()
    times = np.array([(ours(), peers.dgtal_curvature(voxels, radius)[2]) for _ in range(_ROUNDS)])
    return {"kind": "curvature of voxels", "mesh": "mask", "n_vertices": len(mesh[0]), "peer": "DGtal"} | _summary(
        times
    )


def _summary(times):
    """Of our seconds and the peer's, a row for each round."""
    (seconds, peer_seconds), ratios = np.median(times, axis=0), times[:, 1] / times[:, 0]
    spread = {"least_ratio": ratios.min(), "greatest_ratio": ratios.max()}
    return {"seconds": seconds, "peer_seconds": peer_seconds, "ratio": np.median(ratios)} | spread


def _contest(kind, name, mesh):
    """Each side has a process of its own, whose first call shows its memory."""
    with new_process() as ours, new_process() as theirs:
        sides = (ours, _measure_ours), (theirs, _measure_peer)
        rounds = np.array([[pool.submit(call, kind, mesh).result() for pool, call in sides] for _ in range(_ROUNDS)])
    case = {"kind": kind, "mesh": name, "n_vertices": len(mesh[0]), "peer": PEERS[kind]}
    peak, peer_peak = map(int, rounds[0, :, 1])
    return case | _summary(rounds[:, :, 0]) | {"peak_bytes": peak, "peer_peak_bytes": peer_peak}


def _shot_radius(mesh):
    """0.1, or on a coarse mesh three edges, so that there are descriptors to compute."""
    return 0.1 if len(mesh[0]) > 5000 else max(0.1, 3 * igl.avg_edge_length(*mesh))


def _measure_ours(name, mesh):
    kind = {"curvature": sf.Curvature(), "hks": sf.HKS(peers.HKS_TIMES), "shot": sf.SHOT(_shot_radius(mesh))}[name]
    for small in (250, 1000):
        sf.compute_features(shape(small), name)
    return seconds_and_peak(partial(sf.compute_features, mesh, kind), _SECONDS_A_TURN)


def _measure_peer(name, mesh):
    if name == "shot":
        shot = partial(peers.pcl_shot, mesh[0], igl.per_vertex_normals(*mesh), _shot_radius(mesh))
        return min(shot()[1:] for _ in range(3 if len(mesh[0]) < 10_000 else 1))
    peer = peers.libigl_curvature if name == "curvature" else peers.arpack_hks
    peer(*shape(250))
    return seconds_and_peak(partial(peer, *mesh), _SECONDS_A_TURN)
