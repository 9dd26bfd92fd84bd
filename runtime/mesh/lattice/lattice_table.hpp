// A neighbor table checked against a lattice, and moved into storage order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/mesh/lattice/lattice.hpp"

namespace fencil {

/// Rows and entries are storage positions. The row of a hole has no neighbors.
struct LatticeTable {
  std::string name;
  /// In the file's slot order.
  Table table;
  /// Each color's moves. It is absent if no element is regular, and the members below are then
  /// empty.
  std::optional<ConnectivityLookup> lookup;
  /// For each position, 1 if the element is regular: its neighbors are the lookup's, in any order.
  std::vector<uint8_t> regular;

  // The next three members are empty when `lookup->lattice_slots` is. They have `table`'s shape,
  // and an element that is not regular keeps the file's order in them.
  /// `table` with each row in lattice order.
  Table ordered;
  /// The lattice slot that each of the file's slots stands for.
  std::vector<uint8_t> lattice_slot;
  /// The file's slot that each lattice slot stands for.
  std::vector<uint8_t> file_slot;
};

/// Finds which elements of a table follow the lattice. The table may be a base table, a derived one
/// or the user's. Each color's lookup is the commonest set of moves in its commonest order, so a
/// file with regular slots needs no reordering. A custom lattice's entry for `name` takes
/// precedence. Otherwise, if a `leader` is given, each row is permuted as the leader's is, so that
/// a sum can walk both tables in one order.
LatticeTable check_table(const Lattice& lattice, const std::string& name, Location from,
                         Location to, const Table& table, const LatticeTable* leader = nullptr);

}  // namespace fencil
