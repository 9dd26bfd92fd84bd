"""Guesses at a mistyped name, and warnings."""

from pathlib import Path

import pytest
from command import fencil, on_ranks, repl

HEAD = (
    "fencil f(x: float64, n: int64, temperature: float64, flux_x: float64, u1: float64,"
    " rho: float64, heat: float64, u: float64[K])"
)


def check(body, before="", status=0):
    Path("f.fen").write_text(f"{before}\n{HEAD} {{\n{body}\n}}")
    return fencil("ir", "f.fen", status=status)


@pytest.mark.parametrize(
    ("typed", "guess"),
    [
        ("haet", "`heat`"),
        ("Heat", "`heat`"),
        ("tempreture", "`temperature`"),
        ("roh", "`rho`"),
        ("sqr(x)", "`sqrt`"),
        ("u[k + 1]", "`K`"),
        ("sine(x)", "`sin`"),
        ("reduce(maximun, 0)", "`maximum`"),
        *((name, None) for name in ["y", "dt", "tau", "phi", "eps", "rhs", "cost", "mass", "temp"]),
        *((name, None) for name in ["u2", "flux_y", "area", "head(x)", "pressure", "C2X"]),
    ],
)
def test_a_guess_is_offered_only_if_it_is_likely(typed, guess):
    message = check(f"x <- {typed};", status=1)
    assert f"did you mean {guess}?" in message if guess else "did you mean" not in message


@pytest.mark.parametrize(
    "body",
    [
        "x <- power(x, 4/3);",
        "x <- 1/2 * x;",
        "x <- x * (-1 / 2);",
        "x <- (1 + 2 * (2/3)) * x;",
        "x <- 1/2;",
        "x <- sqrt(1/2);",
        "x <- float64(1/2);",
        "x <- 0.5 + 1/2;",
        "n <- x < 1/2;",
        "x <- if n > 0 then 1/2 else x;",
        "x <- x * (if n > 0 then 1/2 else 1);",
        "third = 1/3; x <- third * x; heat <- third * heat;",
        "x <- scaled(0, x) + scaled(1/2, x);",
        "x <- root(x) + root(float32(heat));",
    ],
)
def test_a_dropped_remainder_in_float_arithmetic_gets_one_warning(body):
    assert check(body, "root(v) = power(v, 1/3); scaled(a, v) = a * v;").count("warning:") == 1


@pytest.mark.parametrize(
    "body",
    [
        "x <- 4/2 * x;",
        "x <- x * 1/2;",
        "x <- 1.0/2 * x;",
        "n <- 7/2 * n;",
        "x <- n / 2 * x;",
        "x <- u[K = 7/2] + u[K + 3/2][K = 0];",
        "u @ (K: 0 .. 7/2) <- 1;",
        "x <- floordiv(7, 2) * x + floor(7/2) * x + int64(7/2) * x;",
        "levels = 7; x <- levels / 2 * x;",
    ],
)
def test_other_divisions_get_none(body):
    assert "warning" not in check(body)


def test_a_warning_has_its_place_and_a_remedy_and_is_printed_by_one_rank():
    Path("f.fen").write_text("fencil f(x: float64, y: float64) {\n  x <- power(8.0, 4/3) + y;\n}")
    for before in [[], on_ranks(2)]:
        text = fencil("run", "f.fen", "y=1/2", "--steps", 2, before=before)
        assert text.count("warning:") == 2 and "x = 8.0" in text
        assert "f.fen:2:19: warning: `4/3` divides integers" in text and "`4 / 3.0`" in text
        assert "the value of y:1:1: warning: `1/2`" in text


def test_generated_text_gets_no_warning():
    Path("f.cpp").write_text(
        "#include <fencil/stencil.hpp>\nFENCIL void f(double& x) { x = 1 / 2 * x + 3; }"
    )
    assert "warning" not in fencil("run", "f.cpp", "x=1")


def test_the_repl_warns_once():
    lines = repl("f(x) = 3/2 * x", "f(1.0)", "f(2.0)", "fencil g(x: float64) { x <- 1/2; }", "g(y)")
    warnings = [line for line in lines if "warning:" in line]
    assert [line.split(": ")[0] for line in warnings] == ["<input>:1:8", "<input>:4:29"]


@pytest.mark.parametrize(("tau", "warns"), [(3000, True), (7, False)])
def test_named_integers_warn_if_their_quotient_is_zero(tau, warns):
    Path("f.fen").write_text(f"dt = 60; tau = {tau}; fencil f(t: float64) {{ t <- dt / tau * t; }}")
    assert ("`dt / tau` divides integers" in fencil("run", "f.fen", "t=1")) == warns
