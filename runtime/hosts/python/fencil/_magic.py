"""The cell magic `%%fencil`, which `%load_ext fencil` adds to IPython."""

import sys
from typing import Any

from fencil._core import Error
from fencil._module import load


def load_ipython_extension(shell: Any) -> None:
    def fencil(line: str, cell: str) -> None:
        """Defines each fencil of the cell as a Python function. A mesh may follow `%%fencil`."""
        mesh = shell.ev(line) if line.strip() else None
        try:
            # The line break stands for the cell's first line, so that errors have its numbers.
            module = load(source="\n" + cell, mesh=mesh)
        except Error as error:
            # IPython shows this kind of error without a traceback, which would only hide the cause.
            raise sys.modules["IPython.core.error"].UsageError(str(error)) from None
        shell.push({name: module[name] for name in module})

    shell.register_magic_function(fencil, "cell")
