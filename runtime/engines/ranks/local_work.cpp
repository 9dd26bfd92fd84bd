#include "runtime/engines/ranks/local_work.hpp"

#include <algorithm>

#include "runtime/data/field_partition.hpp"

namespace fencil {
namespace {

/// Beyond these, a hull stands in for the runs of a range and for the resolved sets of a statement.
constexpr int64_t kMostRuns = 1 << 16;
constexpr size_t kMostWrittenProducts = 16;

/// The legal indices of `range` among `within`. Gaps are kept only where ranks are cut, since they
/// make messages smaller there, and elsewhere only harder to pack.
Runs legal_runs(const Range& range, const Runs& within, bool keep_gaps) {
  if (within.empty()) return {};
  const int64_t first = range.first_from(within.front().start);
  const int64_t stop = std::min(range.last() + 1, within.back().stop);
  if (!keep_gaps || range.dense() || (stop - first) / range.step > kMostRuns)
    return intersect(runs_of(first, stop), within);
  Runs runs;
  for (int64_t i = first - (first - range.lb) % range.step; first < stop && i < stop;
       i += range.step)
    append(runs, {i, std::min(i + range.width, stop)});
  return intersect(runs, within);
}

/// Makes the partitions of a fold's Cartesian resolved sets. They share one global bound, so that a
/// rank has the same rows of each.
class FoldPartitions {
 public:
  FoldPartitions(Environment& environment, const Statement& statement,
                 std::span<const ResolvedSet> resolved_sets)
      : environment_(environment),
        m_(environment.module()),
        operands_(
            distributed_fields(environment, expressions_of({.segments = statement.segments}))) {
    for (const ResolvedSet& resolved : resolved_sets) {
      if (is_on_mesh(m_, environment.topology(), resolved.axes)) continue;
      const std::vector<int> dimensions = dimensions_of(resolved);
      for (size_t n = 0; n < dimensions.size(); ++n) {
        const Run own = extent_of(resolved.axes[dimensions[n]], resolved.set[dimensions[n]]);
        if (n == global_.size()) global_.push_back(own);
        global_[n] = {std::min(global_[n].start, own.start), std::max(global_[n].stop, own.stop)};
      }
    }
  }

  std::optional<Partition> of(const ResolvedSet& resolved, const Segment& segment) const {
    std::vector<Expr> values(segment.outputs.size());
    std::ranges::transform(segment.outputs, values.begin(), &Output::value);
    Box bounds = bounds_of(resolved.set);
    if (is_on_mesh(m_, environment_.topology(), resolved.axes))
      return divide(m_, environment_.topology(), resolved.axes, bounds);
    for (const FieldId id : distributed_fields(environment_, values)) {
      // A host's array has no room for the ghosts that other partitions would need.
      const Field& field = environment_.field(id);
      if (!field.distributed->array) continue;
      if (const auto own = slices_of_array(field, m_.fields[id].axes, resolved.axes, bounds))
        return Partition{*own};
    }
    const std::vector<int> dimensions = dimensions_of(resolved);
    for (size_t n = 0; n < dimensions.size(); ++n) {
      bounds.start[dimensions[n]] = global_[n].start;
      bounds.stop[dimensions[n]] = global_[n].stop;
    }
    Distribution distribution = environment_.topology().distribution();
    // Otherwise every rank would fetch all of its operands.
    if (!operands_.empty()) distribution.when = Distribution::When::Always;
    const std::optional<BoxPartition> slices = distribution.cut(bounds, dimensions);
    return slices ? std::optional(Partition{*slices}) : std::nullopt;
  }

 private:
  /// In the order of the first distributed operand, whatever the order in the text.
  std::vector<int> dimensions_of(const ResolvedSet& resolved) const {
    std::vector<int> dimensions = cuttable(m_, resolved.axes);
    if (operands_.empty()) return dimensions;
    std::ranges::sort(dimensions, {}, [&](int d) {
      return std::pair(dimension_of(m_.fields[operands_[0]].axes, resolved.axes[d]), d);
    });
    return dimensions;
  }

  /// From where the operands start, so that the boxes and the slices nearly coincide.
  Run extent_of(AxisId axis, const Range& range) const {
    Run extent{range.lb, range.last() + 1};
    for (const FieldId id : operands_) {
      if (AxisSet::of(m_.fields[id].axes).has(axis))
        extent.start = std::min(extent.start, environment_.bounds(id, axis).lb);
    }
    return extent;
  }

  Environment& environment_;
  const Module& m_;
  std::vector<FieldId> operands_;
  /// For the first dimension that may be cut, the second, and so on.
  std::vector<Run> global_;
};

}  // namespace

LocalWork local_work(Environment& environment, const Statement& statement,
                     std::span<const ResolvedSet> resolved_sets) {
  std::vector<std::optional<Partition>> partitions(resolved_sets.size());
  LocalWork work;
  if (statement.kind == Statement::Kind::Fold) {
    const FoldPartitions products(environment, statement, resolved_sets);
    std::ranges::transform(resolved_sets, partitions.begin(), [&](const ResolvedSet& resolved) {
      return products.of(resolved, statement.segments[resolved.segment]);
    });
    work.is_partial = std::ranges::any_of(
        partitions, [](const auto& partition) { return partition.has_value(); });
  } else {
    std::ranges::transform(resolved_sets, partitions.begin(), [&](const ResolvedSet& resolved) {
      const Field& target =
          environment.field(statement.segments[resolved.segment].outputs[0].target);
      return target.distributed ? std::optional(target.distributed->partition()) : std::nullopt;
    });
  }
  const int rank = environment.topology().ranks()->rank();
  for (size_t n = 0; n < resolved_sets.size(); ++n) {
    // Its terms must count once.
    if (work.is_partial && !partitions[n] && rank != 0) continue;
    ResolvedSet resolved = resolved_sets[n];
    const Partition partition = partitions[n].value_or(Partition());
    const Box bounds = bounds_of(resolved.set);
    const ProductSet own = partition.indices_of(rank, bounds);
    IndicesByAxis by_axis;
    for (int d = 0; d < bounds.rank; ++d)
      by_axis[resolved.axes[d]] = legal_runs(resolved.set[d], own[d], partition.cuts(d));
    if (std::ranges::any_of(by_axis, [](const auto& entry) { return entry.second.empty(); }))
      continue;
    if (partitions[n]) resolved.window = partition.positions_of(rank, bounds);
    if (partition.owners && partition.owners->encloses_ghosts)
      resolved.numbers = &partition.owners->numbers;
    work.resolved_sets.push_back(std::move(resolved));
    work.indices.push_back(std::move(by_axis));
  }
  return work;
}

LocalWork wide_work(Environment& environment, std::span<const ResolvedSet> resolved_sets,
                    const IndicesByAxis& wide) {
  LocalWork work;
  for (ResolvedSet resolved : resolved_sets) {
    const Box bounds = bounds_of(resolved.set);
    resolved.covers_ghosts = true;
    std::vector<Box> windows = {bounds};
    IndicesByAxis by_axis;
    for (int d = 0; d < bounds.rank; ++d) {
      const AxisId axis = resolved.axes[d];
      const Runs all = runs_of(bounds.start[d], bounds.stop[d]);
      by_axis[axis] = wide.contains(axis) ? legal_runs(resolved.set[d], wide.at(axis), false) : all;
      Runs positions = by_axis[axis];
      if (wide.contains(axis) && environment.module().axes[axis].kind == AxisKind::Location) {
        resolved.numbers = &wide.at(axis);
        if (!positions.empty()) positions = runs_of(0, environment.numbering(axis)->storage_size());
      }
      for (Box window : std::exchange(windows, {})) {
        for (const Run& run : positions) {
          window.start[d] = run.start;
          window.stop[d] = run.stop;
          windows.push_back(window);
        }
      }
    }
    for (const Box& window : windows) {
      resolved.window = window;
      work.resolved_sets.push_back(resolved);
      work.indices.push_back(by_axis);
    }
  }
  return work;
}

std::vector<ProductSet> written_products(Environment& environment, const Statement& statement,
                                         std::span<const ResolvedSet> resolved_sets,
                                         FieldId target) {
  const Field& field = environment.field(target);
  const ProductSet all = product_of(field.indices());
  std::vector<ProductSet> products;
  for (const ResolvedSet& resolved : resolved_sets) {
    if (std::ranges::count(statement.segments[resolved.segment].outputs, target, &Output::target) ==
        0)
      continue;
    if (products.size() == kMostWrittenProducts) return {all};
    ProductSet& product = products.emplace_back(all);
    for (int d = 0; d < std::ssize(product); ++d) {
      product[d] = legal_runs(resolved.along(environment.module().fields[target].axes[d]), all[d],
                              field.distributed->partition().cuts(d));
    }
  }
  return products;
}

void require_in_array(Environment& environment, FieldId id, const ProductSet& needed, Span span) {
  const Module& m = environment.module();
  const std::optional<Box>& array = environment.field(id).distributed->array;
  for (int d = 0; array && !is_empty(needed) && d < array->rank; ++d) {
    const FieldDecl& field = m.fields[id];
    const Period period = environment.field(id).dimensions[d].period();
    const Runs stored = m.axes[field.axes[d]].is_periodic
                            ? wrapped(needed[d], {period.first, period.stop()})
                            : needed[d];
    if (stored.front().start >= array->start[d] && stored.back().stop <= array->stop[d]) continue;
    const Run hull{needed[d].front().start, needed[d].back().stop};
    fail_at(span,
            fmt::format("this rank's array for `{}` has {}, but this may read {}",
                        m.fields[field.role == FieldRole::Snapshot ? field.of : id].name,
                        describe(m, field.axes[d], array->start[d], array->stop[d]),
                        describe(m, field.axes[d], hull.start, hull.stop)),
            "give it a wider halo, or use an owned field");
  }
}

std::vector<FieldId> distributed_fields(Environment& environment, std::span<const Expr> roots) {
  std::vector<FieldId> fields;
  for (Expr e : topological_order(roots)) {
    if (e->op == Op::Field && environment.field(e->ref).distributed) fields.push_back(e->ref);
  }
  std::ranges::sort(fields);
  return fields;
}

}  // namespace fencil
