// An assignment that computes the terms of the fold after it, and sums that stay in registers.
#include <doctest/doctest.h>

#include <cfenv>
#include <cmath>

#include "tests/jit/subject.hpp"
#include "tests/run/checks.hpp"

namespace fencil::test {
namespace {

Subject on_plane(const std::string& body) {
  return {
      "fencil f(u: float64[I, J], v: float64[I, J], w: float32[I, J], row: float64[J], "
      "s: float64, t: float32) {" +
          body + "}",
      {{"I", 45}, {"J", 301}}};
}

/// The sum of `terms`, as an assignment's kernel computes it. The first pieces of the sum teach the
/// kernel the size of the terms, so an unusual term should come late.
double carried_sum(const Numbers& terms) {
  const Fencil fencil =
      load("fencil f(u: float64[I], v: float64[I], s: float64) { v <- -u; s <- sum(-v, I); }");
  const Arrays arguments = {
      {"u", vector_of(terms)}, {"v", vector_of(terms)}, {"s", array_of(DType::Float64, {}, {0})}};
  const Outcome outcome = run(fencil, arguments, {});
  CHECK(outcome.counters.carried == 1);
  return to_doubles(outcome.arrays.at("s"))[0];
}

}  // namespace

TEST_SUITE("jit") {
  TEST_CASE("an assignment carries the fold after it, if both cover the same points") {
    for (const char* body :
         {"v <- 2 * u; s <- sum(v * u, I, J);", "u <- u / 3; s <- sum(u * row, I, J);",
          "v <- u / 3; s <- max_over(abs(v - u), I, J);", "w <- w / 3; t <- sum(w * w, I, J);",
          "v <- u / 3; s <- sum(if index(J) > 7 then v else u, I, J);",
          "v @ (J: 1 .. 300) <- u[J - 1] / u[J + 1]; s <- sum(v, I, (J: 1 .. 300));"}) {
      INFO(body);
      CHECK(on_plane(body).check(3).carried == 3);
    }
  }

  TEST_CASE("a fold over other points, or with neighbors, runs its own kernel") {
    for (const char* body :
         {"v @ (J: 1 .. 300) <- u / 3; s <- sum(v, I, J);",
          "v @ (J: 0 .. 301 step 2) <- u / 3; s <- sum(v, I, J);",
          "v @ (J: 1 .. 301) <- u / 3; s <- sum(v[J - 1], I, (J: 1 .. 301));",
          "v <- u / 3; row <- sum(v, I);", "if (t > 0) { v <- u / 3; } s <- sum(v, I, J);"}) {
      INFO(body);
      CHECK(on_plane(body).check(3).carried == 0);
    }
  }

  TEST_CASE("carried terms read a field that only the fold names in the memory that it has now") {
    for (const char* swaps : {"for n in 0 .. 3 { u <- u[I = (index(I) + 1) % 45] + 1; }",
                              "for n in 0 .. 3 { {u, v} <- {u + v, u}; }"}) {
      INFO(swaps);
      const std::string body = fmt::format(
          "for m in 0 .. 3 {{ {} w <- w / 3; s <- sum(float64(w) * u, I, J); }}", swaps);
      CHECK(on_plane(body).check().carried == 3);
    }
  }

  TEST_CASE("a fold is carried in just the rounds in which the sets agree") {
    CHECK(on_plane("for n in 0 .. 4 { v @ (J: 0 .. 200 + n / 2) <- u + n;"
                   "s <- s + sum(v, I, (J: 0 .. 201 - n % 2)); }")
              .check()
              .carried <= 2);
  }

  TEST_CASE("a stencil on a mesh carries a fold on the lattice and at the seams") {
    const Subject subject(
        "fencil f(u: float64[Cell], v: float64[Cell], s: float64) {"
        "v <- sum(u[C2E2C]) / 3; s <- sum(u * v, Cell); }",
        {}, Mesh::open("icosahedral:R2B4"));
    const Counters counters = subject.check(2);
    CHECK(counters.carried == 2);
    CHECK(counters.colorized > 0);
    CHECK(counters.colorized < counters.assigned);
    // The seams have a list of their neighbors.
    CHECK(occurrences(subject.plan(), "C2E2C_table") == 0);
  }

  TEST_CASE("a sum in registers stays exact for terms that its limbs cannot hold") {
    const auto with_late = [](const Numbers& unusual) {
      Numbers terms(10000, 1);
      terms.insert(terms.begin() + 7001, unusual.begin(), unusual.end());
      terms.push_back(-10000);
      return carried_sum(terms);
    };
    CHECK(with_late({}) == 0);
    CHECK(with_late({0x1.1p-200}) == 0x1.1p-200);
    CHECK(with_late({5e-324}) == 5e-324);
    CHECK(with_late({1e300, 0.25, -1e300}) == 0.25);
    CHECK(with_late({-100, -1e6}) == -1000100);
    CHECK(with_late({HUGE_VAL}) == HUGE_VAL);
    CHECK(std::isnan(with_late({kNan})));
    std::fesetround(FE_UPWARD);
    const double upward = with_late({0x1.1p-200});
    std::fesetround(FE_TONEAREST);
    CHECK(upward == 0x1.1p-200);
  }
}

}  // namespace fencil::test
