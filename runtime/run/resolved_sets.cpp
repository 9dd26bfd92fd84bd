#include "runtime/run/resolved_sets.hpp"

#include <algorithm>

#include "runtime/run/evaluator.hpp"

namespace fencil {
namespace {

Range resolve(Environment& environment, const AxisRange& range, Span span) {
  const auto value = [&](Expr e) {
    return std::clamp(evaluate(environment, e).bits, -Range::kLimit, Range::kLimit);
  };
  Range found{value(range.lb), value(range.ub), value(range.step), value(range.width)};
  if (found.step < 1) {
    fail_at(span, fmt::format("a step must be at least 1, but the one along {} is {}",
                              environment.module().axes[range.axis].name, found.step));
  }
  if (found.dense()) found.step = found.width = 1;
  return found;
}

void check_target(Environment& environment, const Statement& statement, const ResolvedSet& resolved,
                  FieldId output) {
  const Module& m = environment.module();
  for (const AxisId axis : resolved.axes) {
    const bool is_location = m.axes[axis].kind == AxisKind::Location;
    if (statement.kind == Statement::Kind::Fold && !is_location) {
      if (!(AxisSet::of(m.fields[statement.target].axes) - AxisSet::of(statement.bins)).has(axis))
        continue;
    }
    const FieldId target = statement.target == kNone || is_location ? output : statement.target;
    const Range has = environment.bounds(target, axis);
    const Range& wanted = resolved.along(axis);
    if (wanted.lb >= has.lb && wanted.last() < has.ub) continue;
    const bool is_whole = is_location && !m.fields[target].is_partial;
    fail_at(statement.segments[resolved.segment].span,
            fmt::format("{} has {}, but the index set needs {}",
                        is_whole ? "the mesh" : "`" + m.fields[target].name + "`",
                        describe(m, axis, has.lb, has.ub),
                        describe(m, axis, wanted.lb, wanted.last() + 1)),
            "an upper bound is not included, and indices count from `lo(field, axis)`");
  }
}

/// `resolved` has its segment and its axes already.
void resolve_ranges(Environment& environment, const Statement& statement, ResolvedSet& resolved) {
  const Segment& segment = statement.segments[resolved.segment];
  resolved.set.clear();
  for (const AxisId axis : resolved.axes) {
    const AxisRange* range = segment.range(axis);
    resolved.set.push_back(range ? resolve(environment, *range, segment.span)
                                 : environment.bounds(segment.outputs[0].target, axis));
  }
  if (is_empty(resolved.set)) return;
  for (const Output& output : segment.outputs)
    check_target(environment, statement, resolved, output.target);
}

ResolvedSet piece_of(Environment& environment, const Statement& statement, size_t n) {
  const Segment& segment = statement.segments[n];
  ResolvedSet resolved{n, environment.module().fields[segment.outputs[0].target].axes};
  if (statement.kind == Statement::Kind::Fold) {
    for (const AxisRange& range : segment.set) resolved.axes.push_back(range.axis);
  }
  resolve_ranges(environment, statement, resolved);
  return resolved;
}

std::optional<FieldId> common_target(const Segment& a, const Segment& b) {
  for (const Output& output : a.outputs) {
    if (std::ranges::count(b.outputs, output.target, &Output::target) > 0) return output.target;
  }
  return std::nullopt;
}

[[noreturn]] void refuse_overlap(const Module& m, const Statement& statement, const ResolvedSet& a,
                                 const ResolvedSet& b, FieldId target) {
  std::vector<std::string> indices;
  indices.reserve(a.axes.size());
  for (const AxisId axis : a.axes) {
    indices.push_back(fmt::format("{} = {}", m.axes[axis].name,
                                  *first_common(a.along(axis), b.along(axis), a.along(axis).lb)));
  }
  fail_at(
      statement.segments[b.segment].span,
      fmt::format("two index sets of `{}` overlap at [{}]", m.fields[target].name, join(indices)),
      "the other is at " + statement.segments[a.segment].span.place());
}

/// `other` in the order of the axes of `like`.
IndexSet aligned(const ResolvedSet& other, const ResolvedSet& like) {
  IndexSet set(like.axes.size());
  std::ranges::transform(like.axes, set.begin(), [&](AxisId axis) { return other.along(axis); });
  return set;
}

}  // namespace

bool ResolvedSet::is_in_window(const Environment& environment, size_t d, int64_t i) const {
  if (!window) return true;
  const Numbering* numbering = environment.numbering(axes[d]);
  if (numbering && numbers) return contains(*numbers, i);
  if (numbering) i = numbering->position[i];
  return window->start[d] <= i && i < window->stop[d];
}

const Range& ResolvedSet::along(AxisId axis) const {
  return set.at(std::ranges::find(axes, axis) - axes.begin());
}

std::vector<ResolvedSet> resolve_sets(Environment& environment, const Statement& statement) {
  std::vector<ResolvedSet> resolved_sets;
  std::vector<ResolvedSet> defaults;
  for (size_t n = 0; n < statement.segments.size(); ++n) {
    ResolvedSet resolved = piece_of(environment, statement, n);
    if (!is_empty(resolved.set))
      (statement.segments[n].is_default ? defaults : resolved_sets).push_back(std::move(resolved));
  }
  if (statement.kind == Statement::Kind::Fold) return resolved_sets;

  const auto shared = [&](const ResolvedSet& a, const ResolvedSet& b) {
    return common_target(statement.segments[a.segment], statement.segments[b.segment]);
  };
  const size_t written = resolved_sets.size();
  for (size_t b = 0; b < written; ++b) {
    for (const ResolvedSet& a : std::span(resolved_sets).first(b)) {
      const std::optional<FieldId> target = shared(a, resolved_sets[b]);
      if (target && overlap(a.set, aligned(resolved_sets[b], a)))
        refuse_overlap(environment.module(), statement, a, resolved_sets[b], *target);
    }
  }
  for (const ResolvedSet& whole : defaults) {
    std::vector<IndexSet> taken;
    for (const ResolvedSet& other : std::span(resolved_sets).first(written)) {
      if (shared(whole, other)) taken.push_back(aligned(other, whole));
    }
    try {
      for (IndexSet& rest : complement(whole.set, taken))
        resolved_sets.push_back({whole.segment, whole.axes, std::move(rest)});
    } catch (const std::length_error&) {
      fail_at(statement.segments[whole.segment].span,
              fmt::format("the other segments cut this one into more than {} parts",
                          kMaxComplementSets),
              "assign the default to the whole target in a statement before");
    }
  }
  return resolved_sets;
}

void resolve_sets_again(Environment& environment, const Statement& statement,
                        std::vector<ResolvedSet>& sets) {
  if (statement.segments.size() != 1 || sets.size() != 1) {
    sets = resolve_sets(environment, statement);
    return;
  }
  resolve_ranges(environment, statement, sets[0]);
  if (is_empty(sets[0].set)) sets.clear();
}

std::string describe(const Module& module, AxisId axis, int64_t lb, int64_t ub) {
  return fmt::format("{}: {} .. {}", module.axes[axis].name, lb, ub);
}

}  // namespace fencil
