"""Products of a GT4Py program's Jacobian with a vector, from either side."""

import contextvars
import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import gt4py.next as gtx
from gt4py.next import common

from fencil import _core
from fencil._calls import Function
from fencil._derivatives import Jvp, Names, Vjp, listed
from fencil.gt4py._program import Executor, LoadedProgram, argument_of


@dataclass
class _Request:
    """What passes between the caller and the loaded program, around GT4Py's own call."""

    seeds: Mapping[str, Any]
    results: dict[str, Any] = field(default_factory=dict)


_request = contextvars.ContextVar[_Request]("request")
_Derive = Callable[[Function], Vjp | Jvp]


class _LoadedDerivative:
    def __init__(self, program: LoadedProgram, derive: _Derive) -> None:
        self._program, self._derive = program, derive
        self._latest: tuple[Function, Vjp | Jvp] | None = None

    def __call__(
        self, *arguments: Any, offset_provider: Mapping[str, Any], out: Any = None
    ) -> None:
        if out is not None:
            arguments = (*arguments, out)
        function = self._program.function(arguments, offset_provider)
        latest = self._latest
        if latest is None or latest[0] is not function:
            latest = self._latest = function, self._derive(function)
        request = _request.get()
        given = dict(zip(function.parameters, self._program.passed(arguments), strict=True))
        seeds = {name: argument_of(x) for name, x in request.seeds.items()}
        _, found = latest[1](seeds, *map(argument_of, given.values()))
        for name, value in found.items():
            stem, *path = name.split(".")
            like = given[stem]
            for position in path:
                like = like[int(position)]
            is_field = isinstance(like, common.Field)
            request.results[name] = gtx.as_field(like.domain, value) if is_field else value


@dataclass(frozen=True)
class _Differentiating:
    executor: Executor
    derive: _Derive

    def __call__(self, compilable: Any) -> _LoadedDerivative:
        return _LoadedDerivative(self.executor(compilable), self.derive)


class Product:
    """A program that also computes a product with its Jacobian. `vjp` and `jvp` make one."""

    def __init__(self, program: Any, backend: Any, derive: _Derive) -> None:
        if not isinstance(getattr(backend, "executor", None), Executor):
            raise _core.UsageError("error: only a backend of fencil can differentiate a program")
        executor = _Differentiating(backend.executor, derive)
        self._program = program.with_backend(dataclasses.replace(backend, executor=executor))

    def __call__(
        self, seeds: Mapping[str, Any], /, *positional: Any, **keywords: Any
    ) -> dict[str, Any]:
        """Runs the program on its usual arguments, and returns the new fields by name."""
        request = _Request(seeds)
        token = _request.set(request)
        try:
            self._program(*positional, **keywords)
        finally:
            _request.reset(token)
        return request.results


def product(kind: str, program: Any, outputs: Names, inputs: Names, backend: Any) -> Product:
    names = listed(outputs), listed(inputs)
    return Product(program, backend, lambda function: getattr(function, kind)(*names))
