"""Spheres and planes, in the coordinates and units that mesh files give them."""

import netCDF4
import numpy as np
import pytest
from command import fencil
from mesh_writing import AXES, OCTAHEDRON, mpas_variables, topology, write

SQUARE = np.array([[0, 1, 2], [0, 2, 3]])
X, Y = np.array([-1.0, 1, 1, -1]), np.array([-2.0, -2, 2, 2])


def ugrid(corners, **coordinates):
    variables = {name: ("node", *rest) for name, rest in coordinates.items()}
    mesh = topology(face_node_connectivity="t", node_coordinates=" ".join(coordinates))
    return write({"mesh": mesh, "t": ("face three", corners), **variables})


def measured(mesh):
    """The area of the mesh and its vertices, from the ICON grid that is written for it."""
    fencil("mesh", mesh, "--out=grid.nc")
    with netCDF4.Dataset("grid.nc") as file:
        points = np.stack([file[f"cartesian_{axis}_vertices"][:] for axis in "xyz"], axis=1)
        return float(file["cell_area"][:].sum()), points


@pytest.mark.parametrize(
    "names, attributes",
    [
        ("x y z", [{}] * 3),
        ("Mesh2_node_x Mesh2_node_y Mesh2_node_z", [{}] * 3),
        ("nodex nodey nodez", [{}] * 3),
        ("a b c", [{"axis": axis} for axis in "XYZ"]),
    ],
)
def test_a_sphere_in_three_coordinates_has_its_radius(names, attributes):
    listed = {
        names.split()[n]: (5 * AXES[:, n], attributes[n] | {"units": "km"}) for n in (2, 0, 1)
    }
    area, points = measured(ugrid(OCTAHEDRON, **listed))
    assert area == pytest.approx(4 * np.pi * 5000**2)
    np.testing.assert_allclose(points, AXES, atol=1e-15)


def test_mpas_and_icon_spheres_need_no_angles():
    points = {f"{axis}Vertex": ("nVertices", 3 * AXES[:, n]) for n, axis in enumerate("xyz")}
    mpas = write(mpas_variables({"C2V": OCTAHEDRON}) | points, on_a_sphere="YES")
    assert measured(mpas)[0] == pytest.approx(4 * np.pi * 9)
    points = {f"cartesian_{axis}_vertices": ("vertex", AXES[:, n]) for n, axis in enumerate("xyz")}
    icon = write({"vertex_of_cell": ("nv cell", OCTAHEDRON.T + 1)} | points, sphere_radius=7.0)
    assert measured(icon)[0] == pytest.approx(4 * np.pi * 49)


@pytest.mark.parametrize("offset, z", [(0, [3.0] * 4), (0, [0.0, 1, 5, 2]), (5e6, [0.0, 1, 5, 2])])
def test_a_plane_with_elevations_stays_a_plane(offset, z):
    mesh = ugrid(SQUARE, z=(z,), x=(X + offset,), y=(Y + offset,))
    assert measured(mesh)[0] == pytest.approx(8)


def test_another_closed_surface_has_no_geometry():
    mesh = ugrid(OCTAHEDRON, x=(AXES[:, 0],), y=(2 * AXES[:, 1],), z=(3 * AXES[:, 2],))
    assert "neither a sphere" in fencil("mesh", mesh, "--out=grid.nc")
    with netCDF4.Dataset("grid.nc") as file:
        assert "cell_area" not in file.variables


@pytest.mark.parametrize(
    "x, y, factor",
    [("km", "km", 1e6), ("Kilometres", "cm", 10), ("feet", "ft", 0.3048**2), ("1", "1", 1)],
)
def test_lengths_are_converted_to_metres(x, y, factor):
    mesh = ugrid(SQUARE, x=(X, {"units": x}), y=(Y, {"units": y}))
    assert measured(mesh)[0] == pytest.approx(8 * factor)


@pytest.mark.parametrize("units, factor", [("radians", 1), ("degrees", 180 / np.pi)])
def test_angles_are_told_by_their_units(units, factor):
    lon, lat = np.arctan2(AXES[:, 1], AXES[:, 0]), np.arcsin(AXES[:, 2])
    mesh = ugrid(
        OCTAHEDRON, lat=(lat * factor, {"units": units}), lon=(lon * factor, {"units": units})
    )
    np.testing.assert_allclose(measured(mesh)[1], AXES, atol=1e-15)
