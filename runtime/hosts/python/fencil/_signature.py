"""What `help` and `inspect.signature` say about a fencil."""

import inspect
import keyword
from typing import Any

from fencil import _core
from fencil._display import Text


class _Type(Text):
    __slots__ = ()
    __repr__ = str.__str__


def _types(function: _core.Function) -> dict[str, list[tuple[str, bool, bool]]]:
    """For each parameter, its components' types, and whether they are outputs and are scalars."""
    found: dict[str, list[tuple[str, bool, bool]]] = {}
    for name, axes, dtype, is_output in function.components():
        text = f"{dtype}[{axes.replace(',', ', ')}]" if axes else dtype
        found.setdefault(name.partition("[")[0], []).append((text, is_output, not axes))
    return found


def _type_of(components: list[tuple[str, bool, bool]]) -> str:
    texts = [text for text, _, _ in components]
    return texts[0] if len(texts) == 1 else "{" + ", ".join(texts) + "}"


def signature_of(function: _core.Function) -> inspect.Signature:
    """The scalar outputs at the end may be left out. A keyword of Python gets an underscore."""
    parameters: list[inspect.Parameter] = []
    types = _types(function)
    is_optional, kind = True, "POSITIONAL_OR_KEYWORD"
    for name, components in reversed(types.items()):
        is_optional &= all(is_output and is_scalar for _, is_output, is_scalar in components)
        shown = name.replace(".", "_")
        kind = kind if shown == name else "POSITIONAL_ONLY"
        while keyword.iskeyword(shown) or (shown != name and shown in types):
            shown, kind = shown + "_", "POSITIONAL_ONLY"
        parameter = inspect.Parameter(
            shown,
            getattr(inspect.Parameter, kind),
            default=None if is_optional else inspect.Parameter.empty,
            annotation=_Type(_type_of(components)),
        )
        parameters.insert(0, parameter)
    return inspect.Signature(parameters)


def describe(name: str, function: _core.Function) -> str:
    lines = [f"fencil {name}"]
    for parameter, components in _types(function).items():
        outputs = [is_scalar for _, is_output, is_scalar in components if is_output]
        role = "" if not outputs else ", returned" if all(outputs) else ", written in place"
        lines.append(f"  {parameter}: {_type_of(components)}{role}")
    return "\n".join(lines)


class Help:
    """A `__doc__` that has one text for the class, and describes each instance's own fencil."""

    def __init__(self, of_class: str) -> None:
        self._of_class = of_class

    def __get__(self, function: Any, _owner: type | None = None) -> str:
        return self._of_class if function is None else describe(function._name, function._handle)
