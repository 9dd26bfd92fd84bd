"""The parts of <fencil/stencil.hpp> that the examples leave out, and loading C++ files."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, python, random

import fencil

HEAD = """#include <fencil/stencil.hpp>
using namespace fencil::fn;
"""
SLOPES = """#include <utility>
double slope(iterator<double> u) { return u(K + 1) - u; }
double bend(iterator<double> u) { return slope(lift(slope)(u)); }
"""


def column_source(body):
    entry = f"FENCIL void f(field<double, K>& in, int n, field<double, K>& out) {{ {body} }}"
    return HEAD + SLOPES + entry


def column(body, n=2):
    values, out = 2.0 ** np.arange(5), np.full(5, 9.0)
    fencil.load(column_source(body)).f(values, n, out)
    return out.tolist()


def test_periodic_axes():
    source = f"""{HEAD}
    inline constexpr vertical_axis Z;
    inline constexpr periodic_axes<I, Z> box;
    FENCIL void f(field<double, I, Z>& u) {{ u = u(I + 1, Z - 2) + at(u, I, -1); }}"""
    u = random(3, 5)
    wanted = np.roll(u, (-1, 2), (0, 1)) + u[-1]
    fencil.load(source).f(u)
    assert (u == wanted).all()


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("out = in;", [1, 2, 4, 8, 16]),
        ("std::swap(in, out); out -= in;", [-8, -7, -5, -1, 7]),
        ("out += n; out *= in; out /= 2;", [5.5, 11, 22, 44, 88]),
        ("out[range(K, 0, 2)] = slope(lift(bend)(in));", [1, 2, 9, 9, 9]),
        ("out = index(K) > 0 ? in(K - 1) : -1;", [-1, 1, 2, 4, 8]),
        ("auto up = shift(in, K + n); out = can_deref(up) ? *up : 0;", [4, 8, 16, 0, 0]),
        ("iterator<double> old = in; auto same = in; in = 0; out = old + same;", [1, 2, 4, 8, 16]),
        (
            "if (n == 2) out = 1; else return; if (n > 2) return; out[range(K, 0, n)] = 2;",
            [2, 2, 1, 1, 1],
        ),
        ("for (int i = 0; i < 9; ++i) { if (i == n) break; out = out + 1; }", [11] * 5),
        ("out[range(K, 1, 5)] = lift([n](auto v) { return n * v; })(in)(K - 1);", [9, 2, 4, 8, 16]),
        (
            "auto s = scan([](int c) { return c + 1; }, backward, 0, range(K, 1, 4));"
            "out[range(K, 1, 4)] = s();",
            [9, 3, 2, 1, 9],
        ),
        (
            "struct P { double a; int b; };"
            "out = (*lift([](double v) { return P{v, int(v) % 3}; })(in)).b;",
            [1, 2, 1, 2, 1],
        ),
    ],
)
def test_a_column(body, wanted):
    assert column(body) == wanted


@pytest.mark.parametrize(
    ("body", "wanted", "form"),
    [
        ("double x = in; while (x > n) x /= 4; out = x;", [1, 2, 1, 2, 1], "iterate"),
        (
            "int k = 0; for (; k < 5; ++k) if (at(in, K, k) > in) break; out = k;",
            [1, 2, 3, 4, 5],
            "iterate",
        ),
        (
            "double s = 0; for (int k = 0; k <= n; ++k) s += in(K + k); out[range(K, 0, 3)] = s;",
            [7, 14, 28, 9, 9],
            "iterate",
        ),
        (
            "double s = 0; for (int k = 0; can_deref(shift(in, K + k)); ++k) s += in(K + k);"
            "out = s;",
            [31, 30, 28, 24, 16],
            "iterate",
        ),
        (
            "int k = 0; for (;; ++k) if (in(K + k) > 8) break; out = k;",
            [4, 3, 2, 1, 0],
            "iterate",
        ),
        (
            "const auto halve = [](double x) { while (x > 3) x /= 3; return int(x); };"
            "out[range(K, 0, 4)] = lift(halve)(in)(K + 1);",
            [2, 1, 2, 1, 9],
            "iterate",
        ),
        # The counter picks an offset or an iterator, or enters a `lift`.
        (
            "double s = 0; for (int k = 0; k < 3; ++k) { s += in(K + k); if (s > 5) break; }"
            "out[range(K, 0, 3)] = s;",
            [7, 6, 12, 9, 9],
            None,
        ),
        (
            "iterator<double> both[] = {in, out}; double s = 0;"
            "for (int k = 0; k < 2; ++k) { s += both[k]; if (s > 5) break; } out = s;",
            [10, 11, 13, 8, 16],
            None,
        ),
        (
            "double s = 0; for (int k = 1; k < 4; ++k) {"
            "s += lift([k](double v) { return k * v; })(in)(K + 1); if (s > 9) break; }"
            "out[range(K, 0, 4)] = s;",
            [12, 12, 24, 16, 9],
            None,
        ),
        ("for (int t = 0; t < n; ++t) out += in * t;", [10, 11, 13, 17, 25], "while"),
        ("if (n < 2) while (n > 0) out += 1;", [9] * 5, "while"),
        (
            "int t = 0; do { out += 1; if (++t == n) continue; out *= 2; } while (t <= n);"
            "out += t;",
            [47] * 5,
            "while",
        ),
        (
            "for (int t = 0; t < 9; ++t) { for (int k = 0; k < n; ++k) {"
            "out[range(K, k, k + 1)] = out + in; if (t + k == 2) return; } } out = 0;",
            [11, 13, 9, 9, 9],
            "while",
        ),
        (
            "iterator<double> old = in; for (int t = 0; t < n; ++t) in = in + old; out = in;",
            [3, 6, 12, 24, 48],
            "while",
        ),
    ],
)
def test_a_loop(body, wanted, form):
    assert column(body) == wanted
    text = fencil.load(column_source(body)).f.bind(np.ones(5), 2, np.ones(5)).ir()
    assert [word for word in ("iterate", "while") if word in text] == ([form] if form else [])


def test_a_loop_over_statements_ends_by_a_fold():
    source = """
    FENCIL void f(field<double, I>& u, double& largest, int& rounds) {
      for (rounds = 0; rounds < 1000; ++rounds) {
        fold(largest, maximum, 0, on(domain(), *u));
        if (largest < 1) break;
        u /= 2;
      }
    }"""
    u = np.array([3.0, 40.0])
    assert fencil.load(HEAD + source).f(u, 0.0, 0) == (0.625, 6)
    assert u.tolist() == [3 / 64, 0.625]


def test_scalars_and_structs_as_parameters():
    source = """
    struct Span { double low; int count; };
    FENCIL void f(field<Span, I> spans, Span given, Span& found, double& total) {
      fold(found.low, minimum, 100, on(domain(), (*spans).low));
      const double least = found.low;
      found = {least + given.low, found.count + given.count};
      total = found.low;
      if (total > 0) total += least;
      spans = Span{least, (*spans).count + 1};
    }"""
    low, count = np.array([4.0, 3.0]), np.array([1, 2], np.int32)
    assert fencil.load(HEAD + source).f((low, count), (0.5, 7), (0.0, 1)) == ((3.5, 8), 6.5)
    assert (low.tolist(), count.tolist()) == ([3, 3], [2, 3])


def test_axes_and_tables_of_ones_own():
    source = """
    inline constexpr axis Node;
    inline constexpr vertical_axis Level;
    inline constexpr connectivity<Node, Node> Next;
    constexpr auto Same = Next;
    FENCIL void f(field<float, Node, Level> x, field<float, Node, Next> w,
                  field<double, Node, Level> out) {
      const auto running = scan([](double s, float v) { return s + v; }, forward, 0.0)(x);
      const auto horner = reduce([](double s, double v, float by) { return s * by + v; }, 1.0);
      out = horner(running(Same), *w) + sum(map_list([](float v) { return v > 2; }, x(Next)));
      w = 2.0F * *w;
    }"""
    x = np.array([[1, 2], [3, 4]], np.float32)
    w, out = np.array([[2, 3], [4, 5]], np.float32), np.zeros((2, 2))
    fencil.load(HEAD + source, fencil.Mesh(tables={"Next": [[1, 0], [-1, 1]]})).f(x, w, out)
    assert out.tolist() == [[(2 + 3) * 3 + 1 + 1, (2 + 7) * 3 + 3 + 1], [5 + 3 + 1, 5 + 7 + 1]]
    assert w.tolist() == [[4, 6], [8, 10]]


SCALE = (
    HEAD + '#include "factor.hpp"\nFENCIL void f(field<double, I> u) { u = u * factor + OFFSET; }'
)


def scaled(module):
    values = np.ones(1)
    module.f(values)
    return values[0]


def test_includes_and_macros_are_followed(tmp_path):
    (tmp_path / "scale.cpp").write_text(SCALE)
    (tmp_path / "headers").mkdir()
    far, near = tmp_path / "headers" / "factor.hpp", tmp_path / "factor.hpp"

    def load(offset=0):
        return fencil.load(tmp_path / "scale.cpp", defines={"OFFSET": offset}, include=far.parent)

    far.write_text("constexpr int factor = 2;")
    module = load()
    assert (scaled(module), scaled(load(10)), module.reload()) == (2, 12, False)
    far.write_text("constexpr int factor = 3;")
    assert (scaled(load()), module.reload(), scaled(module)) == (3, True, 3)
    near.write_text("constexpr int factor = 4;")
    assert (scaled(load()), module.reload(), scaled(module)) == (4, True, 4)
    near.write_text("\nconstexpr int factor = ;")
    with pytest.raises(fencil.Error, match=r"factor\.hpp:2:24: error: expected expression"):
        module.reload()
    assert scaled(module) == 4


def test_the_command_takes_macros_and_folders(tmp_path):
    (tmp_path / "scale.cpp").write_text(SCALE)
    (tmp_path / "headers").mkdir()
    (tmp_path / "headers" / "factor.hpp").write_text("constexpr int factor = FACTOR;")
    words = "run scale.cpp -DOFFSET=1 -D FACTOR=5 -Iheaders u=2 --size I=1 --out u=u.npy"
    subprocess.run(
        [Path(fencil.__file__).parent / "fencil", *words.split()], cwd=tmp_path, check=True
    )
    assert np.load(tmp_path / "u.npy").tolist() == [11]


def test_text_takes_no_macros():
    with pytest.raises(fencil.UsageError, match="is not C\\+\\+"):
        fencil.load("fencil f(x: bool) {}", defines={"A": 1})


def test_only_cold_cpp_loads_clang(tmp_path):
    script = (
        "import fencil, sys\n"
        "fencil.load(sys.argv[1], runtime=fencil.Runtime(cache=sys.argv[2]))\n"
        "print('libfencil_clang' in open('/proc/self/maps').read())"
    )
    cpp, text = (
        ROOT / "examples" / "stencils" / "hdiff.cpp",
        ROOT / "bench" / "workloads" / "hdiff.fen",
    )
    loaded = [python("-c", script, path, tmp_path / "cache").strip() for path in (text, cpp, cpp)]
    assert loaded == ["False", "True", "False"]


def test_the_core_ir_reads_back():
    source = (
        f"{HEAD}FENCIL void let(field<double, I> in, field<double, I> then) {{ then = 2 * in; }}"
    )
    values, out = random(4), np.zeros(4)
    fencil.load(fencil.load(source).let.bind(values, out).ir()).let(then=out, **{"in": values})
    assert (out == 2 * values).all()


def test_gxx_accepts_the_examples():
    include = Path(fencil.__file__).parent / "include"
    examples = sorted((ROOT / "examples" / "stencils").glob("*.cpp"))
    command = ["g++", "-std=c++20", "-fsyntax-only", "-Wall", "-Werror", "-I", include, *examples]
    assert examples
    subprocess.run(command, env={"PATH": os.defpath}, check=True)
