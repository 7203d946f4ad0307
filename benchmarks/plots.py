"""The benchmarks' pictures."""

from matplotlib.figure import Figure

import surffeat as sf
from benchmarks import digitisations, peers
from benchmarks.against_peers import PEERS
from tests.digitised import Organ, mask

_TITLES = {"curvature": "Curvature", "hks": "HKS, 128 eigenpairs", "shot": "SHOT, radius 0.1"}


def against_size(rows):
    """Draw the rows of `against_peers`: lines for the generated shapes, and crosses for the others."""
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    grid = figure.subplots(2, 3, sharex=True, sharey="row")
    for (kind, peer), column in zip(PEERS.items(), grid.T, strict=True):
        for axes, (field, unit) in zip(column, (("seconds", 1), ("peak_bytes", 1e6)), strict=True):
            for prefix, label, colour in (("peer_", peer, "#d95f02"), ("", "surffeat", "#1f6fb4")):
                for is_generated, style in ((True, "o-"), (False, "x")):
                    chosen = [row for row in rows if row["kind"] == kind and (row["mesh"] == "blob") == is_generated]
                    points = [(int(row["n_vertices"]), float(row[prefix + field] or 0) / unit) for row in chosen]
                    if points := [point for point in points if point[1] > (0 if unit == 1 else 0.5)]:
                        axes.loglog(*zip(*points, strict=True), style, color=colour, ms=4, label=label * is_generated)
            axes.grid(alpha=0.3)
        column[0].set_title(_TITLES[kind])
        column[0].legend(loc="upper left", frameon=False)
        column[1].set_xlabel("vertices")
    grid[0, 0].set_ylabel("seconds")
    grid[1, 0].set_ylabel("peak memory, MB")
    return figure


def errors(rows):
    """Draw the rows of `digitisations`, a panel for each series."""
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    colours = {"surffeat": "#1f6fb4", "libigl": "#d95f02", "DGtal": "#1b9e77", "APSS": "#7570b3"}
    grid = figure.subplots(2, 3, sharey=True)
    for axes, (series, (varied, values)) in zip(grid.flat, digitisations.SERIES.items(), strict=True):
        for tool, colour in colours.items():
            if points := [(row["value"], row[tool]) for row in rows if row["series"] == series and tool in row]:
                label = f"{tool}, {'default' if tool == 'surffeat' else 'best setting'}"
                axes.loglog(*zip(*points, strict=True), "o-", color=colour, ms=4, label=label)
        axes.set(title=series, xlabel=varied)
        axes.set_xticks(values, [f"{value:,}" for value in values])
        axes.set_xticks([], minor=True)
        axes.yaxis.set_major_formatter("{x:g}%")
        axes.grid(alpha=0.3)
    grid[0, 0].legend(loc="lower right", frameon=False)
    figure.supylabel("relative RMS error of k1, k2")
    return figure


def mask_beside_libigl(path):
    """The mean curvature of a mask from both tools' defaults, and of the shape that it was made from."""
    organ = Organ(1)
    mesh = mask(organ.level, 0.02)
    curvatures = {
        "libigl": peers.libigl_curvature(*mesh),
        "surffeat": sf.compute_features(mesh, "curvature")["curvature"],
        "exact": organ.curvatures(mesh[0]),
    }
    means = {name: values.mean(axis=1) for name, values in curvatures.items()}
    sf.plot(mesh, means, limits=(-5, 5), size=320, path=path)
