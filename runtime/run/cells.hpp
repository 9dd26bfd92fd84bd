// The running values of a fold with many results. A cell is a few words that hold one result. Cells
// can take terms, and each other, in any order.
#pragma once

#include "frontend/ir/scalar.hpp"
#include "runtime/run/term_rows.hpp"

namespace fencil {

/// Consecutive cells, whose words lie `stride` words apart. Zeros are a cell with no term.
struct Cells {
  int64_t* words = nullptr;
  int64_t stride = 1;

  Cells operator+(int64_t n) const { return {words + n, stride}; }
};

/// What the cells of one operation on one type do. A float sum is a WindowSums; any other cell is
/// one word.
class CellArithmetic {
 public:
  static constexpr int kMostWords = 4;
  static constexpr int64_t kBatch = 256;

  CellArithmetic(Op op, DType dtype);

  int words() const { return is_float_sum_ ? kMostWords : 1; }
  bool is_empty(Cells cell) const;

  // The thread must be in the DefaultFloatMode while it adds terms.

  /// Adds term n of each row to cell n.
  void add_to_each(Cells cells, TermRows terms) const;
  void add_to_first(Cells cells, TermRows terms) const;
  /// Adds term n of each row to the cell `which[n]`. There are at most kBatch terms in a row.
  void add_to_chosen(Cells cells, const int64_t* which, TermRows terms) const;
  void merge(Cells into, Cells from, int64_t count) const;
  /// Writes `start` combined with the result of each of at most kBatch cells, as consecutive
  /// values.
  void read(Cells cells, int64_t count, Scalar start, std::byte* results) const;

 private:
  void add_run(Cells cells, const std::byte* terms, int64_t count, bool to_first) const;
  int64_t word_of(Scalar value) const;
  Scalar value_of(int64_t word) const;

  Op op_;
  DType dtype_;
  bool is_float_sum_;
  /// The word of the identity. A cell holds the bits in which its word differs from this.
  int64_t identity_;
};

}  // namespace fencil
