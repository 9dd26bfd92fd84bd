#include "runtime/mesh/lattice/lattice_table.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <string>

#include "frontend/support/error.hpp"
#include "tests/lattice/meshes.hpp"
#include "tests/support/scramble.hpp"

namespace fencil::test {
namespace {

Location location_of(char letter) { return kLocations.at(std::string_view("CEV").find(letter)); }

/// Where the lookup says that the neighbors of `position` are; empty if one is outside the array.
std::vector<int32_t> predicted(const Lattice& lattice, const ConnectivityLookup& lookup,
                               Location to, int64_t position) {
  const auto colors = static_cast<int64_t>(lookup.moves.size());
  const int64_t row = position / lattice.pitch / colors;
  if (row >= lattice.rows) return {};
  std::vector<int32_t> neighbors;
  for (const LatticeMove& move : lookup.moves[position / lattice.pitch % colors]) {
    const int64_t i = row + move.di;
    const int64_t j = position % lattice.pitch + move.dj;
    if (i < 0 || i >= lattice.rows || j < 0 || j >= lattice.pitch) return {};
    neighbors.push_back(move.is_padding()
                            ? Table::kMissing
                            : (i * lattice.colors(to) + move.color) * lattice.pitch + j);
  }
  return neighbors;
}

bool slots_hold(const LatticeTable& checked, int64_t position, int64_t color,
                const std::vector<int32_t>& expected) {
  const auto row = checked.table.row(position);
  const bool regular = checked.regular[position] != 0;
  if (checked.lookup->lattice_slots.empty()) return !regular || std::ranges::equal(row, expected);
  const int64_t first = position * checked.table.width;
  for (int slot = 0; slot < checked.table.width; ++slot) {
    const int to = checked.lattice_slot[first + slot];
    if (checked.file_slot[first + to] != slot || checked.ordered.row(position)[to] != row[slot]) {
      return false;
    }
    const bool announced = (checked.lookup->lattice_slots[color][slot] >> to & 1U) != 0;
    if (regular ? !announced || expected[to] != row[slot] : to != slot) return false;
  }
  return true;
}

/// Runs check_table, and holds every element against the contract of its header.
LatticeTable verified(const Lattice& lattice, const std::string& name, const Table& table) {
  CAPTURE(name);
  const Location from = location_of(name.front());
  const Location to = location_of(name.back());
  LatticeTable checked = check_table(lattice, name, from, to, table);
  const Numbering& sources = lattice.numbering(from);
  REQUIRE(checked.table.rows() == sources.storage_size());
  if (checked.lookup) REQUIRE(checked.lookup->moves.size() == lattice.colors(from));
  int64_t faults = 0;
  for (int64_t position = 0; position < sources.storage_size(); ++position) {
    const int32_t element = sources.number[position];
    for (int slot = 0; slot < table.width; ++slot) {
      const int32_t neighbor = element < 0 ? -1 : table.row(element)[slot];
      faults += checked.table.row(position)[slot] !=
                (neighbor < 0 ? Table::kMissing : lattice.numbering(to).position[neighbor]);
    }
    if (!checked.lookup) continue;
    const std::vector<int32_t> expected = predicted(lattice, *checked.lookup, to, position);
    const bool regular =
        element >= 0 && std::ranges::is_permutation(expected, checked.table.row(position));
    faults += regular != (checked.regular[position] != 0);
    faults +=
        !slots_hold(checked, position, position / lattice.pitch % lattice.colors(from), expected);
  }
  CHECK(faults == 0);
  return checked;
}

int64_t regulars(const LatticeTable& checked) { return std::ranges::count(checked.regular, 1); }

/// `table` with its slots repeated or, where `slots` says -1, missing.
Table with_slots(const Table& table, const std::vector<int>& slots) {
  Table result{static_cast<int>(slots.size())};
  for (int64_t element = 0; element < table.rows(); ++element) {
    for (const int slot : slots) {
      result.entries.push_back(slot < 0 ? Table::kMissing : table.row(element)[slot]);
    }
  }
  return result;
}

struct SmallTorus {
  MeshPtr mesh = Mesh::open("torus:12x12");
  Lattice lattice = discover_lattice(*mesh).lattice.value();
};

}  // namespace

TEST_SUITE("lattice") {
  TEST_CASE("regular elements and slot maps are exact") {
    const MeshPtr sphere = Mesh::open("icosahedral:R2B2");
    const MeshPtr disc = mesh_of(plane(builtin("triangles"), 16, 16, [](int i, int j) {
      return (i - 8) * (i - 8) + (j - 8) * (j - 8) < 55;
    }));
    for (const MeshPtr& mesh : {sphere, scramble(*sphere, 1), scramble(*disc, 2)}) {
      const Lattice lattice = discover_lattice(*mesh).lattice.value();
      for (const char* name :
           {"C2E", "C2V", "E2C", "E2V", "V2C", "V2E", "C2E2C", "E2C2V", "E2C2E", "C2E2C2E2C"}) {
        const Table& table = mesh->table(name);
        CHECK_MESSAGE(regulars(verified(lattice, name, table)) > table.rows() / 3, name);
      }
    }
  }

  TEST_CASE_FIXTURE(SmallTorus, "padding and repeats in fixed slots need no reordering") {
    const LatticeTable checked =
        verified(lattice, "C2E", with_slots(mesh->table("C2E"), {2, -1, 0, 0, 1, -1}));
    CHECK(regulars(checked) == regulars(verified(lattice, "C2E", mesh->table("C2E"))));
    CHECK(checked.lookup.value().moves[1][1] == LatticeMove{});
    CHECK(checked.lookup->moves[1][2] == checked.lookup->moves[1][3]);
    CHECK(checked.lookup->lattice_slots.empty());
    CHECK(checked.ordered.entries.empty());
  }

  TEST_CASE_FIXTURE(SmallTorus, "padding and repeats may be in any slot, up to the widest table") {
    std::vector<int> slots(ConnectivityLookup::kMaxWidth);
    for (size_t slot = 0; slot < slots.size(); ++slot) slots[slot] = static_cast<int>(slot % 7) - 1;
    Table table = with_slots(mesh->table("V2E"), slots);
    std::mt19937 random(1);
    for (int64_t vertex = 0; vertex < table.rows(); ++vertex) {
      std::ranges::shuffle(table.row(vertex), random);
    }
    CHECK(regulars(verified(lattice, "V2E", table)) == 11 * 11);

    slots.push_back(0);
    const LatticeTable wide = verified(lattice, "V2E", with_slots(mesh->table("V2E"), slots));
    CHECK_FALSE(wide.lookup.has_value());
    CHECK(wide.regular.empty());
  }

  TEST_CASE_FIXTURE(SmallTorus, "one odd element does not set the order") {
    const int32_t middle = 6 * 3 * 12 + 6;
    Table table = mesh->table("E2V");
    std::ranges::reverse(table.row(lattice.numbering(Location::Edge).number[middle]));
    const LatticeTable checked = verified(lattice, "E2V", table);
    using Masks = std::vector<std::vector<uint64_t>>;
    CHECK(checked.lookup.value().lattice_slots == Masks{{3, 3}, {1, 2}, {1, 2}});
    CHECK(checked.lattice_slot[2 * middle] == 1);
    CHECK(checked.lattice_slot[2 * (middle + 1)] == 0);
  }

  TEST_CASE("a color whose neighbors are all off the lattice gets padding") {
    const MeshPtr mesh = scramble(*Mesh::open("icosahedral:R2B1"), 3);
    const Lattice lattice = discover_lattice(*mesh).lattice.value();
    const int32_t pole = lattice.numbering(Location::Vertex).number.back();
    Table table = mesh->table("C2V");
    for (int32_t cell = 0; cell < table.rows(); ++cell) {
      if (lattice.numbering(Location::Cell).position[cell] / lattice.pitch % 2 == 1) {
        table.row(cell)[0] = pole;
      }
    }
    const LatticeTable checked = verified(lattice, "C2V", table);
    CHECK(checked.lookup.value().moves[1] == std::vector<LatticeMove>(3));
    CHECK(checked.lookup->lattice_slots[1] == std::vector<uint64_t>{1, 2, 4});

    std::ranges::fill(table.entries, pole);
    CHECK_FALSE(verified(lattice, "C2V", table).lookup.has_value());
  }

  TEST_CASE("the entries of a user's lattice set the order, but derived ones do not") {
    LookupTable lookup = example_lattice("kagome");
    const MeshPtr mesh = mesh_of(torus(lookup, 8, 8));
    for (std::vector<LatticeMove>& corners : lookup.connectivities["C2V"].moves) {
      std::rotate(corners.begin(), corners.begin() + 1, corners.begin() + 3);
      if (!corners.back().is_padding())
        std::rotate(corners.begin() + 2, corners.begin() + 3, corners.end());
    }
    const Lattice lattice = discover_lattice(*mesh, &lookup).lattice.value();
    const LatticeTable corners = verified(lattice, "C2V", mesh->table("C2V"));
    CHECK(corners.lookup.value().moves == lookup.connectivities["C2V"].moves);
    CHECK(regulars(corners) == 3 * 8 * 8 - 8 - 8 - 15);
    CHECK(verified(lattice, "C2E", mesh->table("C2E")).lookup.value().lattice_slots.empty());
    const LatticeTable wide = verified(lattice, "E2V", with_slots(mesh->table("E2V"), {0, -1, 1}));
    CHECK(wide.lookup.value().moves[0][2].is_padding());
  }

  TEST_CASE_FIXTURE(SmallTorus, "a table that does not fit the mesh is an error") {
    CHECK_THROWS_WITH_AS(
        check_table(lattice, "X", Location::Edge, Location::Edge, mesh->table("C2E")),
        "error: X has 288 rows, but the mesh has 432 elements for them", Error);
    CHECK_THROWS_WITH_AS(
        check_table(lattice, "X", Location::Cell, Location::Vertex, mesh->table("C2E")),
        doctest::Contains("but there are only 144"), Error);
  }

  TEST_CASE("MPAS's edgesOnEdge is regular with its padding" * doctest::skip(!have_shared())) {
    const std::string file = shared_path("meshes/mpas_QU_162.nc").string();
    const MeshPtr mesh = Mesh::open(file);
    const int64_t edges = mesh->count(Location::Edge);
    const LatticeTable checked = verified(discover_lattice(*mesh).lattice.value(), "E2E",
                                          read_table(file + ":edgesOnEdge", edges, edges));
    CHECK(regulars(checked) >= edges / 4);
    for (const std::vector<LatticeMove>& moves : checked.lookup.value().moves) {
      CHECK(std::ranges::count(moves, LatticeMove{}) == 2);
    }
  }
}

}  // namespace fencil::test
