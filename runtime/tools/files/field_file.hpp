// Writes fields to a netCDF file that xarray and CDO open.
#pragma once

#include <filesystem>

#include "runtime/io/labels.hpp"
#include "runtime/io/named_path.hpp"
#include "runtime/mesh/coordinates.hpp"
#include "runtime/tools/files/dimensions.hpp"

namespace fencil {

struct NamedArray {
  /// The name of the variable in the file.
  std::string name;
  /// The values. The array's `dimensions` are the fencil's axis names: "Edge", "K", "C2E", "I", ...
  LazyArray array;
};

/// What a fencil knows of its axes.
struct AxisContext {
  /// May be null.
  const Mesh* mesh = nullptr;
  std::string vertical = "K";
  /// The names of all axes.
  std::vector<std::string> names;
  /// The locations and sparse axes whose extent a mesh or a table gives.
  std::map<std::string, int64_t> fixed_extents;
  /// Those of the mesh's coordinates that the ranks can write together.
  std::map<Location, MeshCoordinates> coordinates;

  std::vector<FieldAxis> describe(const std::vector<std::string>& axes) const;
  std::optional<Location> location_of(const std::string& axis) const {
    return mesh ? location_named(axis) : std::nullopt;
  }
};

/// Changes what is about to be written, which has the fields as `parts`.
using Amend = std::function<void(NetcdfContents&)>;

/// Throws Error if the fields cannot go into `target`, which need not exist. It reads no field.
void check_field_file(const std::filesystem::path& target, const std::vector<NamedArray>& fields,
                      const AxisContext& context, const Amend& amend = {});

/// Writes the file `draft`, which has the fields and all else that `target` holds.
void write_field_file(const NamedPath& draft, const std::filesystem::path& target,
                      const std::vector<NamedArray>& fields, const AxisContext& context,
                      const Amend& amend = {});

}  // namespace fencil
