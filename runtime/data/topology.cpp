#include "runtime/data/topology.hpp"

#include <algorithm>
#include <cmath>

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/support/hash.hpp"
#include "frontend/support/remedy.hpp"
#include "runtime/data/failures.hpp"
#include "runtime/data/local_lattice.hpp"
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
      tables_(std::make_shared<std::map<std::string, Table>>(std::move(options.tables))),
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

std::shared_ptr<const Topology> Topology::having(const Numbering& wanted) const {
  for (const Location location : kLocations) {
    if (numbering(std::string(name_of(location))).get() == &wanted) return shared_from_this();
  }
  const std::scoped_lock lock(mutex_);
  for (const auto& entry : wider_) {
    if (auto found = entry.second->having(wanted)) return found;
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

const Table* Topology::given_table(const TableRequest& request) const {
  if (const auto given = tables_->find(request.name); given != tables_->end())
    return &given->second;
  if (elaboration::standard_connectivity(request.name) != std::pair(request.from, request.to)) {
    fail_with(remedy(Remedy::GiveTable, {request.name}),
              "there is no table for the connectivity {}", request.name);
  }
  if (!mesh_) fail_with(remedy(Remedy::GiveMesh), "{} needs a mesh", request.name);
  return nullptr;
}

const Table& Topology::table(const TableRequest& request) const {
  const Table* given = given_table(request);
  return given ? *given : mesh_->table(request.name);
}

int64_t Topology::rows(const TableRequest& request) const {
  if (const Table* given = given_table(request)) return given->rows();
  // This throws if the mesh cannot offer the table.
  shape(request);
  return *count(request.from);
}

TableShape Topology::shape(const TableRequest& request) const {
  const Table* given = given_table(request);
  const std::scoped_lock lock(mutex_);
  if (shapes_.contains(request.name)) return shapes_.at(request.name);
  const SlotCounts slots = given ? count_slots(*given) : mesh_->slots(request.name);
  if (slots.width == 0) fail("the table of {} has no slots", request.name);
  int64_t reach = given ? 0 : *count(request.to);
  if (given && !given->entries.empty()) reach = std::ranges::max(given->entries) + int64_t{1};
  return shapes_[request.name] = {slots.width, is_decomposed() ? 0 : slots.first_gap, reach};
}

const std::string& Topology::slot_disagreement(const std::string& neighbors) const {
  const std::scoped_lock lock(pairs_mutex_);
  if (disagreements_.contains(neighbors)) return disagreements_.at(neighbors);
  const elaboration::SlotPair& pair = *elaboration::slot_pair(neighbors);
  const auto is_given = [&](const char* name) { return name && tables_->contains(name); };
  if (mesh_ && mesh_->parts().disagreements.contains(neighbors) &&
      std::ranges::none_of(std::array{pair.neighbors, pair.edges, pair.sides, pair.via}, is_given))
    return mesh_->parts().disagreements.at(neighbors);
  const auto of = [&](const char* name) { return name ? &table(standard_request(name)) : nullptr; };
  // A host's tables may hold anything in the rows of its halo.
  const auto host = hosts_.find(standard_request(neighbors).from);
  const auto is_own = [&](int64_t row) {
    if (host == hosts_.end() || !ranks()) return true;
    const std::vector<int32_t>& owners = host->second->owner_at;
    return row < std::ssize(owners) && owners[row] == ranks()->rank();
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
std::optional<TableRequest> Topology::leader_of(const TableRequest& request) const {
  const elaboration::SlotPair* pair = elaboration::slot_pair(request.name);
  if (!pair || lattice_->is_hosts() ||
      elaboration::standard_connectivity(request.name) != std::pair(request.from, request.to))
    return std::nullopt;
  try {
    if (!slot_disagreement(request.name).empty()) return std::nullopt;
    return standard_request(pair->edges);
  } catch (const Error&) {
    // The mesh may know its neighbors and not its edges.
    return std::nullopt;
  }
}

/// Returns a table that has been compared with the lattice, if there is one. Its entries are
/// storage positions, but on a sliced mesh they are still places.
LatticeTable Topology::placed(const TableRequest& request, bool with_leader) const {
  const std::optional<Location> from = location_named(request.from);
  const std::optional<Location> to = location_named(request.to);
  const auto has_points = [&](const std::string& name) {
    return lattice_->lookup.colors.contains(name);
  };
  const bool is_on_lattice = lattice_ && has_points(request.from) && has_points(request.to);
  const std::optional<TableRequest> led =
      is_on_lattice && with_leader ? leader_of(request) : std::nullopt;
  const std::optional<LatticeTable> leader =
      led ? std::optional(placed(*led, false)) : std::nullopt;
  if (slices_) {
    const Table* given = given_table(request);
    if (given) {
      check_table_fits(request, *given, count(request.from).value_or(given->rows()),
                       count(request.to).value_or(kMostElements));
    }
    Table held = given ? slices_->rows(*given, from, to) : slices_->rows(request.name);
    if (!is_on_lattice) return {.table = std::move(held)};
    return slices_->check(request.name, *from, *to, std::move(held), leader ? &*leader : nullptr);
  }
  const Table& entries = table(request);
  if (is_on_lattice)
    return check_table(*lattice_, request.name, *from, *to, entries, leader ? &*leader : nullptr);
  const auto order_of = [&](const std::string& location) {
    return is_decomposed() ? order_of_host(location).get() : positions(location);
  };
  return {.table = in_storage_order(entries, order_of(request.from), order_of(request.to))};
}

const BoundTable& Topology::bound(const TableRequest& request) const {
  const std::scoped_lock lock(mutex_);
  const std::array key = {request.name, request.from, request.to};
  if (!bound_.contains(key)) bound_.emplace(key, bind(request));
  return bound_.at(key);
}

BoundTable Topology::bind(const TableRequest& request) const {
  const int width = shape(request).width;
  SlicedTable made;
  if (is_decomposed()) {
    const auto local = [&](const std::string& location) {
      return hosts_.contains(location) ? &hosts_.at(location)->numbering : nullptr;
    };
    check_local_table(request, table(request), local(request.from), local(request.to));
    if (ranks()) {
      made.cut = find_cut_entries(table(request), *hosts_.at(request.from), *hosts_.at(request.to),
                                  order_of_host(request.from).get(), *ranks());
    }
  }
  if (slices_) ranks()->agree("tables", std::hash<std::string>()(request.name));
  made.table = placed(request, true);
  if (slices_) {
    made = slices_->localize(std::move(made.table), location_named(request.from),
                             location_named(request.to));
  }
  LatticeTable& checked = made.table;
  return {as_field(DType::Int32, checked.table.entries, width),
          as_field(DType::Int32, checked.ordered.entries, width),
          as_field(DType::UInt8, checked.lattice_slot, width),
          as_field(DType::UInt8, checked.file_slot, width),
          std::move(checked.lookup),
          std::move(checked.regular),
          std::move(made.cut),
          made.rings};
}

}  // namespace fencil
