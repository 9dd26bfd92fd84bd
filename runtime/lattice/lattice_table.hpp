// A neighbor table checked against a lattice, and moved into storage order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/lattice/lattice.hpp"

namespace fencil {

/// Rows and entries are storage positions. The row of a hole has no neighbors.
struct LatticeTable {
  /// In the file's slot order.
  Table table;
  /// Absent when no element is regular; the members below are then empty.
  std::optional<ConnectivityLookup> lookup;
  /// By position: 1 where the element's neighbors are exactly the lookup's, in any order.
  std::vector<uint8_t> regular;

  // These three are empty when `lookup->lattice_slots` is. They have `table`'s shape, and an
  // element that is not regular keeps the file's order in them.
  /// `table` with each row in lattice order.
  Table ordered;
  /// The lattice slot that each of the file's slots stands for.
  std::vector<uint8_t> lattice_slot;
  /// The inverse.
  std::vector<uint8_t> file_slot;
};

/// Works for any table between the mesh's locations: base, derived or the user's. The lookup of
/// each color is the commonest set of moves in its commonest order, so a file whose slots are
/// regular needs no reordering; a custom lattice's own entry for `name` takes precedence.
LatticeTable check_table(const Lattice& lattice, const std::string& name, Location from,
                         Location to, const Table& table);

}  // namespace fencil
