"""Recovers the first depth of shallow water from later observations, with SciPy's L-BFGS.

The truth has a hill and a hollow on a steady flow. The first guess is the steady flow alone.
"""

import argparse
from pathlib import Path
from typing import Any

import matplotlib.figure
import numpy as np
import scipy.optimize
from numpy.typing import NDArray

import fencil

Array = NDArray[np.float64]
HOUR = 3600
# The longitude and the latitude in degrees, and the height in meters.
BUMPS = ((-60, 30, 120), (70, -20, -80))


def steady_flow(module: fencil.Module) -> dict[str, Any]:
    """The arguments of `step` for test case 2."""
    measure = module.measure.initialize()
    measure()
    start = module.start.initialize(case=2, side=measure.field("side"))
    start()
    values: dict[str, Any] = {"time": 0.0, "dt": measure.scalar("dt")}
    for name in set(module.step.parameters) - values.keys():
        source = start if name in ("h", "u", "ground") else measure
        values[name] = source.field(name).to_numpy()
    return values


def bumps(lon: Array, lat: Array) -> Array:
    total = np.zeros_like(lon)
    for east, north, height in BUMPS:
        x, y = np.radians([east, north])
        cosine = np.sin(lat) * np.sin(y) + np.cos(lat) * np.cos(y) * np.cos(lon - x)
        total += height * np.exp(25 * (cosine - 1))
    return total


def draw(file: str, lon: Array, lat: Array, heights: dict[str, Array]) -> None:
    figure = matplotlib.figure.Figure(figsize=(12, 2.8), layout="constrained")
    panels = figure.subplots(1, len(heights), sharey=True)
    for panel, (title, height) in zip(panels, heights.items(), strict=True):
        levels = np.linspace(-130, 130, 14)
        filled = panel.tricontourf(*np.degrees([lon, lat]), height, levels, cmap="RdBu_r")
        panel.set(title=title, xlabel="longitude")
    panels[0].set(ylabel="latitude")
    figure.colorbar(filled, ax=panels, label="meters above the steady flow")
    figure.savefig(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--mesh", default="icosahedral:R2B4", help="triangles on a sphere (default: %(default)s)")
    add("--hours", type=int, default=3, help="the depth is observed after each (default: 3)")
    add("--picture", default="assimilation.png", help="the file to draw (default: %(default)s)")
    arguments = parser.parse_args()

    mesh = fencil.Mesh(arguments.mesh)
    module = fencil.load(Path(__file__).with_suffix(".fen"), mesh)
    lon, lat = (mesh.variable(name).astype(float) for name in ("vlon", "vlat"))
    steady = steady_flow(module)
    guess, steps = steady["h"], round(HOUR / steady["dt"])
    truth = guess + bumps(lon, lat)

    state = steady | {"h": truth.copy(), "u": steady["u"].copy()}
    observed = np.empty((arguments.hours, len(truth)))
    for depth in observed:
        module.step.bind(**state).run(steps)
        depth[:] = state["h"]

    gradient = module.misfit.gradient("cost", wrt="h")

    def cost_and_gradient(h: Array) -> tuple[float, Array]:
        # The fencil updates the state in place, so it gets copies.
        first = steady | {"h": h.copy(), "u": steady["u"].copy()}
        (_time, cost), gradients = gradient(**first, observed=observed, steps=steps)
        return cost, gradients["h"]

    found = scipy.optimize.minimize(
        cost_and_gradient, guess, jac=True, method="L-BFGS-B", options={"maxiter": 60}
    )
    before, after = (np.abs(h - truth).max() for h in (guess, found.x))
    print(f"The largest error fell from {before:.3g} m to {after:.3g} m in {found.nfev} runs.")
    heights = {"truth": truth, "first guess": guess, "result": found.x}
    draw(arguments.picture, lon, lat, {title: h - guess for title, h in heights.items()})


if __name__ == "__main__":
    main()
