#include "frontend/elaborate/reductions.hpp"

#include <algorithm>

#include "frontend/elaborate/lists.hpp"
#include "frontend/elaborate/numbers.hpp"
#include "frontend/ir/column_reductions.hpp"
#include "frontend/ir/stored_temporaries.hpp"

namespace fencil::elaboration {
namespace {

/// As in NumPy, integers and bools are summed in 64 bits.
DType sum_type(DType term) {
  if (is_float(term)) return term;
  return is_unsigned(term) ? DType::UInt64 : DType::Int64;
}

class AxisReducer {
 public:
  AxisReducer(Context& context, Op op, std::span<const Value> along)
      : c_(context), m_(context.module), op_(op) {
    for (const Value& item : along) {
      for (const AxisRange& range : item.ranges) {
        if (reduced_.has(range.axis))
          c_.refuse(fmt::format("this names {} twice", name(range.axis)));
        reduced_ |= AxisSet::of(range.axis);
        given_[range.axis] = range;
      }
      if (item.is(Value::Kind::Set)) continue;
      const bool is_bin = item.is(Value::Kind::Move) && item.moves[0].op == Op::At;
      if (!is_bin && !item.is(Value::Kind::Axis))
        c_.mismatch("an axis, an index set, or bins such as `Band = band`", item);
      const AxisId axis = is_bin ? item.moves[0].ref : item.id;
      if ((is_bin ? AxisSet::of(bins_) : reduced_).has(axis))
        c_.refuse(fmt::format("this names {} twice", name(axis)));
      if (m_.axes[axis].kind == AxisKind::Slot) c_.refuse("the slots of a list cannot be bins");
      if (is_bin) {
        bins_.push_back(axis);
        indices_.push_back(item.moves[0].amount);
      } else {
        reduced_ |= AxisSet::of(axis);
      }
    }
  }

  Value operator()(Value value) {
    if (value.is(Value::Kind::List) &&
        (!is_vertical_alone() || value.expr->axes.has(m_.vertical))) {
      c_.refuse("a list of neighbors can be reduced only along its slots or the vertical",
                "reduce the list first, as in `sum(sum(x[C2E]), Cell)`, or pick a slot");
    }
    for (Value& part : value.parts) part = (*this)(std::move(part));
    if (!value.is(Value::Kind::Number)) return value;
    Expr term = op_ == Op::Add ? m_.cast(value.expr, sum_type(value.expr->dtype)) : value.expr;
    const Op op = term->dtype == DType::Bool ? on_bools(c_, op_) : op_;
    const bool scans =
        is_vertical_alone() && (!(term->axes - reduced_).empty() || !term->free.empty());
    // The start value of a minimum or a maximum depends on the type, so only a sum may stay weak.
    return Value::number(scans ? scanned(op, term) : folded(op, term), value.weak && op == Op::Add);
  }

 private:
  const std::string& name(AxisId axis) const { return m_.axes[axis].name; }
  bool is_vertical_alone() const {
    const auto is_dense = [](const auto& entry) {
      return entry.second.step->is(1) && entry.second.width->is(1);
    };
    return bins_.empty() && reduced_ == AxisSet::of(m_.vertical) &&
           std::ranges::all_of(given_, is_dense);
  }

  Extent range_along(std::vector<Expr> values, AxisId axis) {
    if (given_.contains(axis))
      return {c_.transparent(given_[axis].lb), c_.transparent(given_[axis].ub)};
    for (Expr& e : values) e = c_.transparent(e);
    const Extent extent = shared_extent(m_, values, axis);
    if (extent || !reduced_.has(axis)) return extent;
    c_.refuse(
        fmt::format("this reduces along {0}, but no field in it has bounds along {0}", name(axis)),
        fmt::format("give it a range, as in `sum(x, ({}: lb .. ub))`", name(axis)));
  }

  void refuse_states(Expr e, bool may_use_slots) const {
    const auto is_foreign = [&](int variable) {
      return !may_use_slots || c_.states.contains(variable) || c_.pinned.contains(variable);
    };
    if (std::ranges::none_of(e->free, is_foreign)) return;
    c_.refuse(
        "a reduction along an axis cannot depend on a state, a slot or a `let_here` around it",
        "keep the state in a temporary, and repeat the statement with `for` or `while`");
  }

  Expr scanned(Op op, Expr term) {
    refuse_states(term, true);
    return reduce_column(m_, op, term, range_along({term}, m_.vertical));
  }

  Expr folded(Op op, Expr term) {
    std::vector<Expr> values = {term};
    values.insert(values.end(), indices_.begin(), indices_.end());
    std::vector<int64_t> key = {static_cast<int>(op), static_cast<int64_t>(reduced_.bits())};
    key.insert(key.end(), bins_.begin(), bins_.end());
    for (const auto& [axis, range] : given_) {
      key.push_back(kNone - axis);
      for (Expr e : {range.lb, range.ub, range.step, range.width})
        key.push_back(c_.transparent(e)->id);
    }
    key.push_back(kNone);
    for (Expr e : values) {
      refuse_states(e, false);
      key.push_back(c_.transparent(e)->id);
    }
    if (!c_.reduction_keys.contains(key)) c_.reduction_keys[key] = add_fold(op, std::move(values));
    return m_.field(c_.reduction_keys[key]);
  }

  FieldId add_fold(Op op, std::vector<Expr> values) {
    AxisSet axes = reduced_;
    for (Expr e : values) axes |= e->axes;
    const AxisSet kept = axes - reduced_;
    check_axes(axes, kept);

    FieldDecl result{.name = m_.here.quoted(),
                     .dtype = values[0]->dtype,
                     .axes = in_usual_order(m_, kept | AxisSet::of(bins_)),
                     .role = FieldRole::Temporary,
                     .unbounded = m_.axes_of_kind(AxisSet::of(bins_), AxisKind::Cartesian)};
    std::vector<AxisRange> set;
    std::vector<AxisRange> bounds;
    for (const AxisId axis : axes) {
      const Extent extent = range_along(values, axis);
      if (!extent) result.unbounded |= AxisSet::of(axis);
      if (extent)
        set.push_back(given_.contains(axis) ? given_[axis] : dense_range(m_, axis, extent));
      if (extent && kept.has(axis) && m_.axes[axis].kind == AxisKind::Cartesian)
        bounds.push_back(set.back());
    }
    Statement fold{.kind = Statement::Kind::Fold,
                   .target = m_.add_field(result),
                   .op = op,
                   .value = m_.literal(Scalar::identity(op, result.dtype)),
                   .span = m_.here,
                   .bins = bins_};
    if (const AxisId location = m_.location(kept); location != kNone) {
      fold.bins.push_back(location);
      values.push_back(m_.index(location));
    }
    // Along its unbounded axes, the result gets the range that its readers turn out to need.
    for (const AxisId axis : result.unbounded - AxisSet::of(bins_)) {
      set.push_back(dense_range(
          m_, axis, {m_.bound(Op::Lo, fold.target, axis), m_.bound(Op::Hi, fold.target, axis)}));
    }
    fold.segments = {fold_segment(m_, std::move(set), values)};
    check_fold_axes(m_, fold.segments[0]);
    c_.reductions[fold.target] = {fold, set_bounds(m_, fold.target, bounds)};
    return fold.target;
  }

  void check_axes(AxisSet axes, AxisSet kept) const {
    for (const AxisId axis : m_.axes_of_kind(reduced_, AxisKind::Location)) {
      const AxisId other = m_.location(axes - AxisSet::of(axis));
      if (other == kNone) continue;
      c_.refuse(
          fmt::format("this reduces along {}, but the value lives on {}", name(axis), name(other)),
          fmt::format("reduce along {}", name(other)));
    }
    for (const AxisId axis : kept& AxisSet::of(bins_)) {
      c_.refuse(fmt::format("the bins are along {0}, but the terms vary along {0} too", name(axis)),
                fmt::format("reduce along it as well, as in `sum(e, {0}, {0} = ...)`", name(axis)));
    }
    const AxisSet all = kept | AxisSet::of(bins_);
    if (m_.axes_of_kind(all, AxisKind::Location).size() > 1 || all.size() > kMaxFieldRank) {
      c_.refuse(fmt::format("the result would vary along {}", describe(m_, all)),
                fmt::format("it can have one location, and {} axes in all", kMaxFieldRank));
    }
  }

  Context& c_;
  Module& m_;
  Op op_;
  AxisSet reduced_;
  /// The ranges that index sets give to some of those axes.
  std::map<AxisId, AxisRange> given_;
  std::vector<AxisId> bins_;
  /// For each axis of `bins_`, the index that a term goes to.
  std::vector<Expr> indices_;
};

}  // namespace

Value reduce_along(Context& context, Op op, Values arguments) {
  if (arguments.empty()) context.refuse("there is nothing to reduce", "write `sum(x, K)`");
  if (arguments.size() == 1) return fold_list(context, op, std::move(arguments[0]));
  Value value = context.data(std::move(arguments[0]));
  arguments.erase(arguments.begin());
  // Naming the connectivity of a list reduces its slots.
  const auto names_slots = [&](const Value& item) {
    return item.is(Value::Kind::Connectivity) && value.is(Value::Kind::List) && item.id == value.id;
  };
  while (std::erase_if(arguments, names_slots) > 0)
    value = fold_list(context, op, std::move(value));
  return arguments.empty() ? value : AxisReducer(context, op, arguments)(std::move(value));
}

Segment fold_segment(Module& module, std::vector<AxisRange> set, std::span<const Expr> values) {
  Segment segment{.set = std::move(set), .span = module.here};
  const FieldId term = module.derived_field({.name = "term", .role = FieldRole::Term});
  for (Expr value : values) segment.outputs.push_back({term, value});
  return segment;
}

void check_fold_axes(const Module& module, const Segment& segment) {
  const AxisSet axes = segment.ranged();
  if (axes.empty()) {
    fail_at(module.here,
            "this fold has no positions to run over, since its term is the same everywhere",
            "name them in its index set: `(K: lb .. ub)`");
  }
  if (module.axes_of_kind(axes, AxisKind::Location).size() > 1 || axes.size() > kMaxFieldRank ||
      !module.axes_of_kind(axes, AxisKind::Slot).empty()) {
    fail_at(
        segment.span, fmt::format("a fold cannot run over {}", describe(module, axes)),
        fmt::format("it can have one location, no sparse axis, and {} axes in all", kMaxFieldRank));
  }
}

void add_bins_in_place(Context& context, const std::map<FieldId, int>& versions,
                       Statement& statement) {
  Module& m = context.module;
  if (context.reductions.empty() || statement.kind != Statement::Kind::Assign ||
      statement.segments.size() != 1 || statement.segments[0].outputs.size() != 1 ||
      !statement.segments[0].set.empty())
    return;
  const auto [target, value, span] = statement.segments[0].outputs[0];
  Expr old = m.field(target, versions.at(target));
  if (value->op != Op::Add && value->op != Op::Sub) return;
  Expr added = (*value)[0] == old ? (*value)[1] : (*value)[0];
  if ((*value)[0] != old && (value->op == Op::Sub || (*value)[1] != old)) return;
  // Scalar factors go into the terms.
  std::vector<std::pair<Op, Expr>> factors;
  while (is_float(added->dtype) && (added->op == Op::Mul || added->op == Op::Div)) {
    const size_t scalar = added->op == Op::Mul && (*added)[0]->uniform() ? 0 : 1;
    if (!(*added)[scalar]->uniform()) return;
    factors.emplace(factors.begin(), added->op, (*added)[scalar]);
    added = (*added)[1 - scalar];
  }
  if (added->op == Op::Cast && is_float(added->dtype) == is_float((*added)[0]->dtype))
    added = (*added)[0];
  if (added->op != Op::Field || !context.reductions.contains(added->ref)) return;

  Statement fold = context.reductions.at(added->ref).fold;
  Segment& segment = fold.segments[0];
  // Along these axes a term goes to its own index, so the fold runs over the target's range.
  const AxisSet kept = old->axes - AxisSet::of(fold.bins);
  const bool has_bins =
      std::ranges::any_of(std::span(segment.outputs).subspan(1), [&](const Output& index) {
        return index.value->op != Op::Index || !added->axes.has(index.value->ref);
      });
  if (fold.op != Op::Add || !has_bins || m.axes_of_kind(kept, AxisKind::Cartesian) != kept ||
      !((kept - added->axes) & segment.ranged()).empty() ||
      (kept | segment.ranged()).size() > kMaxFieldRank)
    return;
  std::erase_if(segment.set, [&](const AxisRange& range) { return kept.has(range.axis); });
  for (const AxisId axis : kept)
    segment.set.push_back(dense_range(m, axis, extent_of_limit(m, old, axis)));
  Expr& term = segment.outputs[0].value;
  term = m.cast(term, old->dtype);
  for (const auto& [op, factor] : factors) term = m.apply(op, term, factor);
  if (value->op == Op::Sub) term = m.apply(Op::Neg, {term});
  fold.target = target;
  fold.value = old;
  fold.span = statement.span;
  statement = std::move(fold);
}

}  // namespace fencil::elaboration
