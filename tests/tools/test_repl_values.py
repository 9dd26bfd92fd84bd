"""The REPL's tables of values, keyword arguments, help on builtins and limits of colors."""

import numpy as np
import pytest
import xarray
from command import fencil, repl
from PIL import Image

GRID = [":size I=30 J=2 K=9", "u <- 100 * index(I) + index(K)"]
STEP = "fencil step(u: int64[I, K], a: int64, b: int64) { u <- a * u + b; }"


def printed(*inputs):
    return [line.split() for line in repl(*GRID, *inputs)[1:]]


def test_a_column():
    assert printed(":print u I=2") == [["K", "u"], *([str(k), str(200 + k)] for k in range(9))]
    assert printed(":print u / 8.0 I=1 K=1..3")[1:] == [["1", "12.625"], ["2", "12.75"]]
    assert printed(":print u I=3 K=4") == [["304"]]
    assert printed(":print u[K - 1] I=0 K=1") == [["0"]]


def test_a_slice_leaves_out_the_middle_unless_it_is_asked_for():
    table = printed(":print u")
    assert table[0] == ["I", "K=0", "K=1", "K=2", "...", "K=6", "K=7", "K=8"]
    assert [row[0] for row in table[10:13]] == ["9", "...", "20"]
    assert table[-1] == ["29", "2900", "2901", "2902", "...", "2906", "2907", "2908"]
    whole = np.array(printed(":print u I=0..30 K=0..9")[1:], dtype=int)
    assert (whole[:, 1:] == 100 * whole[:, :1] + np.arange(9)).all()


def test_elements_go_by_their_numbers():
    lines = repl(":mesh icosahedral:R2B2", "c <- index(Cell)", ":print c Cell=700..702")
    assert [line.split() for line in lines[-2:]] == [["700", "700"], ["701", "701"]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (":print u + index(J)", "a table shows two"),
        (":print u K=9", "`u` has K: 0 .. 9"),
        (":print u J=0", "`u` has no axis J"),
        ("step(u, c = 1)", "`step` has no parameter `c`"),
        ("step(u, 1, a = 1)", "`a` is given two values"),
        ("step(a = 1, u)", "without a name cannot follow"),
        (":help scna", "`scan`"),
        (":plot u vmin=2 vmax=1", "vmin=2 is not below vmax=1"),
    ],
)
def test_refusals(line, cause):
    assert cause in "\n".join(repl(*GRID, STEP, line, status=1))


@pytest.mark.parametrize(
    "call", ["step(u, b=5, a=2)", "step(b = 5, a = 2)", "for t in 0 .. 1 { step(u, 2, b = 5); }"]
)
def test_keyword_arguments(call):
    assert printed(STEP, call, ":print u I=1 K=1")[-1] == ["207"]


def test_each_builtin_has_an_example():
    (names,) = repl(":help builtins")
    assert len(names.split()) > 100
    text = "\n".join(repl(*(f":help {name}" for name in names.split())))
    examples = [line for line in text.splitlines() if line.startswith("  ")]
    for name, example in zip(names.split(), examples, strict=True):
        assert name in example


def test_limits_decide_the_colors():
    def colors(*words):
        repl(":size I=2 J=2", ":field v: float64[I, J] = 5", " ".join([":plot v", *words]))
        return Image.open("plot.png").convert("RGB").getpixel((200, 200))

    lowest, highest = colors("vmin=5 vmax=9"), colors("plot.png:vmin=0,vmax=5")
    assert colors("vmin=7 vmax=9") == lowest
    assert colors("vmin=-3 vmax=2.5") == highest
    assert len({lowest, highest, colors("vmin=0 vmax=10")}) == 3


def test_a_mesh_variable_takes_the_slots_of_a_declared_table():
    fencil("mesh", "icosahedral:R2B0", "--out", "plain.nc")
    grid = xarray.load_dataset("plain.nc")
    grid["weights"] = (("edge", "five"), np.ones((120, 1)) * np.arange(5))
    grid.to_netcdf("grid.nc")
    np.save("table.npy", np.tile(np.arange(5), (120, 1)))
    declared = "connectivity E2E: Edge -> Edge;"
    use = "sum(weights * index(Edge)[E2E])"
    lines = repl(":mesh grid.nc", declared, ":table E2E=table.npy", f":print {use} Edge=7")
    assert float(lines[-1]) == 30
    with open("f.fen", "w") as file:
        file.write(declared + "fencil f(u: float64[Edge]) { u <- u; }")
    fencil("run", "f.fen", "--mesh=grid.nc", "E2E=table.npy", f"u={use}", "--out=u=u.npy")
    assert (np.load("u.npy") == 30).all()


def test_an_input_of_integers_is_converted_for_a_parameter_of_floats():
    lines = [":size K=3", "dz <- 1 + index(K)"]
    lines += ["fencil f(dz: float64[K], s: float64) { s <- sum(dz / 2, K); }", "f()"]
    assert fencil("repl", text="\n".join(lines)).endswith("s = 3.0\n")


@pytest.mark.parametrize("value", ["600.5", "index(K)"])
def test_a_variable_of_another_type_is_to_be_deleted(value):
    assert ":delete dt" in fencil("repl", text=f":size K=3\ndt <- 1200\ndt <- {value}", status=1)
