"""The REPL on piped input."""

from pathlib import Path

import numpy as np
import pytest
from command import ROOT, fencil, repl

RAMP = [":size I=5", "u <- 1.0 * index(I)"]
TWICE = "fencil twice(a: float64[I]) { a <- 2 * a; }"
SMOOTH = """
lap(u) = u[I - 1] + u[I + 1] - 2 * u;
fencil smooth(u: float64[I], alpha: float64, out: float64[I], total: float64) {
  out @ (I: 1 .. hi(u, I) - 1) <- alpha * lap(u);
  total <- fold(plus, 0) { out; };
}
"""


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("1 + 2", "3"),
        ("1 / 4.0;", "0.25"),
        ("{1, {true, 2.5}}", "{1, {true, 2.5}}"),
        ("x <- 3 * 4", "x = 12"),
        ("u * u", "  [0, 1, 4, 9, 16]"),
        ("u[I + 1] - u[I - 1]", "  [2, 2, 2]"),
        ("u[I = 3]", "3.0"),
        ("periodic I; u[I + 1] - u[I - 1]", "  [-3, 2, 2, 2, -3]"),
        ("fold(plus, 0) { u }", "10.0"),
        ("fold(plus, 0) { u > 1 }", "3"),
        ("top <- fold(maximum, -inf) { index(I) * u; }", "top = 16.0"),
        ("{a, b} <- {u, 7}", "b = 7"),
        ("u @ (I: 0 .. 5 step 2) <- -1", "  [-1, 1, -1, 3, -1]"),
        ("u <- with { (I: 0 .. 1): 9; default: u[I - 1]; }", "  [9, 0, 1, 2, 3]"),
        ("if u[I = 1] > 0 { u <- 2 * u; }", "  [0, 2, 4, 6, 8]"),
        ("if true then 1 else 2", "1"),
        ("let a = 2 in a * a", "4"),
        ("v <- u[I + 2]\n:delete u I\n:field w: int64[I]\n:type w", "int64[I: 0 .. 3]"),
        ("2 + 3; ans * ans", "25"),
        ("sqrt", "the function `sqrt`"),
        (":type {u[I + 1], 1}", "{float64[I: 0 .. 4], int64}"),
        (":run 3 u <- u + 1; u <- 2 * u", "  [14, 22, 30, 38, 46]"),
        (":compare u <- sqrt(u)", "u: the same bits as the interpreter"),
        (":field f: float32[I] = 0.5 * u", "  [0, 0.5, 1, 1.5, 2]"),
        (":threads 1", "1 thread"),
        (":threads 1 # is it (enough?", "1 thread"),
        (":type u # (\n:quit # now\n2", "float64[I: 0 .. 5]"),
        ("fold(plus, 0) { (J: 0 .. 4): index(J) }", "6"),
        ("x <- 1; y <- 0; d = x; if (true) { x <- 10; y <- d; }; y", "10"),
        (":run 1 g = 1; a <- g; g = 2; b <- g\n{a, b}", "{1, 2}"),
        (f"{TWICE}; p <- {{1, u}}; twice(p[1]); p[1]", "  [0, 2, 4, 6, 8]"),
        (
            ":mesh torus:4x4\nbefore <- dual_area\nfencil f(dual_area: float64[Vertex]) "
            "{ dual_area <- 2 * dual_area; }\nf()\nfold(and_, true) { dual_area == 2 * before }",
            "true",
        ),
    ],
)
def test_an_input_shows_its_value(typed, shown):
    assert repl(*RAMP, typed)[-1] == shown


def test_a_summary_has_what_numpy_finds():
    values = np.random.default_rng(1).normal(size=(300, 400))
    values[::7, 3] = np.nan
    np.save("u.npy", values)
    least, mean, most = np.nanmin(values), np.nanmean(values), np.nanmax(values)
    assert repl(":field u: float64[I, J] = u.npy") == [
        f"u: float64[I: 300, J: 400]  min {least:.6g}  mean {mean:.6g}  max {most:.6g}  NaNs 43"
    ]


def test_a_new_definition_takes_effect_in_all_that_uses_it():
    Path("smooth.fen").write_text(SMOOTH)
    shown = repl(
        *[*RAMP, ":load smooth.fen", "v = u * u", "twice(x) = 2 * lap(x)", "smooth(v, 1)"],
        *["lap(u) = u", "smooth(v, 1)", "twice(3)", "u <- 1", "smooth(v, 0.5)"],
    )
    assert [line for line in shown if line.startswith(("total", "6"))] == [
        "total = 6.0",
        "total = 14.0",
        "6",
        "total = 1.5",
    ]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("f(x) = x +* 2", "<input>:4:11: error: expected"),
        ("f(x) = f(x)", "`f` is defined in terms of itself"),
        ("a = b; b = f(c); c = a", "`a` is defined in terms of itself"),
        ("gravity = 9.8; u <- gravty", "did you mean `gravity`?"),
        (":size Q=2\nw <- index(Q)\n:delete w Q\n:type index(Q)", "`Q` is not defined"),
        ("u <- u[I + 1]", "`u` has I: 0 .. 5, but this needs I: 1 .. 6"),
        ("u <- nothing", "`nothing` is not defined"),
        ("u = 1", "`u` holds data"),
        ("f <- 1", "`f` names an expression"),
        ("w @ (I: 0 .. 1) <- 1", "create it first"),
        ("w <- f", "which no field can hold"),
        ("index(K)", "`:size K=10`"),
        ("u[C2E[0]]", ":mesh FILE"),
        ("fencil g(a: float64) { a <- b; }", "`b` is not defined"),
        (":field u: float64[I] = gone.npy", "gone.npy"),
        (":field u: float64[I] = u[J + 1]", "`J` is not defined"),
        (":field w", "needs a type"),
        (":size I=100000000000000\n:field u: float64[I]\n:size I=5", "memory"),
        (":load gone.fen", "cannot read gone.fen"),
        (":mesh gone.nc", "gone.nc"),
        (":save u u.txt", "fields go to .npy, .nc and .png files"),
        (":delete u gone", "`gone` is not defined"),
        (":plott u", "did you mean `:plot`?"),
        (":plot u J=1", "has no axis J"),
        (":plot seams", "need a mesh"),
        (":ir nowhere u", "there is no pass `nowhere`"),
        (":run many u", "`many` is not a count"),
        ("exit", "as in `:quit`"),
        (":time", "an argument is missing"),
        (":set strict maybe", "strict is off or on"),
        (f"{TWICE}; v <- u\n:run 1 twice(u); v <- u[I + 1]", "but this needs I: 1 .. 6"),
        (f"{TWICE}\n:run 2 twice(u + 1); u <- 0", "the input changes `u`"),
        (f"{TWICE}; twice(u[I + 1])", "is an output, and this is no variable"),
        (f"{TWICE}; v <- twice(u)", "`twice` is a fencil"),
        ("n <- 3\n:run 1 n <- 0; z <- u[I + n]", "depend on `n`"),
        ("(1 +\n:threads", "but found the end"),
    ],
)
def test_an_error_names_its_cause_and_loses_nothing(typed, message):
    shown = repl(*RAMP, "f(x) = x + 1", typed, "f(u)", status=1)
    assert message in "\n".join(shown)
    assert shown[-1] == "  [1, 2, 3, 4, 5]"


def test_an_input_goes_on_until_it_is_whole():
    lines = ["# a comment", "fencil add(a: float64,", "  b: float64)", "{", "", "  b <- a +", "1;}"]
    assert repl(*lines, "add(", "2)", "if b > 2 {", "b <- 0;", "}") == ["b = 3.0", "b = 0.0"]


def test_a_script_names_its_lines_and_stops_at_quit():
    Path("try.txt").write_bytes(b"\xef\xbb\xbf1 + 1\r\n\r\noops\r\n:quit\r\n2 + 2\r\n")
    shown = fencil("repl", "try.txt", status=1)
    assert shown.startswith("2\ntry.txt:3:1: error: `oops` is not defined")
    assert "4" not in shown.splitlines() and "\033" not in shown
    assert "cannot read gone.txt" in fencil("repl", "gone.txt", status=1)


def test_fields_on_a_mesh_are_saved_as_a_run_saves_them():
    example, mesh = ROOT / "examples" / "nabla2.fen", "icosahedral:R2B3"
    fencil(
        "run", example, "--mesh", mesh, "--size", "K=4", "vn=elat * index(K)", "--out", "out=a.npy"
    )
    repl(
        *[f":mesh {mesh}", ":size K=4", f":load {example}", "vn <- elat * index(K)", "nabla2()"],
        *[
            ':save out "the b.npy"',
            ":save vn out both.nc",
            ":field vn = both.nc:out",
            ":save vn c.npy",
        ],
    )
    assert (np.load("a.npy") == np.load("the b.npy")).all()
    assert (np.load("a.npy") == np.load("c.npy")).all()


def test_a_path_may_start_in_the_home_folder():
    Path("home").mkdir()
    fencil("repl", text="\n".join([*RAMP, ":save u ~/u.npy"]), HOME=str(Path("home").resolve()))
    assert np.load("home/u.npy").tolist() == [0, 1, 2, 3, 4]


def test_a_field_outlives_a_change_of_mesh_or_of_order():
    check = "fold(and_, true) { p == clat }"
    shown = repl(
        *[":mesh icosahedral:R2B2", "p <- clat", ":set colorize off", check],
        *[":mesh torus:8x8", "p", ":set colorize on", ":mesh icosahedral:R2B2", check],
        status=1,
    )
    assert shown.count("true") == 2
    assert any("`p` lives on the mesh icosahedral:R2B2" in line for line in shown)


def test_a_type_has_its_colors():
    shown = repl(":mesh torus:8x8", "around(e) = sum(e[C2E])", ":type around(edge_length)")
    assert shown[-2:] == ["float64[Cell in 2 colors]", "  colors of around(e: 3) -> 2"]


def test_a_file_keeps_its_vertical_axis_to_itself():
    running = "scan(fn(s, x) -> s + x, true, 0)"
    Path("z.fen").write_text(f"vertical I; fencil f(u: float64[I]) {{ u <- {running}(u); }}")
    shown = repl(*RAMP, ":size K=3", ":load z.fen", "f()", "k <- 1 + 0 * index(K)", f"{running}(k)")
    assert shown[-5::4] == ["  [0, 1, 3, 6, 10]", "  [1, 2, 3]"]


def test_a_connectivity_takes_a_table():
    np.save("next.npy", np.array([[1], [2], [0]]))
    inputs = ["connectivity Next: Node -> Node", ":table Next=next.npy", ":size Node=3"]
    assert repl(*inputs, ":mesh torus:4x4", "index(Node)[Next[0]]")[-1] == "  [1, 2, 0]"


def test_looking_at_a_statement_does_not_run_it():
    commands = (":time", ":plan", ":profile page.html", ":compare", ":ir plan")
    shown = repl(
        *RAMP, *(f"{command} u <- u + 1" for command in commands), ":time w <- u", ":list", "u"
    )
    assert shown[-1] == "  [0, 1, 2, 3, 4]"
    assert not any(line.startswith("w") and "wrote" not in line for line in shown)
    assert "Roofline" in Path("page.html").read_text()


def test_a_file_of_cpp_is_loaded_with_its_macros():
    Path("scale.cpp").write_text(
        "#include <fencil/stencil.hpp>\nusing namespace fencil::fn;\n"
        "FENCIL void scale(field<double, I>& u) { u = BY * u; }"
    )
    assert repl(*RAMP, ":load scale.cpp -DBY=3", "scale(u)")[-1] == "  [0, 3, 6, 9, 12]"


def test_the_manual_has_every_command():
    listed = [line.split()[0] for line in repl(":help") if line.startswith("  :")]
    manual = (ROOT / "docs" / "repl.md").read_text()
    assert len(listed) > 15
    assert [name for name in listed if f"`{name}" not in manual] == []
