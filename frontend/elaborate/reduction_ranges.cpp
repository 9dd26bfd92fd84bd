#include "frontend/elaborate/reduction_ranges.hpp"

#include <algorithm>
#include <ranges>

#include "frontend/elaborate/reductions.hpp"
#include "frontend/ir/branches.hpp"
#include "frontend/ir/stored_temporaries.hpp"

namespace fencil::elaboration {
namespace {

/// Finds a fixed range along one axis that holds every read of a field. An absent extent stands for
/// a range that is not fixed. Along a periodic axis, it is the range of the fields that the reads
/// meet.
class ReadRange {
 public:
  ReadRange(Context& context, FieldId field, AxisId axis)
      : c_(context), m_(context.module), field_(m_.field(field)), axis_(axis) {}

  Extent in(const Program& program) {
    for_each_statement(program.body, [&](const Statement& statement) {
      Statement scalars = {
          .segments = statement.segments, .value = statement.value, .ranges = statement.ranges};
      for (Segment& segment : scalars.segments) {
        for (const Output& output : segment.outputs)
          follow(output.value, computed(segment, output));
        segment.outputs.clear();
      }
      for (Expr e : expressions_of(scalars)) follow(e, {});
    });
    return found_.value_or(Extent{m_.integer(0), m_.integer(0)});
  }

 private:
  Extent if_fixed(Extent extent) const {
    return extent && is_fixed(m_, extent.lo) && is_fixed(m_, extent.hi) ? extent : Extent{};
  }

  Extent around(Extent a, Extent b) {
    if (!a || !b) return {};
    return {m_.apply(Op::Min, a.lo, b.lo), m_.apply(Op::Max, a.hi, b.hi)};
  }

  Extent computed(const Segment& segment, const Output& output) {
    Expr whole = m_.field(output.target);
    const Extent all =
        whole->axes.has(axis_) ? if_fixed(extent_of_limit(m_, whole, axis_)) : Extent{};
    const AxisRange* range = segment.range(axis_);
    if (!range || (all && is_periodic())) return all;
    if (is_periodic()) {
      // A fold's term and the indices of its bins meet at one position.
      std::vector<Expr> values;
      for (const Output& each : segment.outputs) {
        if (each.target == output.target) values.push_back(c_.inliner(each.value));
      }
      return period_of(m_, values, axis_);
    }
    const Extent part = if_fixed({range->lb, range->ub});
    return part ? intersect(m_, part, all) : all;
  }

  bool is_periodic() const { return m_.axes[axis_].is_periodic; }

  /// Where operand `i` of `e` is read, if `e` is read `at` these indices.
  Extent within(Expr e, size_t i, Extent at) {
    if (e->op == Op::Scan && e->ref == axis_ && !is_periodic()) return if_fixed({(*e)[0], (*e)[1]});
    if (e->op == Op::Where && e->ref == axis_ && i == 2 && at && !is_periodic())
      return intersect(m_, at, if_fixed({(*e)[0], (*e)[1]}));
    if ((e->op != Op::Shift && e->op != Op::At) || e->ref != axis_ || i == 0) return at;
    if (is_periodic()) return e->op == Op::Shift ? at : period_of(m_, {{(*e)[1]}}, axis_);
    Expr amount = (*e)[0];
    if (!amount->uniform() || (e->op == Op::Shift && !at)) return {};
    if (e->op == Op::At) at = {m_.integer(0), m_.integer(1)};
    return if_fixed({m_.apply(Op::Add, at.lo, amount), m_.apply(Op::Add, at.hi, amount)});
  }

  void follow(Expr root, Extent at) {
    root = c_.inliner(root);
    const std::vector<Expr> order = topological_order({{root}});
    if (std::ranges::count(order, field_) == 0) return;
    std::unordered_map<Expr, Extent> needs = {{root, at}};
    for (Expr e : std::views::reverse(order)) {
      for (size_t i = 0; i < e->operands.size(); ++i) {
        const Extent own = within(e, i, needs.at(e));
        const auto [entry, is_new] = needs.try_emplace((*e)[i], own);
        if (!is_new) entry->second = around(entry->second, own);
      }
    }
    found_ = found_ ? around(*found_, needs.at(field_)) : needs.at(field_);
  }

  Context& c_;
  Module& m_;
  Expr field_;
  AxisId axis_;
  std::optional<Extent> found_;
};

class BinRanges {
 public:
  BinRanges(Context& context, Program& program, FieldId field)
      : c_(context), m_(context.module), program_(program), field_(field) {}

  void run(const Reduction& reduction) {
    const SpanScope span(m_, reduction.fold.span);
    for (const AxisId axis : m_.fields[field_].unbounded) {
      if (const Extent read = ReadRange(c_, field_, axis).in(program_)) {
        read_.push_back(dense_range(m_, axis, read));
      } else if (const Extent period = usual_period(reduction.fold, axis)) {
        read_.push_back(dense_range(m_, axis, period));
      } else if (AxisSet::of(reduction.fold.bins).has(axis) && !m_.axes[axis].is_periodic) {
        from_data_ |= AxisSet::of(axis);
      } else {
        c_.refuse(fmt::format("this has no bounds along {}, and is read where that matters",
                              m_.axes[axis].name),
                  "assign it to a temporary with that axis first");
      }
    }
    std::vector<AxisRange> bounds = reduction.resize->ranges;
    bounds.insert(bounds.end(), read_.begin(), read_.end());
    set_bounds(m_, field_, bounds);
    complete(program_.body);
    // The fold of an outer reduction names the bounds of its result, and an inner one needs them.
    Rewriter settled(m_, [&](Expr e, Rewriter& self) {
      if (field_named_by(e) != field_) return self.operands_of(e);
      if (e->op == Op::Field) return guarded(e, reduction.fold.value);
      const auto range = std::ranges::find(read_, e->ref, &AxisRange::axis);
      if (range == read_.end()) return m_.bound(e->op, field_, e->ref);
      return e->op == Op::Lo ? range->lb : range->ub;
    });
    program_ = map_expressions(std::move(program_), std::ref(settled));
  }

 private:
  /// For a result that meets no field along a periodic axis. It gets the bounds of its terms, or
  /// else those of the parameters, unless these are known to differ.
  Extent usual_period(const Statement& fold, AxisId axis) {
    if (!m_.axes[axis].is_periodic) return {};
    Extent period = period_of(m_, {{c_.inliner(fold.segments[0].outputs[0].value)}}, axis);
    if (period) return period;
    for (const FieldId id : parameter_fields(program_.parameters)) {
      if (!m_.field(id)->axes.has(axis)) continue;
      const Extent own = extent_of_limit(m_, m_.field(id), axis);
      if (period && m_.known_bounds(id, axis) && (own.lo != period.lo || own.hi != period.hi))
        return {};
      if (!period) period = own;
    }
    return period;
  }

  Expr guarded(Expr read, Expr otherwise) {
    for (const AxisId axis : from_data_) {
      read = m_.where(axis, m_.bound(Op::Lo, field_, axis), m_.bound(Op::Hi, field_, axis), read,
                      otherwise);
    }
    return read;
  }

  /// Adds a fold to `body` that finds the least or the greatest index of the bins along `axis`.
  Expr extreme(const Statement& fold, AxisId axis, Op op, std::vector<Statement>& body) {
    const Segment& segment = fold.segments[0];
    Expr index =
        segment.outputs[1 + (std::ranges::find(fold.bins, axis) - fold.bins.begin())].value;
    std::vector<AxisRange> set = segment.set;
    std::erase_if(set, [&](const AxisRange& range) { return !index->axes.has(range.axis); });
    if (set.empty()) return index;
    const FieldId result = m_.add_field({.name = op == Op::Min ? "first" : "last",
                                         .dtype = DType::Int64,
                                         .role = FieldRole::Temporary});
    body.push_back({.kind = Statement::Kind::Fold,
                    .segments = {fold_segment(m_, std::move(set), {{index}})},
                    .target = result,
                    .op = op,
                    .value = m_.integer(op == Op::Min ? kUnbounded : -kUnbounded),
                    .span = fold.span});
    return m_.field(result);
  }

  /// The field's Fold follows its Resize directly.
  void complete(std::vector<Statement>& body) {
    std::vector<Statement> all = std::exchange(body, {});
    for (auto statement = all.begin(); statement != all.end(); ++statement) {
      complete(statement->then_body);
      complete(statement->else_body);
      if (statement->kind == Statement::Kind::Resize && statement->target == field_) {
        if (!m_.fields[field_].is_resized) continue;
        statement->ranges.insert(statement->ranges.end(), read_.begin(), read_.end());
        for (const AxisId axis : from_data_) {
          Expr first = extreme(statement[1], axis, Op::Min, body);
          Expr last =
              m_.apply(Op::Min, extreme(statement[1], axis, Op::Max, body), m_.integer(kUnbounded));
          statement->ranges.push_back(
              dense_range(m_, axis, {first, m_.apply(Op::Add, last, m_.integer(1))}));
        }
      }
      body.push_back(std::move(*statement));
    }
  }

  Context& c_;
  Module& m_;
  Program& program_;
  FieldId field_;
  /// The ranges that follow from the readers, and the axes for which none does.
  std::vector<AxisRange> read_;
  AxisSet from_data_;
};

/// Lets a fold run only over those indices of the axes that it keeps at which its result is read. A
/// term may leave its fields at the others, as that of a convolution does.
void restrict_to_reads(Context& c, Program& program, const Statement& fold) {
  Module& m = c.module;
  const FieldDecl& result = m.fields[fold.target];
  for (const AxisId axis : AxisSet::of(result.axes) - AxisSet::of(fold.bins) - result.unbounded) {
    const Extent read =
        m.axes[axis].is_periodic ? Extent{} : ReadRange(c, fold.target, axis).in(program);
    if (!read) continue;
    for_each_statement(program.body, [&](Statement& statement) {
      if (statement.kind != Statement::Kind::Fold || statement.target != fold.target) return;
      AxisRange& range = *std::ranges::find(statement.segments[0].set, axis, &AxisRange::axis);
      range = dense_range(m, axis, intersect(m, {range.lb, range.ub}, read));
    });
  }
}

}  // namespace

void find_reduction_ranges(Context& context, Program& program) {
  // A reduction reads only those that were made before it.
  for (const auto& [field, reduction] : std::views::reverse(context.reductions)) {
    if (!context.module.fields[field].unbounded.empty())
      BinRanges(context, program, field).run(reduction);
    restrict_to_reads(context, program, reduction.fold);
  }
}

}  // namespace fencil::elaboration
