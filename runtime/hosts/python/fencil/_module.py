"""Loading a source text, and its fencils by name."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from fencil import _core, _warnings, _words
from fencil._calls import Function
from fencil._fields import Field, zeros
from fencil._mesh import Mesh
from fencil._runtime import Communicator, Runtime, choose


class Module:
    """The fencils of one source text, as `module.name` or `module["name"]`. `load` makes one."""

    def __init__(self, handle: _core.Module) -> None:
        self._handle = handle
        self._functions: dict[str, Function] = {}
        self._list_functions()

    def _list_functions(self) -> None:
        functions = {
            name: self._functions.get(name) or Function(self._handle, name)
            for name in self._handle.entries()
        }
        # As attributes they are found several times as fast as through __getattr__.
        for name, function in self._functions.items():
            if name not in functions and vars(self).get(name) is function:
                delattr(self, name)
        self._functions = functions
        for name, function in functions.items():
            if not hasattr(Module, name):
                vars(self).setdefault(name, function)

    def _lacks(self, name: str) -> str:
        return f"the module has no fencil `{name}`; it has: {', '.join(self) or 'none'}"

    def __getattr__(self, name: str) -> Function:
        raise AttributeError(self._lacks(name) if "_functions" in vars(self) else name)

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            raise KeyError(self._lacks(name))
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __repr__(self) -> str:
        return f"<fencil.Module with {', '.join(self) or 'no fencil'}>"

    def field(
        self,
        type: str,
        /,
        *,
        layout: _words.Layout | None = None,
        replicated: bool = False,
        **sizes: int,
    ) -> Field:
        """Zeros of a type such as "float64[Edge, K]", for any module on the same mesh.

        `sizes` has each axis that the mesh does not fix. `layout` is the axis with unit stride.
        With `replicated` every rank has all of it.
        """
        options = {"layout": layout, "replicated": replicated}
        return zeros(self._handle, type, sizes, options)

    def reload(self, source: str | None = None) -> bool:
        """Takes a new text, or reads the file and its imports again. Returns whether any changed.

        Functions and bound calls switch at their next run. If the text is wrong, or does not fit a
        bound call, this raises and everything stays as it was.
        """
        text = self._handle.runtime().together(
            lambda: None if source is None else _words.text(source, "the source")
        )
        changed = self._handle.reload(text)
        if changed:
            self._list_functions()
            _warnings.issue_new(self._handle)
        return changed


def _program(path_or_text: _words.Path | None, source: str | None) -> tuple[bytes, bool]:
    """Its bytes, and whether those are a path."""
    if source is not None and path_or_text is None:
        return _words.text(source, "the source"), False
    if source is not None or path_or_text is None:
        raise _core.UsageError("error: `load` takes either a path or a source")
    if isinstance(path_or_text, str) and any(sign in path_or_text for sign in ("{", "\n", '";')):
        return _words.text(path_or_text, "the source"), False
    return _words.path(path_or_text, "the program"), True


def load(
    path_or_text: _words.Path | None = None,
    /,
    mesh: Mesh | None = None,
    *,
    source: str | None = None,
    language: Literal["fen", "cpp"] | None = None,
    defines: Mapping[str, object] | None = None,
    include: _words.Path | Iterable[_words.Path] = (),
    runtime: Runtime | None = None,
    comm: Communicator | None = None,
) -> Module:
    """Reads and checks a program. Each fencil is compiled when it is first run.

    A string with a `{`, a line break or an import is source text, and any other is a path. An
    `os.PathLike` is always a path, and `source` always text.

    C++ is told by its file name or its `FENCIL`, unless `language` says. `defines` are its macros.
    Imports and headers are looked for beside the file, and then in the folders of `include`. For a
    text, the working directory counts as beside it.

    It uses `runtime`, or else the mesh's, or else a default one for `comm` or for this process.
    """
    if mesh is not None and not isinstance(mesh, Mesh):
        raise _core.UsageError("error: `mesh` is not a fencil.Mesh\nnote: pass fencil.Mesh(path)")
    core = choose(runtime, comm, mesh._runtime if mesh else None)._handle

    def options() -> list[bytes]:
        folders = [include] if isinstance(include, str | os.PathLike) else include
        words = _words.pairs({"language": language})
        words += [b"define=" + word for word in _words.pairs(defines or {})]
        return words + [b"include=" + _words.path(each, "an include folder") for each in folders]

    program = core.together(lambda: (*_program(path_or_text, source), options()))
    handle = _core.Module(core, mesh._handle if mesh else None, *program)
    _warnings.issue_new(handle)
    return Module(handle)
