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
#include "runtime/mesh/surface.hpp"
#include "runtime/mesh/table.hpp"

namespace fencil {

class NetcdfReader;

/// Of one location: element numbers are int32.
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

/// Each is next to its inverse.
inline constexpr std::array<BaseConnectivity, 6> kBaseConnectivities = {{
    {"C2V", Location::Cell, Location::Vertex, "vertex_of_cell", "nv"},
    {"V2C", Location::Vertex, Location::Cell, "cells_of_vertex", "ne"},
    {"C2E", Location::Cell, Location::Edge, "edge_of_cell", "nv"},
    {"E2C", Location::Edge, Location::Cell, "adjacent_cell_of_edge", "nc"},
    {"E2V", Location::Edge, Location::Vertex, "edge_vertices", "nc"},
    {"V2E", Location::Vertex, Location::Edge, "edges_of_vertex", "ne"},
}};

/// Null if `name` is none of them.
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

/// The location that a dimension's name stands for in files at large.
std::optional<Location> conventional_location(std::string_view dimension);

struct Placement {
  Surface surface;
  /// The vertices are required. Cells and edges that are left empty are placed from them.
  PerLocation<std::vector<Vec3>> points;
  /// Of a plane's points: "m" where the file's units are a known length, which has been converted.
  /// Otherwise the file's own text, which is empty if it has none.
  std::string units = "m";
};

struct MeshParts {
  std::string name;
  std::string_view format;
  /// Base tables only. Once they are completed they agree with each other: an unusable table is
  /// replaced by one that the sound ones imply, in a slot order of ours, or else is absent.
  std::map<std::string, Table> tables;
  /// For each base table that programs may not use, the error that a use gives.
  std::map<std::string, Diagnostic> unusable;
  /// Nothing where only the tables tell.
  PerLocation<std::optional<int64_t>> counts;
  /// Whether the tables need no completing and no checks.
  bool trusted = false;
  /// Null for a mesh with no coordinates.
  std::function<Placement()> place;

  /// Null unless the mesh came from a file, like the next two.
  std::shared_ptr<const NetcdfReader> file;
  /// The variable that each table was read from.
  std::map<std::string, std::string> variables;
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
};

}  // namespace fencil
