#include "frontend/ir/capture.hpp"

#include <algorithm>

#include "frontend/ir/rewriter.hpp"

namespace fencil {
namespace {

bool is_bound(Expr e) { return (e->op == Op::Lo || e->op == Op::Hi) && e->attr != kNone; }

std::string parameter_name(const Module& m, Expr leaf) {
  if (leaf->op == Op::Field) return m.fields[leaf->ref].name;
  return fmt::format("{}_{}_{}", m.fields[leaf->attr].name, leaf->op == Op::Lo ? "lo" : "hi",
                     m.axes[leaf->ref].name);
}

/// Adds a parameter to `function` for each leaf of its body that `captured` picks, and returns
/// the picked leaves in the order of the new parameters.
std::vector<Expr> capture(Module& m, Function& function,
                          const std::function<bool(Expr)>& captured) {
  std::vector<Expr> leaves = topological_order({{function.body}});
  std::erase_if(leaves, [&](Expr e) { return !captured(e); });
  std::ranges::sort(leaves, {}, [](Expr e) { return std::tuple(e->op, e->ref, e->attr); });
  std::unordered_map<Expr, Expr> parameters;
  for (Expr leaf : leaves) {
    parameters[leaf] = m.arg(static_cast<int>(function.parameters.size()), leaf->dtype, leaf->axes);
    function.parameters.push_back(parameters[leaf]);
    function.parameter_names.push_back(parameter_name(m, leaf));
  }
  function.body = Rewriter(m, [&](Expr e, Rewriter& self) {
    return parameters.contains(e) ? parameters[e] : self.operands_of(e);
  })(function.body);
  return leaves;
}

}  // namespace

Expr outline(Module& module, const std::string& name, Expr e) {
  Function function{.name = name, .body = e};
  std::vector<Expr> arguments = capture(module, function, [&](Expr leaf) {
    return is_bound(leaf) ||
           (leaf->op == Op::Field && module.fields[leaf->ref].role <= FieldRole::Snapshot);
  });
  return module.call(module.add_function(std::move(function)), std::move(arguments));
}

Program close_functions(Program program) {
  Module& m = *program.module;
  std::unordered_map<FunctionId, std::pair<FunctionId, std::vector<Expr>>> closed;
  Rewriter close(m, [&](Expr e, Rewriter& self) {
    e = self.operands_of(e);
    if (e->op != Op::Call) return e;
    if (!closed.contains(e->ref)) {
      Function function = m.functions[e->ref];
      function.body = self(function.body);
      std::vector<Expr> extra =
          capture(m, function, [](Expr leaf) { return leaf->op == Op::Field || is_bound(leaf); });
      closed[e->ref] = {m.add_function(std::move(function)), std::move(extra)};
    }
    const auto& [function, extra] = closed[e->ref];
    std::vector<Expr> arguments = e->operands;
    arguments.insert(arguments.end(), extra.begin(), extra.end());
    return m.call(function, std::move(arguments));
  });
  return map_expressions(std::move(program), std::ref(close));
}

}  // namespace fencil
