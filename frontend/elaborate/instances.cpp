#include "frontend/elaborate/instances.hpp"

#include <algorithm>

namespace fencil::elaboration {
namespace {

using Kind = Value::Kind;

/// Replaces the expressions within arguments by Arg nodes.
class Abstraction {
 public:
  Abstraction(Module& module, int slot) : module_(module), slot_(slot) {}

  Function function;
  std::vector<Expr> arguments;

  bool add(const std::string& name, Value& argument) {
    name_ = name;
    first_ = arguments.size();
    return abstract(argument, kNone) && possible_;
  }

 private:
  bool abstract(Value& value, int variable) {
    if (value.is(Kind::Function)) return value.callable->global;
    if (value.callable || value.is(Kind::Set)) return false;
    if (!std::ranges::all_of(value.moves, &Node::is_literal, &Move::amount)) return false;
    if (value.is(Kind::List)) {
      if (variable != kNone) return false;
      variable = std::exchange(value.variable, slot_);
    }
    if (!std::ranges::all_of(value.parts, [&](Value& part) { return abstract(part, variable); }))
      return false;
    if (!value.expr) return true;
    value.expr = Rewriter(module_, [&](Expr e, Rewriter& self) {
      if (!e->uses(variable)) return e->is_literal() ? e : parameter_for(e);
      if (e->op == Op::Scan) possible_ = false;
      return e->op == Op::Var ? module_.var(slot_, e->dtype) : self.operands_of(e);
    })(value.expr);
    return true;
  }

  Expr parameter_for(Expr e) {
    if (!e->free.empty()) possible_ = false;
    const size_t position =
        std::find(arguments.begin() + first_, arguments.end(), e) - arguments.begin();
    if (position == arguments.size()) {
      arguments.push_back(e);
      function.parameter_names.push_back(name_);
      function.parameters.push_back(module_.arg(static_cast<int>(position), e->dtype, e->axes));
    }
    return function.parameters[position];
  }

  Module& module_;
  int slot_;
  std::string name_;
  size_t first_ = 0;
  bool possible_ = true;
};

}  // namespace

std::optional<Value> Instances::call(const syntax::Definition& definition, Values arguments,
                                     const std::function<Value(Values)>& body) {
  Module& m = context_.module;
  Abstraction abstraction(m, slot_);
  std::vector<int64_t> key = {reinterpret_cast<intptr_t>(&definition)};
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!abstraction.add(definition.term->names[i].text, arguments[i])) return std::nullopt;
    append_key(arguments[i], key);
  }
  if (!known_.contains(key)) {
    std::optional<Value> result;
    const int64_t open_scans = context_.open_scans;
    try {
      result = body(std::move(arguments));
    } catch (const NeedsArguments&) {
      result.reset();
    }
    const bool kept = result && result->is(Kind::Number) && !result->weak &&
                      !result->expr->operands.empty() && context_.open_scans == open_scans &&
                      (context_.reductions.empty() || fields_in({{result->expr}}).empty());
    abstraction.function.name = definition.name.text;
    if (kept && ++counts_[&definition] > 1)
      abstraction.function.name += fmt::format("_v{}", counts_[&definition]);
    abstraction.function.body = kept ? result->expr : nullptr;
    known_[key] = kept ? m.add_function(std::move(abstraction.function)) : kNone;
  }
  if (known_[key] == kNone) return std::nullopt;
  return Value::number(m.call(known_[key], std::move(abstraction.arguments)));
}

}  // namespace fencil::elaboration
