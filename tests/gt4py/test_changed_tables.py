"""Neighbor tables that their owner changes in place between two calls."""

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.next import common, neighbor_sum
from world import C2E, C2EDim, Cell, CellK, Edge, EdgeK, K, field

import fencil
from fencil import _core
from fencil.gt4py import _tables, backend

CELLS, EDGES = 6, 8
DOMAIN = gtx.domain({Cell: CELLS, C2EDim: 3})
LAYOUTS = {
    "rows": lambda: np.zeros((CELLS, 3), np.int32),
    "columns": lambda: np.zeros((3, CELLS), np.int64).T,
    "padded rows": lambda: np.zeros((CELLS, 4), np.int32)[:, :3],
    "padded columns": lambda: np.zeros((3, CELLS + 2), np.int32)[:, :CELLS].T,
    "strided": lambda: np.zeros((CELLS, 6), np.int32)[:, ::2],
    "reversed": lambda: np.zeros((CELLS, 3), np.int32)[::-1, ::-1],
}


@gtx.field_operator
def around(e: EdgeK) -> CellK:
    return neighbor_sum(e(C2E), axis=C2EDim)


@gtx.field_operator
def twice_around(e: EdgeK) -> CellK:
    return 2.0 * neighbor_sum(e(C2E), axis=C2EDim)


def connectivity(entries):
    """On the memory of `entries` itself."""
    entries[...] = np.arange(3 * CELLS).reshape(CELLS, 3) % (EDGES - 1)
    return common._connectivity(entries, codomain=Edge, domain=DOMAIN, skip_value=-1)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_snapshot_sees_a_change_of_any_entry(layout):
    entries = LAYOUTS[layout]()
    snapshot = _core.Snapshot(connectivity(entries).ndarray, "C2E")
    for index in np.ndindex(entries.shape):
        entries[index] += 1 << 24
        assert not snapshot.matches(entries)
        entries[index] -= 1 << 24
        assert snapshot.matches(entries)


def test_every_program_follows_each_change_and_only_a_change_makes_a_mesh(monkeypatch):
    meshes = []

    def counted(**arguments):
        meshes.append(fencil.Mesh(**arguments))
        return meshes[-1]

    monkeypatch.setattr(_tables, "Mesh", counted)
    entries = LAYOUTS["padded columns"]()
    tables = {"C2E": connectivity(entries)}
    e, out = field(Edge, K, Edge=EDGES), field(Cell, K, Cell=CELLS)
    programs = {1: around.with_backend(backend), 2: twice_around.with_backend(backend)}
    # No change, another neighbor, an edge that no cell had, a missing neighbor, and no change.
    for index, value in [((0, 0), 0), ((0, 0), 5), ((5, 2), EDGES - 1), ((2, 1), -1), ((0, 0), 5)]:
        entries[index] = value
        wanted = (e.asnumpy()[entries] * (entries >= 0)[..., None]).sum(axis=1)
        for factor, program in programs.items():
            program(e, out=out, offset_provider=tables)
            np.testing.assert_allclose(out.asnumpy(), factor * wanted, rtol=1e-14)
    assert len(meshes) == 4

    entries[1, 1] = -7
    with pytest.raises(fencil.Error, match="C2E has the element -7"):
        programs[1](e, out=out, offset_provider=tables)


def test_masked_fields_and_tables_are_refused():
    table = connectivity(LAYOUTS["rows"]())
    e, out = field(Edge, K, Edge=EDGES), field(Cell, K, Cell=CELLS)
    # GT4Py's own constructors drop a mask.
    e = type(e)(e.domain, np.ma.array(e.ndarray))
    table = type(table)(DOMAIN, np.ma.array(table.ndarray), Edge, -1)
    compiled = around.with_backend(backend)
    for name, array in {"e": e.ndarray, "C2E": table.ndarray}.items():
        compiled(e, out=out, offset_provider={"C2E": table})
        array[1, 1] = np.ma.masked
        with pytest.raises(fencil.Error, match=f"`{name}` has masked elements"):
            compiled(e, out=out, offset_provider={"C2E": table})
        array.mask = False
