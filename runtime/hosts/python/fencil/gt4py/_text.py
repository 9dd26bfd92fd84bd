"""Generated source text that remembers which line of Python each part of it came from."""

import ast
import itertools
import linecache
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from fencil import _core, _words
from fencil._mesh import Mesh
from fencil._module import Module
from fencil._runtime import Runtime


class Origin(NamedTuple):
    """A place in the user's Python. Lines and columns count from 1, and columns count bytes."""

    file: str
    line: int
    column: int
    end_line: int
    # Just past the end. None stands for the end of the line.
    end_column: int | None

    def contains(self, other: "Origin") -> bool:
        start = (other.line, other.column)
        return self.file == other.file and (
            (self.line, self.column) <= start < (self.end_line, self.end_column or 0)
        )


class Untranslatable(Exception):
    """The cause of an error. The writer knows where in the user's Python it is."""


class _PythonFile:
    """The text that Python's tracebacks would show, which is there for a notebook's cell too."""

    def __init__(self, name: str, last_line: int) -> None:
        self.lines = [line.encode(errors="replace") for line in linecache.getlines(name)]
        # If the file is gone, blank lines still give each origin its line.
        self.lines += [b"\n"] * (last_line - len(self.lines))
        self._starts = [0, *itertools.accumulate(map(len, self.lines))]

    def _offset(self, line: int, column: int | None) -> int:
        length = len(self.lines[line - 1].rstrip())
        return self._starts[line - 1] + (length if column is None else min(column - 1, length))

    def bytes_of(self, origin: Origin) -> tuple[int, int]:
        begin = self._offset(origin.line, origin.column)
        return begin, max(begin, self._offset(origin.end_line, origin.end_column))


def calls_in(program: Origin | None) -> list[Origin]:
    """The statements of a program's definition. GT4Py gives a place only to their arguments."""
    if program is None:
        return []
    text = "".join(linecache.getlines(program.file)[program.line - 1 : program.end_line])
    try:
        # The first line lets an indented definition parse with its own columns.
        tree = ast.parse(("if 1:\n" if text[:1].isspace() else "\n") + text)
    except (SyntaxError, ValueError):
        return []
    ast.increment_lineno(tree, program.line - 2)
    return [
        Origin(program.file, s.lineno, s.col_offset + 1, s.end_lineno, s.end_col_offset + 1)
        for s in ast.walk(tree)
        if isinstance(s, ast.Expr) and s.end_lineno and s.end_col_offset
    ]


def error_at(origin: Origin | None, cause: str) -> _core.Error:
    """An error in the form of the library's own."""
    if origin is None:
        return _core.Error(f"error: {cause}")
    line = linecache.getline(origin.file, origin.line).rstrip().replace("\t", " ")
    end = origin.end_column if origin.end_line == origin.line else None
    width = (end or len(line) + 1) - origin.column
    excerpt = f"\n{line}\n{' ' * (origin.column - 1)}^{'~' * (width - 1)}" if line else ""
    return _core.Error(f"{origin.file}:{origin.line}:{origin.column}: error: {cause}{excerpt}")


@dataclass(frozen=True)
class Text:
    # It is ASCII, so an offset counts both characters and bytes.
    source: str
    # From each of these offsets on, the source comes from the origin with the same index.
    offsets: tuple[int, ...]
    origins: tuple[Origin | None, ...]

    def load(self, runtime: Runtime, mesh: Mesh | None, names: Mapping[str, str]) -> Module:
        """`names` has Python's name of each parameter, by its name in the source."""
        distinct = {origin for origin in self.origins if origin}
        last_lines: dict[str, int] = {}
        for origin in distinct:
            last_lines[origin.file] = max(last_lines.get(origin.file, 0), origin.end_line)
        files = {name: _PythonFile(name, last) for name, last in last_lines.items()}
        numbers = {name: n for n, name in enumerate(files)}
        spans = {each: (numbers[each.file], *files[each.file].bytes_of(each)) for each in distinct}
        handle = _core.Module(
            runtime._handle,
            mesh._handle if mesh else None,
            self.source.encode(),
            [(os.fsencode(name), b"".join(file.lines)) for name, file in files.items()],
            [
                (offset, *(spans[origin] if origin else (-1, 0, 0)))
                for offset, origin in zip(self.offsets, self.origins, strict=True)
            ],
            _words.pairs(names),
        )
        return Module(handle)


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
