#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>

#include "runtime/mesh/lattice/lattice_table.hpp"
#include "tests/lattice/meshes.hpp"
#include "tests/support/scramble.hpp"

namespace fencil::test {
namespace {

using doctest::Contains;

/// Discovers a lattice, and checks that each element has exactly one position in it.
Lattice lattice_of(const Mesh& mesh, const LookupTable* custom = nullptr) {
  Discovery discovery = discover_lattice(mesh, custom);
  REQUIRE_MESSAGE(discovery.lattice.has_value(), discovery.reason);
  for (const Location location : kLocations) {
    const Numbering& numbering = discovery.lattice->numbering(location);
    REQUIRE(numbering.count() == mesh.count(location));
    int64_t round_trips = 0;
    for (int32_t element = 0; element < numbering.count(); ++element) {
      round_trips += numbering.number.at(numbering.position[element]) == element;
    }
    CHECK(round_trips == numbering.count());
    CHECK(std::ranges::count(numbering.number, -1) == numbering.storage_size() - numbering.count());
  }
  return std::move(*discovery.lattice);
}

int64_t holes(const Lattice& lattice) {
  int64_t count = 0;
  for (const Numbering& numbering : lattice.numberings) {
    count += numbering.storage_size() - numbering.count();
  }
  return count;
}

int64_t leftovers(const Lattice& lattice) {
  int64_t count = 0;
  for (const Location location : kLocations) {
    count += lattice.numbering(location).storage_size() -
             lattice.rows * lattice.pitch * lattice.colors(location);
  }
  return count;
}

/// The share of edges at points where a Laplacian of an edge field can run from the lookup alone.
double laplacian_share(const Mesh& mesh, const Lattice& lattice) {
  const auto check = [&](const char* name, Location from, Location to) {
    return check_table(lattice, name, from, to, mesh.table(name));
  };
  const LatticeTable e2c = check("E2C", Location::Edge, Location::Cell);
  const LatticeTable c2e = check("C2E", Location::Cell, Location::Edge);
  const LatticeTable e2v = check("E2V", Location::Edge, Location::Vertex);
  const LatticeTable v2e = check("V2E", Location::Vertex, Location::Edge);
  if (!e2c.lookup || !c2e.lookup || !e2v.lookup || !v2e.lookup) return 0;
  const auto chain_holds = [](const LatticeTable& out, const LatticeTable& back, int64_t edge) {
    return out.regular[edge] != 0 && std::ranges::all_of(out.table.row(edge), [&](int32_t next) {
             return next >= 0 && back.regular[next] != 0;
           });
  };
  const int colors = lattice.colors(Location::Edge);
  int64_t edges = 0;
  for (int64_t i = 0; i < lattice.rows; ++i) {
    for (int64_t j = 0; j < lattice.pitch; ++j) {
      bool all = true;
      for (int color = 0; color < colors; ++color) {
        const int64_t edge = (i * colors + color) * lattice.pitch + j;
        all = all && chain_holds(e2c, c2e, edge) && chain_holds(e2v, v2e, edge);
      }
      if (all) edges += colors;
    }
  }
  return static_cast<double>(edges) / static_cast<double>(mesh.count(Location::Edge));
}

void check_diamonds(const Mesh& mesh, const std::string& name, int count, int side) {
  const Lattice lattice = lattice_of(mesh);
  CHECK(lattice.lookup.name == name);
  CHECK(lattice.pitch == side);
  CHECK(lattice.rows == count * side);
  REQUIRE(lattice.patch_rows.size() == count);
  CHECK(lattice.patch_rows.back() == (count - 1) * side);
  CHECK(holes(lattice) == 0);
  CHECK(leftovers(lattice) == 2);
  if (side < 4) return;
  // More, where one diamond happens to be stacked onto its true neighbor.
  const double inner = (side - 2.0) / side;
  CHECK(laplacian_share(mesh, lattice) >= doctest::Approx(inner * inner));
}

/// The mesh as it is, and scrambled in two ways.
std::vector<MeshPtr> variants(const MeshPtr& mesh) {
  return {mesh, scramble(*mesh, 1), scramble(*mesh, 2)};
}

MeshPtr shared_mesh(const std::string& name) {
  return Mesh::open(shared_path("meshes/" + name).string());
}

}  // namespace

TEST_SUITE("lattice") {
  TEST_CASE("an icosahedral sphere and its dual are ten diamonds") {
    for (const auto& [spec, side] : {std::pair("icosahedral:R1B0", 1),
                                     {"icosahedral:R2B0", 2},
                                     {"icosahedral:R5B0", 5},
                                     {"icosahedral:R3B2", 12}}) {
      CAPTURE(side);
      const MeshPtr sphere = Mesh::open(spec);
      for (const MeshPtr& mesh : variants(sphere)) check_diamonds(*mesh, "triangles", 10, side);
      for (const MeshPtr& mesh : variants(dual_of(*sphere))) {
        check_diamonds(*mesh, "hexagons", 10, side);
      }
    }
  }

  TEST_CASE("nine tenths of a scrambled sphere run from the lookup") {
    const MeshPtr mesh = scramble(*Mesh::open("icosahedral:R2B5"), 7);
    CHECK(laplacian_share(*mesh, lattice_of(*mesh)) >= 0.9);
  }

  TEST_CASE("a cubed sphere is six panels") {
    for (const int side : {2, 9}) {
      CAPTURE(side);
      for (const MeshPtr& mesh : variants(mesh_of(box({side, side, side})))) {
        check_diamonds(*mesh, "quads", 6, side);
      }
    }
    const MeshPtr brick = scramble(*mesh_of(box({10, 12, 14})), 3);
    const Lattice lattice = lattice_of(*brick);
    CHECK(lattice.patch_rows.size() == 6);
    CHECK(lattice.pitch == 14);
    CHECK(leftovers(lattice) == 2);
  }

  TEST_CASE("diamonds take the frames in which their slot orders agree") {
    const MeshPtr shuffled = scramble(*mesh_of(box({6, 6, 6})), 5);
    const Lattice first = lattice_of(*shuffled);
    const LatticeTable corners =
        check_table(first, "C2V", Location::Cell, Location::Vertex, shuffled->table("C2V"));
    // Rewrite every cell that is inside a panel in one order, as a panel-wise generator would.
    Table uniform = shuffled->table("C2V");
    for (int32_t cell = 0; cell < uniform.rows(); ++cell) {
      const int32_t position = first.numbering(Location::Cell).position[cell];
      if (corners.regular[position] == 0) continue;
      std::ranges::transform(
          corners.ordered.row(position), uniform.row(cell).begin(),
          [&](int32_t at) { return first.numbering(Location::Vertex).number[at]; });
    }
    std::reverse(uniform.entries.begin(), uniform.entries.end());
    const MeshPtr mesh = Mesh::from_tables({{"C2V", uniform}});
    const LatticeTable checked =
        check_table(lattice_of(*mesh), "C2V", Location::Cell, Location::Vertex, uniform);
    CHECK(checked.lookup.value().lattice_slots.empty());
  }

  TEST_CASE("a generated sphere needs no reordering of slots") {
    const MeshPtr mesh = Mesh::open("icosahedral:R2B2");
    const Lattice lattice = lattice_of(*mesh);
    for (const Location from : kLocations) {
      for (const Location to : kLocations) {
        if (from == to) continue;
        const std::string name = {name_of(from).front(), '2', name_of(to).front()};
        const LatticeTable table = check_table(lattice, name, from, to, mesh->table(name));
        CHECK_MESSAGE(table.lookup.value().lattice_slots.empty(), name);
      }
    }
  }

  TEST_CASE("a generated torus keeps its rows") {
    for (const auto& [n, m] : {std::pair(32, 32), {12, 40}, {40, 12}, {7, 9}}) {
      const MeshPtr mesh = Mesh::open("torus:" + std::to_string(n) + "x" + std::to_string(m));
      const Lattice lattice = lattice_of(*mesh);
      CHECK(lattice.pitch == n);
      CHECK(lattice.rows == m);
      CHECK(holes(lattice) + leftovers(lattice) == 0);
      const std::vector<int32_t>& positions = lattice.numbering(Location::Vertex).position.dense();
      int64_t in_their_row = 0;
      for (int64_t vertex = 0; vertex < n * m; ++vertex) {
        in_their_row += positions[vertex] / lattice.pitch == vertex / lattice.pitch;
      }
      CHECK(in_their_row == n * m);
      for (const auto& [name, from] :
           {std::pair("C2E", Location::Cell), {"V2E", Location::Vertex}}) {
        const LatticeTable table =
            check_table(lattice, name, from, Location::Edge, mesh->table(name));
        CHECK(table.lookup.value().lattice_slots.empty());
      }
    }
  }

  TEST_CASE("a torus of any lattice and twist fills a rectangle") {
    for (const LookupTable& lookup : builtin_lookup_tables()) {
      for (const int twist : {0, 1, 7}) {
        CAPTURE(lookup.name);
        CAPTURE(twist);
        for (const MeshPtr& mesh : variants(mesh_of(torus(lookup, 14, 19, twist)))) {
          const Lattice lattice = lattice_of(*mesh);
          CHECK(lattice.lookup.name == lookup.name);
          CHECK(lattice.rows * lattice.pitch == 14 * 19);
          CHECK(holes(lattice) + leftovers(lattice) == 0);
          CHECK(laplacian_share(*mesh, lattice) == doctest::Approx(12.0 * 17 / (14 * 19)));
        }
      }
    }
  }

  TEST_CASE("a torus that is twisted both ways has few holes") {
    // Its periods are (30, 1) and (-1, 30), so one grid line visits all 901 points.
    const MeshPtr mesh = mesh_of(renamed(plane(builtin("quads"), 1, 901), [](Corner corner) {
      return Corner{(corner[0] * 30 + corner[1]) % 901};
    }));
    const Lattice lattice = lattice_of(*mesh);
    CHECK(lattice.rows * lattice.pitch <= 31 * 31);
    CHECK(laplacian_share(*mesh, lattice) > 0.75);
  }

  TEST_CASE("a channel is cut straight across") {
    const MeshPtr channel = mesh_of(renamed(plane(builtin("triangles"), 10, 40), [](Corner corner) {
      return Corner{corner[0], corner[1] % 40};
    }));
    for (const MeshPtr& mesh : variants(channel)) {
      const Lattice lattice = lattice_of(*mesh);
      CHECK(lattice.rows == 11);
      CHECK(lattice.pitch == 40);
    }
  }

  TEST_CASE("a limited area takes the frame with the smallest box") {
    // In the frame that it is made in, this parallelogram fills half of its box.
    const MeshPtr slanted = mesh_of(
        plane(builtin("triangles"), 20, 50, [](int i, int j) { return j >= i && j < i + 30; }));
    for (const MeshPtr& mesh : variants(slanted)) {
      const Lattice lattice = lattice_of(*mesh);
      CHECK(lattice.patch_rows.size() == 1);
      CHECK(lattice.rows * lattice.pitch <= 22 * 33);
      CHECK(leftovers(lattice) == 0);
      CHECK(laplacian_share(*mesh, lattice) > 0.8);
    }
  }

  TEST_CASE("separate pieces are separate patches, and scraps are left over") {
    const auto island = [](int size, int tag) {
      return renamed(plane(builtin("hexagons"), size, size),
                     [=](Corner corner) { return Corner{corner[0], corner[1], corner[2], tag}; });
    };
    for (const MeshPtr& mesh : variants(mesh_of(island(20, 0) + island(1, 1) + island(16, 2)))) {
      const Lattice lattice = lattice_of(*mesh);
      CHECK(lattice.patch_rows.size() == 2);
      CHECK(leftovers(lattice) == 1 + 6 + 6);
      CHECK(laplacian_share(*mesh, lattice) > 0.65);
    }
  }

  TEST_CASE("the regions around an isolated defect are still lattices") {
    for (const int degree : {3, 5, 6}) {
      CAPTURE(degree);
      for (const MeshPtr& mesh : variants(mesh_of(cone(degree, 24)))) {
        const Lattice lattice = lattice_of(*mesh);
        if (degree > 4) CHECK(lattice.patch_rows.size() > 1);
        CHECK(laplacian_share(*mesh, lattice) > 0.75);
      }
    }
  }

  TEST_CASE("a sphere with cells cut out, as an ocean has, is unrolled") {
    Polygons cells = box({32, 32, 32});
    std::erase_if(cells, [](const std::vector<Corner>& cell) {
      return cell[0][0] + cell[0][1] + cell[0][2] < 30;
    });
    for (const MeshPtr& mesh : variants(mesh_of(cells))) {
      CHECK(laplacian_share(*mesh, lattice_of(*mesh)) > 0.75);
    }
  }

  TEST_CASE("a surface with one side is torn where it turns over") {
    const MeshPtr band = mesh_of(renamed(plane(builtin("quads"), 12, 30), [](Corner corner) {
      return corner[1] < 30 ? corner : Corner{12 - corner[0], 0};
    }));
    for (const MeshPtr& mesh : variants(band)) {
      CHECK(laplacian_share(*mesh, lattice_of(*mesh)) > 0.6);
    }
  }

  TEST_CASE("a patch that fills its box badly is cut into strips") {
    const MeshPtr mesh = mesh_of(
        plane(builtin("quads"), 120, 120, [](int i, int j) { return std::abs(i - j) < 15; }));
    const Lattice lattice = lattice_of(*mesh);
    CHECK(lattice.pitch < 60);
    CHECK(lattice.rows * lattice.pitch <= 2 * mesh->count(Location::Vertex));
    CHECK(laplacian_share(*mesh, lattice) > 0.7);
  }

  TEST_CASE("a user's lattice takes the same path") {
    for (const char* name : {"kagome", "squares_and_octagons"}) {
      const LookupTable lookup = example_lattice(name);
      CAPTURE(lookup.name);
      for (const MeshPtr& mesh : variants(mesh_of(torus(lookup, 12, 15, 4)))) {
        const Lattice lattice = lattice_of(*mesh, &lookup);
        CHECK(lattice.custom);
        CHECK(holes(lattice) + leftovers(lattice) == 0);
        CHECK(laplacian_share(*mesh, lattice) > 0.6);
        CHECK_FALSE(discover_lattice(*mesh).lattice.has_value());
      }
      for (const MeshPtr& mesh : variants(mesh_of(plane(lookup, 20, 25)))) {
        const Lattice lattice = lattice_of(*mesh, &lookup);
        CHECK(leftovers(lattice) == 0);
        CHECK(laplacian_share(*mesh, lattice) > 0.7);
      }
    }
  }

  TEST_CASE("a user's table may cut its points another way, or make them larger") {
    LookupTable acute{.name = "acute", .colors = {{"Cell", 2}, {"Edge", 3}, {"Vertex", 1}}};
    acute.connectivities["C2V"].moves = {{{0, 0, 0}, {0, 1, 0}, {1, 0, 0}},
                                         {{0, 1, 0}, {1, 0, 0}, {1, 1, 0}}};
    acute.connectivities["E2V"].moves = {
        {{0, 0, 0}, {0, 1, 0}}, {{0, 0, 0}, {1, 0, 0}}, {{0, 1, 0}, {1, 0, 0}}};
    const MeshPtr sphere = scramble(*Mesh::open("icosahedral:R2B3"), 4);
    const Lattice diamonds = lattice_of(*sphere, &acute);
    CHECK(diamonds.patch_rows.size() == 10);
    CHECK(laplacian_share(*sphere, diamonds) > 0.7);

    LookupTable pairs{.name = "pairs", .colors = {{"Cell", 2}, {"Edge", 4}, {"Vertex", 2}}};
    pairs.connectivities["C2V"].moves = {{{0, 0, 0}, {0, 0, 1}, {1, 0, 1}, {1, 0, 0}},
                                         {{0, 0, 1}, {0, 1, 0}, {1, 1, 0}, {1, 0, 1}}};
    pairs.connectivities["E2V"].moves = {{{0, 0, 0}, {0, 0, 1}},
                                         {{0, 0, 1}, {0, 1, 0}},
                                         {{0, 0, 0}, {1, 0, 0}},
                                         {{0, 0, 1}, {1, 0, 1}}};
    const MeshPtr ring = scramble(*mesh_of(torus(builtin("quads"), 20, 20)), 4);
    const Lattice lattice = lattice_of(*ring, &pairs);
    CHECK(lattice.rows * lattice.pitch == 200);
    CHECK(laplacian_share(*ring, lattice) > 0.7);
  }

  TEST_CASE("a mesh with no lattice says why") {
    Polygons flipped = plane(builtin("triangles"), 20, 20);
    for (size_t cell = 0; cell < flipped.size(); cell += 14) {
      flipped[cell][2] = flipped[cell + 1][2];
      flipped[cell + 1][0] = flipped[cell][1];
    }
    const auto reason = [](const Polygons& cells, const LookupTable* custom = nullptr) {
      const Discovery discovery = discover_lattice(*mesh_of(cells), custom);
      CHECK_FALSE(discovery.lattice.has_value());
      return doctest::String(discovery.reason.c_str());
    };
    CHECK(reason(flipped) == Contains("inner vertices have a number of edges"));
    CHECK(reason(plane(builtin("quads"), 9, 9), &builtin("hexagons")) ==
          Contains("81 of the mesh's 81 cells"));
    CHECK(reason(plane(builtin("quads"), 2, 2), &builtin("hexagons")) == Contains("only 0 of"));
    CHECK(reason(plane(builtin("quads"), 200, 200, [](int i, int j) {
            return std::abs(i - j) < 2;
          })) == Contains("holes would make"));
  }

  TEST_CASE("real spheres" * doctest::skip(!have_shared())) {
    for (const MeshPtr& mesh : variants(shared_mesh("generated_icon_R3B2.nc"))) {
      check_diamonds(*mesh, "triangles", 10, 12);
    }
    for (const MeshPtr& mesh : variants(shared_mesh("mpas_QU_162.nc"))) {
      check_diamonds(*mesh, "hexagons", 10, 4);
    }
    for (const MeshPtr& mesh : variants(shared_mesh("ugrid_cubed_C12.nc"))) {
      check_diamonds(*mesh, "quads", 6, 12);
    }
  }

  TEST_CASE("real tori and limited areas" * doctest::skip(!have_shared())) {
    for (const char* name : {"icon_torus_416.nc", "icon_torus_24.nc"}) {
      for (const MeshPtr& mesh : variants(shared_mesh(name))) {
        const Lattice lattice = lattice_of(*mesh);
        CHECK(holes(lattice) + leftovers(lattice) == 0);
      }
    }
    for (const MeshPtr& mesh : variants(shared_mesh("icon_lam_ch_4444.nc"))) {
      const Lattice lattice = lattice_of(*mesh);
      CHECK(lattice.patch_rows.size() == 1);
      CHECK(laplacian_share(*mesh, lattice) > 0.8);
    }
    CHECK(leftovers(lattice_of(*shared_mesh("icon_crop_45.nc"))) == 0);
    const Discovery irregular = discover_lattice(*shared_mesh("ugrid_elevation_nl.nc"));
    CHECK_FALSE(irregular.lattice.has_value());
    CHECK(irregular.reason.c_str() == Contains("inner vertices"));
  }
}

}  // namespace fencil::test
