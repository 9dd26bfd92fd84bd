"""Meshes: from a file, generated, or from the host's own tables."""

import contextlib
import tempfile
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fencil import _core, _words, _xarray
from fencil._display import Text
from fencil._fields import Field, zeros
from fencil._runtime import Communicator, Runtime, choose


def _integers(values: object) -> object:
    """The mesh keeps a copy, so a list will do. Its rows keep their masks, to be refused."""
    if not isinstance(values, list | tuple | range):
        return values
    has_masks = any(hasattr(row, "mask") for row in values)
    return np.ma.array(values) if has_masks else np.array(values)


class Mesh:
    """Neighbor tables, and the lattice that is found in them.

    `source` is an ICON, MPAS or UGRID file, "icosahedral:RnBk" or "torus:NxM". It may also be such
    a file as an xarray Dataset, or a UXarray grid.

    `tables` adds or replaces connectivities, each an array of (element, slot). For a mesh that the
    host has decomposed, `owners` has for each location the global numbers and the owning ranks of
    this rank's elements. Both count elements from `base`.
    """

    def __init__(
        self,
        source: Any = None,
        *,
        tables: Mapping[str, object] | None = None,
        owners: Mapping[str, tuple[object, object]] | None = None,
        base: int = 0,
        colorize: bool = True,
        lattice: _words.Path | None = None,
        runtime: Runtime | None = None,
        comm: Communicator | None = None,
    ) -> None:
        def words() -> tuple[bytes, list[bytes]]:
            if source is None and not tables:
                raise _core.UsageError("error: a mesh needs a source or tables")
            file = source
            if dataset is not None:
                file = Path(scratch.enter_context(tempfile.TemporaryDirectory()), "Dataset")
                dataset.to_netcdf(file, engine="netcdf4")
            path = b"" if file is None else _words.path(file, "the mesh's source")
            return path, _words.pairs({"colorize": colorize, "lattice": lattice})

        def fill() -> None:
            for name, table in (tables or {}).items():
                self._handle.set_table(name, _integers(table), base)
            for location, (numbers, ranks) in (owners or {}).items():
                self._handle.set_owners(location, _integers(numbers), _integers(ranks), base)

        self._runtime = choose(runtime, comm)
        core = self._runtime._handle
        dataset = _xarray.as_dataset(source)
        self._name = "a Dataset" if dataset is not None else str(source or "tables")
        # The mesh keeps its file open, so the file needs its name only until then.
        with contextlib.ExitStack() as scratch:
            self._handle = _core.Mesh(core, *core.together(words))
        core.together(fill)

    def count(self, location: str) -> int:
        """Of "Cell", "Edge" or "Vertex"; on a decomposed mesh, of this rank's elements."""
        return self._handle.count(location)

    def table(self, connectivity: str) -> NDArray[Any]:
        """A read-only array of (element, slot). It counts from 0, and -1 is a missing neighbor."""
        return self._handle.table(connectivity)

    def variable(self, name: str) -> NDArray[Any]:
        """A read-only array, with the type and the order of dimensions that a grid file has."""
        return self._handle.variable(name)

    def field(
        self,
        type: str,
        /,
        *,
        layout: _words.Layout | None = None,
        replicated: bool = False,
        **sizes: int,
    ) -> Field:
        """As `Module.field`, for a type that needs no declaration of a module."""
        empty = _core.Module(self._runtime._handle, self._handle, b"", False, [])
        return zeros(empty, type, sizes, {"layout": layout, "replicated": replicated})

    def describe(self) -> str:
        """What `fencil mesh` prints."""
        return Text(self._handle.describe())

    def __repr__(self) -> str:
        return f"<fencil.Mesh from {self._name}>"

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        lines = self.describe().splitlines()
        printer.text("\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines))

    def save(self, path: _words.Path) -> None:
        """Writes an ICON grid file."""
        self._handle.save(_words.path(path, "the grid file"))
