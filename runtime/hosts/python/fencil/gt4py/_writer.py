"""Writes a GTIR program as fencil text, node for node. The core gives it its meaning."""

import collections
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gt4py.next import common
from gt4py.next.iterator import builtins
from gt4py.next.iterator import ir as itir
from gt4py.next.type_system import type_specifications as ts

from fencil.gt4py._names import Link, Names
from fencil.gt4py._text import Builder, Origin, Text, Untranslatable, calls_in, error_at

# The open end of a range.
_UNBOUNDED = 1 << 60
# The builtins whose result is another in GT4Py.
_RETYPED = {
    "cast_": "wrapping_cast",
    "index": "(fn(axis) -> int32(index(axis)))",
    "power": "(fn(base, exponent) -> cast_(power(base, exponent), base))",
}


@dataclass(frozen=True)
class Parameter:
    # In the text, and in Python.
    name: str
    original_name: str
    # Among the arguments of the GT4Py program.
    position: int
    is_bool: bool


@dataclass(frozen=True)
class SparseAxis:
    """Where a sparse field shows how wide a connectivity with no table is."""

    link: str
    # The position of the argument, and then those in its tuples.
    path: tuple[int, ...]
    dimension: int


@dataclass(frozen=True)
class Translation:
    text: Text
    entry: str
    parameters: tuple[Parameter, ...]
    links: tuple[Link, ...]
    sparse_axes: tuple[SparseAxis, ...]


def _is_call(node: Any, name: str) -> bool:
    return type(node) is itir.FunCall and type(node.fun) is itir.SymRef and node.fun.id == name


def _origin_of(node: Any) -> Origin | None:
    at = node.location
    if at is None or not getattr(at, "filename", None):
        return None
    return Origin(at.filename, at.line, at.column, max(at.end_line or 0, at.line), at.end_column)


def _element_type(kind: Any) -> str:
    if isinstance(kind, ts.TupleType | ts.NamedCollectionType):
        return "{" + ", ".join(map(_element_type, kind.types)) + "}"
    if not isinstance(kind, ts.ScalarType) or kind.kind == ts.ScalarKind.STRING:
        raise Untranslatable(f"fencil has no values of type {kind}")
    return str(kind.kind.name.lower())


def _literal(node: itir.Literal) -> str:
    kind = _element_type(node.type)
    if kind == "bool":
        return "true" if node.value in ("True", "true", "1") else "false"
    if not kind.startswith("float"):
        return f"{kind}({int(node.value)})"
    number = float(node.value)
    return f"{kind}({'nan' if math.isnan(number) else repr(number)})"


def _fields_in(kind: Any) -> Iterator[ts.FieldType]:
    if isinstance(kind, ts.FieldType):
        yield kind
    for part in getattr(kind, "types", ()):
        yield from _fields_in(part)


class _Writer:
    def __init__(self, program: itir.Program, arguments: Any) -> None:
        self._program = program
        self._arguments = arguments
        self._names = Names(
            common.offset_provider_to_type(arguments.offset_provider), builtins.BUILTINS
        )
        self._out = Builder()
        self._types = {
            str(parameter.id): given if isinstance(given, ts.DataType) else parameter.type
            for parameter, given in zip(
                program.params, (*arguments.args, *arguments.kwargs.values()), strict=True
            )
        }
        self._domains = {str(each.id): each.domain for each in program.declarations}
        self._bound = collections.Counter(
            [*self._types, *self._domains, *(str(f.id) for f in program.function_definitions)]
        )
        self._calls = calls_in(_origin_of(program))
        self._used: set[str] = set()
        self._sparse_axes: list[SparseAxis] = []
        self._indent = "\n  "

    def run(self) -> Translation:
        try:
            return self._translate()
        except Untranslatable as cause:
            raise error_at(self._out.origin, str(cause)) from None

    def _translate(self) -> Translation:
        program, add = self._program, self._out.add
        vertical = self._vertical()
        entry = Names({}, ()).symbol(program.id)
        self._out.origin = _origin_of(program)
        parameters = self._signature(entry)
        for each in program.declarations:
            add(f"\n  temporary {self._names.symbol(each.id)}: {_element_type(each.dtype)};")
        self._block(program.body)
        add("\n}\n")
        self._definitions()
        links = tuple(self._names.links.values())
        heading = [f"vertical {vertical};"] if vertical != "K" else []
        heading += [f"connectivity {c.name}: {c.source} -> {c.target};" for c in links]
        text = self._out.finish("".join(f"{line}\n" for line in heading) + "\n" * bool(heading))
        return Translation(text, entry, parameters, links, tuple(self._sparse_axes))

    def _vertical(self) -> str:
        """The axis of the scans, or else the vertical dimension that most fields have."""
        if self._arguments.column_axis is not None:
            return self._names.axis(self._arguments.column_axis)
        counts = collections.Counter(
            dimension
            for kind in self._types.values()
            for field in _fields_in(kind)
            for dimension in field.dims
            if dimension.kind == common.DimensionKind.VERTICAL
        )
        if counts:
            return self._names.axis(counts.most_common(1)[0][0])
        return self._names.axis(common.Dimension("K", common.DimensionKind.VERTICAL))

    def _signature(self, entry: str) -> tuple[Parameter, ...]:
        static = {
            name
            for descriptor, by_name in self._arguments.argument_descriptor_contexts.items()
            for name, known in by_name.items()
            if descriptor.__name__ == "StaticArg" and hasattr(known, "value")
        }
        parameters, declarations = [], []
        for position, (name, kind) in enumerate(self._types.items()):
            if name in static:
                continue
            written = self._type(kind, (position,))
            is_bool = written == "bool" and isinstance(kind, ts.ScalarType)
            parameters.append(Parameter(self._names.symbol(name), name, position, is_bool))
            declarations.append(f"\n    {parameters[-1].name}: {written}")
        self._out.add(f"fencil {entry}({','.join(declarations)}) {{")
        return tuple(parameters)

    def _type(self, kind: Any, path: tuple[int, ...]) -> str:
        if isinstance(kind, ts.TupleType | ts.NamedCollectionType):
            parts = [self._type(part, (*path, n)) for n, part in enumerate(kind.types)]
            return "{" + ", ".join(parts) + "}"
        if not isinstance(kind, ts.FieldType):
            return _element_type(kind)
        dimensions, element = list(kind.dims), kind.dtype
        if isinstance(element, ts.ListType):
            dimensions.append(element.offset_type)
            element = element.element_type
        axes = []
        for n, dimension in enumerate(dimensions):
            if dimension.kind == common.DimensionKind.LOCAL:
                axes.append(self._names.slots(dimension, dimensions))
                self._sparse_axes.append(SparseAxis(axes[-1], path, n))
            else:
                axes.append(self._names.axis(dimension))
        return _element_type(element) + (f"[{', '.join(axes)}]" if axes else "")

    def _definitions(self) -> None:
        """Those that the fencil leads to."""
        waiting = {str(each.id): each for each in self._program.function_definitions}
        self._indent = "\n  "
        while names := [name for name in waiting if name in self._used]:
            for name in names:
                definition = waiting.pop(name)
                self._out.origin = _origin_of(definition)
                self._out.add(f"\n{self._names.symbol(name)}")
                self._function(definition, " =" + self._indent)
                self._out.add(";\n")

    def _call_around(self, statement: Any) -> Origin | None:
        """The call in the program's definition that has the statement's target as an argument."""
        if not isinstance(statement, itir.SetAt):
            return None
        target = _origin_of(statement.target) or _origin_of(statement.domain)
        return next((call for call in self._calls if target and call.contains(target)), None)

    def _block(self, statements: Sequence[itir.Stmt]) -> None:
        add, outer = self._out.add, self._out.origin
        for statement in statements:
            self._out.origin = _origin_of(statement) or self._call_around(statement) or outer
            add(self._indent)
            if isinstance(statement, itir.SetAt):
                self._target(statement.target, statement.domain)
                add(f"{self._indent}  <- ")
                self._expression(statement.expr)
                add(";")
            elif isinstance(statement, itir.IfStmt):
                add("if (")
                self._expression(statement.cond)
                self._branch(") {", statement.true_branch)
                self._branch(" else {", statement.false_branch)
            else:
                raise Untranslatable(f"fencil has no statement like {type(statement).__name__}")
        self._out.origin = outer

    def _branch(self, opening: str, statements: Sequence[itir.Stmt]) -> None:
        self._out.add(opening)
        self._indent += "  "
        self._block(statements)
        self._indent = self._indent[:-2]
        self._out.add(self._indent + "}")

    def _target(self, target: Any, domain: Any, subscripts: str = "") -> None:
        add = self._out.add
        if domain is not None and _is_call(domain, "make_tuple"):
            self._separated(
                "{}",
                range(len(domain.args)),
                lambda n: (
                    self._target(target.args[n], domain.args[n])
                    if _is_call(target, "make_tuple")
                    else self._target(target, domain.args[n], f"{subscripts}[{n}]")
                ),
                f",{self._indent} ",
            )
            return
        if _is_call(target, "make_tuple"):
            self._separated("{}", target.args, lambda part: self._target(part, None))
        elif _is_call(target, "tuple_get"):
            self._target(target.args[1], None, f"[{int(target.args[0].value)}]{subscripts}")
        elif isinstance(target, itir.SymRef):
            add(self._names.symbol(target.id) + subscripts)
        else:
            raise Untranslatable(f"`{target}` cannot be assigned")
        if domain is not None:
            add(" @ ")
            self._expression(domain)

    def _separated(
        self,
        ends: Sequence[str],
        items: Sequence[Any],
        write: Callable[[Any], None],
        comma: str = ", ",
    ) -> None:
        self._out.add(ends[0])
        for n, item in enumerate(items):
            if n:
                self._out.add(comma)
            write(item)
        self._out.add(ends[1])

    def _function(self, node: Any, arrow: str) -> None:
        names = [str(parameter.id) for parameter in node.params]
        self._out.add(f"({', '.join(map(self._names.symbol, names))}){arrow}")
        self._bound.update(names)
        self._expression(node.expr)
        self._bound.subtract(names)

    def _expression(self, node: Any) -> None:
        out = self._out
        outer = out.origin
        if node.location is not None:
            out.origin = _origin_of(node) or outer
        if type(node) is itir.FunCall:
            self._call(node)
        elif type(node) is itir.Lambda:
            out.add("(fn")
            self._function(node, " -> ")
            out.add(")")
        else:
            out.add(self._leaf(node))
        out.origin = outer

    def _leaf(self, node: Any) -> str:
        if isinstance(node, itir.SymRef):
            name = str(node.id)
            self._used.add(name)
            return self._names.symbol(name) if self._bound[name] else _RETYPED.get(name, name)
        if isinstance(node, itir.Literal):
            return _literal(node)
        if isinstance(node, itir.OffsetLiteral):
            return (
                self._names.offset(node.value) if isinstance(node.value, str) else str(node.value)
            )
        if isinstance(node, itir.CartesianOffset):
            axis = self._leaf(node.domain)
            if axis != self._leaf(node.codomain):
                raise Untranslatable(f"no shift leads from {axis} to {node.codomain.value}")
            return axis
        if isinstance(node, itir.AxisLiteral):
            return self._names.axis(common.Dimension(node.value, node.kind))
        if isinstance(node, itir.InfinityLiteral):
            return str(_UNBOUNDED if node.name == "POSITIVE" else -_UNBOUNDED)
        raise Untranslatable(f"fencil has no expression like {type(node).__name__}")

    def _lets(self, node: itir.FunCall) -> None:
        """A whole run of them in a loop, since it may be longer than Python's recursion allows."""
        out, outer, names = self._out, self._out.origin, []
        out.add("(")
        while (
            type(node) is itir.FunCall and type(node.fun) is itir.Lambda and len(node.args) == 1
        ) and len(node.fun.params) == 1:
            out.origin = _origin_of(node) or outer
            names.append(str(node.fun.params[0].id))
            out.add(f"let {self._names.symbol(names[-1])} = ")
            self._expression(node.args[0])
            out.add(" in" + self._indent)
            self._bound[names[-1]] += 1
            node = node.fun.expr
        self._expression(node)
        self._bound.subtract(names)
        out.origin = outer
        out.add(")")

    def _call(self, node: itir.FunCall) -> None:
        function, arguments = node.fun, node.args
        if type(function) is itir.Lambda and len(arguments) == len(function.params) == 1:
            self._lets(node)
            return
        builtin = type(function) is itir.SymRef and not self._bound[function.id] and function.id
        if builtin in ("cartesian_domain", "unstructured_domain") and all(
            _is_call(each, "named_range") and type(each.args[0]) is itir.AxisLiteral
            for each in arguments
        ):
            self._separated("()", arguments, self._range)
            return
        if builtin == "broadcast":
            # It changes nothing, and its dimensions may be ones that no field has.
            self._expression(arguments[0])
            return
        if builtin == "get_domain_range" and type(arguments[0]) is itir.SymRef:
            arguments = [self._domains.get(arguments[0].id) or arguments[0], arguments[1]]
        self._expression(function)
        self._separated(
            ("(", ", inferred)") if builtin == "scan" else "()", arguments, self._expression
        )

    def _range(self, node: itir.FunCall) -> None:
        for part, after in zip(node.args, (": ", " .. ", ""), strict=True):
            self._expression(part)
            self._out.add(after)


def translate(program: itir.Program, arguments: Any) -> Translation:
    """`arguments` are GT4Py's `CompileTimeArgs`. Raises fencil.Error."""
    return _Writer(program, arguments).run()
