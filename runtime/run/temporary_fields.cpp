#include "runtime/run/temporary_fields.hpp"

#include <algorithm>

#include "runtime/data/field_partition.hpp"
#include "runtime/run/evaluator.hpp"

namespace fencil {
namespace {

/// The parameters that have any of `axes`, those with the most of them first.
std::vector<FieldId> relatives(const Module& m, AxisSet axes) {
  std::vector<FieldId> found;
  for (FieldId id = 0; id < std::ssize(m.fields) && m.fields[id].role == FieldRole::Parameter;
       ++id) {
    if (!(AxisSet::of(m.fields[id].axes) & axes).empty()) found.push_back(id);
  }
  std::ranges::sort(found, {}, [&](FieldId id) {
    const AxisSet own = AxisSet::of(m.fields[id].axes);
    return std::tuple(-(own & axes).size(), own.size(), id);
  });
  return found;
}

std::vector<int> order_for(Environment& environment, FieldId id, const Box& indices) {
  const Module& m = environment.module();
  const std::vector<AxisId>& axes = m.fields[id].axes;
  // A stack, such as that of checkpoints, grows along a last axis that no parameter has. That axis
  // lies outermost.
  const bool is_stack = axes.size() > 1 && axes.back() != m.vertical &&
                        m.axes[axes.back()].kind == AxisKind::Cartesian &&
                        relatives(m, AxisSet::of(axes.back())).empty() && m.fields[id].is_resized;
  Contiguous contiguous = Contiguous::Vertical;
  for (const FieldId other : relatives(m, AxisSet::of(axes))) {
    const Field& field = environment.field(other);
    const std::vector<AxisId>& theirs = m.fields[other].axes;
    const auto is_thin = [](const Dimension& d) { return d.extent() < 2 || d.stride == 0; };
    if (theirs.size() < 2 || std::ranges::any_of(field.dimensions, is_thin)) continue;
    std::vector<int> order;
    for (const int d : field.order()) {
      if (const int own = dimension_of(axes, theirs[d]); own < indices.rank) order.push_back(own);
    }
    if (is_stack) order.insert(order.begin(), indices.rank - 1);
    if (order.size() == axes.size()) return order;
    if (!AxisSet::of(theirs).has(m.vertical)) continue;
    if (theirs[field.order().back()] != m.vertical) contiguous = Contiguous::Horizontal;
    break;
  }
  std::vector<int> order = storage_order(m, axes, indices, contiguous);
  if (is_stack) {
    std::erase(order, indices.rank - 1);
    order.insert(order.begin(), indices.rank - 1);
  }
  return order;
}

/// The slices of a parameter, carried over to other bounds. Returns nothing if the parameter is cut
/// along an axis that is not among `axes`.
std::optional<Partition> slices_like(Environment& environment, FieldId parameter,
                                     const std::vector<AxisId>& axes, const Box& indices) {
  const Field& field = environment.field(parameter);
  const Partition& partition = field.distributed->partition();
  const std::vector<AxisId>& theirs = environment.module().fields[parameter].axes;
  if (theirs == axes && field.indices() == indices) return partition;
  // A host's array has no room for the ghosts that any other slices would need.
  if (!field.distributed->array) return std::nullopt;
  const std::optional<BoxPartition> slices = slices_of_array(field, theirs, axes, indices);
  return slices ? std::optional(Partition{*slices}) : std::nullopt;
}

std::optional<Partition> partition_for(Environment& environment, FieldId id, const Box& indices) {
  const Module& m = environment.module();
  const Topology& topology = environment.topology();
  const std::vector<AxisId>& axes = m.fields[id].axes;
  if (!topology.ranks()) return std::nullopt;
  if (is_on_mesh(m, topology, axes)) return divide(m, topology, axes, indices);
  if (indices.empty()) return std::nullopt;
  AxisSet cut;
  for (const int d : cuttable(m, axes)) cut |= AxisSet::of(axes[d]);
  bool has_owned_slices = false;
  const std::vector<FieldId> parameters = relatives(m, cut);
  for (const FieldId other : parameters) {
    const Field& field = environment.field(other);
    if (!field.distributed || field.distributed->partition().owners) continue;
    if (std::optional<Partition> found = slices_like(environment, other, axes, indices))
      return found;
    has_owned_slices = has_owned_slices || !field.distributed->array;
  }
  // Beside arguments that every rank has whole, a divided temporary would only cost messages.
  return has_owned_slices || parameters.empty() ? divide(m, topology, axes, indices) : std::nullopt;
}

}  // namespace

Box temporary_indices(Environment& environment, FieldId id, const std::vector<Run>& bounds) {
  const Module& m = environment.module();
  const std::vector<AxisId>& axes = m.fields[id].axes;
  Box indices{static_cast<int>(axes.size())};
  auto next = bounds.begin();
  for (const AxisId axis : AxisSet::of(axes)) {
    Run run;
    if (m.axes[axis].kind == AxisKind::Cartesian) {
      run = *next++;
    } else {
      run.stop = m.axes[axis].kind == AxisKind::Location
                     ? environment.count(axis)
                     : m.connectivities[m.axes[axis].connectivity].width;
    }
    const int d = dimension_of(axes, axis);
    indices.start[d] = std::clamp(run.start, -Range::kLimit / 4, Range::kLimit / 4);
    indices.stop[d] = std::clamp(run.stop, indices.start[d], Range::kLimit / 4);
  }
  return indices;
}

Box first_indices(Environment& environment, FieldId id) {
  const Module& m = environment.module();
  std::vector<Run> bounds;
  for (const AxisId axis : m.axes_of_kind(AxisSet::of(m.fields[id].axes), AxisKind::Cartesian)) {
    const auto fixed = m.fixed_bounds.find({id, axis});
    bounds.push_back(fixed == m.fixed_bounds.end()
                         ? Run{0, kFewLevels}
                         : Run{evaluate(environment, fixed->second.first).bits,
                               evaluate(environment, fixed->second.second).bits});
  }
  return temporary_indices(environment, id, bounds);
}

Field allocate_temporary(Environment& environment, FieldId id, const Box& indices) {
  // The code for a resized field knows the order of its axes, so that must never change.
  const std::vector<int> order = order_for(environment, id, first_indices(environment, id));
  try {
    return allocate_field(environment.module(), environment.topology(), id, indices, order,
                          partition_for(environment, id, indices));
  } catch (Error& error) {
    error.add_note({fmt::format("it is for `{}`", environment.module().fields[id].name)});
    throw;
  }
}

}  // namespace fencil
