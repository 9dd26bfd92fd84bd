#include "runtime/data/local_lattice.hpp"

#include "frontend/support/error.hpp"
#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {
namespace {

/// The host's positions of the elements that make the rank's own mesh, in their order there.
using Members = PerLocation<std::vector<int32_t>>;

/// Returns the tables of the rank's own cells, with the elements numbered as they are met. The rows
/// of a host's halo may hold anything, so they are used only for the ends of those cells' edges.
MeshParts own_mesh(const std::map<std::string, Table>& tables, const PerLocation<int64_t>& counts,
                   Members& members) {
  MeshParts parts{.name = "this rank's part of the mesh", .format = "tables"};
  PerLocation<std::vector<int32_t>> new_numbers;
  for (const BaseTable base : {BaseTable::C2V, BaseTable::C2E, BaseTable::E2V}) {
    const BaseConnectivity& link = connectivity_of(base);
    if (!tables.contains(link.name)) continue;
    if (tables.at(link.name).rows() != counts[link.source]) fail("{} does not fit", link.name);
    Table& rows = parts.tables[link.name] = rows_of(tables.at(link.name), members[link.source]);
    new_numbers[link.target].resize(counts[link.target], -1);
    for (int32_t& entry : rows.entries) {
      if (entry >= counts[link.target]) fail("{} does not fit", link.name);
      if (entry < 0) continue;
      int32_t& number = new_numbers[link.target][entry];
      if (number < 0) {
        number = static_cast<int32_t>(members[link.target].size());
        members[link.target].push_back(entry);
      }
      entry = number;
    }
  }
  return parts;
}

}  // namespace

Discovery discover_local_lattice(
    const std::map<std::string, Table>& tables,
    const std::map<std::string, std::shared_ptr<const HostLocation>>& locations,
    const LookupTable* custom) {
  PerLocation<int64_t> counts;
  for (const Location location : kLocations) {
    const auto found = locations.find(std::string(name_of(location)));
    if (found == locations.end())
      return {.reason = fmt::format("the host has not decomposed {}", name_of(location))};
    counts[location] = found->second->numbering.storage_size();
  }
  if (!tables.contains("C2E") || (!tables.contains("C2V") && !tables.contains("E2V")))
    return {.reason = "on a decomposed mesh, it takes the table C2E with C2V or E2V"};
  Members members;
  for (const Run& run : locations.at("Cell")->positions)
    std::ranges::copy(numbers_from(run.start, run.size()), back_inserter(members[Location::Cell]));
  if (members[Location::Cell].empty()) return {.reason = "this rank has no cells"};
  Discovery found;
  try {
    found = discover_lattice(Mesh(own_mesh(tables, counts, members)), custom);
  } catch (const Error& error) {
    // Each table still works by itself.
    return {.reason = error.diagnostic().cause};
  }
  for (size_t l = 0; found.lattice && l < kLocations.size(); ++l) {
    Numbering& numbering = found.lattice->numberings[l];
    std::vector<int32_t> order = rows_of({1, members.values[l]}, numbering.number).entries;
    std::vector<bool> is_member(counts.values[l]);
    for (const int32_t member : members.values[l]) is_member[member] = true;
    for (int32_t local = 0; local < counts.values[l]; ++local) {
      if (!is_member[local]) order.push_back(local);
    }
    numbering = Numbering::of(std::move(order), counts.values[l]);
  }
  return found;
}

std::shared_ptr<const HostLocation> in_order(const std::shared_ptr<const HostLocation>& location,
                                             const Numbering& order) {
  auto made = std::make_shared<HostLocation>();
  made->numbering = Numbering::of(rows_of({1, location->numbering.number}, order.number).entries,
                                  location->numbering.count());
  made->owners = location->owners;
  made->owners.positions = {0, order.storage_size()};
  made->owners.rank_of = [location](int64_t number) { return location->owners.rank_of(number); };
  return made;
}

}  // namespace fencil
