#include "frontend/elaborate/blocks.hpp"

#include <algorithm>

#include "frontend/elaborate/arguments.hpp"
#include "frontend/elaborate/assigned_names.hpp"
#include "frontend/elaborate/assignments.hpp"
#include "frontend/elaborate/numbers.hpp"
#include "frontend/elaborate/parameters.hpp"
#include "frontend/ir/stored_temporaries.hpp"

namespace fencil::elaboration {
namespace {

/// Calls can multiply the statements of a fencil. Planning compares statements with each other, so
/// their number is limited.
constexpr int kMostStatementsWithCalls = 20'000;

bool has_axes(const syntax::Type& type) {
  return !type.axes.empty() || std::ranges::any_of(type.components, has_axes);
}

class BlockElaborator {
  using Parsed = syntax::Statement;
  using Block = std::span<const Parsed>;
  using Body = std::vector<Statement>;

 public:
  BlockElaborator(Frame& frame, const syntax::File& file)
      : f_(frame), m_(frame.module), assigned_(file) {}

  void block(Block statements, Body& body) {
    std::optional<AssignedNames::Found> assigned;
    // The names from outside a loop that the block gives again, by the time of that.
    std::map<int, const syntax::Name*> given_again;
    for (const Parsed& parsed : statements) {
      const SpanScope span(m_, parsed.span);
      if (parsed.kind != Parsed::Kind::Define && ++statements_ > kMostStatementsWithCalls) {
        f_.context.refuse(fmt::format("with its calls, the fencil has more than {} statements",
                                      kMostStatementsWithCalls),
                          "repeat statements with `for`");
      }
      switch (parsed.kind) {
        case Parsed::Kind::Define:
          define(parsed, body);
          // The REPL gives its definitions anew before every statement, as statements of one word.
          if (loop_start_ > 0 && parsed.span.end != parsed.target.name.span.end &&
              f_.scope.find(parsed.target.name.text, loop_start_))
            given_again[f_.scope.now() - 1] = &parsed.target.name;
          break;
        case Parsed::Kind::Temporary:
          if (!assigned) assigned = assigned_.in(statements);
          declare(parsed, assigned->stored.contains(parsed.target.name.text), body);
          break;
        case Parsed::Kind::If: choice(parsed, body); break;
        case Parsed::Kind::For: for_loop(parsed, body); break;
        case Parsed::Kind::While: while_loop(parsed, body); break;
        case Parsed::Kind::Call: call(parsed, body); break;
        default: assignment(parsed, body);
      }
    }
    for (const auto& [time, name] : given_again) {
      if (!f_.scope.was_read(time)) warn_of_lost_value(*name);
    }
  }

 private:
  void warn_of_lost_value(const syntax::Name& name) {
    if (!name.span.source->origins.empty() || !warned_.insert(name.span.place()).second) return;
    m_.warnings.push_back(diagnose_at(
        name.span,
        fmt::format(
            "this value of `{}` is never used, since a name lasts only to the end of its block",
            name.text),
        fmt::format("to carry a value into the next round, declare `temporary {0}: TYPE;` before "
                    "the loop, and write `{0} <- ...`",
                    name.text)));
    m_.warnings.back().is_warning = true;
  }

  void rounds(const Parsed& loop, int start, Body& body) {
    const int outer = std::exchange(loop_start_, start);
    block(loop.then_body, body);
    loop_start_ = outer;
  }

  void assignment(const Parsed& parsed, Body& body) {
    Statement made = elaborate_assignment(f_, parsed);
    bind_temporaries(body);
    if (made.kind == Statement::Kind::Assign && made.segments.empty()) return;
    const std::vector<FieldId> targets = targets_of(made);
    f_.add(std::move(made), body);
    f_.renew({targets.begin(), targets.end()}, body);
  }

  void bind_temporaries(Body& body) {
    for (const auto& [name, value] : f_.variables.temporaries) {
      f_.compute_reductions(value, body);
      f_.scope.bind(name, value);
    }
  }

  void refuse_assignable(const syntax::Name& name, std::string_view use) const {
    const std::string remedy = fmt::format("to assign it, write `{} <- ...`", name.text);
    if (f_.variables.is_parameter(name.text))
      fail_at(name.span, fmt::format("`{}` is a parameter, and {}", name.text, use), remedy);
    if (f_.variables.temporaries.contains(name.text) || f_.variables.stored.contains(name.text))
      fail_at(name.span, fmt::format("`{}` is a temporary already", name.text), remedy);
  }

  void define(const Parsed& parsed, Body& body) {
    refuse_assignable(parsed.target.name, "`=` only gives a name to an expression");
    note_name(m_, parsed.target.name, *parsed.value);
    Value value = f_.evaluate(*parsed.value);
    f_.compute_reductions(value, body);
    f_.scope.bind(parsed.target.name.text, std::move(value));
  }

  void declare(const Parsed& parsed, bool needs_memory, Body& body) {
    const std::string& name = parsed.target.name.text;
    refuse_assignable(parsed.target.name, "cannot be a temporary too");
    if (!needs_memory && !has_axes(parsed.type) && !parsed.target.set) {
      f_.scope.bind(name, f_.variables.temporaries[name] = new_temporary(f_.context, parsed.type));
      return;
    }
    const std::vector<AxisRange> set = f_.index_set(parsed.target.set);
    AxisSet axes;
    Statement fill{.span = parsed.span};
    f_.variables.stored[name] =
        declare_fields(f_.context, f_.dimensions, name, parsed.type, [&](FieldDecl field) {
          axes |= AxisSet::of(field.axes);
          const FieldId id = add_temporary(parsed, std::move(field), set, body);
          fill.segments.push_back(
              {.outputs = {{id, m_.missing(m_.fields[id].dtype)}}, .span = parsed.span});
          return id;
        });
    for (const AxisRange& range : set) {
      if (m_.axes_of_kind(axes, AxisKind::Cartesian).has(range.axis) && range.step->is(1) &&
          range.width->is(1))
        continue;
      fail_at(parsed.target.set->span,
              fmt::format("`{}` cannot have this range along {}", name, m_.axes[range.axis].name),
              "the set gives ranges with no step to the temporary's axes; a location is whole");
    }
    const std::vector<FieldId> fields = targets_of(fill);
    f_.add(std::move(fill), body);
    f_.renew({fields.begin(), fields.end()}, body);
  }

  FieldId add_temporary(const Parsed& parsed, FieldDecl field, const std::vector<AxisRange>& set,
                        Body& body) {
    std::vector<AxisRange> bounds;
    std::vector<int> key;
    for (const AxisId axis : m_.axes_of_kind(AxisSet::of(field.axes), AxisKind::Cartesian)) {
      const auto given = std::ranges::find(set, axis, &AxisRange::axis);
      const Extent range =
          given == set.end() ? shared_range(field.name, axis)
                             : Extent{f_.context.inliner(given->lb), f_.context.inliner(given->ub)};
      bounds.push_back(dense_range(m_, axis, range));
      key.insert(key.end(), {range.lo->id, range.hi->id});
    }
    // No two calls of one fencil are under way at once, so they can share the memory.
    FieldId& id = temporaries_.try_emplace({&parsed, field.name, key}, kNone).first->second;
    if (id != kNone && !m_.fields[id].is_resized) return id;
    field.role = FieldRole::Temporary;
    id = m_.add_field(std::move(field));
    if (std::optional<Statement> resize = set_bounds(m_, id, std::move(bounds)))
      f_.add(*std::move(resize), body);
    return id;
  }

  Extent shared_range(const std::string& name, AxisId axis) {
    Extent shared;
    for (Expr e : f_.variables.arguments) {
      if (e->axes.has(axis))
        shared = intersect(m_, shared, shared_extent(m_, {{f_.context.transparent(e)}}, axis));
    }
    if (shared) return shared;
    f_.context.refuse(
        fmt::format("no parameter gives `{}` a range along {}", name, m_.axes[axis].name),
        fmt::format("give it one after the type: `@ ({}: lb .. ub)`", m_.axes[axis].name));
  }

  /// Runs `elaborate` for an inner block, and then takes back all that the block has named. Returns
  /// the values that the temporaries had at its end.
  Temporaries inside_block(const std::function<void()>& elaborate) {
    const std::map<FieldId, int> versions = f_.versions.current;
    const std::set<FieldId> computed = f_.computed;
    Variables variables = f_.variables;
    const int time = f_.scope.now();
    elaborate();
    f_.scope.forget_since(time);
    f_.versions.current = versions;
    f_.computed = computed;
    return std::exchange(f_.variables, std::move(variables)).temporaries;
  }

  /// The fields that the statements write, of those that have versions here.
  std::set<FieldId> written_by(std::span<const Statement> statements) const {
    std::set<FieldId> written;
    for (const Statement& statement : statements) {
      for (const FieldId target : targets_of(statement)) {
        if (f_.versions.current.contains(target)) written.insert(target);
      }
      written.merge(written_by(statement.then_body));
      written.merge(written_by(statement.else_body));
    }
    return written;
  }

  void choice(const Parsed& parsed, Body& body) {
    Expr condition = f_.scalar(*parsed.value, DType::Bool, "the condition");
    f_.add({.kind = Statement::Kind::If, .value = condition, .span = parsed.span}, body);
    Statement& made = body.back();
    const Temporaries taken = inside_block([&] { block(parsed.then_body, made.then_body); });
    const Temporaries other = inside_block([&] { block(parsed.else_body, made.else_body); });
    for (auto& [name, value] : f_.variables.temporaries) {
      value = choose(f_.context, Op::If, Value::number(condition), taken.at(name), other.at(name));
      f_.scope.bind(name, value);
    }
    f_.renew(written_by({&made, 1}), body);
  }

  /// The fields of the names that a loop's block assigns.
  std::set<FieldId> carried_by(const Parsed& loop) {
    std::set<FieldId> fields;
    for (const std::string& name : assigned_.in(loop.then_body).all) {
      if (!f_.variables.stored.contains(name)) continue;
      for (const FieldId id : parameter_fields({f_.variables.stored.at(name)})) fields.insert(id);
    }
    return fields;
  }

  FieldId add_scalar(std::string name, DType dtype) {
    return m_.add_field({.name = std::move(name), .dtype = dtype, .role = FieldRole::Temporary});
  }

  void for_loop(const Parsed& parsed, Body& body) {
    const syntax::Name& name = parsed.target.name;
    refuse_assignable(name, "cannot count a loop too");
    const auto bound = [&](const syntax::Term& term) {
      const SpanScope span(m_, term.span);
      return f_.context.uniform_integer(f_.value(term), "a bound of the loop");
    };
    const Extent counted{bound(*parsed.arguments[0]), bound(*parsed.arguments[1])};
    const FieldId counter = add_scalar(name.text, DType::Int64);
    f_.add({.kind = Statement::Kind::For,
            .target = counter,
            .span = parsed.span,
            .ranges = {dense_range(m_, kNone, counted)}},
           body);
    const std::set<FieldId> carried = carried_by(parsed);
    inside_block([&] {
      f_.renew(carried, body.back().then_body);
      f_.scope.bind(name.text, Value::number(m_.field(counter)));
      rounds(parsed, f_.scope.now() - 1, body.back().then_body);
    });
    f_.renew(carried, body);
  }

  void while_loop(const Parsed& parsed, Body& body) {
    const auto condition = [&] {
      return f_.scalar(*parsed.value, DType::Bool, "the condition of a loop");
    };
    // A condition with a reduction needs statements. They run before the loop and at the end of
    // each round, and leave the answer in a scalar.
    const bool reduces = std::ranges::any_of(topological_order({{condition()}}), [&](Expr e) {
      return f_.context.reductions.contains(field_named_by(e));
    });
    const FieldId answer = reduces ? add_scalar("goes_on", DType::Bool) : kNone;
    const auto test = [&](Body& into) {
      if (!reduces) return;
      f_.add({.segments = {{.outputs = {{answer, condition()}}, .span = parsed.span}},
              .span = parsed.span},
             into);
    };
    test(body);
    const std::set<FieldId> carried = carried_by(parsed);
    inside_block([&] {
      Body inner;
      f_.renew(carried, inner);
      f_.add({.kind = Statement::Kind::While,
              .value = reduces ? m_.field(answer) : condition(),
              .span = parsed.span},
             body);
      with_own_names([&] { rounds(parsed, f_.scope.now(), inner); });
      test(inner);
      body.back().then_body = std::move(inner);
    });
    f_.renew(carried, body);
  }

  void call(const Parsed& parsed, Body& body) {
    const syntax::Fencil& callee = assigned_.callee(parsed);
    if (parsed.arguments.size() != callee.parameters.size()) {
      f_.context.refuse(fmt::format(
          "`{}` takes {} argument{}, but gets {}", callee.name.text, callee.parameters.size(),
          callee.parameters.size() == 1 ? "" : "s", parsed.arguments.size()));
    }
    assigned_.refuse_recursion(parsed);
    Variables inner{&callee};
    Values values;
    for (size_t n = 0; n < callee.parameters.size(); ++n) {
      auto [stored, value] = pass_argument(f_, callee.parameters[n], *parsed.arguments[n],
                                           assigned_.assigns(parsed, n));
      if (stored) inner.stored[callee.parameters[n].name.text] = *std::move(stored);
      f_.compute_reductions(value, body);
      map_expressions(value, [&](Expr e) { return inner.arguments.emplace_back(e); });
      values.push_back(std::move(value));
    }
    with_own_names([&] {
      f_.variables = std::move(inner);
      const int horizon = std::exchange(f_.scope.horizon, f_.scope.now());
      for (size_t n = 0; n < values.size(); ++n)
        f_.scope.bind(callee.parameters[n].name.text, std::move(values[n]));
      try {
        block(callee.body, body);
      } catch (Error& error) {
        error.add_note(
            {fmt::format("in the call of `{}` at {}", callee.name.text, parsed.span.place())});
        throw;
      }
      f_.scope.horizon = horizon;
    });
  }

  /// Runs `elaborate` for statements that run whenever those around them do. Their names are taken
  /// back afterwards, and the fields keep their new versions.
  void with_own_names(const std::function<void()>& elaborate) {
    const std::map<FieldId, int> before = f_.versions.current;
    Variables variables = f_.variables;
    const int time = f_.scope.now();
    elaborate();
    f_.scope.forget_since(time);
    f_.variables = std::move(variables);
    std::set<FieldId> changed;
    for (const auto& [field, version] : before) {
      if (f_.versions.current.at(field) != version) changed.insert(field);
    }
    f_.rebind(changed);
  }

  Frame& f_;
  Module& m_;
  AssignedNames assigned_;
  int statements_ = 0;
  /// The time in the scope at which the innermost loop began, or 0 outside loops.
  int loop_start_ = 0;
  std::set<std::string> warned_;
  /// The field of each temporary, by its declaration, its component's name and its bounds.
  std::map<std::tuple<const Parsed*, std::string, std::vector<int>>, FieldId> temporaries_;
};

}  // namespace

void elaborate_block(Frame& frame, const syntax::File& file,
                     std::span<const syntax::Statement> statements, std::vector<Statement>& body) {
  BlockElaborator(frame, file).block(statements, body);
}

}  // namespace fencil::elaboration
