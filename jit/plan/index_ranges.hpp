// What an integer expression can be, by the bounds of the fields and of a kernel's loops. A read
// that is known to stay inside its field needs no mask.
#pragma once

#include <optional>
#include <unordered_map>

#include "jit/plan/plan.hpp"

namespace fencil {

class IndexRanges {
 public:
  /// `counters` has the range of each loop whose range is known. An Arg node stands for the entry
  /// of `uniforms` with its number.
  explicit IndexRanges(const Module& module, Halos counters = {},
                       const std::vector<Expr>* uniforms = nullptr)
      : m_(module), counters_(std::move(counters)), uniforms_(uniforms) {}

  /// The range of `e`. There is none if the range is unknown, or so large that `e` might wrap.
  std::optional<Halo> of(Expr e);

 private:
  std::optional<Halo> find(Expr e);
  std::optional<Halo> of_operation(Expr e);
  std::optional<Halo> of_clamp(Expr e);

  const Module& m_;
  Halos counters_;
  const std::vector<Expr>* uniforms_;
  std::unordered_map<Expr, std::optional<Halo>> known_;
};

/// Whether `e` is a short sum of counters and of terms with a range, so that neither it nor its
/// neighbors overflow.
bool is_far_from_overflow(IndexRanges& ranges, Expr e);

/// The conditions that the guard of a load joins with `and`.
std::vector<Expr> terms_of_guard(Expr guard);

/// The indices that a segment can have, as its set and the bounds of its target limit them. Only
/// Cartesian axes whose limits are known have an entry.
Halos counters_of(const Module& module, const Segment& segment);

}  // namespace fencil
