"""What a file says of itself counts: where its data lies, and what its dimensions are."""

import shutil

import netCDF4
import numpy as np
import pytest
import xarray
from command import ROOT, fencil, on_ranks, repl
from datasets import EAST, NORTH, X, Y, along, contents, quads, read, run, values, write

SPHERE = "--mesh=icosahedral:R2B0"


@pytest.fixture
def grid():
    fencil("mesh", "icosahedral:R2B0", "--out=grid.nc")
    return xarray.load_dataset("grid.nc")


def placed(path, lon, lat, u, **attributes):
    variables = {"lon": ("ncells", lon, EAST), "lat": ("ncells", lat, NORTH)}
    return write(path, variables | {"u": ("ncells", u, {"coordinates": "lat lon"})}, **attributes)


@pytest.mark.parametrize("location", ["Cell", "Edge", "Vertex"])
def test_data_is_put_in_order_by_its_coordinates(grid, location):
    lon, lat = (np.degrees(grid[location[0].lower() + end].values) for end in ["lon", "lat"])
    order = np.random.default_rng(0).permutation(len(lon))
    placed("d.nc", np.float32(lon[order] % 360), np.float32(lat[order]), order * 1.0)
    assert read(f"float64[{location}]", "d.nc", SPHERE).tolist() == list(range(len(lon)))
    placed("d.nc", lon + 11, lat, order * 1.0)
    assert "coordinates `lon` and `lat` are not" in read(
        f"float64[{location}]", "d.nc", SPHERE, status=1
    )


def test_ranks_read_and_update_a_file_in_another_order(grid):
    order = np.random.default_rng(0).permutation(80)
    placed("d.nc", np.degrees(grid.clon[order]), np.degrees(grid.clat[order]), order * 1.0)
    source = "fencil f(u: float64[Cell]) { u <- u + index(Cell); }"
    run(source, SPHERE, "u=d.nc", "--out=u=d.nc", "--distribute=always", before=on_ranks(2))
    assert values("d.nc", "u").tolist() == list(2 * order)


def test_the_uuid_of_a_grid_is_written_and_checked(grid):
    for mesh in [SPHERE, "--mesh=grid.nc"]:
        run("fencil f(u: float64[Cell]) { u <- 1; }", mesh, "--out=u=o.nc")
        assert xarray.load_dataset("o.nc").uuidOfHGrid == grid.uuidOfHGrid
    for uuid in [grid.uuidOfHGrid.upper(), "00000000-0000-0000-0000-000000000000"]:
        write("d.nc", {"u": ("ncells", np.ones(80))}, uuidOfHGrid=uuid)
        assert read("float64[Cell]", "d.nc", SPHERE).sum() == 80
    write("d.nc", {"u": ("ncells", np.ones(80))}, uuidOfHGrid="1" + grid.uuidOfHGrid[::-1])
    assert "belongs to the grid with the uuid" in read("float64[Cell]", "d.nc", SPHERE, status=1)


def test_a_table_has_to_be_numbered_like_the_mesh(grid):
    source = "connectivity N: Cell -> Cell; fencil f(o: int64[Cell]) { o <- sum(index(Cell)[N]); }"
    run(source, SPHERE, "N=grid.nc:neighbor_cell_index")
    grid.isel(cell=slice(None, None, -1)).to_netcdf("other.nc")
    said = run(source, SPHERE, "N=other.nc:neighbor_cell_index", status=1)
    assert "numbers each cell differently" in said


def test_an_index_set_or_the_numbers_of_the_elements_give_the_order():
    order = np.array([3, 5, 0, 1, 4, 2])
    on_nodes = {"cf_role": "location_index_set", "mesh": "mesh", "location": "node"}
    u = ("n", 10.0 * order, {"location_index_set": "set"})
    mesh = quads(set=("n", order + 1, on_nodes | {"start_index": 1}), u=u)
    write("mpas.nc", {"indexToVertexID": ("nVertices", order + 1), "u": ("nVertices", u[1])})
    write("xugrid.nc", {"nodes": ("nodes", order), "u": ("nodes", u[1])})
    for name in ["mesh.nc", "mpas.nc", "xugrid.nc"]:
        assert read("float64[Vertex]", f"{name}:u", mesh).tolist() == [0, 10, 20, 30, 40, 50]
    run("fencil f(u: float64[Vertex]) {}", mesh, "--out=u=own.npy")
    assert np.load("own.npy").tolist() == [0, 10, 20, 30, 40, 50]
    mesh = quads(set=("n", order // 2, on_nodes), u=u)
    assert "does not list each vertex" in read("float64[Vertex]", "mesh.nc:u", mesh, status=1)


def test_data_on_edges_that_we_numbered_needs_coordinates():
    ends = np.array([[0, 1], [0, 3], [1, 2], [1, 4], [2, 5], [3, 4], [4, 5]])
    mesh, u = quads(), 2.0 ** np.arange(7)
    source = "fencil f(u: float64[Edge], o: float64[Cell]) { o <- sum(u[C2E]); }"
    write("d.nc", {"u": ("nEdges", u)})
    assert "no table that numbers them" in run(source, mesh, "u=d.nc", status=1)
    middles = {"xEdge": ("nEdges", X[ends].mean(1)), "yEdge": ("nEdges", Y[ends].mean(1))}
    write("d.nc", {"u": ("nEdges", u)} | middles)
    run(source, mesh, "u=d.nc:u", "--out=u=own.nc")
    for name in ["d.nc", "own.nc"]:
        run(source, mesh, f"u={name}:u", "--out=o=o.npy")
        assert np.load("o.npy").tolist() == [1 + 2 + 8 + 32, 4 + 8 + 16 + 64]


def test_an_output_has_the_dimensions_and_the_lengths_of_its_mesh():
    mesh = quads(units="km")
    source = "fencil f(u: float64[Vertex], w: float64[Cell, C2V]) { u <- index(Vertex); w <- 1; }"
    run(source, mesh, "--out=u=o.nc", "--out=w=o.nc")
    written = contents("o.nc")
    assert (written["u"][0], written["w"][0]) == ("nodes", "four quads")
    assert (written["vx"][1], written["vx"][2]["units"]) == (list(1000 * X), "m")
    assert read("float64[Vertex]", "o.nc:u", mesh).tolist() == list(range(6))
    assert read("float64[Cell, C2V]", "o.nc:w", mesh).shape == (2, 4)
    run(source, mesh, "--out=w=mesh.nc")
    assert contents("mesh.nc")["w"][0] == "four quads"


def test_an_output_has_the_name_that_the_mesh_has_for_its_levels():
    mesh = quads(thickness=("quads nVertLevels", np.ones((2, 5))))
    for levels, name in [(5, "nVertLevels"), (4, "K")]:
        source = "fencil f(u: float64[Cell, K]) { u <- 1; }"
        run(source, mesh, f"--size=K={levels}", "--out=u=o.nc")
        assert contents("o.nc")["u"][0] == f"{name} quads"
        assert "nVertLevels" not in contents("o.nc")
        assert read("float64[Cell, K]", "o.nc:u", mesh).shape == (2, levels)


@pytest.mark.parametrize("axes", ["lon, lat", "lat, lon", "I, J"])
def test_an_output_has_the_coordinates_and_units_of_the_input(axes):
    lat = ("lat", [30.0, 20, 10], NORTH | {"bounds": "edges"})
    given = {
        "lat": lat,
        "edges": ("lat two", [[35.0, 25], [25, 15], [15, 5]]),
        "lon": ("lon", [0.0, 90], EAST),
        "area": ("lat lon", np.ones((3, 2))),
        "crs": ("", np.int32(0), {"grid_mapping_name": "latitude_longitude"}),
        "t": (
            "lat lon",
            np.arange(6.0).reshape(3, 2),
            {"units": "K", "coordinates": "area", "grid_mapping": "crs"},
        ),
    }
    write("in.nc", given)
    source = f"fencil f(t: float64[{axes}], o: float64[{axes}]) {{ o <- t; t <- t + 1; }}"
    for _ in range(2):
        run(source, "t=in.nc:t", "--out=t=o.nc", "--out=o=o.nc")
        before, after = contents("in.nc"), contents("o.nc")
        assert after.keys() == before.keys() | {"o"}
        for name in ["lat", "edges", "lon", "area", "crs"]:
            assert (
                after[name][:2] == before[name][:2]
                and before[name][2].items() <= after[name][2].items()
            )
        assert after["o"][:2] == before["t"][:2] and "units" not in after["o"][2]
        assert before["t"][2].items() <= after["t"][2].items()
    repl(f":field t: float64[{axes}] = in.nc:t", "o <- 2 * t", ":save o saved.nc")
    assert values("saved.nc", "lat").tolist() == [30, 20, 10]


def test_indices_do_not_pass_for_the_coordinates_of_other_points():
    along("a.nc", "y", [5, 6, 7], NORTH)
    run(
        "fencil f(u: float64[y], o: float64[y]) { o <- u[y + 1] - u; }",
        "u=a.nc",
        "--size=y=2",
        "--out=o=o.nc",
    )
    assert list(contents("o.nc")) == ["o"]


@pytest.mark.parametrize(
    "marks",
    [{"units": "days since 2000-01-01"}, {"axis": "T"}, {"standard_name": "time"}, EAST, None],
)
def test_only_levels_are_taken_for_levels(marks):
    name = "level" if marks else "record"
    coordinate = {name: (name, [1.0, 2, 3], marks)} if marks else {}
    write("d.nc", coordinate | {"u": (f"{name} cell", np.ones((3, 80)))}, unlimited=["record"])
    for axes in ["Cell, K", "Cell, C2E"]:
        assert "has the dimensions" in read(f"float64[{axes}]", "d.nc", SPHERE, status=1)
    assert read(f"float64[Cell, {name}]", "d.nc", SPHERE).shape == (80, 3)


def test_an_axis_is_told_by_its_attributes_and_its_extent():
    u = np.arange(3 * 3 * 120.0).reshape(3, 3, 120)
    levels = ("time_level", [1.0, 2, 3], {"positive": "down"})
    write("d.nc", {"time_level": levels, "u": ("time_level n ncells", u)})
    assert (read("float64[Edge, n, K]", "d.nc", SPHERE) == u.T).all()
    write("d.nc", {"u": ("nCells", np.ones(42))})
    assert "has the dimensions" in read("float64[Vertex]", "d.nc", SPHERE, status=1)


def test_a_fill_value_is_exact_and_the_same_by_every_route(grid):
    write("d.nc", {"u": ("I", np.int64([2**60, 2**60 + 1]), {"_FillValue": 2**60 + 1})})
    np.testing.assert_array_equal(read("float64[I]", "d.nc"), [2**60, np.nan])
    depth = np.int16([-9999] + [10] * 79)
    write("grid.nc", {"depth": ("cell", depth, {"_FillValue": -9999})}, mode="a")
    for declared, first in [("float64", np.nan), ("int32", -9999)]:
        for words in [[], ["depth=grid.nc:depth"], ["depth=depth"]]:
            source = f"fencil f(depth: {declared}[Cell]) {{}}"
            run(source, "--mesh=grid.nc", *words, "--out=depth=o.npy")
            np.testing.assert_array_equal(np.load("o.npy")[:2], [first, 10])
        repl(":mesh grid.nc", f":field u: {declared}[Cell] = depth", ":save u o.npy")
        np.testing.assert_array_equal(np.load("o.npy")[:2], [first, 10])


def test_a_file_does_not_take_the_place_of_a_name():
    for name in ["clat", "1", "data"]:
        write(name, {"u": ("cell", np.full(80, 7.0))})
    assert read("float64[Cell]", "data", SPHERE).min() == 7
    assert read("float64[Cell]", "1", SPHERE).max() == 1
    assert read("float64[Cell]", "clat", SPHERE).max() < 2


def check_format_1(path, mesh):
    cell, edge = np.arange(80), np.arange(120)
    assert (read("float64[Cell, K]", f"{path}:t", mesh) == 10 * cell[:, None] + range(3)).all()
    assert (read("float32[Edge]", f"{path}:flux", mesh) == edge / 4).all()
    assert (
        read("int64[Cell, C2E]", f"{path}:w", mesh) == values("grid.nc", "edge_of_cell").T - 1
    ).all()
    assert read("bool[Vertex]", f"{path}:wet", mesh).tolist() == [True, False] * 21
    assert read("float64", f"{path}:time", mesh) == 3600
    before = contents(path)
    run("fencil f(t: float64[Cell, K]) { t <- 1; }", mesh, "--size=K=2", f"--out=t={path}")
    after = contents(path)
    assert values(path, "t").shape == (2, 80)
    assert all(after[name] == before[name] for name in before if name not in "tK")


def test_a_field_file_of_format_1_opens_whole(grid):
    on = {"CDI_grid_type": "unstructured"}
    variables = {
        "K": ("K", np.int32([0, 1, 2]), {"axis": "Z"}),
        "t": (
            "K cell",
            10.0 * np.arange(80) + np.arange(3)[:, None],
            on | {"coordinates": "clon clat"},
        ),
        "flux": ("edge", np.arange(120, dtype="f4") / 4, on),
        "w": ("C2E_2 cell", np.int64(grid.edge_of_cell) - 1, on),
        "wet": ("vertex", np.int8([1, 0] * 21), on | {"dtype": "bool"}),
        "time": ("", 3600.0),
    }
    for name in ["clon", "clat"]:
        variables[name] = ("cell", grid[name], {"units": "radian", "bounds": f"{name}_vertices"})
        variables[f"{name}_vertices"] = ("cell cell_corner", grid[f"{name}_vertices"])
    marks = {"fencil_format": np.int32(1), "fencil_axis_C2E_2": "C2E"}
    check_format_1(write("f.nc", variables, "NETCDF3_64BIT_DATA", **marks), SPHERE)


RELEASED = ROOT.parent / "shared" / "released"


@pytest.mark.skipif(not RELEASED.exists(), reason="there is no folder ../shared")
def test_the_files_of_a_released_version_open_whole():
    for name in ["fields.nc", "grid.nc"]:
        shutil.copyfile(RELEASED / name, name)
    check_format_1("fields.nc", "--mesh=grid.nc")
    shutil.copyfile(RELEASED / "fields.nc", "fields.nc")
    check_format_1("fields.nc", SPHERE)
    fencil("mesh", "icosahedral:R2B0", "--out=new.nc")
    with netCDF4.Dataset("new.nc") as new, netCDF4.Dataset("grid.nc") as old:
        assert new.uuidOfHGrid == old.uuidOfHGrid
