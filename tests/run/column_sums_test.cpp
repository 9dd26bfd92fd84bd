// Sums of a field's own columns, which compiled runs read in place.
#include <doctest/doctest.h>

#include <numeric>

#include "tests/run/checks.hpp"
#include "tests/support/comparison.hpp"

namespace fencil::test {
namespace {

void check_against_interpreter(const std::string& text,
                               const std::map<std::string, int64_t>& extents,
                               const std::shared_ptr<const Mesh>& mesh = nullptr) {
  const Fencil fencil = load(text, std::make_shared<Topology>(mesh, TopologyOptions{false}));
  const Arrays arguments = random_arguments(fencil, extents, 1);
  const Arrays wanted = run(fencil, arguments, interpreter()).arrays;
  for (const Backend& backend : all_backends()) {
    INFO(text, ", ", backend.name);
    CHECK(first_difference(wanted, run(text, arguments, backend, mesh).arrays) == "");
  }
}

}  // namespace

TEST_SUITE("run") {
  TEST_CASE("the sum of a column adds its levels in order") {
    const std::string text = "fencil f(u: float64[I, K], o: float64[I]) { o <- sum(u, K); }";
    Numbers columns;
    for (int i = 0; i < 19; ++i) columns.insert(columns.end(), {1e17, 1, 2, -1e17, 1. * i, 3});
    Numbers wanted(19);
    std::iota(wanted.begin(), wanted.end(), 3);
    check_answers(
        text, {{"u", array_of(DType::Float64, {19, 6}, columns)}, {"o", vector_of(Numbers(19))}},
        {{"o", wanted}});
  }

  TEST_CASE("sums of columns agree with the interpreter for any extents and sets") {
    for (const char* body :
         {"o <- sum(u, K);", "o @ (I: 1 .. 3, J: 2 .. hi(u, J) step 3) <- sum(v, K);",
          "o <- sum(u, K) + sum(v, K) + max_over(u, K);", "o <- sum(u, (K: 1 .. hi(u, K)));",
          "o <- scan(plus, true, 0.5)(u)[K = hi(u, K) - 1];"}) {
      for (const auto& [columns, levels] : {std::pair(5, 1), std::pair(43, 11)}) {
        check_against_interpreter(
            fmt::format(
                "fencil f(u: float64[I, J, K], v: float32[I, J, K], o: float64[I, J]) {{ {} }}",
                body),
            {{"I", 3}, {"J", columns}, {"K", levels}});
      }
    }
    check_against_interpreter("fencil f(u: float64[Edge, K], o: float64[Edge]) { o <- sum(u, K); }",
                              {{"K", 9}}, Mesh::open("icosahedral:R2B2"));
  }
}

}  // namespace fencil::test
