// A table that leads back along another. The row of an element has each row of the original that
// names it, once for each time that it does, in the order of their numbers and slots.
#pragma once

#include "runtime/data/spread_table.hpp"

namespace fencil {

class TransposedTable {
 public:
  /// `original` has the rows with the `numbers`, and leads to so many `targets`. With `ranks`, each
  /// rank gives other rows and keeps one stretch of the result, and all members are collective.
  TransposedTable(const Table& original, std::span<const int32_t> numbers, int64_t targets,
                  Communicator* ranks);

  /// If the width is more than kWidestTranspose, the table has not been made.
  const TableShape& shape() const { return shape_; }
  /// The rows of some elements. One that the table lacks has no neighbors.
  Table rows(std::span<const int32_t> elements) const { return rows_in(sources_, elements); }
  /// The same with the slot of the original in the place of each entry.
  Table slots(std::span<const int32_t> elements) const { return rows_in(slots_, elements); }

 private:
  Table rows_in(const Table& table, std::span<const int32_t> elements) const;

  int64_t rows_;
  Communicator* ranks_;
  TableShape shape_;
  Table sources_;
  Table slots_;
};

}  // namespace fencil
