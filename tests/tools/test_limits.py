"""Past each limit of docs/limits.md comes a refusal, within a cap on memory and on time."""

import os
from pathlib import Path

import pytest
from command import IS_SANITIZED, fencil, repl

# A sanitizer reserves terabytes of addresses, and is slow.
CAP = [] if IS_SANITIZED else ["prlimit", f"--as={3 << 30}", "--cpu=60"]

SIZES = ["--size", "I=4", "--size", "K=4", "x=0"]


@pytest.fixture(autouse=True)
def clang_may_leak(monkeypatch):
    """Where it is abandoned, as docs/limits.md says."""
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")


def body(statements, definitions=""):
    return definitions + "fencil f(x: float64[I, K]) {" + statements + "}"


def cpp(statements, definitions=""):
    return (
        f"#include <fencil/stencil.hpp>\n{definitions}\nFENCIL void f(double& x) {{{statements}}}"
    )


def each(pattern, count):
    return "".join(pattern.format(n, n + 1) for n in range(count))


def refusal(*words):
    said = fencil(*words, status=1, before=CAP)
    assert len(said) < 5000
    return said


TREE = """template <int n, long m>
  struct T { enum { v = T<n - 1, 2 * m>::v + T<n - 1, 2 * m + 1>::v }; };
template <long m> struct T<0, m> { enum { v = 0 }; };"""
PROGRAMS = {
    "4000000 tokens": lambda: body("x <- " + "(" * 30_000_000),
    "4096 characters": lambda: body("x <- " + "a" * 1_000_000),
    "200 deep": lambda: body("if true {} else " * 1000),
    "20000 deep": lambda: body("x <- " + "-" * 1_000_000),
    "50000 deep": lambda: body("x <- x" + "+x" * 100_000 + ";"),
    "10000 statements": lambda: body("x <- x + 1;" * 20_000),
    "10000 statements and segments": lambda: body(
        "x <- with {" + each("(I: {} .. {}): 1;", 20_000)
    ),
    "already a parameter": lambda: "g(" + each("a{},", 300_000) + "a0) = 1;",
    "4096 values": lambda: body("t = x;" + "t = {t, t};" * 60),
    "1000 times": lambda: body("t = x;" + "t = shift(K, 1)(t);" * 2000),
    "1000 values": lambda: body(
        "t = shift(K, int64(x))(x);" + "t = lift(fn(a, b) -> a + b)(t, t);" * 30
    ),
    "64 axes": lambda: "fencil f(x: bool[" + each("a{},", 100) + "]) {}",
    "more than 7 axes": lambda: "fencil f(x: bool[" + each("a{},", 8) + "]) {}",
    "2000000 operations": lambda: body(
        "x <- g60(x);", "g0(a) = a + 1;" + each("g{1}(a) = g{0}(a + 1) * g{0}(a * 2);", 60)
    ),
}
STENCILS = {
    "statement has more than 30000 tokens": lambda: cpp("x = x" + " + x" * 1_000_000 + ";"),
    "more than 30000 tokens once its macros": lambda: cpp(
        "x = " + "D(" * 60 + "1" + ")" * 60 + ";", "#define D(a) a + a"
    ),
    "more than 2000000 tokens": lambda: cpp(
        "A60", "#define A0 ;\n" + each("#define A{1} A{0} A{0}\n", 60)
    ),
    "nested too deep": lambda: cpp("x = " + "- " * 1_000_000 + "1;"),
    "this is nested too deep": lambda: cpp("if (true) ; else " * 300_000 + ";"),
    "templates takes more than": lambda: cpp("x = T<60, 0>::v;", TREE),
    "never ends": lambda: cpp("for (;;) {}"),
    "4096 elements": lambda: cpp("double a[5000] = {}; x = a[0];"),
    "too many steps": lambda: cpp(each("for (int i{0} = 0; i{0} < 4000; ++i{0})", 3) + ";"),
}


@pytest.mark.parametrize("cause", [*PROGRAMS, *STENCILS])
def test_a_program_past_a_limit(cause):
    name = "f.fen" if cause in PROGRAMS else "f.cpp"
    Path(name).write_text((PROGRAMS | STENCILS)[cause]())
    assert cause in refusal("run", name, "--threads", 1, *(SIZES if "operations" in cause else []))


def test_cpp_is_read_again_after_clang_was_abandoned():
    Path("bad.cpp").write_text(STENCILS["more than 30000 tokens once its macros"]())
    Path("good.cpp").write_text(cpp("x = 1" + " + 1" * 4999 + ";"))
    said = repl(":load bad.cpp", ":load good.cpp", ":field x: float64", "f(x)", status=1)
    assert said[0].startswith("bad.cpp:3:")
    assert said[-1] == "x = 5000.0"


@pytest.mark.parametrize("command", ["run", "repl", "profile", "mesh torus:3x3 --lattice"])
def test_a_text_past_its_limit(command):
    with open("long.json", "w") as file:
        file.write("  ")
        file.truncate(1 << 32)
    assert "limit of 64 MiB" in refusal(*command.split(), "long.json")


@pytest.mark.parametrize("text", ["[" * 1_000_000, "[" + "{}," * 1_000_000], ids=["deep", "long"])
def test_json_that_is_no_lookup_table(text):
    Path("t.json").write_text(text)
    assert "not a lookup table" in refusal("mesh", "torus:3x3", "--lattice", "t.json")


def test_a_mesh_past_its_limit():
    assert "at most 2147483647" in refusal("mesh", "icosahedral:R2B13")


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer does not run under a cap on memory")
def test_a_mesh_past_the_cap_on_memory():
    assert "GiB of memory" in refusal("mesh", "icosahedral:R2B10")


@pytest.mark.parametrize("fields", [1, 4])
def test_more_memory_than_there_is(fields):
    """No cap is set, and nothing is touched: the system would grant each of four such fields."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    parameters, statements = each("u{}: int8[I],", fields), each("u{} <- 1;", fields)
    Path("f.fen").write_text(f"fencil f({parameters}) {{{statements}}}")
    said = fencil("run", "f.fen", "--steps", 0, "--size", f"I={2 * memory // fields}", status=1)
    assert "GiB of memory" in said
