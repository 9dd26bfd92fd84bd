"""A backend for `gt4py.next`.

from fencil.gt4py import backend
program.with_backend(backend)(...)
"""

import os
import pathlib
from typing import Any

try:
    import gt4py.next as _gt4py  # noqa: F401
except ModuleNotFoundError as _error:
    raise ModuleNotFoundError(
        f"fencil.gt4py needs GT4Py ({_error})\nnote: pip install 'fencil[gt4py]'", name=_error.name
    ) from None

from fencil import _words
from fencil._derivatives import Names as _Names
from fencil.gt4py._allocator import allocator as _allocator
from fencil.gt4py._backend import Backend as _Backend
from fencil.gt4py._derivatives import Product
from fencil.gt4py._derivatives import product as _product
from fencil.gt4py._program import TRANSFORMS as _TRANSFORMS
from fencil.gt4py._program import Executor as _Executor
from fencil.gt4py._program import Options as _Options
from fencil.gt4py._saving import save, source

__all__ = ["Product", "backend", "jvp", "make_backend", "save", "source", "vjp"]


def make_backend(
    *,
    threads: int | None = None,
    colorize: bool = True,
    strict: bool = False,
    check: bool = False,
    autotune: bool = False,
    layout: _words.Layout = "vertical",
    save_in: _words.Path | None = None,
) -> Any:
    """A `gt4py.next.backend.Backend`, with the options of `fencil run` that have these names.

    The `layout` is that of the fields which the backend allocates.
    With `save_in`, it also writes the text of each program that it compiles into that folder.
    """
    folder = None if save_in is None else pathlib.Path(os.fsdecode(save_in)).absolute()
    return _Backend(
        name="fencil",
        executor=_Executor(_Options(threads, colorize, strict, check, autotune), folder),
        allocator=_allocator(layout),
        transforms=_TRANSFORMS,
    )


backend = make_backend()


def vjp(program: Any, outputs: _Names, wrt: _Names, *, backend: Any = backend) -> Product:
    """The program, called with a weight for each output first. It returns the gradients."""
    return _product("vjp", program, outputs, wrt, backend)


def jvp(program: Any, outputs: _Names, wrt: _Names, *, backend: Any = backend) -> Product:
    """The program, called with a change of each input first. It returns the outputs' changes."""
    return _product("jvp", program, outputs, wrt, backend)
