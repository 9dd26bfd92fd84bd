#include "runtime/data/mesh_slices.hpp"

#include <cstring>
#include <numeric>
#include <utility>

#include "runtime/mesh/partition.hpp"

namespace fencil {
namespace {

/// How many rings of cells around a slice are moved to the end of the storage order. Ghosts beyond
/// these rings still work, but take more pages.
constexpr int kRings = 4;
/// Colorized kernels find ghosts at constant offsets, so rows this near to a slice stay in place.
constexpr int64_t kNearRows = 8;

constexpr size_t at(Location location) { return static_cast<size_t>(location); }

/// Slice r of a location reaches from position cuts[r] up to cuts[r + 1].
using Cuts = std::array<std::vector<int64_t>, 3>;

/// Returns the part of each edge or vertex, which is that of its first cell. If `cells` is null, an
/// element goes with the cell that is as far along in the numbering.
std::vector<int32_t> parts_through(const Table* cells, int64_t count,
                                   const std::vector<int32_t>& of_cells) {
  std::vector<int32_t> parts(count);
  for (int64_t n = 0; n < count; ++n) {
    if (!cells) {
      parts[n] = of_cells[n * std::ssize(of_cells) / count];
      continue;
    }
    const std::span<const int32_t> row = cells->row(n);
    const auto cell = std::ranges::find_if(row, [](int32_t entry) { return entry >= 0; });
    parts[n] = cell == row.end() ? 0 : of_cells[*cell];
  }
  return parts;
}

Cuts order_by_parts(const Mesh& mesh, Communicator& ranks, std::array<Numbering, 3>& numberings) {
  std::vector<int32_t> cells(mesh.count(Location::Cell));
  if (ranks.rank() == 0) cells = partition_cells(mesh, ranks.size());
  const std::string bytes = ranks.broadcast(
      0, {reinterpret_cast<const char*>(cells.data()), cells.size() * sizeof(int32_t)});
  std::memcpy(cells.data(), bytes.data(), bytes.size());
  const std::array parts = {
      cells, parts_through(mesh.implied_table("E2C"), mesh.count(Location::Edge), cells),
      parts_through(mesh.implied_table("V2C"), mesh.count(Location::Vertex), cells)};
  Cuts cuts;
  for (size_t l = 0; l < parts.size(); ++l) {
    cuts[l].resize(ranks.size() + 1);
    for (const int32_t part : parts[l]) ++cuts[l][part + 1];
    std::partial_sum(cuts[l].begin(), cuts[l].end(), cuts[l].begin());
    std::vector<int64_t> next = cuts[l];
    numberings[l] = {parts[l], parts[l]};
    for (int32_t n = 0; n < std::ssize(parts[l]); ++n) {
      numberings[l].position[n] = static_cast<int32_t>(next[parts[l][n]]++);
      numberings[l].number[numberings[l].position[n]] = n;
    }
  }
  return cuts;
}

Owners owners_of(const Numbering& numbering, const std::vector<int64_t>& cuts, int own) {
  Owners owners{std::vector<int32_t>(numbering.count()), {}, {cuts[own], cuts[own + 1]}};
  for (int32_t rank = 0; rank + 1 < std::ssize(cuts); ++rank) {
    for (int64_t position = cuts[rank]; position < cuts[rank + 1]; ++position) {
      if (numbering.number[position] >= 0) owners.rank[numbering.number[position]] = rank;
    }
  }
  for (int64_t n = 0; n < numbering.count(); ++n) {
    if (owners.rank[n] == own) append(owners.numbers, {n, n + 1});
  }
  return owners;
}

/// Returns, for each location, this rank's elements and then those around them, ring by ring.
std::array<std::vector<int32_t>, 3> with_rings(const Mesh& mesh, const MeshSlices& slices) {
  std::array<std::vector<int32_t>, 3> found;
  std::array<std::vector<bool>, 3> seen;
  const auto add = [&](Location location, int32_t n) {
    if (n < 0 || seen[at(location)][n]) return;
    seen[at(location)][n] = true;
    found[at(location)].push_back(n);
  };
  for (const Location location : kLocations) {
    seen[at(location)].resize(mesh.count(location));
    for (const Run& run : slices.owners[at(location)].numbers) {
      for (int64_t n = run.start; n < run.stop; ++n) add(location, static_cast<int32_t>(n));
    }
  }
  std::map<std::string, size_t> done;
  const auto follow = [&](const std::string& name, Location from, Location to) {
    const Table* table = mesh.implied_table(name);
    if (!table) return;
    for (size_t& n = done[name]; n < found[at(from)].size(); ++n) {
      for (const int32_t neighbor : table->row(found[at(from)][n])) add(to, neighbor);
    }
  };
  for (int ring = 0; ring <= kRings; ++ring) {
    if (ring > 0) follow("V2C", Location::Vertex, Location::Cell);
    follow("C2E", Location::Cell, Location::Edge);
    follow("E2V", Location::Edge, Location::Vertex);
  }
  return found;
}

void move_to_end(Numbering& numbering, const std::vector<int32_t>& elements, Run stay,
                 Communicator& ranks) {
  for (const int32_t n : elements) {
    int32_t& position = numbering.position[n];
    if ((stay.start <= position && position < stay.stop) || numbering.storage_size() == INT32_MAX)
      continue;
    numbering.number[position] = -1;
    position = static_cast<int32_t>(numbering.storage_size());
    numbering.number.push_back(n);
  }
  int64_t longest = 0;
  for (const std::string& size : ranks.all_gather(std::to_string(numbering.storage_size())))
    longest = std::max<int64_t>(longest, std::stoll(size));
  numbering.number.resize(longest, -1);
}

/// Where the lattice's rows are cut so that each of `ranks` has about as many elements.
std::vector<int64_t> cut_rows(const Lattice& lattice, int ranks) {
  std::vector<int64_t> before(lattice.rows + 1);
  for (const Location location : kLocations) {
    const int64_t length = lattice.colors(location) * lattice.pitch;
    for (int64_t row = 0; row < lattice.rows; ++row) {
      const auto first = lattice.numbering(location).number.begin() + row * length;
      before[row + 1] += length - std::count(first, first + length, -1);
    }
  }
  std::partial_sum(before.begin(), before.end(), before.begin());
  std::vector<int64_t> cuts(ranks + 1, lattice.rows);
  for (int rank = 0; rank < ranks; ++rank)
    cuts[rank] = std::ranges::lower_bound(before, before.back() * rank / ranks) - before.begin();
  return cuts;
}

}  // namespace

MeshSlices slice_mesh(const Mesh& mesh, const Lattice* lattice, Communicator& ranks) {
  MeshSlices slices;
  Cuts cuts;
  if (lattice) {
    const std::vector<int64_t> rows = cut_rows(*lattice, ranks.size());
    slices.rows = {rows[ranks.rank()], rows[ranks.rank() + 1]};
    slices.numberings = lattice->numberings;
    for (const Location location : kLocations) {
      for (const int64_t row : rows)
        cuts[at(location)].push_back(row * lattice->colors(location) * lattice->pitch);
      // The poles follow the last row.
      cuts[at(location)].back() = lattice->numbering(location).storage_size();
    }
  } else {
    cuts = order_by_parts(mesh, ranks, slices.numberings);
  }
  for (size_t l = 0; l < cuts.size(); ++l)
    slices.owners[l] = owners_of(slices.numberings[l], cuts[l], ranks.rank());

  const auto near = with_rings(mesh, slices);
  for (const Location location : kLocations) {
    const int64_t margin = lattice ? kNearRows * lattice->colors(location) * lattice->pitch : 0;
    const Run own = slices.owners[at(location)].positions;
    move_to_end(slices.numberings[at(location)], near[at(location)],
                {own.start - margin, own.stop + margin}, ranks);
  }
  return slices;
}

void move_ghosts(LatticeTable& table, const Lattice& lattice, const MeshSlices& slices,
                 Location from, Location to) {
  const Numbering& sources = slices.numberings[at(from)];
  const int width = table.table.width;
  const auto move_rows = [&]<typename T>(std::vector<T>& entries, int length, T blank) {
    if (entries.empty()) return;
    entries.resize(sources.storage_size() * length, blank);
    for (int64_t p = lattice.numbering(from).storage_size(); p < sources.storage_size(); ++p) {
      if (sources.number[p] < 0) continue;
      const int64_t old = lattice.numbering(from).position[sources.number[p]];
      std::swap_ranges(&entries[p * length], &entries[p * length] + length, &entries[old * length]);
    }
  };
  move_rows(table.table.entries, width, Table::kMissing);
  move_rows(table.ordered.entries, width, Table::kMissing);
  move_rows(table.lattice_slot, width, uint8_t{0});
  move_rows(table.file_slot, width, uint8_t{0});
  move_rows(table.regular, 1, uint8_t{0});
  if (!table.regular.empty())
    std::fill(table.regular.begin() + lattice.numbering(from).storage_size(), table.regular.end(),
              0);

  for (std::vector<int32_t>* entries : {&table.table.entries, &table.ordered.entries}) {
    for (size_t n = 0; n < entries->size(); ++n) {
      int32_t& entry = (*entries)[n];
      if (entry < 0) continue;
      const int32_t moved = slices.numberings[at(to)].position[lattice.numbering(to).number[entry]];
      if (std::exchange(entry, moved) != moved && !table.regular.empty())
        table.regular[n / width] = 0;
    }
  }
}

}  // namespace fencil
