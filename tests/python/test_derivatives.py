"""Gradients and the two products with a Jacobian."""

import re
import sys

import numpy as np
import pytest
import xarray
from manual import block_with, commands
from support import NABLA2, PROGRAMS, ROOT, assert_close, geometry, nabla2, random, run

import fencil

COOL = block_with("derivatives", "fencil cool")
FIRST = np.linspace(1, 3, 5)


def slopes_of_cooling(first, rate, steps=10):
    cooled = (1 - rate) ** steps * first
    return 2 * (cooled - 1) * (1 - rate) ** steps, (2 * (cooled - 1) * cooled).sum() * -steps / (
        1 - rate
    )


def test_the_manual():
    names = {"fencil": fencil, "np": np, "module": fencil.load(COOL), "first": FIRST}
    exec(block_with("derivatives", "gradient =", "python"), names)
    for found, wanted in zip(names["slopes"].values(), slopes_of_cooling(FIRST, 0.1), strict=True):
        assert_close(found, wanted)
    assert_close(names["misfit"], ((0.9**10 * FIRST - 1) ** 2).sum())
    exec(block_with("derivatives", "weights =", "python"), names)
    assert_close(names["back"]["t"], 0.9**10 * names["weights"])
    assert_close(names["forth"]["t"], -10 * 0.9**9 * FIRST)


@pytest.mark.parametrize("checkpoint_bytes", [1, 200, 1000])
def test_checkpoints_and_steps_change_no_bit(checkpoint_bytes):
    cool = fencil.load(COOL).cool
    _, wanted = cool.gradient("misfit", ["t", "rate"])(FIRST.copy(), 0.01, 60)
    limited = cool.gradient("misfit", "t,rate", steps=3, checkpoint_bytes=checkpoint_bytes)
    _, found = limited(FIRST.copy(), 0.01, 20)
    assert (found["t"] == wanted["t"]).all()
    assert found["rate"] == wanted["rate"]
    assert_close(found["rate"], slopes_of_cooling(FIRST, 0.01, 60)[1])


def test_the_gradient_has_the_kind_of_its_input():
    module = fencil.load(COOL)
    gradient, wanted = module.cool.gradient("misfit", "t"), slopes_of_cooling(FIRST, 0.1)[0]
    owned = module.field("float64[I]", I=5)
    owned.copy_from(FIRST)
    assert_close(gradient(owned, 0.1, 10)[1]["t"].to_numpy(), wanted)
    named = xarray.DataArray(FIRST.copy(), coords={"I": 2 * np.arange(5)})
    found = gradient(named, 0.1, 10)[1]["t"]
    assert_close(found.values, wanted)
    assert found["I"].equals(named["I"])
    assert_close(gradient(fencil.View(FIRST.copy(), origin=[3]), 0.1, 10)[1]["t"], wanted)


def test_both_products_on_a_mesh():
    mesh = fencil.Mesh("icosahedral:R2B3")
    function = fencil.load(NABLA2, mesh).nabla2
    vn, change, weights = (random(7680, 3) ** n for n in (1, 2, 3))
    arguments = {"vn": vn, "out": np.zeros_like(vn), **geometry(mesh)}
    _, forth = function.jvp("out", "vn")({"vn": change}, **arguments)
    _, back = function.vjp("out", "vn")({"out": weights}, **arguments)
    assert_close(arguments["out"], nabla2(mesh, vn))
    assert_close(forth["out"], nabla2(mesh, change))
    assert np.vdot(back["vn"], change) == pytest.approx(np.vdot(weights, forth["out"]), rel=1e-11)


def test_a_stencil_in_cpp():
    hdiff = fencil.load(ROOT / "examples" / "stencils" / "hdiff.cpp").hdiff
    u, coeff, out = random(9, 8, 2), random(9, 8, 2) ** 2, np.zeros((9, 8, 2))
    _, factor, target = hdiff.parameters
    _, back = hdiff.vjp(target, factor)({target: np.ones_like(u)}, u, coeff, out)
    inner = np.s_[2:-2, 2:-2]
    # The result is linear in the coefficient.
    assert_close((back[factor] * coeff)[inner], (out - u)[inner])


@pytest.mark.parametrize(
    ("derive", "message"),
    [
        (lambda m: m.scale.gradient("out", "u"), "`out` is a field"),
        (lambda m: m.advance.vjp("u", "steps"), "only floats have derivatives"),
        (lambda m: m.scale.jvp("factor", "u"), "never assigns `factor`"),
        (lambda m: m.total.gradient("result", "v"), "no parameter `v`"),
        (lambda m: m.total.gradient("result", "u")(1, 2, 3), r"arguments \(u, result\)"),
        (lambda m: m.scale.vjp("out", "u")(random(2, 2)), "each cotangent"),
        (lambda m: m.scale.vjp("out", "u")({}, random(2, 2), 1.0, random(2, 2)), "out.cotangent"),
    ],
)
def test_errors(derive, message):
    with pytest.raises(fencil.Error, match=message):
        derive(fencil.load(PROGRAMS))


def test_the_example_recovers_the_first_depth(tmp_path):
    (words,) = commands("derivatives", "^python ")
    picture = tmp_path / "depths.png"
    output = run(
        sys.executable, ROOT / words[1], "--mesh", "icosahedral:R2B2", "--picture", picture
    )
    before, after = map(float, re.findall(r"(\S+) m\b", output))
    assert after < 1e-3 * before
    assert picture.read_bytes().startswith(b"\x89PNG")
