#include "frontend/ir/node.hpp"

#include <algorithm>
#include <unordered_set>

namespace fencil {

bool Node::uses(int variable) const { return std::ranges::binary_search(free, variable); }

std::vector<Expr> topological_order(std::span<const Expr> roots) {
  std::vector<Expr> order;
  std::unordered_set<Expr> seen;
  // Depth first, so that the order follows from the expression and not from when its nodes were
  // made.
  std::vector<std::pair<Expr, size_t>> path;
  for (Expr root : roots) {
    if (seen.insert(root).second) path.emplace_back(root, 0);
    while (!path.empty()) {
      auto& [node, next] = path.back();
      if (next == node->operands.size()) {
        order.push_back(node);
        path.pop_back();
      } else if (Expr operand = node->operands[next++]; seen.insert(operand).second) {
        path.emplace_back(operand, 0);
      }
    }
  }
  return order;
}

std::vector<FieldId> fields_in(std::span<const Expr> roots) {
  std::vector<FieldId> fields;
  for (Expr e : topological_order(roots)) {
    if (e->op == Op::Field) fields.push_back(e->ref);
  }
  return fields;
}

}  // namespace fencil
