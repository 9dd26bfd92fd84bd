#include "jit/plan/stage_groups.hpp"

#include <algorithm>
#include <unordered_set>

namespace fencil {
namespace {

/// Values may share a loop if neither is then computed where it would read outside a field.
auto place_of(const Module& m, const Candidate& c, int number, const PlanOptions& options) {
  const AxisSet axes = c.node ? c.node->axes : AxisSet();
  const AxisSet exact = axes - options.padded() - m.axes_of_kind(axes, AxisKind::Location) -
                        (c.column.empty() ? AxisSet() : AxisSet::of(m.vertical));
  Halos halos = c.halos;
  std::erase_if(halos, [&](const auto& halo) { return !exact.has(halo.first); });
  const bool alone = !c.node || c.node->op == Op::Scan || std::ssize(halos) != exact.size();
  // A kernel runs as far ahead as any of its values is needed, and the others would wait in rings.
  const auto rows = c.halos.find(options.lattice.row);
  const int64_t lead = rows == c.halos.end() ? 0 : rows->second.most;
  return std::tuple(alone ? number : kNone, c.is_across, lead, axes, halos, c.column, c.elements,
                    axes.has(m.vertical) ? c.levels : std::nullopt);
}

/// The operations between a value and the `staged` ones below it, and its store.
int size_of_stage(Expr node, const std::unordered_set<Expr>& staged) {
  constexpr int kSizeOfStore = 4;
  int size = kSizeOfStore;
  std::unordered_set<Expr> seen;
  for (std::vector<Expr> pending = {node}; !pending.empty();) {
    Expr e = pending.back();
    pending.pop_back();
    size += std::min(cost_of(e), 2);
    for (Expr operand : e->operands) {
      if (!staged.contains(operand) && seen.insert(operand).second) pending.push_back(operand);
    }
  }
  return size;
}

/// Returns the group of each candidate. Groups are numbered in the order in which they run.
std::vector<int> number_groups(const Module& m, std::span<const Candidate> candidates,
                               const PlanOptions& options) {
  using Place = decltype(place_of(m, candidates[0], 0, options));
  std::set<std::tuple<int, Place, int>> order;
  std::unordered_set<Expr> staged;
  for (int n = 0; n < std::ssize(candidates); ++n) {
    order.emplace(-candidates[n].depth, place_of(m, candidates[n], n, options), -n);
    staged.insert(candidates[n].node);
  }
  // The last group for each place, and the size of each group.
  std::map<Place, int> open;
  std::vector<int> sizes;
  std::vector<int> groups(candidates.size());
  // The first group that may have each candidate, given what it reads.
  std::vector<int> earliest(candidates.size());
  for (const auto& [depth, place, negated] : order) {
    const int n = -negated;
    const int size = n == 0 ? 0 : size_of_stage(candidates[n].node, staged);
    const auto last = open.find(place);
    if (last == open.end() || last->second < earliest[n] ||
        sizes[last->second] + size > options.kernel_limit) {
      open[place] = static_cast<int>(sizes.size());
      sizes.push_back(0);
    }
    groups[n] = open[place];
    sizes[groups[n]] += size;
    for (const auto& [reader, is_elsewhere] : candidates[n].readers)
      earliest[reader] = std::max(earliest[reader], groups[n] + (is_elsewhere ? 1 : 0));
  }
  return groups;
}

}  // namespace

Stages group_stages(const Module& module, std::span<const Candidate> candidates,
                    const PlanOptions& options) {
  const std::vector<int> groups = number_groups(module, candidates, options);
  Stages stages{std::vector<StageGroup>(groups[0] + 1)};
  for (size_t n = candidates.size(); n-- > 0;) {
    const Candidate& c = candidates[n];
    StageGroup& group = stages.groups[groups[n]];
    group.home = groups[c.home];
    group.levels = c.levels;
    group.is_across = c.is_across;
    const auto is_within = [&](const auto& reader) { return groups[reader.first] == groups[n]; };
    if (std::ranges::all_of(c.readers, is_within)) continue;
    group.nodes.push_back(c.node);
    group.guarded.push_back(c.guarded);
    group.reasons.push_back(c.reason);
    stages.group_of[c.node] = groups[n];
  }
  return stages;
}

}  // namespace fencil
