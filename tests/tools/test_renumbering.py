"""`fencil mesh --renumber`: the same grid under other numbers, which a host can have colorized."""

import re
import shutil
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray
from command import ROOT, fencil

LOCATIONS = ("cell", "edge", "vertex")
TARGETS = {
    "cell": ("adjacent_cell_of_edge", "cells_of_vertex", "neighbor_cell_index"),
    "edge": ("edge_of_cell", "edges_of_vertex"),
    "vertex": ("vertex_of_cell", "edge_vertices", "vertices_of_vertex"),
}
BY_ROW = r"numbering: by row, in rows of (\d+) points"


def grid_file(source):
    if not source.endswith(".nc"):
        fencil("mesh", source, "--out", "old.nc")
        return
    path = ROOT.parent / "shared" / "meshes" / source
    if not path.exists():
        pytest.skip("there is no folder of real meshes")
    shutil.copyfile(path, "old.nc")


def read(path):
    return xarray.load_dataset(path, mask_and_scale=False, decode_coords=False)


def renumbered():
    fencil("mesh", "old.nc", "--renumber", "--out", "new.nc")
    new = read("new.nc")
    return new, {name: new[f"original_{name}_index"].values - 1 for name in LOCATIONS}


@pytest.mark.parametrize(
    ("source", "width"),
    [
        ("icosahedral:R2B3", 16),
        ("torus:20x12", 20),
        ("generated_icon_R3B2.nc", 12),
        ("icon_torus_416.nc", None),
        ("icon_lam_ch_4444.nc", None),
    ],
)
def test_every_variable_follows_the_permutation(source, width):
    grid_file(source)
    old, (new, original) = read("old.nc"), renumbered()
    for name in LOCATIONS:
        assert sorted(original[name]) == list(range(old.sizes[name]))
    for name, before in old.variables.items():
        wanted = before.isel({d: original[d] for d in before.dims if d in LOCATIONS}).values
        found = new[name].values
        for target, tables in TARGETS.items():
            if name in tables:
                wanted = np.maximum(wanted, 0)
                found = np.where(found > 0, original[target][found - 1] + 1, 0)
        if name in ("cell_index", "edge_index", "vertex_index"):
            wanted = before.values
        np.testing.assert_array_equal(found, wanted, err_msg=name)
    assert new.uuidOfOriginalHGrid == old.uuidOfHGrid != new.uuidOfHGrid
    assert new.fencil_renumbering == 1
    rows = re.search(BY_ROW, fencil("mesh", "new.nc"))
    assert rows
    assert width in (None, int(rows[1]))


@pytest.mark.parametrize("states_ranges", [True, False])
def test_each_element_stays_in_its_zone(states_ranges):
    grid_file("torus:24x30")
    zones = {}
    with netCDF4.Dataset("old.nc", "a") as file:
        for name, stops in zip(LOCATIONS, ((50, 131), (77, 190), (9, 40)), strict=True):
            count = len(file.dimensions[name])
            zones[name] = np.searchsorted([*stops, count - 25], np.arange(count), side="right")
            if states_ranges:
                file[f"end_idx_{name[0]}"][0, -3:] = [count - 25, *stops]
            else:
                file[f"refin_{name[0]}_ctrl"][:] = np.array([1, 2, 0, -1])[zones[name]]
    _, original = renumbered()
    for name, zone in zones.items():
        stays = original[name] == np.arange(len(zone))
        assert stays[zone != 2].all()
        assert (zone[original[name]] == zone).all()
    assert re.search(BY_ROW, fencil("mesh", "new.nc"))


@pytest.mark.parametrize("has_coordinates", [True, False])
def test_data_of_the_original_grid_is_put_in_order(has_coordinates):
    grid_file("icosahedral:R2B2")
    old, (_, original) = read("old.nc"), renumbered()
    vn = np.random.default_rng(1).random(old.sizes["edge"])
    places = {name: old[name] for name in ("elon", "elat") if has_coordinates}
    data = xarray.Dataset({"vn": ("edge", vn)}, places, {"uuidOfHGrid": old.uuidOfHGrid})
    data.to_netcdf("data.nc")
    Path("f.fen").write_text("fencil f(vn: float64[Edge], out: float64[Edge]) { out <- vn; }")
    fencil("run", "f.fen", "--mesh", "new.nc", "vn=data.nc:vn", "--out", "out=out.npy")
    assert (np.load("out.npy") == vn[original["edge"]]).all()
    with netCDF4.Dataset("new.nc", "a") as file:
        file.fencil_renumbering = 2
    assert "uuid" in fencil("run", "f.fen", "--mesh", "new.nc", "vn=data.nc:vn", status=1)


def test_a_grid_can_be_renumbered_again_and_in_its_own_file():
    grid_file("icosahedral:R2B2")
    first, _ = renumbered()
    fencil("mesh", "new.nc", "--renumber", "--out", "new.nc")
    second = read("new.nc")
    assert second.uuidOfOriginalHGrid == first.uuidOfHGrid
    assert (second.clon.values == first.clon.values[second.original_cell_index.values - 1]).all()


def test_users_variables_move_too_or_are_refused():
    grid_file("torus:8x8")
    with netCDF4.Dataset("old.nc", "a") as file:
        file.createDimension("ncells", 128)
        file.createVariable("height", "f4", ["nv", "ncells"])[:] = np.arange(384).reshape(3, -1)
    new, original = renumbered()
    assert (new.height.values[1] == 128 + original["cell"]).all()
    with netCDF4.Dataset("old.nc", "a") as file:
        file.renameDimension("ncells", "points")
    said = fencil("mesh", "old.nc", "--renumber", "--out", "other.nc", status=1)
    assert "the dimension `points` of `height`" in said
    assert not Path("other.nc").exists()


def test_it_says_why_it_cannot_renumber():
    assert "--out" in fencil("mesh", "torus:8x8", "--renumber", status=2)
    said = fencil("mesh", "torus:3x3", "--renumber", "--out", "new.nc", status=1)
    assert "cannot be renumbered" in said
    grid_file("ugrid_elevation_nl.nc")
    assert "no lattice" in fencil("mesh", "old.nc", "--renumber", "--out", "new.nc", status=1)
    assert not Path("new.nc").exists()
