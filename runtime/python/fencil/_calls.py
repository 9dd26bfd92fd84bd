"""Calling a fencil: once, or many times with the same arguments."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any

from fencil import _core, _words


class BoundCall:
    """A fencil with its arguments, which it keeps alive. `Function.bind` makes one."""

    __slots__ = ("__weakref__", "_handle")

    def __init__(self, handle: _core.BoundCall) -> None:
        self._handle = handle

    def __call__(self) -> Any:
        """Runs one step, and returns the scalar outputs as a `Function` does."""
        return self._handle.run(1)

    def run(self, steps: int = 1) -> Any:
        """Runs each step on the fields as the last one left them. Ctrl-C stops it between two."""
        if not 0 <= operator.index(steps) < 1 << 63:
            raise _core.UsageError(f"error: {steps} is not a number of steps")
        return self._handle.run(steps)

    def update(self, /, **arguments: object) -> None:
        """Replaces some arguments. If one is refused, all stay as they were."""
        self._handle.update(arguments)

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
        return self._handle.print(after)

    def save(self, /, **files: _words.Path) -> None:
        """Writes parameters, each to "file.npy", "file.nc[:variable]" or "file.png[:K=3]"."""
        self._handle.save(_words.pairs(files))


class Function:
    """One fencil of a `Module`. Threads may call it at the same time."""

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
        return self._handle.call(positional, keywords)

    def bind(self, /, *positional: object, **keywords: object) -> BoundCall:
        """Takes the arguments of a call, for any number of runs."""
        return BoundCall(_core.BoundCall(self._handle, positional, keywords))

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

    @property
    def parameters(self) -> tuple[str, ...]:
        """Their names, in the declared order."""
        return tuple(self._handle.parameters())

    def __repr__(self) -> str:
        return f"<fencil.Function {self._name}>"
