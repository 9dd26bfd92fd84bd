"""Mesh files whose tables are transposed, absent or wrong."""

import itertools
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from command import fencil, on_ranks, repl
from mesh_writing import (
    AXES,
    OCTAHEDRON,
    TABLES,
    all_tables,
    assert_same_neighbors,
    gather,
    mpas_variables,
    topology,
    ugrid_variables,
    unusable,
    write,
)

STRIP = np.array([[0, 1, 4], [0, 4, 3], [1, 2, 5], [1, 5, 4], [2, 6, 5]])
APART = np.arange(15).reshape(5, 3)
ONLY_CORNERS = topology(face_node_connectivity="t", node_coordinates="x y")
UPRIGHT = {
    "x": ("n", np.arange(15.0) % 3),
    "y": ("n", np.arange(15) // 3 + np.arange(15) % 3 % 2 / 2),
}


@pytest.mark.parametrize(
    "corners, dimensions, more",
    [
        (APART, "a nMesh2_face", {}),
        (APART, "Three b", {}),
        (APART, "a b", {"h": ("time b", np.zeros((2, 5)), {"location": "face"})}),
        (APART, "a b", {"h": ("b", np.zeros(5))}),
        (APART, "a b", UPRIGHT),
        (STRIP, "a b", {}),
        (STRIP[:3], "a b", {}),
    ],
)
def test_transposed_corners_are_told_by_any_evidence(corners, dimensions, more):
    mesh = write({"mesh": ONLY_CORNERS, "t": (dimensions, corners.T), **more})
    assert gather(mesh, ["C2V"])["C2V"].tolist() == corners.tolist()


def test_corners_that_make_sense_both_ways_are_refused():
    mesh = write({"mesh": ONLY_CORNERS, "t": ("a b", APART.T)})
    assert "face_dimension, with the value a or b" in fencil("mesh", mesh, status=1)
    assert "5 cells" in fencil("mesh", write({"mesh": ONLY_CORNERS, "t": ("a b", APART)}))


def test_every_table_may_be_transposed_under_meaningless_names():
    tables = all_tables(STRIP)
    variables = ugrid_variables(tables)
    variables |= {name: (f"p{n} q{n}", tables[name].T) for n, name in enumerate(TABLES)}
    assert_same_neighbors(gather(write(variables), TABLES), tables)


@pytest.mark.parametrize("dimensions", ["Three b", "a nMesh2_face", "a along"])
def test_a_square_table_of_ones_own_may_be_transposed(dimensions):
    own = np.array([[1, 1, 2], [0, 0, 0], [2, 1, 1]])
    write({"t": (dimensions, own.T), "h": ("along", np.zeros(3))}, "own.nc")
    mesh = write(ugrid_variables({"C2V": STRIP[:3]}))
    Path("f.fen").write_text(
        "connectivity N: Cell -> Cell;\nfencil f(o: int64[Cell]) { o <- sum(index(Cell)[N]); }"
    )
    fencil("run", "f.fen", "--mesh", mesh, "N=own.nc:t", "--out=o=o.npy")
    assert np.load("o.npy").tolist() == own.sum(axis=1).tolist()


@pytest.mark.parametrize("shift", [0, -1, 1])
def test_any_subset_of_mpas_tables_gives_the_same_mesh(shift):
    tables = all_tables(OCTAHEDRON, shift)
    optional = TABLES[2:] if shift < 0 else ["C2E", "E2C"]
    for size in range(1, len(optional) + 1):
        for kept in itertools.combinations(optional, size):
            mesh = write(mpas_variables({name: tables[name] for name in ["C2V", *kept]}))
            assert_same_neighbors(gather(mesh, TABLES), tables)


@pytest.mark.parametrize("shift", [0, -1, 1])
def test_inner_edges_show_the_slot_rule_for_the_rim(shift):
    tables = all_tables(STRIP, shift)
    mesh = write(ugrid_variables({name: tables[name] for name in ["C2V", "C2E"]}))
    assert_same_neighbors(gather(mesh, TABLES), tables)


def test_edges_in_no_order_are_found_between_their_cells():
    tables = all_tables(OCTAHEDRON)
    mesh = write(ugrid_variables({"C2V": OCTAHEDRON, "C2E": np.sort(tables["C2E"])}))
    assert_same_neighbors(gather(mesh, TABLES), tables)


def test_the_ends_of_edges_on_the_rim_are_not_guessed():
    tables = all_tables(STRIP)
    mesh = write(ugrid_variables({name: tables[name] for name in ["C2V", "E2C"]}))
    assert unusable(mesh) == {"C2E", "E2V", "V2E"}
    assert "which side of a cell" in gather(mesh, ["E2V"], status=1)
    found = gather(mesh, ["E2C", "C2E2C"])
    assert found["E2C"].tolist() == tables["E2C"].tolist()
    assert found["C2E2C"][0].tolist() == [-1, 3, 1]


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("fault", ["swapped rows", "out of range"])
def test_one_wrong_table_blocks_only_itself(name, fault):
    tables = all_tables(OCTAHEDRON)
    wrong = tables[name].copy()
    if fault == "swapped rows":
        wrong[[0, -1]] = wrong[[-1, 0]]
    else:
        wrong[1, 0] = 99
    mesh = write(ugrid_variables(tables | {name: wrong}, AXES))
    assert unusable(mesh) == {name}
    if fault == "swapped rows":
        assert f"{name}=table.npy" in gather(mesh, [name], status=1)
        assert_same_neighbors(gather(mesh, [n for n in TABLES if n != name]), tables)


@pytest.mark.parametrize(
    "kept, wrong, blocked",
    [
        ("V2C E2V", "V2C", "V2C"),
        ("E2V C2E", "C2E", "C2E"),
        ("E2V", "E2V", "E2V V2E C2E E2C"),
        ("V2C E2V", "C2V", "C2V C2E"),
        ("V2C C2E", "C2V", "C2V E2V V2E"),
        ("E2V C2E", "C2V", "C2V"),
    ],
)
def test_the_other_tables_tell_which_is_wrong(kept, wrong, blocked):
    tables = all_tables(STRIP)
    given = {name: tables[name].copy() for name in ["C2V", *kept.split()]}
    given[wrong][0, 0] = {"C2V": 6, "V2C": 4, "C2E": 10, "E2V": 6}[wrong]
    mesh = write(ugrid_variables(given))
    assert unusable(mesh) == set(blocked.split())
    assert_same_neighbors(gather(mesh, [n for n in TABLES if n not in blocked]), tables)


def test_the_corners_win_against_one_other_table():
    wrong = all_tables(STRIP)["V2C"][::-1]
    assert unusable(write(ugrid_variables({"C2V": STRIP, "V2C": wrong}))) == {"V2C"}


def two_numberings():
    tables = all_tables(OCTAHEDRON)
    given = {"C2V": OCTAHEDRON, "C2E": tables["C2E"], "E2V": tables["E2V"][::-1]}
    return write(ugrid_variables(given, AXES))


def test_two_tables_that_may_each_be_wrong_are_both_blocked():
    mesh = two_numberings()
    assert unusable(mesh) == {"C2E", "E2C", "E2V", "V2E"}
    assert "nothing tells which table is wrong" in gather(mesh, ["E2C2V"], status=1)
    np.save("own.npy", all_tables(OCTAHEDRON)["E2V"])
    assert gather(mesh, ["E2V"], "E2V=own.npy")["E2V"].tolist() == np.load("own.npy").tolist()


def test_a_mesh_without_sound_edges_still_has_ranks_and_geometry():
    mesh = two_numberings()
    found = gather(mesh, ["C2V", "V2C"], "--distribute=always", before=on_ranks(2))
    assert_same_neighbors(found, all_tables(OCTAHEDRON))
    Path("f.fen").write_text("fencil f(v: float64[Vertex], e: float64[Edge]) { v <- 1; e <- 2; }")
    fencil("run", "f.fen", "--mesh", mesh, "--out=v=v.png", "--out=e=e.nc")
    with netCDF4.Dataset("e.nc") as file:
        assert file["e"][:].tolist() == [2] * 12
        assert "coordinates" not in file["e"].ncattrs()
    assert "E2V" in fencil("run", "f.fen", "--mesh", mesh, "--out=e=e.png", status=1)


def test_a_wrong_table_leaves_the_lattice_and_a_stored_neighbor_table():
    fencil("mesh", "icosahedral:R2B1", "--out=grid.nc")
    expected = gather("grid.nc", ["E2V", "C2E2C"])
    with netCDF4.Dataset("grid.nc", "a") as file:
        file["edge_of_cell"][0, 0] = 400
    assert unusable("grid.nc") == {"C2E"}
    assert "lattice: triangles" in fencil("mesh", "grid.nc")
    assert_same_neighbors(gather("grid.nc", ["E2V", "C2E2C"]), expected)
    assert "edge_of_cell" in fencil("mesh", "grid.nc", "--out=copy.nc", status=1)


def test_an_edge_with_three_cells_blocks_only_its_cells():
    fan = np.array([[0, 1, 2], [0, 1, 3], [0, 1, 4]])
    assert unusable(write(ugrid_variables({"C2V": fan}))) == {"E2C"}


def two_meshes(path):
    variables = {"a": topology(face_node_connectivity="s"), "s": ("face three", STRIP)}
    variables |= {"b": topology(face_node_connectivity="t"), "t": ("b_cells three", OCTAHEDRON)}
    return write(variables, path)


@pytest.mark.parametrize("path", ["two.nc", "run:1.nc"])
def test_a_mesh_is_picked_by_name(path):
    assert f"as in {path}:a" in fencil("mesh", two_meshes(path), status=1)
    assert "5 cells" in fencil("mesh", f"{path}:a")
    assert "8 cells" in repl(f':mesh "{path}:b"')[0]
    assert "it has a, b" in fencil("mesh", f"{path}:c", status=1)


def test_a_file_wins_over_a_mesh_of_the_same_name():
    two_meshes("two.nc")
    assert "3 cells" in fencil("mesh", write(ugrid_variables({"C2V": STRIP[:3]}), "two.nc:b"))


def test_the_file_of_a_picked_mesh_is_not_written_over():
    before = Path(two_meshes("two.nc")).read_bytes()
    Path("f.fen").write_text("fencil f(u: float64[Cell]) { u <- 1; }")
    assert "destroy" in fencil("profile", "f.fen", "--mesh=two.nc:b", "--save=two.nc", status=2)
    assert Path("two.nc").read_bytes() == before
