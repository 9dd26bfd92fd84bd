// Gives new memory to a field of a program.
#pragma once

#include "runtime/data/field.hpp"
#include "runtime/data/topology.hpp"

namespace fencil {

/// Which axis of an owned field has unit stride.
enum class Contiguous : uint8_t { Vertical, Horizontal };

/// With fewer levels than this, most lanes of a vector along the vertical would be idle.
inline constexpr int64_t kFewLevels = 4;

/// The positions among `axes`, from the outermost dimension to the contiguous one.
std::vector<int> storage_order(const Module& module, const std::vector<AxisId>& axes,
                               const Box& indices, Contiguous contiguous);

/// Returns zeros with the bounds `indices`, which along a location are the elements' numbers. With
/// no partition, every rank holds the whole field.
Field allocate_field(const Module& module, const Topology& topology, FieldId field,
                     const Box& indices, const std::vector<int>& order,
                     std::optional<Partition> partition);

}  // namespace fencil
