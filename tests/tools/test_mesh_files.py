"""Meshes with the quirks of files in use, as netCDF4 saves them."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest
from command import fencil
from datasets import contents

# 3 4 5    A quad and two triangles, one of them clockwise.
# 0 1 2
CELLS = np.array([[0, 1, 4, 3], [1, 2, 5, -1], [1, 4, 5, -1]])
QUADS = np.array([[0, 1, 4, 3], [1, 2, 5, 4]])
PROGRAM = """fencil f(corners: int64[Cell, C2V], across: int64[Cell]) {
  corners <- (index(Vertex) + 1)[C2V];
  across <- sum((index(Cell) + 1)[C2E2C]);
}"""


def ugrid(table, nodes=6, dimensions=("f", "slot"), topology=(), **attributes):
    with netCDF4.Dataset("mesh.nc", "w") as file:
        file.createDimension("n", nodes)
        for name, extent in zip(dimensions, table.shape, strict=True):
            file.createDimension(name, extent)
        mesh = file.createVariable("mesh", "i4")
        mesh.setncatts({"cf_role": "mesh_topology", "topology_dimension": 2, "face_dimension": "f"})
        mesh.setncatts({"face_node_connectivity": "t", "node_coordinates": "x y", **dict(topology)})
        file.createVariable("x", "f8", ["n"])[:] = np.arange(nodes) % 3
        file.createVariable("y", "f8", ["n"])[:] = np.arange(nodes) // 3
        fill = attributes.pop("_FillValue", None)
        variable = file.createVariable("t", table.dtype, dimensions, fill_value=fill)
        variable[:] = table
        variable.setncatts(attributes)
    return "mesh.nc"


def marked(mark, dtype, first=0):
    table = (CELLS + first).astype(dtype)
    table[CELLS < 0] = mark
    return table


QUIRKS = {
    "0": lambda: ugrid(marked(0, "i4", 1), start_index=1),
    "-999": lambda: ugrid(marked(-999, "i2", 1), start_index="1"),
    "smallest": lambda: ugrid(marked(-(2**63), "i8")),
    "largest": lambda: ugrid(marked(2**32 - 1, "u4")),
    "fill": lambda: ugrid(marked(999999, "i4"), _FillValue=999999),
    "NaN": lambda: ugrid(marked(np.nan, "f8")),
    "repeated": lambda: ugrid(marked(5, "i4")),
    "transposed": lambda: ugrid(CELLS.T, dimensions=("slot", "f")),
    "wide": lambda: ugrid(np.pad(CELLS, [(0, 0), (0, 3)], constant_values=-1)),
}


def tables_of(mesh):
    Path("f.fen").write_text(PROGRAM)
    fencil("run", "f.fen", "--mesh", mesh, "--out=corners=c.npy", "--out=across=a.npy")
    return np.load("c.npy")[:, :4].tolist(), np.load("a.npy").tolist()


@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_quirk_changes_nothing(quirk):
    assert tables_of(QUIRKS[quirk]()) == ((CELLS + 1).tolist(), [3, 3, 3])


def test_a_table_may_be_unsigned_by_an_attribute():
    mesh = ugrid((QUADS + 125).astype("i1"), nodes=131, _Unsigned="true")
    assert tables_of(mesh) == ((QUADS + 126).tolist(), [2, 1])


@pytest.mark.parametrize(
    "table, attributes, cause",
    [
        (QUADS, {"start_index": 1}, "start_index = 0"),
        (QUADS + 1, {}, "start_index = 1"),
        (QUADS, {"start_index": "one"}, "not a number"),
        (QUADS, {"_FillValue": 0}, "fill value 0 is also the number of a neighbor"),
        (QUADS, {"add_offset": 1}, "is packed"),
        (QUADS, {"topology": {"topology_dimension": 3}}, "made of volumes"),
    ],
)
def test_an_ambiguous_table_is_refused(table, attributes, cause):
    assert cause in fencil("mesh", ugrid(table, **attributes), status=1)


@pytest.mark.parametrize(
    "x, y, written, factor",
    [
        ({}, {"standard_name": "projection_y_coordinate"}, "vx", 1),
        ({"units": "Degrees_East"}, {"units": "Degrees_North"}, "vlon", np.pi / 180),
    ],
)
def test_coordinates_are_told_by_their_attributes(x, y, written, factor):
    with netCDF4.Dataset(ugrid(QUADS, topology={"node_coordinates": "y x"}), "a") as file:
        file["x"].setncatts(x)
        file["y"].setncatts(y)
    Path("f.fen").write_text("fencil f(u: int64[Vertex]) { u <- 1; }")
    fencil("run", "f.fen", "--mesh", "mesh.nc", "--out=u=u.nc")
    with netCDF4.Dataset("u.nc") as file:
        np.testing.assert_allclose(file[written][:], np.arange(6) % 3 * factor, atol=1e-15)


def test_a_row_has_a_limit():
    count = 300_000
    around = np.arange(1, count + 1)
    fan = np.stack([0 * around, around, around + 1], axis=1)
    assert "vertex 0 in more than 1024 rows" in fencil("mesh", ugrid(fan, count + 2), status=1)
    assert "at most 1024" in fencil("mesh", ugrid(around[None], count + 1), status=1)
    assert "1023 cells" in fencil("mesh", ugrid(fan[:1023], 1025))


def test_a_mesh_file_is_not_written_over():
    before = contents(ugrid(CELLS[1:, :3]))
    assert "lose mesh" in fencil("mesh", "mesh.nc", "--out=mesh.nc", status=1)
    Path("f.fen").write_text("fencil f(u: float64[Cell]) { u <- 1; }")
    fencil("run", "f.fen", "--mesh=mesh.nc", "--out=u=mesh.nc")
    after = contents("mesh.nc")
    assert after.pop("u")[1] == [1] * (len(CELLS) - 1) and after == before
