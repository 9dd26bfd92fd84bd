"""Field operators and programs, each compared with GT4Py's embedded execution."""

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.next import (
    astype,
    broadcast,
    common,
    float32,
    float64,
    int8,
    int32,
    min_over,
    neighbor_sum,
    where,
)
from gt4py.next.experimental import as_offset, concat_where
from world import (
    C2E,
    E2C,
    SIZES,
    TABLES,
    V2E,
    XK,
    C2EDim,
    Cell,
    CellK,
    Edge,
    EdgeK,
    K,
    KHalf,
    Koff,
    V2EDim,
    Vertex,
    VertexK,
    X,
    agrees,
    field,
)

from fencil.gt4py import backend, make_backend


@gtx.field_operator
def smooth(u: XK, weight: float64) -> XK:
    return u + weight * (u(X - 1) + u(X + 1) - 2.0 * u) + u(K + 1) ** 2


@pytest.mark.parametrize("allocator", [backend, None])
def test_origins(allocator):
    u = field(X, K, X=(-3, 9), K=(-1, 12), allocator=allocator)
    agrees(smooth, u, 0.25, out=field(X, K, X=(-2, 8), K=(2, 11), allocator=allocator))


def test_any_strides():
    memory = np.random.default_rng(0).random((20, 30))
    u = common._field(memory[::-2, ::3].T, domain=gtx.domain({X: (-1, 9), K: 10}))
    out = common._field(np.zeros((18, 14))[::2, ::-2].T, domain=gtx.domain({X: 7, K: 9}))
    agrees(smooth, u, 0.25, out=out)


def test_nested_tuples():
    @gtx.field_operator
    def swap(pair: tuple[XK, tuple[float64, XK]]) -> tuple[tuple[XK, XK], XK]:
        a, factor, b = pair[0], pair[1][0], pair[1][1]
        return (b * factor, where(a > b, a, -b)), a

    out = ((field(X, K), field(X, K)), field(X, K))
    agrees(swap, (field(X, K), (3.0, field(X, K))), out=out)


def test_a_domain_for_each_output():
    @gtx.field_operator
    def both(e: EdgeK) -> tuple[CellK, EdgeK]:
        return neighbor_sum(e(C2E), axis=C2EDim), e(K + 1)

    @gtx.program
    def run(e: EdgeK, c: CellK, shifted: EdgeK, last: int32):
        both(
            e, out=(c, shifted), domain=({Cell: (5, 99), K: (1, 9)}, {Edge: (0, 40), K: (0, last)})
        )

    agrees(run, field(Edge, K), field(Cell, K), field(Edge, K), 8)


def test_in_place_and_shifted():
    @gtx.field_operator
    def mix(u: XK) -> XK:
        return u(K - 1) + 2.0 * u(K + 1)

    @gtx.program
    def run(u: XK):
        mix(u, out=u[:, 1:-1])
        mix(u, out=u[1:, 2:-1])

    agrees(run, field(X, K))


def test_mixed_precision():
    @gtx.field_operator
    def mixed(
        a: gtx.Field[[X], float32], n: gtx.Field[[X], int32]
    ) -> tuple[gtx.Field[[X], float32], gtx.Field[[X], float64], gtx.Field[[X], int8]]:
        wide = astype(a, float64) / 3.0
        return astype(wide, float32) * float32("0.1") + a**3, wide, astype(n % 300 - n // 7, int8)

    n = field(X, dtype=np.int32, low=-1000, high=1000)
    out = (field(X, dtype=np.float32), field(X), field(X, dtype=np.int8))
    agrees(mixed, field(X, dtype=np.float32), n, out=out, tolerance=2e-7)


def test_staggered_levels():
    @gtx.field_operator
    def slope(half: gtx.Field[[X, KHalf], float64], full: XK) -> XK:
        return (half(K + 0.5) - half(K - 0.5)) / full

    agrees(slope, field(X, KHalf), field(X, K), out=field(X, K))


def test_as_offset():
    @gtx.field_operator
    def pick(u: XK, by: gtx.Field[[X, K], int32]) -> XK:
        return (u * u)(as_offset(Koff, by))

    by = field(X, K, dtype=np.int32, low=-2, high=3)
    agrees(pick, field(X, K, K=(-2, 12)), by, out=field(X, K))


@gtx.field_operator
def grad_div(e: EdgeK, w: gtx.Field[[Cell, C2EDim], float64], start: int32, rim: bool) -> EdgeK:
    div = neighbor_sum(w * e(C2E), axis=C2EDim)
    inner = div(E2C[1]) - div(E2C[0])
    return concat_where(Edge >= start, inner, e) if rim else inner


@pytest.mark.parametrize("colorize", [True, False])
def test_two_hops_and_a_horizontal_concat_where(colorize):
    compiled = grad_div.with_backend(make_backend(colorize=colorize))
    for rim in (True, False, True):
        agrees(
            grad_div,
            field(Edge, K),
            field(Cell, C2EDim),
            77,
            rim,
            out=field(Edge, K),
            compiled=compiled,
        )


def test_part_of_a_mesh():
    arguments = (field(Edge, K), field(Cell, C2EDim), 120, True)
    agrees(grad_div, *arguments, out=field(Edge, K), domain={Edge: (100, 150), K: (2, 5)})


def test_static_arguments():
    @gtx.program
    def run(e: EdgeK, w: gtx.Field[[Cell, C2EDim], float64], start: int32, rim: bool, out: EdgeK):
        grad_div(e, w, start, rim, out=out)

    compiled = run.with_backend(backend).with_compilation_options(enable_jit=False)
    compiled.compile(start=[3, 900], rim=[True], offset_provider=TABLES)
    for start in (3, 900):
        agrees(
            run, field(Edge, K), field(Cell, C2EDim), start, True, field(Edge, K), compiled=compiled
        )


def test_skip_values():
    @gtx.field_operator
    def around(e: EdgeK, w: gtx.Field[[Vertex, V2EDim], float64]) -> tuple[VertexK, VertexK]:
        return neighbor_sum(e(V2E) * w + 10.0, axis=V2EDim), min_over(e(V2E), axis=V2EDim)

    assert (TABLES["V2E"].asnumpy() == -1).sum() == 12
    agrees(around, field(Edge, K), field(Vertex, V2EDim), out=(field(Vertex, K), field(Vertex, K)))


def test_an_unsigned_table():
    @gtx.field_operator
    def around(e: EdgeK) -> VertexK:
        return neighbor_sum(e(V2E), axis=V2EDim)

    table, e = np.abs(TABLES["V2E"].asnumpy()).astype(np.uint32), field(Edge, K)
    tables, out = {"V2E": gtx.as_connectivity([Vertex, V2EDim], Edge, table)}, field(Vertex, K)
    around.with_backend(backend)(e, out=out, offset_provider=tables)
    np.testing.assert_allclose(out.asnumpy(), e.asnumpy()[table].sum(axis=1), rtol=0, atol=1e-12)


Terms = gtx.Dimension("Terms", gtx.DimensionKind.LOCAL)


def test_a_local_dimension_with_no_table():
    @gtx.field_operator
    def pick(w: gtx.Field[[Cell, Terms], float64]) -> gtx.Field[[Cell], float64]:
        return w[Terms(0)] - w[Terms(3)]

    agrees(pick, field(Cell, Terms, Terms=4), out=field(Cell))


def test_names_that_the_language_reserves():
    @gtx.field_operator
    def fencil(let: XK, then: float64, größe: XK, inf: XK) -> XK:
        fn = let * then
        fn = fn + größe
        return fn + broadcast(1.0, (X, K)) * inf

    agrees(fencil, field(X, K), 2.0, field(X, K), field(X, K), out=field(X, K))


@gtx.scan_operator(axis=K, forward=True, init=(0.0, 0.0))
def eliminate(above: tuple[float64, float64], a: float64, d: float64) -> tuple[float64, float64]:
    pivot = 4.0 - a * above[0]
    return a / pivot, (d - a * above[1]) / pivot


@gtx.scan_operator(axis=K, forward=False, init=0.0)
def substitute(below: float64, c: float64, d: float64) -> float64:
    return d - c * below


def test_scans_run_over_the_domain():
    @gtx.field_operator
    def solve(a: XK, d: XK) -> XK:
        c, e = eliminate(a, d(K - 1))
        return substitute(c, e)

    @gtx.program
    def run(a: XK, d: XK, top: int32):
        solve(a, d, out=d, domain={X: (0, 7), K: (top, 8)})

    agrees(run, field(X, K), field(X, K), 2)
    agrees(substitute, field(X, K), field(X, K), out=field(X, K, K=(1, 6)))


def test_a_scan_under_concat_where_starts_at_its_side():
    """Embedded execution has another range for it, so the answer is gtfn's, worked out here."""

    @gtx.field_operator
    def lower_part(c: XK, d: XK, end: int32) -> XK:
        return concat_where(end > K, substitute(c, d), d)

    c, d, out = field(X, K), field(X, K), field(X, K)
    lower_part.with_backend(backend)(c, d, 5, out=out)
    wanted = d.asnumpy().copy()
    for k in (3, 2, 1, 0):
        wanted[:, k] -= c.asnumpy()[:, k] * wanted[:, k + 1]
    np.testing.assert_allclose(out.asnumpy(), wanted, rtol=1e-13, atol=1e-13)


def test_the_allocator_makes_columns_contiguous():
    array = gtx.zeros({Cell: SIZES[Cell], C2EDim: 3, K: 9}, allocator=backend).ndarray
    assert array.strides[2] == 8
    assert array.strides[1] > array.strides[0]
    assert array.ctypes.data % 64 == 0
