"""Calling a fencil: once, or many times with the same arguments."""

import inspect
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from fencil import _core, _display, _signature, _warnings, _words, _xarray
from fencil._derivatives import Gradient, Jvp, Names, Vjp, listed
from fencil._fields import Field, picture

# By parameter, the labels that `fencil_call_label` takes.
_Labels: TypeAlias = dict[str, dict[str, str]]


class BoundCall:
    """A fencil with its arguments, which it keeps alive. `bind` and `initialize` make one."""

    __slots__ = ("__weakref__", "_appended", "_function", "_handle", "_labels", "_module")

    def __init__(self, function: "Function", handle: _core.BoundCall, labels: _Labels) -> None:
        self._function = function
        self._module = function._module
        self._handle = handle
        # The call learns them just before it writes a file, because each binding forgets them.
        self._labels = labels
        # How many steps had run at the last record of each history.
        self._appended: dict[str, int] = {}

    def __call__(self) -> Any:
        """Runs one step, and returns the scalar outputs as a `Function` does."""
        return self._handle.run(1)

    def run(self, steps: int = 1) -> Any:
        """Runs each step on the fields as the last one left them.

        Ctrl-C stops it between two steps, or between two rounds of a loop. A second Ctrl-C abandons
        a long step.
        """
        return self._handle.run_steps(steps)

    @property
    def _steps(self) -> int:
        return int(self._handle.statistic("steps"))

    def update(self, /, **arguments: object) -> None:
        """Replaces some arguments. If one is refused, all stay as they were."""
        labels: _Labels = {}
        self._handle.update(self._function._plain((), arguments, labels)[1])
        kept = {name: x for name, x in self._labels.items() if name.split("[")[0] not in arguments}
        self._labels = kept | labels

    def label(self, name: str, /, **attributes: str) -> None:
        """Gives a parameter the `units`, `long_name` or `standard_name` that files are to show."""
        self._handle.label(name, _words.pairs(attributes))
        self._labels[name] = self._labels.get(name, {}) | attributes

    def _state_labels(self) -> None:
        for name, labels in self._labels.items():
            self._handle.label(name, _words.pairs(labels))

    def field(self, name: str) -> Field:
        """The owned field that is bound to a parameter, and no copy of it."""
        self._state_labels()
        return Field(self._module, self._handle.field(name))

    def plot(
        self, name: str, /, *, vmin: float | None = None, vmax: float | None = None, **indices: int
    ) -> _display.Picture:
        """Draws a parameter as `Field.plot` does, even if the parameter is your own array."""
        picks = {**indices, "vmin": vmin, "vmax": vmax}
        return picture(self._module.runtime(), lambda file: self.save(**{name: file}), picks)

    def scalar(self, name: str) -> Any:
        """The value that a scalar parameter has now."""
        return self._handle.scalar(name)

    def compile(self, *, background: bool = False) -> None:
        """Compiles what the next run would. A failure in the background is raised by that run."""
        self._handle.compile(bool(background))

    @property
    def compiling(self) -> bool:
        """Whether a run would wait for a compilation in the background."""
        return self._handle.is_compiling()

    def statistic(self, name: str) -> float:
        """One of the figures of `fencil_call_statistic`, such as "compile_ms" or "disk_hits"."""
        return self._handle.statistic(name)

    def ir(self, after: str = "core") -> str:
        """The program after a pass, as `fencil ir --after` prints it."""
        return _display.Text(self._handle.print(after))

    def save(self, /, **files: _words.Path) -> None:
        """Writes parameters, each to "file.npy", "file.nc[:variable]" or "file.png[:K=3]"."""
        self._state_labels()
        self._handle.save(_words.pairs(files))

    def append(
        self,
        path: _words.Path,
        /,
        *names: str,
        time: str | float | None = None,
        time_units: str | None = None,
    ) -> None:
        """Adds a record of these parameters to the history in a netCDF file.

        `time` is a number or the name of a scalar. The default is a scalar output called `time`,
        or else a count of the steps that this call has run.
        """

        done = self._steps

        def words() -> tuple[list[bytes], list[bytes]]:
            if not names:
                raise _core.UsageError('error: name what to append, as in append(path, "u", "h")')
            steps = max(1, done - self._appended.get(os.fspath(path), 0))
            options = {"time": time, "time_units": time_units, "steps": steps}
            return _words.pairs(dict.fromkeys(names, path)), _words.pairs(options)

        self._state_labels()
        self._handle.append(*self._module.runtime().together(words))
        self._appended[os.fspath(path)] = done

    def __repr__(self) -> str:
        return f"<fencil.BoundCall of {self._function._name}>"

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(f"{self._function.__doc__}\nIt is bound, and has run {self._steps} steps.")


class Function:
    __doc__ = _signature.Help("One fencil of a `Module`. Threads may call it at the same time.")
    __slots__ = ("_frozen", "_handle", "_module", "_name", "_options")

    def __init__(
        self,
        module: _core.Module,
        name: str,
        options: Mapping[str, object] | None = None,
        frozen: tuple[str, ...] = (),
    ) -> None:
        self._module = module
        self._name = name
        self._options = dict(options or {})
        self._frozen = frozen
        self._handle = _core.Function(module, name, _words.pairs(self._options), frozen)

    def __call__(self, /, *positional: object, **keywords: object) -> Any:
        """Runs it once. Returns None, its one scalar output, or a tuple of all of them."""
        return self._handle.call(*self._plain(positional, keywords))

    def _plain(
        self,
        positional: tuple[object, ...],
        keywords: dict[str, object],
        labels: _Labels | None = None,
    ) -> tuple[tuple[object, ...], dict[str, object]]:
        """The same arguments, with a view in place of each DataArray. `labels` gets theirs."""
        if "xarray" not in sys.modules or not _xarray.has_labels((*positional, *keywords.values())):
            return positional, keywords
        arguments = _xarray.Arguments(self._handle, self._module.mesh(), labels)
        return self._module.runtime().together(
            lambda: (arguments.by_position(positional), arguments.by_name(keywords))
        )

    def bind(self, /, *positional: object, **keywords: object) -> BoundCall:
        """Takes the arguments of a call, for any number of runs."""
        labels: _Labels = {}
        handle = _core.BoundCall(self._handle, *self._plain(positional, keywords, labels))
        return BoundCall(self, handle, labels)

    def initialize(self, sizes: Mapping[str, int] | None = None, /, **values: object) -> BoundCall:
        """Binds every parameter, to new owned fields and scalars as `fencil run` makes them.

        A value is a number, an expression, "file.npy" or "file.nc:variable"; anything else is bound
        as by `bind`. A scalar output that is left out is zero, and so is a field that is written
        before it is read. Any other parameter that is left out is the mesh's variable of that name.
        `sizes` has each axis that neither the mesh nor a value fixes.
        """
        bound = self._start(None, sizes, values)
        _warnings.issue_new(self._module)
        return bound

    def restart(
        self, path: _words.Path, sizes: Mapping[str, int] | None = None, /, **values: object
    ) -> BoundCall:
        """As `initialize`, but each output takes the last record of its namesake in a netCDF file.

        So does an input that has no other value.
        """
        bound = self._start(path, sizes, values)
        _warnings.issue_new(self._module)
        return bound

    def _start(
        self,
        restart: _words.Path | None,
        sizes: Mapping[str, int] | None,
        values: Mapping[str, object],
    ) -> BoundCall:
        scalars = [name for name, axes, _, _ in self._handle.components() if not axes]
        numbers = {
            name: x
            for name, x in values.items()
            if isinstance(x, int | float) and name not in scalars
        }
        texts = {name: x for name, x in values.items() if isinstance(x, str | os.PathLike)}
        # An expression can use only what comes before it.
        made = numbers | texts

        def words() -> tuple[list[bytes], list[bytes], bytes]:
            if not isinstance(sizes, Mapping | None):
                raise _core.UsageError('error: `sizes` is not a mapping, such as {"K": 80}')
            file = b"" if restart is None else _words.path(restart, "the file to restart from")
            return _words.pairs(made), _words.pairs(sizes or {}), file

        labels: _Labels = {}
        given = {name: x for name, x in values.items() if name not in made}
        _, others = self._plain((), given, labels)
        handle = _core.BoundCall(self._handle, others, *self._module.runtime().together(words))
        return BoundCall(self, handle, labels)

    def with_options(
        self,
        *,
        strict: bool | None = None,
        interpret: bool | None = None,
        check: bool | None = None,
        autotune: bool | None = None,
        layout: _words.Layout | None = None,
        partial: bool | None = None,
        frozen: str | Iterable[str] | None = None,
    ) -> "Function":
        """The same fencil with these flags of `fencil run` changed.

        The scalars named in `frozen` are constants in the code, so each new value compiles.
        With `partial`, an array may hold any range of the elements of its location.
        """
        given = {
            "strict": strict,
            "interpret": interpret,
            "check": check,
            "autotune": autotune,
            "layout": layout,
            "partial": partial,
        }
        options = self._options | {name: x for name, x in given.items() if x is not None}
        names = self._frozen if frozen is None else [frozen] if isinstance(frozen, str) else frozen
        return Function(self._module, self._name, options, tuple(names))

    def _derived(self, wrt: Names, **options: object) -> "Function":
        options |= {"wrt": listed(wrt)}
        return Function(self._module, self._name, self._options | options, self._frozen)

    def gradient(
        self, output: str, wrt: Names, *, steps: int = 1, checkpoint_bytes: int | None = None
    ) -> Gradient:
        """The gradient of a scalar output with respect to the first values of some parameters.

        It goes through `steps` runs of the fencil. `checkpoint_bytes` limits the memory for the
        states of each loop.
        """
        limits = {"steps": steps, "checkpoint_bytes": checkpoint_bytes}
        return Gradient(self._derived(wrt, gradient=output, **limits))

    def vjp(
        self, outputs: Names, wrt: Names, *, steps: int = 1, checkpoint_bytes: int | None = None
    ) -> Vjp:
        """As `gradient`, for a weighted sum of any outputs: a vector-Jacobian product."""
        limits = {"steps": steps, "checkpoint_bytes": checkpoint_bytes}
        return Vjp(self._derived(wrt, vjp=listed(outputs), **limits))

    def jvp(self, outputs: Names, wrt: Names, *, steps: int = 1) -> Jvp:
        """How outputs change with a change of some parameters: a Jacobian-vector product."""
        return Jvp(self._derived(wrt, jvp=listed(outputs), steps=steps))

    @property
    def parameters(self) -> tuple[str, ...]:
        """Their names, in the declared order."""
        return tuple(self._handle.parameters())

    @property
    def __signature__(self) -> inspect.Signature:
        return _signature.signature_of(self._handle)

    def __repr__(self) -> str:
        return f"<fencil.Function {self._name}>"

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(self.__doc__)
