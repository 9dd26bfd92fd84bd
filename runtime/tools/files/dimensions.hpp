// Decides which dimension of a netCDF variable stands for which axis of a field.
#pragma once

#include "runtime/io/conventions.hpp"
#include "runtime/mesh/mesh.hpp"

namespace fencil {

struct FieldAxis {
  std::string name;
  bool is_vertical = false;
  /// The extent of a location or of a sparse axis, where a mesh or a table gives one.
  std::optional<int64_t> fixed_extent;
};

class DimensionMatcher {
 public:
  /// What a match may rest on, from the surest evidence to the weakest.
  enum class Evidence : uint8_t { Names, Attributes, Extent, LastLeft, LastLeftOfOne };

  /// `mesh` may be null. `other_axes` are the names of the fencil's axes.
  DimensionMatcher(const Mesh* mesh, std::vector<std::string> other_axes)
      : mesh_(mesh), other_axes_(std::move(other_axes)) {}

  /// Returns, for each axis, the position of its dimension, or kNoDimension. `attributes` are the
  /// variable's. The rules are tried from the surest to `weakest`, and each applies only where it
  /// leaves no choice.
  std::vector<int> match(const std::vector<FieldAxis>& axes,
                         const std::vector<FileDimension>& dimensions, const Attributes& attributes,
                         Evidence weakest = Evidence::LastLeftOfOne) const;

  /// The location that each dimension of a variable stands for, if any.
  std::vector<std::optional<Location>> locations(const std::vector<FileDimension>& dimensions,
                                                 const Attributes& attributes) const;

  static constexpr int kNoDimension = -1;

 private:
  const Mesh* mesh_;
  std::vector<std::string> other_axes_;
};

}  // namespace fencil
