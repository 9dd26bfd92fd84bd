"""Draws the rate at which fencil and its peers move each workload's compulsory bytes."""

from pathlib import Path

from matplotlib.figure import Figure

from bench.race import Outcome
from bench.results import Results

# The title, the implementation, the variant or None for the best, and the color.
BARS = [
    ("limit", "limit", None, "#b8b8b8"),
    ("fencil", "fencil", "vertical", "#08519c"),
    ("fencil, horizontal", "fencil", "horizontal", "#6baed6"),
    ("C++", "cpp", None, "#e69f00"),
    ("Halide", "halide", None, "#009e73"),
    ("gtfn", "gtfn", None, "#cc79a7"),
]


def rate(outcome: Outcome, peer: str, variant: str | None) -> float | None:
    """In GB/s."""
    timings = outcome.timings.get(peer)
    if not timings or (variant and variant not in timings):
        return None
    ms = timings[variant].ms if variant else outcome.best(peer)[1]
    return outcome.compulsory_bytes / ms / 1e6


def draw(results: Results, path: Path) -> None:
    outcomes = results.workloads
    figure = Figure(figsize=(max(7, 1.2 * len(outcomes)), 4.5), layout="constrained")
    axes = figure.subplots()
    width = 0.84 / len(BARS)
    for slot, (title, peer, variant, color) in enumerate(BARS):
        offset = (slot - (len(BARS) - 1) / 2) * width
        bars = {n + offset: y for n, x in enumerate(outcomes) if (y := rate(x, peer, variant))}
        if bars:
            axes.bar(list(bars), list(bars.values()), width, label=title, color=color)
    axes.set_xticks(range(len(outcomes)), [outcome.name for outcome in outcomes])
    axes.set_ylabel("compulsory bytes a second (GB/s)")
    axes.set_title(f"{results.machine['cpu']}, {results.machine['threads']} threads")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=len(BARS), frameon=False)
    figure.savefig(path, dpi=130, bbox_inches="tight")
