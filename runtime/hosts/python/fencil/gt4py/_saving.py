"""GT4Py programs as `.fen` text, which the command and every host run without Python."""

import dataclasses
import inspect
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gt4py.next import backend
from gt4py.next.iterator import ir as itir
from gt4py.next.otf.arguments import CompileTimeArgs
from gt4py.next.type_system import type_specifications as ts
from gt4py.next.type_system.type_translation import from_value

from fencil import _core, _words
from fencil.gt4py._backend import WithArguments
from fencil.gt4py._writer import translate


def _declared_types(program: Any) -> tuple[Any, ...]:
    if isinstance(program, itir.Program):
        return tuple(parameter.type for parameter in program.params)
    declared = program.__gt_type__()
    if hasattr(declared, "axis"):
        raise _core.UsageError(
            "error: a scan operator does not declare its fields\nnote: pass arguments as in a call"
        )
    types, result = tuple(declared.definition.pos_or_kw_args.values()), declared.definition.returns
    return types if isinstance(result, ts.VoidType) else (*types, result)


def _given_types(program: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    """In the order of the parameters, with an operator's `out` last."""
    if isinstance(program, itir.Program):
        names = [str(parameter.id) for parameter in program.params]
    else:
        declared = program.__gt_type__()
        # The first of a scan operator's is its state.
        names = list(declared.definition.pos_or_kw_args)[hasattr(declared, "axis") :]
        names += [] if isinstance(declared.definition.returns, ts.VoidType) else ["out"]
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(name, kind) for name in names])
    try:
        return tuple(map(from_value, signature.bind(*args, **kwargs).args))
    except TypeError as error:
        raise _core.UsageError(f"error: {error}") from None


def source(
    program: Any, /, *args: Any, offset_provider: Mapping[str, Any] | None = None, **kwargs: Any
) -> str:
    """The text for a program, a field operator, a scan operator or an `itir.Program`.

    Only the types of the arguments count. They may be left out where the program declares them.
    """
    if not isinstance(program, itir.Program) and not hasattr(program, "definition_stage"):
        raise _core.UsageError(f"error: a {type(program).__name__} is not a GT4Py program")
    types = _given_types(program, args, kwargs) if args or kwargs else _declared_types(program)
    known = dataclasses.replace(
        CompileTimeArgs.empty(), args=types, offset_provider=offset_provider or {}
    )
    definition = getattr(program, "definition_stage", program)
    compilable = backend.DEFAULT_TRANSFORMS(WithArguments(definition, known))
    return translate(compilable.data, compilable.args).text.source


def write(path: Path, text: str) -> None:
    """A failure leaves an existing file as it was."""
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        draft = Path(folder, path.name)
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)


def save(program: Any, path: _words.Path, /, *args: Any, **kwargs: Any) -> None:
    """Writes `source(program, *args, **kwargs)` to a file."""
    write(Path(os.fsdecode(path)), source(program, *args, **kwargs))
