#include "runtime/mesh/derived_tables.hpp"

#include "frontend/support/error.hpp"
#include "runtime/io/netcdf.hpp"
#include "runtime/mesh/base_tables.hpp"
#include "runtime/mesh/rows.hpp"
#include "runtime/mesh/stored_table.hpp"

namespace fencil {
namespace {

/// For each edge of an element, the element at its other side or end.
Table across(const Table& edges, const Table& of_edge) {
  Table result = empty_table(edges.rows(), edges.width);
  for (int64_t element = 0, rows = edges.rows(); element < rows; ++element) {
    for (int slot = 0; slot < edges.width; ++slot) {
      const int32_t edge = edges.row(element)[slot];
      if (edge < 0) continue;
      for (const int32_t other : of_edge.row(edge)) {
        if (other >= 0 && other != element) result.row(element)[slot] = other;
      }
    }
  }
  return result;
}

Table with_origin(const Table& table) {
  Table result = empty_table(table.rows(), table.width + 1);
  for (int32_t element = 0, rows = table.rows(); element < rows; ++element) {
    result.row(element)[0] = element;
    std::ranges::copy(table.row(element), result.row(element).begin() + 1);
  }
  return result;
}

/// The whole row of `second` for each slot of `first`, repeats included.
Table chained(const Table& first, const Table& second) {
  Table result = empty_table(first.rows(), int64_t{first.width} * second.width);
  for (size_t i = 0; i < first.entries.size(); ++i) {
    if (first.entries[i] < 0) continue;
    std::ranges::copy(second.row(first.entries[i]), result.entries.data() + i * second.width);
  }
  return result;
}

/// Returns, for each edge, the other edges of each of its cells, going round from that edge.
Table diamond_edges(const Table& e2c, const Table& c2e) {
  const int others = c2e.width - 1;
  Table result = empty_table(e2c.rows(), int64_t{e2c.width} * others);
  for (int32_t edge = 0, edges = e2c.rows(); edge < edges; ++edge) {
    for (int side = 0; side < e2c.width; ++side) {
      const int32_t cell = e2c.row(edge)[side];
      if (cell < 0) continue;
      const Row row = c2e.row(cell);
      const auto own = std::ranges::find(row, edge);
      const auto present = [](int32_t entry) { return entry >= 0; };
      const auto rest =
          std::copy_if(own + 1, row.end(), result.row(edge).begin() + side * others, present);
      std::copy_if(row.begin(), own, rest, present);
    }
  }
  return result;
}

/// The edge's ends, then the other vertices of each of its cells.
Table diamond_vertices(const Table& e2v, const Table& e2c, const Table& c2v) {
  const int others = c2v.width - 2;
  Table result = empty_table(e2v.rows(), e2v.width + int64_t{e2c.width} * others);
  for (int64_t edge = 0, edges = e2v.rows(); edge < edges; ++edge) {
    const Row ends = e2v.row(edge);
    const auto far = std::ranges::copy(ends, result.row(edge).begin()).out;
    // icon4py has neither far vertex where the first of two triangles is missing.
    if (others == 1 && e2c.row(edge)[0] < 0) continue;
    for (int side = 0; side < e2c.width; ++side) {
      const int32_t cell = e2c.row(edge)[side];
      if (cell < 0) continue;
      std::ranges::copy_if(c2v.row(cell), far + side * others,
                           [&](int32_t vertex) { return vertex >= 0 && !holds(ends, vertex); });
    }
  }
  return result;
}

/// Returns a base table in any slot order. Throws the table's Error if no sound tables imply it.
const Table& implied_or_given(const Mesh& mesh, const char* name) {
  const Table* implied = mesh.implied_table(name);
  return implied ? *implied : mesh.table(name);
}

/// Returns C2E2C or V2E2V, in the file's version if there is one. That version may have its slots
/// in another order, and at the rim of a cropped grid it may keep a neighbor whose edge was cut.
Table across_edges(const Mesh& mesh, const BaseConnectivity& connectivity) {
  const MeshParts& parts = mesh.parts();
  const bool of_cells = connectivity.source == Location::Cell;
  const char* to_edges = of_cells ? "C2E" : "V2E";
  const NetcdfVariable* variable =
      parts.format == "ICON" ? parts.file->find(connectivity.icon_variable) : nullptr;
  if (!variable && of_cells && !mesh.implied_table("C2E") && !parts.variables.contains("C2E")) {
    // The cell across each side is known even where the numbers of the edges are not.
    return Mesh::from_tables({{"C2V", mesh.table("C2V")}})->table("C2E2C");
  }
  const Table& edges = variable ? implied_or_given(mesh, to_edges) : mesh.table(to_edges);
  Table derived = across(edges, implied_or_given(mesh, of_cells ? "E2C" : "E2V"));
  if (!variable) return derived;
  const int64_t count = derived.rows();
  const TableEnds ends{parts.dimensions[connectivity.source], count, count};
  Table stored = read_stored_table(*parts.file, *variable,
                                   layout_of(*parts.file, *variable, kIconTables, ends), ends);
  drop_repeated_neighbors(stored);
  const Table& e2c = implied_or_given(mesh, "E2C");
  const auto on_rim = [&](int32_t edge) { return edge >= 0 && present_count(e2c.row(edge)) < 2; };
  const auto contradict = [&](int64_t element, const char* verb, int32_t other, const char* edge) {
    fail(
        "{0}: `{1}` of {2} {3} {4} {2} {5}, but the other tables have {6} edge between them\n"
        "note: elements are counted from 0 here\nnote: correct that variable, or remove it from "
        "the file to have the table derived",
        parts.name, variable->name, noun_of(connectivity.source), element, verb, other, edge);
  };
  for (int64_t element = 0; element < count; ++element) {
    for (const int32_t other : derived.row(element)) {
      if (other >= 0 && !holds(stored.row(element), other))
        contradict(element, "lacks", other, "an");
    }
    for (const int32_t other : stored.row(element)) {
      if (other < 0 || holds(derived.row(element), other)) continue;
      const Row own = edges.row(element);
      if (present_count(own) > 0 && std::ranges::none_of(own, on_rim)) {
        contradict(element, "has", other, "no");
      }
    }
  }
  return stored;
}

}  // namespace

Table derive_table(const Mesh& mesh, const std::string& connectivity) {
  const auto of = [&](const char* name) -> const Table& { return mesh.table(name); };
  for (const BaseConnectivity& stored : kStoredConnectivities) {
    if (connectivity == stored.name) return across_edges(mesh, stored);
  }
  if (connectivity == "C2E2CO") return with_origin(of("C2E2C"));
  if (connectivity == "E2C2E") return diamond_edges(of("E2C"), of("C2E"));
  if (connectivity == "E2C2EO") return with_origin(of("E2C2E"));
  if (connectivity == "E2C2V") return diamond_vertices(of("E2V"), of("E2C"), of("C2V"));
  if (connectivity == "C2E2C2E") return chained(of("C2E2C"), of("C2E"));
  if (connectivity == "C2E2C2E2C") return chained(of("C2E2C"), of("C2E2C"));
  fail(
      "{} has no connectivity `{}`\nnote: a mesh offers C2E, C2V, E2C, E2V, V2E, V2C, C2E2C, "
      "C2E2CO, E2C2E, E2C2EO, E2C2V, C2E2C2E, C2E2C2E2C and V2E2V",
      mesh.name(), connectivity);
}

}  // namespace fencil
