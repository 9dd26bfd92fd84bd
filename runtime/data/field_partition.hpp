// Decides how a new field is divided among the ranks.
#pragma once

#include "frontend/ir/module.hpp"
#include "runtime/data/field.hpp"
#include "runtime/data/topology.hpp"

namespace fencil {

/// The partition of a field with these axes and bounds, or nothing if the field stays replicated.
std::optional<Partition> divide(const Module& module, const Topology& topology,
                                const std::vector<AxisId>& axes, const Box& indices);

/// Cuts `bounds`, which are along `axes`, where a host has cut its distributed `array`, which has
/// the axes `of_array`. The outer slices reach to the ends of `bounds`. Returns nothing if the
/// array is cut along any other axis.
std::optional<BoxPartition> slices_of_array(const Field& array, const std::vector<AxisId>& of_array,
                                            const std::vector<AxisId>& axes, const Box& bounds);

/// The positions among `axes` that may be cut. A location is cut if there is one. The vertical
/// never is, since scans run along it.
std::vector<int> cuttable(const Module& module, const std::vector<AxisId>& axes);

/// Whether one of the axes is a location whose elements the topology counts.
bool is_on_mesh(const Module& module, const Topology& topology, const std::vector<AxisId>& axes);

/// The position of `axis` among `axes`.
int dimension_of(const std::vector<AxisId>& axes, AxisId axis);

}  // namespace fencil
