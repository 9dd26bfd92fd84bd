"""Meshes: from a file, generated, or from the host's own tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fencil import _core, _words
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

    `source` is an ICON, MPAS or UGRID file, "icosahedral:RnBk" or "torus:NxM". `tables` adds or
    replaces connectivities, each an array of (element, slot). For a mesh that the host has
    decomposed, `owners` has for each location the global numbers and the owning ranks of this
    rank's elements. Both count elements from `base`.
    """

    def __init__(
        self,
        source: _words.Path | None = None,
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
            path = b"" if source is None else _words.path(source, "the mesh's source")
            return path, _words.pairs({"colorize": colorize, "lattice": lattice})

        def fill() -> None:
            for name, table in (tables or {}).items():
                self._handle.set_table(name, _integers(table), base)
            for location, (numbers, ranks) in (owners or {}).items():
                self._handle.set_owners(location, _integers(numbers), _integers(ranks), base)

        self._runtime = choose(runtime, comm)
        core = self._runtime._handle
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
        return self._handle.describe()

    def save(self, path: _words.Path) -> None:
        """Writes an ICON grid file."""
        self._handle.save(_words.path(path, "the grid file"))
