// A mesh that can be read piece by piece, so that a rank need not hold all of it.
//
// Each element has a *place*. On a lattice that is its position in the storage of the whole mesh,
// and otherwise its turn in an order in which each of many small parts is contiguous. A rank's
// slice is thus a few runs of places, whatever the number of ranks.
#pragma once

#include "runtime/mesh/lattice/lattice.hpp"
#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

class Generator;

struct AtlasLayout {
  /// The number of each location's elements, and that of its places, which include holes.
  PerLocation<int64_t> counts;
  PerLocation<int64_t> places;
  /// The lattice without its numberings, or else why there is none.
  std::optional<Lattice> lattice;
  std::string lattice_failure;
  /// For each row of the lattice: its elements, its first column with any, and one past its last.
  std::vector<std::array<int32_t, 3>> filled;
  /// Without a lattice, part n has the places from starts[n] up to starts[n + 1].
  PerLocation<std::vector<int32_t>> starts;
};

/// Safe to share between threads. In arguments and results, -1 stands for no element.
class Atlas {
 public:
  virtual ~Atlas() = default;

  const AtlasLayout& layout() const { return layout_; }
  virtual std::vector<int32_t> numbers(Location location,
                                       std::span<const int32_t> places) const = 0;
  virtual std::vector<int32_t> places(Location location,
                                      std::span<const int32_t> numbers) const = 0;
  /// The rows of a standard connectivity at some places, with places as their entries.
  virtual Table rows(const std::string& connectivity, std::span<const int32_t> places) const = 0;
  /// Whether rows() has this base table, if only in some order of its slots.
  virtual bool has(BaseTable table) const = 0;

 protected:
  explicit Atlas(AtlasLayout layout) : layout_(std::move(layout)) {}

 private:
  AtlasLayout layout_;
};

/// The atlas of a generated mesh, which has the lattice that discover_lattice() would find.
std::shared_ptr<const Atlas> atlas_of(std::shared_ptr<const Generator> generator);

/// The atlases of a whole mesh in memory: along its lattice, or by the part that each cell is in.
/// The mesh must outlive them.
std::shared_ptr<const Atlas> atlas_of(const Mesh& mesh, Lattice lattice);
std::shared_ptr<const Atlas> atlas_of(const Mesh& mesh, const std::vector<int32_t>& part_of_cell,
                                      int parts, std::string lattice_failure);

}  // namespace fencil
