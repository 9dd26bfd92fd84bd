"""The way from GT4Py's call to fencil's: an executor, and the program that it loads."""

import functools
import hashlib
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gt4py.next import backend, common
from gt4py.next.ffront import foast_to_past, func_to_past, past_process_args, past_to_itir
from gt4py.next.ffront.past_passes import linters
from gt4py.next.instrumentation import metrics
from gt4py.next.otf import workflow

from fencil._calls import Function
from fencil._fields import View
from fencil._mesh import Mesh
from fencil._runtime import Runtime
from fencil.gt4py._saving import write
from fencil.gt4py._tables import Source, mesh_for, present_version
from fencil.gt4py._writer import Translation, translate


def _to_gtir(program: Any) -> Any:
    """GT4Py's own step loses the program's place if it fills in static arguments."""
    lowered = past_to_itir.past_to_gtir(program)
    lowered.data.location = program.data.past_node.location
    return lowered


# GT4Py's own steps from Python to GTIR. Their caches are off, since the key of each takes longer to
# compute than the step, and GT4Py keeps the loaded program anyway.
TRANSFORMS = backend.Transforms(
    func_to_past=func_to_past.adapted_func_to_past_factory(cached=False),
    field_view_op_to_prog=foast_to_past.operator_to_program_factory(cached=False),
    past_lint=linters.adapted_linter_factory(cached=False),
    field_view_prog_args_transform=past_process_args.transform_program_args_factory(cached=False),
    past_to_itir=workflow.make_step(_to_gtir),
)
# A program is compiled for one offset provider, so it seldom meets a second set of tables.
_MOST_MESHES = 4


@dataclass(frozen=True)
class Options:
    threads: int | None = None
    colorize: bool = True
    strict: bool = False
    check: bool = False
    autotune: bool = False


class _Runtime(Runtime):
    # The other kinds cannot arise here, or GT4Py has no say in them.
    _wording = (
        "give-table=give `{0}` in the offset provider",
        'use-horizontal-layout=Fields from `make_backend(layout="horizontal")` would save that.',
        "try-tuning=Try `make_backend(autotune=True)`, and fields with its other `layout`.",
    )


@functools.cache
def _runtime(threads: int | None) -> Runtime:
    return _Runtime(threads=threads)


def argument_of(value: Any) -> Any:
    origin = getattr(value, "__gt_origin__", None)
    if origin is not None:
        return View(value.ndarray, origin=[-n for n in origin]) if any(origin) else value.ndarray
    return tuple(map(argument_of, value)) if isinstance(value, tuple) else value


class LoadedProgram:
    """Takes the arguments of the GT4Py program. Machine code is made at the first call."""

    def __init__(self, translation: Translation, options: Options) -> None:
        self._translation = translation
        self._options = options
        self._positions = [parameter.position for parameter in translation.parameters]
        # Other programs share a mesh for as long as one of them holds it.
        self._functions: dict[tuple[Source, ...], tuple[Function, Mesh | None]] = {}

    def _shape_of(self, link: str, arguments: tuple[Any, ...]) -> tuple[int, int]:
        """Of the table that stands in for one that only sparse fields have."""
        shapes = []
        for sparse in self._translation.sparse_axes:
            if sparse.link == link:
                field = functools.reduce(lambda held, n: held[n], sparse.path, arguments)
                domain = field.domain  # type: ignore[attr-defined]
                rows = next(r for d, r in domain if d.kind == common.DimensionKind.HORIZONTAL)
                shapes.append((rows.stop, domain.shape[sparse.dimension]))
        return max(shapes)

    def _load(self, sources: tuple[Source, ...]) -> tuple[Function, Mesh | None]:
        translation, options = self._translation, self._options
        runtime = _runtime(options.threads)
        mesh = mesh_for(translation.links, sources, runtime, options.colorize) if sources else None
        names = {each.name: each.original_name for each in translation.parameters}
        module = translation.text.load(runtime, mesh, names)
        # A switch takes few values, and as a constant it spares the branch that is not taken.
        switches = [each.original_name for each in translation.parameters if each.is_bool]
        function = module[translation.entry].with_options(
            strict=options.strict,
            check=options.check,
            autotune=options.autotune,
            partial=True,
            frozen=switches,
        )
        return function, mesh

    def function(self, arguments: tuple[Any, ...], offset_provider: Mapping[str, Any]) -> Function:
        sources: tuple[Source, ...] = ()
        for link in self._translation.links:
            if link.offset:
                sources += (present_version(link.offset, offset_provider[link.offset]),)
            else:
                sources += (self._shape_of(link.name, arguments),)
        loaded = self._functions.get(sources)
        if loaded is None:
            if len(self._functions) >= _MOST_MESHES:
                self._functions.clear()
            loaded = self._functions[sources] = self._load(sources)
        return loaded[0]

    def passed(self, arguments: tuple[Any, ...]) -> list[Any]:
        """The arguments that the fencil has parameters for."""
        return [arguments[position] for position in self._positions]

    def __call__(
        self, *arguments: Any, offset_provider: Mapping[str, Any], out: Any = None
    ) -> None:
        if out is not None:
            arguments = (*arguments, out)
        function = self.function(arguments, offset_provider)
        values = tuple([argument_of(arguments[position]) for position in self._positions])
        start = time.perf_counter() if metrics.is_level_enabled(metrics.PERFORMANCE) else None
        # No value is a DataArray, and the search for one would show in a small program's time.
        function._handle.call(values, {})
        if start is not None:
            metrics.add_sample_to_current_source(
                metrics.COMPUTE_METRIC, time.perf_counter() - start
            )


@dataclass(frozen=True)
class Executor:
    options: Options
    save_in: Path | None = None

    def __call__(self, compilable: Any) -> LoadedProgram:
        translation = translate(compilable.data, compilable.args)
        if self.save_in:
            # Each set of static arguments has a text of its own.
            source = translation.text.source
            digest = hashlib.sha256(source.encode()).hexdigest()[:8]
            self.save_in.mkdir(parents=True, exist_ok=True)
            write(self.save_in / f"{translation.entry}-{digest}.fen", source)
        return LoadedProgram(translation, self.options)
