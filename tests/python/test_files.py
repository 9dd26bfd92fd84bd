"""Files that change under a mesh, and the coordinates of fields that pass from call to call."""

import os

import netCDF4
import numpy as np
import pytest

import fencil


def test_a_mesh_file_that_changes_gives_no_mix_of_old_and_new(tmp_path):
    path = tmp_path / "grid.nc"
    fencil.Mesh("icosahedral:R2B3").save(path)
    mesh = fencil.Mesh(path)
    before = os.stat(path)
    with open(path, "r+b") as file:
        file.seek(os.path.getsize(path) // 2)
        file.write(b"\x01" * 4096)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(fencil.Error, match="has changed since it was opened"):
        mesh.variable("edge_length")


def test_fields_keep_their_coordinates_from_call_to_call(tmp_path):
    for name, lat in [("a", [0, 1, 2]), ("b", [2, 1, 0])]:
        with netCDF4.Dataset(tmp_path / f"{name}.nc", "w") as file:
            file.createDimension("lat", 3)
            file.createVariable("lat", "f8", ["lat"])[:] = lat
            file.createVariable("u", "f8", ["lat"])[:] = lat
    add = fencil.load("fencil f(u: float64[J], v: float64[J], o: float64[J]) { o <- u + v; }").f
    a, b = (add.initialize(u=tmp_path / f"{name}.nc", v=0) for name in "ab")
    a(), b()
    with pytest.raises(fencil.Error, match="different orders along J"):
        add(a.field("o"), b.field("o"), np.zeros(3))
    both = add.initialize(u=b.field("o"), v=tmp_path / "a.nc")
    both()
    both.save(o=tmp_path / "o.nc")
    with netCDF4.Dataset(tmp_path / "o.nc") as file:
        assert (file["lat"][:].tolist(), file["o"][:].tolist()) == ([2, 1, 0], [4, 2, 0])


def test_an_output_takes_the_coordinates_of_an_updated_input(tmp_path):
    for name, lat in [("a", [0, 1, 2]), ("b", [7, 6, 5])]:
        with netCDF4.Dataset(tmp_path / f"{name}.nc", "w") as file:
            file.createDimension("lat", 3)
            file.createVariable("lat", "f8", ["lat"])[:] = lat
            file.createVariable("u", "f8", ["lat"])[:] = lat
    double = fencil.load("fencil f(u: float64[J], o: float64[J]) { o <- 2 * u; }").f
    a, b = (double.initialize(u=tmp_path / f"{name}.nc") for name in "ab")
    a()
    earlier = a.field("o")
    a.update(u=b.field("u"))
    a()
    a.save(o=tmp_path / "o.nc")
    with netCDF4.Dataset(tmp_path / "o.nc") as file:
        assert (file["lat"][:].tolist(), file["o"][:].tolist()) == ([7, 6, 5], [14, 12, 10])
    add = fencil.load("fencil f(u: float64[J], o: float64[J]) { o <- o + u; }").f
    add(b.field("u"), earlier)
    with pytest.raises(fencil.Error, match="different points along J"):
        add(double.initialize(u=tmp_path / "a.nc").field("u"), earlier)
