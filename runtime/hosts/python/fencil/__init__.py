"""Loads stencil programs, compiles them in milliseconds, and runs them on your arrays in place.

fencil.load("hdiff.fen").hdiff(u=u, coeff=c, out=out)
"""

from fencil import _core
from fencil._calls import BoundCall, Function
from fencil._core import Error, Interrupted, UsageError
from fencil._derivatives import Gradient, Jvp, Vjp
from fencil._display import Picture
from fencil._fields import Field, View
from fencil._magic import load_ipython_extension
from fencil._mesh import Mesh
from fencil._module import Module, load
from fencil._profile import Profile
from fencil._runtime import Runtime
from fencil._warnings import ProgramWarning

__version__: str = _core.version()
__all__ = [
    "BoundCall",
    "Error",
    "Field",
    "Function",
    "Gradient",
    "Interrupted",
    "Jvp",
    "Mesh",
    "Module",
    "Picture",
    "Profile",
    "ProgramWarning",
    "Runtime",
    "UsageError",
    "View",
    "Vjp",
    "load",
    "load_ipython_extension",
]
