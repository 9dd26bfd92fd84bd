"""Small netCDF files, and programs that read them."""

from pathlib import Path

import netCDF4
import numpy as np
from command import fencil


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
