#include "frontend/color/deduce_colors.hpp"

namespace fencil {

ColorCounts deduce_colors(const Module& module, const LookupTable& lookup) {
  ColorCounts colors;
  for (AxisId axis = 0; axis < std::ssize(module.axes); ++axis) {
    const auto found = lookup.colors.find(module.axes[axis].name);
    if (module.axes[axis].kind == AxisKind::Location && found != lookup.colors.end())
      colors.by_location[axis] = found->second;
  }
  return colors;
}

int ColorCounts::operator()(AxisSet axes) const {
  for (const auto& [location, count] : by_location) {
    if (axes.has(location)) return count;
  }
  return 1;
}

std::string ColorCounts::signature(const Function& function) const {
  std::vector<std::string> parameters(function.parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    parameters[i] =
        fmt::format("{}: {}", function.parameter_names[i], (*this)(function.parameters[i]->axes));
  }
  return fmt::format("{}({}) -> {}", function.name, join(parameters), (*this)(function.body->axes));
}

}  // namespace fencil
