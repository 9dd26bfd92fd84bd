// A table of the user's own, of which each rank reads and keeps one stretch of rows. A rank gets
// the rows of its slice from the ranks that have them, so the file is read once, however its
// elements are numbered.
#pragma once

#include <mutex>

#include "frontend/elaborate/elaborate.hpp"
#include "runtime/mesh/stored_table.hpp"
#include "scheduler/ranks/communicator.hpp"

namespace fencil {

class SpreadTable {
 public:
  /// Collective. Throws Error if an entry of this rank's stretch is wrong.
  SpreadTable(TableFile file, Communicator& ranks);

  int64_t rows() const { return file_.rows(); }
  const TableShape& shape() const { return shape_; }
  /// As rows_of() the whole table. Collective.
  Table rows(std::span<const int32_t> elements) const;
  /// Reads all of the file, the first time.
  const Table& whole() const;

 private:
  TableFile file_;
  Communicator& ranks_;
  int64_t rows_per_rank_;
  Table stretch_;
  TableShape shape_;
  mutable std::mutex mutex_;
  mutable std::optional<Table> whole_;
};

}  // namespace fencil
