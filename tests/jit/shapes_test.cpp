// How loops and tiles follow the real extents and layouts, and what a moving bound leaves in place.
#include <doctest/doctest.h>

#include "runtime/service/planned_fencil.hpp"
#include "scheduler/threads/tiling.hpp"
#include "tests/run/checks.hpp"
#include "tests/support/comparison.hpp"

namespace fencil::test {
namespace {

using Sizes = std::map<std::string, int64_t>;

/// A program with made-up arguments, whose scalars are 1.
struct Shaped {
  Fencil fencil;
  Arrays arguments;
  std::vector<Field> fields;

  Shaped(const std::string& text, const Sizes& sizes, const std::string& mesh = {},
         bool colorize = true)
      : fencil(load(text, std::make_shared<Topology>(mesh.empty() ? nullptr : Mesh::open(mesh),
                                                     TopologyOptions{colorize}))),
        arguments(random_arguments(fencil, sizes, 3)),
        fields(make_fields(fencil, arguments, {})) {}

  /// For each loop of the only statement, the name of its vector axis.
  std::string vector_axes() const {
    PlannedFencil planned(fencil, fields, {});
    const ProgramSchedule schedule = planned.schedule(1);
    std::vector<std::string> names;
    for (const LoopSchedule& loop : schedule.statements.back().value().loops) {
      const AxisId axis = planned.compilation().nest(loop.domain.nest).nest.root().vector_axis;
      names.push_back(planned.compilation().program().module->axes[axis].name);
    }
    return join(names);
  }

  TileShape tile() const {
    return PlannedFencil(fencil, fields, {}).schedule(1).statements.at(0).value().loops.at(0).tile;
  }

  Counters check(int steps = 1) const {
    Backend backend;
    backend.options.strict = true;
    const Outcome outcome = run(fencil, arguments, backend, steps);
    CHECK(first_difference(run(fencil, arguments, interpreter(), steps).arrays, outcome.arrays) ==
          "");
    return outcome.counters;
  }
};

std::string on_edges(const std::string& before, const std::string& levels,
                     const std::string& operand = "x") {
  return "fencil f(x: float64[Edge, K], w: float64[Cell, C2E], o: float64[Edge, K], n: int64) {" +
         before + "d = sum(" + operand + "[C2E] * w); o @ (K: " + levels +
         ") <- d[E2C[1]] - d[E2C[0]]; }";
}

}  // namespace

TEST_SUITE("jit") {
  TEST_CASE("the vector loop leaves an axis with one index, even if a scalar gives its bounds") {
    const auto on_levels = [](const std::string& levels, int64_t columns = 600) {
      const Shaped shaped(
          "fencil f(u: float64[I, J, K], o: float64[I, J, K], s: float64, n: int64) {" + levels +
              "}",
          {{"I", 2}, {"J", columns}, {"K", 9}});
      shaped.check();
      return shaped.vector_axes();
    };
    CHECK(on_levels("o @ (K: 1 .. 9) <- u[K - 1];") == "K");
    CHECK(on_levels("o @ (K: 8 .. 9) <- u[K - 1];") == "J");
    CHECK(on_levels("o @ (K: n .. 9) <- u[K - 1];") == "K");
    CHECK(on_levels("o @ (K: n + 7 .. 9) <- u[K - 1];") == "J");
    CHECK(on_levels("s <- fold(plus, 0) { (I: 0 .. 2, J: 0 .. 600, K: n + 7 .. 9): u; };") == "J");
    // So few points are not worth more code, and so few columns would fill no vector either.
    CHECK(on_levels("o @ (K: n + 7 .. 9) <- u[K - 1];", 20) == "K");
    CHECK(on_levels("o @ (K: 8 .. 9) <- u[K - 1];", 2) == "K");
  }

  TEST_CASE("one level of a mesh runs in vectors across its elements") {
    for (const char* levels : {"7 .. 8", "n + 6 .. 8"}) {
      const Shaped tables(on_edges("", levels), {{"K", 8}}, "icosahedral:R2B3", false);
      CHECK(tables.vector_axes() == "Edge");
      const Shaped lattice(on_edges("", levels), {{"K", 8}}, "icosahedral:R2B3");
      CHECK(lattice.vector_axes() == "K, Edge");
      const Shaped costly(on_edges("", levels, "sqrt(x)"), {{"K", 8}}, "icosahedral:R2B3");
      CHECK(costly.vector_axes().find('K') == std::string::npos);
      CHECK(costly.check().colorized > 0);
    }
  }

  TEST_CASE("a loop that reads another layout is cut so that the lines of the input last") {
    Shaped shaped("fencil f(u: float64[I, K], o: float64[I, K]) { o <- 2 * u; }",
                  {{"I", 16}, {"K", 4096}});
    CHECK(shaped.tile().extents[1] == 4096);
    shaped.fields[0] =
        shaped.fencil.allocate(0, std::vector<int64_t>{16, 4096}, Contiguous::Horizontal);
    CHECK(shaped.tile().extents[0] == 16);
    CHECK(shaped.tile().extents[1] <= 256);
  }

  TEST_CASE("a row that is cut for the cache is cut where the threads' tiles may end") {
    for (const int64_t count : {1000, 1010, 4100}) {
      Shaped shaped("fencil f(u: float64[I, K], o: float64[I, K]) { o <- 2 * u; }",
                    {{"I", 16}, {"K", count}});
      shaped.fields[0] =
          shaped.fencil.allocate(0, std::vector<int64_t>{16, count}, Contiguous::Horizontal);
      const int64_t extent = shaped.tile().extents[1];
      CHECK(extent < count);
      CHECK(extent % Tiling::kAlignment == 0);
    }
  }

  TEST_CASE("a tile takes all levels of small blocks, and a few of large ones") {
    for (const int64_t block : {8, 240}) {
      Shaped shaped("fencil f(o: float64[Edge, K]) { o <- 2 * o; }", {{"K", 40}},
                    "icosahedral:R2B2", false);
      const int64_t edges = shaped.fields[0].dimensions[0].count();
      Numbers memory(edges * 40);
      shaped.fields[0] = {
          DType::Float64,
          {{"Edge", 0, edges, 8, nullptr, block, 8 * block * 40}, {"K", 0, 40, 8 * block}},
          reinterpret_cast<std::byte*>(memory.data())};
      CHECK((shaped.tile().extents[1] == 40) == (block == 8));
    }
  }

  TEST_CASE("a vertical bound that moves in every step makes no new lists of elements") {
    for (const bool colorize : {false, true}) {
      const Shaped shaped(on_edges("n <- n + 1;", "n .. 24"), {{"K", 24}}, "icosahedral:R2B1",
                          colorize);
      const int64_t first = shaped.check(1).visited;
      CHECK(first > 0);
      CHECK(shaped.check(12).visited == first);
    }
  }

  TEST_CASE("of the values that nobody holds, only the latest are kept") {
    RecentValues<int, int, 2> values;
    int made = 0;
    const auto get = [&](int key) { return values.get(key, [&] { return ++made; }); };
    const std::shared_ptr<const int> held = get(0);
    for (int key = 1; key <= 10; ++key) get(key);
    CHECK(get(0) == held);
    CHECK(*get(9) == 10);
    CHECK(*get(1) == 12);
  }
}

}  // namespace fencil::test
