"""The dot-product test on icon4py's programs, with respect to all of their float fields."""

import gt4py.next as gtx
import numpy as np
import pytest

import fencil.gt4py
from bench.peers.icon_cases import CASES, initial, program_of
from bench.peers.icon_worker import arguments_for, read_grid

LEVELS = 16


def like(field, values):
    return gtx.as_field(field.domain, values, allocator=fencil.gt4py.backend)


@pytest.mark.parametrize("name", CASES)
def test_both_modes_agree_with_each_other_and_with_a_difference(name, tmp_path):
    fencil.Mesh("icosahedral:R2B2").save(tmp_path / "grid.nc")
    grid = read_grid(tmp_path / "grid.nc", LEVELS, fencil.gt4py.backend)
    case, program = CASES[name], program_of(name)
    given = {**case.floats, **case.scalars(grid.num_cells, grid.num_edges, LEVELS)}

    def fresh():
        arguments = arguments_for(program, grid, fencil.gt4py.backend, given)
        return arguments | {"offset_provider": grid.connectivities}

    def noise(names, kind):
        return {x: like(fields[x], initial(x + kind, fields[x].shape) - 1) for x in names}

    def dot(a, b):
        return sum(np.vdot(a[x].asnumpy(), b[x].asnumpy()) for x in a)

    fields = {k: x for k, x in fresh().items() if isinstance(x, gtx.Field)}
    inputs = [k for k, x in fields.items() if x.asnumpy().dtype == np.float64]
    changes, weights = noise(inputs, "change"), noise(case.outputs, "weight")
    forth = dot(weights, fencil.gt4py.jvp(program, case.outputs, inputs)(changes, **fresh()))
    back = dot(changes, fencil.gt4py.vjp(program, case.outputs, inputs)(weights, **fresh()))
    assert forth == pytest.approx(back, rel=1e-10)

    def moved(step):
        arguments = fresh()
        for x in inputs:
            arguments[x] = like(fields[x], fields[x].asnumpy() + step * changes[x].asnumpy())
        program.with_backend(fencil.gt4py.backend)(**arguments)
        return dot(weights, arguments)

    assert forth == pytest.approx((moved(1e-8) - moved(-1e-8)) / 2e-8, rel=1e-4)
