#include "frontend/elaborate/assignments.hpp"

#include <algorithm>

#include "frontend/elaborate/builtins.hpp"
#include "frontend/elaborate/connectivities.hpp"
#include "frontend/elaborate/lists.hpp"
#include "frontend/elaborate/numbers.hpp"
#include "frontend/elaborate/reductions.hpp"
#include "frontend/ir/stored_temporaries.hpp"
#include "frontend/support/remedy.hpp"

namespace fencil::elaboration {
namespace {

using Kind = Value::Kind;

class Assigner {
 public:
  explicit Assigner(Frame& frame) : frame_(frame), c_(frame.context), m_(frame.module) {}

  Statement run(const syntax::Statement& parsed) {
    Statement made{.span = parsed.span};
    if (parsed.kind == syntax::Statement::Kind::Fold) {
      fold(parsed, made);
    } else if (parsed.kind == syntax::Statement::Kind::With) {
      with_loop(parsed, made);
    } else {
      assign(parsed.target, frame_.value(*parsed.value), nullptr, parsed.value->span, made);
    }
    std::erase_if(made.segments, [](const Segment& segment) { return segment.outputs.empty(); });
    add_bins_in_place(c_, frame_.versions.current, made);
    return made;
  }

 private:
  Value component(const Value& whole, size_t count, size_t i) {
    const Value* tuple = &whole;
    while (tuple->is(Kind::List)) tuple = &tuple->item();
    if (!tuple->is(Kind::Tuple) || tuple->parts.size() != count) {
      c_.refuse(fmt::format("the target is a tuple of {}, but the value is {}", count,
                            describe(m_, *tuple)));
    }
    return component_of(c_, whole, Value::number(m_.integer(static_cast<int64_t>(i))));
  }

  /// Adds the outputs for `target` to `segment`. If `segment` is null, each single target, and each
  /// tuple with an index set, gets a new segment.
  void assign(const syntax::Target& target, const Value& values, Segment* segment, Span where,
              Statement& made) {
    if (segment && target.set) {
      fail_at(target.set->span, "this target already has an index set",
              "give one set to the whole tuple, or one to each of its components");
    }
    if (!segment && (target.set || target.components.empty())) {
      segment = &made.segments.emplace_back(
          Segment{frame_.index_set(target.set), {}, false, target.span});
    }
    const SpanScope span(m_, where);
    if (const auto held = frame_.variables.temporaries.find(target.name.text);
        held != frame_.variables.temporaries.end()) {
      held->second = with_assigned(c_, held->second, target.subscripts, segment->set, values);
    } else if (target.components.empty()) {
      assign(frame_.stored(target), values, *segment);
    }
    for (size_t i = 0; i < target.components.size(); ++i) {
      assign(target.components[i], component(values, target.components.size(), i), segment, where,
             made);
    }
  }

  void assign(const Parameter& target, Value values, Segment& segment) {
    for (size_t i = 0; i < target.components.size(); ++i) {
      assign(target.components[i], component(values, target.components.size(), i), segment);
    }
    if (target.field == kNone) return;
    const FieldDecl& field = m_.fields[target.field];
    const AxisSet axes = AxisSet::of(field.axes);
    for (const AxisRange& range : segment.set) {
      if (axes.has(range.axis)) continue;
      fail_at(segment.span,
              fmt::format("`{}` has no axis {}", field.name, m_.axes[range.axis].name),
              fmt::format("its axes are {}", describe(m_, axes)));
    }
    if (const AxisId slots = slots_to_fill(c_, values, axes); slots != kNone) {
      Expr slot = m_.index(slots);
      values = map_expressions(values.item(),
                               [&](Expr e) { return m_.substitute(e, values.variable, {{slot}}); });
    }
    values = c_.number(std::move(values));
    try {
      if (const AxisSet extra = values.expr->axes - axes; !extra.empty())
        refuse_axis(field, *extra);
      segment.outputs.push_back(
          {target.field, convert(c_, values, field.dtype, fmt::format("`{}`", field.name))});
    } catch (Error& error) {
      if (field.role != FieldRole::Temporary)
        error.add_note(remedy(Remedy::Redeclare, {field.name}));
      throw;
    }
  }

  [[noreturn]] void refuse_axis(const FieldDecl& field, AxisId extra) const {
    const std::string& name = m_.axes[extra].name;
    const AxisId home = m_.location(AxisSet::of(field.axes));
    if (home != kNone && m_.axes[extra].kind == AxisKind::Location) {
      c_.refuse(fmt::format("`{}` lives on {}, but the value lives on {}", field.name,
                            m_.axes[home].name, name),
                suggest_connectivity(m_, m_.axes[home].name, name));
    }
    const bool may_get_axes = field.role == FieldRole::Temporary;
    c_.refuse(fmt::format("the value varies along {}, which `{}` does not have", name, field.name),
              fmt::format(
                  "{1}read it at one index, as in `x[{0} = 0]`, or reduce it, as in `sum(x, {0})`",
                  name, may_get_axes ? "declare the temporary with that axis; or " : ""));
  }

  void refuse_temporaries(const syntax::Target& target) const {
    if (frame_.variables.temporaries.contains(target.name.text)) {
      fail_at(target.span, "a with-loop cannot assign a temporary that has no axes",
              "declare its axes, or assign each index set in a statement of its own");
    }
    for (const syntax::Target& part : target.components) refuse_temporaries(part);
  }

  void with_loop(const syntax::Statement& parsed, Statement& made) {
    refuse_temporaries(parsed.target);
    for (const syntax::Segment& part : parsed.segments) {
      if (!part.set && std::ranges::any_of(made.segments, &Segment::is_default)) {
        fail_at(part.span, "this with-loop already has a default");
      }
      Segment segment{frame_.index_set(part.set), {}, !part.set, part.span};
      assign(parsed.target, frame_.value(*part.value), &segment, part.value->span, made);
      made.segments.push_back(std::move(segment));
    }
    if (parsed.segments.empty()) c_.refuse("this with-loop has no segment");
  }

  void fold(const syntax::Statement& parsed, Statement& made) {
    made.kind = Statement::Kind::Fold;
    if (parsed.target.components.empty() && !parsed.target.set)
      made.target = frame_.stored(parsed.target).field;
    if (made.target == kNone ||
        !m_.axes_of_kind(m_.field(made.target)->axes, AxisKind::Slot).empty()) {
      fail_at(parsed.target.span, "the target of a fold must be one whole scalar or dense field",
              "for any other target, write the reduction as an expression, such as `sum(x, I)`");
    }
    const FieldDecl& target = m_.fields[made.target];
    Expr old = m_.field(made.target, frame_.versions.current.at(made.target));
    made.op = fold_op(parsed.fold_op, target.dtype);
    if (made.op == Op::Mul && is_float(target.dtype) && !target.axes.empty())
      fail_at(parsed.fold_op.span, "a product of floats needs a scalar as its target");
    made.value = frame_.value(*parsed.value).expr == old
                     ? old
                     : frame_.scalar(*parsed.value, target.dtype, "the start value");
    for (const syntax::Name& name : parsed.bins) {
      const AxisId axis = m_.find_axis(name.text).value_or(kNone);
      if (!(old->axes - AxisSet::of(made.bins)).has(axis))
        fail_at(name.span, fmt::format("`{}` has no further axis {}", target.name, name.text));
      made.bins.push_back(axis);
    }
    const AxisId location = m_.location(old->axes - AxisSet::of(made.bins));
    for (const syntax::Segment& part : parsed.segments) {
      std::vector<AxisRange> set = frame_.index_set(part.set);
      const SpanScope span(m_, part.value->span);
      std::vector<Expr> values = term_and_indices(made, frame_.value(*part.value));
      if (location != kNone) values.push_back(m_.index(location));
      Segment& segment = made.segments.emplace_back(fold_segment(m_, std::move(set), values));
      segment.span = part.span;
      for (const AxisId axis : old->axes - AxisSet::of(made.bins) - segment.ranged())
        segment.set.push_back(dense_range(m_, axis, extent_of_limit(m_, old, axis)));
      complete(segment, values);
    }
    if (location != kNone) made.bins.push_back(location);
  }

  std::vector<Expr> term_and_indices(const Statement& fold, const Value& value) {
    const FieldDecl& target = m_.fields[fold.target];
    const size_t count = 1 + fold.bins.size();
    if (count > 1 && (!value.is(Kind::Tuple) || value.parts.size() != count))
      c_.mismatch("a tuple of the term and an index for each axis of the bins", value);
    std::vector<Expr> values = {convert(c_, c_.number(count > 1 ? value.parts[0] : value),
                                        target.dtype, fmt::format("`{}`", target.name))};
    for (size_t n = 1; n < count; ++n) values.push_back(c_.integer(value.parts[n], "an index"));
    return values;
  }

  Op fold_op(const syntax::Name& name, DType dtype) {
    const SpanScope span(m_, name.span);
    for (const Op op : {Op::Add, Op::Mul, Op::Min, Op::Max, Op::And, Op::Or}) {
      if (info_of(op).name != name.text) continue;
      if (is_float(dtype) && info_of(op).kind == OpKind::Logical)
        c_.refuse(fmt::format("`{}` cannot fold floats", name.text));
      return dtype == DType::Bool ? on_bools(c_, op) : op;
    }
    c_.refuse(fmt::format("a fold cannot use `{}`", name.text),
              "its operations are `plus`, `multiplies`, `minimum`, `maximum`, `and_` and `or_`");
  }

  /// Refuses an axis of a fold's set that neither the term nor any field has. When the set also
  /// leaves out an axis of the term, the stray axis is a misspelling, and would count each term
  /// several times.
  void refuse_stray_axis(const Segment& segment, AxisSet of_term) const {
    AxisSet known = of_term;
    for (const FieldDecl& field : m_.fields) known |= AxisSet::of(field.axes);
    for (const AxisRange& range : segment.set) {
      if (known.has(range.axis)) continue;
      fail_at(segment.span, fmt::format("no field has the axis {}", m_.axes[range.axis].name),
              fmt::format("the term varies along {}", describe(m_, of_term)));
    }
  }

  /// Gives a fold's segment a range for each axis of its values.
  void complete(Segment& segment, std::vector<Expr> values) {
    AxisSet axes;
    for (Expr e : values) axes |= e->axes;
    for (const AxisId axis : axes - segment.ranged()) {
      refuse_stray_axis(segment, axes);
      for (Expr& e : values) e = c_.transparent(e);
      const Extent shared = shared_extent(m_, values, axis);
      if (!shared) {
        c_.refuse(fmt::format("this fold has no bounds along {}", m_.axes[axis].name),
                  fmt::format("give them in its index set: `({}: lb .. ub)`", m_.axes[axis].name));
      }
      segment.set.push_back(dense_range(m_, axis, shared));
    }
    check_fold_axes(m_, segment);
  }

  Frame& frame_;
  Context& c_;
  Module& m_;
};

}  // namespace

Statement elaborate_assignment(Frame& frame, const syntax::Statement& parsed) {
  return Assigner(frame).run(parsed);
}

}  // namespace fencil::elaboration
