"""Scans: normals against Open3D's, covariance against pgeof's, and a simulated sweep's errors."""

from functools import partial

import numpy as np
from scipy.spatial import KDTree

import surffeat as sf
from benchmarks.measure import best_seconds, shape

_NEIGHBOR_COUNTS = (12, 30, 60, 120, 250)


def run(quick):
    points = _sampled(*shape(20_000), 100_000 if quick else 1_000_000)
    sf.compute_features(points[:2000], ["normals", "covariance"])
    yield from _time_normals(points)
    yield from _time_covariance(points)
    for along_rays in (True,) if quick else (True, False):
        yield from _sweep_errors(along_rays)


def _sampled(vertices, faces, count):
    """Random points on the faces, in random order."""
    rng, (a, b, c) = np.random.default_rng(0), vertices[faces.T]
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    chosen = rng.choice(len(faces), count, p=areas / areas.sum())
    return np.einsum("ni,nij->nj", rng.dirichlet(np.ones(3), count), vertices[faces[chosen]])


def _open3d_normals(points, search):
    import open3d

    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    cloud.estimate_normals(search)
    return np.asarray(cloud.normals)


def _radius_holding(count, points):
    return float(np.median(KDTree(points).query(points[:1000], count)[0][:, -1]))


def _time_row(case, peer, ours, theirs):
    seconds = best_seconds(theirs, 3)
    return {"case": case, "peer": peer, "seconds": ours, "peer_seconds": seconds, "share_of_peers_time": ours / seconds}


def _time_normals(points):
    from open3d.geometry import KDTreeSearchParamKNN, KDTreeSearchParamRadius

    radius = _radius_holding(30, points)
    for case, kind, search in (
        ("oriented normals, 12 neighbours", sf.Normals(), KDTreeSearchParamKNN(13)),  # Open3D counts the point itself
        ("oriented normals, balls of 30", sf.Normals(radius), KDTreeSearchParamRadius(radius)),
    ):
        ours = best_seconds(partial(sf.compute_features, points, kind), 3)
        yield _time_row(case, "Open3D, unoriented", ours, partial(_open3d_normals, points, search))


def _time_covariance(points):
    import pgeof

    names = "Linearity", "Planarity", "Scattering", "Curvature", "Verticality"
    ids = [getattr(pgeof.EFeatureID, name) for name in names]
    radius = _radius_holding(30, points)
    ours = best_seconds(partial(sf.compute_features, points, sf.Covariance(radius)), 3)
    theirs = partial(pgeof.compute_features_selected, points, radius, 90, ids)  # no ball holds over 90 points
    yield _time_row("covariance, balls of 30", "pgeof", ours, theirs)


def sweep(along_rays, n_beams=64, n_steps=2048, seed=0):
    """A spinning scanner at the origin, 1.8 m above a yard with walls and round tanks, with 1 cm of noise.

    Returns the points and their true normals. The noise lies along the rays, as a real scanner's does, or all round.
    """
    up, around = np.meshgrid(np.radians(np.linspace(-45, 10, n_beams)), np.arange(n_steps) * 2 * np.pi / n_steps)
    rays = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1).reshape(-1, 3)
    ranges, normals = np.full(len(rays), np.inf), np.zeros_like(rays)

    def hit(distances, normal):
        is_nearer = (distances > 0) & (distances < ranges)
        ranges[is_nearer], normals[is_nearer] = distances[is_nearer], np.broadcast_to(normal, rays.shape)[is_nearer]

    with np.errstate(all="ignore"):
        for *normal, distance in ((0, 0, 1, 1.8), (1, 0, 0, 3), (-1, 0, 0, 30), (0, 1, 0, 12), (0, -1, 0, 20)):
            hit(-distance / (rays @ normal), normal)
        for *centre, radius in ((2.5, 1, -1, 0.8), (1, -4, -0.5, 1.5), (14, 6, 0, 3)):
            middle = rays @ centre
            distances = middle - np.sqrt(middle**2 - np.dot(centre, centre) + radius**2)
            hit(distances, (rays * distances[:, None] - centre) / radius)
    noise = np.random.default_rng(seed).normal(0, 0.01, rays.shape)
    return rays * ranges[:, None] + (rays * noise[:, :1] if along_rays else noise), normals


def _sweep_errors(along_rays):
    from open3d.geometry import KDTreeSearchParamKNN

    points, truth = sweep(along_rays)
    ours = sf.compute_features(sf.Surface(points, viewpoint=(0, 0, 0)), "normals")["normals"]
    theirs = np.array([_open3d_normals(points, KDTreeSearchParamKNN(count)) for count in _NEIGHBOR_COUNTS])
    ranges = np.linalg.norm(points, axis=1)
    for low, high in ((0, 4), (4, 12), (12, 40)):
        rows = (ranges > low) & (ranges <= high)
        cosines = (ours * truth).sum(axis=1)[rows]  # a wrong sign counts against us, and not against Open3D
        errors, peer_errors = (
            np.degrees(np.arccos(c.clip(-1, 1))) for c in (cosines, abs((theirs * truth).sum(axis=2))[:, rows])
        )
        best = peer_errors.mean(axis=1).argmin()
        yield {
            "case": f"sweep, noise {'along the rays' if along_rays else 'all round'}, {low} to {high} m",
            "peer": f"Open3D, {_NEIGHBOR_COUNTS[best]} neighbours",
            "mean_degrees": errors.mean(),
            "peer_mean_degrees": peer_errors[best].mean(),
            "rms_degrees": np.sqrt(np.mean(errors**2)),
            "peer_rms_degrees": np.sqrt(np.mean(peer_errors**2, axis=1)).min(),
        }
