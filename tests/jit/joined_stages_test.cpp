// Stages that a later kernel computes on its own way through a lattice.
#include <doctest/doctest.h>

#include <algorithm>

#include "tests/jit/subject.hpp"
#include "tests/lattice/meshes.hpp"
#include "tests/support/random_scheduler.hpp"

namespace fencil::test {
namespace {

Subject with_laplacian(const std::string& body, const std::shared_ptr<const Mesh>& mesh) {
  Subject subject{fmt::format(R"(
    laplacian(u, a, b) =
      let div = sum(u[C2E] * a) in let curl = sum(u[V2E] * b) in
      div[E2C[1]] - div[E2C[0]] - (curl[E2V[1]] - curl[E2V[0]]);
    fencil f(u: float64[Edge, K], a: float64[Cell, C2E], b: float64[Vertex, V2E],
             out: float64[Edge, K], total: float64) {{ {} }})",
                              body),
                  {{"K", 11}},
                  mesh};
  // No value is stored in a temporary.
  subject.backend.options.tuning.trip_cost = 1 << 20;
  return subject;
}

/// The stages of the first stage graph that have joined a kernel, and the kernels that they join.
std::pair<int, int> joins_of(const Subject& subject) {
  const auto call = subject.call();
  std::pair<int, int> counts;
  for (const Kernel& kernel : call->compilation()->nest(0).nest.kernels) {
    counts.first += kernel.joins != kNone;
    counts.second += !kernel.joined.empty();
  }
  return counts;
}

}  // namespace

TEST_SUITE("jit") {
  TEST_CASE("stages join their reader for as long as the weights fit the registers") {
    const auto joins = [](const char* body, Contiguous contiguous = Contiguous::Vertical) {
      Subject subject = with_laplacian(body, Mesh::open("torus:16x16"));
      subject.backend.contiguous = contiguous;
      return joins_of(subject);
    };
    CHECK(joins("out <- laplacian(u, a, b);") == std::pair(2, 1));
    // Each of the two sums has 6 weights, so the first of the five stages stays apart.
    CHECK(joins("out <- laplacian(laplacian(u, a, b), a, b);") == std::pair(4, 1));
    CHECK(joins("out <- if total > 0 then laplacian(u, a, b) else u;") == std::pair(2, 1));
    CHECK(joins("total <- sum(laplacian(u, a, b), Edge, K);") == std::pair(2, 1));
    CHECK(joins("out <- laplacian(u, a, b);", Contiguous::Horizontal) == std::pair(0, 0));
    // The stages of `v` join it, but `v` must be finished along a column before it is read.
    CHECK(joins("v = laplacian(u, a, b); out @ (K: 1 .. 11) <- v - v[K - 1];") == std::pair(2, 1));
  }

  TEST_CASE("joined stages give the same bits in any tiles, and beside seams and holes") {
    const auto is_kept = [](int64_t i, int64_t j) { return std::hypot(i - 11, j - 9) > 2.5; };
    const std::shared_ptr<const Mesh> sphere = Mesh::open("icosahedral:R3B2");
    for (const auto& mesh : {Mesh::open("torus:19x23"), sphere,
                             mesh_of(plane(builtin("triangles"), 24, 26, is_kept))}) {
      for (const char* body :
           {"out <- laplacian(u, a, b);", "u <- laplacian(laplacian(u, a, b), a, b);",
            "d = sum(u[C2E] * a); out <- sum(d[C2E2C] * a)[E2C[0]] - d[E2C[1]];",
            "c = sum(u[V2E] * b); out <- sum(c[E2C2V]) * sum(u[C2E] * a)[E2C[1]];",
            "out <- out + laplacian(laplacian(u, a, b), a, b);",
            "out @ (K: 2 .. 9) <- out + laplacian(u * u, a, b);",
            "v = laplacian(u, a, b); total <- sum(if v > 0 then v else 0, Edge, K);"}) {
        CAPTURE(std::string(body));
        Subject subject = with_laplacian(body, mesh);
        subject.backend.options.poison = true;
        CHECK(joins_of(subject).first > 0);
        for (const uint64_t seed : {1, 2, 3}) {
          subject.backend.scheduler = std::make_shared<RandomScheduler>(seed);
          subject.backend.options.tuning.cache_bytes = seed == 1 ? 0 : 4096 / seed;
          subject.check();
        }
      }
    }
  }
}

}  // namespace fencil::test
