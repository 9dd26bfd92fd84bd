"""Python values as the text that the C interface takes."""

import os
from collections.abc import Mapping
from typing import Literal, TypeAlias

from fencil._core import Error, UsageError

Path: TypeAlias = str | os.PathLike[str]
Layout: TypeAlias = Literal["vertical", "horizontal"]


def _checked(encoded: bytes, what: str) -> bytes:
    if b"\0" in encoded:
        raise Error(f"error: {what} has a null character")
    return encoded


def path(value: Path, what: str) -> bytes:
    if not isinstance(value, str | os.PathLike):
        raise UsageError(f"error: {what} is of type {type(value).__name__}, and not a path")
    if not os.fspath(value):
        raise UsageError(f"error: {what} is an empty path")
    return _checked(os.fsencode(value), what)


def text(value: str, what: str) -> bytes:
    if not isinstance(value, str):
        raise UsageError(f"error: {what} is of type {type(value).__name__}, and not a string")
    return _checked(value.encode(errors="surrogateescape"), what)


def pairs(values: Mapping[str, object]) -> list[bytes]:
    """Each as "name=value". One that is None is left out."""

    def spell(value: object) -> str:
        if isinstance(value, bool):
            return "true" if value else "false"
        return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)

    return [
        path(f"{name}={spell(value)}", f"`{name}`")
        for name, value in values.items()
        if value is not None
    ]
