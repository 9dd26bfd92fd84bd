"""Where the time has gone."""

import html
import json
from typing import Any, Literal, TypeAlias

from fencil import _core, _words
from fencil._display import Text

Format: TypeAlias = Literal["text", "json", "html", "trace"]


class Profile:
    """What `fencil profile` reports. `Runtime.profile` makes one, and `str` gives the report."""

    def __init__(self, handle: _core.Profile) -> None:
        self._handle = handle

    @staticmethod
    def load(*paths: _words.Path) -> "Profile":
        """From a saved file, or from those of the ranks of one run."""
        return Profile(_core.Profile([_words.path(path, "a profile") for path in paths]))

    @property
    def data(self) -> dict[str, Any]:
        """Its JSON, parsed."""
        data: dict[str, Any] = json.loads(self.render("json"))
        return data

    def render(self, format: Format = "text") -> str:
        return Text(self._handle.render(format))

    def save(self, path: _words.Path, format: Format | None = None) -> None:
        """By default, ".trace.json", ".json" and ".html" say which format it is."""
        self._handle.save(_words.path(path, "`path`"), format or "")

    def changes_since(self, before: "Profile") -> str:
        return Text(self._handle.changes_since(before._handle))

    def __str__(self) -> str:
        return self.render()

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        # A frame keeps the page's styles apart from the notebook's.
        page = html.escape(self.render("html"))
        frame = f'<iframe sandbox width="100%" height="600" srcdoc="{page}"></iframe>'
        return {"text/plain": self.render(), "text/html": frame}
