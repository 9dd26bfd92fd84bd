"""Writes small mesh files in the three formats, and reads tables back through the command."""

from pathlib import Path

import netCDF4
import numpy as np
from command import fencil

TABLES = ["C2V", "V2C", "C2E", "E2C", "E2V", "V2E"]
LOCATIONS = {"C": "Cell", "E": "Edge", "V": "Vertex"}
UGRID_WORDS = {"C": "face", "E": "edge", "V": "node"}
OCTAHEDRON = np.array([[a, (a + 1) % 4, pole] for pole in (4, 5) for a in range(4)])
AXES = np.array([[1.0, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]])


def write(variables, path="mesh.nc", **attributes):
    """A variable is its dimensions, its values and optionally its attributes."""
    with netCDF4.Dataset(path, "w") as file:
        file.setncatts(attributes)
        for name, (dimensions, values, *more) in variables.items():
            array = np.asarray(values)
            for dimension, extent in zip(dimensions.split(), array.shape, strict=True):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, extent)
            variable = file.createVariable(name, array.dtype, dimensions.split())
            variable[...] = array
            variable.setncatts(more[0] if more else {})
    return path


def topology(**attributes):
    return "", 0, {"cf_role": "mesh_topology", "topology_dimension": 2, **attributes}


def inverse(table):
    rows = [np.flatnonzero((table == n).any(axis=1)) for n in range(table.max() + 1)]
    width = max(map(len, rows))
    return np.array([[*row] + [-1] * (width - len(row)) for row in rows])


def all_tables(c2v, shift=0):
    """Edge s of a cell starts at its corner s + shift. Edges are in the order of their ends."""
    starts = np.roll(c2v, -shift, axis=1)
    sides = np.sort(np.stack([starts, np.roll(starts, -1, axis=1)], axis=2), axis=2)
    e2v, c2e = np.unique(sides.reshape(-1, 2), axis=0, return_inverse=True)
    tables = {"C2V": c2v.copy(), "C2E": c2e.reshape(c2v.shape), "E2V": e2v}
    return tables | {name[::-1]: inverse(table) for name, table in tables.items()}


def ugrid_variables(tables, points=None):
    variables, roles = {}, {"node_coordinates": "x y z"}
    for name, table in tables.items():
        source, target = UGRID_WORDS[name[0]], UGRID_WORDS[name[2]]
        variables[name] = (f"{source} {name}_slot", table)
        roles[f"{source}_{target}_connectivity"] = name
    if points is not None:
        variables |= {axis: ("node", values) for axis, values in zip("xyz", points.T, strict=False)}
    return variables | {"mesh": topology(**roles)}


def mpas_variables(tables):
    plural = {"C": "Cells", "E": "Edges", "V": "Vertices"}
    return {
        f"{plural[name[2]].lower()}On{LOCATIONS[name[0]]}": (
            f"n{plural[name[0]]} {name}",
            table + 1,
        )
        for name, table in tables.items()
    }


def gather(mesh, names, *words, status=0, before=()):
    """The tables as programs see them, or the command's message if it is to fail."""
    fields = ", ".join(f"o{n}: int64[{LOCATIONS[n[0]]}, {n}]" for n in names)
    body = " ".join(f"o{n} <- (index({LOCATIONS[n[-1]]}) + 1)[{n}];" for n in names)
    Path("gather.fen").write_text(f"fencil f({fields}) {{ {body} }}")
    outputs = [f"--out=o{n}={n}.npy" for n in names]
    text = fencil(
        "run", "gather.fen", "--mesh", mesh, *words, *outputs, status=status, before=before
    )
    return text if status else {n: np.load(f"{n}.npy") - 1 for n in names}


def assert_same_neighbors(found, expected):
    for name, table in found.items():
        np.testing.assert_array_equal(np.sort(table), np.sort(expected[name]), name)


def unusable(mesh):
    lines = fencil("mesh", mesh).splitlines()
    return {line.split(":")[0].strip() for line in lines if ": unusable: " in line}
