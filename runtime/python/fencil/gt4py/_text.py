"""Generated source text that remembers which line of Python each part of it came from."""

import bisect
import linecache
import re
from dataclasses import dataclass
from typing import NamedTuple


class Origin(NamedTuple):
    """A place in the user's Python. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    # Just past the end, if that is on the same line.
    end_column: int | None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """The line with a mark under it, or nothing if the file is gone."""
        line = linecache.getline(self.file, self.line).rstrip().replace("\t", " ")
        width = (self.end_column or len(line) + 1) - self.column
        return f"\n{line}\n{' ' * (self.column - 1)}^{'~' * (width - 1)}" if line else ""


def message(origin: Origin | None, cause: str, remedy: str = "") -> str:
    """In the form of fencil's own."""
    text = f"{origin}: error: {cause}{origin.excerpt()}" if origin else f"error: {cause}"
    return f"{text}\nnote: {remedy}" if remedy else text


@dataclass(frozen=True)
class Text:
    source: str
    # From each of these offsets on, the source comes from the origin with the same index.
    offsets: tuple[int, ...]
    origins: tuple[Origin | None, ...]

    def _origin(self, line: str, column: str) -> Origin | None:
        before = self.source.split("\n")[: int(line) - 1]
        offset = sum(map(len, before)) + len(before) + int(column) - 1
        return self.origins[bisect.bisect_right(self.offsets, offset) - 1]

    def relocated(self, error: str) -> str:
        """An error about the source, as one about the Python."""
        place = r"<\w+>:(\d+):(\d+)"
        head = re.match(rf"{place}: error: (.*)\n.*\n *\^~*", error)
        if head and (origin := self._origin(head[1], head[2])):
            error = message(origin, head[3]) + error[head.end() :]
        return re.sub(place, lambda at: str(self._origin(at[1], at[2]) or at[0]), error)


class Builder:
    def __init__(self) -> None:
        self.origin: Origin | None = None
        self._parts: list[str] = []
        self._length = 0
        self._offsets = [0]
        self._origins: list[Origin | None] = [None]

    def add(self, part: str) -> None:
        if self.origin is not self._origins[-1]:
            self._offsets.append(self._length)
            self._origins.append(self.origin)
        self._parts.append(part)
        self._length += len(part)

    def finish(self, heading: str) -> Text:
        offsets = (0, *(len(heading) + offset for offset in self._offsets))
        return Text(heading + "".join(self._parts), offsets, (None, *self._origins))
