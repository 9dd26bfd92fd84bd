// Tables from files and from the host: quirks, errors, and derived connectivities.
#include <doctest/doctest.h>

#include <cmath>

#include "runtime/io/npy.hpp"
#include "runtime/mesh/mesh.hpp"
#include "runtime/mesh/mesh_parts.hpp"
#include "tests/io/support.hpp"
#include "tests/support/files.hpp"

namespace fencil::test::io {
namespace {

using Entries = std::vector<int32_t>;
using Tables = std::map<std::string, Table>;

/// Two triangles, 0-1-2 and 0-2-3, with a missing neighbor in the first slot here and there.
Tables square() {
  return {{"C2V", {3, {0, 1, 2, 0, 2, 3}}},
          {"C2E", {3, {0, 1, 2, 2, 3, 4}}},
          {"E2V", {2, {0, 1, 1, 2, 2, 0, 2, 3, 3, 0}}},
          {"E2C", {2, {0, -1, -1, 0, 0, 1, 1, -1, 1, -1}}},
          {"V2E", {3, {4, 0, 2, 0, 1, -1, 1, 2, 3, -1, 3, 4}}},
          {"V2C", {3, {1, -1, 0, 0, -1, -1, 0, 1, -1, 1, -1, -1}}}};
}

Entries row_of(const Mesh& mesh, const char* table, int64_t element) {
  const auto row = mesh.table(table).row(element);
  return {row.begin(), row.end()};
}

void check_tables(const Mesh& mesh, const Tables& expected) {
  for (const auto& [name, table] : expected) {
    CAPTURE(name);
    CHECK(mesh.table(name).width == table.width);
    CHECK(mesh.table(name).entries == table.entries);
  }
}

Array stored(const Table& table, std::vector<std::string> dimensions, double first, double missing,
             DType dtype = DType::Int32) {
  std::vector<double> values(table.entries.size());
  std::ranges::transform(table.entries, values.begin(),
                         [&](int32_t entry) { return entry < 0 ? missing : entry + first; });
  return array_of(dtype, {table.rows(), table.width}, values, std::move(dimensions));
}

Dataset icon_file(const Tables& tables, double missing = -1, DType dtype = DType::Int32) {
  Dataset data;
  for (const BaseConnectivity& c : kBaseConnectivities) {
    const Array array =
        stored(tables.at(c.name), {noun_of(c.source), c.icon_slots}, 1, missing, dtype);
    data.add(c.icon_variable, transposed(array, {1, 0}));
  }
  return data;
}

Dataset ugrid_file(const Array& face_nodes) {
  Dataset data;
  Attributes& topology = data.add("mesh", counting(DType::Int32, {}));
  topology.set_text("cf_role", "mesh_topology");
  topology.set_text("face_node_connectivity", "faces");
  topology.set_text("face_dimension", "polygons");
  topology.set_text("edge_node_connectivity", "edges");
  topology.set_text("node_coordinates", "x y");
  data.add("faces", face_nodes);
  return data;
}

/// The mesh outlives its folder, since its file stays open.
std::shared_ptr<const Mesh> open(const Dataset& data) {
  const TemporaryFolder folder;
  return Mesh::open(data.write(folder.path() / "grid.nc"));
}

}  // namespace

TEST_SUITE("mesh") {
  TEST_CASE("every mark for a missing neighbor reads alike") {
    for (const double missing : {0.0, -1.0, -999.0, -2147483648.0, -2147483647.0}) {
      CAPTURE(missing);
      check_tables(*open(icon_file(square(), missing)), square());
    }
    check_tables(*open(icon_file(square(), -0x1p63, DType::Int64)), square());
    check_tables(*open(icon_file(square(), 4294967295.0, DType::UInt32)), square());
    check_tables(*open(icon_file(square(), NAN, DType::Float64)), square());

    Dataset filled = icon_file(square(), 999999);
    for (auto& [name, variable] : filled.variables)
      variable.second.set_number("_FillValue", 999999, DType::Int32);
    check_tables(*open(filled), square());

    Tables repeated = square();
    repeated["V2E"].row(1)[2] = 1;
    repeated["E2C"].row(0)[1] = 0;
    std::ranges::fill(repeated["V2C"].row(3), 1);
    check_tables(*open(icon_file(repeated)), square());
  }

  TEST_CASE("transposed tables read alike, even square ones") {
    Dataset data = icon_file(square());
    for (auto& [name, variable] : data.variables)
      variable.first = transposed(variable.first, {1, 0});
    check_tables(*open(data), square());

    const Table fan = {3, {0, 1, 2, 0, 2, 3, 0, 3, 4}};
    const auto mesh =
        open(ugrid_file(transposed(stored(fan, {"polygons", "three"}, 0, -1), {1, 0})));
    check_tables(*mesh, {{"C2V", fan}});
    CHECK(mesh->location_of_dimension("polygons") == Location::Cell);
    CHECK(!mesh->location_of_dimension("three"));
  }

  TEST_CASE("MPAS slots past the count are missing, and the width stays") {
    Dataset data;
    data.add("verticesOnCell",
             array_of(DType::Int32, {2, 4}, {1, 2, 3, 4, 1, 3, 4, 77}, {"nCells", "maxEdges"}));
    data.add("nEdgesOnCell", array_of(DType::Int32, {2}, {3, 3}, {"nCells"}));
    const auto mesh = open(data);
    CHECK(mesh->format() == "MPAS");
    check_tables(*mesh, {{"C2V", {4, {0, 1, 2, -1, 0, 2, 3, -1}}}});
    data.values("nEdgesOnCell").data<int32_t>()[1] = 5;
    check_error([&] { open(data); }, {"verticesOnCell", "4 slots", "element 1", "5 neighbors"});
  }

  TEST_CASE("UGRID with mixed polygons and windings gets its other tables") {
    // A counterclockwise quad, and a clockwise triangle on its side 1-2.
    const Table faces = {5, {0, 1, 2, 3, -1, 1, 2, 4, -1, -1}};
    for (const double first : {0, 1}) {
      Dataset data = ugrid_file(stored(faces, {"polygons", "five"}, first, -999));
      data.variables["faces"].second.set_number("start_index", first, DType::Int32);
      data.add("x", array_of(DType::Float64, {6}, {0, 1, 1, 0, 2, 9}, {"points"}));
      data.add("y", array_of(DType::Float64, {6}, {0, 0, 1, 1, 0, 9}, {"points"}));
      const auto mesh = open(data);
      CHECK(mesh->format() == "UGRID");
      CHECK(mesh->location_of_dimension("points") == Location::Vertex);
      check_tables(*mesh, {{"C2V", faces},
                           {"C2E", {5, {0, 1, 2, 3, -1, 1, 4, 5, -1, -1}}},
                           {"E2V", {2, {1, 0, 2, 1, 3, 2, 0, 3, 4, 2, 1, 4}}},
                           {"E2C", {2, {0, -1, 0, 1, 0, -1, 0, -1, 1, -1, 1, -1}}},
                           {"V2C", {2, {0, -1, 0, 1, 0, 1, 0, -1, 1, -1, -1, -1}}}});
      CHECK(row_of(*mesh, "V2E", 1) == Entries{0, 1, 5});
      CHECK(row_of(*mesh, "E2C2E", 1) == Entries{2, 3, 0, -1, 4, 5, -1, -1});
      CHECK(row_of(*mesh, "E2C2V", 1) == Entries{2, 1, 0, 3, -1, 4, -1, -1});
      CHECK(to_doubles(mesh->variable("x"))[5] == 9);
      const TemporaryFolder folder;
      check_error([&] { write_icon_grid(folder.path() / "g.nc", *mesh); },
                  {"cell 0", "4 vertices"});
    }
  }

  TEST_CASE("any one table of edges fixes their numbers") {
    for (const char* given : {"C2E", "E2V", "V2E"}) {
      const auto mesh = Mesh::from_tables({{"C2V", square()["C2V"]}, {given, square()[given]}});
      check_tables(*mesh, {{"C2E", square()["C2E"]}, {given, square()[given]}});
      CHECK(row_of(*mesh, "E2C", 2) == Entries{0, 1});
      CHECK(mesh->variable_names().empty());
    }
  }

  TEST_CASE("a wrong table is named, with its file and element") {
    const auto refused = [](const char* table, int entry, int32_t value,
                            std::initializer_list<std::string> parts) {
      Tables tables = square();
      tables[table].entries[entry] = value;
      check_error([&] { open(icon_file(tables))->table(table); }, parts);
    };
    refused("C2E", 4, 5, {"grid.nc", "edge_of_cell", "has 6 in slot 1 of element 1", "1 to 5"});
    refused("C2E", 4, 1, {"grid.nc", "C2E (`edge_of_cell`) of cell 1 has edge 1", "no such side"});
    refused("C2V", 1, 0, {"vertex_of_cell", "cell 0 has vertex 0 twice"});
    refused("C2V", 4, -1, {"vertex_of_cell", "cell 1 has 2 neighbors"});
    refused("E2V", 3, -1, {"edge_vertices", "edge 1 has 1 neighbor,"});
    refused("E2C", 1, 1, {"adjacent_cell_of_edge", "edge 0 has cell 1", "edge_of_cell"});
    refused("V2C", 0, -1, {"cell 1 has vertex 0", "cells_of_vertex"});
    refused("V2E", 4, 3, {"edge 1 has vertex 1", "edges_of_vertex"});

    Dataset data = icon_file(square());
    data.add("neighbor_cell_index", stored({3, {-1, -1, -1, 0, -1, -1}}, {"cell", "nv"}, 1, -1));
    check_error([&] { open(data)->table("C2E2C"); },
                {"`neighbor_cell_index` of cell 0 lacks cell 1"});
  }

  TEST_CASE("tables that are no mesh are refused") {
    const auto refused = [](const Tables& tables, const std::string& cause) {
      check_error([&] { Mesh::from_tables(tables); }, {cause});
    };
    const Table c2v = square()["C2V"];
    refused({}, "no table C2V");
    refused({{"C2V", {3, {}}}}, "empty");
    refused({{"C2V", {3, {0, 1, 2, 3}}}}, "whole rows");
    refused({{"C2V", c2v}, {"E2E", c2v}}, "not a base table");
    refused({{"C2V", c2v}, {"C2E", {3, {0, 1, 2}}}}, "C2E has 1 rows");
    refused({{"C2V", c2v}, {"V2C", {1, {0, 0, 0}}}},
            "cell 1 has vertex 3, but the last vertex is 2");
    refused({{"C2V", c2v}, {"E2V", {2, {0, 1, 1, 2}}}}, "no such edge");
    refused({{"C2V", c2v}, {"E2V", {2, {0, 1, 1, 0}}}}, "same vertices");
    refused({{"C2V", c2v}, {"E2C", square()["E2C"]}}, "give E2V or C2E");
    refused({{"C2V", {3, {0, 1, 2, 0, 1, 3, 0, 1, 4}}}}, "E2C of edge 0 has 3 neighbors");
  }

  TEST_CASE("a file that is no whole mesh is refused") {
    Dataset data;
    data.add("t", counting(DType::Float32, {2}, {"n"}));
    check_error([&] { open(data); }, {"grid.nc is not a mesh file"});
    data.add("network", counting(DType::Int32, {})).set_text("cf_role", "mesh_topology");
    check_error([&] { open(data); }, {"`network` has no faces"});

    const TemporaryFolder folder;
    const std::string path = icon_file(square()).write(folder.path() / "grid.nc");
    std::filesystem::resize_file(path, std::filesystem::file_size(path) - 4);
    check_error([&] { Mesh::open(path); }, {"grid.nc is truncated"});
    check_error([&] { Mesh::open(folder.path() / "R2B5"); }, {"no such file", "icosahedral:R2B5"});
  }

  TEST_CASE("derived connectivities have icon4py's order and rim") {
    const auto mesh = Mesh::from_tables(square());
    check_tables(
        *mesh,
        {{"C2E2C", {3, {-1, -1, 1, 0, -1, -1}}},
         {"C2E2CO", {4, {0, -1, -1, 1, 1, 0, -1, -1}}},
         {"V2E2V", {3, {3, 1, 2, 0, 2, -1, 1, 0, 3, -1, 2, 0}}},
         {"E2C2V", {4, {0, 1, 2, -1, 1, 2, -1, -1, 2, 0, 1, 3, 2, 3, 0, -1, 3, 0, 2, -1}}},
         {"E2C2E", {4, {1, 2, -1, -1, -1, -1, 2, 0, 0, 1, 3, 4, 4, 2, -1, -1, 2, 3, -1, -1}}}});
    CHECK(row_of(*mesh, "E2C2EO", 2) == Entries{2, 0, 1, 3, 4});
    CHECK(row_of(*mesh, "C2E2C2E", 0) == Entries{-1, -1, -1, -1, -1, -1, 2, 3, 4});
    CHECK(row_of(*mesh, "C2E2C2E2C", 1) == Entries{-1, -1, 1, -1, -1, -1, -1, -1, -1});
    CHECK(&mesh->table("E2C2V") == &mesh->table("E2C2V"));
    check_error([&] { mesh->table("V2V"); }, {"no connectivity `V2V`", "V2E2V"});
  }

  TEST_CASE("an ICON file's own V2E2V is kept") {
    const Table own = {3, {1, 2, 3, 2, 0, -1, 0, 1, 3, 0, 2, -1}};
    Dataset data = icon_file(square());
    data.add("vertices_of_vertex", stored(own, {"vertex", "ne"}, 1, 0));
    check_tables(*open(data), {{"V2E2V", own}});
  }

  TEST_CASE("a declared connectivity is read from .npy or netCDF") {
    const TemporaryFolder folder;
    const std::string npy = folder.path() / "t.npy";
    write_npy(npy, array_of(DType::Int8, {3, 2}, {0, 0, -5, 2, 1, -1}));
    CHECK(read_table(npy, 3, 3).entries == Entries{0, 0, -1, 2, 1, -1});
    CHECK(read_table(npy, 2, {}).entries == Entries{0, -1, 1, 0, 2, -1});
    check_error([&] { read_table(npy, 4, {}); }, {"t.npy", "(3, 2)", "4 elements"});
    check_error([&] { read_table(npy, 3, 2); }, {"t.npy has 2 in slot 1 of element 1"});
    write_npy(npy, array_of(DType::UInt64, {3}, {2, 0, 1}));
    CHECK(read_table(npy, {}, {}).rows() == 3);
    write_npy(npy, array_of(DType::Int64, {1}, {0x1p32}));
    check_error([&] { read_table(npy, {}, {}); }, {"4294967296"});
    write_npy(npy, counting(DType::Float32, {2, 2}));
    check_error([&] { read_table(npy, {}, {}); }, {"holds float32"});

    const std::string icon = icon_file(square()).write(folder.path() / "a:b.nc");
    CHECK(read_table(icon + ":edges_of_vertex", {}, {}).entries == square()["V2E"].entries);
    check_error([&] { read_table("grid.nc", {}, {}); }, {"grid.nc:variable"});
  }

  TEST_CASE("conventional dimension names are known") {
    const auto mesh = Mesh::from_tables(square());
    for (const char* name : {"cell", "ncells", "nCells", "Cell", "n_face"})
      CHECK(mesh->location_of_dimension(name) == Location::Cell);
    for (const char* name : {"edge", "nEdges", "Edge"})
      CHECK(mesh->location_of_dimension(name) == Location::Edge);
    for (const char* name : {"vertex", "nVertices", "Vertex"})
      CHECK(mesh->location_of_dimension(name) == Location::Vertex);
    for (const char* name : {"", "nv", "maxEdges", "vertices", "K"})
      CHECK(!mesh->location_of_dimension(name));
  }

  TEST_CASE("real files open with their own tables" * doctest::skip(!have_shared())) {
    struct Known {
      const char* file;
      const char* format;
      PerLocation<int64_t> counts;
    };
    for (const auto& [file, format, counts] :
         {Known{"icon_lam_ch_4444.nc", "ICON", {{4444, 6761, 2318}}},
          {"icon_crop_45.nc", "ICON", {{45, 79, 35}}},
          {"icon_torus_416.nc", "ICON", {{416, 624, 208}}},
          {"icon_torus_24.nc", "ICON", {{24, 36, 12}}},
          {"generated_icon_R3B2.nc", "ICON", {{2880, 4320, 1442}}},
          {"mpas_QU_162.nc", "MPAS", {{162, 480, 320}}},
          {"ugrid_elevation_nl.nc", "UGRID", {{5248, 8037, 2790}}},
          {"ugrid_cubed_C12.nc", "UGRID", {{864, 1728, 866}}}}) {
      const auto mesh = Mesh::open(shared_path("meshes") / file);
      CAPTURE(mesh->name());
      CHECK(mesh->format() == format);
      for (const Location location : kLocations) CHECK(mesh->count(location) == counts[location]);
      if (mesh->format() != "ICON") continue;
      for (const BaseConnectivity& c : {kBaseConnectivities[0], kBaseConnectivities[3],
                                        kBaseConnectivities[5], kStoredConnectivities[0]}) {
        const Array raw = transposed(mesh->variable(c.icon_variable), {1, 0});
        Entries expected(raw.size());
        std::ranges::transform(to_doubles(raw), expected.begin(), [](double value) {
          return std::max(static_cast<int32_t>(value) - 1, -1);
        });
        CHECK(mesh->table(c.name).entries == expected);
      }
    }

    const auto cube = Mesh::open(shared_path("meshes/ugrid_cubed_C12.nc"));
    CHECK(row_of(*cube, "C2V", 0) == Entries{12, 13, 1, 0});
    CHECK(cube->table("C2E2C").entries ==
          read_table(cube->name() + ":dynamics_face_links", 864, 864).entries);
    CHECK(cube->location_of_dimension("ndynamics_edge") == Location::Edge);

    const auto mpas = Mesh::open(shared_path("meshes/mpas_QU_162.nc"));
    CHECK(row_of(*mpas, "C2E", 0) == Entries{185, 215, 186, 224, 423, -1});
    CHECK(mpas->table("C2E2C").entries ==
          read_table(mpas->name() + ":cellsOnCell", 162, 162).entries);
    const Table e2e = read_table(mpas->name() + ":edgesOnEdge", 480, 480);
    CHECK(Entries(e2e.row(185).begin(), e2e.row(185).end()) ==
          Entries{215, 186, 224, 423, 375, 170, 263, 282, 376, -1, -1, -1});
    CHECK(row_of(*mpas, "E2C2E", 185) == Entries{215, 186, 224, 423, -1, 375, 170, 263, 282, 376});
  }
}

}  // namespace fencil::test::io
