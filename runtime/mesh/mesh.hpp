// A mesh: neighbor tables in the file's numbering and slot order, and the variables that came with
// them. It is immutable, and safe to share between threads.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/array.hpp"
#include "runtime/io/named_path.hpp"
#include "runtime/mesh/table.hpp"

namespace fencil {

class Geometry;
struct MeshParts;
struct NetcdfContents;

class Mesh {
 public:
  /// Completes and checks what a reader or a generator made. Throws Error.
  explicit Mesh(MeshParts parts);
  ~Mesh();

  /// Opens an ICON, MPAS or UGRID file, or generates "icosahedral:RnBk" or "torus:NxM".
  /// "file.nc:name" picks one of a file's UGRID meshes, unless a file has that whole name.
  static std::shared_ptr<const Mesh> open(const std::string& file_or_spec);

  /// A mesh with no geometry. C2V is required; the other base tables are derived where absent.
  /// Throws Error unless all six are certain and agree.
  static std::shared_ptr<const Mesh> from_tables(std::map<std::string, Table> tables);

  /// The file name or the spec.
  const std::string& name() const;
  /// "ICON", "MPAS", "UGRID", "generated" or "tables".
  std::string_view format() const;
  int64_t count(Location location) const;

  /// Returns a base table (C2E, C2V, E2C, E2V, V2E, V2C), or one of icon4py's, which is derived at
  /// first use. The table lives as long as the mesh. Throws Error if this mesh cannot offer it.
  const Table& table(const std::string& connectivity) const;
  /// Returns a base table for uses in which the order of its slots does not matter. An unusable
  /// table is replaced by the one that the sound tables imply, or by null if they imply none.
  const Table* implied_table(const std::string& connectivity) const;

  /// The location that a netCDF dimension stands for, in this mesh's file or by convention.
  std::optional<Location> location_of_dimension(std::string_view dimension) const;

  /// The names of the coordinates, lengths, areas, orientations and whatever else the file holds.
  std::vector<std::string> variable_names() const;
  /// Returns one of variable_names(), with the names of its dimensions. Throws Error for any other.
  Array variable(const std::string& name) const;

  /// The uuid by which ICON tells grids apart. A file states it, and a generated mesh has that of
  /// its grid file. It is empty for any other mesh.
  std::string uuid() const;

  /// Where the elements lie, worked out at first use. Null for a mesh with no coordinates.
  const Geometry* geometry() const;
  /// What the mesh was made from, for the writers of files.
  const MeshParts& parts() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes a mesh of triangles as an ICON grid file. `prepare` may add to its contents first, or
/// throw.
void write_icon_grid(const NamedPath& path, const Mesh& mesh,
                     const std::function<void(NetcdfContents&)>& prepare = {});

/// Reads a connectivity's table from "table.npy" (0-based) or "grid.nc:variable" (in that file's
/// convention), in either orientation. `sources` and `targets` are the element counts of its two
/// ends where they are known.
Table read_table(const std::string& file_and_variable, std::optional<int64_t> sources,
                 std::optional<int64_t> targets);

}  // namespace fencil
