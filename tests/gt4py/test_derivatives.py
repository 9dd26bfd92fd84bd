"""Products with the Jacobians of GT4Py's programs."""

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.next import float64, neighbor_sum
from manual import block_with
from world import C2E, TABLES, XK, C2EDim, Cell, CellK, Edge, EdgeK, K, X, field

import fencil.gt4py


@gtx.field_operator
def squares(u: EdgeK) -> CellK:
    return neighbor_sum((u * u)(C2E), axis=C2EDim)


@gtx.program
def program(u: EdgeK, out: CellK):
    squares(u, out=out)


@gtx.field_operator
def scaled(u: XK, factor: float64) -> XK:
    return factor * u(K + 1)


def test_the_manual():
    u, out, weights = field(Edge, K), field(Cell, K), field(Cell, K)
    names = {"program": program, "u": u, "out": out, "weights": weights, "tables": TABLES}
    exec(block_with("derivatives", "import fencil.gt4py", "python"), names)
    wanted = 2 * u.asnumpy() * weights.asnumpy()[TABLES["E2C"].asnumpy()].sum(axis=1)
    np.testing.assert_allclose(names["gradients"]["u"].asnumpy(), wanted)
    np.testing.assert_allclose(out.asnumpy(), (u.asnumpy() ** 2)[TABLES["C2E"].asnumpy()].sum(1))


def test_an_operator_on_fields_with_origins():
    u, out = field(X, K, K=(3, 10)), field(X, K, K=(2, 9))
    change = field(X, K, K=(3, 10))
    seeds = {"u": change, "factor": 0.5}
    found = fencil.gt4py.jvp(scaled, "out", "u,factor")(seeds, u, 3.0, out=out)["out"]
    assert found.domain == out.domain
    np.testing.assert_allclose(found.asnumpy(), 3 * change.asnumpy() + 0.5 * u.asnumpy())
    back = fencil.gt4py.vjp(scaled, "out", "factor")({"out": found}, u, 3.0, out=out)
    assert back["factor"] == pytest.approx(np.vdot(found.asnumpy(), u.asnumpy()))


def test_another_backend_is_refused():
    with pytest.raises(fencil.UsageError, match="only a backend of fencil"):
        fencil.gt4py.vjp(program, "out", "u", backend=gtx.itir_python)
