// Generated meshes, their geometry, and ICON grid files.
#include <doctest/doctest.h>

#include <cmath>
#include <numeric>
#include <set>

#include "runtime/mesh/geometry.hpp"
#include "runtime/mesh/icon_variables.hpp"
#include "runtime/mesh/mesh.hpp"
#include "tests/io/support.hpp"
#include "tests/support/files.hpp"

namespace fencil::test::io {
namespace {

using Values = std::vector<double>;

Values values_of(const Mesh& mesh, const std::string& name) {
  return to_doubles(mesh.variable(name));
}

double total(const Mesh& mesh, const std::string& name) {
  const Values values = values_of(mesh, name);
  return std::accumulate(values.begin(), values.end(), 0.0);
}

double largest_difference(const Values& a, const Values& b) {
  REQUIRE(a.size() == b.size());
  double largest = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    largest = std::isnan(a[i] - b[i]) ? HUGE_VAL : std::max(largest, std::abs(a[i] - b[i]));
  }
  return largest;
}

std::map<std::string, Table> base_tables(const Mesh& mesh) {
  std::map<std::string, Table> tables;
  for (const BaseConnectivity& c : kBaseConnectivities) tables[c.name] = mesh.table(c.name);
  return tables;
}

std::shared_ptr<const Mesh> written_and_read(const Mesh& mesh) {
  const TemporaryFolder folder;
  write_icon_grid(folder.path() / "grid.nc", mesh);
  return Mesh::open(folder.path() / "grid.nc");
}

/// The signed sum of an edge field around each element; 0 where it meets a NaN, as at the rim.
Values signed_sums(const Mesh& mesh, const char* connectivity, const char* signs,
                   const Values& field) {
  const Table& table = mesh.table(connectivity);
  const Values sign = values_of(mesh, signs);
  Values sums(table.rows());
  for (int64_t i = 0; i < table.rows(); ++i) {
    for (int slot = 0; slot < table.width; ++slot) {
      const int32_t edge = table.row(i)[slot];
      if (edge >= 0) sums[i] += sign[slot * table.rows() + i] * field[edge];
    }
    if (std::isnan(sums[i])) sums[i] = 0;
  }
  return sums;
}

/// What ICON's operators rely on. It must hold in real files and in ours alike.
void check_conventions(const Mesh& mesh) {
  CAPTURE(mesh.name());
  const Geometry& geometry = *mesh.geometry();
  const Surface& surface = geometry.surface();
  const std::vector<Vec3>& vertices = geometry.points(Location::Vertex);
  const Values system = values_of(mesh, "edge_system_orientation");
  const auto components = [&](const std::string& kind) {
    return std::array{values_of(mesh, "zonal_normal_" + kind + "_edge"),
                      values_of(mesh, "meridional_normal_" + kind + "_edge")};
  };
  const auto primal = components("primal");
  const auto dual = components("dual");
  Values curl(system.size());
  Values gradient(system.size());
  int wrong_directions = 0;
  for (int64_t edge = 0; edge < mesh.count(Location::Edge); ++edge) {
    const auto v = mesh.table("E2V").row(edge);
    const auto c = mesh.table("E2C").row(edge);
    const bool inner = c[0] >= 0 && c[1] >= 0;
    curl[edge] = inner ? system[edge] * (v[1] * v[1] - v[0] * v[0]) : NAN;
    gradient[edge] = inner ? std::pow(c[1], 2) - std::pow(c[0], 2) : NAN;
    const Vec3 at = geometry.points(Location::Edge)[edge];
    const Vec3 normal = primal[0][edge] * surface.east(at) + primal[1][edge] * surface.north(at);
    const Vec3 tangent = dual[0][edge] * surface.east(at) + dual[1][edge] * surface.north(at);
    const Vec3 along = normalized(surface.step(vertices[v[0]], vertices[v[1]]));
    wrong_directions += !(system[edge] * dot(tangent, along) > 0.999);
    wrong_directions += !(dot(cross(tangent, normal), surface.up(at)) > 0.999);
    if (!inner) continue;
    const Vec3 beyond = vertices[mesh.table("E2C2V").row(edge)[3]];
    wrong_directions += !(dot(normal, surface.step(at, beyond)) > 0);
  }
  CHECK(wrong_directions == 0);
  const Values divergence = signed_sums(mesh, "C2E", "orientation_of_normal", curl);
  const Values vorticity = signed_sums(mesh, "V2E", "edge_orientation", gradient);
  CHECK(largest_difference(divergence, Values(divergence.size())) == 0);
  CHECK(largest_difference(vorticity, Values(vorticity.size())) == 0);
}

}  // namespace

TEST_SUITE("mesh") {
  TEST_CASE("an icosahedral mesh is whole, and covers the sphere") {
    for (const auto& [spec, side] : {std::pair{"icosahedral:R1B0", 1},
                                     {"icosahedral:R2B3", 16},
                                     {"icosahedral:R3B1", 6},
                                     {"icosahedral:r05b00", 5}}) {
      const auto mesh = Mesh::open(spec);
      CHECK(mesh->count(Location::Cell) == 20 * side * side);
      CHECK(Mesh::from_tables(base_tables(*mesh))->count(Location::Vertex) == 10 * side * side + 2);
      CHECK(std::ranges::count(mesh->table("V2E").entries, -1) == 12);
      const auto sphere = doctest::Approx(4 * M_PI * 6371229.0 * 6371229.0).epsilon(1e-12);
      CHECK(total(*mesh, "cell_area") == sphere);
      CHECK(total(*mesh, "dual_area") == sphere);
      CHECK(total(*mesh, "edge_cell_distance") ==
            doctest::Approx(total(*mesh, "dual_edge_length")).epsilon(1e-12));
      CHECK(total(*mesh, "edge_vert_distance") ==
            doctest::Approx(total(*mesh, "edge_length")).epsilon(1e-12));
      CHECK(total(*mesh, "edge_system_orientation") == mesh->count(Location::Edge));
      // The side of a diamond is cut into equal arcs, and no edge is shorter.
      const auto [shortest, longest] = std::ranges::minmax(values_of(*mesh, "edge_length"));
      CHECK(shortest == doctest::Approx(6371229 * std::atan(2) / side).epsilon(1e-10));
      CHECK(longest < 1.2 * shortest);
      check_conventions(*mesh);
    }
  }

  TEST_CASE("a torus is whole, and made of equal triangles") {
    for (const auto& [columns, rows] : {std::pair{3, 3}, {3, 4}, {4, 3}, {3, 14}, {9, 5}}) {
      const auto mesh = Mesh::open(fmt::format("torus:{}x{}", columns, rows));
      const int points = columns * rows;
      CHECK(Mesh::from_tables(base_tables(*mesh))->count(Location::Vertex) == points);
      const auto all_are = [&](const char* name, int count, double value) {
        CHECK(largest_difference(values_of(*mesh, name), Values(count, value)) < 1e-10 * value);
      };
      all_are("edge_length", 3 * points, 1000);
      all_are("dual_edge_length", 3 * points, 1000 / std::sqrt(3));
      all_are("cell_area", 2 * points, 1e6 * std::sqrt(3) / 4);
      all_are("dual_area", points, 1e6 * std::sqrt(3) / 2);
      check_conventions(*mesh);
    }
  }

  TEST_CASE("slot order is the same at every inner point of a patch") {
    for (const auto& [spec, patches] : {std::pair{"torus:8x8", 1}, {"icosahedral:R2B2", 10}}) {
      const auto mesh = Mesh::open(spec);
      constexpr PerLocation<int> kColors = {{2, 3, 1}};
      for (const BaseConnectivity& c : kBaseConnectivities) {
        std::set<std::vector<int>> patterns;
        for (int point = 0; point < 64 * patches; ++point) {
          if (point % 8 % 7 == 0 || point / 8 % 8 % 7 == 0) continue;
          std::vector<int> offsets;
          for (int color = 0; color < kColors[c.source]; ++color) {
            for (const int32_t neighbor :
                 mesh->table(c.name).row(point * kColors[c.source] + color)) {
              offsets.push_back(neighbor - point * kColors[c.target]);
            }
          }
          patterns.insert(offsets);
        }
        CHECK(patterns.size() == 1);
      }
    }
  }

  TEST_CASE("a malformed or absurd spec is refused") {
    for (const char* spec : {"icosahedral:", "icosahedral:R0B1", "icosahedral:R2B-1",
                             "icosahedral:R2B4x", "torus:2x9", "torus:8", "torus:x8"}) {
      check_error([&] { Mesh::open(spec); }, {spec, "is not a mesh spec"});
    }
    for (const char* spec :
         {"icosahedral:R2B13", "icosahedral:R2B99999999999999999999", "torus:4294967299x3"}) {
      check_error([&] { Mesh::open(spec); }, {spec, "at most 2147483647"});
    }
    check_error([] { Mesh::open("torus:3x3")->variable("area"); },
                {"no variable `area`", "cell_area"});
  }

  TEST_CASE("a grid file gives back the tables and variables of a generated mesh") {
    for (const char* spec : {"icosahedral:R2B1", "torus:4x5"}) {
      const auto mesh = Mesh::open(spec);
      const auto back = written_and_read(*mesh);
      CHECK(back->format() == "ICON");
      for (const auto& [name, table] : base_tables(*mesh))
        CHECK(back->table(name).entries == table.entries);
      REQUIRE_FALSE(mesh->variable_names().empty());
      REQUIRE(back->variable_names() == mesh->variable_names());
      for (const std::string& name : mesh->variable_names()) {
        CAPTURE(name);
        CHECK(back->variable(name).bytes == mesh->variable(name).bytes);
        CHECK(back->variable(name).dimensions == mesh->variable(name).dimensions);
      }
      for (const char* name : {"uuidOfHGrid", "grid_root", "grid_level", "grid_geometry"}) {
        CHECK(back->parts().file->attributes().contains(name));
      }
      check_conventions(*back);
    }
  }

  TEST_CASE("a grid file of bare tables has ICON's widths and no geometry") {
    const auto mesh = Mesh::from_tables({{"C2V", {5, {0, -1, 1, 2, -1, 0, 2, 3, -1, -1}}}});
    const TemporaryFolder folder;
    const std::string path = folder.path() / "grid.nc";
    write_icon_grid(path, *mesh);
    const auto back = Mesh::open(path);
    CHECK(back->table("C2V").entries == std::vector{0, 1, 2, 0, 2, 3});
    CHECK(back->table("V2E").width == 6);
    CHECK(back->geometry() == nullptr);
  }

  TEST_CASE("geometry follows the tables of a mesh with mixed windings") {
    Dataset data;
    Attributes& topology = data.add("mesh", counting(DType::Int32, {}));
    topology.set_text("cf_role", "mesh_topology");
    topology.set_text("face_node_connectivity", "faces");
    topology.set_text("node_coordinates", "x y");
    data.add("faces",
             array_of(DType::Int32, {4, 3}, {0, 1, 4, 2, 1, 4, 2, 3, 4, 0, 3, 4}, {"f", "three"}));
    data.add("x", array_of(DType::Float64, {5}, {0, 4, 4, 0, 1}, {"v"}));
    data.add("y", array_of(DType::Float64, {5}, {0, 0, 3, 3, 1}, {"v"}));
    const TemporaryFolder folder;
    const auto grid = written_and_read(*Mesh::open(data.write(folder.path() / "u.nc")));
    CHECK(values_of(*grid, "cell_area") == Values{2, 4.5, 4, 1.5});
    CHECK(total(*grid, "dual_area") == doctest::Approx(12));
    check_conventions(*grid);
  }

  TEST_CASE("our geometry is that of ICON's own files" * doctest::skip(!have_shared())) {
    for (const char* file : {"generated_icon_R3B2.nc", "icon_torus_416.nc", "icon_torus_24.nc"}) {
      const auto mesh = Mesh::open(shared_path("meshes") / file);
      check_conventions(*mesh);
      Placement placement{.surface = mesh->geometry()->surface()};
      placement.points[Location::Vertex] = mesh->geometry()->points(Location::Vertex);
      auto ours = std::make_shared<const Geometry>(*mesh, placement);
      int compared = 0;
      for (const ComputedVariable& computed : icon_variables(*mesh, [&] { return ours; })) {
        const std::string& name = computed.variable.name;
        if (!name.ends_with("_edge") && !name.ends_with("_length") &&
            !name.ends_with("_distance") && name != "cell_area" &&
            name.find("orientation") == std::string::npos)
          continue;
        CAPTURE(name);
        const Values theirs = values_of(*mesh, name);
        CHECK(largest_difference(to_doubles(computed.whole()), theirs) <
              1e-8 * (1 + std::ranges::max(theirs)));
        ++compared;
      }
      CHECK(compared == 13);
    }
  }

  TEST_CASE("real triangle meshes are written as grid files" * doctest::skip(!have_shared())) {
    const auto limited = Mesh::open(shared_path("meshes/icon_lam_ch_4444.nc"));
    check_conventions(*limited);
    const auto copy = written_and_read(*limited);
    REQUIRE_FALSE(limited->variable_names().empty());
    for (const std::string& name : limited->variable_names()) {
      CAPTURE(name);
      CHECK(copy->variable(name).bytes == limited->variable(name).bytes);
    }
    const auto planar = written_and_read(*Mesh::open(shared_path("meshes/ugrid_elevation_nl.nc")));
    CHECK(total(*planar, "dual_area") ==
          doctest::Approx(total(*planar, "cell_area")).epsilon(1e-10));
    check_conventions(*planar);
  }
}

}  // namespace fencil::test::io
