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


def by_row(count, colors, pitch=32):
    point, color = np.divmod(np.arange(count), colors)
    return (point // pitch * colors + color) * pitch + point % pitch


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


@pytest.mark.parametrize("spec", ["torus:32x20", "icosahedral:R2B4"])
@pytest.mark.parametrize(
    ("numbering", "order", "colorized"),
    [
        (as_is, "C", True),
        (as_is, "F", False),
        (by_color, "C", True),
        (by_color, "F", True),
        (by_row, "C", True),
        (by_row, "F", True),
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


@pytest.mark.parametrize(("levels", "colorized"), [("4 .. 6", False), ("3 .. 6", True)])
def test_few_levels_of_contiguous_columns_read_tables(levels, colorized):
    text = f"""fencil f(u: float64[Edge, K], out: float64[Cell, K]) {{
      out @ (K: {levels}) <- sum(u[C2E]);
    }}"""
    tables = renumbered("torus:32x20", as_is, as_is)
    arrays = [random(len(tables[name]), 6) for name in ("E2C", "C2E")]
    bound = fencil.load(text, fencil.Mesh(tables=tables)).f.bind(*arrays)
    bound()
    assert (bound.statistic("colorized") > 0) == colorized


def test_rows_that_break_the_pattern_keep_their_meaning():
    tables = renumbered("torus:24x20", as_is, as_is)
    tables["E2C"][::7] = tables["E2C"][::7, ::-1]
    tables["C2E"][::31, 1] = 3
    assert grad_div(tables, "C")[1] > 0.2


def in_blocks(values, nproma):
    """ICON's (nproma, levels or slots, blocks), with NaN after the last element."""
    padded = np.full((-(-len(values) // nproma) * nproma, values.shape[1]), np.nan)
    padded[: len(values)] = values
    return np.asfortranarray(padded.reshape(-1, nproma, values.shape[1]).transpose(1, 2, 0))


@pytest.mark.parametrize("nproma", [3, 8, 16, 50, 96, 1024])
@pytest.mark.parametrize(
    ("numbering", "colorized"), [(by_row, True), (by_color, True), (as_is, False)]
)
def test_blocks_are_colorized_along_rows(numbering, colorized, nproma):
    tables = renumbered("torus:32x20", numbering, numbering)
    wanted, _ = grad_div(tables, "C", colorize=False)
    edges, cells = len(tables["E2C"]), len(tables["C2E"])
    vn, w, out = (
        in_blocks(x, nproma) for x in (random(edges, 6), random(cells, 3), np.full((edges, 6), 7.0))
    )
    views = [fencil.View(x, blocked=n) for x, n in ((vn, edges), (w, cells), (out, edges))]
    bound = fencil.load(GRAD_DIV, fencil.Mesh(tables=tables)).f.bind(*views[:2], 5, views[2])
    bound()
    np.testing.assert_equal(out, in_blocks(wanted, nproma))
    assert (bound.statistic("colorized") > 0.6 * bound.statistic("assigned")) == colorized


GUARDED = """
fencil f(vn: float64[Edge, K], w: float64[Cell, C2E], out: float64[Edge, K]) {
  div = if index(Cell) >= 0 then sum(vn[C2E] * w) else 0;
  out <- div[E2C[1]] - div[E2C[0]] + float64(lo(vn, Edge) + hi(w, Cell));
}"""


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("numbering", "order"), [(as_is, "C"), (by_row, "C"), (by_row, "F")])
def test_parts_of_a_location_are_colorized_where_they_hold_the_neighbors(numbering, order, seed):
    tables = renumbered("torus:32x20", numbering, numbering)
    mesh, rng = fencil.Mesh(tables=tables), np.random.default_rng(seed)
    shapes = [(len(tables["E2C"]), 6), (len(tables["C2E"]), 3), (len(tables["E2C"]), 6)]
    ends = [rng.integers(0, count // 6, 2) for count, _ in shapes]
    outputs, shares = [], []
    for interpret in (True, False):
        arrays = [np.array(random(*shape), order=order) for shape in shapes]
        parts = [part(x[a : len(x) - b], a) for x, (a, b) in zip(arrays, ends, strict=True)]
        function = fencil.load(GUARDED, mesh).f
        bound = function.with_options(partial=True, strict=True, interpret=interpret).bind(*parts)
        bound()
        outputs.append(arrays[2])
        shares.append(bound.statistic("colorized") / len(arrays[2]))
    np.testing.assert_equal(*outputs)
    assert shares[1] > 0.3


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
    return fencil.View(values, origin=[first, *[0] * (values.ndim - 1)])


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
