"""Arguments that fencil makes: from numbers, expressions, files and the mesh."""

import gc

import numpy as np
import pytest
import support
from support import NABLA2, PROGRAMS, assert_close, random

import fencil

PAIR = """
twice(x) = 2 * x;
fencil f(p: {float64[I], int8}, out: float64[I], large: uint64, flag: bool) { out <- p[0] + p[1]; }
"""


@pytest.fixture(scope="module")
def module():
    return fencil.load(PROGRAMS)


def test_expressions_and_the_mesh_s_variables():
    mesh = fencil.Mesh("icosahedral:R2B3")
    bound = fencil.load(NABLA2, mesh).nabla2.initialize({"K": 5}, vn="elat * index(K)")
    assert not bound.field("out").to_numpy().any()
    bound()
    vn = mesh.variable("elat")[:, None] * np.arange(5)
    assert (bound.field("vn").to_numpy() == vn).all()
    assert_close(bound.field("out").to_numpy(), support.nabla2(mesh, vn))
    assert bound.statistic("colorized") > 0
    assert bound.statistic("reordered_bytes") == 0


def test_numbers_keep_every_bit(module):
    bound = module.scale.initialize({"I": 2, "J": 3}, out="u * factor", u=0.1 + 0.2, factor=-1e-300)
    assert bound.scalar("factor") == -1e-300
    assert (bound.field("u").to_numpy() == np.full((2, 3), 0.1 + 0.2)).all()
    assert (bound.field("out").to_numpy() == (0.1 + 0.2) * -1e-300).all()


def test_what_is_saved_reads_back(module, tmp_path):
    u, file = random(3, 4), tmp_path / "state.nc"
    np.save(tmp_path / "u.npy", u)
    first = module.advance.initialize(u=tmp_path / "u.npy")
    first.run(steps=2)
    first.save(u=file, steps=file)
    second = module.advance.initialize(u=f"{file}:u", steps=f"{file}:steps")
    assert second() == second.scalar("steps") == 3
    assert (second.field("u").to_numpy() == u + 1 + 1 + 1).all()


def test_a_field_is_shared_and_gives_sizes_and_values(module):
    first = module.advance.initialize({"I": 2, "J": 3}, u=0)
    first()
    second = module.scale.initialize(u=first.field("u"), factor=np.float32(3), out="u + factor")
    out = second.field("out")
    assert (out.shape, out.to_numpy()[1, 2]) == ((2, 3), 4)
    first()
    second()
    del first, second
    gc.collect()
    assert (out.to_numpy() == 6).all()


def test_an_array_is_used_in_place(module):
    u = random(2, 3)
    bound = module.scale.initialize(u=u, factor=2)
    u += 1
    bound()
    assert (bound.field("out").to_numpy() == 2 * u).all()
    with pytest.raises(fencil.Error, match="`u` is not bound to an owned field"):
        bound.field("u")
    with pytest.raises(fencil.Error, match="`u` is an array of the host"):
        module.scale.initialize(u=u, factor=2, out="u + 1")


def test_tuples_and_the_types_of_scalars():
    f = fencil.load(PAIR).f
    bound = f.initialize({"I": 3}, p="{twice(index(I)), 5}", large=2**64 - 1, flag=True)
    bound()
    assert bound.field("out").to_numpy().tolist() == [5, 7, 9]
    assert (bound.scalar("p[1]"), bound.scalar("large")) == (5, 2**64 - 1)
    assert bound.scalar("flag") is True
    again = f.initialize(p=(bound.field("out"), 1), large=0, flag=False)
    again()
    assert again.field("out").to_numpy().tolist() == [6, 8, 10]


def test_a_refused_update_keeps_what_was_made(module):
    bound = module.scale.initialize({"I": 2, "J": 2}, u=1.5, factor=2)
    with pytest.raises(fencil.Error):
        bound.update(factor=7, u=np.zeros(3))
    bound()
    assert (bound.field("out").to_numpy() == 3).all()


def test_a_frozen_scalar(module):
    bound = module.scale.with_options(frozen="factor").initialize({"I": 2, "J": 2}, u=1, factor=2)
    bound()
    bound.update(factor=3)
    bound()
    assert sum(map(bound.statistic, ("compilations", "disk_hits", "memory_hits"))) == 2
    assert (bound.field("out").to_numpy() == 3).all()


@pytest.mark.parametrize(
    ("sizes", "values", "message"),
    [
        ({"I": 2, "J": 2}, {"u": 1}, "the input `factor: float64` has no value"),
        ({"I": 2}, {"u": 1, "factor": 1}, "nothing gives the size of `u` along J"),
        ({"I": 2, "J": 2}, {"u": 1, "factor": 1, "facter": 1}, "facter"),
        ({"I": 2, "J": 2}, {"u": "1 +", "factor": 1}, "the value of u"),
        (None, {"u": "absent.npy", "factor": 1}, "absent.npy"),
        (None, {"u": np.zeros((2, 2), "int8"), "factor": 1}, "int8"),
        ([2, 2], {"u": 1, "factor": 1}, "`sizes`"),
    ],
)
def test_wrong_values(module, sizes, values, message):
    with pytest.raises(fencil.Error, match=message):
        module.scale.initialize(sizes, **values)


def test_wrong_names(module):
    bound = module.scale.initialize({"I": 2, "J": 2}, u=1, factor=2)
    with pytest.raises(fencil.Error, match="`u` is a field, not a scalar"):
        bound.scalar("u")
    with pytest.raises(fencil.Error, match="`factor` is not bound to an owned field"):
        bound.field("factor")
    for ask in (bound.field, bound.scalar):
        with pytest.raises(fencil.Error, match="absent"):
            ask("absent")


def test_a_field_that_is_read_before_it_is_written_needs_a_value(module):
    with pytest.raises(fencil.Error, match="u=0"):
        module.advance.initialize({"I": 2, "J": 3})
