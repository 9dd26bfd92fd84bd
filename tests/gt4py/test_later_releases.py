"""What GT4Py accepts since the release that icon4py pins."""

import typing

import gt4py
import gt4py.next as gtx
import numpy as np
import pytest
import world
from gt4py.next import neighbor_sum, where
from gt4py.next.experimental import concat_where
from world import SIZES, TABLES, V2E, XK, Cell, CellK, Edge, EdgeK, K, V2EDim, Vertex, VertexK, X

from fencil.gt4py import backend

pytestmark = pytest.mark.skipif(gt4py.__version_info__.release < (1, 2, 6), reason="too old")


def test_concat_where_between_neighbors_and_a_plain_field():
    @gtx.field_operator
    def mixed(e: EdgeK, v: VertexK) -> VertexK:
        upper = neighbor_sum(concat_where(K < 4, e(V2E), v), axis=V2EDim)
        lower, scale = concat_where(Vertex < 50, (2.0, v), (e(V2E), 3.0))
        return upper + scale * neighbor_sum(lower, axis=V2EDim)

    e, v, out = world.field(Edge, K), world.field(Vertex, K), world.field(Vertex, K)
    mixed.with_backend(backend)(e, v, out=out, offset_provider=TABLES)
    table = TABLES["V2E"].asnumpy()
    exists = (table >= 0)[..., None]
    around, count = (e.asnumpy()[table] * exists).sum(1), exists.sum(1)
    upper = np.where(np.arange(SIZES[K]) < 4, around, count * v.asnumpy())
    rest = np.where(np.arange(SIZES[Vertex])[:, None] < 50, 2 * count * v.asnumpy(), 3 * around)
    np.testing.assert_allclose(out.asnumpy(), upper + rest, rtol=1e-13)


class Wind(typing.NamedTuple):
    u: XK
    v: XK


def test_choices_between_named_tuples():
    @gtx.field_operator
    def chosen(a: XK, b: XK) -> XK:
        wind = where(a > b, Wind(a, b), Wind(b, -a))
        wind = concat_where(K < 3, wind, Wind(a + b, b))
        return wind.u - 2.0 * wind.v

    world.agrees(chosen, world.field(X, K), world.field(X, K), out=world.field(X, K))


def test_an_offset_named_through_its_module():
    @gtx.field_operator
    def first(e: EdgeK) -> CellK:
        return e(world.C2E[0])

    world.agrees(first, world.field(Edge, K), out=world.field(Cell, K))
