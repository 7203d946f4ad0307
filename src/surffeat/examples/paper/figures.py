"""Figures from the rows of curves.csv, noise.csv and digitization.csv."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from surffeat._extras import require
from surffeat.examples.paper.digitizers import DIGITIZATIONS
from surffeat.examples.paper.inputs import DIGITIZATION_KINDS, INPUTS
from surffeat.examples.paper.tables import NETWORK_NAMES


def learning_curves(rows: Sequence[dict[str, Any]]) -> Any:
    """A matplotlib figure of held-out accuracy by epoch, with a panel per network and the seeds' mean and range."""
    networks = [network for network in NETWORK_NAMES if any(row["network"] == network for row in rows)]
    figure = _figure(3.2 * len(networks) + 2, 3.4)
    panels = figure.subplots(1, len(networks), sharey=True, squeeze=False)[0]
    for axes, network in zip(panels, networks, strict=True):
        _draw_lines(axes, [row for row in rows if row["network"] == network], "epoch", "held_out_accuracy")
        axes.set(title=NETWORK_NAMES[network], xlabel="epoch")
    panels[0].set_ylabel("test accuracy, %")
    figure.legend(*panels[-1].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def noise_curves(rows: Sequence[dict[str, Any]]) -> Any:
    """A matplotlib figure of accuracy against the noise added at test time."""
    figure = _figure(6, 3.6)
    axes = figure.subplots()
    _draw_lines(axes, rows, "noise", "accuracy")
    axes.set_xscale("symlog", linthresh=0.001, linscale=0.4)
    axes.set_xticks([0, 0.001, 0.003, 0.01, 0.03, 0.1], ["0", "0.1", "0.3", "1", "3", "10"])
    axes.set(xlabel="noise, % of the bounding box's diagonal", ylabel="test accuracy, %", xlim=(-0.0001, 0.12))
    axes.legend(loc="lower left", frameon=False)
    return figure


def digitization_bars(rows: Sequence[dict[str, Any]]) -> Any:
    """A matplotlib figure of accuracy on each digitisation: bars for the means, and a dot for each seed."""
    figure = _figure(10, 3.8)
    axes = figure.subplots()
    inputs = [features for features in DIGITIZATION_KINDS if any(row["features"] == features for row in rows)]
    names, width = list(DIGITIZATIONS), 0.8 / len(inputs)
    for index, features in enumerate(inputs):
        values = defaultdict(list)
        for row in rows:
            if row["features"] == features:
                values[names.index(row["digitization"]) - 0.4 + (index + 0.5) * width].append(row["accuracy"])
        axes.bar(list(values), list(map(np.mean, values.values())), width, color=_colour(features), label=features)
        for place, seeds in values.items():
            axes.plot([place] * len(seeds), seeds, "o", markersize=3, color="white", markeredgecolor="black", mew=0.6)
    axes.set_xticks(range(len(names)), DIGITIZATIONS.values())
    axes.set(ylabel="area labelled rightly, %", ylim=(0, 100), axisbelow=True)
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=len(inputs), frameon=False)
    return figure


def _colour(features: str) -> str:
    return "black" if features == "multiscale" else f"C{(*INPUTS, 'curvature_5_rings').index(features)}"


def _figure(width: float, height: float) -> Any:
    return require("matplotlib.figure", extra="plot", purpose="Drawing").Figure((width, height), layout="constrained")


def _draw_lines(axes: Any, rows: Sequence[dict[str, Any]], x: str, y: str) -> None:
    for features in INPUTS:
        values = defaultdict(list)
        for row in rows:
            if row["features"] == features:
                values[row[x]].append(row[y])
        if places := sorted(values):
            means, lows, highs = ([of(values[place]) for place in places] for of in (np.mean, min, max))
            axes.plot(places, means, ".-", color=_colour(features), label=features)
            axes.fill_between(places, lows, highs, color=_colour(features), alpha=0.15, linewidth=0)
    axes.grid(alpha=0.3)
