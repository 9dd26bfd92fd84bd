// Programs on whole meshes, against loops over the tables.
#include <doctest/doctest.h>

#include "tests/lattice/meshes.hpp"
#include "tests/run/checks.hpp"
#include "tests/support/scramble.hpp"

namespace fencil::test {
namespace {

constexpr int kLevels = 5;

/// Of `values`, which has kLevels for each element, times `weights`, which has one for each slot.
Numbers weighted_sum(const Table& table, const Numbers& values, const Numbers& weights) {
  Numbers sums(table.rows() * kLevels);
  for (size_t n = 0; n < table.entries.size(); ++n) {
    for (int k = 0; k < kLevels && table.entries[n] >= 0; ++k)
      sums[n / table.width * kLevels + k] += weights[n] * values[table.entries[n] * kLevels + k];
  }
  return sums;
}

double at_slot(const Table& table, const Numbers& values, size_t n, int slot) {
  const int32_t neighbor = table.row(static_cast<int64_t>(n / kLevels))[slot];
  return neighbor < 0 ? std::numeric_limits<double>::quiet_NaN()
                      : values[neighbor * kLevels + n % kLevels];
}

Arrays nabla2_arguments(const Mesh& mesh) {
  const int64_t edges = mesh.count(Location::Edge);
  return {{"vn", noise({edges, kLevels}, 1)},
          {"to_cell", noise({mesh.count(Location::Cell), mesh.table("C2E").width}, 2)},
          {"to_vertex", noise({mesh.count(Location::Vertex), mesh.table("V2E").width}, 3)},
          {"across", noise({edges}, 4)},
          {"along", noise({edges}, 5)},
          {"out", noise({edges, kLevels}, 6)}};
}

Numbers nabla2_by_loops(const Mesh& mesh) {
  std::map<std::string, Numbers> in;
  for (const auto& [name, array] : nabla2_arguments(mesh)) in[name] = to_doubles(array);
  const Numbers div = weighted_sum(mesh.table("C2E"), in["vn"], in["to_cell"]);
  const Numbers curl = weighted_sum(mesh.table("V2E"), in["vn"], in["to_vertex"]);
  const Table& e2c = mesh.table("E2C");
  const Table& e2v = mesh.table("E2V");
  Numbers out(in["vn"].size());
  for (size_t n = 0; n < out.size(); ++n) {
    out[n] = in["across"][n / kLevels] * (at_slot(e2c, div, n, 1) - at_slot(e2c, div, n, 0)) -
             in["along"][n / kLevels] * (at_slot(e2v, curl, n, 1) - at_slot(e2v, curl, n, 0));
  }
  return out;
}

void check_nabla2(const MeshPtr& mesh) {
  INFO(mesh->name());
  check_answers(kNabla2, nabla2_arguments(*mesh), {{"out", nabla2_by_loops(*mesh)}}, {}, mesh);
}

std::string location_text(char initial) {
  if (initial == 'C') return "Cell";
  return initial == 'E' ? "Edge" : "Vertex";
}

}  // namespace

TEST_SUITE("run") {
  TEST_CASE("nabla2 on generated meshes") {
    check_nabla2(Mesh::open("torus:9x7"));
    check_nabla2(scramble(*Mesh::open("icosahedral:R2B2"), 1));
  }

  TEST_CASE("nabla2 on UGRID files" * doctest::skip(!have_shared())) {
    check_nabla2(Mesh::open(shared_path("meshes/ugrid_cubed_C12.nc")));
    check_nabla2(Mesh::open(shared_path("meshes/ugrid_elevation_nl.nc")));
  }

  TEST_CASE("nabla2 is colorized on a user's lattice") {
    for (const std::string name : {"kagome", "squares_and_octagons"}) {
      INFO(name);
      const LookupTable lookup = example_lattice(name);
      const MeshPtr mesh = mesh_of(torus(lookup, 24, 30));
      const Fencil fencil =
          load(kNabla2, std::make_shared<Topology>(mesh, TopologyOptions{true, lookup}));
      const Outcome outcome = run(fencil, nabla2_arguments(*mesh), {});
      CHECK(difference(to_doubles(outcome.arrays.at("out")), nabla2_by_loops(*mesh)) ==
            std::string());
      CHECK(2 * outcome.counters.colorized > outcome.counters.assigned);
    }
  }

  TEST_CASE("derived connectivities are colorized") {
    const MeshPtr mesh = Mesh::open("icosahedral:R2B3");
    const auto topology = std::make_shared<Topology>(mesh);
    for (const std::string name :
         {"C2E2C", "C2E2CO", "E2C2E", "E2C2EO", "E2C2V", "C2E2C2E", "C2E2C2E2C", "V2E2V"}) {
      INFO(name);
      const std::string to = location_text(name[name.find_last_not_of('O')]);
      const Table& table = mesh->table(name);
      const Arrays arguments = {{"x", noise({mesh->count(*location_named(to)), kLevels}, 1)},
                                {"w", noise({table.rows(), table.width}, 2)},
                                {"o", noise({table.rows(), kLevels}, 3)}};
      const Numbers x = to_doubles(arguments.at("x"));
      Numbers wanted = weighted_sum(table, x, to_doubles(arguments.at("w")));
      for (size_t n = 0; n < wanted.size(); ++n) wanted[n] -= at_slot(table, x, n, 2);
      const std::string text = fmt::format(
          "fencil f(x: float64[{0}, K], w: float64[{1}, {2}], o: float64[{1}, K]) {{ o <- "
          "sum(x[{2}] * w) - x[{2}[2]]; }}",
          to, location_text(name[0]), name);
      const Outcome outcome = run(load(text, topology), arguments, {});
      CHECK(difference(to_doubles(outcome.arrays.at("o")), wanted) == std::string());
      CHECK(2 * outcome.counters.colorized > outcome.counters.assigned);
    }
  }

  TEST_CASE("shifts cancel across a neighbor, colorized or not") {
    const MeshPtr mesh = Mesh::open("torus:9x7");
    const int64_t cells = mesh->count(Location::Cell);
    Numbers wanted(3 * cells);
    for (int64_t cell = 0; cell < cells; ++cell) wanted[3 * cell + 1] = 10;
    for (int slot = 0; slot < 3; ++slot) {
      check_answers(fmt::format("fencil f(e: int64[Edge, K], k: int64[K], o: int64[Cell, K]) {{"
                                "o <- (e[K + 1][C2E[{}]][K - 1] + 10)[K = k]; }}",
                                slot),
                    {{"e", Array::zeros(DType::Int64, {mesh->count(Location::Edge), 3})},
                     {"k", vector_of({-1, 0, 3}, DType::Int64)},
                     {"o", Array::zeros(DType::Int64, {cells, 3})}},
                    {{"o", wanted}}, {}, mesh);
    }
  }

  TEST_CASE("elements keep the file's numbers, and can_deref finds the pentagons") {
    const MeshPtr mesh = scramble(*Mesh::open("icosahedral:R2B1"), 2);
    const int64_t count = mesh->count(Location::Vertex);
    Numbers wanted(count);
    for (int64_t v = 3; v < count; v += 2) {
      const int32_t edge = mesh->table("V2E").row(v)[4];
      wanted[v] = edge < 0 ? -static_cast<double>(v) : mesh->table("E2C").row(edge)[1];
    }
    check_answers(
        "fencil f(o: float64[Vertex]) {"
        "it = shift(V2E, 4, E2C, 1)(float64(index(Cell)));"
        "o @ (Vertex: 3 .. hi(o, Vertex) step 2) <- if can_deref(it) then it else -index(Vertex); "
        "}",
        {{"o", Array::zeros(DType::Float64, {count})}}, {{"o", wanted}}, {}, mesh);
  }
}

}  // namespace fencil::test
