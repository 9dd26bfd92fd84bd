#include "runtime/data/mesh_division.hpp"

#include <cstring>

#include "runtime/mesh/partition.hpp"
#include "scheduler/ranks/compact_blocks.hpp"

namespace fencil {

MeshDivision::MeshDivision(std::shared_ptr<const Atlas> atlas, int ranks)
    : atlas_(std::move(atlas)), ranks_(ranks) {
  const AtlasLayout& layout = atlas_->layout();
  if (layout.lattice) {
    std::vector<FilledRow> rows;
    rows.reserve(layout.filled.size());
    for (const auto& [count, first, stop] : layout.filled) rows.push_back({count, {first, stop}});
    blocks_ =
        make_compact_scheduler(std::move(rows))
            ->cut({2, {0, 0}, {layout.lattice->rows, layout.lattice->pitch}}, {{0, 1}}, ranks);
    return;
  }
  for (const Location location : kLocations) {
    const std::vector<int32_t>& starts = layout.starts[location];
    for (int64_t rank = 0; rank <= ranks; ++rank)
      cuts_[location].push_back(starts[(std::ssize(starts) - 1) * rank / ranks]);
  }
}

Runs MeshDivision::places_of(Location location, int rank) const {
  const AtlasLayout& layout = atlas_->layout();
  if (!layout.lattice) return runs_of(cuts_[location][rank], cuts_[location][rank + 1]);
  const int64_t colors = layout.lattice->colors(location);
  const int64_t pitch = layout.lattice->pitch;
  const Box& own = block(rank);
  Runs places;
  for (int64_t line = own.start[0] * colors; line < own.stop[0] * colors; ++line)
    append(places, {line * pitch + own.start[1], line * pitch + own.stop[1]});
  if (rank == ranks_ - 1)
    append(places, {layout.lattice->rows * colors * pitch, layout.places[location]});
  return places;
}

int MeshDivision::owner(Location location, int64_t place) const {
  const std::optional<Lattice>& lattice = atlas_->layout().lattice;
  if (!lattice) {
    const std::vector<int64_t>& cuts = cuts_[location];
    return static_cast<int>(std::ranges::upper_bound(cuts, place) - cuts.begin()) - 1;
  }
  const auto [row, column] = lattice->point_of(location, place);
  return row == lattice->rows ? ranks_ - 1 : rank_at(blocks_, row, column);
}

std::shared_ptr<const Atlas> atlas_in_parts(const Mesh& mesh, std::string lattice_failure,
                                            Communicator& ranks) {
  std::vector<int32_t> parts(mesh.count(Location::Cell));
  if (ranks.rank() == 0) parts = partition_cells(mesh, ranks.size());
  const std::string bytes = ranks.broadcast(
      0, {reinterpret_cast<const char*>(parts.data()), parts.size() * sizeof(int32_t)});
  std::memcpy(parts.data(), bytes.data(), bytes.size());
  return atlas_of(mesh, parts, ranks.size(), std::move(lattice_failure));
}

}  // namespace fencil
