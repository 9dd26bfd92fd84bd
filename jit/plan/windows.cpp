#include "jit/plan/windows.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "frontend/support/hash.hpp"
#include "jit/plan/nest_builder.hpp"
#include "jit/plan/stages.hpp"
#include "jit/plan/wrapped_reads.hpp"

namespace fencil {
namespace {

constexpr int64_t kLongestStride = 4;

class WindowFinder {
 public:
  WindowFinder(AxisId axis, const std::function<bool(Expr, int64_t)>& is_row)
      : axis_(axis), is_row_(is_row) {}

  std::vector<Window> run(std::span<const Expr> roots, int64_t lanes) {
    // The members of a window have one height, and all their users a greater one.
    std::map<int, std::vector<Expr>, std::greater<>> by_height;
    std::unordered_map<Expr, int> heights;
    for (Expr e : topological_order(roots)) {
      classify(e);
      int height = 0;
      for (Expr operand : e->operands) height = std::max(height, heights.at(operand) + 1);
      if (e->op == Op::Load && places_.contains(e)) height = 0;
      by_height[heights[e] = height].push_back(e);
    }
    std::unordered_set<Expr> needed(roots.begin(), roots.end());
    std::vector<Window> windows;
    for (auto& [height, nodes] : by_height) {
      std::erase_if(nodes, [&](Expr e) { return !needed.contains(e); });
      for (Window& window : grouped(nodes)) {
        if (window.members.size() < 2 || window.width() > lanes) continue;
        for (const auto& member : window.members) needed.erase(member.second);
        windows.push_back(std::move(window));
      }
      for (Expr e : nodes) {
        if (needed.contains(e)) needed.insert(e->operands.begin(), e->operands.end());
      }
    }
    return windows;
  }

 private:
  /// Values of one shape differ only in their offsets.
  struct Place {
    int shape = 0;
    RowIndex index;
  };

  void classify(Expr e) {
    if (!e->axes.has(axis_) || !e->free.empty()) return;
    // A select with the same condition in all lanes becomes a choice of address, not a window.
    const bool chooses = e->op == Op::Select && (*e)[0]->axes.has(axis_);
    if (e->op != Op::Load && !is_pointwise(e->op) && !chooses) return;
    std::vector<int64_t> key = {static_cast<int>(e->op), static_cast<int>(e->dtype), e->ref};
    std::optional<RowIndex> first;
    for (Expr operand : e->operands) {
      if (!operand->axes.has(axis_)) {
        key.insert(key.end(), {kNone, operand->id});
        continue;
      }
      const std::optional<Place> place = place_of(e, operand);
      if (!place || (first && (e->op == Op::Load || first->stride != place->index.stride))) return;
      if (!first) first = place->index;
      key.insert(key.end(), {place->shape, place->index.offset - first->offset});
    }
    if (!first) return;
    key.push_back(first->stride);
    places_[e] = {shape_of(std::move(key)), *first};
  }

  int shape_of(std::vector<int64_t> key) {
    return shapes_.try_emplace(std::move(key), static_cast<int>(shapes_.size())).first->second;
  }

  std::optional<Place> place_of(Expr user, Expr operand) {
    if (user->op != Op::Load)
      return places_.contains(operand) ? std::optional(places_.at(operand)) : std::nullopt;
    const std::optional<WrappedIndex> wrapped = as_wrapped_index(operand);
    const std::optional<RowIndex> index = as_row_index(wrapped ? wrapped->inner : operand);
    if (!index || user->dtype == DType::Bool || !is_row_(user, index->stride)) return std::nullopt;
    return Place{wrapped ? shape_of({wrapped->count->id, wrapped->first}) : shape_of({}), *index};
  }

  std::vector<Window> grouped(std::span<const Expr> nodes) const {
    std::map<int, Window> by_shape;
    for (Expr e : nodes) {
      if (!places_.contains(e) || e->dtype == DType::Bool) continue;
      const auto& [shape, index] = places_.at(e);
      by_shape[shape].stride = index.stride;
      by_shape[shape].members.emplace_back(index.offset, e);
    }
    std::vector<Window> windows;
    for (auto& [shape, window] : by_shape) {
      std::ranges::sort(window.members, {}, [](const auto& member) {
        return std::pair(member.first, member.second->id);
      });
      windows.push_back(std::move(window));
    }
    return windows;
  }

  AxisId axis_;
  const std::function<bool(Expr, int64_t)>& is_row_;
  std::unordered_map<std::vector<int64_t>, int, WordsHash> shapes_;
  std::unordered_map<Expr, Place> places_;
};

}  // namespace

std::optional<RowIndex> as_row_index(Expr index) {
  RowIndex found;
  if ((index->op == Op::Add || index->op == Op::Sub) && (*index)[1]->is_literal()) {
    const int64_t term = (*index)[1]->attr;
    if (term <= -kFarOffset || term >= kFarOffset) return std::nullopt;
    found.offset = index->op == Op::Add ? term : -term;
    index = (*index)[0];
  }
  if (index->op == Op::Mul) {
    const size_t factor = (*index)[0]->is_literal() ? 0 : 1;
    found.stride = (*index)[factor]->is_literal() ? (*index)[factor]->attr : 0;
    index = (*index)[1 - factor];
  }
  if (index->op != Op::Index || found.stride < 1 || found.stride > kLongestStride)
    return std::nullopt;
  return found;
}

std::vector<Window> find_windows(std::span<const Expr> values, AxisId axis, unsigned lanes,
                                 const std::function<bool(Expr, int64_t)>& is_row) {
  return WindowFinder(axis, is_row).run(values, lanes);
}

void drop_cheap_windows(std::vector<Window>& windows, int registers) {
  constexpr int kFreeRegisters = 8;
  constexpr int kCheap = 3;
  if (2 * std::ssize(windows) <= registers - kFreeRegisters) return;
  const auto cost = [](const auto& self, Expr e, int room) -> int {
    if (e->op == Op::Load || e->uniform()) return 0;
    int sum = std::max(cost_of(e), 1);
    for (Expr operand : e->operands) sum += sum > room ? 0 : self(self, operand, room - sum);
    return sum;
  };
  std::erase_if(windows, [&](const Window& window) {
    return window.stride == 1 && cost(cost, window.last(), kCheap) <= kCheap;
  });
}

}  // namespace fencil
