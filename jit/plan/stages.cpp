#include "jit/plan/stages.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "frontend/ir/branches.hpp"
#include "frontend/ir/stored_temporaries.hpp"
#include "jit/plan/between_scans.hpp"
#include "jit/plan/blocks.hpp"
#include "jit/plan/iterations.hpp"
#include "jit/plan/skips.hpp"
#include "jit/plan/stage_groups.hpp"

namespace fencil {
namespace {

/// A larger offset would make a buffer mostly halo.
constexpr int64_t kMaxHalo = 64;
constexpr int kCostCeiling = 1 << 20;
/// The rounds of an Iterate are unknown. This stands for all but the first.
constexpr int kCostOfRounds = 200;

/// One position at which a kernel needs a value.
struct Use {
  /// The kernel, as an index into Planner::candidates_.
  int owner = 0;
  Known known = Known::Fully;
  /// From the kernel's position. An axis with an offset of 0 is absent.
  std::map<AxisId, int64_t> offsets;
  Path path;

  auto operator<=>(const Use&) const = default;
};

/// What all reads at one position have in common.
struct Reads {
  /// Whether every one of them is under a condition.
  bool guarded = false;
  /// The levels that they may need, if those are known.
  std::optional<Halo> levels;
};

using Uses = std::map<Use, Reads>;

void add(Uses& uses, Use use, Reads reads) {
  Reads& all = uses.try_emplace(std::move(use), reads).first->second;
  all.guarded = all.guarded && reads.guarded;
  all.levels =
      all.levels && reads.levels ? std::optional(*all.levels | *reads.levels) : std::nullopt;
}

/// The part of `levels` on which a choice may need its operand `i`.
Halo levels_in_branch(Module& m, Expr choice, size_t i, Halo levels) {
  const std::optional<BranchRegion> region = region_of_branch(m, choice, i);
  if (!region || region->axis != m.vertical || m.axes[m.vertical].is_periodic) return levels;
  const std::optional<int64_t> lo = known_value(m, region->extent.lo);
  const std::optional<int64_t> hi = known_value(m, region->extent.hi);
  if (!lo || !hi || *lo >= *hi) return levels;
  Halo part = levels;
  if (region->is_inside) part = {std::max(levels.least, *lo), std::min(levels.most, *hi - 1)};
  if (!region->is_inside && *lo <= levels.least) part.least = std::max(levels.least, *hi);
  if (!region->is_inside && *hi > levels.most)
    part.most = std::min(levels.most, std::max(*lo, levels.least) - 1);
  return part.least <= part.most ? part : levels;
}

class Planner {
 public:
  Planner(Module& module, std::span<const AxisId> loops, const PlanOptions& options)
      : m_(module), loops_(loops), options_(options) {}

  Stages run(std::span<const Expr> roots, SegmentLevels segment_levels) {
    const auto [levels, is_exact] = segment_levels;
    const std::vector<Expr> order = topological_order(roots);
    sides_ = find_sides(m_, roots, order);
    for (Expr e : order) {
      estimate(e);
      has_scans_ = has_scans_ || e->op == Op::Scan;
      for (Expr operand : e->operands) {
        if (operand->axes.size() < e->axes.size())
          tops_.insert(operand->op == Op::Get ? (*operand)[0] : operand);
      }
    }
    stage_around_scans(roots, order);
    int size = 0;
    for (Expr root : roots) {
      axes_ |= root->axes;
      size += sizes_[root];
      if (size > 2 * options_.kernel_limit && may_stage(root))
        forced_.emplace(root, StageReason::Kind::Long);
    }
    Candidate& segment = candidates_.emplace_back();
    segment.levels = levels;
    if (axes_.has(m_.vertical))
      segment.column = levels && is_exact ? Column{{kZero, *levels}} : Column{{kSegment, {}}};
    for (Expr root : roots) {
      add(uses_[root], {}, {false, levels});
      for (const AxisId axis : root->axes) segment.halos[axis];
    }
    for (auto it = order.rbegin(); it != order.rend(); ++it) visit(*it);
    Stages stages = group_stages(m_, candidates_, options_);
    stages.sides = std::move(tested_);
    return stages;
  }

 private:
  void estimate(Expr e) {
    const bool reads_scan = e->op == Op::Get && (*e)[0]->op == Op::Scan;
    int cost = cost_of(e);
    for (Expr operand : e->operands) cost += reads_scan ? 0 : costs_[operand];
    costs_[e] = e->uniform() ? 0 : std::min(cost, kCostCeiling);

    const auto calls = [&](Expr operand) { return calls_.contains(operand); };
    if (!e->uniform() && !reads_scan &&
        (is_transcendental(e->op) || std::ranges::any_of(e->operands, calls)))
      calls_.insert(e);
    const auto reads_columns = [&](Expr operand) { return reads_columns_.contains(operand); };
    if (e->axes.has(m_.vertical) && !reads_scan &&
        (e->op == Op::Field || std::ranges::any_of(e->operands, reads_columns)))
      reads_columns_.insert(e);
    const auto is_weighted = [&](Expr operand) {
      return weighted_.contains(operand) ||
             (!operand->axes.has(m_.vertical) && !(operand->axes & options_.padded()).empty());
    };
    if (reads_columns_.contains(e) && std::ranges::any_of(e->operands, is_weighted))
      weighted_.insert(e);
    const auto is_in_blocks = [&](Expr operand) { return in_blocks_.contains(operand); };
    if (reads_blocks(e, options_) || std::ranges::any_of(e->operands, is_in_blocks))
      in_blocks_.insert(e);
    const auto may_not_end = [&](Expr operand) { return open_ended_.contains(operand); };
    if (is_open_ended(e) || (!reads_scan && std::ranges::any_of(e->operands, may_not_end)))
      open_ended_.insert(e);

    // A shared operand counts for the first of its users.
    int size = std::min(cost_of(e), 2);
    for (Expr operand : e->operands) {
      if (counted_.insert(operand).second && !forced_.contains(operand) && operand->op != Op::Scan)
        size += sizes_[operand];
    }
    sizes_[e] = size;
    if (size > options_.kernel_limit && may_stage(e)) forced_.emplace(e, StageReason::Kind::Long);
  }

  static bool may_stage(Expr e) {
    return !e->operands.empty() && !is_move(e->op) && e->op != Op::Get && e->free.empty() &&
           !e->axes.empty();
  }

  /// The axis along which the lanes of a scan over `axes` lie, if each column is contiguous.
  /// Otherwise it is kNone.
  AxisId axis_across(AxisSet axes) const {
    std::vector<AxisId> own;
    std::ranges::copy_if(loops_, std::back_inserter(own),
                         [&](AxisId axis) { return axes.has(axis); });
    return own.size() < 2 || own.back() != m_.vertical ? kNone : own[own.size() - 2];
  }

  void stage_around_scans(std::span<const Expr> roots, std::span<const Expr> order) {
    BetweenScans between = find_between_scans(m_, roots, order, reads_columns_);
    if (!between.values.empty() && axis_across((*between.values.begin())->axes) != kNone)
      across_ = std::move(between.values);
    for (Expr e : order) {
      if (e->op == Op::Scan) stage_operands(e, e->nexts());
    }
    for (Expr e : between.results) {
      if (!across_.contains(e) || !may_stage(e)) continue;
      forced_[e] = StageReason::Kind::Transposed;
      stage_operands(e, e->operands);
    }
  }

  /// A scan runs in vectors across columns. Where each column is contiguous, the scan's operands
  /// are first computed along the columns, and then transposed. Operands that read few columns
  /// are quicker to load lane by lane, unless the columns come from a list and cannot be
  /// prefetched. The same holds for a `reader` between scans.
  void stage_operands(Expr reader, std::span<const Expr> parts) {
    const AxisId lanes = axis_across(reader->axes);
    if (lanes == kNone) return;
    const bool is_listed =
        !(reader->axes & (options_.listed | (options_.in_runs ? AxisSet() : options_.numbered)))
             .empty();
    std::vector<Expr> pending(parts.begin(), parts.end());
    std::unordered_set<Expr> seen;
    std::vector<Expr> operands;
    while (!pending.empty()) {
      Expr e = pending.back();
      pending.pop_back();
      if (!seen.insert(e).second) continue;
      // A sign is free in the scan, and its operand may be transposed anyway.
      const bool stays = !e->free.empty() || e->op == Op::Neg ||
                         (across_.contains(e) && e->op != Op::Get) ||
                         (reader->op == Op::Scan && is_skipped_by_state(e, reader));
      if (stays) pending.insert(pending.end(), e->operands.begin(), e->operands.end());
      if (!stays && reads_columns_.contains(e) && e->axes.has(lanes)) operands.push_back(e);
    }
    std::map<Expr, size_t> little;
    std::set<ColumnRead> all;
    for (Expr e : operands) {
      std::set<ColumnRead> reads;
      // Between scans, several kernels may need an operand.
      if (is_listed || (!across_.empty() && reader->op != Op::Scan) ||
          !find_column_reads(e, {}, reads))
        continue;
      little[e] = reads.size();
      all.merge(reads);
    }
    const bool are_few = all.size() <= 2 * little.size();
    for (Expr e : operands) {
      // With more lanes, transposing costs less for each element, and loading does not.
      const bool has_few_lanes = options_.vector_bytes <= 4 * size_of(e->dtype);
      if (!little.contains(e) || (little[e] > 1 && !(are_few && has_few_lanes)))
        forced_[e] = StageReason::Kind::Transposed;
    }
  }

  /// A field, and the vertical shifts that lead to it.
  using ColumnRead = std::pair<Expr, std::vector<Expr>>;

  /// Adds the reads of `e`. Returns whether `e` is a little arithmetic on its own column.
  bool find_column_reads(Expr e, std::vector<Expr> shifts, std::set<ColumnRead>& reads) const {
    constexpr int kLittle = 12;
    if (e->op == Op::Field) {
      reads.emplace(e, std::move(shifts));
      return e->dtype != DType::Bool;
    }
    const bool is_shift = e->op == Op::Shift && e->ref == m_.vertical && (*e)[0]->uniform();
    if (is_shift) shifts.push_back((*e)[0]);
    return (is_shift || is_pointwise(e->op)) && costs_.at(e) <= kLittle &&
           std::ranges::all_of(e->operands, [&](Expr operand) {
             return !reads_columns_.contains(operand) || find_column_reads(operand, shifts, reads);
           });
  }

  /// Whether `e` is costly, and only the scan itself can tell where it is needed.
  bool is_skipped_by_state(Expr e, Expr scan) const {
    const auto asks_state = [&](const Side& side) {
      return side.condition() && side.condition()->uses(scan->variable());
    };
    return may_stage(e) && e->op != Op::Iterate && costs_.at(e) >= kWorthSkipping &&
           std::ranges::any_of(sides_.at(e), asks_state);
  }

  /// Makes the newest candidate test the conditions under which it is needed.
  void test_sides(Expr e) {
    constexpr int kCheapCondition = 8;
    if (costs_.at(e) < kWorthSkipping) return;
    for (const Side& side : sides_.at(e)) {
      if (Expr condition = side.condition()) {
        if (!condition->free.empty() || open_ended_.contains(condition)) continue;
        if (costs_.at(condition) > kCheapCondition && may_stage(condition))
          forced_.emplace(condition, StageReason::Kind::Reused);
        add(uses_[condition], {static_cast<int>(candidates_.size() - 1)},
            {true, candidates_.back().levels});
      }
      tested_[e].push_back(side);
    }
  }

  bool worth_staging(Expr e, int64_t uses, int weight) const {
    if (forced_.contains(e)) return uses > 0;
    if (!may_stage(e) || uses == 0) return false;
    return (repeats_in_outer_loop(e) ? uses : uses - 1) * costs_.at(e) * weight >
           options_.recompute_limit;
  }

  /// Whether a stage would be computed only where one of `uses` needs it.
  bool is_needed_throughout(const Uses& uses) const {
    return options_.padded().empty() && options_.strided.empty() &&
           std::ranges::all_of(uses, [](const auto& use) {
             return use.first.offsets.empty() && !use.second.guarded;
           });
  }

  /// Whether `e` is constant along an outer loop but varies along an inner one. A kernel cannot
  /// hoist such a value, and would compute it again in each round of the outer loop.
  bool repeats_in_outer_loop(Expr e) const {
    const auto outermost_lacking = std::ranges::find_if(loops_, [&](AxisId axis) {
      return (axes_ - e->axes).has(axis) && m_.axes[axis].kind != AxisKind::Location;
    });
    return tops_.contains(e) && std::any_of(outermost_lacking, loops_.end(),
                                            [&](AxisId axis) { return e->axes.has(axis); });
  }

  void visit(Expr e) {
    auto entry = uses_.extract(e);
    if (entry.empty()) return;
    Uses& uses = entry.mapped();
    const auto served = [&](const auto& use) {
      return e->op == Op::Scan || use.first.known == Known::Fully;
    };
    const bool crosses_blocks =
        in_blocks_.contains(e) && std::ranges::any_of(uses, [&](const auto& use) {
          return use.first.offsets.contains(options_.lattice.row) ||
                 use.first.offsets.contains(options_.lattice.column);
        });
    if (crosses_blocks && reads_blocks(e, options_)) forced_.emplace(e, StageReason::Kind::Blocks);
    const bool through_tables =
        m_.location(e->axes) != kNone &&
        std::ranges::any_of(uses, [](const auto& use) { return !use.first.path.empty(); });
    // Each load of such a copy is unaligned, and needs a mask of its own.
    const bool on_other_levels = std::ranges::any_of(uses, [&](const auto& use) {
      return use.second.guarded && use.first.offsets.contains(m_.vertical);
    });
    // Each such copy keeps its own weights in registers for the length of a column. With many
    // registers, a stage is quicker than that only if it can join its reader.
    const bool may_join =
        !has_scans_ && in_blocks_.empty() && std::ranges::none_of(uses, [&](const auto& use) {
          return use.first.offsets.contains(m_.vertical);
        });
    const bool spills = (options_.has_few_registers || may_join) && weighted_.contains(e) &&
                        loops_.back() == m_.vertical;
    const int weight = through_tables || crosses_blocks || spills ? 10
                       : on_other_levels || calls_.contains(e)    ? 5
                                                                  : 1;
    if (e->op == Op::Scan || (worth_staging(e, std::ranges::count_if(uses, served), weight) &&
                              (!open_ended_.contains(e) || is_needed_throughout(uses)))) {
      Uses readers;
      std::ranges::copy_if(uses, std::inserter(readers, readers.end()), served);
      std::erase_if(uses, served);
      candidates_.push_back(stage(e, readers));
      test_sides(e);
      add(uses, {static_cast<int>(candidates_.size() - 1)},
          {candidates_.back().guarded, candidates_.back().levels});
    }
    for (const auto& [use, reads] : uses) {
      for (size_t i = 0; i < e->operands.size(); ++i) pass_on(e, i, use, reads);
    }
  }

  void pass_on(Expr e, size_t i, Use use, Reads reads) {
    Expr operand = (*e)[i];
    if (operand->operands.empty() && !forced_.contains(operand) && !in_blocks_.contains(operand))
      return;
    if (is_move(e->op) && i == 1) {
      use.known = after_move(m_, use.known, e);
      if (use.known == Known::Not) return;
      if (e->op == Op::Neighbor) use.path.emplace_back(e->ref, static_cast<int>((*e)[0]->attr));
      if (e->op == Op::Shift && (*e)[0]->is_literal()) use.offsets[e->ref] += (*e)[0]->attr;
      if (e->op != Op::Neighbor && e->ref == m_.vertical && reads.levels) {
        reads.levels = use.known == Known::Fully
                           ? std::optional(*reads.levels + Halo{(*e)[0]->attr, (*e)[0]->attr})
                           : std::nullopt;
      }
    }
    std::erase_if(use.offsets, [&](const auto& offset) {
      return offset.second == 0 || !operand->axes.has(offset.first) ||
             (use.known != Known::Fully && offset.first == m_.vertical);
    });
    if (m_.location(operand->axes) == kNone) use.path.clear();
    if (++count_ > 4 * Module::kMaxNodes) {
      fail_at(e->span, "this expression is read at too many positions",
              "assign a part of it to a field in a statement of its own");
    }
    if (e->guards(i) && reads.levels) reads.levels = levels_in_branch(m_, e, i, *reads.levels);
    add(uses_[operand], std::move(use), {reads.guarded || e->guards(i), reads.levels});
  }

  std::optional<Halo> levels_of(Expr e, const Uses& readers) const {
    if (e->op == Op::Scan) {
      const std::optional<int64_t> lb = known_value(m_, (*e)[0]);
      const std::optional<int64_t> ub = known_value(m_, (*e)[1]);
      if (!lb || !ub) return std::nullopt;
      return Halo{std::clamp(*lb, -kUnbounded, kUnbounded),
                  std::clamp(*ub, -kUnbounded, kUnbounded) - 1};
    }
    std::optional<Halo> all;
    for (const auto& entry : readers) {
      const std::optional<Halo>& own = entry.second.levels;
      if (!own) return std::nullopt;
      all = all.value_or(*own) | *own;
    }
    return all;
  }

  StageReason::Kind reason_for(Expr e, const Uses& readers) const {
    if (e->op == Op::Scan) return StageReason::Kind::Scan;
    if (forced_.contains(e)) return forced_.at(e);
    return readers.size() > 1 ? StageReason::Kind::Reused : StageReason::Kind::Hoisted;
  }

  Candidate stage(Expr e, const Uses& readers) const {
    Candidate made{.node = e, .is_across = across_.contains(e), .levels = levels_of(e, readers)};
    // A field's span is its declaration among the parameters, which is no place to point at.
    made.reason = {reason_for(e, readers), e->op == Op::Field ? Span{} : e->span,
                   std::ssize(readers)};
    if (e->op == Op::Scan && e->ref == m_.vertical) {
      made.column =
          made.levels ? Column{{kZero, *made.levels}} : Column{{{(*e)[0]->id, (*e)[1]->id}, {}}};
    }
    AxisSet relative = e->op == Op::Scan ? e->axes - AxisSet::of(e->ref) : e->axes;
    for (const auto& [use, reads] : readers) {
      const Candidate& reader = candidates_[use.owner];
      made.guarded = made.guarded || reads.guarded;
      made.depth = std::max(made.depth, reader.depth + 1);
      made.readers[use.owner] |=
          !use.offsets.empty() || !use.path.empty() || use.known != Known::Fully;
      if (m_.location(e->axes) != kNone) made.elements.emplace(reader.home, use.path);
      if (e->axes.has(m_.vertical) && e->op != Op::Scan) {
        const int64_t by = use.offsets.contains(m_.vertical) ? use.offsets.at(m_.vertical) : 0;
        for (const auto& [range, halo] : reader.column) {
          Halo& all = made.column.try_emplace(range, halo + Halo{by, by}).first->second;
          all = all | (halo + Halo{by, by});
        }
      }
      for (const AxisId axis : AxisSet(relative)) {
        const auto base = reader.halos.find(axis);
        if (base == reader.halos.end() && m_.axes[axis].kind != AxisKind::Location)
          relative = relative - AxisSet::of(axis);
        if (base == reader.halos.end()) continue;
        const int64_t offset = use.offsets.contains(axis) ? use.offsets.at(axis) : 0;
        const Halo halo = base->second + Halo{offset, offset};
        Halo& all = made.halos.try_emplace(axis, halo).first->second;
        all = all | halo;
      }
    }
    std::erase_if(made.halos, [&](const auto& halo) { return !relative.has(halo.first); });
    const bool shares = made.elements.size() == 1 && made.elements.begin()->second.empty();
    made.home = shares ? made.elements.begin()->first : static_cast<int>(candidates_.size());
    return made;
  }

  Module& m_;
  std::span<const AxisId> loops_;
  const PlanOptions& options_;
  /// The cost of each node with everything below it inlined.
  std::unordered_map<Expr, int> costs_;
  /// The operations that would be in a node's own kernel.
  std::unordered_map<Expr, int> sizes_;
  std::unordered_set<Expr> counted_;
  /// Nodes that call a math function, whose time no wait for memory hides.
  std::unordered_set<Expr> calls_;
  /// Nodes that read a field along the vertical, and not only through a scan.
  std::unordered_set<Expr> reads_columns_;
  /// Nodes that contain an open-ended Iterate, and not only through a scan.
  std::unordered_set<Expr> open_ended_;
  /// The values between scans, if those run across the columns.
  std::unordered_set<Expr> across_;
  /// The axes of the segment.
  AxisSet axes_;
  bool has_scans_ = false;
  /// Nodes with fewer axes than one of their users.
  std::unordered_set<Expr> tops_;
  /// Nodes that get a stage even if they are used only once.
  std::unordered_map<Expr, StageReason::Kind> forced_;
  std::unordered_map<Expr, Uses> uses_;
  /// The sides that each node is confined to, and those of them that each stage tests.
  Sides sides_;
  Sides tested_;
  /// The values that read a color of a field in blocks.
  std::unordered_set<Expr> in_blocks_;
  /// The values on a lattice that combine columns with something that is constant along them.
  std::unordered_set<Expr> weighted_;
  /// The first is the segment itself.
  std::vector<Candidate> candidates_;
  int64_t count_ = 0;
};

}  // namespace

int cost_of(Expr e) {
  switch (e->op) {
    case Op::Literal:
    case Op::Lo:
    case Op::Hi:
    case Op::Shift:
    case Op::Neighbor:
    case Op::Let:
    case Op::Neg: return 0;

    case Op::Iterate: return kCostOfRounds;
    // Keeping NaN and the sign of zero takes several instructions.
    case Op::Min:
    case Op::Max: return is_float(e->dtype) ? 4 : 1;
    case Op::Div:
    case Op::Sqrt: return 8;
    case Op::FloorDiv:
    case Op::Mod:
    case Op::Fmod: return 30;
    default: return is_transcendental(e->op) ? 30 : 1;
  }
}

Known after_move(const Module& module, Known before, Expr move) {
  Expr amount = (*move)[0];
  if (move->op == Op::Neighbor) {
    const bool fixed = amount->is_literal() && amount->attr >= 0 &&
                       amount->attr < module.connectivities[move->ref].width;
    const bool has_rows = !module.axes[module.connectivities[move->ref].from].is_open;
    return fixed && has_rows ? before : Known::Not;
  }
  if (move->op == Op::Shift && !move->data_dependent() && amount->is_literal() &&
      amount->attr >= -kMaxHalo && amount->attr <= kMaxHalo) {
    return before;
  }
  return std::max(before, move->ref == module.vertical ? Known::Horizontally : Known::Not);
}

Stages choose_stages(Module& module, std::span<const Expr> roots, std::span<const AxisId> order,
                     SegmentLevels levels, const PlanOptions& options) {
  return Planner(module, order, options).run(roots, levels);
}

}  // namespace fencil
