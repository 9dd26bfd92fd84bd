import array
import ctypes
import sys

import numpy as np
import pytest
from support import PROGRAMS, random

import fencil

TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64"


@pytest.fixture(scope="module")
def module():
    return fencil.load(PROGRAMS)


class Tensor:
    """Offers nothing but DLPack."""

    def __init__(self, values, device=1):
        self.values, self.device = values, device

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device, 0


SELECTIONS = {
    "padded": lambda a: a[3:9, 2:9],
    "strided": lambda a: a[:12:2, :21:3],
    "reversed": lambda a: a[5::-1, 6::-1],
    "transposed": lambda a: a[:7, :6].T,
}


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, Tensor])
@pytest.mark.parametrize("source", SELECTIONS)
@pytest.mark.parametrize("target", SELECTIONS)
def test_strides(module, wrap, source, target):
    u, whole = SELECTIONS[source](random(21, 21)), np.zeros((21, 21))
    expected = whole.copy()
    SELECTIONS[target](expected)[...] = 2 * u
    module.scale(wrap(u), 2, wrap(SELECTIONS[target](whole)))
    assert (whole == expected).all()


def test_read_only_and_repeated_inputs(module):
    u, out = np.broadcast_to(random(5), (4, 5)), np.empty((4, 5))
    module.scale(u, 3, out)
    assert (out == 3 * u).all()


def test_a_member_of_records(module):
    records = np.zeros((4, 5), [("u", "f8"), ("tag", "i8"), ("out", "f8")])
    records["u"] = random(4, 5)
    module.scale(records["u"], 3, records["out"])
    assert (records["out"] == 3 * records["u"]).all()
    assert not records["tag"].any()


def test_overlapping_arguments(module):
    u = random(9, 4)
    expected = u.copy()
    expected[1:-1] = u[:-2] + u[2:]
    module.smooth(u, u)
    assert (u == expected).all()


def test_an_empty_array(module):
    assert module.total(np.empty((0, 3))) == 0


@pytest.mark.parametrize("dtype", TYPES.split())
def test_element_types(dtype):
    copy = fencil.load(
        f"fencil copy(u: {dtype}[I], s: {dtype}, out: {dtype}[I], t: {dtype}) "
        "{ out <- u; t <- s; }"
    ).copy
    u, out = np.arange(5).astype(dtype), np.zeros(5, dtype)
    largest = np.iinfo(dtype).max if "int" in dtype else u[4].item()
    for value in (largest, np.dtype(dtype).type(largest)):
        result = copy(u, value, out)
        assert (result, type(result)) == (largest, type(largest))
    assert (out == u).all()


def test_buffers_of_the_standard_library():
    double = fencil.load("fencil double(u: float32[I], out: float32[I]) { out <- 2 * u; }").double
    out = (ctypes.c_float * 3)()
    double(array.array("f", [1, 2, 3]), out)
    assert list(out) == [2, 4, 6]


def test_origin(module):
    u, out = random(8, 3), np.zeros((6, 3))
    module.smooth(fencil.View(u, origin=(-1, 5)), fencil.View(Tensor(out), origin=(0, 5)))
    assert (out == u[:-2] + u[2:]).all()


def read_only(values):
    values.flags.writeable = False
    return values


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("u", np.ones((4, 5), np.float32), "float32"),
        ("u", np.ones((4, 5), np.dtype(float).newbyteorder()), "byte order"),
        ("u", np.ones((4, 5), complex), "elements of"),
        ("u", np.ones((4, 5), np.float16), "elements of"),
        ("u", np.ones((4, 5), object), "elements of"),
        ("u", np.ones((4, 5), "M8[s]"), "access to its memory"),
        ("u", np.ones(20), "`u`"),
        ("u", np.ones((3, 5)), "`u`"),
        ("u", np.ones((1,) * 12), "12 axes"),
        ("u", [[1.0] * 5] * 4, "not an array"),
        ("u", 1.0, "`u`"),
        ("u", Tensor(np.ones((4, 5)), device=2), "GPU"),
        ("u", Tensor(np.ones((4, 5), complex)), "elements of"),
        ("u", fencil.View(np.ones((4, 5)), origin=(1,)), "origin"),
        ("u", fencil.View(np.ones((4, 5, 1)), blocked=4), "cannot be blocked"),
        ("factor", "2", "takes a number"),
        ("factor", 10**400, "does not fit"),
        ("factor", np.ones(2), "`factor`"),
        ("out", read_only(np.zeros((4, 5))), "read-only"),
        ("out", np.zeros((4, 5), np.float32), "float32"),
        ("out", Tensor(read_only(np.zeros((4, 5)))), "read-only|access to its memory"),
    ],
)
def test_bad_arguments(module, name, value, message):
    arguments = {"u": np.ones((4, 5)), "factor": 2, "out": np.zeros((4, 5))} | {name: value}
    with pytest.raises(fencil.Error, match=message):
        module.scale(**arguments)
    assert not getattr(arguments["out"], "values", arguments["out"]).any()


def test_bad_views():
    for arguments in ({"origin": (0.5,)}, {"halo": [(1, 2, 3)]}, {"blocked": "4"}):
        with pytest.raises(fencil.UsageError):
            fencil.View(np.ones(3), **arguments)


@pytest.mark.parametrize("wrap", [np.asarray, Tensor, fencil.View])
def test_a_call_keeps_no_reference(module, wrap):
    u = np.ones((2, 2))
    before = sys.getrefcount(u)
    module.total(wrap(u))
    with pytest.raises(fencil.Error):
        module.scale(wrap(u), 2, None)
    assert sys.getrefcount(u) == before
