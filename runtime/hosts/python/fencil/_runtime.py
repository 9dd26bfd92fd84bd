"""Threads, ranks and caches."""

from typing import Literal, Protocol

from fencil import _core, _words
from fencil._locks import ProcessLock
from fencil._profile import Profile


class Communicator(Protocol):
    """What is used of an `mpi4py.MPI.Comm`."""

    def py2f(self) -> int: ...


def _fortran_handle(comm: Communicator) -> int:
    if not hasattr(comm, "py2f"):
        raise _core.UsageError(
            f"error: `comm` is of type {type(comm).__name__}, and not an mpi4py communicator"
        )
    return comm.py2f()


class Runtime:
    """The threads, ranks and caches that its meshes and modules share.

    `threads` is an upper limit. With `comm` it works on a duplicate of that communicator. With
    `mpi` it works on all the ranks that a launcher has started, if any, and needs no mpi4py.
    `distribute` and `partition` say how owned fields are divided. `cache` is the folder of
    compiled code, or False for none, and `cache_bytes` limits its size. With `profile` it measures
    every call, and with `symbols` it tells perf and gdb of compiled code.
    """

    # The library's remedies in the words of this package. fencil.h lists the kinds.
    _wording: tuple[str, ...] = (
        'give-mesh=give a mesh, as in fencil.load(path, fencil.Mesh("icosahedral:R2B4"))',
        'give-size=give {"{0}": N} as the first argument of `initialize`, or {0}=N to `field`',
        "give-mesh-or-size=give a mesh to `load`, "
        'or {"{0}": N} as the first argument of `initialize`',
        'choose-size=if both are right, give {"{0}": N} as the first argument of `initialize`',
        'give-table=give it to the mesh, as in fencil.Mesh(tables={"{0}": array})',
        'replace-table=or give the mesh another, as in fencil.Mesh(path, tables={"{0}": array})',
        "give-include-folder=give the folder of a header of your own to `load`, as include=FOLDER",
        "give-import-folder=give its folder to `load`, as include=FOLDER",
        "enable-profile=create it as fencil.Runtime(profile=True)",
        'use-horizontal-layout=Fields with layout="horizontal" would save that.',
        "try-tuning=Try `with_options(autotune=True)`, and fields with the other `layout`.",
    )

    def __init__(
        self,
        *,
        threads: int | None = None,
        comm: Communicator | None = None,
        mpi: bool | None = None,
        cache: _words.Path | Literal[False] | None = None,
        cache_bytes: int | None = None,
        distribute: Literal["large", "always", "never"] | None = None,
        partition: Literal["slabs", "blocks"] | None = None,
        profile: bool | None = None,
        symbols: bool | None = None,
    ) -> None:
        if cache is not None and cache is not False:
            _words.path(cache, "`cache`")
        options = {
            "threads": threads,
            "mpi": mpi,
            "cache": "off" if cache is False else cache,
            "cache_bytes": cache_bytes,
            "distribute": distribute,
            "partition": partition,
            "profile": profile,
            "symbols": symbols,
        }
        self._comm = comm
        handle = None if comm is None else _fortran_handle(comm)
        remedies = [b"remedy=" + each.encode() for each in self._wording]
        self._handle = _core.Runtime(handle, _words.pairs(options) + remedies)

    @property
    def threads(self) -> int:
        return self._handle.threads()

    @property
    def rank(self) -> int:
        return self._handle.rank()

    @property
    def ranks(self) -> int:
        return self._handle.ranks()

    def __repr__(self) -> str:
        return f"<fencil.Runtime with {self.threads} threads, rank {self.rank} of {self.ranks}>"

    def cache_problem(self) -> str | None:
        """Why this process cannot keep compiled code on disk, or None if it can."""
        return self._handle.cache_problem() or None

    def profile(self, *, clear: bool = False) -> Profile:
        """Of all its calls, on all ranks. With `clear`, counting starts again."""
        return Profile(self._handle.profile(bool(clear)))

    def finalize(self) -> None:
        """Frees its communicator, and ends MPI if it started it. Nothing collective works then."""
        self._handle.finalize()


# By the identity of a communicator, which its runtime keeps alive. None is ever dropped: ranks
# would drop theirs at different times, and then disagree on whether to make another.
_defaults: dict[int, Runtime] = {}
_defaults_lock = ProcessLock()


def choose(
    runtime: Runtime | None, comm: Communicator | None, of_mesh: Runtime | None = None
) -> Runtime:
    """The runtime that the arguments of `load` or `Mesh` stand for."""
    if runtime is not None and not isinstance(runtime, Runtime):
        raise _core.UsageError("error: `runtime` is not a fencil.Runtime")
    if runtime and of_mesh and runtime is not of_mesh:
        raise _core.UsageError(
            "error: the mesh belongs to another runtime\nnote: give `runtime` to the mesh"
        )
    if chosen := runtime or of_mesh:
        if comm is not None and comm != chosen._comm:
            owner = "mesh" if of_mesh else "runtime"
            raise _core.UsageError(
                f"error: the {owner} was not made with this communicator\n"
                f"note: give `comm` to the {owner}"
            )
        return chosen
    with _defaults_lock:
        if id(comm) not in _defaults:
            _defaults[id(comm)] = Runtime(comm=comm)
        return _defaults[id(comm)]
