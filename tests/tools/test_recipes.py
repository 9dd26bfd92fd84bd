"""docs/recipes.md as it is written. Each recipe prints what the page shows and what NumPy finds."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import xarray
from command import fencil, on_ranks
from manual import PAGES

PARTS = re.compile(
    r"^```\n(# (\w+)\.fen\n.*?)```\n\n```\n(.*?)```\n\n```text\n(.*?)```$", re.M | re.S
)
PAGE = PAGES["recipes"].read_text()
RECIPES = {name: (text, command, shown) for text, name, command, shown in PARTS.findall(PAGE)}


class Sphere:
    def __init__(self):
        fencil("mesh", "icosahedral:R2B3", "--out", "grid.nc")
        self.grid = xarray.load_dataset("grid.nc", mask_and_scale=False)
        self.lon, self.lat, self.area = self["clon"], self["clat"], self["cell_area"]
        self.first, self.second = self["adjacent_cell_of_edge"] - 1

    def __getitem__(self, name):
        return self.grid[name].values

    def inflow(self, flux):
        """Of a flux from each edge's second cell to its first."""
        cells = self.area.size
        return np.bincount(self.first, flux, cells) - np.bincount(self.second, flux, cells)


# Each of these gives the scalars that its recipe prints and the fields that it writes.


def column():
    mesh = Sphere()
    q = 0.02 * np.outer(np.cos(mesh.lat) ** 2, np.exp((np.arange(20) - 19) / 4))
    water = q.sum(axis=1) * 5000 / 9.81
    return {"water": water, "wettest": water.max(), "mean": np.average(water, weights=mesh.area)}


def zonal():
    mesh = Sphere()
    t = np.add.outer(250 + 50 * np.cos(mesh.lat) + 10 * np.sin(2 * mesh.lon), -3 * np.arange(20))
    band = np.digitize(np.degrees(mesh.lat), np.arange(-70, 90, 20))
    mean = np.array([np.average(t[band == b], 0, mesh.area[band == b]) for b in range(9)])
    return {"mean": mean, "equator": mean[4, 0], "strongest_eddy": np.abs(t - mean[band]).max()}


def mix():
    t = np.where(np.arange(30) < 5, 20 + np.arange(4)[:, None], 4)
    difference = np.diff(np.eye(30), axis=0)
    mixed = np.linalg.solve(np.eye(30) + 10 * difference.T @ difference, t.T).T
    return {"t": mixed, "top": mixed[0, 0], "total": t.sum()}


def bottom():
    mesh = Sphere()
    z = 250 * (np.arange(20) + 0.5)
    level = np.searchsorted(z, 1500 + 3000 * np.sin(2 * mesh.lon) * np.cos(mesh.lat)) - 1
    t = np.where(level < 0, np.nan, 2 + 25 * np.cos(mesh.lat) * np.exp(-z[level] / 1000))
    return {"t_bottom": t, "dry": np.isnan(t).sum(), "coldest": np.nanmin(t)}


def box():
    def gain(count, courant):
        """What a step does to each Fourier mode."""
        angle = 2 * np.pi * np.fft.fftfreq(count)
        return 1 - 1j * courant * np.sin(angle) + courant**2 * (np.cos(angle) - 1)

    i, j = np.ogrid[:64, :48]
    start = np.exp(-((i - 32) ** 2 + (j - 24) ** 2) / 50)
    dye = np.fft.ifft2(np.fft.fft2(start) * np.outer(gain(64, 0.5), gain(48, -0.25)) ** 100).real
    return {"dye": dye, "error": np.abs(dye - np.roll(start, (50, -25), (0, 1))).max()}


def signs():
    mesh = Sphere()
    p = np.sin(mesh.lat)
    flux = (p[mesh.second] - p[mesh.first]) * mesh["edge_length"] / mesh["dual_edge_length"]
    eigenvalue = 6371229**2 * (p @ mesh.inflow(flux)) / (p * p @ mesh.area)
    return {"outward": mesh["orientation_of_normal"].T, "eigenvalue": eigenvalue}


def coasts():
    mesh = Sphere()
    sea = np.sin(2 * mesh.lon) * np.cos(mesh.lat) < 0.5
    dye = 1.0 * (sea & (mesh.lat > 0.5))
    total = dye.sum()
    for _ in range(100):
        flux = (dye[mesh.second] - dye[mesh.first]) * (sea[mesh.first] & sea[mesh.second])
        dye += 0.2 * mesh.inflow(flux)
    coast = mesh["edge_length"] @ (sea[mesh.first] != sea[mesh.second]) / 1000
    return {"dye": np.where(sea, dye, np.nan), "coast_km": coast, "before": total, "after": total}


def plate():
    def second_difference(count):
        return 2 * np.eye(count) - np.eye(count, k=1) - np.eye(count, k=-1)

    i, j = np.ogrid[1:39, 1:29]
    heating = 1.0 * ((i < 15) & (j < 10)).ravel()
    loss = np.kron(second_difference(38), np.eye(28)) + np.kron(np.eye(38), second_difference(28))
    # Conjugate gradients find the best solution in the span of heating, loss @ heating, and so on.
    basis, residual = np.empty((0, heating.size)), heating
    while residual @ residual > 1e-16 * (heating @ heating):
        basis = np.linalg.qr(np.vstack([basis, residual]).T)[0].T
        t = np.linalg.solve(basis @ loss @ basis.T, basis @ heating) @ basis
        residual = heating - loss @ t
    return {"t": np.pad(t.reshape(38, 28), 1), "rounds": len(basis), "hottest": t.max()}


def swell():
    depth, low, high = 1 + np.arange(200), np.zeros(200), np.ones(200)
    for _ in range(60):
        k = (low + high) / 2
        is_above = 9.81 * k * np.tanh(k * depth) > (2 * np.pi / 10) ** 2
        low, high = np.where(is_above, low, k), np.where(is_above, k, high)
    length = 2 * np.pi / k
    return {"length": length, "shortest": length[0], "longest": length[-1]}


def echo():
    p, old, record = np.zeros((100, 80)), np.zeros((100, 80)), np.zeros((150, 3))
    for t in range(150):
        lap = np.diff(p, 2, axis=0)[:, 1:-1] + np.diff(p, 2, axis=1)[1:-1]
        p, old = 2 * p - old + np.pad(lap, 1) / 4, p
        p[20, [30, 50]] += np.exp(-(((t - 15) / 5) ** 2))
        record[t] = p[[60, 70, 80], 40]
    return {"record": record, "loudest": record[:, 0].max(), "arrival": record[:, 0].argmax()}


ORACLES = [column, zonal, mix, bottom, box, signs, coasts, plate, swell, echo]


def test_every_recipe_has_an_oracle():
    assert list(RECIPES) == [oracle.__name__ for oracle in ORACLES]
    assert len(RECIPES) == PAGE.count("\n## ")


@pytest.mark.parametrize("oracle", ORACLES)
def test_a_recipe(oracle):
    text, command, shown = RECIPES[oracle.__name__]
    Path(f"{oracle.__name__}.fen").write_text(text)
    program, *words = shlex.split(command.replace("\\\n", ""))
    assert program == "fencil"
    *lines, _ = fencil(*words).splitlines()
    assert re.fullmatch(re.escape(shown).replace(r"\.\.\.", r"\d*"), "\n".join([*lines, ""])), lines

    found = {name: float(value) for name, value in (line.split(" = ") for line in lines)}
    name, file = words[words.index("--out") + 1].split("=")
    found[name] = np.load(file)
    expected = oracle()
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        tolerance = 1e-10 * np.nanmax(np.abs(value))
        np.testing.assert_allclose(found[name], value, rtol=0, atol=tolerance, err_msg=name)

    assert fencil(*words, "--distribute", "always", before=on_ranks(3)).splitlines()[:-1] == lines
