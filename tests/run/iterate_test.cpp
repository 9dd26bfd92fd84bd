// What `iterate` computes, on every backend.
#include <doctest/doctest.h>

#include <atomic>

#include "tests/run/checks.hpp"

namespace fencil::test {
namespace {

/// `steps` is never done for a number below 1.
std::string with_collatz(const std::string& fencil) {
  return R"(
    next(s) = {if s[0] % 2 == 0 then s[0] / 2 else 3 * s[0] + 1, s[1] + 1};
    steps(m) = iterate(next, fn(s) -> s[0] == 1, 1000000000000000)({int64(m), 0})[1];
  )" + fencil;
}

std::string loop_text(const std::string& body) {
  return with_collatz("fencil f(x: float64[K], n: int32[K], m: int64, o: float64[K]) { " + body +
                      " }");
}

Arrays loop_arguments() {
  return {{"x", vector_of({1, 2, 3, 4, 5})},
          {"n", vector_of({-2, 0, 1, 2, 3}, DType::Int32)},
          {"m", array_of(DType::Int64, {}, {3})},
          {"o", vector_of({9, 9, 9, 9, 9})}};
}

void loop_gives(const std::string& body, const Numbers& wanted) {
  check_answers(loop_text(body), loop_arguments(), {{"o", wanted}});
}

void loop_refused(const std::string& body, const std::string& part) {
  check_holds(refusal([&] { run(loop_text(body), loop_arguments(), interpreter()); }), part);
}

/// Cell 0 has two neighbors, cell 1 has a gap between its two, and cell 2 has none.
void loop_on_cells(const std::string& body, const Numbers& wanted) {
  check_answers(with_collatz("connectivity N: Cell -> Cell;\n"
                             "fencil f(x: float64[Cell], o: float64[Cell]) { " +
                             body + " }"),
                {{"x", vector_of({1, 2, 3})}, {"o", vector_of({0, 0, 0})}}, {{"o", wanted}},
                {{"N", {3, {1, 2, -1, 0, -1, 2, -1, -1, -1}}}});
}

}  // namespace

TEST_SUITE("run") {
  TEST_CASE("iterate asks first, and makes at most so many rounds") {
    loop_gives("o <- iterate(fn(s) -> 2 * s, fn(s) -> s > 3, 9)(x);", {4, 4, 6, 4, 5});
    loop_gives("o <- iterate(fn(s) -> 2 * s, fn(s) -> s > 9, m)(x);", {8, 16, 12, 16, 10});
    loop_gives("o <- iterate(fn(s) -> 2 * s, fn(s) -> false, n)(x);", {1, 2, 6, 16, 40});
    loop_gives("o <- iterate(fn(s) -> 2 * s, fn(s) -> false, 0)(x);", {1, 2, 3, 4, 5});
    loop_gives("o <- steps(x);", {0, 1, 7, 2, 5});
  }

  TEST_CASE("the state of iterate is widened, and may be a tuple") {
    loop_gives("o <- iterate(fn(s) -> s + x / 2, fn(s) -> s >= 2, 9)(0);", {2, 2, 3, 2, 2.5});
    loop_gives(
        "o <- iterate(fn(s) -> {s[1][0], {s[0] + s[1][0], s[0] > x}}, fn(s) -> s[1][1], 9)"
        "({0, {1, false}})[0];",
        {3, 5, 8, 8, 13});
  }

  TEST_CASE("iterate may be a scalar, an offset and a bound") {
    loop_gives("o <- x + steps(m);", {8, 9, 10, 11, 12});
    loop_gives("o @ (K: 0 .. steps(m) - 4) <- x[K + steps(m + 1)];", {3, 4, 5, 9, 9});
    loop_gives("m <- iterate(fn(k) -> k + 1, fn(k) -> x[K = k] > 3, 9)(0); o <- float64(m);",
               {3, 3, 3, 3, 3});
  }

  TEST_CASE("iterate reads at indices from its state") {
    loop_gives(
        "halve = fn(s) -> let mid = (s[0] + s[1]) / 2 in"
        "  if x[K = mid] <= n + 2 then {mid, s[1]} else {s[0], mid};"
        "o <- iterate(halve, fn(s) -> s[1] - s[0] <= 1, 64)({lo(x, K), hi(x, K)})[0];",
        {0, 1, 2, 3, 4});
    loop_gives(
        "o <- iterate(fn(s) -> {s[0] + x[K + s[1]], s[1] + 1}, fn(s) -> false, m)({0, 0})[0];",
        {6, 9, 12, kNan, kNan});
    loop_gives("o <- iterate(fn(k) -> k + 1, fn(k) -> not can_deref(x[K + k]), 99)(0);",
               {5, 4, 3, 2, 1});
    loop_gives("o <- iterate(fn(k) -> k + 1, fn(k) -> x[K + 1, K + k] >= 5, 9)(-1);",
               {3, 2, 1, 0, -1});
    // The statement reads the values from before it.
    loop_gives("o <- x; o <- iterate(fn(s) -> o[K = int64(s) % 5], fn(s) -> false, 2)(o);",
               {3, 4, 5, 1, 2});
  }

  TEST_CASE("only the rounds of iterate are guarded") {
    loop_gives("o <- iterate(fn(s) -> s + x[K + 1], fn(s) -> K == 4, 2)(0);", {4, 6, 8, 10, 0});
    loop_refused("o <- iterate(fn(s) -> s + 1, fn(s) -> s > x[K + 1], 2)(0);",
                 "this needs K: 1 .. 6");
  }

  TEST_CASE("iterate nests in itself, in scans and under moves") {
    loop_gives(
        "o <- iterate(fn(s) -> {s[0] + steps(s[1]), s[1] + 1}, fn(s) -> s[1] > x, 9)({0, 1})[0];",
        {0, 1, 8, 10, 15});
    loop_gives("o <- iterate(fn(s) -> s + 1, fn(s) -> steps(s) > 4, 99)(n + 3);", {3, 3, 5, 5, 6});
    loop_gives("o <- scan(fn(s, y) -> steps(s + y), true, 1)(x);", {1, 7, 6, 6, 14});
    loop_gives("o <- iterate(fn(s) -> s + scan(plus, true, 0)(x), fn(s) -> s > 5, 9)(0);",
               {6, 6, 6, 10, 15});
    loop_gives("o @ (K: 1 .. 4) <- steps(x)[K + 1] - steps(x)[K - 1];", {9, 7, 1, -2, 9});
  }

  TEST_CASE("iterate makes no rounds where a guard discards it") {
    loop_gives("o <- if n > 0 then steps(n) else -1;", {-1, -1, 0, 1, 7});
    loop_gives("s = steps(n); o <- (if n == 3 then s else 0) + (if n < 2 then 0 else s);",
               {0, 0, 0, 1, 14});
    loop_gives("o <- concat_where(K < 2, -1, steps(n));", {-1, -1, 0, 1, 7});
    loop_gives("o <- if m > 3 then steps(m - 3) else x;", {1, 2, 3, 4, 5});
    loop_gives("o <- steps(x)[K = n * 2];", {0, 0, 7, 5, 0});
    loop_gives("o <- iterate(fn(s) -> s + steps(n), fn(s) -> n < 1, 2)(0);", {0, 0, 0, 2, 14});
    loop_gives("o @ (K: 0 .. 5 step 2) <- steps((index(K) + 1) % 2 * 2);", {1, 9, 1, 9, 1});
    loop_on_cells("o <- sum(steps(x)[N]);", {8, 7, 0});
  }

  TEST_CASE("iterate works on lists") {
    loop_on_cells("o <- sum(iterate(fn(s) -> 2 * s, fn(s) -> s > 3 * x, 9)(x[N]));", {10, 20, 0});
    loop_on_cells("o <- iterate(fn(s) -> sum(x[N] * s), fn(s) -> false, 2)(x);", {25, 32, 0});
    loop_on_cells("o <- iterate(fn(k) -> k + 1, fn(k) -> not can_deref(x[N[k]]), 9)(0);",
                  {2, 1, 0});
  }

  TEST_CASE("the state of iterate may choose the column of a scan") {
    const auto walks = [](const std::string& body, const Numbers& wanted) {
      check_answers("fencil f(x: float64[I, K], o: float64[I]) { " + body + " }",
                    {{"x", array_of(DType::Float64, {3, 2}, {1, 2, 3, 4, 5, 6})},
                     {"o", vector_of({0, 0, 0})}},
                    {{"o", wanted}});
    };
    walks("o <- iterate(fn(k) -> k + 1, fn(k) -> sum(x, K)[I + k] > 8, 9)(0);", {2, 1, 0});
    walks(
        "down = scan(fn(s, y) -> 10 * s + y, false, 0)(x);"
        "o <- iterate(fn(s) -> down[I = int64(s), K = index(I)], fn(s) -> false, 1)(1.0);",
        {43, 4, kNan});
  }

  TEST_CASE("a wrong iterate is refused") {
    loop_refused("o <- iterate(fn(s) -> s[K + 1], fn(s) -> false, 2)(x);", "cannot be shifted");
    loop_refused("o <- iterate(fn(s) -> s, fn(s) -> s, 2)(x);", "must give a bool");
    loop_refused("o <- iterate(fn(s) -> s, fn(s) -> true, 2.5)(x);", "must be an integer");
    loop_refused("o <- iterate(fn(s) -> {s, s}, fn(s) -> true, 2)(x);",
                 "its function gives a tuple");
    loop_refused("o <- iterate(fn(s) -> s, 2)(x);", "`iterate(f, done, most)(start)`");
    loop_refused("o <- iterate(fn(s) -> scan(plus, true, 0)(x * s), fn(s) -> true, 2)(x);",
                 "a scan cannot depend on the state");
  }

  TEST_CASE("an endless iterate can be interrupted") {
    for (Backend backend : all_backends()) {
      INFO(backend.name);
      std::atomic<int> calls = 0;
      backend.options.checkpoint = [&] {
        if (++calls > 100) fail("interrupted");
      };
      check_holds(refusal([&] { run(loop_text("o <- steps(n);"), loop_arguments(), backend); }),
                  "interrupted");
    }
  }
}

}  // namespace fencil::test
