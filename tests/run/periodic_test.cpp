// Periodic axes, against answers that are worked out with remainders.
#include <doctest/doctest.h>

#include "tests/run/checks.hpp"

namespace fencil::test {
namespace {

/// A field of the fencil's parameter `id`, with `values` from the index `first` on.
Field row_from(const Fencil& fencil, FieldId id, int64_t first, const Numbers& values) {
  Field field = fencil.allocate(id, Box{1, {first}, {first + std::ssize(values)}},
                                Contiguous::Vertical, true);
  std::ranges::copy(values, reinterpret_cast<double*>(field.data));
  return field;
}

/// Checks `o <- value` where `u` is 10, 20, 30, 40, 50 from the index -2 on, and `n` is 7.
void check_row(const std::string& value, const Numbers& wanted) {
  const Fencil fencil =
      load("periodic K; fencil f(u: float64[K], two: float64[K], n: int64, o: float64[K]) { o <- " +
           value + "; }");
  for (const Backend& backend : all_backends()) {
    INFO(value, ", ", backend.name);
    const Field out = row_from(fencil, 3, -2, Numbers(5));
    Executable(fencil,
               {row_from(fencil, 0, -2, {10, 20, 30, 40, 50}), row_from(fencil, 1, 0, {1, 2}),
                Field::scalar({DType::Int64, 7}), out},
               make_sequential_scheduler(), backend.options)
        .run();
    const auto* found = reinterpret_cast<const double*>(out.data);
    CHECK(difference({found, found + 5}, wanted) == "");
  }
}

/// The values of a grid after `u <- u[I - 1] + u[I + 1] + u[J - 1] + u[J + 1]` where `is_set`.
Numbers relaxed(const Numbers& u, int rows, int columns, bool (*is_set)(int, int)) {
  Numbers next = u;
  const auto at = [&](int i, int j) {
    return u[(i + rows) % rows * columns + (j + columns) % columns];
  };
  for (int n = 0; n < rows * columns; ++n) {
    const int i = n / columns;
    const int j = n % columns;
    if (is_set(i, j)) next[n] = at(i - 1, j) + at(i + 1, j) + at(i, j - 1) + at(i, j + 1);
  }
  return next;
}

Numbers small_integers(size_t count) {
  Numbers numbers(count);
  for (size_t n = 0; n < count; ++n) numbers[n] = static_cast<double>(n * n % 23);
  return numbers;
}

constexpr const char* kAround =
    "periodic I, J; around(u) = u[I - 1] + u[I + 1] + u[J - 1] + u[J + 1];";

}  // namespace

TEST_SUITE("run") {
  TEST_CASE("every kind of move wraps around a periodic axis") {
    check_row("u[K + 1]", {20, 30, 40, 50, 10});
    check_row("u[K - 11]", {50, 10, 20, 30, 40});
    check_row("u[K + n] + u[K - n] / 10", {34, 45, 51, 12, 23});
    check_row("u[K + 9223372036854775807]", {30, 40, 50, 10, 20});
    check_row("u[K + int(u) / 10]", {20, 40, 10, 30, 50});
    check_row("u[K = 3] + u[K = -n] / 10", {11, 11, 11, 11, 11});
    check_row("u[K = 2 * index(K)]", {40, 10, 30, 50, 20});
    check_row("u + two[K = index(K)]", {11, 22, 31, 42, 51});
    check_row("if can_deref(u[K + 100]) then u[K + 100] else -1", {10, 20, 30, 40, 50});
  }

  TEST_CASE("a wide stencil wraps around rows that end with a vector or inside one") {
    for (const int count : {8, 24, 64, 72, 5, 11, 17, 30, 66}) {
      const Numbers u = small_integers(count);
      Numbers wanted(count);
      for (int k = 0; k < count; ++k)
        wanted[k] = u[(k + count - 4) % count] + 2 * u[(k + 1) % count] + 3 * u[(k + 4) % count];
      check_answers(
          "periodic K; fencil f(u: float64[K], o: float64[K]) { o <- u[K - 4] + 2 * u[K + 1] + 3 * "
          "u[K + 4]; }",
          {{"u", vector_of(u)}, {"o", vector_of(u)}}, {{"o", wanted}});
    }
  }

  TEST_CASE("a value sees the wrapped position") {
    check_row("float(index(K))[K + 2]", {0, 1, 2, -2, -1});
    check_row("(u + index(K))[K = n]", {52, 52, 52, 52, 52});
    check_row("(two * index(K))[K = index(K) + 1]", {2, 0, 2, 0, 2});
    check_row("two[K = index(K)][K + 1]", {2, 1, 2, 1, 1});
    check_row("concat_where(K < -1, 0, u)[K + 1]", {20, 30, 40, 50, 0});
    check_row("scan(plus, true, 0)(u[K - 1])[K + 1]", {60, 80, 110, 150, 50});
    check_row("scan(plus, true, 0, inferred)(u)[K - 1]", {150, 10, 30, 60, 100});
  }

  TEST_CASE("bins wrap around the fields that they meet") {
    check_row("o + sum(u, K, K = index(K) + 1)", {50, 10, 20, 30, 40});
    check_row("sum(u, K, K = 8)[K + 1]", {0, 0, 0, 0, 150});
    check_row("(two + sum(u, K, K = index(K)))[K = index(K)]", {91, 62, 91, 62, 91});
    check_row("sum(u, K, K = int64(sum(1 + 0 * u, K, K = index(K))))", {0, 0, 0, 150, 0});
  }

  TEST_CASE("bins that meet no field wrap around their terms") {
    check_row("sum(u, K, K = index(K))[K = index(K) + 6]", {20, 30, 40, 50, 10});
  }

  TEST_CASE("an index that an inner loop computes wraps around") {
    check_row("u[K = iterate(fn(k) -> k + 3, fn(k) -> k > n, 9)(index(K))]", {30, 10, 20, 30, 10});
  }

  TEST_CASE("a temporary wraps around its own bounds, which no scalar may set") {
    const auto program = [](const char* set) {
      return fmt::format(R"(periodic I;
          fencil f(u: float64[I], n: int64) {{
            temporary t: float64[I, K] @ ({});
            t <- u[I = 2 * index(I)];
            u <- t[I + 1][I = index(I), K = 0];
          }})",
                         set);
    };
    check_answers(program("I: 0 .. hi(u, I) / 2, K: 0 .. n"),
                  {{"u", vector_of({1, 2, 3, 4, 5, 6})}, {"n", array_of(DType::Int64, {}, {9})}},
                  {{"u", {3, 5, 1, 3, 5, 1}}});
    check_holds(refusal([&] { load(program("I: 0 .. n, K: 0 .. 1")); }),
                "the bounds of `t` along it cannot depend on a scalar");
  }

  TEST_CASE("a shift along a periodic axis keeps the range") {
    check_row("float(hi(u[K + 1], K) - lo(u[K - n], K))", Numbers(5, 5));
    check_answers(
        "periodic I; fencil f(u: float64[I], s: float64) { s <- fold(plus, 0) { u * u[I + 1]; }; }",
        {{"u", vector_of({1, 2, 3})}, {"s", array_of(DType::Float64, {}, {0})}}, {{"s", {11}}});
  }

  TEST_CASE("an empty periodic field has nothing to wrap to") {
    check_answers("periodic I; fencil f(u: float64[I], o: float64[I]) { o <- u[I = index(I)]; }",
                  {{"u", vector_of({})}, {"o", vector_of({1, 2})}}, {{"o", {kNan, kNan}}});
  }

  TEST_CASE("updates in place wrap, for any length of the rows") {
    for (const auto& [rows, columns] :
         {std::pair(1, 1), {4, 6}, {5, 8}, {6, 9}, {3, 16}, {4, 37}}) {
      const Numbers u = small_integers(static_cast<size_t>(rows) * columns);
      const auto check = [&](const char* set, bool (*is_set)(int, int)) {
        check_answers(
            fmt::format("{} fencil f(u: float64[I, J]) {{ u <- with {{ {} }}; }}", kAround, set),
            {{"u", array_of(DType::Float64, {rows, columns}, u)}},
            {{"u", relaxed(u, rows, columns, is_set)}});
      };
      check("(): around(u);", [](int, int) { return true; });
      check(
          "(I: 0 .. hi(u, I) step 2, J: 0 .. hi(u, J) step 2): around(u);"
          "(I: 1 .. hi(u, I) step 2, J: 1 .. hi(u, J) step 2): around(u);",
          [](int i, int j) { return (i + j) % 2 == 0; });
    }
  }

  TEST_CASE("stages and wavefronts wrap") {
    constexpr int kRows = 90;
    constexpr int kColumns = 21;
    const Numbers u = small_integers(size_t{kRows} * kColumns);
    Numbers wanted = u;
    for (int n = 0; n < 6; ++n)
      wanted = relaxed(wanted, kRows, kColumns, [](int, int) { return true; });
    const Array start = array_of(DType::Float64, {kRows, kColumns}, u);
    const Fencil fencil = load(kAround + std::string(R"(
        fencil f(a: float64[I, J], b: float64[I, J], c: float64[I, J]) {
          b <- around(around(around(a)));
          c <- around(b);
          b <- around(c);
          a <- around(b);
        })"));
    for (Backend backend : all_backends()) {
      backend.options.tuning.cache_bytes = 1024;
      const Outcome outcome = run(fencil, {{"a", start}, {"b", start}, {"c", start}}, backend);
      CHECK(outcome.arrays.at("a").bytes ==
            array_of(DType::Float64, {kRows, kColumns}, wanted).bytes);
      if (!backend.options.interpret) CHECK(outcome.counters.in_wavefronts >= 3);
    }
  }

  TEST_CASE("a streamed output takes wrapped values") {
    const Numbers u = small_integers(size_t{40} * 32);
    const Array start = array_of(DType::Float64, {40, 32}, u);
    const Numbers wanted = relaxed(u, 40, 32, [](int, int) { return true; });
    const Fencil fencil = load(
        kAround + std::string("fencil f(a: float64[I, J], b: float64[I, J]) { b <- around(a); }"));
    for (Backend backend : all_backends()) {
      backend.options.tuning.cache_bytes = 32;
      CHECK(run(fencil, {{"a", start}, {"b", start}}, backend).arrays.at("b").bytes ==
            array_of(DType::Float64, {40, 32}, wanted).bytes);
    }
  }

  TEST_CASE("fields that meet on a periodic axis must have the same bounds") {
    const auto error = [](const std::string& statement) {
      return refusal([&] {
        run("periodic I;\nfencil f(a: float64[I], b: float64[I], s: float64) {\n" + statement + "}",
            {{"a", vector_of({1, 2, 3})},
             {"b", vector_of({1, 2, 3, 4})},
             {"s", array_of(DType::Float64, {}, {0})}},
            interpreter());
      });
    };
    const std::string text = error("a <- 2 * (a + b[I + 1]);");
    check_holds(text, ":3:11: error: I is periodic, but `a` has I: 0 .. 3 and `b` has I: 0 .. 4");
    check_holds(text, "as in `b[I = index(I)]`");
    check_holds(error("a @ (I: 1 .. 2) <- b;"), ":3:1: error: I is periodic");
    check_holds(error("s <- (a * b)[I = 1];"), "I is periodic");
    check_holds(error("s <- fold(plus, 0) { (I: 0 .. 4): a; };"), "but this needs I: 0 .. 4");
    CHECK(error("a <- a + b[I = index(I)];") == "no error");
  }

  TEST_CASE("only a Cartesian axis is periodic, and the word is not reserved") {
    check_holds(refusal([] { load("periodic I, Cell; fencil f() {}"); }),
                ":1:13: error: Cell is a location, so it cannot be periodic");
    check_holds(refusal([] { load("periodic C2E; fencil f() {}"); }), "C2E is a connectivity");
    check_answers("periodic(x) = 2 * x; fencil f(o: float64[I]) { o <- periodic(o); }",
                  {{"o", vector_of({1})}}, {{"o", {2}}});
  }
}

}  // namespace fencil::test
