"""Dimensions, meshes and fields for the tests, and the comparison with embedded execution."""

import itertools

import gt4py.next as gtx
import numpy as np
from gt4py.next import common

import fencil
from fencil.gt4py import backend

X, Y = gtx.Dimension("X"), gtx.Dimension("Y")
K = gtx.Dimension("K", gtx.DimensionKind.VERTICAL)
KHalf = common.flip_staggered(K)
Cell, Edge, Vertex = (gtx.Dimension(name) for name in ("Cell", "Edge", "Vertex"))
C2EDim, E2CDim, V2EDim = (gtx.Dimension(n, gtx.DimensionKind.LOCAL) for n in ("C2E", "E2C", "V2E"))
C2E = gtx.FieldOffset("C2E", source=Edge, target=(Cell, C2EDim))
E2C = gtx.FieldOffset("E2C", source=Cell, target=(Edge, E2CDim))
V2E = gtx.FieldOffset("V2E", source=Edge, target=(Vertex, V2EDim))
Koff = gtx.FieldOffset("Koff", source=K, target=(K,))

XK = gtx.Field[gtx.Dims[X, K], gtx.float64]
CellK = gtx.Field[gtx.Dims[Cell, K], gtx.float64]
EdgeK = gtx.Field[gtx.Dims[Edge, K], gtx.float64]
VertexK = gtx.Field[gtx.Dims[Vertex, K], gtx.float64]

SPHERE = "icosahedral:R2B3"
_mesh = fencil.Mesh(SPHERE)
SIZES = {X: 7, Y: 5, K: 9, KHalf: 10, C2EDim: 3, E2CDim: 2, V2EDim: 6}
SIZES |= {d: _mesh.count(d.value) for d in (Cell, Edge, Vertex)}
TABLES = {
    offset.value: gtx.as_connectivity(
        offset.target,
        offset.source,
        _mesh.table(offset.value),
        skip_value=-1 if offset is V2E else None,
    )
    for offset in (C2E, E2C, V2E)
}
_seeds = itertools.count()


def field(*dimensions, dtype=np.float64, low=1, high=2, allocator=backend, **ranges):
    """Random values. A dimension's range is given by its name, or else is the usual one."""
    domain = gtx.domain({d: ranges.get(d.value, SIZES.get(d)) for d in dimensions})
    values = np.random.default_rng(next(_seeds)).uniform(low, high, domain.shape).astype(dtype)
    return gtx.as_field(domain, values, allocator=allocator)


def _copy(value, copies):
    if isinstance(value, tuple):
        return tuple(_copy(part, copies) for part in value)
    if not isinstance(value, gtx.Field):
        return value
    return copies.setdefault(id(value), (value, gtx.as_field(value.domain, value.asnumpy())))[1]


def agrees(program, *arguments, compiled=None, tolerance=1e-13, tables=TABLES, **named):
    """Runs it embedded on copies, and on fencil. Afterwards every field must be alike in both."""
    copies = {}
    copied = {name: _copy(value, copies) for name, value in named.items()}
    positional = _copy(arguments, copies)
    before = [copy.asnumpy().copy() for _, copy in copies.values()]
    program(*positional, **copied, offset_provider=tables)
    (compiled or program.with_backend(backend))(*arguments, **named, offset_provider=tables)
    for ours, wanted in copies.values():
        np.testing.assert_allclose(ours.asnumpy(), wanted.asnumpy(), rtol=tolerance, atol=tolerance)
    assert any(
        (old != new.asnumpy()).any() for old, (_, new) in zip(before, copies.values(), strict=True)
    )
