"""The manual's GT4Py, as it is written."""

import gt4py.next as gtx
from gt4py.next import neighbor_sum
from manual import blocks
from world import C2E, SIZES, SPHERE, TABLES, C2EDim, Cell, CellK, Edge, EdgeK, K, field

import fencil


@gtx.field_operator
def around(u: EdgeK) -> CellK:
    return neighbor_sum(u(C2E), axis=C2EDim)


@gtx.program
def program(u: EdgeK, out: CellK):
    around(u, out=out)


def test_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    u = field(Edge, K)
    domain = gtx.domain({Cell: SIZES[Cell], K: SIZES[K]})
    names = {"gtx": gtx, "program": program, "u": u, "tables": TABLES, "domain": domain}
    wanted = u.asnumpy()[TABLES["C2E"].asnumpy()].sum(axis=1)
    for block in [blocks("README", "python")[1], *blocks("gt4py", "python")]:
        names["out"] = field(Cell, K)
        exec(block, names)
        if "save(" in block:
            saved = fencil.load("program.fen", mesh=fencil.Mesh(SPHERE))
            saved.program(u.ndarray, names["out"].ndarray)
        assert (names["out"].asnumpy() == wanted).all()
