#include "frontend/ir/symbols.hpp"

#include <algorithm>
#include "frontend/support/error.hpp"

namespace fencil {
namespace {

template <typename Entry>
std::optional<int> find_named(const std::deque<Entry>& entries, std::string_view name) {
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].name == name) return static_cast<int>(i);
  }
  return std::nullopt;
}

}  // namespace

AxisId Symbols::add_axis(Axis axis) {
  if (axes.size() == kMaxAxes) {
    fail("a fencil can use at most {} axes and connectivities, and `{}` is one more", kMaxAxes,
         axis.name);
  }
  axes.push_back(std::move(axis));
  return static_cast<AxisId>(axes.size() - 1);
}

ConnectivityId Symbols::add_connectivity(Connectivity connectivity) {
  const auto id = static_cast<ConnectivityId>(connectivities.size());
  if (connectivity.slots == kNone)
    connectivity.slots = add_axis({connectivity.name, AxisKind::Slot, id});
  connectivity.table = add_field({connectivity.name + "_table",
                                  DType::Int32,
                                  {connectivity.from, connectivity.slots},
                                  FieldRole::Table,
                                  id});
  connectivities.push_back(std::move(connectivity));
  return id;
}

FieldId Symbols::add_field(FieldDecl field) {
  fields.push_back(std::move(field));
  return static_cast<FieldId>(fields.size() - 1);
}

FieldId Symbols::derived_field(FieldDecl field) {
  for (size_t i = 0; i < fields.size(); ++i) {
    const FieldDecl& other = fields[i];
    if (other.role == field.role && other.of == field.of && other.color == field.color) {
      return static_cast<FieldId>(i);
    }
  }
  return add_field(std::move(field));
}

FieldId Symbols::numbering_field(AxisId location, FieldRole role) {
  const char* suffix = role == FieldRole::Number ? "_number" : "_position";
  return derived_field({axes[location].name + suffix, DType::Int32, {location}, role, location});
}

std::optional<AxisId> Symbols::find_axis(std::string_view name) const {
  return find_named(axes, name);
}

std::optional<ConnectivityId> Symbols::find_connectivity(std::string_view name) const {
  return find_named(connectivities, name);
}

std::string Symbols::unused_axis_name(std::string name) const {
  while (find_axis(name)) name += '_';
  return name;
}

AxisSet Symbols::axes_of_kind(AxisSet among, AxisKind kind) const {
  AxisSet found;
  for (const AxisId axis : among) {
    if (axes[axis].kind == kind) found |= AxisSet::of(axis);
  }
  return found;
}

AxisId Symbols::location(AxisSet among) const {
  const AxisSet found = axes_of_kind(among, AxisKind::Location);
  return found.empty() ? kNone : *found;
}

FieldId Symbols::origin_of(FieldId field) const {
  const FieldDecl& own = fields[field];
  return own.role == FieldRole::Snapshot || own.role == FieldRole::Color ? origin_of(own.of)
                                                                         : field;
}

FieldId Symbols::bounds_owner(FieldId field, AxisId axis) const {
  const FieldDecl& own = fields[field];
  const bool stands_for_another =
      own.role == FieldRole::Snapshot ||
      (own.role == FieldRole::Color && AxisSet::of(fields[own.of].axes).has(axis));
  return stands_for_another ? bounds_owner(own.of, axis) : field;
}

std::optional<std::pair<int64_t, int64_t>> Symbols::known_bounds(FieldId field, AxisId axis) const {
  const FieldDecl& owner = fields[bounds_owner(field, axis)];
  const auto d = std::ranges::find(owner.axes, axis) - owner.axes.begin();
  if (d >= std::ssize(owner.bounds) || axes[axis].kind != AxisKind::Cartesian) return std::nullopt;
  if (owner.bounds[d] == FieldDecl::kUnknownBounds) return std::nullopt;
  return owner.bounds[d];
}

}  // namespace fencil
