"""What a C++ stencil cannot do is refused at the user's line, with what to write instead."""

import numpy as np
import pytest

import fencil

HEAD = "#include <fencil/stencil.hpp>\nusing namespace fencil::fn;\n"
ENTRY = "FENCIL void f(field<double, I, K>& u, int n, double& total) {\n"

# What stands before the fencil; its body, with a § at the fault; the cause; the remedy.
REFUSED = [
    ("", "double x = 1; §double* p = &x;", "cannot use pointers", "use a reference"),
    ("", "double x = 1; u = *§&x;", "cannot use pointers", "use a reference"),
    ("", "double w[2] = {1, 2}; u = *(§w + 1);", "cannot use pointers", "use a reference"),
    ("", "u = *§new double(1);", "cannot allocate memory", "local variable"),
    ("", "double x = u; §while (x > 1) { x /= 2; total += 1; }", "varies with the", "`fold`"),
    (
        "",
        "iterator<double> v = u; §while (v > 1) v = shift(v, K + 1);",
        "changes an iterator",
        "change a number",
    ),
    ("", "§for (;;) {}", "never ends", "a `break`"),
    (
        'extern "C" int printf(const char*, ...);',
        '§printf("%d", n);',
        "no input or output",
        "assign it to a field",
    ),
    (
        "double elsewhere(double);",
        "u = §elsewhere(u);",
        "`elsewhere` is not defined here",
        "define it in",
    ),
    (
        "int down(int n) { return n > 0 ? §down(n - 1) : 0; }",
        "u = down(n);",
        "cannot use recursion",
        "use a loop",
    ),
    ("double scale = 2;", "u = §scale;", "global or static variable", "make it `constexpr`"),
    ("", "static int calls = 0; ++§calls;", "global or static variable", "make it `constexpr`"),
    ("", "§static const int k = n; u = k;", "cannot start from a local", "leave out `static`"),
    ("", "int a[2] = {n, §a[0]};", "used in its own initializer", "a variable of its own"),
    (
        "int less(int n) { return n - 1; } "
        "int go(int (*f)(int), int n) { return n > 0 ? §go(f, f(n)) : 0; }",
        "u = go(less, n);",
        "cannot use recursion",
        "use a loop",
    ),
    ("", "§goto end; end:;", "cannot use `goto`", "use `if`"),
    ("", "if (n < 0) §throw n;", "cannot throw or catch", "return NaN"),
    ("", "§try { u = 1; } catch (...) {}", "cannot throw or catch", "return NaN"),
    ("", '§asm("nop");', "cannot use assembly", "write it in C++"),
    ("", 'u = §"ab"[n];', "cannot use strings", "use an `enum`"),
    ("", "§long double x = n;", "no numbers of type `long double`", "use `double`"),
    ("", "§volatile int x = n;", "cannot use `volatile`", "leave it out"),
    ("union U { int i; float x; };", "§U both{n};", "cannot use a union", "use a struct"),
    ("struct B { int x : 3; };", "§B bits{n};", "cannot use bit-fields", "plain members"),
    ("struct V { virtual int g() { return 1; } };", "§V v;", "virtual functions", "use a template"),
    ("struct D { ~D() {} };", "§D d;", "type with a destructor", "call a function"),
    (
        "struct S { int x; int& r = x; };",
        "S s§{n};",
        "reference to a part of itself",
        "member function",
    ),
    ("struct M : iterator<double> {};", "§M m;", "cannot derive from", "make it a member"),
    ("", "u = §reinterpret_cast<float&>(n);", "one of another type", "`static_cast`"),
    ("", "§double w[n];", "needs a constant size", "a field of the fencil"),
    ("", "double w[2] = {}; u = §w[2];", "array of 2 has no element 2", "count from 0"),
    ("", "double x; u = 2 * §x;", "has not been set", "initialize it"),
    (
        "",
        "double (*g)(double) = §[](double x) { return x; };",
        "cannot become a function pointer",
        "`auto`",
    ),
    ("", "u = §({ n; });", "this kind of expression", "write it with"),
    ("", "§switch (n) { case 0: { case 1: u = 1; } }", "must stand directly", "move it out"),
    ("", "§axis Z;", "constant at namespace scope", "inline constexpr axis"),
    ("", "if (u > 0) §u = 0;", "condition that varies with the position", "choose the value"),
    ("", "§total = u;", "scalar `total` cannot hold", "`fold`"),
    (
        "",
        "double local = 0; §fold(local, plus, 0, on(domain(), *u));",
        "not a parameter",
        "`double& total`",
    ),
    (
        "",
        "u = *(§n > 0 ? shift(u, I, 1) : shift(u, K, 1));",
        "chooses between iterators",
        "read a number",
    ),
    (
        "",
        "double here = u; u = lift([=](auto v) { return §v - here; })(u);",
        "captures a value",
        "pass it as an iterator",
    ),
    (
        "",
        "int c = 0; u = lift([&](double v) { §++c; return v; })(u);",
        "changes a variable outside",
        "return the value",
    ),
    (
        "",
        "u = lift([&](double v) { §u = 1; return v; })(u);",
        "cannot assign a parameter",
        "assign it outside",
    ),
    (
        "FENCIL double §g() { return 1; }",
        "",
        "plain function that returns void",
        "through a parameter",
    ),
    ("FENCIL void g(§int) {}", "", "needs a name", "bind it by that"),
    ("FENCIL void g(§iterator<int> it) {}", "", "cannot hold a `iterator<int>`", "use a `field`"),
    ("FENCIL void g(§double* p) {}", "", "cannot use pointers", "use a reference"),
    ("FENCIL void g(§int größe) {}", "", "not plain ASCII", "use letters"),
    ("#include §<iostream>", "", "'iostream' file not found", "<cmath>"),
    # From the core, which sees only the generated text.
    ("", "u[§range(K, 0, 4, 0)] = 1;", "a step must be at least 1", ""),
    ("", "u[range(K, 0, 1)] = at(u, K, §index(J));", "`J` is not defined", "an axis exists"),
]


def error_of(source, **options):
    with pytest.raises(fencil.Error) as caught:
        fencil.load(source=source, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("before", "body", "cause", "remedy"), REFUSED, ids=[r[1] or r[0] for r in REFUSED]
)
def test_refusal(before, body, cause, remedy):
    marked = f"{HEAD}{before}\n{ENTRY}{body}\n}}\n"
    ahead = marked[: marked.index("§")].split("\n")
    source = marked.replace("§", "")
    first, line, caret, *notes = error_of(source).split("\n")
    assert first.startswith(f"<text>:{len(ahead)}:{len(ahead[-1]) + 1}: ")
    assert "error: " in first
    assert cause in first
    assert line == source.split("\n")[len(ahead) - 1]
    assert "^" in caret
    assert remedy in "\n".join(notes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("int x = ;", "expected expression"),
        ("int g(int n) { if (n) return 1; }", "does not return a value"),
        ("const int& g() { int x = 1; return x; }", "reference to stack memory"),
        (
            ENTRY + "u = scan([](double s, double x) { return s + x; }, forward, 0)(u); }",
            "start value must have",
        ),
        (ENTRY + "u = lift([](auto v) { return v; })(u); }", "dereference this iterator"),
        ("", "this file has no fencil"),
        ("#pragma clang __debug crash\n#pragma clang __debug llvm_fatal_error", "no fencil"),
        ('#include "/dev/zero"', "file not found"),
        ("int x = " + "(" * 5000, "bracket nesting"),
        ("template <int N> int g() { return g<N + 1>(); } int y = g<0>();", "recursive template"),
        (
            ENTRY + "for (int i = 0; i < 4000; ++i) for (int j = 0; j < 4000; ++j) {} }",
            "too many steps",
        ),
    ],
    ids=lambda text: text[-24:],
)
def test_what_clang_refuses(text, cause, capfd):
    assert cause in error_of(HEAD + text, language="cpp")
    assert capfd.readouterr() == ("", "")


def test_a_refusal_names_the_calls_that_led_to_it():
    helper = "double g(double x) {\n  goto end; end: return x; }\n"
    message = error_of(f"{HEAD}{helper}{ENTRY}  u = g(u);\n}}")
    assert message.startswith("<text>:4:3: error: ")
    assert "<text>:6:7: note: called from here" in message


def test_a_read_out_of_bounds_points_at_the_cpp():
    module = fencil.load(source=f"{HEAD}{ENTRY}  u = 2 * u(K + 1);\n}}")
    with pytest.raises(
        fencil.Error, match=r"<text>:4:1\d: error: `u` has K: 0 \.\. 3, .*\n  u = 2"
    ):
        module.f(np.ones((2, 3)), 1, 0.0)
