"""Derivatives from the command and the REPL."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray
from command import IS_SANITIZED, fencil, on_ranks, repl
from manual import block_with, blocks, commands

COOL = ["cool.fen", "--size", "I=4", "t=3", "rate=0.1", "steps=10"]
LEFT = 0.9**10
# A value that `let_here` takes along through a table, and a solver's coefficient.
CARRIED = """
fencil f(q: float64[Edge, K], c: float64[K], cost: float64) {
  for n in 0 .. 3 {
    q <- let_here(q, fn(own) -> sum(sin(own + q[V2E]))[E2V[1]]) / 6;
    q <- scan(fn(s, x, c) -> x + c * s, true, 0.0)(q, c);
  }
  cost <- sum(q * q, Edge, K);
}
"""


@pytest.fixture(autouse=True)
def files():
    Path("cool.fen").write_text(block_with("derivatives", "fencil cool"))


def test_the_manual_s_command():
    words = commands("derivatives", "^fencil run")[0]
    assert f"rate.gradient = {-80 * (3 * LEFT - 1) * 3 * LEFT / 0.9:.6f}"[:-1] in fencil(*words[1:])
    np.testing.assert_allclose(np.load("dt.npy"), [2 * (3 * LEFT - 1) * LEFT] * 4)


def test_both_products():
    fencil("run", *COOL, "--vjp", "t", "t.cotangent=index(I)", "--out", "t.gradient=back.nc")
    np.testing.assert_allclose(xarray.load_dataset("back.nc").t_gradient, LEFT * np.arange(4))
    fencil("run", *COOL, "--jvp", "t", "rate.tangent=2", "--out", "t.tangent=forth.npy")
    np.testing.assert_allclose(np.load("forth.npy"), [-60 * 0.9**9] * 4)


def test_a_printed_derivative_runs():
    Path("back.fen").write_text(fencil("ir", *COOL, "--gradient", "misfit", "--wrt", "t"))
    fencil("run", "back.fen", *COOL[1:], "--out", "t_gradient=dt.npy")
    np.testing.assert_allclose(np.load("dt.npy"), [2 * (3 * LEFT - 1) * LEFT] * 4)


def test_a_lattice_knows_the_slots_that_lead_back():
    Path("div.fen").write_text(
        """fencil f(u: float64[Edge], w: float64[Cell, C2E], cost: float64) {
          cost <- sum(sin(sum(u[C2E] * w)), Cell);
        }"""
    )
    words = ["ir", "div.fen", "--mesh=torus:32x32", "--gradient", "cost", "--wrt", "u"]
    assert "source_slot" in fencil(*words)
    colorized = fencil(*words, "--after", "colorize")
    assert "u_gradient" in colorized
    assert "source_slot" not in colorized


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--gradient t --wrt rate", 1, "`t` is a field"),
        ("--gradient misfit --out steps.gradient=n.npy", 1, "only floats have derivatives"),
        ("--gradient misfit", 2, "a gradient needs an input"),
        ("--wrt t", 2, "need --gradient"),
        ("--gradient misfit --jvp t --wrt t", 2, "excludes"),
    ],
)
def test_errors(words, status, message):
    assert message in fencil("run", *COOL, *words.split(), status=status)


def test_ranks_give_the_same_bits_and_agree_with_forward_mode():
    Path("f.fen").write_text(CARRIED)
    run = ["run", "f.fen", "--mesh", "icosahedral:R2B2", "--size", "K=3", "--distribute", "always"]
    run += ["q=elat + index(K)", "c=0.5"]
    for count in (1, 3):
        outs = [word for x in "qc" for word in ("--out", f"{x}.gradient={x}{count}.npy")]
        fencil(*run, "--gradient", "cost", *outs, before=on_ranks(count))
    for x in "qc":
        assert Path(f"{x}1.npy").read_bytes() == Path(f"{x}3.npy").read_bytes()
    fencil(
        *run, "--jvp", "cost", "q.tangent=q1.npy", "c.tangent=c1.npy", "--out", "cost.tangent=d.npy"
    )
    assert np.load("d.npy") == pytest.approx(sum((np.load(f"{x}1.npy") ** 2).sum() for x in "qc"))


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizer has memory of its own")
def test_a_thousand_steps_need_at_most_60_copies_of_the_state():
    Path("f.fen").write_text(
        "fencil f(t: float64[I], cost: float64) { t <- t - 0.001 * t * t; cost <- sum(t, I); }"
    )
    size, measured = 1 << 19, [sys.executable, Path(__file__).with_name("measured.py")]
    peaks = []
    for points in (1, size):
        run = ["run", "f.fen", "--size", f"I={points}", "t=1", "--steps", 1000]
        fencil(*run, "--gradient", "cost", "--wrt", "t", before=measured)
        (usage,) = Path().glob("usage-*.json")
        peaks.append(json.loads(usage.read_text())["peak"])
        usage.unlink()
    assert 10 < (peaks[1] - peaks[0]) / (8 * size) <= 60


def test_the_repl():
    lines = blocks("derivatives", "text")[0].splitlines()
    inputs = [line[2:] for line in lines if line.startswith("> ")]
    assert repl(*inputs)[-1] == lines[-1]
    more = [
        ":size J=3",
        "u <- 1.0 + index(J)",
        "v <- 0 * u",
        "v_cotangent <- u",
        "u_tangent <- 2 * u",
    ]
    shown = repl(*more, ":vjp v u v <- u * u", ":jvp v u v <- u * u", "sum(u_gradient, J)")
    assert shown[-1] == "28.0"
    shown = repl(*more, ":jvp v u v <- u * u", "{sum(v_tangent, J), sum(v, J)}")
    assert shown[-1] == "{56.0, 0.0}"
    assert "`u_cotangent`" in "".join(repl(*more, ":vjp u u u <- u * u", status=1))
