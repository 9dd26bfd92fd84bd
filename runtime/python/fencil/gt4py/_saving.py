"""GT4Py programs as `.fen` text, which the command and every host run without Python."""

import dataclasses
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gt4py.next import backend
from gt4py.next.iterator import ir as itir
from gt4py.next.otf.arguments import CompileTimeArgs
from gt4py.next.otf.toolchain import ConcreteArtifact
from gt4py.next.type_system import type_specifications as ts

from fencil import _core, _words
from fencil.gt4py._writer import translate


def _declared_types(program: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(program, itir.Program):
        return tuple(parameter.type for parameter in program.params), {}
    declared = program.__gt_type__()
    if hasattr(declared, "axis"):
        raise _core.UsageError(
            "error: a scan operator does not declare its fields\nnote: pass arguments as in a call"
        )
    types, result = tuple(declared.definition.pos_or_kw_args.values()), declared.definition.returns
    return types, {} if isinstance(result, ts.VoidType) else {"out": result}


def source(
    program: Any, /, *args: Any, offset_provider: Mapping[str, Any] | None = None, **kwargs: Any
) -> str:
    """The text for a program, a field operator, a scan operator or an `itir.Program`.

    Only the types of the arguments count. They may be left out where the program declares them.
    """
    if not isinstance(program, itir.Program) and not hasattr(program, "definition_stage"):
        raise _core.UsageError(f"error: a {type(program).__name__} is not a GT4Py program")
    known = CompileTimeArgs.from_concrete(*args, offset_provider=offset_provider or {}, **kwargs)
    if not args and not kwargs:
        positional, named = _declared_types(program)
        known = dataclasses.replace(known, args=positional, kwargs=named)
    definition = getattr(program, "definition_stage", program)
    compilable = backend.DEFAULT_TRANSFORMS(ConcreteArtifact(definition, known))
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
