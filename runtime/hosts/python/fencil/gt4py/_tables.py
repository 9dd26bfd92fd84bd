"""An offset provider's neighbor tables as a mesh, which programs with the same tables share.

A mesh has copies of its tables, and GT4Py lets their owner change them in place. So each call
compares the tables that its program uses with what they were, and a change gives another mesh.
"""

import weakref
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fencil import _core
from fencil._locks import ProcessLock
from fencil._mesh import Mesh
from fencil._runtime import Runtime
from fencil.gt4py._names import Link

_NO_ROW = np.iinfo(np.int32).min


def _entries(name: str, connectivity: Any) -> NDArray[Any]:
    """With a row for each element from 0 on, and -1 for a missing neighbor."""
    entries: NDArray[Any] = np.asarray(connectivity.ndarray)
    if entries.dtype.kind == "u" and connectivity.skip_value in (None, -1):
        entries = entries.astype(np.int64)
    if connectivity.skip_value not in (None, -1):
        entries = np.where(entries == connectivity.skip_value, -1, entries.astype(np.int64))
    first = connectivity.domain.ranges[0].start
    if (least := min(first, int(entries.min(initial=0)) + 1)) < 0:
        raise _core.Error(
            f"error: the table of {name} has the element {first if least == first else least - 1}"
            "\nnote: the elements that tables link count from 0"
        )
    return _padded(entries, first, 0) if first > 0 else entries


def _padded(entries: NDArray[Any], before: int, after: int) -> NDArray[Any]:
    return np.pad(entries.astype(np.int64), ((before, after), (0, 0)), constant_values=_NO_ROW)


def arrays_of(links: Sequence[Link], sources: Sequence[Any]) -> dict[str, NDArray[Any]]:
    """`sources` has a connectivity for each link, or a shape for one with no table.

    Tables from one location get the same number of rows, with one for each element that any names.
    """
    tables, counts = {}, dict[str, int]()
    for link, source in zip(links, sources, strict=True):
        table = _entries(link.offset, source) if link.offset else np.zeros(source, np.int32)
        tables[link.name] = table
        counts[link.source] = max(counts.get(link.source, 0), len(table))
        counts[link.target] = max(counts.get(link.target, 0), int(table.max(initial=-1)) + 1)
    for link in links:
        if lacking := counts[link.source] - len(tables[link.name]):
            tables[link.name] = _padded(tables[link.name], 0, lacking)
    return tables


class Version:
    """A connectivity with the entries that it had at one time. Only its identity is compared."""

    def __init__(self, name: str, connectivity: Any) -> None:
        # It is kept alive, so that no other connectivity takes its `id`.
        self.connectivity = connectivity
        self.snapshot = _core.Snapshot(connectivity.ndarray, name)


# By the `id` of the connectivity. All programs share one snapshot, which then stays in the caches.
_latest = weakref.WeakValueDictionary[int, Version]()
_meshes = weakref.WeakValueDictionary[Hashable, Mesh]()
_lock = ProcessLock()

# A table, or the shape of one that only sparse fields have.
Source = Version | tuple[int, int]


def present_version(name: str, connectivity: Any) -> Version:
    version = _latest.get(id(connectivity))
    if version is None or not version.snapshot.matches(connectivity.ndarray):
        version = _latest[id(connectivity)] = Version(name, connectivity)
    return version


def mesh_for(
    links: Sequence[Link], sources: Sequence[Source], runtime: Runtime, colorize: bool
) -> Mesh:
    key = (frozenset(zip(links, sources, strict=True)), runtime, colorize)
    with _lock:
        mesh = _meshes.get(key)
        if mesh is None:
            given = [each.connectivity if isinstance(each, Version) else each for each in sources]
            mesh = Mesh(tables=arrays_of(links, given), runtime=runtime, colorize=colorize)
            _meshes[key] = mesh
        return mesh
