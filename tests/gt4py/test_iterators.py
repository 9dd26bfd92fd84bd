"""Iterator-level programs, each compared with GT4Py's embedded execution."""

import functools

import numpy as np
import pytest
from gt4py.next.iterator import builtins as b
from gt4py.next.iterator.runtime import fendef, fundef, if_stmt, offset, set_at, temporary
from world import SIZES, Cell, Edge, K, Vertex, agrees, field

from fencil.gt4py import backend

C2E, E2C, V2E = offset("C2E"), offset("E2C"), offset("V2E")


def check(program, *arguments):
    agrees(program, *arguments, compiled=functools.partial(program, backend=backend))


@fundef
def squares(e):
    return b.reduce(lambda total, x: 0.5 * total + x * x, 0.0)(b.neighbors(C2E, e))


@fundef
def across(e):
    lifted = b.lift(squares)(e)
    return b.deref(b.shift(E2C, 1)(lifted)) - b.deref(b.shift(E2C, 0, C2E, 2)(e))


def test_lift_and_a_general_reduction():
    @fendef
    def program(e, out):
        domain = b.unstructured_domain(b.named_range(Edge, 10, 90))
        set_at(b.as_fieldop(across, domain)(e), domain, out)

    check(program, field(Edge), field(Edge))


def test_can_deref():
    @fundef
    def sixth(e):
        return b.if_(b.can_deref(b.shift(V2E, 5)(e)), 1.0, -1.0) * b.deref(b.shift(V2E, 0)(e))

    @fendef
    def program(e, out):
        domain = b.unstructured_domain(b.named_range(Vertex, SIZES[Vertex] - 50, SIZES[Vertex]))
        set_at(b.as_fieldop(sixth, domain)(e), domain, out)

    out = field(Vertex)
    check(program, field(Edge), out)
    assert (out.asnumpy() < 0).any()


@pytest.mark.parametrize("doubles", [True, False])
def test_a_temporary_under_an_if(doubles):
    @fundef
    def twice(u):
        return 2.0 * b.deref(u)

    @fendef
    def program(u, switch, out):
        domain = b.unstructured_domain(b.named_range(Cell, 1, 6))
        kept = temporary(domain, b.float64)
        set_at(b.as_fieldop(twice, domain)(u), domain, kept)
        if_stmt(
            switch, lambda: set_at(b.as_fieldop(twice, domain)(kept), domain, kept), lambda: None
        )
        set_at(b.as_fieldop(twice, domain)(kept), domain, out)

    check(program, field(Cell), doubles, field(Cell))


def test_index_is_an_int32():
    @fundef
    def numbered(cell, level):
        return b.deref(cell) * 100 + b.deref(level)

    @fendef
    def program(out):
        domain = b.unstructured_domain(b.named_range(Cell, 3, 9), b.named_range(K, 0, 4))
        set_at(b.as_fieldop(numbered, domain)(b.index(Cell), b.index(K)), domain, out)

    check(program, field(Cell, K, dtype=np.int32))
