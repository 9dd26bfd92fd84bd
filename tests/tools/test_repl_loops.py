"""Loops, calls and reductions along axes at the prompt."""

from pathlib import Path

import pytest
from command import repl

SETUP = [
    ":size I=4",
    "u <- 1.0 * index(I); n <- 0",
    "fencil add(to: float64[I], a: float64[I], by: float64) { to <- a + by; }",
    "fencil twice(u: float64[I]) { add(u, u, 1); add(u, u, 1); }",
]


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("for t in 0 .. 4 { n <- n + t; }", "n = 6"),
        ("for t in 0 .. 2\n{\n  # twice\n\n  u <- 2 * u;\n}", "  [0, 4, 8, 12]"),
        ("while (n < 5) { n <- n + 2; }", "n = 6"),
        ("while (n < 5)\n{\n  n <- n + 2;\n}", "n = 6"),
        ("while n < 5\n{ n <- n + 2; }", "n = 6"),
        ("while (n < 1) { n <- 7; } f(x) = x + n; f(1)", "8"),
        ("while (sum(u, I) < 100) { u <- 2 * u; }", "  [0, 32, 64, 96]"),
        ("for t in 0 .. 3 { n <- n + 1; } for t in 0 .. n { n <- n + 1; }", "n = 6"),
        (":run 2 for t in 0 .. 3 {\nn <- n + 1;\n}", "n = 6"),
        (":compare for t in 0 .. 3 { twice(u); }", "u: the same bits as the interpreter"),
        # A definition is evaluated wherever it is used, also in a condition.
        ("left = 3 - n; more = left > 0; while (more) { n <- n + 1; }", "n = 3"),
        ("left = 3 - n; for t in 0 .. 2 { while (left > -t) { n <- n + 1; } }", "n = 4"),
        ("next = n + 1; for t in 0 .. 3 { n <- next; n <- next; }", "n = 6"),
        # The names that a block binds hide those of the prompt.
        ("t <- 100; for t in 0 .. 3 { n <- n + t; }; {n, t}", "{3, 100}"),
        ("t = n + 100; for t in 0 .. t - 97 { n <- n + t; }", "n = 3"),
        ("for t in 0 .. 2 { u = 5; n <- n + u; }", "n = 10"),
        ("for t in 0 .. 2 { temporary h: float64[I]; add(h, u, 1); u <- h; }", "  [2, 3, 4, 5]"),
        # New variables
        ("for t in 0 .. 3 { v <- t * u; u <- u + v; }; v", "  [0, 4, 8, 12]"),
        ("for t in 1 .. 3 { last <- t; }", "last = 2"),
        ("for t in 0 .. 2 { d = u[I + 1] - u; v <- d + t; }", "  [2, 2, 2]"),
        ("for t in 0 .. 2 { if (t > 0) { s <- sum(u, I); } }", "s = 6.0"),
        ("for t in 0 .. 2 { s <- fold(plus, t) { u; }; }", "s = 7.0"),
        ("for t in 0 .. 2 { add(v, u, t); add(u, v, 1); }; v", "  [2, 3, 4, 5]"),
        ("for t in 0 .. 2 { temporary h: int64; {h, m} <- {t, 5}; n <- h + m; }; n", "6"),
        # Calls
        ("twice(u)", "  [2, 3, 4, 5]"),
        ("for t in 0 .. 2 { twice(); }", "  [4, 5, 6, 7]"),
        ("if (n == 0) { twice(u); } else { add(u, u, 9); }", "  [2, 3, 4, 5]"),
        (
            "fencil add(to: float64[I], a: float64[I], by: float64) { to <- a - by; }\ntwice(u)",
            "  [-2, -1, 0, 1]",
        ),
        ("fencil input(n: int64) { n <- n + 2; }\nfor t in 0 .. 2 { input(n); }", "n = 4"),
        # Reductions
        ("sum(u, I)", "6.0"),
        ("u - sum(u, I) / 4", "  [-1.5, -0.5, 0.5, 1.5]"),
        (":size J=3\nw <- u * index(J)\nmax_over(w, I)", "  [0, 3, 6]"),
        (":size J=3\nw <- u * index(J)\n:type sum(w, J)", "float64[I: 0 .. 4]"),
        (":size B=3\nsum(u, I, B = index(I) % 2)", "  [2, 4, 0]"),
        # No word is reserved.
        ("while <- 2; for <- while + 1; for * while", "6"),
        ("while(x) = x + 1\nwhile(2)", "3"),
    ],
)
def test_an_input_shows(typed, shown):
    assert repl(*SETUP, typed)[-1] == shown


@pytest.mark.parametrize(
    ("typed", "part"),
    [
        ("for t in 0 .. 2 { twise(u); }", "did you mean `twice`?"),
        ("for t in 0 .. 2 { twice(v); }", "reads its parameter `u` before it writes it"),
        ("for t in 0 .. 2 { s <- s + 1; }", "`s` is not defined"),
        ("while (u > 0) { n <- 1; }", "must be a scalar"),
        ("temporary h: float64[I];", "belongs inside a block"),
        ("fencil add(to: float64[I], a: float64[I], by: float64) { twice(to); }", "calls itself"),
        (":delete add\ntwice(u)", "there is no fencil `add`"),
        ("fencil add(to: float64[I]) { to <- 0; }\ntwice(u)", "takes 1 argument, but gets 3"),
    ],
)
def test_a_wrong_input_changes_nothing(typed, part):
    lines = repl(*SETUP, typed, "u", status=1)
    assert part in "\n".join(lines) and lines[-1] == "  [0, 1, 2, 3]"


def test_a_loaded_model_calls_what_is_defined_now():
    Path("lib.fen").write_text("fencil step(n: int64) { n <- n + 1; }")
    Path("m.fen").write_text(
        'import "lib.fen"; fencil model(n: int64) { for t in 0 .. 3 { step(n); } }'
    )
    lines = repl(":load m.fen", "model(n)", "fencil step(n: int64) { n <- 2 * n; }", "model(n)")
    assert lines[1:] == ["n = 3", "n = 24"]


def test_a_called_fencil_scans_along_the_vertical_of_its_file():
    Path("f.fen").write_text(
        "vertical Z; up = scan(fn(s, x) -> s + x, true, 0.0);"
        "fencil f(u: float64[Z]) { u <- up(u); }"
    )
    setup = [":load f.fen", ":size Z=3", ":field u: float64[Z] = 1"]
    assert repl(*setup, "for t in 0 .. 2 { f(u); }")[-1] == "  [1, 3, 6]"
    lines = repl(*setup, "for t in 0 .. 2 { f(u); u <- up(u); }", status=1)
    assert "scans along Z" in "\n".join(lines)


def test_a_called_fencil_keeps_the_periodic_axes_of_its_file():
    Path("f.fen").write_text("periodic I; fencil roll(u: float64[I]) { u <- u[I + 1]; }")
    for way in [":load f.fen", 'periodic I; import "f.fen"']:
        assert repl(*SETUP, way, "for t in 0 .. 2 { roll(u); }")[-1] == "  [2, 3, 0, 1]"
