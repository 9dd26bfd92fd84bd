"""Fencils as JAX functions, which work under `jit`, `grad` and `vmap` on the CPU.

import fencil.jax
step = fencil.jax.function(fencil.load("model.fen").step)
loss = lambda q: step(q=q, dt=0.1)["q"].sum()
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

try:
    import jax as _jax
except ModuleNotFoundError as _error:
    raise ModuleNotFoundError(
        f"fencil.jax needs JAX ({_error})\nnote: pip install 'fencil[jax]'", name=_error.name
    ) from None

import jax.numpy as _jnp
import numpy as np
from numpy.typing import NDArray

from fencil import _core, _xla
from fencil._calls import Function
from fencil._derivatives import twin_of

__all__ = ["JaxFunction", "function"]

# Arrays by the names of parameters, where a component of a tuple is "pair[0]".
_Arrays = dict[str, Any]


def _nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Puts the components of tuples together. One that is absent becomes None."""
    whole: dict[str, Any] = {}
    parts: dict[str, dict[str, Any]] = {}
    for name, value in flat.items():
        stem, bracket, rest = name.partition("[")
        if bracket:
            parts.setdefault(stem, {})[rest.replace("]", "", 1)] = value
        else:
            whole[name] = value
    for stem, components in parts.items():
        inner = _nested(components)
        whole[stem] = tuple(inner.get(str(n)) for n in range(max(map(int, inner)) + 1))
    return whole


def _flat(name: str, value: Any) -> _Arrays:
    if not isinstance(value, tuple):
        return {} if value is None else {name: value}
    return {k: x for n, part in enumerate(value) for k, x in _flat(f"{name}[{n}]", part).items()}


class _Call:
    """One fencil as a call of XLA, which gives new arrays for its outputs."""

    def __init__(self, function: Function) -> None:
        self._function = function
        components = function._handle.components()
        self.types = {name: np.dtype(dtype) for name, _, dtype, _ in components}
        self.outputs = [name for name, _, _, is_output in components if is_output]
        self.scalars = {name for name, axes, _, _ in components if not axes}
        self._kernel = _xla.add_kernel(self._run)

    def _run(self, arguments: Sequence[NDArray[Any]], results: Sequence[NDArray[Any]]) -> None:
        given = dict(zip(self.types, arguments, strict=True))
        self._function(**_nested(given | dict(zip(self.outputs, results, strict=True))))

    def __call__(self, given: _Arrays) -> _Arrays:
        names = list(self.types)
        call = _jax.ffi.ffi_call(
            _xla.TARGET,
            [_jax.ShapeDtypeStruct(given[x].shape, given[x].dtype) for x in self.outputs],
            vmap_method="sequential",
            # XLA starts each result as a copy of its argument, unless nothing else needs that.
            input_output_aliases={names.index(x): n for n, x in enumerate(self.outputs)},
        )
        results = call(*(given[x] for x in names), kernel=self._kernel)
        return dict(zip(self.outputs, results, strict=True))


class JaxFunction:
    """A fencil that changes no argument, and returns its outputs by name. `function` makes one."""

    def __init__(self, function: Function, checkpoint_bytes: int | None) -> None:
        self._function = function
        self._forward = _Call(function)
        self._backward = functools.cache(
            lambda outputs, inputs: _Call(
                function.vjp(outputs, inputs, checkpoint_bytes=checkpoint_bytes).function
            )
        )
        self._differentiable = _jax.custom_vjp(self._forward)
        self._differentiable.defvjp(self._there, self._back, symbolic_zeros=True)

    def _there(self, given: _Arrays) -> tuple[_Arrays, tuple[_Arrays, dict[str, None]]]:
        values = {name: x.value for name, x in given.items()}
        varied = {name: None for name, x in given.items() if x.perturbed}
        return self._forward(values), (values, varied)

    def _back(self, kept: tuple[_Arrays, dict[str, None]], weights: _Arrays) -> tuple[_Arrays]:
        values, varied = kept
        is_zero = _jax.custom_derivatives.SymbolicZero
        outputs = tuple(name for name, x in weights.items() if not isinstance(x, is_zero))
        inputs = tuple(name for name in varied if values[name].dtype.kind == "f")
        gradients: _Arrays = dict.fromkeys(values)
        if outputs and inputs:
            seeds = {twin_of(name, "cotangent"): weights[name] for name in outputs}
            zeros = {twin_of(name, "gradient"): _jnp.zeros_like(values[name]) for name in inputs}
            found = self._backward(outputs, inputs)(values | seeds | zeros)
            gradients |= {name: found[twin_of(name, "gradient")] for name in inputs}
        return (gradients,)

    def _converted(self, name: str, value: Any) -> Any:
        dtype = self._forward.types[name]
        if _jax.dtypes.canonicalize_dtype(dtype) != dtype:
            raise _core.UsageError(
                f"error: `{name}` is {dtype}, which JAX has turned off\n"
                'note: call jax.config.update("jax_enable_x64", True) first'
            )
        array = _jnp.asarray(value)
        if not np.can_cast(array.dtype, dtype, "same_kind" if array.weak_type else "safe"):
            raise _core.UsageError(f"error: `{name}` is {dtype}, but is given {array.dtype}")
        return array.astype(dtype)

    def __call__(self, /, *positional: Any, **keywords: Any) -> dict[str, Any]:
        """A field that the fencil writes needs an argument too, such as zeros of its shape."""
        forward, names = self._forward, self._function.parameters
        named = dict(zip(names, positional, strict=False))
        given = {
            k: x
            for name, value in (named | keywords).items()
            for k, x in _flat(name, value).items()
        }
        for name in forward.scalars.intersection(forward.outputs):
            given.setdefault(name, np.zeros((), forward.types[name]))
        if (
            len(positional) > len(names)
            or named.keys() & keywords
            or given.keys() != forward.types.keys()
        ):
            raise _core.UsageError(f"error: it is called with the arguments ({', '.join(names)})")
        arrays = {name: self._converted(name, value) for name, value in given.items()}
        return _nested(self._differentiable(arrays))


def function(fencil: Function, *, checkpoint_bytes: int | None = None) -> JaxFunction:
    """`checkpoint_bytes` is that of `Function.gradient`."""
    return JaxFunction(fencil, checkpoint_bytes)
