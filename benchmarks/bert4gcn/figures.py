"""Draw the paper's two figures from the stored results into docs/images."""

import math

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde

from benchmarks.bert4gcn.cells import DATA, WINDOWS, with_window
from benchmarks.bert4gcn.distances import distance_counts
from benchmarks.manual import DOCS

_FARTHEST = 20
_COLOURS = {data: f"C{place}" for place, data in enumerate(DATA)}


def draw_figures() -> None:
    for name, draw in (("windows", _windows), ("distances", _distances)):
        figure = Figure(figsize=(6, 3.2), layout="constrained")
        axes = figure.subplots()
        draw(axes)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
        # With a fixed salt and no date, the same results give the same file.
        with mpl.rc_context({"svg.hashsalt": name, "svg.fonttype": "none"}):
            figure.savefig(DOCS / "images" / f"{name}.svg", metadata={"Date": None, "Creator": None})


def _windows(axes: Axes) -> None:
    for data in DATA:
        results = {window: result for window in WINDOWS if (result := with_window(data, window).stored())}
        scores = [result["best"]["accuracy"] for result in results.values()]
        errors = [
            100 * math.sqrt(score * (1 - score) / result["test_examples"])
            for score, result in zip(scores, results.values(), strict=True)
        ]
        label = data.title() + ("" if results else " (not run)")
        percents = 100 * np.array(scores)
        axes.errorbar(list(results), percents, errors, fmt="o-", color=_COLOURS[data], capsize=3, label=label)
    axes.set(xlabel="window, in words", ylabel="test accuracy, %", xticks=WINDOWS, xlim=(0.5, 8.5))


def _distances(axes: Axes) -> None:
    places = np.linspace(0, _FARTHEST, 101)
    for data, counts in distance_counts().items():
        distances = np.repeat(np.arange(len(counts)), counts)
        label = f"{data.title()}: {len(distances):,} pairs, mean {distances.mean():.1f}"
        axes.plot(places, gaussian_kde(distances)(places), color=_COLOURS[data], label=label)
    axes.set(
        xlabel="words from an aspect to an opinion of it", ylabel="density", xticks=range(0, _FARTHEST + 1, 5)
    )
