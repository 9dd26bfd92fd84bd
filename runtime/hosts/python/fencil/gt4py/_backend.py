"""A backend that compiles in the calling process, whatever GT4Py's settings are.

By default GT4Py compiles in processes that it spawns. Starting one takes longer than anything that
fencil does, and runs the top level of the user's script again.
"""

import functools
import re
import warnings
from typing import Any

from gt4py.next import backend as gt4py_backend
from gt4py.next.instrumentation import hooks
from gt4py.next.otf import toolchain, workflow

# Releases of GT4Py keep it in one module or the other.
WithArguments = getattr(workflow, "ConcreteArtifact", None) or toolchain.ConcreteArtifact


class Backend(gt4py_backend.Backend):  # type: ignore[misc]
    """GT4Py keeps a backend that has its own `compile` out of its worker processes."""

    def compile(self, program: Any, compile_time_args: Any) -> Any:
        return self.executor(self.transforms(WithArguments(program, compile_time_args)))


# A callback must show the hook's own signature, whichever that is in this release.
@functools.wraps(hooks.compile_variant_hook.definition)
def _expect_warning(*_: Any, backend: Any, **__: Any) -> None:
    """Silences GT4Py's remark that it uses no worker, for this backend alone.

    GT4Py calls this just before it warns. A filter that was added at import would be dropped by
    pytest, and overruled by any later `simplefilter("error")`.
    """
    if not isinstance(backend, Backend):
        return
    message = re.escape(f"Compiling '{backend.name}' in the calling thread")
    # Each change of the filters makes Python repeat the warnings that it shows only once.
    if not any(
        action == "ignore" and getattr(pattern, "pattern", None) == message
        for action, pattern, *_ in warnings.filters[:1]
    ):
        warnings.filterwarnings("ignore", message, UserWarning)


hooks.compile_variant_hook.register(_expect_warning, name=__name__)
