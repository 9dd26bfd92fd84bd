"""Derivatives of a fencil, which make the arrays for their results."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from fencil import _core
from fencil._fields import Field, View

if TYPE_CHECKING:
    from fencil._calls import Function

Names: TypeAlias = str | Iterable[str]
# What the fencil returns, and the derivatives by name.
Outcome: TypeAlias = tuple[Any, dict[str, Any]]


def listed(names: Names) -> str:
    return names if isinstance(names, str) else ",".join(names)


def twin_of(name: str, suffix: str) -> str:
    """The name of the parameter that a derivative adds, such as "pair.0.gradient"."""
    return f"{name.replace('[', '.').replace(']', '')}.{suffix}"


def _copy(value: Any) -> Any:
    if isinstance(value, View):
        return value._with(_copy(value._array))
    if hasattr(value, "dims"):
        return value.copy()
    return np.array(value if hasattr(value, "__array__") else np.from_dlpack(value), order="K")


def _zeros_like(value: Any) -> Any:
    if isinstance(value, View):
        return value._with(_zeros_like(value._array))
    if hasattr(value, "dims"):
        return value.copy(data=np.zeros_like(value.data))
    return np.zeros_like(value if hasattr(value, "__array__") else np.from_dlpack(value))


class Derivative:
    """A fencil with a derivative. `gradient`, `vjp` and `jvp` of a `Function` make one."""

    def __init__(self, function: "Function") -> None:
        self.function = function
        """The same as a plain fencil, with parameters such as "q.gradient" for your own arrays."""
        # A wrong name is an error now, and not at the first call.
        function._handle.components()

    def _seeds(self, given: Mapping[str, object], suffix: str) -> dict[str, object]:
        if not isinstance(given, Mapping):
            raise _core.UsageError(
                f"error: the first argument must give each {suffix} by its parameter's name"
            )
        return {twin_of(name, suffix): x for name, x in given.items()}

    def _run(
        self, seeds: dict[str, Any], positional: tuple[object, ...], keywords: dict[str, Any]
    ) -> Outcome:
        function = self.function
        own = [name for name in function.parameters if "." not in name]
        if len(positional) > len(own) or keywords.keys() & own[: len(positional)]:
            raise _core.UsageError(f"error: it is called with the arguments ({', '.join(own)})")
        given = dict(zip(own, positional, strict=False)) | keywords
        components = function._handle.components()
        twins = {
            name: bool(axes)
            for name, axes, _, _ in components
            if "." in name and not name.endswith(".cotangent")
        }
        is_owned = False
        for name, has_axes in twins.items():
            original = _argument_for(name, given)
            if name in seeds and has_axes:
                # The fencil writes the tangent of an output over that of the input.
                seeds[name] = _copy(seeds[name])
            elif has_axes and isinstance(original, Field):
                is_owned = True
            elif has_axes and original is not None:
                seeds[name] = _zeros_like(original)
        given |= seeds
        if is_owned:
            call = function.initialize(**given)
            returned = call()
            given |= {x: call.field(x) for x in twins if twins[x] and x not in given}
        else:
            returned = function(**given)

        # The fencil's own scalar outputs come first.
        scalars = [name for name, axes, _, is_output in components if is_output and not axes]
        names = list(dict.fromkeys(name.partition("[")[0] for name in scalars))
        values = [returned] if len(names) == 1 else returned or []
        given |= dict(zip(names, values, strict=True))
        results = [given[name] for name in names if name not in twins]
        found = {name.rpartition(".")[0]: given[name] for name in twins}
        derivatives = {name: x._array if isinstance(x, View) else x for name, x in found.items()}
        return (results[0] if len(results) == 1 else tuple(results) or None), derivatives


def _argument_for(twin: str, given: Mapping[str, Any]) -> Any:
    name, *path, _ = twin.split(".")
    value = given.get(name)
    for position in map(int, path):
        value = value[position] if isinstance(value, tuple) and position < len(value) else None
    return value


class Gradient(Derivative):
    def __call__(self, /, *positional: object, **keywords: object) -> Outcome:
        """Runs the fencil. Returns what that returns, and the gradient for each input by name."""
        return self._run({}, positional, keywords)


class Vjp(Derivative):
    def __call__(
        self, cotangents: Mapping[str, object], /, *positional: object, **keywords: object
    ) -> Outcome:
        """As a `Gradient`, of the outputs' sum with these weights."""
        return self._run(self._seeds(cotangents, "cotangent"), positional, keywords)


class Jvp(Derivative):
    def __call__(
        self, tangents: Mapping[str, object], /, *positional: object, **keywords: object
    ) -> Outcome:
        """Runs the fencil. Returns what that returns, and the tangents at its end by name."""
        return self._run(self._seeds(tangents, "tangent"), positional, keywords)
