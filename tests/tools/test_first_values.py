"""Zeros never stand in for a value that a program reads."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest
from command import fencil, on_ranks, repl

HEAD = "ignore(x) = 1.0;\nfencil f(u: float64[I], p: {float64, float64}[I], c: bool, s: float64)"
TOTAL = "s <- fold(plus, s) { u; };"


def run(body, *words, **named):
    Path("f.fen").write_text(f"{HEAD} {{ {body} p <- {{1, 2}}; s <- s; }}")
    return fencil("run", "f.fen", "--size", "I=4", "c=true", "--interpret", *words, **named)


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("u <- u + 1;", "u"),
        (f"{TOTAL} u <- 1;", "u"),
        ("old = u; u <- 1; s <- old[I = 0];", "u"),
        (f"if c {{ u <- 1; }} {TOTAL}", "u"),
        (f"if c {{ u <- 1; }} if c {{ }} else {{ {TOTAL} }}", "u"),
        (f"if c {{ u <- 1; c <- false; }} else {{ c <- true; }} if c {{ {TOTAL} }}", "u"),
        ("if u[I = 0] > 0 { s <- 1; } u <- 1;", "u"),
        ("u <- with { (I: 0 .. 1): 1; default: u[I - 1]; };", "u"),
        ("p[0] <- 1; u <- p[0] + p[1];", "p[1]"),
    ],
)
def test_a_field_that_is_read_first_needs_a_value(body, name):
    assert f"{name}=0" in run(body, status=1)
    run(body, f"{name}=0")


@pytest.mark.parametrize(
    ("body", "total"),
    [
        (f"u <- 1; {TOTAL}", 4),
        (f"u @ (I: 1 .. hi(u, I)) <- 1; {TOTAL}", 3),
        (f"if c {{ u <- 1; }} else {{ u <- 2; }} {TOTAL}", 4),
        (f"if c {{ u <- 1; }} if c {{ {TOTAL} }}", 4),
        (f"if true {{ u <- 1; }} {TOTAL}", 4),
        (f"unused = u; u <- ignore(u); {TOTAL}", 4),
        (f"u <- if can_deref(u[I + 1]) then 1 else 0; {TOTAL}", 3),
    ],
)
def test_a_field_that_is_written_first_starts_at_zero(body, total):
    assert f"s = {total}.0" in run(body)


def test_an_expression_reads_no_parameter_that_has_no_value():
    body = "u <- 1;"
    assert "u=0" in run(body, "s=u[I = 1]", status=1)
    assert "u=0" in run(body, "u=u + 1", status=1)
    assert "s = 4.0" in run(body, "s=1.0 * hi(u, I)")


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_mesh_gives_what_is_read_first_and_nothing_else(ranks):
    fencil("mesh", "icosahedral:R2B0", "--out", "grid.nc")
    with netCDF4.Dataset("grid.nc", "r+") as grid:
        for name in ("heat", "mark"):
            grid.createVariable(name, "f8", ("cell",))[:] = np.arange(80)
    Path("f.fen").write_text(
        "fencil f(heat: float64[Cell], mark: float64[Cell]) {"
        "heat <- heat + 1; mark @ (Cell: 0 .. 2) <- 1; }"
    )
    words = ["f.fen", "--mesh", "grid.nc", "--out", "heat=h.npy", "--out", "mark=m.npy"]
    fencil("run", *words, "--distribute", "always", before=on_ranks(ranks) if ranks > 1 else [])
    assert np.array_equal(np.load("h.npy"), np.arange(80) + 1)
    assert np.load("m.npy").sum() == 2


@pytest.mark.parametrize(
    ("body", "rest"),
    [
        ("heat @ (Cell: 0 .. 1) <- 280;", 5),
        ("heat <- with { (Cell: 0 .. 1): 280; };", 5),
        ("heat <- with { (Cell: 0 .. 1): 280; default: 7; };", 7),
    ],
)
def test_the_mesh_gives_what_a_partial_write_leaves_out(body, rest):
    fencil("mesh", "icosahedral:R2B0", "--out", "grid.nc")
    with netCDF4.Dataset("grid.nc", "r+") as grid:
        grid.createVariable("heat", "f8", ("cell",))[:] = 5
    Path("f.fen").write_text(f"fencil f(heat: float64[Cell]) {{ {body} heat <- heat + 1; }}")
    fencil("run", "f.fen", "--mesh", "grid.nc", "--out", "heat=h.npy")
    assert np.load("h.npy").tolist() == [281] + [rest + 1] * 79


STEP = [
    ":size I=4",
    "heat <- 1.0 * index(I)",
    "fencil step(u: float64[I], out: float64[I], n: int64) { out <- u; u <- 2 * u; n <- n + 1; }",
]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("step(haet)", "did you mean `heat`"),
        ("step()", ":field u: float64[I] = 0"),
        ("step(v, v)", "`v` is not defined"),
        (":time step(haet)", "`haet` is not defined"),
        ("u <- u + 1", "`u` is not defined"),
    ],
)
def test_the_prompt_refuses_an_unknown_name_that_is_read(typed, words):
    assert words in "\n".join(repl(*STEP, typed, status=1))


def test_the_prompt_creates_outputs():
    assert {"  [0, 1, 2, 3]", "count = 1"} <= set(repl(*STEP, "step(heat, copy, count)")[2:])


def test_each_step_reads_what_the_last_one_made():
    assert repl("1", ":run 3 2 * ans")[-1] == "8"
    steps = [":mesh icosahedral:R2B0", ":run 3 clat <- 1 + clat"]
    assert repl(*steps, "fold(minimum, 9) { floor(clat) }")[-1] == "1.0"
