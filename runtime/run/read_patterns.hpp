// Where a statement reads its fields, one axis at a time, as a formula of its index sets and
// scalars. The formulas are found once. So when a bound or a time index moves, a few additions tell
// where the statement reads now.
//
// The formulas ignore conditions, so they cover every read that may happen, and perhaps more.
#pragma once

#include "runtime/run/resolved_sets.hpp"

namespace fencil {

/// An offset beyond this counts as unknown. A few such distances can be added without overflow.
inline constexpr int64_t kFarDistance = int64_t{1} << 40;

/// Some indices along one axis. Each is a base, plus a constant from `least` to `most`, plus the
/// values of `terms`.
struct IndexPattern {
  enum class Base : uint8_t {
    Position,  ///< the index that is being computed
    Zero,
    Unknown,
  };

  Base base = Base::Position;
  int64_t least = 0;
  int64_t most = 0;
  /// Uniform expressions.
  std::vector<Expr> terms;
};

struct AxisRead {
  /// kNone for a read in a bound, a condition or the start value of a fold.
  int segment = kNone;
  FieldId field = kNone;
  IndexPattern indices;
};

/// Finds each answer at its first use, so making one costs nothing.
class ReadPatterns {
 public:
  ReadPatterns(Environment& environment, const Statement& statement)
      : environment_(&environment), statement_(&statement) {}

  /// All fields that the statement reads.
  const std::vector<FieldId>& fields();
  /// The reads of those fields that have `axis`.
  const std::vector<AxisRead>& along(AxisId axis);
  /// The axes along which an offset, an index or a region of the statement depends on `scalar`.
  AxisSet steered_by(Expr scalar);

  /// The greatest distance between a read of `field` and the index being computed, which lies in
  /// `computed`. It is kFarDistance if it is unknown. On a periodic axis it may lead around the
  /// end.
  int64_t distance(FieldId field, AxisId axis, Run computed);

  /// The statement has passed the bounds check for the sets `before`. Returns true only if it is
  /// sure to pass for the sets `now`, when its offsets have changed only along the `steered` axes.
  bool stay_inside(std::span<const ResolvedSet> before, std::span<const ResolvedSet> now,
                   AxisSet steered);

 private:
  /// The least and one more than the greatest distance from the base, if they are known.
  std::optional<Run> offsets_of(const IndexPattern& pattern) const;
  /// The axes along which the bounds check cannot be repeated without regard to the other axes.
  AxisSet entangled();
  bool is_inside(const AxisRead& read, AxisId axis, std::span<const ResolvedSet> sets) const;

  Environment* environment_;
  const Statement* statement_;
  std::optional<std::vector<FieldId>> fields_;
  std::optional<AxisSet> entangled_;
  std::map<AxisId, std::vector<AxisRead>> reads_;
  std::map<Expr, AxisSet> steered_;
};

/// The axes along which any set has changed, or nothing if the sets belong to other segments.
std::optional<AxisSet> moved_axes(std::span<const ResolvedSet> before,
                                  std::span<const ResolvedSet> now);

}  // namespace fencil
