// What one rank holds of a mesh: the elements that it owns, and a halo of rings around them. The
// next ring is all that one move through a base table leads to.
//
// On a lattice, the rank's block and a margin around it make a small lattice of its own, so ghosts
// lie at constant offsets too. The rest of the halo, such as what lies beyond a seam, follows the
// last row, ring by ring. Without a lattice, all of the halo follows the rank's own elements.
#pragma once

#include "runtime/data/mesh_division.hpp"
#include "runtime/data/slice_and_ghosts.hpp"
#include "runtime/mesh/lattice/lattice_table.hpp"

namespace fencil {

/// A table in a rank's storage positions.
struct SlicedTable {
  LatticeTable table;
  /// For each entry, whether it is a neighbor beyond the halo. It is missing in `table`.
  std::vector<bool> cut;
  /// The most rings by which a move through this table leads outwards, on any rank.
  int rings = 0;
};

class MeshSlices {
 public:
  /// The rings of a halo that holds the whole mesh.
  static constexpr int kWhole = 1 << 15;

  /// Uses the atlas's lattice for storage if `colorize` is set. Collective.
  MeshSlices(std::shared_ptr<const MeshDivision> division, int rings, bool colorize,
             Communicator& ranks);
  MeshSlices(const MeshSlices&) = delete;
  MeshSlices& operator=(const MeshSlices&) = delete;

  const std::shared_ptr<const MeshDivision>& division() const { return division_; }
  /// It is kWhole if every rank has every element.
  int rings() const { return rings_; }
  /// This rank's lattice, or null.
  const Lattice* lattice() const { return has_lattice_ ? &local_ : nullptr; }
  /// The rows and columns that this rank owns of that lattice.
  Box own_points() const;
  /// A numbering has the same size on all ranks, so that fields have the same strides.
  const Numbering& numbering(Location location) const { return local_.numbering(location); }
  const Owners& owners(Location location) const { return held_[location].owners; }

  /// The rows of a standard connectivity at this rank's positions, with places as their entries.
  Table rows(const std::string& connectivity) const;
  /// Turns the numbers in a table into places, if it leads to a location of the mesh.
  Table with_places(Table table, std::optional<Location> to) const;
  /// See Pooling.
  std::vector<int64_t> pooled(std::vector<int64_t> words) const;
  /// Compares such rows with the whole lattice. Collective.
  LatticeTable check(const std::string& name, Location from, Location to, Table rows,
                     const LatticeTable* leader) const;
  /// Turns the places in a table into this rank's positions. Collective.
  SlicedTable localize(LatticeTable table, std::optional<Location> from,
                       std::optional<Location> to) const;

 private:
  struct Held {
    /// Its "numbers" are the places of the elements.
    Numbering places;
    /// The ring of the element at each position, which is 0 for those that the rank owns.
    std::vector<uint16_t> ring;
    Owners owners;
  };
  /// The places of each ring.
  using Rings = std::vector<PerLocation<Runs>>;

  const Atlas& atlas() const { return division_->atlas(); }
  Rings find_rings() const;
  void choose_window();
  void store(Location location, const Rings& rings);
  void find_owners(Location location);

  std::shared_ptr<const MeshDivision> division_;
  Communicator& ranks_;
  int rings_;
  bool has_lattice_;
  /// The points of the whole lattice that `local_` has.
  Box window_;
  /// It holds the numberings even if there is no lattice.
  Lattice local_;
  PerLocation<Held> held_;
};

}  // namespace fencil
