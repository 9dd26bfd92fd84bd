// What a reader or a generator hands to Mesh.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/support/diagnostic.hpp"
#include "runtime/mesh/coordinates.hpp"
#include "runtime/mesh/surface.hpp"
#include "runtime/mesh/table.hpp"

namespace fencil {

class Atlas;
class Generator;
class NetcdfReader;

/// The most elements that a location can have, since element numbers are int32.
inline constexpr int64_t kMostElements = INT32_MAX;

template <typename T>
struct PerLocation {
  std::array<T, 3> values{};

  T& operator[](Location location) { return values[static_cast<size_t>(location)]; }
  const T& operator[](Location location) const { return values[static_cast<size_t>(location)]; }
};

struct BaseConnectivity {
  const char* name;
  Location source;
  Location target;
  const char* icon_variable;
  /// ICON's name for the dimension of the slots.
  const char* icon_slots;
};

/// The six base connectivities. Each is next to its inverse.
inline constexpr std::array<BaseConnectivity, 6> kBaseConnectivities = {{
    {"C2V", Location::Cell, Location::Vertex, "vertex_of_cell", "nv"},
    {"V2C", Location::Vertex, Location::Cell, "cells_of_vertex", "ne"},
    {"C2E", Location::Cell, Location::Edge, "edge_of_cell", "nv"},
    {"E2C", Location::Edge, Location::Cell, "adjacent_cell_of_edge", "nc"},
    {"E2V", Location::Edge, Location::Vertex, "edge_vertices", "nc"},
    {"V2E", Location::Vertex, Location::Edge, "edges_of_vertex", "ne"},
}};

/// Names the entries of kBaseConnectivities.
enum class BaseTable : uint8_t { C2V, V2C, C2E, E2C, E2V, V2E };
inline constexpr std::array kBaseTables = {BaseTable::C2V, BaseTable::V2C, BaseTable::C2E,
                                           BaseTable::E2C, BaseTable::E2V, BaseTable::V2E};

constexpr const BaseConnectivity& connectivity_of(BaseTable table) {
  return kBaseConnectivities[static_cast<size_t>(table)];
}

/// Returns the base connectivity with this name, or null if there is none.
constexpr const BaseConnectivity* find_base_connectivity(std::string_view name) {
  for (const BaseConnectivity& connectivity : kBaseConnectivities) {
    if (connectivity.name == name) return &connectivity;
  }
  return nullptr;
}

/// The derived connectivities that an ICON file holds as well, and that icon4py reads from it.
inline constexpr std::array<BaseConnectivity, 2> kStoredConnectivities = {{
    {"C2E2C", Location::Cell, Location::Cell, "neighbor_cell_index", "nv"},
    {"V2E2V", Location::Vertex, Location::Vertex, "vertices_of_vertex", "ne"},
}};

constexpr bool is_icon_table(std::string_view variable) {
  const auto has = [&](const auto& connectivities) {
    return std::ranges::count(connectivities, variable, &BaseConnectivity::icon_variable) > 0;
  };
  return has(kBaseConnectivities) || has(kStoredConnectivities);
}

/// "cell", "edge" or "vertex": the word in messages, and ICON's dimension.
constexpr const char* noun_of(Location location) {
  return std::array{"cell", "edge", "vertex"}[static_cast<size_t>(location)];
}

/// Returns the location that a dimension's name, such as "ncells", usually stands for.
std::optional<Location> conventional_location(std::string_view dimension);

/// Where a mesh's elements lie, as a file or a generator gives them.
struct Placement {
  Surface surface;
  /// A point for each element. Vertices are required; cells and edges that are left empty are
  /// placed from the vertices.
  PerLocation<std::vector<Vec3>> points;
  /// The units of a plane's points. A known length is converted to "m". Otherwise this is the
  /// file's own text, which may be empty.
  std::string units = "m";
};

/// How many slots a table has, and before which slot no neighbor is missing.
struct SlotCounts {
  int width = 0;
  int first_gap = 0;
};

inline SlotCounts count_slots(const Table& table) {
  SlotCounts counts{table.width, table.width};
  for (size_t n = 0; n < table.entries.size(); ++n) {
    if (table.entries[n] < 0) counts.first_gap = std::min<int>(counts.first_gap, n % table.width);
  }
  return counts;
}

struct MeshParts {
  std::string name;
  std::string_view format;
  /// The base tables, which agree with each other once they are completed. An unusable table is
  /// then replaced by one that the sound tables imply, in a slot order of ours, or else is absent.
  std::map<std::string, Table> tables;
  /// For each base table that programs may not use, the error that a use gives.
  std::map<std::string, Diagnostic> unusable;
  /// Nothing where only the tables tell.
  PerLocation<std::optional<int64_t>> counts;
  /// Whether the tables need no completing and no checks.
  bool trusted = false;
  /// Reads or computes the coordinates. It is null for a mesh that has none.
  std::function<Placement()> place;

  /// The mesh's file. If there is none, this is null and the next two members are empty.
  std::shared_ptr<const NetcdfReader> file;
  /// The variable that each table was read from.
  std::map<std::string, std::string> variables;
  /// The file's dimension for each location.
  PerLocation<std::string> dimensions;
  /// The UGRID variable that describes this mesh; empty in other formats.
  std::string topology;
  /// The dimensions that only the file's other meshes have.
  std::vector<std::string> foreign_dimensions;
  /// Whether the file has no table that numbers the edges, so that their numbers are ours.
  bool own_edges = false;
  /// Why `place` is null although the file has coordinates; otherwise empty.
  std::string why_unplaced;

  /// The n and k of a generated RnBk.
  int root = 0;
  int bisections = 0;

  // The other members are for a mesh that can be read by slice.
  /// Makes the whole mesh. If this is set, `tables`, `unusable` and `place` are still empty.
  std::function<MeshParts()> load;
  std::shared_ptr<const Atlas> atlas;
  /// Null unless the mesh is generated.
  std::shared_ptr<const Generator> generator;
  /// The slots of each connectivity that programs may use.
  std::map<std::string, SlotCounts> slots;
  /// By the `neighbors` of a SlotPair, how its tables disagree. The text is empty if they agree.
  std::map<std::string, std::string> disagreements;
  /// Returns the coordinates that a file of slices holds. It is null for any other mesh.
  std::function<std::optional<MeshCoordinates>(Location)> stored_coordinates;
};

}  // namespace fencil
