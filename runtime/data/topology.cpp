#include "runtime/data/topology.hpp"

#include <algorithm>
#include <cmath>

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/support/hash.hpp"
#include "runtime/data/failures.hpp"
#include "runtime/data/local_lattice.hpp"
#include "runtime/mesh/lattice/host_lattice.hpp"
#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {
namespace {

std::optional<Lattice> find_lattice(const Mesh& mesh, const std::optional<LookupTable>& lookup,
                                    std::string& failure) {
  Discovery found = discover_lattice(mesh, lookup ? &*lookup : nullptr);
  if (found.lattice) return std::move(found.lattice);
  if (lookup) fail("the lattice `{}` does not fit {}: {}", lookup->name, mesh.name(), found.reason);
  failure = found.reason;
  return std::nullopt;
}

std::shared_ptr<const Lattice> shared(std::optional<Lattice> lattice) {
  return lattice ? std::make_shared<Lattice>(*std::move(lattice)) : nullptr;
}

/// The fewest rings serve nearly any statement. A large slice can afford more, with which a loop
/// exchanges less often.
int usual_rings(int64_t cells_per_rank) {
  constexpr int kFewest = 16;
  constexpr int kMost = 64;
  return std::clamp(static_cast<int>(std::sqrt(cells_per_rank)) / kFewest, kFewest, kMost);
}

}  // namespace

std::string lacks_lattice(const std::string& failure) {
  return "the mesh has no lattice: " + failure;
}

Topology::Topology(std::shared_ptr<const Mesh> mesh, TopologyOptions options)
    : mesh_(std::move(mesh)),
      refuses_lattice_(!options.colorize && !options.is_for_arrays),
      tables_(std::make_shared<std::map<std::string, Table>>(std::move(options.tables))),
      spread_tables_(std::move(options.spread_tables)),
      distribution_(std::move(options.distribution)) {
  together(ranks(), [&] {
    const bool is_sliced =
        mesh_ && options.slices_mesh && distribution_.wanted(mesh_->count(Location::Cell), 0);
    if (mesh_ && options.colorize && !is_sliced)
      lattice_ = shared(find_lattice(*mesh_, options.lookup, lattice_failure_));
    if (ranks())
      ranks()->agree("mesh, tables and distribution", options.decomposition.empty() ? digest() : 0);
    for (const auto& [name, elements] : options.decomposition)
      hosts_[name] = adopt_location(name, elements, ranks());
    if (is_sliced) slice(options);
    if (is_decomposed() && options.colorize) order_along_lattice(options);
    if (!is_sliced && !lattice_ && options.colorize_in_place)
      lattice_ = shared(find_lattice_in_place());
  });
}

void Topology::order_along_lattice(const TopologyOptions& options) {
  Discovery found =
      discover_local_lattice(*tables_, hosts_, options.lookup ? &*options.lookup : nullptr);
  lattice_ = shared(std::move(found.lattice));
  lattice_failure_ = found.reason;
  for (const Location location : lattice_ ? kLocations : std::span<const Location>()) {
    const std::string name(name_of(location));
    reordered_[name] = in_order(hosts_.at(name), lattice_->numbering(location));
  }
}

std::shared_ptr<const HostLocation> Topology::stored_host(const std::string& location) const {
  if (reordered_.contains(location)) return reordered_.at(location);
  return hosts_.contains(location) ? hosts_.at(location) : nullptr;
}

std::shared_ptr<const Numbering> Topology::order_of_host(const std::string& location) const {
  if (!reordered_.contains(location)) return nullptr;
  return {lattice_, &lattice_->numbering(*location_named(location))};
}

void Topology::slice(const TopologyOptions& options) {
  std::shared_ptr<const Atlas> atlas = options.lookup ? nullptr : mesh_->parts().atlas;
  if (!atlas) {
    std::string failure;
    std::optional<Lattice> found =
        options.colorize ? find_lattice(*mesh_, options.lookup, failure) : std::nullopt;
    atlas = found ? atlas_of(*mesh_, *std::move(found)) : atlas_in_parts(*mesh_, failure, *ranks());
  }
  if (options.colorize) lattice_failure_ = atlas->layout().lattice_failure;
  const int rings = options.rings > 0 ? options.rings
                                      : usual_rings(mesh_->count(Location::Cell) / ranks()->size());
  slices_ = std::make_shared<MeshSlices>(std::make_shared<MeshDivision>(atlas, ranks()->size()),
                                         rings, options.colorize, *ranks());
  lattice_ = {slices_, slices_->lattice()};
}

Topology::Topology(const Topology& narrow, int rings)
    : mesh_(narrow.mesh_),
      lattice_failure_(narrow.lattice_failure_),
      refuses_lattice_(narrow.refuses_lattice_),
      tables_(narrow.tables_),
      spread_tables_(narrow.spread_tables_),
      distribution_(narrow.distribution_),
      slices_(std::make_shared<MeshSlices>(narrow.slices_->division(), rings,
                                           narrow.lattice() != nullptr, *ranks())) {
  lattice_ = {slices_, slices_->lattice()};
}

std::shared_ptr<const Topology> Topology::with_rings(int rings) const {
  if (rings <= slices_->rings()) return shared_from_this();
  // Each topology is made from the next narrower one, so that all programs share a few of them.
  const std::scoped_lock lock(mutex_);
  const int next = rings == MeshSlices::kWhole ? rings : 2 * slices_->rings();
  if (!wider_.contains(next)) {
    std::shared_ptr<const Topology> made;
    together(ranks(), [&] { made.reset(new Topology(*this, next)); });
    wider_[next] = std::move(made);
  }
  return wider_.at(next)->with_rings(rings);
}

std::shared_ptr<const Topology> Topology::having(const Numbering& numbering) const {
  for (const Location location : kLocations) {
    if (this->numbering(std::string(name_of(location))).get() == &numbering)
      return shared_from_this();
  }
  const std::scoped_lock lock(mutex_);
  for (const auto& entry : wider_) {
    if (auto found = entry.second->having(numbering)) return found;
  }
  return nullptr;
}

std::optional<Lattice> Topology::find_lattice_in_place() const {
  std::map<std::string, const Table*> by_name;
  for (const auto& [name, entries] : *tables_) by_name[name] = &entries;
  for (const BaseConnectivity& base : kBaseConnectivities) {
    const Table* entries = mesh_ ? mesh_->implied_table(base.name) : nullptr;
    if (entries && !mesh_->parts().unusable.contains(base.name))
      by_name.try_emplace(base.name, entries);
  }
  std::vector<HostTable> tables;
  std::array<int64_t, 3> counts{};
  const auto count_of = [&](Location location) -> int64_t& {
    return counts[static_cast<size_t>(location)];
  };
  for (const auto& [name, entries] : by_name) {
    const auto ends = elaboration::standard_connectivity(name);
    if (!ends || entries->width == 0) continue;
    const HostTable& added = tables.emplace_back(
        HostTable{entries, *location_named(ends->first), *location_named(ends->second)});
    count_of(added.from) = std::max(count_of(added.from), entries->rows());
    count_of(added.to) =
        std::max(count_of(added.to), shape({name, ends->first, ends->second}).reach);
  }
  std::array<int64_t, 3> own{};
  for (const Location location : kLocations) {
    const auto host = hosts_.find(std::string(name_of(location)));
    if (host == hosts_.end() || count_of(location) == 0) continue;
    if (count_of(location) > host->second->numbering.storage_size()) return std::nullopt;
    count_of(location) = host->second->numbering.storage_size();
    own[static_cast<size_t>(location)] = fencil::count(host->second->positions);
  }
  const auto fits = [&](const HostTable& each) {
    return each.table->rows() == count_of(each.from) && count_of(each.from) > 0 &&
           count_of(each.to) > 0;
  };
  if (!std::ranges::all_of(tables, fits)) return std::nullopt;
  // Most hosts store their halo after their own elements, where it is no part of the rows.
  std::optional<Lattice> found =
      is_decomposed() ? find_host_lattice(tables, counts, own) : std::nullopt;
  return found ? found : find_host_lattice(tables, counts, counts);
}

uint64_t Topology::digest() const {
  auto all = static_cast<uint64_t>(distribution_.when);
  const auto add = [&](const std::vector<int32_t>& entries) {
    all = mix_bytes(all, std::as_bytes(std::span(entries)));
  };
  for (const auto& entry : *tables_) add(entry.second.entries);
  // The source of a mesh with an atlas is compared where it is opened.
  if (mesh_ && mesh_->parts().atlas) return mix(all, mesh_->count(Location::Cell));
  if (mesh_) {
    for (const auto& entry : mesh_->parts().tables) add(entry.second.entries);
  }
  return all;
}

std::optional<int64_t> Topology::count(const std::string& location) const {
  if (hosts_.contains(location)) return hosts_.at(location)->numbering.count();
  const std::optional<Location> known = location_named(location);
  return mesh_ && known ? std::optional(mesh_->count(*known)) : std::nullopt;
}

std::shared_ptr<const Numbering> Topology::numbering(const std::string& location) const {
  if (const auto host = stored_host(location)) return {host, &host->numbering};
  const std::optional<Location> known = location_named(location);
  if (known && slices_) return {slices_, &slices_->numbering(*known)};
  if (!lattice_ || lattice_->is_hosts() || !known) return nullptr;
  return {lattice_, &lattice_->numbering(*known)};
}

const Numbering* Topology::positions(const std::string& location) const {
  if (!lattice_ || !lattice_->is_hosts() || is_decomposed()) return numbering(location).get();
  return lattice_->lookup.colors.contains(location)
             ? &lattice_->numbering(*location_named(location))
             : nullptr;
}

std::shared_ptr<const Owners> Topology::owners(const std::string& location) const {
  if (const auto host = stored_host(location); host && ranks()) return {host, &host->owners};
  const std::optional<Location> known = location_named(location);
  if (!slices_ || !known) return nullptr;
  return {slices_, &slices_->owners(*known)};
}

std::vector<std::string> Topology::decomposed_locations() const {
  std::vector<std::string> names;
  names.reserve(hosts_.size());
  for (const auto& entry : hosts_) names.push_back(entry.first);
  return names;
}

}  // namespace fencil
