"""Small netCDF files, and programs that read them."""

from pathlib import Path

import netCDF4
import numpy as np
from command import fencil

NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
CORNERS = np.array([[0, 1, 4, 3], [1, 2, 5, 4]], "i4")
X, Y = np.array([0.0, 1, 2, 0, 1, 2]), np.array([0.0, 0, 0, 1, 1, 1])


def write(path, variables, kind="NETCDF4", unlimited=(), mode="w", **attributes):
    """Each variable is (dimensions, values) or (dimensions, values, attributes)."""
    with netCDF4.Dataset(path, mode, format=kind) as file:
        file.setncatts(attributes)
        for name, (names, given, *more) in variables.items():
            values, own = np.asarray(given), dict(*more)
            for dimension, extent in zip(names.split(), values.shape, strict=True):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, None if dimension in unlimited else extent)
            fill = own.pop("_FillValue", None)
            variable = file.createVariable(name, values.dtype, names.split(), fill_value=fill)
            variable[...] = values
            variable.setncatts(own)
    return path


def quads(path="mesh.nc", units="m", **more):
    topology = {
        "cf_role": "mesh_topology",
        "topology_dimension": 2,
        "node_coordinates": "x y",
        "face_node_connectivity": "corners",
    }
    nodes = {"x": ("nodes", X, {"units": units}), "y": ("nodes", Y, {"units": units})}
    mesh = {"mesh": ("", np.int32(0), topology), "corners": ("quads four", CORNERS)}
    return "--mesh=" + write(path, mesh | nodes | more)


def along(path, name, points, attributes, u=None):
    points = np.asarray(points, float)
    return write(path, {name: (name, points, attributes), "u": (name, points if u is None else u)})


def plane(path, shift=0.0, names=("lat", "lon"), u=1.0, shape=(3, 4)):
    """A curvilinear grid, which starts `shift` cells further along y."""
    y, x = np.indices(shape) + np.array([shift, 0])[:, None, None]
    places = {names[0]: ("y x", 40 + y + x / 8, NORTH), names[1]: ("y x", x - y / 8, EAST)}
    return write(path, places | {"u": ("y x", np.full(shape, u), {"coordinates": " ".join(names)})})


def projected(path, meridian, name="crs", **more):
    mapping = {
        "grid_mapping_name": "transverse_mercator",
        "longitude_of_central_meridian": meridian,
    }
    variables = {axis: (axis, [0.0, 1], {"units": "km", "axis": axis.upper()}) for axis in "xy"}
    variables[name] = ("", np.int32(0), mapping | more)
    return write(path, variables | {"u": ("y x", np.ones((2, 2)), {"grid_mapping": name})})


def contents(path):
    """By variable, its dimensions, stored values and attributes."""
    with netCDF4.Dataset(path) as file:
        file.set_auto_maskandscale(False)
        return {
            name: (
                " ".join(v.dimensions),
                np.asarray(v[...]).tolist(),
                {key: str(v.getncattr(key)) for key in v.ncattrs()},
            )
            for name, v in file.variables.items()
        }


def values(path, name):
    return np.array(contents(path)[name][1])


def run(source, *words, **options):
    Path("p.fen").write_text(source)
    return fencil("run", "p.fen", "--interpret", *words, **options)


def read(declared, value, *words, status=0):
    """What a parameter of that type holds when it is given `value`, or else the message."""
    source = f"fencil f(u: {declared}) {{}}"
    said = run(source, f"u={value}", "--out=u=read.npy", *words, status=status)
    return said if status else np.load("read.npy")
