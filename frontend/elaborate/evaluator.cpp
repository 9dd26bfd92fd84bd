#include "frontend/elaborate/evaluator.hpp"

#include <algorithm>

#include "frontend/elaborate/builtins.hpp"
#include "frontend/elaborate/lists.hpp"
#include "frontend/elaborate/moves.hpp"
#include "frontend/elaborate/numbers.hpp"
#include "frontend/elaborate/truncation.hpp"
#include "frontend/support/deep_stack.hpp"
#include "frontend/support/remedy.hpp"
#include "frontend/text/free_names.hpp"

namespace fencil::elaboration {
namespace {

using syntax::Term;
using Kind = Value::Kind;

constexpr int64_t kMaxSteps = 10'000'000;
constexpr size_t kShortBuiltin = 5;

/// Names from Python, C and Fortran, each with what to write instead.
constexpr auto kForeignNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"min", "`minimum(a, b)` or `min_over(list)`"},
    {"max", "`maximum(a, b)` or `max_over(list)`"},
    {"pow", "`power(a, b)`"},
    {"where", "`if c then a else b`"},
    {"astype", "`float32(x)`, or the name of another type"},
    {"mean", "`sum(x, K) / (hi(x, K) - lo(x, K))`"},
    {"any", "`max_over(c, K)`"},
    {"all", "`min_over(c, K)`"},
    {"neighbor_sum", "`sum(list)`"},
    {"clamp", "`clip(x, low, high)`"},
    {"rint", "`round`"},
    {"asin", "`arcsin`"},
    {"acos", "`arccos`"},
    {"atan", "`arctan`"},
    {"atan2", "`arctan2`"},
    {"True", "`true`"},
    {"False", "`false`"},
    {"NaN", "`nan`"},
    {"Inf", "`inf`"},
});

std::string_view text_of(Span span) {
  if (!span.source->origins.empty()) return {};
  return std::string_view(span.source->text).substr(span.begin, span.end - span.begin);
}

}  // namespace

void note_name(Module& module, const syntax::Name& name, const Term& term) {
  const Term* result = &term;
  while (result->kind == Term::Kind::Lambda || result->kind == Term::Kind::Let)
    result = result->children.back();
  module.value_names.add({name.text, term.span, result->span});
}

struct Evaluator::Local {
  const std::string* name;
  Value value;
  std::shared_ptr<const Local> outer;
};

Evaluator::Evaluator(Context& context, const syntax::File& file, Dimensions& dimensions,
                     const FencilScope& scope, bool keep_functions)
    : context_(context),
      dimensions_(dimensions),
      scope_(scope),
      keep_functions_(keep_functions),
      instances_(context),
      builtins_(make_builtins(context)) {
  for (const syntax::Definition& definition : file.definitions)
    definitions_[definition.name.text] = &definition;
  for (const syntax::Fencil& fencil : file.fencils) fencils_.insert(fencil.name.text);
  refuse_recursion();
}

/// A definition hides a builtin, but not in an imported file that knows nothing of the definition.
const syntax::Definition* Evaluator::definition_of(const syntax::Name& use) const {
  const auto found = definitions_.find(use.text);
  if (found == definitions_.end()) return nullptr;
  const Source* user = use.span.source;
  const bool means_builtin = user && user->is_imported && builtins_.contains(use.text) &&
                             !user->reaches(*found->second->name.span.source);
  return means_builtin ? nullptr : found->second;
}

void Evaluator::refuse_recursion() const {
  std::map<std::string, bool> finished;
  const std::function<void(const syntax::Name&)> visit = [&](const syntax::Name& use) {
    const syntax::Definition* definition = definition_of(use);
    if (!definition) return;
    make_room(0);
    if (const auto [state, is_new] = finished.emplace(use.text, false); is_new) {
      for (const syntax::Name& inner : free_names(*definition->term)) visit(inner);
      state->second = true;
    } else if (!state->second) {
      fail_at(use.span, fmt::format("`{}` is defined in terms of itself", use.text),
              "there is no recursion; a recurrence along the vertical is a `scan`");
    }
  };
  for (const auto& entry : definitions_) visit(entry.second->name);
}

Value Evaluator::evaluate(const Term& term, const Environment& environment) {
  const SpanScope span(context_.module, term.span);
  if (depth_ == kMaxDepth) {
    context_.refuse(fmt::format("terms and calls are nested more than {} deep here", kMaxDepth),
                    "a function must not be applied to itself");
  }
  make_room(context_.module.depth());
  if (++steps_ > kMaxSteps)
    context_.refuse(fmt::format("expanding the functions takes more than {} steps", kMaxSteps));
  const std::unique_ptr<int, void (*)(int*)> level(&++depth_, [](int* depth) { --*depth; });

  switch (term.kind) {
    case Term::Kind::Literal:
      return Value::number(context_.module.literal(term.value), term.value.dtype != DType::Bool);
    case Term::Kind::Name: return look_up(term.names[0], environment);
    case Term::Kind::Operator: return operation(term, environment);
    case Term::Kind::Call: return call(term, environment);
    case Term::Kind::Bracket: return bracket(term, environment);
    case Term::Kind::Absolute: {
      const AxisId axis = context_.axis(look_up(term.names[0], environment));
      return Value::move({Op::At, axis,
                          context_.integer(evaluate(*term.children[0], environment), "an index"),
                          term.span});
    }
    case Term::Kind::Tuple: return context_.tuple(evaluate_all(term.children, environment));
    case Term::Kind::Lambda:
      return Value::function(
          {"fn", static_cast<int>(term.names.size()), closure(term, environment)});
    case Term::Kind::Let: {
      note_name(context_.module, term.names[0], *term.children[0]);
      auto local = std::make_shared<Local>(
          Local{&term.names[0].text, evaluate(*term.children[0], environment), environment.locals});
      return evaluate(*term.children[1], {std::move(local), environment.time});
    }
    case Term::Kind::If: {
      const Values parts = evaluate_all(term.children, environment);
      return choose(context_, Op::If, parts[0], parts[1], parts[2]);
    }
    default: return index_set(term, environment);
  }
}

Values Evaluator::evaluate_all(std::span<const Term* const> terms, const Environment& environment) {
  Values values;
  values.reserve(terms.size());
  for (const Term* term : terms) values.push_back(evaluate(*term, environment));
  return values;
}

std::optional<Value> Evaluator::find_value(const syntax::Name& use,
                                           const Environment& environment) {
  const std::string& name = use.text;
  for (const Local* local = environment.locals.get(); local; local = local->outer.get()) {
    if (*local->name == name) return local->value;
  }
  if (const Value* named = scope_.find(name, environment.time)) return *named;
  const syntax::Definition* definition = definition_of(use);
  if (!definition) return std::nullopt;
  if (!defined_.contains(name)) defined_.emplace(name, define(*definition));
  return defined_.at(name);
}

Value Evaluator::look_up(const syntax::Name& name, const Environment& environment, bool is_called) {
  const SpanScope span(context_.module, name.span);
  if (std::optional<Value> value = find_value(name, environment)) return *std::move(value);
  if (std::optional<Value> dimension = dimensions_.find(name.text)) return *std::move(dimension);
  if (const auto builtin = builtins_.find(name.text); builtin != builtins_.end())
    return builtin->second;

  std::vector<std::string> known = is_called ? std::vector<std::string>() : dimensions_.names();
  const auto consider = [&](const std::string& other, const Value* value) {
    if (value && (!is_called || value->is(Kind::Function))) known.push_back(other);
  };
  for (const std::string& own : scope_.names()) consider(own, scope_.find(own, environment.time));
  for (const Local* local = environment.locals.get(); local; local = local->outer.get())
    consider(*local->name, &local->value);
  for (const auto& entry : definitions_) known.push_back(entry.first);
  for (const auto& [other, builtin] : builtins_) {
    // A variable such as `cost` is close to some short builtin by chance.
    if (is_called || !builtin.is(Kind::Function) || other.size() > kShortBuiltin)
      consider(other, &builtin);
  }
  std::string remedy = suggest(name.text, known);
  for (const auto& [foreign, ours] : kForeignNames) {
    if (name.text == foreign) remedy = fmt::format("write {}", ours);
  }
  if (scope_.find(name.text, scope_.now()))
    remedy = "a function sees only its parameters: pass it as an argument";
  if (fencils_.contains(name.text))
    remedy = fmt::format("it is a fencil, which has no value; call it as a statement: `{}(...);`",
                         name.text);
  if (remedy.empty() && name.text.size() == 1 && name.text[0] >= 'A' && name.text[0] <= 'Z')
    remedy = "an axis exists once the type of a parameter names it";
  try {
    context_.refuse(fmt::format("`{}` is not defined", name.text), remedy);
  } catch (Error& error) {
    if (remedy.empty()) error.add_note(fencil::remedy(Remedy::Define, {name.text}));
    throw;
  }
}

Value Evaluator::define(const syntax::Definition& definition) {
  note_name(context_.module, definition.name, *definition.term);
  if (definition.term->kind != Term::Kind::Lambda) return evaluate(*definition.term, {});
  const auto invoke = [this, &definition, body = closure(*definition.term, {})](Values arguments) {
    const std::optional<Value> kept =
        keep_functions_ ? instances_.call(definition, arguments, body) : std::nullopt;
    return kept ? *kept : body(std::move(arguments));
  };
  return Value::function(
      {definition.name.text, static_cast<int>(definition.term->names.size()), invoke, true});
}

std::function<Value(Values)> Evaluator::closure(const Term& lambda,
                                                const Environment& environment) {
  Memory& memory = memories_.emplace_back();
  return [this, &lambda, environment, &memory](Values arguments) {
    std::vector<int64_t> key;
    for (const Value& argument : arguments) append_key(argument, key);
    if (const auto found = memory.find(key); found != memory.end()) return found->second.second;
    Environment inner = environment;
    for (size_t i = 0; i < arguments.size(); ++i) {
      inner.locals =
          std::make_shared<Local>(Local{&lambda.names[i].text, arguments[i], inner.locals});
    }
    const int64_t open_scans = context_.open_scans;
    Value result = evaluate(*lambda.children[0], inner);
    if (context_.open_scans == open_scans)
      memory.try_emplace(std::move(key), std::move(arguments), result);
    return result;
  };
}

Value Evaluator::operation(const Term& term, const Environment& environment) {
  Values operands = evaluate_all(term.children, environment);
  if (std::optional<Value> move = index_arithmetic(context_, term.op, operands))
    return *std::move(move);
  const bool truncates = drops_remainder(term, operands);
  Value result = apply_op(context_, term.op, std::move(operands));
  if (truncates) result.truncated = &term;
  const Value* number = &result;
  while (number->is(Kind::List)) number = &number->item();
  if (info_of(term.op).kind == OpKind::Logical && number->expr->dtype != DType::Bool) {
    context_.refuse(
        fmt::format("`{}` needs bools, but gets {}", info_of(term.op).symbol,
                    name_of(number->expr->dtype)),
        fmt::format("compare first, as in `x != 0`; `{}` works bit by bit", info_of(term.op).name));
  }
  return result;
}

Value Evaluator::call(const Term& term, const Environment& environment) {
  const Term& callee = *term.children[0];
  Value function = callee.kind == Term::Kind::Name ? look_up(callee.names[0], environment, true)
                                                   : evaluate(callee, environment);
  // A field may be called `sum` or `lo` without hiding the builtin.
  if (!function.is(Kind::Function) && callee.kind == Term::Kind::Name &&
      builtins_.contains(callee.names[0].text)) {
    function = builtins_.at(callee.names[0].text);
  }
  // The axis of a reduction's bins may be one that no parameter has.
  for (const Term* argument : term.children) {
    if (argument->kind == Term::Kind::Absolute && !find_value(argument->names[0], environment))
      dimensions_.introduce(argument->names[0].text);
  }
  Values arguments = evaluate_all(std::span(term.children).subspan(1), environment);
  const bool enters_definition =
      environment.time != 0 && function.callable && definitions_.contains(function.callable->name);
  if (!enters_definition) return context_.call(function, std::move(arguments));
  try {
    return context_.call(function, std::move(arguments));
  } catch (Error& error) {
    const std::string place = term.span.place();
    if (error.diagnostic().place.text() != place)
      error.add_note({fmt::format("in the call of `{}` at {}", function.callable->name, place)});
    throw;
  }
}

Value Evaluator::bracket(const Term& term, const Environment& environment) {
  Value operand = evaluate(*term.children[0], environment);
  std::vector<Move> moves;
  for (const Term* item : std::span(term.children).subspan(1)) {
    const Value value = evaluate(*item, environment);
    const SpanScope span(context_.module, item->span);
    if (value.is(Kind::Move)) {
      moves.push_back(value.moves[0]);
    } else if (value.is(Kind::Axis)) {
      moves.push_back({Op::Shift, value.id, context_.module.integer(0), item->span});
    } else if (value.is(Kind::Connectivity)) {
      moves.push_back({Op::Neighbor, value.id, nullptr, item->span});
    } else if (term.children.size() > 2) {
      context_.refuse("each item of this bracket must name its axis",
                      "write `u[I + 1, J - 1]` or `u[I = 0, J = 0]`");
    } else if (operand.is(Kind::Connectivity)) {
      return Value::move(
          {Op::Neighbor, operand.id, slot_of(context_, operand.id, value), term.span});
    } else {
      if (operand.is(Kind::Iterator)) operand = context_.data(std::move(operand));
      return operand.is(Kind::List) ? list_item(context_, operand, value)
                                    : component_of(context_, operand, value);
    }
  }
  return read_after(context_, moves, std::move(operand), text_of(term.children[0]->span));
}

Value Evaluator::index_set(const Term& term, const Environment& environment) {
  constexpr std::array<std::string_view, 4> roles = {"a bound", "a bound", "a step", "a width"};
  Value set{Kind::Set};
  for (size_t n = 0; n < term.names.size(); ++n) {
    std::array<Expr, 4> parts{};
    for (size_t i = 0; i < parts.size(); ++i) {
      const Term& part = *term.children[4 * n + i];
      const SpanScope span(context_.module, part.span);
      parts[i] = context_.uniform_integer(evaluate(part, environment), roles[i]);
    }
    const SpanScope span(context_.module, term.names[n].span);
    const std::optional<Value> bound = find_value(term.names[n], environment);
    const AxisId axis = context_.axis(bound ? *bound : dimensions_.introduce(term.names[n].text));
    add_range(context_, set, {axis, parts[0], parts[1], parts[2], parts[3]});
  }
  return set;
}

}  // namespace fencil::elaboration
