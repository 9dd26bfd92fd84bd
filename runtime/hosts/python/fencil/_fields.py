"""What a field parameter takes besides a plain array."""

import base64
import html
import importlib
import numbers
import operator
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fencil import _core, _words, _xarray
from fencil._display import Picture


def _scratch_folder(runtime: _core.Runtime) -> tempfile.TemporaryDirectory[str]:
    if runtime.ranks() > 1:
        raise _core.UsageError("error: this needs one process\nnote: on ranks, use `save`")
    return tempfile.TemporaryDirectory()


def picture(
    runtime: _core.Runtime, save: Callable[[str], None], picks: Mapping[str, object]
) -> Picture:
    """What `save` draws, with the indices and the limits of the colors in `picks`."""
    for key, value in picks.items():
        kind = numbers.Real | None if key in ("vmin", "vmax") else numbers.Integral
        if not isinstance(value, kind):
            raise _core.UsageError(
                f"error: `{key}={value!r}` is neither an index nor a limit of the colors\n"
                "note: a plot takes those as in plot(K=3, vmin=0, vmax=1)"
            )
    words = b",".join(_words.pairs(picks)).decode()
    with _scratch_folder(runtime) as folder:
        save(f"{folder}/field.png:{words}".removesuffix(":"))
        return Picture(Path(folder, "field.png").read_bytes())


class View(_core.View):
    """An array, used in place, with what its shape and strides cannot say.

    `origin` is the index of its first element along each axis.

    `halo` makes it this rank's part of a Cartesian field. For each axis it has the number of layers
    that other ranks own: one for both ends, or a pair.

    `blocked` is the number of elements of a location that is stored in blocks, as in ICON's
    (nproma, nlev, nblks). The array's last axis then counts the blocks.
    """

    __slots__ = ("_array", "_place")

    def __init__(
        self,
        array: object,
        *,
        origin: Sequence[int] = (),
        halo: Sequence[int | tuple[int, int]] = (),
        blocked: int | None = None,
    ) -> None:
        try:
            ends = [each if isinstance(each, Sequence) else (each, each) for each in halo]
            super().__init__(
                array,
                [operator.index(first) for first in origin],
                [operator.index(before) for before, _ in ends],
                [operator.index(after) for _, after in ends],
                None if blocked is None else operator.index(blocked),
            )
        except (TypeError, ValueError):
            raise _core.UsageError(
                "error: a view takes an array, an integer for `blocked`, and for each axis an "
                "integer in `origin` and an integer or a pair in `halo`"
            ) from None
        self._array = array
        self._place: dict[str, Any] = {"origin": origin, "halo": halo, "blocked": blocked}

    def _with(self, array: object) -> "View":
        return View(array, **self._place)


class Field(_core.Field):
    """A field that fencil owns: in the layout that runs fastest, and divided among the ranks.

    `Module.field`, `Mesh.field` and `Function.initialize` make them.
    """

    __slots__ = ("_mesh", "_runtime")

    def __init__(self, module: _core.Module, handle: _core.Field) -> None:
        self._runtime, self._mesh = module.runtime(), module.mesh()
        super().__init__(handle)

    @property
    def axes(self) -> tuple[str, ...]:
        return tuple(filter(None, self._axes().split(",")))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._shape())

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._dtype())

    def copy_from(self, array: object) -> None:
        """Takes the values of an array of its type and shape, numbered as the mesh is.

        The dimensions of a DataArray are matched by name, as in a call.
        """
        if _xarray.has_labels((array,)):
            text = f"fencil f(values: {self.dtype}[{', '.join(self.axes)}]) {{}}"
            module = _core.Module(self._runtime, self._mesh, text.encode(), False, [])
            arguments = _xarray.Arguments(_core.Function(module, "f", [], ()), self._mesh)
            array = self._runtime.together(lambda: arguments.by_name({"values": array})["values"])
        self._copy_from(self._runtime, self._mesh, array)

    def copy_to(self, array: object) -> None:
        """Writes its values into an array of its type and shape."""
        self._copy_to(self._runtime, self._mesh, array)

    def to_numpy(self) -> NDArray[Any]:
        """A copy of its values."""
        array = self._runtime.together(lambda: np.empty(self.shape, self.dtype))
        self.copy_to(array)
        return array

    def to_xarray(self) -> Any:
        """A copy as a DataArray, with the names, coordinates and units that a file would get."""
        with _scratch_folder(self._runtime) as folder:
            self.save(Path(folder, "field.nc"))
            xarray = importlib.import_module("xarray")
            dataset = xarray.load_dataset(Path(folder, "field.nc"), decode_coords="all")
        (array,) = dataset.data_vars.values()
        return array

    def save(self, file: _words.Path) -> None:
        """Writes it to "file.npy", "file.nc[:variable]" or "file.png[:K=3]"."""
        self._save(self._runtime.together(lambda: _words.path(file, "the file")))

    def plot(
        self, *, vmin: float | None = None, vmax: float | None = None, **indices: int
    ) -> Picture:
        """A map, a plane or a curve, as in `plot(K=3)`. `vmin` and `vmax` limit the colors."""
        return picture(self._runtime, self.save, {**indices, "vmin": vmin, "vmax": vmax})

    def __getitem__(self, key: Any) -> Any:
        """Copies the values that NumPy's index selects."""
        return self.to_numpy()[key].copy()

    def __setitem__(self, key: Any, values: Any) -> None:
        array = self.to_numpy()
        array[key] = values
        self.copy_from(array)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_numpy())

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """A notebook shows the range of its values, and a picture."""
        if self._runtime.ranks() > 1 or not self.shape or 0 in self.shape:
            return {"text/plain": repr(self)}
        values = self.to_numpy()
        least, most = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        text = f"{self!r} from {least:.6g} to {most:.6g}, with {np.isnan(values).sum()} NaNs"
        png = base64.b64encode(self.plot().png).decode()
        picture = f'<img alt="A picture of the field" src="data:image/png;base64,{png}">'
        return {"text/plain": text, "text/html": f"<pre>{html.escape(text)}</pre>{picture}"}

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an owned field cannot be an array without a copy")
        return np.asarray(self.to_numpy(), dtype)

    def __repr__(self) -> str:
        axes = ", ".join(f"{axis}={n}" for axis, n in zip(self.axes, self.shape, strict=True))
        return f"<fencil.Field {self.dtype}[{axes}]>"


def zeros(
    module: _core.Module, type: str, sizes: Mapping[str, int], options: Mapping[str, object]
) -> Field:
    words = module.runtime().together(
        lambda: (_words.text(type, "the type"), _words.pairs(sizes), _words.pairs(options))
    )
    return Field(module, module.field(*words))
