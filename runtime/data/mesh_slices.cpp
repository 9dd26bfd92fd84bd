#include "runtime/data/mesh_slices.hpp"

#include "frontend/support/error.hpp"
#include "runtime/data/memory.hpp"
#include "runtime/io/memory_limit.hpp"
#include "runtime/mesh/lattice/stacking.hpp"

namespace fencil {
namespace {

/// Asking an atlas for this many elements at a time bounds the memory that it takes.
constexpr size_t kBatch = 1 << 15;
/// About what a rank keeps for each element that it holds, before any table.
constexpr double kBytesPerElement = 20;

template <typename Visit>
void in_batches(const Runs& places, const Visit& visit) {
  std::vector<int32_t> batch;
  for (const Run& run : places) {
    for (int64_t place = run.start; place < run.stop; ++place) {
      batch.push_back(static_cast<int32_t>(place));
      if (batch.size() == kBatch) visit(std::exchange(batch, {}));
    }
  }
  if (!batch.empty()) visit(batch);
}

/// Returns the results of `ask` for the batches of `entries`, end to end.
template <typename Ask>
std::vector<int32_t> in_batches(std::span<const int32_t> entries, int64_t width, const Ask& ask) {
  std::vector<int32_t> all;
  all.reserve(entries.size() * width);
  for (size_t first = 0; first < entries.size(); first += kBatch) {
    const std::vector<int32_t> part =
        ask(entries.subspan(first, std::min(kBatch, entries.size() - first)));
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

}  // namespace

MeshSlices::MeshSlices(std::shared_ptr<const MeshDivision> division, int rings, bool colorize,
                       Communicator& ranks)
    : division_(std::move(division)),
      ranks_(ranks),
      rings_(std::min(rings, kWhole)),
      has_lattice_(colorize && atlas().layout().lattice) {
  const Rings found = find_rings();
  if (has_lattice_) choose_window();
  bool lacks_any = false;
  for (const Location location : kLocations) {
    store(location, found);
    find_owners(location);
    const Numbering& stored = numbering(location);
    lacks_any |= stored.storage_size() - std::ranges::count(stored.number, -1) < stored.count();
  }
  if (!ranks.any("mesh", lacks_any)) rings_ = kWhole;
}

MeshSlices::Rings MeshSlices::find_rings() const {
  Rings rings(1);
  double elements = 0;
  for (const Location location : kLocations) {
    rings[0][location] = division_->places_of(location, ranks_.rank());
    elements += static_cast<double>(rings_ == kWhole ? atlas().layout().places[location]
                                                     : count(rings[0][location]));
  }
  require_memory(kBytesPerElement * elements, "this rank's part of the mesh");
  PerLocation<Runs> seen = rings[0];
  if (rings_ == kWhole) {
    rings.emplace_back();
    for (const Location location : kLocations)
      rings[1][location] = subtract(runs_of(0, atlas().layout().places[location]), seen[location]);
    return rings;
  }
  while (std::ssize(rings) <= rings_) {
    PerLocation<std::vector<int64_t>> reached;
    for (const BaseTable table : kBaseTables) {
      if (!atlas().has(table)) continue;
      const BaseConnectivity& link = connectivity_of(table);
      const Runs& known = seen[link.target];
      in_batches(rings.back()[link.source], [&](const std::vector<int32_t>& places) {
        const Table rows = atlas().rows(link.name, places);
        for (int slot = 0; slot < rows.width; ++slot) {
          // Most neighbors lie in the run of the one before.
          Run last;
          for (size_t n = slot; n < rows.entries.size(); n += rows.width) {
            const int32_t place = rows.entries[n];
            if (place < 0 || (last.start <= place && place < last.stop)) continue;
            const auto run = std::ranges::upper_bound(known, place, {}, &Run::stop);
            run != known.end() && run->start <= place ? void(last = *run)
                                                      : reached[link.target].push_back(place);
          }
        }
      });
    }
    rings.emplace_back();
    for (const Location location : kLocations) {
      rings.back()[location] = runs_of(std::move(reached[location]));
      seen[location] = unite(seen[location], rings.back()[location]);
    }
  }
  return rings;
}

void MeshSlices::choose_window() {
  const Lattice& whole = *atlas().layout().lattice;
  const Box all{2, {0, 0}, {whole.rows, whole.pitch}};
  window_ = rings_ == kWhole ? all : division_->block(ranks_.rank());
  // Two moves lead to the next point.
  const int64_t margin = window_.empty() ? 0 : rings_ / 2 + 1;
  for (int d = 0; d < all.rank; ++d) {
    window_.start[d] = std::max<int64_t>(window_.start[d] - margin, 0);
    window_.stop[d] = std::min(window_.stop[d] + margin, all.stop[d]);
  }
  // Ranks with the same pitch can share their code, so the lattice's sides do not narrow it.
  constexpr int64_t kColumnsPerLine = 8;
  const int64_t columns =
      std::max(window_.extent(1), division_->block(ranks_.rank()).extent(1) + 2 * margin);
  local_ = {.lookup = whole.lookup,
            .custom = whole.custom,
            .rows = window_.extent(0),
            .pitch = std::min(whole.pitch, lattice::padded_pitch(round_up(
                                               std::max<int64_t>(columns, 1), kColumnsPerLine))),
            .patch_rows = {0}};
}

Box MeshSlices::own_points() const {
  Box own = division_->block(ranks_.rank());
  for (int d = 0; d < own.rank; ++d) {
    own.start[d] -= window_.start[d];
    own.stop[d] -= window_.start[d];
  }
  return own;
}

void MeshSlices::store(Location location, const Rings& rings) {
  const int64_t colors = has_lattice_ ? local_.colors(location) : 0;
  std::vector<int32_t> places(local_.rows * colors * local_.pitch, -1);
  std::vector<int32_t> numbers = places;
  std::vector<uint16_t>& ring_at = held_[location].ring;
  ring_at.resize(places.size());
  const int64_t pitch = has_lattice_ ? atlas().layout().lattice->pitch : 1;
  const auto position_in_window = [&](int64_t place) -> int64_t {
    const int64_t line = place / pitch - window_.start[0] * colors;
    const int64_t column = place % pitch - window_.start[1];
    const bool is_inside =
        line >= 0 && line < window_.extent(0) * colors && column >= 0 && column < window_.extent(1);
    return is_inside ? line * local_.pitch + column : -1;
  };
  for (size_t ring = 0; ring < rings.size(); ++ring) {
    in_batches(rings[ring][location], [&](const std::vector<int32_t>& batch) {
      const std::vector<int32_t> found = atlas().numbers(location, batch);
      for (size_t n = 0; n < batch.size(); ++n) {
        if (found[n] < 0) continue;
        int64_t position = position_in_window(batch[n]);
        if (position < 0) {
          position = std::ssize(places);
          places.emplace_back();
          numbers.emplace_back();
          ring_at.emplace_back();
        }
        places[position] = batch[n];
        numbers[position] = found[n];
        ring_at[position] = static_cast<uint16_t>(ring);
      }
    });
  }
  // That gives a field the same strides on all ranks.
  const int64_t size = ranks_.greatest(std::ssize(places));
  if (size > kMostElements) fail("a rank's part of the mesh has more positions than 32 bits count");
  places.resize(size, -1);
  numbers.resize(size, -1);
  places.shrink_to_fit();
  numbers.shrink_to_fit();
  held_[location].places = Numbering::of(std::move(places), atlas().layout().places[location]);
  local_.numberings[static_cast<size_t>(location)] =
      Numbering::of(std::move(numbers), atlas().layout().counts[location]);
  if (const int32_t twice = numbering(location).repeated_number(); twice >= 0)
    fail("the mesh's file of slices is damaged: it has {} {} twice", noun_of(location), twice);
}

void MeshSlices::find_owners(Location location) {
  Held& held = held_[location];
  const Numbering& stored = numbering(location);
  Owners& owners = held.owners;
  std::vector<int64_t> own;
  bool has_met_ghost = false;
  for (int64_t position = 0; position < stored.storage_size(); ++position) {
    if (stored.number[position] < 0) continue;
    if (held.ring[position] > 0) {
      has_met_ghost = !own.empty();
      continue;
    }
    owners.positions = {own.empty() ? position : owners.positions.start, position + 1};
    owners.encloses_ghosts = has_met_ghost;
    own.push_back(stored.number[position]);
  }
  owners.numbers = runs_of(std::move(own));
  owners.rank_of = [this, location](int64_t number) {
    const int32_t position = numbering(location).position[number];
    return division_->owner(location, position >= 0
                                          ? held_[location].places.number[position]
                                          : atlas().places(location, numbers_from(number, 1))[0]);
  };
}

Table MeshSlices::rows(const std::string& connectivity) const {
  const int width = atlas().rows(connectivity, {}).width;
  return {width, in_batches(held_[ends_of(connectivity)[0]].places.number, width, [&](auto places) {
            return atlas().rows(connectivity, places).entries;
          })};
}

Table MeshSlices::with_places(Table table, std::optional<Location> to) const {
  if (to) {
    table.entries =
        in_batches(table.entries, 1, [&](auto numbers) { return atlas().places(*to, numbers); });
  }
  return table;
}

std::vector<int64_t> MeshSlices::pooled(std::vector<int64_t> words) const {
  std::string all;
  for (const std::string& part : ranks_.all_gather(
           {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(int64_t)}))
    all += part;
  words.resize(all.size() / sizeof(int64_t));
  std::ranges::copy(all, reinterpret_cast<char*>(words.data()));
  return words;
}

LatticeTable MeshSlices::check(const std::string& name, Location from, Location to, Table rows,
                               const LatticeTable* leader) const {
  const Held& held = held_[from];
  const auto own_row = [&](int64_t place) {
    const int32_t row = held.places.position[place];
    return row >= 0 && held.ring[row] == 0 ? row : -1;
  };
  return check_rows(*atlas().layout().lattice, name, from, to,
                    {std::move(rows), [&](int64_t row) { return held.places.number[row]; }, own_row,
                     std::bind_front(&MeshSlices::pooled, this)},
                    leader);
}

SlicedTable MeshSlices::localize(LatticeTable table, std::optional<Location> from,
                                 std::optional<Location> to) const {
  SlicedTable made{std::move(table)};
  if (!to) return made;
  const Held& targets = held_[*to];
  std::vector<int32_t>& entries = made.table.table.entries;
  std::vector<uint8_t>& regular = made.table.regular;
  const int width = made.table.table.width;
  const auto in_rows = [&](Location location) {
    return has_lattice_ ? local_.rows * local_.colors(location) * local_.pitch : 0;
  };
  const int64_t near = in_rows(*to);
  if (!regular.empty()) std::fill(regular.begin() + in_rows(*from), regular.end(), 0);
  made.cut.resize(entries.size());
  for (int64_t row = 0, n = 0; n < std::ssize(entries); ++row) {
    for (const int64_t stop = n + width; n < stop; ++n) {
      if (entries[n] < 0) continue;
      const int32_t position = entries[n] = targets.places.position[entries[n]];
      if (position < 0) made.cut[n] = true;
      if (!regular.empty() && (position < 0 || position >= near)) regular[row] = 0;
      const int ring = position < 0 ? rings_ + 1 : targets.ring[position];
      made.rings = std::max(made.rings, ring - (from ? held_[*from].ring[row] : 0));
    }
  }
  for (int32_t& entry : made.table.ordered.entries)
    entry = entry < 0 ? entry : targets.places.position[entry];
  made.rings = static_cast<int>(ranks_.greatest(made.rings));
  return made;
}

}  // namespace fencil
