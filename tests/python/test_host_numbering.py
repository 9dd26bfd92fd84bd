"""Arrays on a mesh that stay in the host's order: colorized in place, or holding only a part."""

import numpy as np
import pytest
from support import random

import fencil

GRAD_DIV = """
fencil f(vn: float64[Edge, K], w: float64[Cell, C2E], first: int64, out: float64[Edge, K]) {
  div = sum(vn[C2E] * w);
  out @ (Edge: first .. hi(out, Edge)) <- div[E2C[1]] - div[E2C[0]] + float64(index(Edge));
}"""


def by_color(count, colors):
    return np.arange(count) % colors * (count // colors) + np.arange(count) // colors


def renumbered(spec, cells, edges):
    """The two functions give each element's new number."""
    mesh = fencil.Mesh(spec)
    new = {"C": cells(mesh.count("Cell"), 2), "E": edges(mesh.count("Edge"), 3)}
    return {
        name: new[name[2]][mesh.table(name)][np.argsort(new[name[0]])] for name in ("C2E", "E2C")
    }


def grad_div(tables, order, **options):
    edges, cells = len(tables["E2C"]), len(tables["C2E"])
    vn, w = np.asarray(random(edges, 6), order=order), random(cells, 3)
    out = np.full_like(vn, 7)
    bound = fencil.load(GRAD_DIV, fencil.Mesh(tables=tables, **options)).f.bind(vn, w, 5, out)
    bound()
    div = (vn[tables["C2E"]] * w[..., None]).sum(axis=1)
    wanted = div[tables["E2C"][:, 1]] - div[tables["E2C"][:, 0]] + np.arange(edges)[:, None]
    wanted[:5] = 7
    np.testing.assert_allclose(out, wanted, rtol=0, atol=1e-11)
    return out, bound.statistic("colorized") / bound.statistic("assigned")


def as_is(count, _):
    return np.arange(count)


def shuffled(count, _):
    return np.random.default_rng(count).permutation(count)


@pytest.mark.parametrize("spec", ["torus:24x20", "icosahedral:R2B4"])
@pytest.mark.parametrize(
    ("numbering", "order", "colorized"),
    [
        (as_is, "C", True),
        (as_is, "F", False),
        (by_color, "C", True),
        (by_color, "F", True),
        (shuffled, "C", False),
    ],
)
def test_a_regular_numbering_is_colorized_with_the_same_bits(spec, numbering, order, colorized):
    tables = renumbered(spec, numbering, numbering)
    out, share = grad_div(tables, order)
    assert share > 0.6 if colorized else share == 0
    through_tables, share = grad_div(tables, order, colorize=False)
    assert share == 0
    assert (out == through_tables).all()


def test_rows_that_break_the_pattern_keep_their_meaning():
    tables = renumbered("torus:24x20", as_is, as_is)
    tables["E2C"][::7] = tables["E2C"][::7, ::-1]
    tables["C2E"][::31, 1] = 3
    assert grad_div(tables, "C")[1] > 0.2


PARTS = """
connectivity N: Cell -> Cell;
fencil gather(x: float64[Cell], out: float64[Cell]) { out <- sum(x[N]); }
fencil guarded(x: float64[Cell], out: float64[Cell]) {
  out <- if index(Cell) >= 0 then x[N[0]] else 0;
}
fencil copy(x: float64[Cell], w: float64[Cell, N], out: float64[Cell]) { out <- x; }
"""


@pytest.fixture(params=[False, True], ids=["compiled", "interpreted"])
def partial(request):
    ring = [[(n - 1) % 6, (n + 1) % 6] for n in range(6)]
    module = fencil.load(PARTS, fencil.Mesh(tables={"N": ring}))
    return lambda name: module[name].with_options(partial=True, interpret=request.param)


def part(values, first):
    return fencil.View(values, origin=[first])


def test_partial_arrays(partial):
    x, out = 2.0 ** np.arange(6), np.zeros(8)
    partial("gather")(part(x[1:5], 1), part(out[2:4], 2))
    assert list(out) == [0, 0, 10, 20, 0, 0, 0, 0]
    partial("guarded")(part(x[1:5], 1), out[:6])
    np.testing.assert_equal(out, [np.nan, np.nan, 2, 4, 8, 16, 0, 0])
    partial("copy")(part(np.arange(10.0), -1), np.zeros((6, 2)), out)
    assert list(out) == list(range(1, 9))
    partial("guarded")(np.arange(8.0), out)
    np.testing.assert_equal(out, [5, 0, 1, 2, 3, 4, np.nan, np.nan])


def test_a_partial_array_must_hold_what_is_read(partial):
    out = np.zeros(8)
    with pytest.raises(
        fencil.Error, match=r"`x` has Cell: 1 \.\. 4, but this needs Cell: . \.\. 5"
    ):
        partial("gather")(part(np.ones(3), 1), part(out[2:4], 2))
    with pytest.raises(
        fencil.Error, match=r"table of N has Cell: 0 \.\. 6, but this needs Cell: 0 \.\. 8"
    ):
        partial("gather")(np.ones(8), out)
    with pytest.raises(fencil.Error, match="has 5 entries along Cell"):
        partial("gather").with_options(partial=False)(np.ones(5), out[:6])
    assert not out.any()
