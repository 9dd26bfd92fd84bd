// The members of Topology that find a connectivity's table, and bring it into the form that kernels
// read.
#include <algorithm>

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/support/remedy.hpp"
#include "runtime/data/slot_pairs.hpp"
#include "runtime/data/topology.hpp"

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

}  // namespace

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

const SpreadTable* Topology::spread_table(const std::string& name) const {
  return spread_tables_.contains(name) ? spread_tables_.at(name).get() : nullptr;
}

const Table* Topology::given_table(const TableRequest& request) const {
  if (const SpreadTable* spread = spread_table(request.name)) return &spread->whole();
  if (const auto given = tables_->find(request.name); given != tables_->end())
    return &given->second;
  if (elaboration::standard_connectivity(request.name) != std::pair(request.from, request.to)) {
    fail_with(remedy(Remedy::GiveTable, {request.name}),
              "there is no table for the connectivity {}", request.name);
  }
  if (!mesh_) fail_with(remedy(Remedy::GiveMesh), "{} needs a mesh", request.name);
  return nullptr;
}

TableRequest Topology::original_of(const TableRequest& request) const {
  const std::string name =
      request.name.substr(0, request.name.size() - elaboration::kTransposed.size());
  const bool is_given = tables_->contains(name) || spread_table(name);
  return {name, request.to, request.from, name.ends_with(elaboration::kTransposed) && !is_given};
}

const TransposedTable& Topology::transposed(const TableRequest& request, bool by_slice) const {
  const TableRequest original = original_of(request);
  const int64_t targets = count(request.from).value_or(shape(original).reach);
  const SpreadTable* spread = spread_table(original.name);
  const bool is_of_mesh = !spread && !original.is_transposed && !given_table(original);
  const Atlas* atlas = is_of_mesh ? mesh_->parts().atlas.get() : nullptr;
  by_slice = by_slice && (spread || (atlas && distribution_.wanted(*count("Cell"), 0)));
  const std::scoped_lock lock(mutex_);
  const auto made = [&](const Table& rows, std::span<const int32_t> numbers) -> const auto& {
    return transposed_
        .try_emplace({request.name, by_slice}, rows, numbers, targets, by_slice ? ranks() : nullptr)
        .first->second;
  };
  if (const auto known = transposed_.find({request.name, by_slice}); known != transposed_.end())
    return known->second;
  if (!by_slice) return made(table(original), numbers_from(0, rows(original)));
  if (spread)
    return made(spread->stretch(), numbers_from(spread->first_row(), spread->stretch().rows()));
  const auto [from, to] = ends_of(original.name);
  const int64_t all = atlas->layout().places[from];
  const int64_t first = all * ranks()->rank() / ranks()->size();
  std::vector<int32_t> places =
      numbers_from(first, all * (ranks()->rank() + 1) / ranks()->size() - first);
  const std::vector<int32_t> numbers = atlas->numbers(from, places);
  for (size_t n = 0; n < places.size(); ++n) places[n] = numbers[n] < 0 ? -1 : places[n];
  Table rows = atlas->rows(original.name, places);
  rows.entries = atlas->numbers(to, rows.entries);
  return made(rows, numbers);
}

Field Topology::source_slots(const TableRequest& request, LatticeTable& checked) const {
  const Numbering* order = positions(request.from);
  const std::vector<int32_t> elements = order ? order->number : numbers_from(0, rows(request));
  const Table slots = transposed(request, slices_ && order).slots(elements);
  std::vector<uint8_t> entries(slots.entries.size());
  std::ranges::transform(slots.entries, entries.begin(), [](int32_t s) { return std::max(s, 0); });
  if (checked.lookup) {
    const auto pooled = [this](const std::vector<int64_t>& words) {
      return slices_ ? slices_->pooled(words) : words;
    };
    note_source_slots(*lattice(), *location_named(request.from), entries, pooled, checked);
  }
  return as_field(DType::UInt8, entries, slots.width);
}

const Table& Topology::table(const TableRequest& request) const {
  if (request.is_transposed) {
    const std::scoped_lock lock(mutex_);
    if (!whole_transposed_.contains(request))
      whole_transposed_[request] = transposed(request, false).rows(numbers_from(0, rows(request)));
    return whole_transposed_.at(request);
  }
  const Table* given = given_table(request);
  return given ? *given : mesh_->table(request.name);
}

int64_t Topology::rows(const TableRequest& request) const {
  if (request.is_transposed) {
    const Numbering* known = positions(request.from);
    return count(request.from)
        .value_or(known ? known->count()
                        : std::max(request.rows, shape(original_of(request)).reach));
  }
  if (const SpreadTable* spread = spread_table(request.name)) return spread->rows();
  if (const Table* given = given_table(request)) return given->rows();
  // This throws if the mesh cannot offer the table.
  shape(request);
  return *count(request.from);
}

Run Topology::present_rows(const TableRequest& request, int64_t elements) const {
  const auto given = tables_->find(request.name);
  if (given == tables_->end() || request.is_transposed) return {0, elements};
  return {given->second.absent_before, elements - given->second.absent_after};
}

TableShape Topology::shape(const TableRequest& request) const {
  if (request.is_transposed) {
    // A host's halo need not hold all that leads to an element.
    if (is_decomposed()) return {INT32_MAX};
    TableShape shape = transposed(request, true).shape();
    // There may be more elements than the original leads to.
    if (!count(request.from)) shape.first_gap = 0;
    return shape;
  }
  if (const SpreadTable* spread = spread_table(request.name)) return spread->shape();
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
  const auto is_given = [&](const char* name) {
    return name && (tables_->contains(name) || spread_table(name));
  };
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

/// The rows at this rank's positions, with places as their entries.
Table Topology::held_rows(const TableRequest& request) const {
  const std::optional<Location> from = location_named(request.from);
  const std::optional<Location> to = location_named(request.to);
  const int64_t sources = count(request.from).value_or(rows(request));
  const int64_t targets = count(request.to).value_or(kMostElements);
  if (rows(request) != sources || shape(request).reach > targets)
    check_table_fits(request, table(request), sources, targets);
  if (request.is_transposed) {
    return slices_->with_places(
        from ? transposed(request, true).rows(slices_->numbering(*from).number) : table(request),
        to);
  }
  if (const SpreadTable* spread = spread_table(request.name); spread && from)
    return slices_->with_places(spread->rows(slices_->numbering(*from).number), to);
  const Table* given = given_table(request);
  if (!given) return slices_->rows(request.name);
  return slices_->with_places(from ? rows_of(*given, slices_->numbering(*from).number) : *given,
                              to);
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
    Table held = held_rows(request);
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
  TableRequest key = request;
  key.rows = request.is_transposed ? rows(request) : 0;
  if (!bound_.contains(key)) bound_.emplace(key, bind(key));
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
          request.is_transposed ? source_slots(request, checked) : Field(),
          std::move(checked.lookup),
          std::move(checked.regular),
          std::move(made.cut),
          made.rings};
}

}  // namespace fencil
