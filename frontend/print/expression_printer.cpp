#include "frontend/print/expression_printer.hpp"

#include <algorithm>

#include "frontend/elaborate/builtins.hpp"
#include "frontend/elaborate/connectivities.hpp"
#include "frontend/text/term_parser.hpp"

namespace fencil {
namespace {

/// A longer chain of unnamed nodes is broken by a name, to keep lines and the parser's nesting
/// short.
constexpr int kMaxChain = 24;

bool is_constant_shift(Expr e) { return e->op == Op::Shift && (*e)[0]->is_literal(); }

bool needs_no_name(Expr e) {
  return e->operands.empty() || e->op == Op::Get ||
         (is_move(e->op) && (*e)[0]->operands.empty() && needs_no_name((*e)[1]) && e->depth <= 3);
}

std::string lets(const ExpressionPrinter::Bindings& bindings, std::string_view separator) {
  std::string text;
  for (const auto& [name, value] : bindings)
    text += fmt::format("let {} = {} in{}", name, value, separator);
  return text;
}

}  // namespace

NamePool::NamePool(const Module& module) {
  for (const Axis& axis : module.axes) reserve(axis.name);
  for (const Connectivity& link : module.connectivities) reserve(link.name);
  for (const std::string& name : elaboration::standard_connectivity_names()) reserve(name);
  for (const std::string& name : elaboration::builtin_names()) reserve(name);
  for (const char* word : {"with", "fold", "default"}) reserve(word);
}

std::string NamePool::fresh(std::string_view wish) {
  std::string stem;
  for (const char c : wish) {
    if (c != ']') stem += c == '[' || c == '.' ? '_' : c;
  }
  const bool ends_in_digit = stem.back() >= '0' && stem.back() <= '9';
  int& count = tried_[stem];
  for (;; ++count) {
    std::string name =
        count == 0 ? stem : fmt::format("{}{}{}", stem, ends_in_digit ? "_v" : "", count + 1);
    if (!is_keyword(name) && taken_.insert(name).second) return name;
  }
}

ExpressionPrinter::Bindings ExpressionPrinter::share(std::span<const Expr> roots) {
  std::unordered_map<Expr, int> uses;
  std::vector<Expr> order;
  const std::function<void(Expr)> count = [&](Expr e) {
    if (named_.contains(e) || uses[e]++ > 0) return;
    // An inlined loop may bind a variable that is in scope here, and mean something else by it.
    const bool shadows = e->op == Op::Iterate && variables_.contains(e->variable());
    for (Expr operand : e->operands) {
      if (!shadows || !operand->uses(e->variable())) count(operand);
    }
    order.push_back(e);
  };
  for (Expr root : roots) count(root);

  Bindings bindings;
  std::unordered_map<Expr, int> chain;
  for (Expr e : order) {
    int longest = 0;
    for (Expr operand : e->operands) longest = std::max(longest, chain[operand]);
    chain[e] = longest + 1;
    const bool in_scope =
        std::ranges::all_of(e->free, [&](int v) { return variables_.contains(v); });
    const bool per_slot = !m_.axes_of_kind(e->axes, AxisKind::Slot).empty();
    if (!in_scope || per_slot || needs_no_name(e) || (uses[e] == 1 && longest < kMaxChain))
      continue;
    std::string definition = (*this)(e, 1);
    bindings.emplace_back(named_[e] = names_.fresh("t"), std::move(definition));
    chain[e] = 0;
  }
  return bindings;
}

std::string ExpressionPrinter::with_lets(Expr e, std::string_view separator) {
  const std::string prefix = lets(share({{e}}), separator);
  return prefix + (*this)(e);
}

std::string ExpressionPrinter::operator()(Expr e, int level) {
  if (const auto found = named_.find(e); found != named_.end()) return found->second;
  Text spelled = spell(e);
  return spelled.level < level ? "(" + spelled.text + ")" : std::move(spelled.text);
}

std::string ExpressionPrinter::untyped(Expr literal, int level) {
  const std::string text = literal->literal().text();
  return text[0] == '-' && level >= precedence_of(Op::Neg) ? "(" + text + ")" : text;
}

std::string ExpressionPrinter::over_slots(Expr e, AxisId slots) {
  const int variable = m_.new_variable();
  Expr item = Rewriter(m_, [&](Expr node, Rewriter& self) {
    if (!node->axes.has(slots)) return node;
    return node->op == Op::Index ? m_.var(variable, DType::Int64) : self.operands_of(node);
  })(e);
  return fmt::format("map_list({})(index({}))", lambda(variable, {{item}}), m_.axes[slots].name);
}

std::string ExpressionPrinter::range(AxisId axis, Expr lb, Expr ub) {
  const std::string first = index(lb, 1);
  return fmt::format("{}: {} .. {}", m_.axes[axis].name, first, index(ub, 1));
}

ExpressionPrinter::Text ExpressionPrinter::spell(Expr e) {
  // Operands are printed in order, since printing one may hand out names.
  const auto call = [&](std::string_view callee, std::span<const Expr> operands,
                        std::vector<std::string> words = {}) {
    for (Expr operand : operands) words.push_back((*this)(operand));
    return Text{fmt::format("{}({})", callee, join(words)), kPostfixPrecedence};
  };
  const auto atom = [](std::string text) { return Text{std::move(text), kPostfixPrecedence}; };
  switch (e->op) {
    case Op::Literal:
      return e->dtype == DType::Bool ? atom(untyped(e, 0))
                                     : call(name_of(e->dtype), {}, {untyped(e, 0)});
    case Op::Field: return atom(spelling_.fields.at(e->ref));
    case Op::Arg: return atom(spelling_.parameters.at(e->ref));
    case Op::Var: {
      const auto& [name, is_tuple] = variables_.at(e->ref);
      return atom(is_tuple ? fmt::format("{}[{}]", name, e->attr) : name);
    }
    case Op::Index: return call("index", {}, {m_.axes[e->ref].name});
    case Op::Lo:
    case Op::Hi: {
      const std::string& axis = m_.axes[e->ref].name;
      const std::string owner = e->attr == kNone
                                    ? "index(" + axis + ")"
                                    : spelling_.fields.at(static_cast<FieldId>(e->attr));
      return call(e->op == Op::Lo ? "lo" : "hi", {}, {owner, axis});
    }
    case Op::Shift:
    case Op::At:
    case Op::Neighbor: return atom(moved(e));
    case Op::Let:
      return call("let_here", {}, {(*this)((*e)[0]), lambda(e->variable(), {{(*e)[1]}})});
    case Op::If: {
      const std::array parts = {(*this)((*e)[0], 1), (*this)((*e)[1], 1), (*this)((*e)[2])};
      return {fmt::format("if {} then {} else {}", parts[0], parts[1], parts[2]), 0};
    }
    case Op::Select: return call("select", e->operands);
    case Op::Where: return call("concat_where", std::span(e->operands).last(2), {region(e)});
    case Op::Reduce: return atom(reduction(e));
    case Op::Scan: return atom(scan(e));
    case Op::Iterate: return atom(iteration(e));
    case Op::Get:
      return atom((*this)((*e)[0]) + ((*e)[0]->states() > 1 ? fmt::format("[{}]", e->ref) : ""));
    case Op::Call: return call(spelling_.functions.at(e->ref), e->operands);
    case Op::Load: {
      std::vector<std::string> indices;
      for (Expr at : std::span(e->operands).subspan(1)) indices.push_back(index(at));
      std::string text = fmt::format("{}<{}>", spelling_.fields.at(e->ref), join(indices));
      return (*e)[0]->is(1) ? atom(text) : call("masked", {{(*e)[0]}}, {text});
    }
    case Op::Cast: return call(name_of(e->dtype), e->operands);
    default: return pointwise(e);
  }
}

ExpressionPrinter::Text ExpressionPrinter::pointwise(Expr e) {
  // One typed operand gives its type to the literals.
  const bool typed = !std::ranges::all_of(e->operands, &Node::is_literal);
  const auto operand = [&](size_t i, int level) {
    return typed ? index((*e)[i], level) : (*this)((*e)[i], level);
  };
  const bool bitwise =
      e->op != Op::Fma && info_of(e->op).kind == OpKind::Logical && e->dtype != DType::Bool;
  const int level = bitwise ? 0 : precedence_of(e->op);
  if (level == 0) {
    std::vector<std::string> words(e->operands.size());
    for (size_t i = 0; i < words.size(); ++i) words[i] = operand(i, 0);
    return {fmt::format("{}({})", e->op == Op::Fma ? "fma" : info_of(e->op).name, join(words)),
            kPostfixPrecedence};
  }
  const OpInfo& info = info_of(e->op);
  if (info.arity == 1)
    return {fmt::format("{}{}", e->op == Op::Not ? "not " : "-", operand(0, level + 1)), level};
  const std::string left = operand(0, info.kind == OpKind::Comparison ? level + 1 : level);
  return {fmt::format("{} {} {}", left, info.symbol, operand(1, level + 1)), level};
}

std::string ExpressionPrinter::moved(Expr e) {
  std::vector<std::string> items;
  const int tight = precedence_of(Op::Mul);
  do {
    Expr amount = (*e)[0];
    const bool whole_list = amount->op == Op::Var && variables_.at(amount->ref).first.empty();
    if (e->op == Op::Neighbor) {
      items.push_back(m_.connectivities[e->ref].name +
                      (whole_list ? "" : "[" + index(amount) + "]"));
    } else if (m_.axes[e->ref].kind == AxisKind::Slot) {
      if (!whole_list) items.push_back(index(amount));
    } else if (e->op == Op::At) {
      items.push_back(m_.axes[e->ref].name + " = " + index(amount));
    } else {
      const bool back = amount->is_literal() ? amount->attr < 0
                                             : amount->op == Op::Neg && !named_.contains(amount);
      if (back) amount = amount->is_literal() ? m_.apply(Op::Neg, {amount}) : (*amount)[0];
      items.push_back(
          fmt::format("{} {} {}", m_.axes[e->ref].name, back ? '-' : '+', index(amount, tight)));
    }
    if (!is_constant_shift(std::exchange(e, (*e)[1]))) break;
  } while (is_constant_shift(e) && !named_.contains(e));
  return (*this)(e, kPostfixPrecedence) + (items.empty() ? "" : "[" + join(items) + "]");
}

std::string ExpressionPrinter::region(Expr e) {
  const std::string& axis = m_.axes[e->ref].name;
  const int level = precedence_of(Op::Add);
  if ((*e)[0]->is(-kUnbounded)) return axis + " < " + index((*e)[1], level);
  if ((*e)[1]->is(kUnbounded)) return axis + " >= " + index((*e)[0], level);
  return "(" + range(e->ref, (*e)[0], (*e)[1]) + ")";
}

std::string ExpressionPrinter::tuple(std::span<const Expr> parts) {
  std::vector<std::string> words;
  for (Expr part : parts) words.push_back((*this)(part));
  return words.size() == 1 ? words[0] : "{" + join(words) + "}";
}

std::string ExpressionPrinter::lambda(int variable, std::span<const Expr> bodies,
                                      bool takes_tuple) {
  // An outer binder may use the same variable. Expressions that were named under that binder mean
  // something else in here, so their names are hidden.
  const auto outer_variables = variables_;
  std::unordered_map<Expr, std::string> hidden;
  const auto hide = [&](const auto& entry) { return entry.first->uses(variable); };
  if (variables_.contains(variable)) {
    std::ranges::copy_if(named_, std::inserter(hidden, hidden.end()), hide);
    std::erase_if(named_, hide);
  }
  const std::string name = names_.fresh("s");
  variables_[variable] = {name, takes_tuple};
  const Bindings bindings = share(bodies);
  const std::string text = fmt::format("fn({}) -> {}{}", name, lets(bindings, " "), tuple(bodies));
  if (!bindings.empty()) {
    const std::map<std::string, std::string> local(bindings.begin(), bindings.end());
    std::erase_if(named_, [&](const auto& entry) { return local.contains(entry.second); });
  }
  named_.merge(hidden);
  variables_ = outer_variables;
  return text;
}

bool ExpressionPrinter::reads_as_list(Expr e, int variable, ConnectivityId connectivity,
                                      std::set<Expr>& seen) const {
  if (!e->uses(variable)) return true;
  if (is_move(e->op) && (*e)[0]->op == Op::Var && !(*e)[1]->uses(variable)) {
    return e->ref == (e->op == Op::Neighbor ? connectivity : m_.connectivities[connectivity].slots);
  }
  return is_pointwise(e->op) && seen.insert(e).second &&
         std::ranges::all_of(e->operands, [&](Expr operand) {
           return reads_as_list(operand, variable, connectivity, seen);
         });
}

std::string ExpressionPrinter::reduction(Expr e) {
  const int variable = e->variable();
  std::set<Expr> seen;
  const bool all_present =
      (*e)[0] == m_.neighbor(e->ref, m_.var(variable, DType::Int64), m_.boolean(true));
  if (all_present && e->dtype != DType::Bool && variables_.empty() && (*e)[1]->uses(variable) &&
      reads_as_list((*e)[1], variable, e->ref, seen)) {
    variables_[variable] = {};
    const std::string list = (*this)((*e)[1]);
    variables_.clear();
    if (e->reduction() == Op::Add) return "sum(" + list + ")";
    return (e->reduction() == Op::Min ? "min_over(" : "max_over(") + list + ")";
  }
  const std::string present = lambda(e->variable(), {{(*e)[0]}});
  return fmt::format("reduce_slots({}, {}, {}, {})", info_of(e->reduction()).name,
                     m_.connectivities[e->ref].name, present, lambda(e->variable(), {{(*e)[1]}}));
}

std::string ExpressionPrinter::scan(Expr e) {
  const std::array parts = {lambda(e->variable(), e->nexts(), e->states() > 1), tuple(e->starts()),
                            range(e->ref, (*e)[0], (*e)[1])};
  return fmt::format("scan({}, {}, {}, ({}))()", parts[0], e->forward(), parts[1], parts[2]);
}

std::string ExpressionPrinter::iteration(Expr e) {
  const bool is_tuple = e->states() > 1;
  const std::array parts = {lambda(e->variable(), e->nexts(), is_tuple),
                            lambda(e->variable(), {{(*e)[1]}}, is_tuple), index((*e)[0]),
                            tuple(e->starts())};
  return fmt::format("iterate({}, {}, {})({})", parts[0], parts[1], parts[2], parts[3]);
}

}  // namespace fencil
