// The running value of a fold. Only a floating-point product depends on the order of its terms.
#pragma once

#include "frontend/ir/scalar.hpp"
#include "scheduler/sets/exact_sum.hpp"

namespace fencil {

class Accumulator {
 public:
  Accumulator(Op op, DType dtype) : op_(op), value_(Scalar::identity(op, dtype)) {}

  void add(Scalar term);
  /// Consecutive terms of the accumulator's type.
  void add(const std::byte* terms, int64_t count);
  void add(const Accumulator& other);
  void clear();
  Scalar result() const;
  /// Null unless this is a sum of floating-point numbers.
  ExactSum* exact_sum() { return is_exact_sum() ? &sum_ : nullptr; }

 private:
  bool is_exact_sum() const { return op_ == Op::Add && is_float(value_.dtype); }

  Op op_;
  Scalar value_;
  ExactSum sum_;
};

}  // namespace fencil
