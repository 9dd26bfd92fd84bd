"""Fields that reach beyond their tables, and tables that cover only a range of a location."""

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.next import float64, neighbor_sum, where
from gt4py.next.experimental import concat_where
from world import C2E, E2C, XK, C2EDim, Cell, CellK, Edge, EdgeK, K, X, agrees, field

import fencil
from fencil.gt4py import backend, make_backend

Terms = gtx.Dimension("Terms", gtx.DimensionKind.LOCAL)


def sides(rows, first_edge=0):
    domain = gtx.domain({Cell: rows, C2EDim: 3})
    entries = first_edge + np.arange(domain.shape[0] * 3, dtype=np.int32).reshape(-1, 3)
    return {"C2E": gtx.as_connectivity(domain, Edge, entries)}


@gtx.field_operator
def around(e: EdgeK) -> CellK:
    return neighbor_sum(e(C2E), axis=C2EDim)


@gtx.field_operator
def both_ways(e: EdgeK, c: CellK) -> CellK:
    return where(c > 1.2, c(Cell - 1), c(Cell + 1)) + c(Cell - 1) + around(e)


@gtx.field_operator
def weighted(w: gtx.Field[[X, Terms], float64], a: XK) -> XK:
    return where(a > 0.0, a(X - 1) * w[Terms(1)], 0.0)


@gtx.field_operator
def first_edges(c: CellK, e: EdgeK) -> EdgeK:
    return concat_where(Edge < 3, c(E2C[0]), e)


@pytest.fixture(params=[backend, make_backend(check=True)], ids=["compiled", "interpreted"])
def on(request):
    return lambda program: program.with_backend(request.param)


def test_a_shift_reaches_a_halo_on_either_side_of_the_tables(on):
    inputs = field(Edge, K, Edge=15), field(Cell, K, Cell=(-1, 6))
    out = field(Cell, K, Cell=5)
    agrees(both_ways, *inputs, out=out, tables=sides(5), compiled=on(both_ways))


def test_a_local_dimension_with_no_table_leaves_its_axis_cartesian(on):
    inputs = field(X, Terms, X=(-2, 5), Terms=3), field(X, K, X=(-3, 5))
    agrees(weighted, *inputs, out=field(X, K, X=(-2, 5)), compiled=on(weighted))


def test_a_table_is_needed_only_on_its_side_of_concat_where(on):
    table = gtx.as_connectivity(E2C.target, Cell, np.arange(6, dtype=np.int32).reshape(3, 2))
    inputs = field(Cell, K, Cell=6), field(Edge, K, Edge=4000)
    out = field(Edge, K, Edge=4000)
    agrees(first_edges, *inputs, out=out, tables={"E2C": table}, compiled=on(first_edges))


def test_a_table_may_start_at_any_element(on):
    out = field(Cell, K, Cell=(2, 5))
    agrees(around, field(Edge, K, Edge=9), out=out, tables=sides((2, 5)), compiled=on(around))


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (sides((2, 5)), "the table of C2E has Cell: 2 .. 5, but this needs Cell: 0 .. 5"),
        (sides(4), "the table of C2E has Cell: 0 .. 4, but this needs Cell: 0 .. 5"),
        (sides((-10, 5)), "the table of C2E has the element -10"),
        (sides(5, first_edge=-5), "the table of C2E has the element -5"),
    ],
)
def test_rows_and_elements_that_do_not_exist_are_refused(on, tables, message):
    out = field(Cell, K, Cell=5)
    before = out.asnumpy().copy()
    with pytest.raises(fencil.Error, match=message):
        on(around)(field(Edge, K, Edge=45), out=out, offset_provider=tables)
    assert (out.asnumpy() == before).all()
