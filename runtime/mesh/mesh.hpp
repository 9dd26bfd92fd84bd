// A mesh: neighbor tables in the file's numbering and slot order, and the variables that came with
// them. It is immutable, and safe to share between threads.
//
// Among ranks, a mesh that has an atlas starts out without its tables. table(), implied_table() and
// geometry() then make the whole mesh, and the other functions do without it where they can.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/lazy_array.hpp"
#include "runtime/io/named_path.hpp"
#include "runtime/mesh/table.hpp"

namespace fencil {

class Geometry;
struct MeshParts;
struct NetcdfContents;
struct SlotCounts;

/// The processes that open one mesh together, each to read only its slice.
struct Readers {
  int index = 0;
  int count = 1;
  /// Collective. Returns the sum of all readers' numbers, which may wrap around.
  std::function<uint64_t(uint64_t)> sum;
};

class Mesh {
 public:
  /// Completes and checks what a reader or a generator made. Throws Error.
  explicit Mesh(MeshParts parts);
  ~Mesh();

  /// Opens an ICON, MPAS or UGRID file, or generates "icosahedral:RnBk" or "torus:NxM".
  /// "file.nc:name" picks one of a file's UGRID meshes, unless a file has that whole name.
  static std::shared_ptr<const Mesh> open(const std::string& file_or_spec);
  /// Like open(), but leaves out the tables of a generated mesh, and of a file that has a file of
  /// slices beside it. Collective.
  static std::shared_ptr<const Mesh> open(const std::string& file_or_spec, const Readers& readers);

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

  /// Whether the tables are in memory.
  bool is_whole() const;
  /// These two throw what table() throws.
  SlotCounts slots(const std::string& connectivity) const;
  Table rows(const std::string& connectivity, std::span<const int32_t> elements) const;

  /// The location that a netCDF dimension stands for, in this mesh's file or by convention.
  std::optional<Location> location_of_dimension(std::string_view dimension) const;

  /// The names of the coordinates, lengths, areas, orientations and whatever else the file holds.
  std::vector<std::string> variable_names() const;
  /// Returns one of variable_names(), with the names of its dimensions. Throws Error for any other.
  Array variable(const std::string& name) const;
  /// The same, to be read in parts. The mesh must outlive the result.
  LazyArray lazy_variable(const std::string& name) const;

  /// The uuid by which ICON tells grids apart. A file states it, and a generated mesh has that of
  /// its grid file. It is empty for any other mesh.
  std::string uuid() const;

  /// Where the elements lie, worked out at first use. Null for a mesh with no coordinates.
  const Geometry* geometry() const;
  /// A geometry for one thread to ask about single elements. It does without the whole of a
  /// generated mesh.
  std::shared_ptr<const Geometry> local_geometry() const;
  /// Returns the result of `compute`, which is called once for each key.
  uint64_t remembered(const std::string& key, const std::function<uint64_t()>& compute) const;
  /// What the mesh was made from.
  const MeshParts& parts() const;

 private:
  void load() const;

  struct State;
  std::unique_ptr<State> state_;
};

/// Splits "file.nc:name" into the file's path and the name of a UGRID mesh, which may be empty.
/// Throws Error if there is no such file.
std::pair<std::string, std::string> find_mesh_file(const std::string& source);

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
