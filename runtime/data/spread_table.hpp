// A table of the user's own, of which each rank reads and keeps one stretch of rows. A rank gets
// the rows of its slice from the ranks that have them, so the file is read once, however its
// elements are numbered.
#pragma once

#include <mutex>

#include "frontend/elaborate/elaborate.hpp"
#include "runtime/mesh/stored_table.hpp"
#include "scheduler/ranks/communicator.hpp"

namespace fencil {

/// How many consecutive rows of a table each rank holds.
inline int64_t rows_per_rank(int64_t rows, const Communicator* ranks) {
  return rows / (ranks ? ranks->size() : 1) + 1;
}

/// As rows_of() a table of so many `rows`, of which each rank holds one `stretch`. Collective.
Table fetch_rows(Communicator& ranks, const Table& stretch, int64_t rows,
                 std::span<const int32_t> elements);

/// The numbers as a letter, and back.
void append_entries(std::string& letter, std::span<const int32_t> entries);
std::vector<int32_t> entries_in(const std::string& letter);

class SpreadTable {
 public:
  /// Collective. Throws Error if an entry of this rank's stretch is wrong.
  SpreadTable(TableFile file, Communicator& ranks);

  int64_t rows() const { return file_.rows(); }
  const TableShape& shape() const { return shape_; }
  /// As rows_of() the whole table. Collective.
  Table rows(std::span<const int32_t> elements) const {
    return fetch_rows(ranks_, stretch_, rows(), elements);
  }
  /// This rank's rows, and the first of them.
  const Table& stretch() const { return stretch_; }
  int64_t first_row() const {
    return std::min(rows_per_rank(rows(), &ranks_) * ranks_.rank(), rows());
  }
  /// Reads all of the file, the first time.
  const Table& whole() const;

 private:
  TableFile file_;
  Communicator& ranks_;
  Table stretch_;
  TableShape shape_;
  mutable std::mutex mutex_;
  mutable std::optional<Table> whole_;
};

}  // namespace fencil
