#include "runtime/data/topology.hpp"

#include <algorithm>

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/support/hash.hpp"
#include "frontend/support/remedy.hpp"
#include "runtime/data/failures.hpp"
#include "runtime/data/slot_pairs.hpp"
#include "runtime/mesh/lattice/host_lattice.hpp"
#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {
namespace {

/// Stores a table slot by slot, so that consecutive elements are one vector load.
template <typename T>
Field as_field(DType dtype, const std::vector<T>& entries, int width) {
  if (entries.empty() && dtype != DType::Int32) return {};
  const int64_t rows = width == 0 ? 0 : std::ssize(entries) / width;
  Field field = Field::allocate(dtype, {{{}, 0, rows}, {{}, 0, width}}, {1, 0});
  for (int slot = 0; slot < width; ++slot) {
    T* column = reinterpret_cast<T*>(field.data + slot * field.dimensions[1].stride);
    for (int64_t row = 0; row < rows; ++row) column[row] = entries[row * width + slot];
  }
  return field;
}

Table in_storage_order(const Table& table, const Numbering* from, const Numbering* to) {
  Table stored{table.width,
               std::vector<int32_t>((from ? from->storage_size() : table.rows()) * table.width,
                                    Table::kMissing)};
  for (int64_t element = 0; element < table.rows(); ++element) {
    std::ranges::transform(
        table.row(element), stored.row(from ? from->position[element] : element).begin(),
        [&](int32_t neighbor) { return to && neighbor >= 0 ? to->position[neighbor] : neighbor; });
  }
  return stored;
}

void check_local_table(const TableRequest& request, const Table& table, const Numbering* from,
                       const Numbering* to) {
  if (!from || !to) {
    fail("the mesh is decomposed, but {} has no owners\nnote: {} needs them for both of its ends",
         from ? request.to : request.from, request.name);
  }
  check_table_fits(request, table, from->storage_size(), to->storage_size(), true);
}

TableRequest standard_request(const std::string& name) {
  const auto [from, to] = *elaboration::standard_connectivity(name);
  return {name, from, to};
}

std::shared_ptr<const Lattice> find_lattice(const Mesh& mesh,
                                            const std::optional<LookupTable>& lookup,
                                            std::string& failure) {
  Discovery found = discover_lattice(mesh, lookup ? &*lookup : nullptr);
  if (found.lattice) return std::make_shared<Lattice>(std::move(*found.lattice));
  if (lookup) fail("the lattice `{}` does not fit {}: {}", lookup->name, mesh.name(), found.reason);
  failure = found.reason;
  return nullptr;
}

}  // namespace

std::string lacks_lattice(const std::string& failure) {
  return "the mesh has no lattice: " + failure;
}

void check_table_fits(const TableRequest& request, const Table& table, int64_t sources,
                      int64_t targets, bool is_local) {
  const auto size = [&](const std::string& location, int64_t count) {
    return is_local ? fmt::format("this rank has {} elements of {}", count, location)
                    : fmt::format("{} has {} elements", location, count);
  };
  if (table.rows() != sources)
    fail("the table of {} has {} rows, but {}", request.name, table.rows(),
         size(request.from, sources));
  const auto largest = std::ranges::max_element(table.entries);
  if (largest == table.entries.end() || *largest < targets) return;
  fail("row {} of the table of {} names element {}, but {}",
       (largest - table.entries.begin()) / table.width, request.name, *largest,
       size(request.to, targets));
}

Topology::Topology(std::shared_ptr<const Mesh> mesh, TopologyOptions options)
    : mesh_(std::move(mesh)),
      refuses_lattice_(!options.colorize && !options.is_for_arrays),
      tables_(std::move(options.tables)),
      distribution_(std::move(options.distribution)) {
  together(ranks(), [&] {
    if (mesh_ && options.colorize)
      lattice_ = find_lattice(*mesh_, options.lookup, lattice_failure_);
    if (options.colorize_in_place) {
      if (std::optional<Lattice> found = find_lattice_in_place())
        lattice_ = std::make_shared<Lattice>(std::move(*found));
    }
    if (ranks())
      ranks()->agree("mesh, tables and distribution", options.decomposition.empty() ? digest() : 0);
    for (const auto& [name, elements] : options.decomposition)
      hosts_[name] = std::make_shared<HostLocation>(adopt_location(name, elements, ranks()));
    if (mesh_ && options.slices_mesh && distribution_.wanted(mesh_->count(Location::Cell), 0))
      slices_ = std::make_shared<MeshSlices>(slice_mesh(*mesh_, lattice(), *ranks()));
  });
}

std::optional<Lattice> Topology::find_lattice_in_place() const {
  std::map<std::string, const Table*> by_name;
  for (const auto& [name, entries] : tables_) by_name[name] = &entries;
  if (mesh_) {
    for (const auto& [name, entries] : mesh_->parts().tables) {
      if (!mesh_->parts().unusable.contains(name)) by_name.try_emplace(name, &entries);
    }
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
  const auto fits = [&](const HostTable& each) {
    return each.table->rows() == count_of(each.from) && count_of(each.from) > 0 &&
           count_of(each.to) > 0;
  };
  return std::ranges::all_of(tables, fits) ? find_host_lattice(tables, counts) : std::nullopt;
}

uint64_t Topology::digest() const {
  auto all = static_cast<uint64_t>(distribution_.when);
  const auto add = [&](const std::vector<int32_t>& entries) {
    all = mix_bytes(all, std::as_bytes(std::span(entries)));
  };
  for (const auto& entry : tables_) add(entry.second.entries);
  if (mesh_) {
    for (const auto& entry : mesh_->parts().tables) add(entry.second.entries);
  }
  if (lattice_) {
    for (const Numbering& numbering : lattice_->numberings) add(numbering.position);
  }
  return all;
}

std::optional<int64_t> Topology::count(const std::string& location) const {
  if (hosts_.contains(location)) return hosts_.at(location)->numbering.count();
  const std::optional<Location> known = location_named(location);
  return mesh_ && known ? std::optional(mesh_->count(*known)) : std::nullopt;
}

std::shared_ptr<const Numbering> Topology::numbering(const std::string& location) const {
  if (hosts_.contains(location)) return {hosts_.at(location), &hosts_.at(location)->numbering};
  const std::optional<Location> known = location_named(location);
  if (known && slices_) return {slices_, &slices_->numberings[static_cast<size_t>(*known)]};
  if (!lattice_ || lattice_->is_hosts() || !known) return nullptr;
  return {lattice_, &lattice_->numbering(*known)};
}

const Numbering* Topology::positions(const std::string& location) const {
  if (!lattice_ || !lattice_->is_hosts()) return numbering(location).get();
  return lattice_->lookup.colors.contains(location)
             ? &lattice_->numbering(*location_named(location))
             : nullptr;
}

std::shared_ptr<const Owners> Topology::owners(const std::string& location) const {
  if (ranks() && hosts_.contains(location))
    return {hosts_.at(location), &hosts_.at(location)->owners};
  const std::optional<Location> known = location_named(location);
  if (!slices_ || !known) return nullptr;
  return {slices_, &slices_->owners[static_cast<size_t>(*known)]};
}

std::vector<std::string> Topology::decomposed_locations() const {
  std::vector<std::string> names;
  names.reserve(hosts_.size());
  for (const auto& entry : hosts_) names.push_back(entry.first);
  return names;
}

const Table& Topology::table(const TableRequest& request) const {
  if (const auto given = tables_.find(request.name); given != tables_.end()) return given->second;
  if (elaboration::standard_connectivity(request.name) != std::pair(request.from, request.to)) {
    fail_with(remedy(Remedy::GiveTable, {request.name}),
              "there is no table for the connectivity {}", request.name);
  }
  if (!mesh_) fail_with(remedy(Remedy::GiveMesh), "{} needs a mesh", request.name);
  return mesh_->table(request.name);
}

TableShape Topology::shape(const TableRequest& request) const {
  const Table& entries = table(request);
  if (entries.width == 0) fail("the table of {} has no slots", request.name);
  const std::scoped_lock lock(mutex_);
  const auto [known, is_new] = shapes_.try_emplace(&entries);
  if (is_new) {
    int first_gap = is_decomposed() ? 0 : entries.width;
    int32_t largest = -1;
    for (int64_t n = 0; n < std::ssize(entries.entries); ++n) {
      if (entries.entries[n] < 0) first_gap = std::min<int>(first_gap, n % entries.width);
      largest = std::max(largest, entries.entries[n]);
    }
    known->second = {entries.width, first_gap, largest + int64_t{1}};
  }
  return known->second;
}

const std::string& Topology::slot_disagreement(const std::string& neighbors) const {
  const std::scoped_lock lock(pairs_mutex_);
  if (disagreements_.contains(neighbors)) return disagreements_.at(neighbors);
  const elaboration::SlotPair& pair = *elaboration::slot_pair(neighbors);
  const auto of = [&](const char* name) { return name ? &table(standard_request(name)) : nullptr; };
  // A host's tables may hold anything in the rows of its halo.
  const auto host = hosts_.find(standard_request(neighbors).from);
  const auto is_own = [&](int64_t row) {
    if (host == hosts_.end() || !ranks()) return true;
    const std::vector<int32_t>& numbers = host->second->numbering.number;
    return row < std::ssize(numbers) && host->second->owners.rank[numbers[row]] == ranks()->rank();
  };
  return disagreements_[neighbors] = first_disagreement(
             pair, {of(pair.neighbors), of(pair.edges), of(pair.sides), of(pair.via)}, is_own);
}

void Topology::require_same_slots(const std::string& neighbors) const {
  const std::string& found = slot_disagreement(neighbors);
  if (found.empty()) return;
  fail_with(
      remedy(Remedy::ReplaceTable, {neighbors}),
      "the slots of {} and {} do not correspond on this mesh\nnote: {}\nnote: fold one of the "
      "lists first, or pair their slots by number with `map_list`",
      neighbors, elaboration::slot_pair(neighbors)->edges, found);
}

/// Returns the table of edges whose lattice order a table of neighbors is to share, if there is
/// one.
std::optional<LatticeTable> Topology::leader_of(const TableRequest& request) const {
  const elaboration::SlotPair* pair = elaboration::slot_pair(request.name);
  if (!pair || lattice_->is_hosts() ||
      elaboration::standard_connectivity(request.name) != std::pair(request.from, request.to))
    return std::nullopt;
  try {
    if (!slot_disagreement(request.name).empty()) return std::nullopt;
    return check_table(*lattice_, pair->edges, *location_named(request.from), Location::Edge,
                       table(standard_request(pair->edges)));
  } catch (const Error&) {
    // The mesh may know its neighbors and not its edges.
    return std::nullopt;
  }
}

const BoundTable& Topology::bound(const TableRequest& request) const {
  const std::scoped_lock lock(mutex_);
  const std::array key = {request.name, request.from, request.to};
  if (!bound_.contains(key)) bound_.emplace(key, bind(request));
  return bound_.at(key);
}

BoundTable Topology::bind(const TableRequest& request) const {
  const Table& entries = table(request);
  const Numbering* from = positions(request.from);
  const Numbering* to = positions(request.to);
  LatticeTable checked;
  std::vector<bool> cut;
  if (is_decomposed()) {
    check_local_table(request, entries, from, to);
    checked.table = entries;
    if (ranks())
      cut = find_cut_entries(entries, *hosts_.at(request.from), *hosts_.at(request.to), *ranks());
  } else if (lattice_ && from && to) {
    const std::array ends = {*location_named(request.from), *location_named(request.to)};
    const std::optional<LatticeTable> leader = leader_of(request);
    checked = check_table(*lattice_, request.name, ends[0], ends[1], entries,
                          leader ? &*leader : nullptr);
    if (slices_) move_ghosts(checked, *lattice_, *slices_, ends[0], ends[1]);
  } else {
    checked.table = in_storage_order(entries, from, to);
  }
  return {as_field(DType::Int32, checked.table.entries, entries.width),
          as_field(DType::Int32, checked.ordered.entries, entries.width),
          as_field(DType::UInt8, checked.lattice_slot, entries.width),
          as_field(DType::UInt8, checked.file_slot, entries.width),
          std::move(checked.lookup),
          std::move(checked.regular),
          std::move(cut)};
}

}  // namespace fencil
