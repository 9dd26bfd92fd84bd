#include "frontend/elaborate/elaborate.hpp"

#include <algorithm>

#include "frontend/elaborate/builtins.hpp"
#include "frontend/elaborate/connectivities.hpp"
#include "frontend/elaborate/evaluator.hpp"
#include "frontend/elaborate/numbers.hpp"
#include "frontend/elaborate/parameters.hpp"
#include "frontend/elaborate/scan_ranges.hpp"
#include "frontend/elaborate/temporaries.hpp"
#include "frontend/elaborate/term_types.hpp"
#include "frontend/elaborate/versions.hpp"
#include "frontend/ir/extent.hpp"
#include "frontend/support/deep_stack.hpp"
#include "frontend/support/remedy.hpp"

namespace fencil {
namespace elaboration {
namespace {

using Kind = Value::Kind;
using Set = std::vector<AxisRange>;

class StatementElaborator {
 public:
  StatementElaborator(Program& program, const syntax::File& file, const ElaborateOptions& options)
      : program_(program),
        m_(*program.module),
        options_(options),
        c_(m_),
        dimensions_(m_, file, options),
        evaluate_(c_, file, dimensions_, scope_, options.keep_functions),
        versions_(m_) {}

  void run(const syntax::Fencil& fencil, const syntax::File& file) {
    const syntax::Name& vertical = file.vertical;
    const SpanScope span(m_, fencil.name.span);
    program_.name = fencil.name.text;
    program_.parameters = declare_parameters(c_, dimensions_, fencil);
    for (size_t id = 0; id < options_.shapes.size(); ++id) {
      m_.fields[id].bounds = options_.shapes[id].bounds;
      m_.fields[id].is_partial = options_.shapes[id].is_partial;
      if (options_.shapes[id].overhangs)
        m_.axes[m_.location(AxisSet::of(m_.fields[id].axes))].is_open = true;
    }
    for (const std::string& axis : file.axes) dimensions_.introduce(axis);
    m_.vertical = c_.axis(dimensions_.introduce(vertical.text));
    if (m_.axes[m_.vertical].kind != AxisKind::Cartesian) {
      fail_at(vertical.span,
              fmt::format("{} is a location, so it cannot be the vertical axis", vertical.text));
    }
    for (const Parameter& parameter : program_.parameters) {
      for (const FieldId field : parameter_fields({parameter})) owners_[field] = &parameter;
    }
    const std::vector<FieldId> fields = parameter_fields(program_.parameters);
    renew({fields.begin(), fields.end()}, program_.body);
    block(fencil.body, program_.body);
    versions_.finish(program_.body);
  }

  void type_of(const syntax::Term& term, TermType& result) {
    const SpanScope span(m_, term.span);
    find_type(c_, evaluate_(term), result);
  }

 private:
  void renew(std::set<FieldId> fields, std::vector<Statement>& body) {
    for (const FieldId field : std::set(fields)) {
      for (const auto& [a, b] : options_.aliases) {
        if (a == field || b == field) fields.insert({a, b});
      }
    }
    for (const FieldId field : fields) versions_.renew(field, body);
    for (const FieldId field : fields)
      scope_.bind(owners_[field]->name, value_of(c_, *owners_[field], versions_.current));
  }

  void block(const std::vector<syntax::Statement>& statements, std::vector<Statement>& body) {
    for (const syntax::Statement& parsed : statements) {
      const SpanScope span(m_, parsed.span);
      if (parsed.kind == syntax::Statement::Kind::Define ||
          parsed.kind == syntax::Statement::Kind::Temporary) {
        define(parsed);
        continue;
      }
      Statement made = statement(parsed);
      for (const auto& [name, value] : temporaries_) scope_.bind(name, value);
      if (made.kind == Statement::Kind::Assign && made.segments.empty()) continue;
      body.push_back(std::move(made));
      std::set<FieldId> written;
      const auto note = [&](const Statement& s) {
        if (s.kind != Statement::Kind::Keep)
          std::ranges::copy(targets_of(s), std::inserter(written, written.end()));
      };
      note(body.back());
      for_each_statement(std::as_const(body.back().then_body), note);
      for_each_statement(std::as_const(body.back().else_body), note);
      renew(std::move(written), body);
    }
  }

  void define(const syntax::Statement& parsed) {
    const syntax::Name& name = parsed.target.name;
    if (std::ranges::count(program_.parameters, name.text, &Parameter::name) > 0) {
      fail_at(
          name.span,
          fmt::format("`{}` is a parameter, and `=` only gives a name to an expression", name.text),
          fmt::format("to assign it, write `{} <- ...`", name.text));
    }
    if (temporaries_.contains(name.text)) {
      fail_at(name.span, fmt::format("`{}` is a temporary already", name.text),
              fmt::format("to assign it, write `{} <- ...`", name.text));
    }
    const bool is_temporary = parsed.kind == syntax::Statement::Kind::Temporary;
    if (is_temporary) temporaries_[name.text] = new_temporary(c_, parsed.type);
    scope_.bind(name.text, is_temporary ? temporaries_[name.text] : evaluate_(*parsed.value));
  }

  Statement statement(const syntax::Statement& parsed) {
    Statement made{.span = parsed.span};
    switch (parsed.kind) {
      case syntax::Statement::Kind::Assign:
        assign(parsed.target, value(*parsed.value), nullptr, parsed.value->span, made);
        break;
      case syntax::Statement::Kind::With: with_loop(parsed, made); break;
      case syntax::Statement::Kind::Fold: fold(parsed, made); break;
      default:
        made.kind = Statement::Kind::If;
        made.value = scalar(*parsed.value, DType::Bool, "the condition");
    }
    std::erase_if(made.segments, [](const Segment& segment) { return segment.outputs.empty(); });
    infer_ranges(made);
    const Value condition = Value::number(made.value);
    versions_.resolve(made);
    if (made.kind != Statement::Kind::If) return made;
    const Temporaries taken = branch(parsed.then_body, made.then_body);
    const Temporaries other = branch(parsed.else_body, made.else_body);
    for (auto& [name, value] : temporaries_)
      value = choose(c_, Op::If, condition, taken.at(name), other.at(name));
    return made;
  }

  /// Elaborates one branch of an `if`, and returns the values of the temporaries at its end.
  Temporaries branch(const std::vector<syntax::Statement>& statements,
                     std::vector<Statement>& body) {
    const std::map<FieldId, int> versions = versions_.current;
    Temporaries temporaries = temporaries_;
    const int time = scope_.now();
    block(statements, body);
    scope_.forget_since(time);
    versions_.current = versions;
    return std::exchange(temporaries_, std::move(temporaries));
  }

  void infer_ranges(Statement& made) {
    std::vector<Reading> readings;
    if (made.value) readings.push_back({&made.value});
    for (Segment& segment : made.segments) {
      for (AxisRange& range : segment.set) {
        for (Expr* part : {&range.lb, &range.ub, &range.step, &range.width}) {
          // The set's scans are inferred first, since the levels of the outputs are made of the
          // set's bounds.
          infer_scan_ranges(c_, {{Reading{part}}});
        }
      }
      const AxisRange* range = segment.range(m_.vertical);
      for (Output& output : segment.outputs) {
        Extent levels = range ? Extent{range->lb, range->ub} : Extent{};
        if (Expr target = m_.field(output.target); !range && target->axes.has(m_.vertical))
          levels = extent_of_limit(m_, target, m_.vertical);
        readings.push_back({&output.value, levels});
      }
    }
    infer_scan_ranges(c_, readings);
  }

  Value value(const syntax::Term& term) {
    const SpanScope span(m_, term.span);
    return c_.data(evaluate_(term));
  }

  Expr scalar(const syntax::Term& term, DType dtype, std::string_view what) {
    const SpanScope span(m_, term.span);
    const Value number = c_.number(value(term));
    if (!number.expr->uniform()) {
      c_.refuse(fmt::format("{} must be a scalar, but this is {}", what, describe(m_, number)),
                "a choice at each position is written `if c then a else b`; `fold` makes a scalar "
                "of a field");
    }
    return convert(c_, number, dtype, what);
  }

  Set index_set(const syntax::Term* term) {
    if (!term) return {};
    const SpanScope span(m_, term->span);
    const Value set = evaluate_(*term);
    if (!set.is(Kind::Set)) c_.mismatch("an index set such as `(K: 0 .. 10)`", set);
    return set.ranges;
  }

  const Parameter& parameter(const syntax::Target& target) {
    const std::string& name = target.name.text;
    const auto found = std::ranges::find(program_.parameters, name, &Parameter::name);
    if (found == program_.parameters.end()) {
      fail_at(target.name.span,
              fmt::format("`{}` is not a parameter, so it cannot be assigned", name),
              temporaries_.contains(name)
                  ? "a fold needs a parameter as its target"
                  : fmt::format("declare it as a parameter, or name an expression with `{} = ...;`",
                                name));
    }
    const Parameter* part = &*found;
    for (const int64_t subscript : target.subscripts) {
      if (subscript < 0 || subscript >= std::ssize(part->components)) {
        fail_at(target.span, fmt::format("`{}` has no component {}", part->name, subscript),
                "to assign a part of a field, give an index set: `target @ (K: 0 .. 1) <- ...`");
      }
      part = &part->components[subscript];
    }
    return *part;
  }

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
      segment = &made.segments.emplace_back(Segment{index_set(target.set), {}, false, target.span});
    }
    const SpanScope span(m_, where);
    if (const auto held = temporaries_.find(target.name.text); held != temporaries_.end()) {
      held->second = with_assigned(c_, held->second, target.subscripts, segment->set, values);
    } else if (target.components.empty()) {
      assign(parameter(target), values, *segment);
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
    if (values.is(Kind::List) && axes.has(m_.connectivities[values.id].slots)) {
      Expr slot = m_.index(m_.connectivities[values.id].slots);
      values = map_expressions(values.item(),
                               [&](Expr e) { return m_.substitute(e, values.variable, {{slot}}); });
    }
    values = c_.number(std::move(values));
    if (const AxisSet extra = values.expr->axes - axes; !extra.empty()) refuse_axis(field, *extra);
    segment.outputs.push_back(
        {target.field, convert(c_, values, field.dtype, fmt::format("`{}`", field.name))});
  }

  [[noreturn]] void refuse_axis(const FieldDecl& field, AxisId extra) const {
    const std::string& name = m_.axes[extra].name;
    const AxisId home = m_.location(AxisSet::of(field.axes));
    if (home != kNone && m_.axes[extra].kind == AxisKind::Location) {
      c_.refuse(fmt::format("`{}` lives on {}, but the value lives on {}", field.name,
                            m_.axes[home].name, name),
                suggest_connectivity(m_, m_.axes[home].name, name));
    }
    c_.refuse(fmt::format("the value varies along {}, which `{}` does not have", name, field.name),
              fmt::format("read it at one index, as in `x[{} = 0]`, or use a `fold`", name));
  }

  void refuse_temporaries(const syntax::Target& target) const {
    if (temporaries_.contains(target.name.text)) {
      fail_at(target.span, "a with-loop cannot assign a temporary",
              "assign each of its index sets in a statement of its own");
    }
    for (const syntax::Target& part : target.components) refuse_temporaries(part);
  }

  void with_loop(const syntax::Statement& parsed, Statement& made) {
    refuse_temporaries(parsed.target);
    for (const syntax::Segment& part : parsed.segments) {
      if (!part.set && std::ranges::any_of(made.segments, &Segment::is_default)) {
        fail_at(part.span, "this with-loop already has a default");
      }
      Segment segment{index_set(part.set), {}, !part.set, part.span};
      assign(parsed.target, value(*part.value), &segment, part.value->span, made);
      made.segments.push_back(std::move(segment));
    }
    if (parsed.segments.empty()) c_.refuse("this with-loop has no segment");
  }

  void fold(const syntax::Statement& parsed, Statement& made) {
    made.kind = Statement::Kind::Fold;
    if (parsed.target.components.empty() && !parsed.target.set)
      made.target = parameter(parsed.target).field;
    if (made.target == kNone || !m_.fields[made.target].axes.empty()) {
      fail_at(parsed.target.span, "the target of a fold must be one scalar",
              "to sum along the vertical, use a `scan`");
    }
    const FieldDecl& target = m_.fields[made.target];
    made.op = fold_op(parsed.fold_op, target.dtype);
    made.value = scalar(*parsed.value, target.dtype, "the start value");
    for (const syntax::Segment& part : parsed.segments) {
      Segment segment{index_set(part.set), {}, false, part.span};
      const SpanScope span(m_, part.value->span);
      Expr term = convert(c_, c_.number(value(*part.value)), target.dtype,
                          fmt::format("`{}`", target.name));
      segment.outputs = {{made.target, term}};
      complete(segment, term);
      made.segments.push_back(std::move(segment));
    }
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
  void refuse_stray_axis(const Segment& segment, Expr term) const {
    AxisSet known = term->axes;
    for (const FieldDecl& field : m_.fields) known |= AxisSet::of(field.axes);
    for (const AxisRange& range : segment.set) {
      if (known.has(range.axis)) continue;
      fail_at(segment.span, fmt::format("no field has the axis {}", m_.axes[range.axis].name),
              fmt::format("the term varies along {}", describe(m_, term->axes)));
    }
  }

  /// Gives a fold's segment a range for each axis of its term.
  void complete(Segment& segment, Expr term) {
    for (const AxisId axis : term->axes) {
      if (segment.range(axis)) continue;
      refuse_stray_axis(segment, term);
      const Extent shared = shared_extent(m_, {{c_.transparent(term)}}, axis);
      if (!shared) {
        c_.refuse(fmt::format("this fold has no bounds along {}", m_.axes[axis].name),
                  fmt::format("give them in its index set: `({}: lb .. ub)`", m_.axes[axis].name));
      }
      segment.set.push_back({axis, shared.lo, shared.hi, m_.integer(1), m_.integer(1)});
    }
    const AxisSet axes = segment.ranged();
    if (axes.empty()) {
      c_.refuse("this fold has no positions to run over, since its term is the same everywhere",
                "name them in its index set: `(K: lb .. ub)`");
    }
    if (m_.axes_of_kind(axes, AxisKind::Location).size() > 1 || axes.size() > kMaxFieldRank ||
        !m_.axes_of_kind(axes, AxisKind::Slot).empty()) {
      fail_at(segment.span, fmt::format("a fold cannot run over {}", describe(m_, axes)),
              fmt::format("it can have one location, no sparse axis, and {} axes in all",
                          kMaxFieldRank));
    }
  }

  Program& program_;
  Module& m_;
  const ElaborateOptions& options_;
  Context c_;
  Dimensions dimensions_;
  FencilScope scope_;
  Evaluator evaluate_;
  Versions versions_;
  Temporaries temporaries_;
  std::map<FieldId, const Parameter*> owners_;
};

const syntax::Fencil& entry_of(const syntax::File& file, const std::string& entry) {
  std::vector<std::string> names;
  for (const syntax::Fencil& fencil : file.fencils) {
    if (fencil.name.text == entry || (entry.empty() && file.fencils.size() == 1)) return fencil;
    names.push_back(fencil.name.text);
  }
  const std::string& path = file.source->name;
  if (names.empty())
    fail("{} has no fencil\nnote: one starts with `fencil name(parameter: type, ...) {{`", path);
  if (entry.empty())
    fail_with(remedy(Remedy::ChooseEntry), "{} has several fencils: {}", path, join(names));
  fail("{} has no fencil `{}`\nnote: it has {}", path, entry, join(names));
}

}  // namespace
}  // namespace elaboration

Program elaborate(const syntax::File& file, const ElaborateOptions& options) {
  Program program{std::make_shared<Module>()};
  program.module->source = file.source;
  const syntax::Fencil& fencil = elaboration::entry_of(file, options.entry);
  with_deep_stack(
      [&] { elaboration::StatementElaborator(program, file, options).run(fencil, file); });
  if (file.source)
    elaboration::restore_original_names(*program.module, program.parameters, *file.source);
  return program;
}

TermType type_of_term(const syntax::File& file, ElaborateOptions options,
                      const syntax::Term& term) {
  TermType result{.program = {std::make_shared<Module>()}};
  options.keep_functions = false;
  with_deep_stack([&] {
    elaboration::StatementElaborator elaborator(result.program, file, options);
    elaborator.run(elaboration::entry_of(file, options.entry), file);
    elaborator.type_of(term, result);
  });
  return result;
}

}  // namespace fencil
