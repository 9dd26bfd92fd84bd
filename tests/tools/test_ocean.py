"""examples/ocean.fen against the same model in NumPy, with the command of the manual."""

import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
import xarray
from command import ROOT, fencil, on_ranks
from manual import blocks
from mesh_writing import write

REAL_MESH = ROOT.parent / "shared" / "meshes" / "mpas_QU_162.nc"
COMMAND = shlex.split(blocks("ocean", "sh")[0].replace("\\\n", ""))[1:]
RADIUS, DT, LEVELS = 6371220, 900, 10
K = np.arange(LEVELS)
DZ = 50.0 * (K + 1)


def write_hexagons():
    """The dual of a generated grid. Its weights are arbitrary, and have the size of real ones."""
    fencil("mesh", "icosahedral:R2B1", "--out", "triangles.nc")
    grid = {name: x.values.T for name, x in xarray.load_dataset("triangles.nc").variables.items()}
    edges, cells = np.maximum(grid["edges_of_vertex"], 0), grid["edge_vertices"]
    around = edges[cells - 1].reshape(len(cells), -1)
    random = np.random.default_rng(0)
    variables = {
        "cellsOnEdge": ("nEdges TWO", cells),
        "verticesOnEdge": ("nEdges TWO", grid["adjacent_cell_of_edge"]),
        "edgesOnCell": ("nCells maxEdges", edges),
        "verticesOnCell": ("nCells maxEdges", np.maximum(grid["cells_of_vertex"], 0)),
        "cellsOnVertex": ("nVertices vertexDegree", grid["vertex_of_cell"]),
        "edgesOnEdge": ("nEdges maxEdges2", around),
        "weightsOnEdge": ("nEdges maxEdges2", random.uniform(-0.2, 0.2, around.shape)),
        "angleEdge": ("nEdges", random.uniform(-3, 3, len(cells))),
        "areaCell": ("nCells", grid["dual_area"] / RADIUS**2),
        "dcEdge": ("nEdges", grid["edge_length"] / RADIUS),
        "dvEdge": ("nEdges", grid["dual_edge_length"] / RADIUS),
    }
    for ours, plural, theirs in [("Cell", "Cells", "v"), ("Edge", "Edges", "e"),
                                 ("Vertex", "Vertices", "c")]:  # fmt: skip
        for angle in ("lon", "lat"):
            variables[angle + ours] = (f"n{plural}", grid[theirs + angle])
    write(variables, on_a_sphere="YES", sphere_radius=1.0)


@pytest.fixture(autouse=True, params=["generated", "real"])
def mesh(request, own_folder):
    Path("examples").symlink_to(ROOT / "examples")
    if request.param == "generated":
        write_hexagons()
    elif REAL_MESH.exists():
        Path("mesh.nc").symlink_to(REAL_MESH)
    else:
        pytest.skip("there is no folder `shared` beside the checkout")
    return {name: x.values for name, x in xarray.load_dataset("mesh.nc").variables.items()}


def mixed(x, h, layers, kappa):
    matrix = np.zeros((len(x), LEVELS, LEVELS))
    matrix[:, K, K] = h
    for k in K[1:]:
        rate = (k < layers) * DT * kappa[:, k] / ((DZ[k - 1] + DZ[k]) / 2)
        matrix[:, k - 1 : k + 1, k - 1 : k + 1] += rate[:, None, None] * [[1, -1], [-1, 1]]
    return np.linalg.solve(matrix, (h * x)[..., None])[..., 0]


class Ocean:
    def __init__(self, mesh):
        self.mesh = mesh
        self.a, self.b = mesh["cellsOnEdge"].T - 1
        lon, lat = mesh["lonCell"], mesh["latCell"]
        self.layers = np.clip(7 - 9 * np.cos(lon) * np.cos(lat), 0, 10).astype(int)
        self.edge_layers = np.minimum(self.layers[self.a], self.layers[self.b])
        self.open = self.edge_layers[:, None] > K
        self.area = mesh["areaCell"][:, None] * RADIUS**2
        self.dc, self.dv = (mesh[name][:, None] * RADIUS for name in ("dcEdge", "dvEdge"))
        self.theta = 2 + 25 * np.cos(lat[:, None]) ** 2 * np.exp(-K / 3) + 0.1 * K
        self.u, self.eta = np.zeros(self.open.shape), np.zeros((len(lat), 1))
        self.times_limited = self.times_unstable = 0

    def to_cells(self, for_a, for_b, operation=np.add, start=0):
        result = np.zeros_like(self.theta) + start
        operation.at(result, self.a, for_a)
        operation.at(result, self.b, for_b)
        return result

    def accelerate(self):
        mesh, lat = self.mesh, self.mesh["latEdge"][:, None]
        lift = 9.81 * 2e-4 * self.theta * DZ
        pressure = 9.81 * self.eta - lift.cumsum(axis=1) + lift / 2
        wind = -0.1 * np.cos(3 * lat) * np.cos(mesh["angleEdge"][:, None]) / (1025 * DZ) * (K == 0)
        push = wind - (pressure[self.b] - pressure[self.a]) / self.dc
        weights = mesh["weightsOnEdge"] * (mesh["edgesOnEdge"] > 0)
        v = self.u
        for span in (DT / 2, DT):
            along = np.einsum("es,esk->ek", weights, v[mesh["edgesOnEdge"] - 1])
            v = self.open * (self.u + span * (push + 2 * 7.292e-5 * np.sin(lat) * along))
        self.u = mixed(v, DZ, self.edge_layers, np.full(v.shape, 1e-2))

    def limited(self, flux, low, volume):
        a, b = self.a, self.b
        higher = np.where(self.open, np.maximum(low[a], low[b]), -np.inf)
        lower = np.where(self.open, np.minimum(low[a], low[b]), np.inf)
        forth, back = np.maximum(flux, 0), np.maximum(-flux, 0)
        enter = self.to_cells(higher, higher, np.maximum, low) - low
        leave = low - self.to_cells(lower, lower, np.minimum, low)
        enter *= volume / (self.to_cells(back, forth) + 1e-30)
        leave *= volume / (self.to_cells(forth, back) + 1e-30)
        share = np.where(flux > 0, np.minimum(leave[a], enter[b]), np.minimum(leave[b], enter[a]))
        self.times_limited += ((share < 1) & (flux != 0)).sum()
        return np.minimum(share, 1) * flux

    def step(self):
        self.accelerate()
        theta, passing = self.theta, DT * self.u * self.dv * DZ
        rising = -self.to_cells(passing, -passing)[:, ::-1].cumsum(axis=1)[:, ::-1]
        heat = (DZ + self.eta * (K == 0)) * self.area * theta
        self.eta = self.eta + rising[:, :1] / self.area
        h = DZ + self.eta * (K == 0)
        upwind = passing * np.where(self.u > 0, theta[self.a], theta[self.b])
        heat -= self.to_cells(upwind, -upwind)
        lifted = rising[:, 1:] * np.where(rising[:, 1:] > 0, theta[:, 1:], theta[:, :-1])
        heat[:, 1:] -= lifted
        heat[:, :-1] += lifted
        volume = h * self.area
        flux = abs(passing) * (1 - abs(self.u) * DT / self.dc) / 2 * (theta[self.b] - theta[self.a])
        flux = self.limited(flux, heat / volume, volume)
        carried = (heat - self.to_cells(flux, -flux)) / volume
        is_unstable = np.diff(carried, axis=1, prepend=np.inf) > 0
        self.times_unstable += (is_unstable & (self.layers[:, None] > K)).sum()
        self.theta = mixed(carried, h, self.layers, np.where(is_unstable, 0.1, 1e-4))


def shortened(steps, every):
    words = list(COMMAND)
    words[words.index("--steps") + 1], words[words.index("--every") + 1] = steps, every
    return words


def test_it_agrees_with_numpy_and_conserves_heat(mesh):
    fencil(*shortened(40, 10))
    ocean = Ocean(mesh)
    for _ in range(40):
        ocean.step()
    assert ocean.times_limited > 100
    assert ocean.times_unstable > 100
    assert {0, 5, 10} <= set(ocean.layers)
    state, history = xarray.load_dataset("state.nc"), xarray.load_dataset("history.nc")
    for name in ("u", "theta", "eta"):
        expected = getattr(ocean, name).squeeze()
        assert np.abs(state[name].values.T - expected).max() < 1e-11 * np.abs(expected).max()
    assert (history.sst[-1].isnull() == (ocean.layers == 0)).all()
    assert history.mean_theta.values == pytest.approx(float(history.mean_theta[0]), rel=1e-13)
    assert history.time[-1] == np.datetime64("2000-01-01T10:00")


def test_threads_ranks_and_a_restart_give_the_same_bits():
    fencil(*shortened(12, 3), "--threads=1")
    whole = [xarray.load_dataset(name) for name in ("history.nc", "state.nc")]
    Path("history.nc").unlink()
    fencil(*shortened(6, 3), "--distribute=always", before=on_ranks(3))
    fencil(*shortened(3, 3), "--restart=state.nc", "--threads=2")
    fencil(*shortened(3, 3), "--restart=state.nc", "--distribute=always", before=on_ranks(2))
    assert xarray.load_dataset("history.nc").identical(whole[0])
    assert xarray.load_dataset("state.nc").equals(whole[1])


def test_the_history_opens_with_its_mesh(mesh):
    fencil(*shortened(2, 1))
    both = xarray.merge([xarray.load_dataset(name) for name in ("mesh.nc", "history.nc")])
    assert (both.eta * both.areaCell).dims == ("time", "nCells")
    assert subprocess.check_output(["cdo", "-s", "ntime", "-fldmean", "history.nc"]).strip() == b"2"
