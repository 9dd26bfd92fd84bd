"""What a notebook shows: pictures, texts and the progress of long runs."""

import sys
import time
from pathlib import Path
from typing import Any

from fencil import _core, _words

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


class Progress:
    """Keeps one line of a notebook up to date during a long run. Elsewhere it does nothing."""

    def __init__(self) -> None:
        self._line: Any = None
        self._start: float | None = None
        self._due = 0.0

    def __call__(self, state: str, share: float) -> None:
        now = time.monotonic()
        if self._start is None:
            self._start, self._due = now, now + _PATIENCE
        spent = now - self._start
        if state in ("done", "stopped"):
            line, self._line, self._start = self._line, None, None
            if line:
                line.update(Text(f"{state} after {spent:.1f} s"))
        elif now >= self._due and _in_notebook():
            self._due = now + _PATIENCE
            self._line = self._line or sys.modules["IPython.display"].display(
                Text(), display_id=True
            )
            self._line.update(Text(_words_for(state, share, spent)))


def _words_for(state: str, share: float, spent: float) -> str:
    if state == "finishing":
        return "finishing this step; interrupt again to abandon it"
    if share == 0:
        return f"running for {spent:.0f} s"
    return f"{int(100 * share)}% done, about {spent / share * (1 - share):.0f} s left"


def _in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


_core.set_progress_hook(Progress())
