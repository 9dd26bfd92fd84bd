"""xarray's objects as arguments and as meshes. Nothing here imports xarray before its user has."""

import sys
from collections.abc import Mapping
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from fencil import _core

_LOCATIONS = ("Cell", "Edge", "Vertex")
_DESCRIPTIVE = ("units", "long_name", "standard_name")
# The usual arguments. Asking each whether it is a DataArray would take longer than a small call.
_PLAIN = frozenset({np.ndarray, float, int, bool})


def _is(value: object, package: str, kind: str) -> TypeGuard[Any]:
    return isinstance(value, getattr(sys.modules.get(package), kind, ()))


def has_labels(values: tuple[object, ...]) -> bool:
    """Whether a DataArray is among the values, or in a tuple among them."""
    kind = getattr(sys.modules.get("xarray"), "DataArray", None)
    if kind is None or _PLAIN.issuperset(map(type, values)):
        return False
    return any(isinstance(x, kind) or (isinstance(x, tuple) and has_labels(x)) for x in values)


def _as_ugrid(grid: Any) -> Any:
    """UXarray's own conversion keeps attributes of the grid's file that are no longer true."""
    topology = {"cf_role": "mesh_topology", "topology_dimension": 2}
    topology["node_coordinates"] = "node_lon node_lat"
    variables: dict[str, object] = {
        "node_lon": ("n_node", grid.node_lon.values, {"units": "degrees_east"}),
        "node_lat": ("n_node", grid.node_lat.values, {"units": "degrees_north"}),
    }
    for source in ("face", "edge"):
        name = f"{source}_node_connectivity"
        table = np.maximum(getattr(grid, name).values, -1).astype(np.int32)
        variables[name] = ((f"n_{source}", f"{source}_corner"), table, {"_FillValue": -1})
        topology[name] = name
    return sys.modules["xarray"].Dataset(variables | {"mesh": ((), 0, topology)})


def as_dataset(source: object) -> Any:
    """The Dataset that describes a mesh, or None if the source is none of xarray's or UXarray's."""
    if _is(source, "uxarray", "Grid"):
        return _as_ugrid(source)
    return source if _is(source, "xarray", "Dataset") else None


def _texts(attributes: Mapping[str, object], keys: tuple[str, ...], prefix: str) -> dict[str, str]:
    return {prefix + key: x for key in keys if isinstance(x := attributes.get(key), str) and x}


def _labels_of(array: Any, places: Mapping[str, int]) -> dict[str, str]:
    """Its attributes, dimensions and coordinates, as `fencil_call_label` takes them."""
    labels = _texts(array.attrs, _DESCRIPTIVE, "")
    for axis, place in places.items():
        if axis in _LOCATIONS:
            continue
        labels[f"{axis}:name"] = str(array.dims[place])
        points = array.coords.variables.get(array.dims[place])
        if points is not None and points.dtype.kind in "iuf" and points.size > 0:
            labels[f"{axis}:values"] = " ".join(map(repr, points.values.tolist()))
            labels |= _texts(points.attrs, (*_DESCRIPTIVE, "axis", "positive"), f"{axis}:")
    return labels


class Arguments:
    """Turns the DataArrays of one call into views with the axes of their parameters."""

    def __init__(
        self,
        function: _core.Function,
        mesh: _core.Mesh | None,
        labels: dict[str, dict[str, str]] | None = None,
    ) -> None:
        """`labels` gets, for each parameter, what files are to say of its DataArray."""
        self._function, self._mesh, self._labels = function, mesh, labels
        self._declared = {name: (axes, out) for name, axes, _, out in function.components()}
        # For each axis, the coordinates that arguments have along it, with those arguments' names.
        self._coordinates: dict[str, list[tuple[str, Any]]] = {}

    def by_position(self, values: tuple[object, ...]) -> tuple[object, ...]:
        named = zip(self._function.parameters(), values, strict=False)
        known = tuple(self._plain(name, value) for name, value in named)
        return known + values[len(known) :]

    def by_name(self, values: Mapping[str, object]) -> dict[str, object]:
        return {name: self._plain(name, value) for name, value in values.items()}

    def _plain(self, name: str, value: object) -> object:
        if isinstance(value, tuple):
            return tuple(self._plain(f"{name}[{n}]", each) for n, each in enumerate(value))
        if not _is(value, "xarray", "DataArray") or name not in self._declared:
            return value
        joined, is_output = self._declared[name]
        axes = joined.split(",") if joined else []
        if is_output and not value._in_memory:
            raise _core.Error(
                f"error: `{name}` is not in memory, so what fencil writes would be lost\n"
                "note: call `.load()` on its Dataset first"
            )
        places = self._match(name, axes, value)
        for axis, place in zip(axes, places, strict=True):
            if axis in _LOCATIONS:
                self._check_elements(name, value, value.dims[place])
            elif value.dims[place] in value.coords:
                self._check_points(name, axis, value[value.dims[place]])
        if self._labels is not None:
            self._labels[name] = _labels_of(value, dict(zip(axes, places, strict=True)))
        spare = [place for place in range(value.ndim) if place not in places]
        return value.values.transpose(places + spare)[(..., *[0] * len(spare))]

    def _match(self, name: str, axes: list[str], array: Any) -> list[int]:
        dimensions = [f"{dimension}={extent}".encode() for dimension, extent in array.sizes.items()]
        attributes = []
        for place, dimension in enumerate(array.dims):
            coordinate = array.coords.variables.get(dimension)
            said = dict(coordinate.attrs) if coordinate is not None else {}
            if coordinate is not None and coordinate.dtype.kind == "M":
                said["axis"] = "T"
            attributes += [
                f"{place}:{key}={text}".encode()
                for key, text in said.items()
                if isinstance(text, str) and text
            ]
        places = self._function.match_dimensions(name, dimensions, attributes)[: len(axes)]
        spare = [n for n in range(array.ndim) if n not in places and array.shape[n] != 1]
        if spare or -1 in places:
            found = ", ".join(f"{dimension}: {extent}" for dimension, extent in array.sizes.items())
            raise _core.Error(
                f"error: `{name}` has the axes [{', '.join(axes)}], but its DataArray has the "
                f"dimensions ({found})\nnote: `rename` each dimension to its axis, and `isel` one "
                "index of any other"
            )
        return places

    def _check_points(self, name: str, axis: str, own: Any) -> None:
        for other_name, other in self._coordinates.setdefault(axis, []):
            # Coordinates of two names may be staggered, but not the same points in another order.
            should_agree = own.name == other.name or _same(np.sort(own), np.sort(other))
            if should_agree and not _same(own.values, other.values):
                raise _core.Error(
                    f"error: `{other_name}` and `{name}` have different coordinates along {axis}\n"
                    "note: put both on the same points, as with `reindex_like`; or pass `.values`"
                )
        self._coordinates[axis].append((name, own))

    def _check_elements(self, name: str, array: Any, dimension: str) -> None:
        for key, coordinate in array.coords.items():
            if coordinate.dims == (dimension,) and not self._follows_mesh(key, coordinate):
                raise _core.Error(
                    f"error: by its coordinate `{key}`, `{name}` is not in the order of the mesh\n"
                    "note: sort it as the mesh is; or pass `.values` to take it by position"
                )

    def _follows_mesh(self, key: str, coordinate: Any) -> bool:
        values = coordinate.values
        if coordinate.dims == (key,) and values.dtype.kind in "iu":
            return bool((values[1:] > values[:-1]).all())
        try:
            own = self._mesh.variable(key) if self._mesh else None
        except _core.Error:
            return True
        if own is None or values.dtype.kind not in "iuf":
            return True
        return _same(values, own) or _same(values, np.degrees(own))


def _same(a: NDArray[Any], b: NDArray[Any]) -> bool:
    """Floats may differ by a millionth of the largest, as in files."""
    if a.shape != b.shape or not {a.dtype.kind, b.dtype.kind} <= set("iuf"):
        return np.array_equal(a, b)
    margin = 1e-6 * np.nanmax(np.abs(a), initial=0)
    return np.allclose(a, b, rtol=0, atol=margin, equal_nan=True)
