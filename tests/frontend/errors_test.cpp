// A wrong program is told where, what, and what to do.
#include <doctest/doctest.h>

#include "tests/run/checks.hpp"

namespace fencil::test {
namespace {

std::string error_of(const std::string& text) {
  static const auto topology = std::make_shared<Topology>(Mesh::open("torus:4x4"));
  return refusal([&] { load(text, topology); });
}

/// The body is line 2.
std::string error_in(const std::string& body, const std::string& definitions = "") {
  return error_of(
      definitions +
      "fencil f(x: float64[K], n: int8[K], s: float64, p: float64[Vertex], c: float64[Cell]) {\n" +
      body + "\n}");
}

/// `marked` is the body with a `$` before the place of the fault.
void check_error(std::string marked, const std::string& cause, const std::string& remedy) {
  const size_t column = marked.find('$');
  const std::string message = error_in(marked.erase(column, 1));
  check_holds(message, fmt::format("test.fen:2:{}: error: {}", column + 1, cause));
  check_holds(message, fmt::format("\n{}\n{}^", marked, std::string(column, ' ')));
  check_holds(message.substr(std::min(message.find("\nnote: "), message.size())), remedy);
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int n = 0; n < times; ++n) all += text;
  return all;
}

}  // namespace

TEST_SUITE("frontend") {
  TEST_CASE("an error has a place, the line, a caret and a remedy") {
    CHECK(error_in("  c <- sum(p[C2E]);") ==
          "test.fen:2:14: error: C2E leads from Cell to Edge, but `p` lives on Vertex\n"
          "  c <- sum(p[C2E]);\n"
          "             ^~~\n"
          "note: C2V leads from Cell to Vertex");
  }

  TEST_CASE("lines are counted under every convention") {
    for (const std::string end : {"\n", "\r\n", "\r"}) {
      check_holds(error_of("\xEF\xBB\xBF# \xC3\xA9" + end + "fencil f(x: bool) {" + end +
                           "\tx <- y;" + end + "}"),
                  "test.fen:3:7: error: `y` is not defined\n x <- y;\n      ^");
    }
  }

  TEST_CASE("a parameter cannot have the name of a mesh's connectivity") {
    CHECK_THROWS_WITH_AS(load("fencil f(C2E: int32) {}"),
                         doctest::Contains("`C2E` already names an axis"), Error);
  }

  TEST_CASE("habits from other languages") {
    check_error("x <- x $** 2;", "`**` is not an operator", "power(a, b)");
    check_error("x $+= 1;", "expected `<-`", "a <- a + b");
    check_error("$x = 1;", "`x` is a parameter", "x <- ...");
    check_error("x[$K] <- 1;", "a target cannot be shifted", "index set");
    check_error("x <- x[$0];", "only a tuple or a list has components", "u[K = 0]");
    check_error("x <- $max(x, 0);", "`max` is not defined", "maximum(a, b)");
    check_error("x <- $where(x > 0, x, 0);", "`where` is not defined", "if c then a else b");
    check_error("x <- $1.0f;", "`1.0f` is not a number", "float32(0.5)");
    check_error("x <- 0 < x $< 1;", "comparisons cannot be chained", "and");
    check_error("x <- if x$<-1 then 0 else 1;", "expected `then`", "a < -1");
    check_error("m = fold(plus, 0) ${ x; };", "expected `;`", "the whole right side of a `<-`");
  }

  TEST_CASE("names") {
    check_error("x <- $sqr(x);", "`sqr` is not defined", "did you mean `sqrt`?");
    check_error("x <- x[$I + 1];", "`I` is not defined", "the type of a parameter");
    check_error("$t <- x;", "`t` is not a parameter", "t = ...");
    check_error("if (s > 0) { t = x; } x <- $t;", "`t` is not defined", "before this line");
    check_holds(error_in("x <- g(1);", "g(a) = a + x;"), "a function sees only its parameters");
    check_holds(error_in("x <- g(x);", "g(a) = h(a); h(a) = g(a);"), "defined in terms of itself");
    check_holds(error_in("c <- g(p);", "g(a) = sum(a[C2E]);"),
                "in the call of `g` at test.fen:2:6");
  }

  TEST_CASE("types") {
    check_error("n <- $x;", "`n` is int8, which cannot hold every float64", "int8(...)");
    check_error("n <- $1.5;", "`n` is int8, which cannot hold 1.5", "int8(...)");
    check_error("x <- $n + 200;", "the literal 200 does not fit int8", "wider type");
    check_error("n <- $if x > 1 then 1 else if x > 0 then 300 else 0;",
                "`n` is int8, which cannot hold 300", "int8(...)");
    check_error("x <- $power(10, -3);", "an integer has no negative power", "10.0");
    check_error("x <- $if n then 1 else 0;", "a condition must be a bool", "x != 0");
    check_error("if ($x > 0) { x <- 0; }", "the condition must be a scalar", "if c then a else b");
    check_error("x <- x[$K + s];", "an offset must be an integer", "int64(...)");
  }

  TEST_CASE("locations, axes and lists") {
    check_error("c <- $p;", "`c` lives on Cell, but the value lives on Vertex", "C2V");
    check_error("c <- $c + p;", "this mixes values on", "through a connectivity");
    check_error("c <- $p[C2V];", "expected a number, but this is a list over C2V", "`sum`");
    check_error("c <- p[C2V[$3]];", "C2V has no slot 3", "0 to 2");
    check_error("s <- $x;", "the value varies along K", "sum(x, K)");
    check_error("x @ (K: 0 .. $n) <- 0;", "a bound must be the same everywhere", "scalar");
    check_error("s <- fold(plus, 0) { $index(K); };", "this fold has no bounds along K",
                "lb .. ub");
    check_error("s <- fold(plus, 0) { $(k: 0 .. 2): x; };", "no field has the axis k", "[K]");
    check_error("x <- $scan(fn(a) -> a + 1, true, 0)();", "this scan reads no field along K",
                "give it a range");
  }

  TEST_CASE("signatures and files") {
    check_holds(error_of("fencil f(x: double[I]) {}"), "`double` is not a type");
    check_holds(error_of("fencil f(x: bool[Edge, C2E]) {}"), "write `bool[Cell, C2E]`");
    check_holds(error_of("fencil f(x: bool[I, I]) {}"), "names an axis twice");
    check_holds(error_of("fencil f(x: bool, x: bool) {}"), "`x` is defined twice");
    check_holds(error_of("fencil f() {} fencil g() {}"), "several fencils: f, g");
    check_holds(error_of(""), "has no fencil");
    check_holds(error_of("fencil f(x: bool) { x <- true;"), "expected `}` to close the block");
  }

  TEST_CASE("a program that would not end, or not fit the stack, is refused") {
    check_holds(error_in("x <- " + repeated("(", 100000) + "x;"), "nested more than 20000 deep");
    check_holds(error_in(repeated("if (true) {", 1000)), "nested more than 200 deep");
    check_holds(error_in("x <- (fn(g) -> g(g))(fn(g) -> g(g));"), "nested more than 50000 deep");
    check_holds(error_in("t = x;" + repeated("t = {t, t};", 60)), "at most 4096 values");
    check_holds(error_in("t = x;" + repeated("t = shift(K, 1)(t);", 2000)), "more than 1000 times");
    std::string chain = "g0(a) = a;";
    for (int n = 0; n < 50000; ++n) chain += fmt::format("g{}(a) = g{}(a);", n + 1, n);
    check_holds(error_in("x <- g50000(x);", chain), "nested more than 50000 deep");
  }
}

}  // namespace fencil::test
