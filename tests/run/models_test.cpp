// Loops, calls of fencils, temporaries with memory, and reductions along axes.
#include <doctest/doctest.h>

#include "tests/run/checks.hpp"

namespace fencil::test {
namespace {

/// `g` is a grid of 2 x 3 with the values 1 to 6, and `b` has a bin for each of its rows.
std::string model_text(const std::string& body, const std::string& before) {
  return fmt::format(
      "{}\nfencil f(x: float64[K], g: float64[I, J], b: int32[I], n: int64, s: float64,\n"
      "o: float64[K], row: float64[J]) {{\n{}\n}}",
      before, body);
}

Arrays model_arguments() {
  return {{"x", vector_of({1, 2, 3, 4})},
          {"g", array_of(DType::Float64, {2, 3}, {1, 2, 3, 4, 5, 6})},
          {"b", vector_of({3, 1}, DType::Int32)},
          {"n", array_of(DType::Int64, {}, {3})},
          {"s", array_of(DType::Float64, {}, {0})},
          {"o", vector_of({9, 9, 9, 9})},
          {"row", vector_of({9, 9, 9})}};
}

void model(const std::string& body, const std::map<std::string, Numbers>& wanted,
           const std::string& before = {}) {
  check_answers(model_text(body, before), model_arguments(), wanted);
}

void model_refused(const std::string& body, const std::string& part,
                   const std::string& before = {}) {
  for (const Backend& backend : all_backends())
    check_holds(refusal([&] { run(model_text(body, before), model_arguments(), backend); }), part);
}

}  // namespace

TEST_SUITE("run") {
  TEST_CASE("for loops") {
    model("for t in 1 .. n { o <- o + t * x; }", {{"o", {12, 15, 18, 21}}});
    model("for t in 0 .. n { n <- n + 1; }", {{"n", {6}}});
    model("for t in n .. 0 { o <- x[K + 9]; }", {{"o", {9, 9, 9, 9}}});
    model("for t in 1 .. 4 { x @ (K: t .. t + 1) <- x + x[K - 1]; }", {{"x", {1, 3, 6, 10}}});
    model("for t in 0 .. n { for u in 0 .. t { s <- s + 10 * t + u; } }", {{"s", {51}}});
    model_refused("for t in 0 .. 5 { s <- x[K = t]; }", "in the round with t = 4");
    model_refused("for t in 0 .. n { t <- 1; }", "cannot be assigned");
    model_refused("for t in 0 .. 2.5 { }", "must be an integer");
    model_refused("for n in 0 .. 2 { }", "cannot count a loop");
  }

  TEST_CASE("a name keeps its values through a loop") {
    model("old = x; for t in 0 .. n { x <- x + old; }", {{"x", {4, 8, 12, 16}}});
    model("for t in 0 .. 2 { old = x; x <- 2 * x; o <- o + old; }", {{"o", {12, 15, 18, 21}}});
    model("old = s; for t in 0 .. n { s <- s + 1; } o <- old + s;", {{"o", {3, 3, 3, 3}}});
  }

  TEST_CASE("while loops") {
    model("while (s < 10) { s <- 2 * s + 1; }", {{"s", {15}}});
    model("while (max_over(x, K) > 1) { x <- x / 2; n <- n + 1; }", {{"n", {5}}});
    model("most = 2; while (sum(x, K) < 20 * most) { most = 0; x <- 2 * x; }",
          {{"x", {4, 8, 12, 16}}});
    model("while (x[K = 0] < n) { x <- x + 1; }", {{"x", {3, 4, 5, 6}}});
    model_refused("while (x > 0) { x <- x - 1; }", "max_over(x, K)");
  }

  TEST_CASE("a name that a loop gives again in vain gets a warning") {
    const auto warnings = [](const std::string& body) {
      return load(model_text(body, "")).module().warnings.size();
    };
    CHECK(warnings("a = 1; for t in 0 .. n { s <- s + a; a = 2 * a; }") == 1);
    CHECK(warnings("a = 1; for t in 0 .. n { a = 2 * a; s <- s + a; }") == 0);
    CHECK(warnings("a = 1; a = 2; for t in 0 .. n { unused = a; }") == 0);
  }

  TEST_CASE("the words of loops are not reserved") {
    check_answers(
        "fencil f(for: float64, while: {float64, float64}) { for <- 1; while[0] <- for; "
        "while <- {while[0], 2}; }",
        {{"for", array_of(DType::Float64, {}, {0})},
         {"while[0]", array_of(DType::Float64, {}, {0})},
         {"while[1]", array_of(DType::Float64, {}, {0})}},
        {{"while[0]", {1}}, {"while[1]", {2}}});
  }

  TEST_CASE("temporaries with memory") {
    model("temporary c: float64; c <- 1; for t in 0 .. n { c <- 2 * c; } s <- c;", {{"s", {8}}});
    model("temporary h: float64[K]; h @ (K: 1 .. 3) <- x; o <- h;", {{"o", {kNan, 2, 3, kNan}}});
    model("temporary h: int32[K] @ (K: 0 .. n + 2); h <- 1; s <- sum(h, K);", {{"s", {5}}});
    model("temporary h: float64[K]; h <- with { (K: 0 .. 1): 0; default: x; }; o <- h;",
          {{"o", {0, 2, 3, 4}}});
    model("temporary c: float64; c <- fold(plus, 1) { x; }; s <- c;", {{"s", {11}}});
    model(
        "for t in 1 .. 4 { temporary h: float64[I, K] @ (K: 0 .. t); h <- x; "
        "h @ (I: 1 .. 2) <- h[I - 1] + 1; s <- s + sum(h, I, K); }",
        {{"s", {26}}});
    model("for t in 0 .. 2 { temporary h: float64[K]; o <- h; h <- x; }",
          {{"o", {kNan, kNan, kNan, kNan}}});
    model_refused("temporary h: float64; for t in 0 .. n { h <- x; }", "with that axis");
    model_refused("temporary h: float64[L];", "(L: lb .. ub)");
  }

  TEST_CASE("fields that are handed on in a loop") {
    for (const auto& [rounds, x, o] :
         {std::tuple(1, Numbers{10, 11, 12, 13}, Numbers{1, 2, 3, 4}),
          std::tuple(2, Numbers{11, 13, 15, 17}, Numbers{10, 11, 12, 13})}) {
      model(fmt::format("for t in 0 .. {} {{ {{x, o}} <- {{x + o, x}}; }}", rounds),
            {{"x", x}, {"o", o}});
    }
    model("temporary h: float64[K]; h <- 0; for t in 0 .. 4 { {x, o, h} <- {h + 1, x, o}; }",
          {{"x", {2, 2, 2, 2}}, {"o", {2, 3, 4, 5}}});
    model("for t in 0 .. n { {x, o} @ (K: 1 .. 4) <- {o + x[K - 1], x}; }",
          {{"x", {1, 11, 14, 25}}, {"o", {9, 3, 13, 15}}});
    model("for t in 0 .. n { {x, o} @ (K: t .. t + 1) <- {o + 1, x}; }",
          {{"x", {10, 10, 10, 4}}, {"o", {1, 2, 3, 9}}});
    model("for t in 0 .. n { {x, o} <- {o, x}; }", {{"x", {9, 9, 9, 9}}, {"o", {1, 2, 3, 4}}});
  }

  TEST_CASE("handing a field on in a loop copies nothing") {
    const std::string text =
        model_text("for t in 0 .. 5 { {x, o} <- {o + concat_where(K > 0, x[K - 1], 0), x}; }", "");
    CHECK(run(text, model_arguments(), all_backends()[1]).counters.copied == 0);
  }

  TEST_CASE("sums, minima and maxima along axes") {
    model("row <- sum(g, I); s <- sum(g, I, J);", {{"row", {5, 7, 9}}, {"s", {21}}});
    model("g <- g - min_over(g, J) * max_over(g, I);", {{"g", {-3, -3, -3, -12, -15, -18}}});
    model("row <- sum(g[J = 2 - index(J)] * x, I, K);", {{"row", {90, 70, 50}}});
    model("g <- sum(g * x, K);", {{"g", {10, 20, 30, 40, 50, 60}}});
    model("n <- sum(int8(100) + int8(g > 2), I, J);", {{"n", {604}}});
    model("mean = sum(x, K) / 4; x <- 0; o <- mean;", {{"o", {2.5, 2.5, 2.5, 2.5}}});
    model("if (n > 5) { s <- norm(g); } row <- norm(g);", {{"row", {91, 91, 91}}},
          "norm(v) = sum(v * v, I, J);");
    model("s <- if n < 2 then sum(g[I = n], J) else 7;", {{"s", {7}}});
    model("for t in 0 .. 3 { s <- s + sum(sum(g[J + t], I), J); }", {{"s", {46}}});
    model("row <- sum(g[I + 2], I); s <- max_over(x[K + 4], K);",
          {{"row", {0, 0, 0}}, {"s", {-std::numeric_limits<double>::infinity()}}});
    model("s <- sum(x, (K: 1 .. n)) + sum(index(K), (K: 0 .. 6 step 2));", {{"s", {11}}});
    model("row <- sum(sum(g * x, (K: 2 .. 4)), (I: 1 .. 2));", {{"row", {28, 35, 42}}});
    model("o @ (K: 0 .. 3) <- sum(b * x[K + index(I)], I);", {{"o", {5, 9, 13, 9}}});
    model_refused("s <- sum(x, I);", "no field in it has bounds along I");
    model_refused("o <- scan(fn(a, v) -> sum(a * g, I, J) + v, true, 0.0)(x);", "state");
  }

  TEST_CASE("sums into bins") {
    model("o <- sum(g, I, J, K = b);", {{"o", {0, 15, 0, 6}}});
    model("o <- sum(1, I, J, K = int64(g) / 2 - 1);", {{"o", {2, 2, 1, 0}}});
    model("o <- sum(g, I, J, K = b)[K + 1] * x;", {{"o", {15, 0, 18, 0}}});
    model("o <- o - sum(g, I, J, K = b + 1);", {{"o", {9, 9, -6, 9}}});
    model("o <- o + n * sum(g, I, J, K = b) / 2;", {{"o", {9, 31.5, 9, 18}}});
    model("g <- g + sum(x, K, I = index(K) % 2);", {{"g", {5, 6, 7, 10, 11, 12}}});
    model("g <- sum(g, I, Band = 1000 * b)[Band = 1000 * b[I = 1 - index(I)]];",
          {{"g", {4, 5, 6, 1, 2, 3}}});
    model("row <- max_over(x, K, J = index(K) / 2);",
          {{"row", {2, 4, -std::numeric_limits<double>::infinity()}}});
    model("o <- sum(sum(g, I, K = b), J);", {{"o", {0, 15, 0, 6}}});
    model("x <- sum(x, K, K = index(K) / 2);", {{"x", {3, 7, 0, 0}}});
    model("o <- fold(plus, 1, K) { {g, b}; };", {{"o", {1, 16, 1, 7}}});
    model("o <- o + sum(g, I, J, K = b + 2);", {{"o", {9, 15, 9, 24}}}, "periodic K;");
    model("o <- sum(g, I, J, K = b - 2)[K + 1];", {{"o", {6, 0, 15, 0}}}, "periodic K;");
    model("s <- sum(g, I, J, K = b)[K = n + 4];", {{"s", {6}}}, "periodic K;");
    model_refused("s <- sum(sum(g, I, J, Band = b), Band);", "bounds along Band");
    model_refused("g <- sum(g, I, J = b);", "the terms vary along J too");
  }

  TEST_CASE("calls of fencils") {
    const auto calls = [](const std::string& body, const std::map<std::string, Numbers>& wanted) {
      const std::string text = model_text(body + " if (false) { both(o, s); }", R"(
        fencil twice(to: float64[K], from: float64[K]) { to <- to + from; to <- to + from; }
        fencil count(c: float64, by: float64) {
          temporary h: float64[K] @ (K: 0 .. 2);
          h <- by;
          c <- c + sum(h, K);
        }
        fencil both(v: float64[K], c: float64) { twice(v, 1); count(c, 1); })");
      check_answers(text, model_arguments(), wanted);
    };
    calls("twice(o, x);", {{"o", {11, 13, 15, 17}}});
    calls("twice(x, x);", {{"x", {4, 8, 12, 16}}});
    calls("twice(x, 1 * x);", {{"x", {3, 6, 9, 12}}});
    calls("for t in 0 .. n { both(x, s); count(s, t); }", {{"x", {7, 8, 9, 10}}, {"s", {12}}});
    calls("temporary c: float64; c <- 1; old = c; count(c, n); s <- c - old;", {{"s", {6}}});

    const std::string set = "fencil set(to: float64[K], v: float64) { to <- v; }";
    model_refused("set(2 * o, 1);", "this is no parameter or temporary", set);
    model_refused("set(row, 1);", "`row` is float64[J]", set);
    model_refused("set(o, x);", "this varies along K", set);
    model_refused("set(o);", "takes 2 arguments", set);
    model_refused("set(o, 1); sett(o, 1);", "did you mean `set`", set);
    model_refused("peek(o);", "`x` is not defined", "fencil peek(to: float64[K]) { to <- x; }");
    model_refused("a();", "calls itself", "fencil a() { b(); } fencil b() { a(); }");
  }
}

}  // namespace fencil::test
