// Lists whose slots correspond, against loops over the tables.
#include <doctest/doctest.h>

#include "frontend/print/printer.hpp"
#include "tests/lattice/meshes.hpp"
#include "tests/run/checks.hpp"
#include "tests/support/scramble.hpp"

namespace fencil::test {
namespace {

struct Pair {
  std::string neighbors;
  std::string edges;
  Location location = Location::Cell;
};

std::vector<Pair> all_pairs() {
  return {{"C2E2C", "C2E"}, {"V2E2V", "V2E", Location::Vertex}, {"C2E2C2E2C", "C2E2C2E"}};
}

/// Each of the two lists comes first once, and so decides the connectivity of a sum.
std::string diffusion_text(const Pair& pair) {
  return fmt::format(
      "fencil f(x: float64[{0}], w: float64[Edge], a: float64[{0}], b: float64[{0}]) {{"
      "a <- sum((x[{1}] - x) * w[{2}]); b <- sum(w[{2}] * (x[{1}] - x)); }}",
      name_of(pair.location), pair.neighbors, pair.edges);
}

Arrays diffusion_arguments(int64_t elements, int64_t edges) {
  return {{"x", noise({elements}, 1)},
          {"w", noise({edges}, 2)},
          {"a", noise({elements}, 3)},
          {"b", noise({elements}, 4)}};
}

Numbers diffusion_by_loops(const Table& neighbors, const Table& edges, const Arrays& arguments) {
  const Numbers x = to_doubles(arguments.at("x"));
  const Numbers w = to_doubles(arguments.at("w"));
  Numbers sums(x.size());
  for (size_t n = 0; n < edges.entries.size(); ++n) {
    const size_t row = n / edges.width;
    if (neighbors.entries[n] >= 0 && edges.entries[n] >= 0)
      sums[row] += (x[neighbors.entries[n]] - x[row]) * w[edges.entries[n]];
  }
  return sums;
}

MeshPtr with_rim_and_hole() {
  const auto keep = [](int i, int j) { return i + j > 2 && (i != 6 || j != 7); };
  return scramble(*mesh_of(plane(builtin("triangles"), 30, 30, keep)), 2);
}

/// Three cells in a row, with edges 0 to 3 around them.
Tables three_in_a_row(std::vector<int32_t> neighbors,
                      std::vector<int32_t> edges = {0, 1, 1, 2, 2, 3}) {
  return {{"C2E2C", {static_cast<int>(neighbors.size() / 3), std::move(neighbors)}},
          {"C2E", {2, std::move(edges)}}};
}

}  // namespace

TEST_SUITE("run") {
  TEST_CASE("corresponding lists combine, and skip what either lacks") {
    const MeshPtr sphere = Mesh::open("icosahedral:R2B2");
    for (const MeshPtr& mesh : {sphere, with_rim_and_hole(), scramble(*dual_of(*sphere), 3)}) {
      for (const Pair& pair : all_pairs()) {
        INFO(pair.neighbors);
        if (mesh->table(pair.edges).width > 9) continue;
        const Arrays arguments =
            diffusion_arguments(mesh->count(pair.location), mesh->count(Location::Edge));
        const Numbers wanted =
            diffusion_by_loops(mesh->table(pair.neighbors), mesh->table(pair.edges), arguments);
        check_answers(diffusion_text(pair), arguments, {{"a", wanted}, {"b", wanted}}, {}, mesh);
      }
    }
  }

  TEST_CASE("corresponding lists are colorized with no choice by element, in any slot order") {
    for (const MeshPtr& mesh :
         {scramble(*Mesh::open("icosahedral:R2B3"), 1), with_rim_and_hole()}) {
      const auto topology = std::make_shared<Topology>(mesh);
      for (const Pair& pair : all_pairs()) {
        INFO(pair.neighbors);
        std::string colorized;
        Backend backend;
        backend.options.observe = [&](std::string_view pass, const Program& program) {
          if (pass == "inline") colorized = print(program);
        };
        const Outcome outcome = run(
            load(diffusion_text(pair), topology),
            diffusion_arguments(mesh->count(pair.location), mesh->count(Location::Edge)), backend);
        CHECK(2 * outcome.counters.colorized > outcome.counters.assigned);
        check_holds(colorized, "w_0");
        CHECK_MESSAGE(colorized.find("_slot") == std::string::npos, colorized);
      }
    }
  }

  TEST_CASE("a host's own tables are checked slot by slot") {
    const std::string text = diffusion_text(all_pairs()[0]);
    const Arrays arguments = diffusion_arguments(3, 4);
    for (const Tables& tables :
         {three_in_a_row({-1, 1, 0, 2, 1, -1}), three_in_a_row({-1, 1, -1, 2, 1, -1}),
          three_in_a_row({-1, 1, 0, 2, 1, -1}, {0, 1, 1, -1, -1, 3})}) {
      const Numbers wanted = diffusion_by_loops(tables.at("C2E2C"), tables.at("C2E"), arguments);
      check_answers(text, arguments, {{"a", wanted}, {"b", wanted}}, tables);
    }
    const auto refused = [&](const Tables& tables, const std::string& part) {
      const std::string message =
          refusal([&] { run(text, arguments, interpreter(), nullptr, tables); });
      check_holds(message, "test.fen:1:");
      check_holds(message, "the slots of C2E2C and C2E do not correspond");
      check_holds(message, part);
    };
    refused(three_in_a_row({-1, 1, 2, 0, 1, -1}), "slot 0 of row 1");
    refused(three_in_a_row({0, 1, 0, 2, 1, 2}), "slot 0 of row 0");
    refused(three_in_a_row({1, -1, 0, 2, 1, -1}, {-1, 1, 1, 2, 2, 3}), "C2E has no edge");
    refused(three_in_a_row({1, 0, 1}), "C2E2C has 1 slots, and C2E has 2");
  }

  TEST_CASE("a list fills a sparse field whose slots correspond, and no other") {
    const Arrays arguments = {{"x", vector_of({1, 2, 4})}, {"o", noise({3, 2}, 1)}};
    check_answers("fencil f(x: float64[Cell], o: float64[Cell, C2E]) { o <- x[C2E2C] - x; }",
                  arguments, {{"o", {kNan, 1, -1, 2, -2, kNan}}},
                  three_in_a_row({-1, 1, 0, 2, 1, -1}));
    const auto topology = std::make_shared<Topology>(Mesh::open("torus:3x3"));
    check_holds(
        refusal([&] {
          load("fencil f(x: float64[Cell], v: float64[Vertex]) { x <- sum(x[C2E2C] * v[C2V]); }",
               topology);
        }),
        "pair their slots by number with `map_list`");
  }
}

}  // namespace fencil::test
