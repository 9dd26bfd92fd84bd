#include "frontend/color/lookup_table.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "frontend/support/error.hpp"
#include "tests/lattice/meshes.hpp"

namespace fencil::test {
namespace {

constexpr std::string_view kQuads = R"({
  "format": "fencil-lattice", "version": 1,
  "colors": {"Cell": 1, "Edge": 2, "Vertex": 1},
  "connectivities": {
    "C2V": [[[0,0,0], [0,1,0], [1,1,0], [1,0,0]]],
    "E2V": [[[0,0,0], [0,1,0]], [[0,0,0], [1,0,0]]]
  }
})";

std::string edited(std::string_view from, std::string_view to, std::string_view text = kQuads) {
  std::string result(text);
  return result.replace(result.find(from), from.size(), to);
}

std::string with_entry(const std::string& entry) { return edited("\"C2V\"", entry + ", \"C2V\""); }

void check_refused(const std::string& json, const char* message) {
  CAPTURE(json);
  CHECK_THROWS_WITH_AS(parse_lookup_table(json, "my.json"), doctest::Contains(message), Error);
  CHECK_THROWS_WITH(parse_lookup_table(json, "my.json"), doctest::Contains("my.json: error: "));
}

void check_same(const LookupTable& a, const LookupTable& b) {
  CHECK(a.colors == b.colors);
  REQUIRE(a.connectivities.size() == b.connectivities.size());
  for (const auto& [name, lookup] : a.connectivities) {
    CHECK_MESSAGE(lookup.moves == b.connectivities.at(name).moves, name);
  }
}

}  // namespace

TEST_SUITE("lattice") {
  TEST_CASE("the built-in tables reach one point, and hexagons are the dual of triangles") {
    for (const LookupTable& table : builtin_lookup_tables()) {
      CHECK(table.connectivities.size() == 6);
      for (const auto& [name, lookup] : table.connectivities) {
        for (const std::vector<LatticeMove>& row : lookup.moves) {
          CHECK(std::ranges::all_of(row, [](const LatticeMove& move) {
            return !move.is_padding() && std::abs(move.di) <= 1 && std::abs(move.dj) <= 1;
          }));
        }
      }
    }
    CHECK(builtin("triangles").colors ==
          std::map<std::string, int>{{"Cell", 2}, {"Edge", 3}, {"Vertex", 1}});
    for (const auto& [name, dual] : {std::pair("C2V", "V2C"), {"C2E", "V2E"}, {"E2C", "E2V"}}) {
      CHECK(std::ranges::equal(builtin("triangles").connectivities.at(name).moves,
                               builtin("hexagons").connectivities.at(dual).moves,
                               std::ranges::is_permutation));
    }
  }

  TEST_CASE("a printed table reads back") {
    std::vector<LookupTable> tables = builtin_lookup_tables();
    tables.push_back(example_lattice("kagome"));
    tables.push_back(example_lattice("squares_and_octagons"));
    tables.back().name = "a \"quoted\" name";
    for (const LookupTable& table : tables) {
      const LookupTable again = parse_lookup_table(print_lookup_table(table), "again.json");
      CHECK(again.name == table.name);
      check_same(again, table);
    }
  }

  TEST_CASE("C2V and E2V are enough") {
    const LookupTable table = parse_lookup_table("\xEF\xBB\xBF" + std::string(kQuads), "a/my.json");
    CHECK(table.name == "my");
    check_same(table, builtin("quads"));
    using Row = std::vector<LatticeMove>;
    CHECK(table.connectivities.at("C2E").moves[0] ==
          Row{{0, 0, 0}, {0, 1, 1}, {1, 0, 0}, {0, 0, 1}});
    CHECK(table.connectivities.at("C2E").derived);
    CHECK_FALSE(table.connectivities.at("C2V").derived);
    const Row triangle = example_lattice("kagome").connectivities.at("C2E").moves[0];
    CHECK(triangle == Row{{0, 0, 0}, {0, 0, 1}, {0, 0, 2}, {}, {}, {}});
  }

  TEST_CASE("further entries keep their order") {
    const LookupTable table =
        parse_lookup_table(with_entry(R"("V2C": [[[-1,-1,0], null, [0,0,0], [0,-1,0], [-1,0,0]]],
                      "C2E2CO": [[[0,0,0], [0,1,0]]], "upwind": [[[0,-2,1]], [null]])"),
                           "my.json");
    CHECK(table.connectivities.at("V2C").moves[0][1].is_padding());
    CHECK(table.connectivities.at("C2E2CO").moves[0][1] == LatticeMove{0, 1, 0});
    CHECK(table.connectivities.at("upwind").moves[0][0] == LatticeMove{0, -2, 1});
  }

  TEST_CASE("a file of the wrong form is refused") {
    check_refused("", "this is not JSON");
    check_refused(edited("\"version\": 1,", "\"version\": 1"), "line 3");
    check_refused(edited("\"version\"", R"("name": "a\u0000", "version")"), "control character");
    check_refused("[]", "this is not a lookup table");
    check_refused(std::string(5000, '[') + std::string(5000, ']'), "this is not a lookup table");
    check_refused(edited("fencil-lattice", "other"), "this is not a lookup table");
    check_refused(edited("\"version\": 1,", ""), "\"version\" is missing");
    check_refused(edited("\"version\": 1", R"("version": 2, "new": 0)"), "use a newer fencil");
    check_refused(edited("\"version\": 1", "\"version\": 0"), "there is no version 0");
    check_refused(edited("\"colors\"", "\"colours\""), "unknown key \"colours\"");
    check_refused(edited("\"version\": 1", R"("version": 1, "name": 3)"), "must be a string");
    check_refused(edited("\"E2V\"", "\"C2V\""), "the key \"C2V\" appears twice");
    check_refused(with_entry("\"V2E\": 3"), "V2E must be a list");
    check_refused(with_entry("\"V2E\": [3]"), "V2E[0] must be a list of slots");
    check_refused(edited("[1,1,0]", "[1,1]"), "C2V[0][2] must be [di, dj, color] or null");
    check_refused(edited("[1,1,0]", "[1,1.5,0]"), "dj of C2V[0][2] must be an integer, not 1.5");
    check_refused(edited("[1,1,0]", "[\"1\",1,0]"), "di of C2V[0][2] must be an integer");
  }

  TEST_CASE("numbers out of range are refused") {
    check_refused(edited("\"Cell\"", "\"Face\""), "`Face` is not a location");
    check_refused(edited("\"Cell\": 1,", ""), "the number of Cell colors is missing");
    check_refused(edited("\"Cell\": 1", "\"Cell\": 0"), "Cell has 0 colors");
    check_refused(edited("\"Cell\": 1", "\"Cell\": 65"), "Cell has 65 colors");
    check_refused(edited("\"Edge\": 2", "\"Edge\": 3"), "E2V has 2 rows, but needs one for each");
    check_refused(with_entry("\"mine\": []"), "no location has that many colors");
    check_refused(with_entry("\"C2C\": [[]]"), "C2C[0] has 0 slots");
    check_refused(edited("[1,1,0]", "[1,1,1]"), "C2V[0][2] leads to color 1");
    check_refused(edited("[1,1,0]", "[1,1,-1]"), "write null");
    check_refused(edited("[1,1,0]", "[-33,1,0]"), "at most 32 points away");
    check_refused(edited("[1,1,0]", "[4294967297,1,0]"), "out of range");
    check_refused(edited("[1,1,0]", "[1e999,1,0]"), "this is not JSON");
  }

  TEST_CASE("a table that is no tiling of the plane is refused") {
    check_refused(edited("\"E2V\"", "\"E2E\""), "E2V is missing");
    check_refused(edited("[1,1,0], [1,0,0]", "[1,0,0], [1,1,0]"), "in cyclic order");
    check_refused(edited("[1,1,0]", "[0,1,0]"), "C2V[0] names vertex [0, 1, 0] twice");
    check_refused(edited(", [1,1,0], [1,0,0]", ""), "C2V[0] has 2 corners");
    check_refused(edited("[[0,0,0], [1,0,0]]", "[[0,0,0], null]"), "E2V[1] has 1 vertices");
    check_refused(edited("[[0,0,0], [1,0,0]]", "[[3,1,0], [3,0,0]]"), "are the same edge");
    check_refused(edited("\"Vertex\": 1", "\"Vertex\": 2"), "no edge ends at a vertex of color 1");
    check_refused(edited("\"Edge\": 2", "\"Edge\": 3",
                         edited("[[0,0,0], [1,0,0]]", "[[0,0,0], [1,0,0]], [[0,0,0], [1,1,0]]")),
                  "edges of color 2 are a side of 0 cells");
    check_refused(edited("[0,1,0], [1,1,0]", "[0,2,0], [1,2,0]", edited("[0,1,0]],", "[0,2,0]],")),
                  "one connected plane");
    check_refused(with_entry("\"E2C\": [[[0,0,0], [-1,0,0]], [[0,0,0], [0,1,0]]]"),
                  "E2C[1] contradicts C2V and E2V\nnote: they imply [0, -1, 0], [0, 0, 0]");
  }
}

}  // namespace fencil::test
