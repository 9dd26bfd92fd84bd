#include "jit/plan/between_scans.hpp"

#include <algorithm>

namespace fencil {
namespace {

bool stays_in_column(const Module& m, Expr e) {
  if (e->op == Op::Shift) return e->ref == m.vertical && (*e)[0]->is_literal();
  return is_pointwise(e->op) || e->op == Op::If || e->op == Op::Select || e->op == Op::Where;
}

}  // namespace

BetweenScans find_between_scans(const Module& module, std::span<const Expr> roots,
                                std::span<const Expr> order,
                                const std::unordered_set<Expr>& reads_columns) {
  AxisSet axes;
  for (Expr root : roots) axes |= root->axes;
  BetweenScans found;
  const auto is_between = [&](Expr e) { return found.values.contains(e); };
  // What is transposed if only the scans run across the columns, and if the values between them do.
  std::unordered_set<Expr> for_scans;
  std::unordered_set<Expr> for_all;
  const auto leave = [&](Expr e) {
    if (e->op == Op::Get) for_scans.insert(e);
    if (for_all.insert(e).second) found.results.push_back(e);
  };
  for (Expr e : order) {
    const bool is_in_scan = e->op == Op::Scan || !e->free.empty();
    const bool follows = e->op == Op::Get ? (*e)[0]->op == Op::Scan
                                          : stays_in_column(module, e) &&
                                                std::ranges::any_of(e->operands, is_between);
    if (follows && !is_in_scan && e->axes == axes) found.values.insert(e);
    for (Expr operand : e->operands) {
      const bool is_column =
          operand->free.empty() && operand->axes == axes && reads_columns.contains(operand);
      if (is_in_scan ? is_column : operand->op == Op::Get && is_between(operand))
        for_scans.insert(operand);
      if (is_in_scan || is_between(e)) {
        if (is_column && !is_between(operand)) for_all.insert(operand);
      } else if (is_between(operand)) {
        leave(operand);
      }
    }
  }
  for (Expr root : roots) {
    if (is_between(root)) leave(root);
  }
  return for_all.size() < for_scans.size() ? found : BetweenScans();
}

}  // namespace fencil
