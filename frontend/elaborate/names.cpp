#include "frontend/elaborate/names.hpp"

#include <algorithm>

#include "frontend/elaborate/connectivities.hpp"

namespace fencil::elaboration {

void FencilScope::bind(const std::string& name, Value value) {
  bindings_[name].emplace_back(now(), std::move(value));
  read_.erase(now());
  order_.push_back(name);
}

const Value* FencilScope::find(const std::string& name, int time) const {
  const auto found = bindings_.find(name);
  if (found == bindings_.end()) return nullptr;
  const auto later =
      std::ranges::lower_bound(found->second, time, {}, &std::pair<int, Value>::first);
  if (later == found->second.begin() || std::prev(later)->first < horizon) return nullptr;
  read_.insert(std::prev(later)->first);
  return &std::prev(later)->second;
}

void FencilScope::forget_since(int time) {
  for (; now() > time; order_.pop_back()) bindings_[order_.back()].pop_back();
}

std::vector<std::string> FencilScope::names() const {
  return {order_.begin() + horizon, order_.end()};
}

bool Dimensions::is_location(const std::string& name) const {
  return name == "Cell" || name == "Edge" || name == "Vertex" ||
         std::ranges::count(options_.locations, name) > 0 ||
         std::ranges::any_of(file_.connectivities, [&](const auto& c) {
           return c.from.text == name || c.to.text == name;
         });
}

std::optional<ConnectivityId> Dimensions::connectivity(const std::string& name) {
  if (const auto known = module_.find_connectivity(name)) return known;
  TableRequest request{name};
  const auto declared = std::ranges::find_if(file_.connectivities,
                                             [&](const auto& c) { return c.name.text == name; });
  if (declared != file_.connectivities.end()) {
    request = {name, declared->from.text, declared->to.text};
  } else if (const auto ends = standard_connectivity(name)) {
    request = {name, ends->first, ends->second};
  } else if (const std::optional<ConnectivityId> original =
                 name.ends_with(kTransposed)
                     ? connectivity(name.substr(0, name.size() - kTransposed.size()))
                     : std::nullopt) {
    const Connectivity& link = module_.connectivities[*original];
    request = {name, module_.axes[link.to].name, module_.axes[link.from].name, true};
  } else {
    return std::nullopt;
  }
  if (is_location(name) || name == file_.vertical.text) {
    fail_at(module_.here, fmt::format("`{}` names both a connectivity and an axis", name));
  }
  const AxisId from = introduce(request.from).id;
  const AxisId to = introduce(request.to).id;
  TableShape shape;
  try {
    shape = options_.tables(request);
  } catch (Error& error) {
    error.set_place(module_.here.located());
    throw;
  }
  if (request.is_transposed && shape.width > kWidestTranspose) {
    fail_at(module_.here,
            fmt::format("there is no table {}: it would have more than {} slots, or the host has "
                        "decomposed the mesh",
                        name, kWidestTranspose),
            "sum into bins, as in `sum(x, Cell, Edge = index(Edge)[C2E[0]])`");
  }
  return module_.add_connectivity({.name = name,
                                   .from = from,
                                   .to = to,
                                   .width = shape.width,
                                   .first_gap = shape.first_gap,
                                   .is_transposed = request.is_transposed});
}

std::optional<Value> Dimensions::find(const std::string& name) {
  if (const auto id = connectivity(name)) return Value::named(Value::Kind::Connectivity, *id);
  std::optional<AxisId> axis = module_.find_axis(name);
  if (!axis && is_location(name)) axis = module_.add_axis({name, AxisKind::Location});
  if (!axis) return std::nullopt;
  return Value::named(Value::Kind::Axis, *axis);
}

Value Dimensions::introduce(const std::string& name) {
  if (std::optional<Value> known = find(name)) return *std::move(known);
  const bool is_periodic = std::ranges::count(file_.periodic, name, &syntax::Name::text) > 0;
  return Value::named(Value::Kind::Axis,
                      module_.add_axis({.name = name, .is_periodic = is_periodic}));
}

void Dimensions::check_periodic() const {
  for (const syntax::Name& axis : file_.periodic) {
    const auto is_declared = [&](const auto& c) { return c.name.text == axis.text; };
    const bool is_table =
        standard_connectivity(axis.text) || std::ranges::any_of(file_.connectivities, is_declared);
    if (!is_table && !is_location(axis.text)) continue;
    fail_at(axis.span,
            fmt::format("{} is a {}, so it cannot be periodic", axis.text,
                        is_table ? "connectivity" : "location"),
            "only a Cartesian axis can be; on a mesh, the tables lead around");
  }
}

std::vector<std::string> Dimensions::names() const {
  std::vector<std::string> all = standard_connectivity_names();
  for (const Axis& axis : module_.axes) all.push_back(axis.name);
  for (const auto& declared : file_.connectivities) all.push_back(declared.name.text);
  return all;
}

}  // namespace fencil::elaboration
