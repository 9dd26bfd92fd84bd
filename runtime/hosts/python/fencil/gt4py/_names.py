"""What a program's symbols, dimensions and offsets are called in the fencil language."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gt4py.next import common

from fencil.gt4py._text import Untranslatable

_KEYWORDS = "and else false fencil fn if in let not or then true"
# These are words of the grammar in some places, and the rest is what the writer itself uses.
_CONTEXTUAL = "connectivity default fold step temporary vertical width with"
_WRITTEN = "bool cast_ inf inferred int8 int16 int32 int64 float32 float64 nan power"
_WRITTEN_TOO = "uint8 uint16 uint32 uint64 wrapping_cast"
_RESERVED = frozenset(f"{_KEYWORDS} {_CONTEXTUAL} {_WRITTEN} {_WRITTEN_TOO}".split())
_LOCATIONS = frozenset({"Cell", "Edge", "Vertex"})
_STANDARD = re.compile(r"[CEV](2[CEV])+O?")


@dataclass(frozen=True)
class Link:
    """A connectivity that the text declares."""

    name: str
    source: str
    target: str
    # Its key in the offset provider. None if only sparse fields have it, and nothing gives a table.
    offset: str | None


class Names:
    def __init__(self, offsets: Mapping[str, Any], builtins: Iterable[str]) -> None:
        self._offsets = offsets
        self._taken = set(_RESERVED) | set(builtins)
        self._given: dict[tuple[str, str], str] = {}
        self.links: dict[str, Link] = {}

    def _name(self, kind: str, wanted: str) -> str:
        if known := self._given.get((kind, wanted)):
            return known
        name = re.sub(r"[^A-Za-z0-9_]", "_", wanted)
        name = "_" + name if not name or name[0].isdigit() else name
        while (
            name in self._taken
            or (kind != "axis" and name in _LOCATIONS)
            or (kind != "link" and _STANDARD.fullmatch(name))
        ):
            name += "_"
        self._taken.add(name)
        self._given[kind, wanted] = name
        return name

    def symbol(self, name: str) -> str:
        return self._name("symbol", name)

    def axis(self, dimension: common.Dimension) -> str:
        """A staggered dimension is its base, since each field has bounds of its own along that."""
        return self._name("axis", common.as_non_staggered(dimension).value)

    def offset(self, key: str) -> str:
        """A connectivity or an axis."""
        if key not in self._offsets:
            raise Untranslatable(f"the offset provider has no `{key}`")
        kind = self._offsets[key]
        if isinstance(kind, common.Dimension):
            return self.axis(kind)
        if not isinstance(kind, common.NeighborConnectivityType):
            raise Untranslatable(f"the offset `{key}` is no neighbor table")
        name = self._name("link", key)
        self.links[name] = Link(name, self.axis(kind.source_dim), self.axis(kind.codomain), key)
        return name

    def slots(self, local: common.Dimension, others: Iterable[common.Dimension]) -> str:
        """The connectivity of a local dimension, in a field that has those others too."""
        horizontal = [d for d in others if d.kind == common.DimensionKind.HORIZONTAL]
        keys = [
            key
            for key, kind in self._offsets.items()
            if getattr(kind, "neighbor_dim", None) == local and kind.source_dim in horizontal
        ]
        if keys:
            return self.offset(local.value if local.value in keys else keys[0])
        if not horizontal:
            raise Untranslatable(f"a field on `{local.value}` needs a horizontal dimension too")
        source = self.axis(horizontal[0])
        name = self._name("link", f"{source}_{local.value}")
        self.links[name] = Link(name, source, source, None)
        return name
