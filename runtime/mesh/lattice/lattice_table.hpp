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

/// Collective. Returns the words of all processes, end to end.
using Pooling = std::function<std::vector<int64_t>(std::vector<int64_t>)>;

/// The rows of a table that one of several processes holds.
struct HeldRows {
  /// The entries are positions in the whole lattice.
  Table table;
  /// The position that a row is for, or -1 if the row is unused.
  std::function<int64_t(int64_t row)> position_of;
  /// The row for a position that this process owns, or else -1.
  std::function<int64_t(int64_t position)> own_row;
  Pooling pooled;
};

/// Like check_table() for some of the rows, which get the lookup and the order of slots that they
/// have in the whole table. The lattice needs no numberings. Collective.
LatticeTable check_rows(const Lattice& lattice, const std::string& name, Location from, Location to,
                        HeldRows held, const LatticeTable* leader = nullptr);

/// Fills the `source_slots` of a transposed table's lookup. `slots` has the table's shape.
void note_source_slots(const Lattice& lattice, Location from, std::span<const uint8_t> slots,
                       const Pooling& pooled, LatticeTable& checked);

}  // namespace fencil
