#include "runtime/mesh/derived_tables.hpp"

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/support/error.hpp"
#include "runtime/io/memory_limit.hpp"
#include "runtime/io/netcdf.hpp"
#include "runtime/mesh/base_tables.hpp"
#include "runtime/mesh/generator.hpp"
#include "runtime/mesh/rows.hpp"
#include "runtime/mesh/stored_table.hpp"

namespace fencil {
namespace {

using Elements = std::span<const int32_t>;

// In the functions below, the first table has a row for each of `elements`. A later one has a row
// for each entry of the table that leads to it.

/// For each edge of an element, the element at its other side or end.
Table across(Elements elements, const Table& edges, const Table& of_edge) {
  Table result = empty_table(edges.rows(), edges.width);
  for (size_t i = 0; i < result.entries.size(); ++i) {
    for (const int32_t other : of_edge.row(i)) {
      if (other >= 0 && other != elements[i / edges.width]) result.entries[i] = other;
    }
  }
  return result;
}

Table with_origin(Elements elements, const Table& table) {
  Table result = empty_table(table.rows(), table.width + 1);
  for (size_t n = 0; n < elements.size(); ++n) {
    result.row(n)[0] = elements[n];
    std::ranges::copy(table.row(n), result.row(n).begin() + 1);
  }
  return result;
}

/// Returns, for each edge, the other edges of each of its cells, going round from that edge.
Table diamond_edges(Elements edges, const Table& e2c, const Table& c2e) {
  const int others = c2e.width - 1;
  Table result = empty_table(e2c.rows(), int64_t{e2c.width} * others);
  for (size_t i = 0; i < e2c.entries.size(); ++i) {
    if (e2c.entries[i] < 0) continue;
    const Row row = c2e.row(i);
    const auto own = std::ranges::find(row, edges[i / e2c.width]);
    const auto present = [](int32_t entry) { return entry >= 0; };
    const auto rest = std::copy_if(own + 1, row.end(), &result.entries[i * others], present);
    std::copy_if(row.begin(), own, rest, present);
  }
  return result;
}

/// The edge's ends, then the other vertices of each of its cells. `c2v` follows `e2c`.
Table diamond_vertices(const Table& e2v, const Table& e2c, const Table& c2v) {
  const int others = c2v.width - 2;
  Table result = empty_table(e2v.rows(), e2v.width + int64_t{e2c.width} * others);
  for (int64_t edge = 0, edges = e2v.rows(); edge < edges; ++edge) {
    const Row ends = e2v.row(edge);
    const auto far = std::ranges::copy(ends, result.row(edge).begin()).out;
    // icon4py has neither far vertex where the first of two triangles is missing.
    if (others == 1 && e2c.row(edge)[0] < 0) continue;
    for (int side = 0; side < e2c.width; ++side) {
      std::ranges::copy_if(c2v.row(edge * e2c.width + side), far + side * others,
                           [&](int32_t vertex) { return vertex >= 0 && !holds(ends, vertex); });
    }
  }
  return result;
}

/// Returns nothing unless `name` is one of the connectivities that no file stores.
std::optional<Table> derive_rows(const RowsAt& rows, const std::string& name, Elements elements) {
  if (name == "C2E2CO" || name == "E2C2EO")
    return with_origin(elements, rows(name.substr(0, name.size() - 1), elements));
  if (name == "C2E2C2E" || name == "C2E2C2E2C") {
    // The whole row of the second table for each slot of the first, repeats included.
    const Table first = rows("C2E2C", elements);
    Table second = rows(name.substr(4), first.entries);
    second.width *= first.width;
    return second;
  }
  if (name != "E2C2E" && name != "E2C2V") return std::nullopt;
  if (name == "E2C2E") {
    const Table e2c = rows("E2C", elements);
    return diamond_edges(elements, e2c, rows("C2E", e2c.entries));
  }
  const Table e2v = rows("E2V", elements);
  const Table e2c = rows("E2C", elements);
  return diamond_vertices(e2v, e2c, rows("C2V", e2c.entries));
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
  Table derived = across(numbers_from(0, edges.rows()), edges,
                         rows_of(implied_or_given(mesh, of_cells ? "E2C" : "E2V"), edges.entries));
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

Table derived_rows(const RowsAt& stored, const std::string& connectivity, Elements elements) {
  const RowsAt any = [&](const std::string& name, Elements at) {
    return derived_rows(stored, name, at);
  };
  std::optional<Table> derived = derive_rows(any, connectivity, elements);
  return derived ? *std::move(derived) : stored(connectivity, elements);
}

Table generated_rows(const Generator& generator, const std::string& connectivity,
                     Elements elements) {
  const auto stored = [&](const std::string& name, Elements at) {
    if (const BaseConnectivity* base = find_base_connectivity(name))
      return generator.rows(kBaseTables[base - kBaseConnectivities.data()], at);
    const bool of_cells = name == "C2E2C";
    const Table edges = generator.rows(of_cells ? BaseTable::C2E : BaseTable::V2E, at);
    return across(at, edges,
                  generator.rows(of_cells ? BaseTable::E2C : BaseTable::E2V, edges.entries));
  };
  return derived_rows(stored, connectivity, elements);
}

Table derive_table(const Mesh& mesh, const std::string& connectivity) {
  for (const BaseConnectivity& stored : kStoredConnectivities) {
    if (connectivity == stored.name) return across_edges(mesh, stored);
  }
  if (elaboration::standard_connectivity(connectivity)) {
    const RowsAt rows = [&](const std::string& name, Elements elements) {
      const Table& table = mesh.table(name);
      require_memory(4.0 * table.width * elements.size(), "the table of " + connectivity);
      return rows_of(table, elements);
    };
    return *derive_rows(rows, connectivity, numbers_from(0, mesh.count(ends_of(connectivity)[0])));
  }
  fail(
      "{} has no connectivity `{}`\nnote: a mesh offers C2E, C2V, E2C, E2V, V2E, V2C, C2E2C, "
      "C2E2CO, E2C2E, E2C2EO, E2C2V, C2E2C2E, C2E2C2E2C and V2E2V",
      mesh.name(), connectivity);
}

}  // namespace fencil
