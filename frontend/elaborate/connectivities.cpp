#include "frontend/elaborate/connectivities.hpp"

#include <algorithm>

namespace fencil::elaboration {
namespace {

constexpr auto kStandard =
    std::to_array<std::string_view>({"C2E", "C2V", "E2C", "E2V", "V2E", "V2C", "C2E2C", "C2E2CO",
                                     "E2C2E", "E2C2EO", "E2C2V", "C2E2C2E", "C2E2C2E2C", "V2E2V"});

std::string location_of_initial(char initial) {
  if (initial == 'C') return "Cell";
  return initial == 'E' ? "Edge" : "Vertex";
}

}  // namespace

std::optional<std::pair<std::string, std::string>> standard_connectivity(std::string_view name) {
  if (std::ranges::find(kStandard, name) == kStandard.end()) return std::nullopt;
  return std::pair(location_of_initial(name.front()),
                   location_of_initial(name[name.find_last_not_of('O')]));
}

std::vector<std::string> standard_connectivity_names() {
  return {kStandard.begin(), kStandard.end()};
}

const SlotPair* slot_pair(std::string_view neighbors) {
  static constexpr auto kPairs =
      std::to_array<SlotPair>({{"C2E2C", "C2E", "C2E", nullptr},
                               {"V2E2V", "V2E", "V2E", nullptr},
                               {"C2E2C2E2C", "C2E2C2E", "C2E", "C2E2C"}});
  const auto* found = std::ranges::find_if(
      kPairs, [&](const SlotPair& pair) { return pair.neighbors == neighbors; });
  return found == kPairs.end() ? nullptr : found;
}

std::string suggest_connectivity(const Module& module, std::string_view from, std::string_view to) {
  const auto advice = [&](std::string_view name) {
    return fmt::format("{} leads from {} to {}", name, from, to);
  };
  for (const std::string_view name : kStandard) {
    if (const auto ends = standard_connectivity(name); ends->first == from && ends->second == to)
      return advice(name);
  }
  for (const Connectivity& link : module.connectivities) {
    if (module.axes[link.from].name == from && module.axes[link.to].name == to)
      return advice(link.name);
  }
  return {};
}

}  // namespace fencil::elaboration
