"""The picture of time and memory against size."""

from matplotlib.figure import Figure

from benchmarks.against_peers import PEERS

_TITLES = {"curvature": "Curvature, 5 rings", "hks": "HKS, 128 eigenpairs", "shot": "SHOT, radius 0.1"}


def against_size(rows):
    """Draw the rows of `against_peers`: lines for the generated shapes, and crosses for real meshes."""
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
