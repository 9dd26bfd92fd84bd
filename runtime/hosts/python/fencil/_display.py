"""What a notebook shows: pictures, texts and the progress of long runs."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fencil import _words

# In seconds: how long a run goes on before it shows its progress, and between two updates.
_PATIENCE = 0.5


class Text(str):
    """A string that a notebook shows as lines, and not in quotes."""

    __slots__ = ()

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))


class Picture:
    """A PNG image, which a notebook shows. `Field.plot` makes one."""

    def __init__(self, png: bytes) -> None:
        self.png = png

    def save(self, path: _words.Path) -> None:
        Path(path).write_bytes(self.png)

    def _repr_png_(self) -> bytes:
        return self.png

    def __repr__(self) -> str:
        return f"<fencil.Picture of {len(self.png)} bytes>"


def in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


def with_progress(run: Callable[[int], Any], steps: int) -> Any:
    """Calls `run` with batches of the steps, and returns its last result."""
    display = sys.modules["IPython.display"].display
    start, done, batch, line = time.monotonic(), 0, 1, None
    try:
        while True:
            results = run(batch)
            done += batch
            if done == steps:
                return results
            spent = time.monotonic() - start
            batch = min(steps - done, 8 * batch, 1 + int(_PATIENCE * done / max(spent, 1e-9)))
            if spent > _PATIENCE:
                line = line or display(Text(), display_id=True)
                left = spent / done * (steps - done)
                line.update(Text(f"step {done} of {steps}, {left:.0f} s left"))
    finally:
        if line:
            line.update(Text(f"{done} of {steps} steps in {time.monotonic() - start:.1f} s"))
