// Most tests pass when a comparison finds no difference, so the comparisons must find every one.
// These cases are in no suite, and CTest runs them as `other`.
#include "tests/support/comparison.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "tests/run/checks.hpp"

namespace fencil::test {

TEST_CASE("arrays differ in one bit, in the sign of a zero, in a NaN and in their shape") {
  const auto compare = [](const Numbers& expected, const Numbers& found) {
    return first_difference({{"u", vector_of(expected)}}, {{"u", vector_of(found)}});
  };
  CHECK(compare({1, NAN}, {1, -NAN}) == "");
  CHECK(compare({0, 0.1}, {0, std::nextafter(0.1, 1.0)}).starts_with("element 1 of u"));
  CHECK(compare({0.0}, {-0.0}).starts_with("element 0 of u"));
  CHECK(compare({1}, {NAN}).starts_with("element 0 of u"));
  CHECK(compare({1}, {1, 2}) == "u has another type or shape");
  CHECK(first_difference({}, {}) == "there is no array to compare");
}

TEST_CASE("errors agree only if their causes are the same") {
  const std::string error = "a.fen:1:2: error: `u` is too short\nu[I + 1]\n^\nnote: shift less";
  CHECK(cause_of(error) == "`u` is too short");
  CHECK(cause_of("error: `v` is too short") == "`v` is too short");
  CHECK(cause_of("out of range") == "out of range");
}

}  // namespace fencil::test
