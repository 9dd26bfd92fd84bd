#include "jit/plan/sides.hpp"

#include <algorithm>

namespace fencil {
namespace {

constexpr size_t kMostSides = 4;

/// The axes along which operand `i` of `e` is needed at other indices than `e`.
AxisSet moved_axes(const Symbols& symbols, Expr e, size_t i) {
  if (!is_move(e->op) || i == 0) return {};
  if (e->op != Op::Neighbor) return AxisSet::of(e->ref);
  const Connectivity& link = symbols.connectivities[e->ref];
  return AxisSet::of(link.from) | AxisSet::of(link.to);
}

}  // namespace

bool Side::operator==(const Side& other) const {
  return is_first == other.is_first && choice->op == other.choice->op &&
         choice->ref == other.choice->ref && (*choice)[0] == (*other.choice)[0] &&
         (condition() || (*choice)[1] == (*other.choice)[1]);
}

Sides find_sides(const Symbols& symbols, std::span<const Expr> roots, std::span<const Expr> order) {
  Sides sides;
  for (Expr root : roots) sides[root];
  for (auto user = order.rbegin(); user != order.rend(); ++user) {
    Expr e = *user;
    // A level of a scan is needed for the levels after it.
    if (e->op == Op::Scan) {
      std::erase_if(sides.at(e), [&](const Side& side) {
        return side.axes().has(e->ref) || (side.condition() && !side.condition()->free.empty());
      });
    }
    for (size_t i = 0; i < e->operands.size(); ++i) {
      std::vector<Side> own = sides.at(e);
      if (e->op != Op::Iterate && e->guards(i) && own.size() < kMostSides)
        own.push_back({e, i + 2 == e->operands.size()});
      const AxisSet kept = (*e)[i]->axes - moved_axes(symbols, e, i);
      std::erase_if(own, [&](const Side& side) { return !(side.axes() - kept).empty(); });
      std::erase_if(sides.try_emplace((*e)[i], own).first->second,
                    [&](const Side& side) { return std::ranges::count(own, side) == 0; });
    }
  }
  return sides;
}

}  // namespace fencil
