"""Arrays whose memory is not what their owner sees: masked ones, and copies made for export."""

import sys

import numpy as np
import pytest
from support import PROGRAMS

import fencil

PAIRS = "fencil add(p: {float64[I, J], float64}, out: float64[I, J]) { out <- p[0] + p[1]; }"


@pytest.fixture(scope="module")
def module():
    return fencil.load(PROGRAMS + PAIRS)


def zeros():
    return np.zeros((2, 3))


def owned(module):
    return module.field("float64[I, J]", I=2, J=3)


def updated(bound, **arguments):
    bound.update(**arguments)
    return bound


ONE_READ = {
    "call": lambda m, a: m.total(a),
    "view": lambda m, a: m.total(fencil.View(a, origin=(1, 1))),
    "tuple": lambda m, a: m.add((a, 1.0), zeros()),
    "copy_from": lambda m, a: owned(m).copy_from(a),
}
BINDINGS = {
    "bind": lambda m, a: m.total.bind(a),
    "bound view": lambda m, a: m.total.bind(fencil.View(a)),
    "update": lambda m, a: updated(m.total.bind(zeros()), u=a),
    "initialize": lambda m, a: m.total.initialize(u=a),
}
WRITES = {
    "output": lambda m, a: m.scale(zeros(), 1, a),
    "output view": lambda m, a: m.scale(zeros(), 1, fencil.View(a)),
    "bound output": lambda m, a: m.scale.bind(zeros(), 1, a)(),
    "copy_to": lambda m, a: owned(m).copy_to(a),
}
ROUTES = ONE_READ | BINDINGS | WRITES | {"memoryview": lambda m, a: m.total(memoryview(a))}


@pytest.mark.parametrize("route", ROUTES)
def test_only_masked_elements_are_refused(module, route):
    for mask in (np.ma.nomask, False):
        ROUTES[route](module, np.ma.array(np.ones((2, 3)), mask=mask))
    array = np.ma.array(np.ones((2, 3)), mask=[[0, 0, 0], [0, 0, 1]])
    with pytest.raises(fencil.Error, match=r"` has masked elements.*\nnote: .*filled"):
        ROUTES[route](module, array)
    assert (array.data == 1).all()


def test_the_mask_of_a_slice(module):
    whole = np.ma.array(np.ones((4, 4)))
    whole[2, 2] = np.ma.masked
    assert module.total(whole[1::2, ::2]) == 4
    for part in (whole[::2, ::2], whole.T, whole[2:3, 2:3]):
        with pytest.raises(fencil.Error, match="`u` has masked"):
            module.total(part)


@pytest.mark.parametrize("factor", [np.ma.masked, np.ma.array(2.0, mask=True)])
def test_a_masked_scalar(module, factor):
    for call in (module.scale, module.scale.initialize):
        with pytest.raises(fencil.Error, match="`factor` has masked"):
            call(u=zeros(), factor=factor, out=zeros())


@pytest.mark.parametrize("route", BINDINGS)
@pytest.mark.parametrize("mask", [np.ma.nomask, False])
def test_a_mask_that_appears_after_binding(module, route, mask, tmp_path):
    u = np.ma.array(np.ones((2, 3)), mask=mask)
    bound = BINDINGS[route](module, u)
    assert bound() == 6
    u[1, 0] = np.ma.masked
    for use in (bound, lambda: bound.run(steps=2), lambda: bound.save(u=tmp_path / "u.npy")):
        with pytest.raises(fencil.Error, match="`u` has masked"):
            use()
    u[1, 0] = 5
    assert bound() == 10


def test_masked_tables_and_owners():
    table = np.ma.array([[0, 1], [1, 2]])
    assert fencil.Mesh(tables={"E2C": table}).table("E2C").tolist() == [[0, 1], [1, 2]]
    with pytest.raises(fencil.Error, match="`numbers` has masked"):
        fencil.Mesh(tables={"E2C": table}, owners={"Edge": (np.ma.masked_equal([0, 1], 1), [0, 0])})
    table[1, 1] = np.ma.masked
    for given in (table, list(table)):
        with pytest.raises(fencil.Error, match="`E2C` has masked"):
            fencil.Mesh(tables={"E2C": given})


def test_a_mesh_keeps_the_table_that_it_was_given():
    table, out = np.array([[0, 1], [1, 2]], np.int32), np.zeros(2)
    mesh = fencil.Mesh(tables={"E2C": table})
    table[0, 0] = 2
    text = "fencil f(u: float64[Cell], out: float64[Edge]) { out <- sum(u[E2C]); }"
    fencil.load(text, mesh).f(np.array([1.0, 10, 100]), out)
    assert out.tolist() == [11, 110]


needs_dlpack_1 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="this NumPy has no flags in DLPack"
)


class Producer:
    def __init__(self):
        self.values = np.ones((2, 3))


class CopiesUnlessAsked(Producer):
    def __dlpack__(self, *, copy=None, **options):
        values = self.values if copy is False else self.values.copy()
        return values.__dlpack__(**({} if values.flags.writeable else options))


class Old(Producer):
    def __dlpack__(self, stream=None):
        return self.values.__dlpack__()


class HasToCopy(Producer):
    """Its copies all have one address, so only its refusal gives it away."""

    def __dlpack__(self, *, copy=None, **options):
        if copy is False:
            raise BufferError("cannot export without a copy")
        return vars(self).setdefault("staged", self.values.copy()).__dlpack__(**options)


class FlagsItsCopy(Producer):
    """It exports only once, so only the flag gives it away."""

    def __dlpack__(self, *, copy=None, **options):
        if vars(self).setdefault("first", options) is not options:
            raise BufferError("it is on loan")
        return self.values.__dlpack__(copy=True, **options)


class OldAndCopies(Producer):
    def __dlpack__(self, stream=None):
        return self.values.copy().__dlpack__()


class CopiesItsBuffer(Producer):
    def __buffer__(self, flags):
        return memoryview(self.values.copy())


COPIERS = [HasToCopy, pytest.param(FlagsItsCopy, marks=needs_dlpack_1), OldAndCopies]
COPIERS += [CopiesItsBuffer] if sys.version_info >= (3, 12) else []


@pytest.mark.parametrize("kind", COPIERS)
def test_a_copy_is_only_good_for_one_read(module, kind):
    assert module.total(kind()) == 6
    for use in ONE_READ.values():
        use(module, kind())
    for use in WRITES.values():
        with pytest.raises(fencil.Error, match=r"hands over a copy .* would be lost"):
            use(module, kind())
    for use in BINDINGS.values():
        with pytest.raises(fencil.Error, match=r"`u` hands over a copy .* later changes"):
            use(module, kind())


@pytest.mark.parametrize("kind", [CopiesUnlessAsked, Old])
def test_a_producer_that_can_lend_its_memory_does(module, kind):
    u, out = kind(), kind()
    bound = module.scale.bind(u, 2, out)
    u.values[...] = 4
    bound()
    assert (out.values == 8).all()


@needs_dlpack_1
def test_a_bound_scalar_that_is_read_only_is_still_read_in_place(module):
    factor, value, out = CopiesUnlessAsked(), np.array(2.0), zeros()
    factor.values = np.broadcast_to(value, ())
    bound = module.scale.bind(np.ones((2, 3)), factor, out)
    value[...] = 3
    bound()
    assert (out == 3).all()


def test_outputs_that_would_need_a_conversion(module):
    class Converts(Producer):
        def __array__(self, dtype=None, copy=None):
            return self.values.copy()

    misaligned = np.zeros(49, np.uint8)[1:].view(float).reshape(2, 3)
    swapped = zeros().astype(np.dtype(float).newbyteorder())
    for out in (Converts(), zeros().tolist(), misaligned, swapped):
        for use in WRITES.values():
            with pytest.raises(fencil.Error, match=r"not an array|not aligned|byte order"):
                use(module, out)
