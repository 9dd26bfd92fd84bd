// What an integer expression can be, by the bounds of the fields and of a kernel's loops. A read
// that is known to stay inside its field needs no mask.
#pragma once

#include <optional>
#include <unordered_map>

#include "jit/plan.hpp"

namespace fencil {

class IndexRanges {
 public:
  /// `counters` has the indices that some of the loops can reach. An Arg is one of `uniforms`.
  explicit IndexRanges(const Module& module, Halos counters = {},
                       const std::vector<Expr>* uniforms = nullptr)
      : m_(module), counters_(std::move(counters)), uniforms_(uniforms) {}

  /// Nothing if it is unknown, or so large that it might wrap.
  std::optional<Halo> of(Expr e);

 private:
  std::optional<Halo> find(Expr e);
  std::optional<Halo> of_operation(Expr e);

  const Module& m_;
  Halos counters_;
  const std::vector<Expr>* uniforms_;
  std::unordered_map<Expr, std::optional<Halo>> known_;
};

/// Along each Cartesian axis where that is known: the indices that a segment can have, by its set
/// and by the bounds of its target.
Halos counters_of(const Module& module, const Segment& segment);

}  // namespace fencil
