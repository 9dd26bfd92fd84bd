"""The library's warnings about a program, as Python's."""

import warnings

from fencil import _core


class ProgramWarning(UserWarning):
    """A program works, but probably not as it was meant, such as one with `power(x, 4 / 3)`."""


def issue_new(module: _core.Module) -> None:
    """Issues those that have not been issued yet, at the line that called this one's caller."""
    for message in module.new_warnings():
        warnings.warn(message, ProgramWarning, stacklevel=3)
