#include "runtime/run/bounds.hpp"

#include <algorithm>
#include <unordered_map>

#include <set>
#include "runtime/run/evaluator.hpp"

namespace fencil {
namespace {

/// Beyond this many different needs of one value, only their hull is followed, and not into
/// concat_where.
constexpr size_t kMaxNeeds = 256;
/// An index that lies outside every field, and to which an offset can be added without overflow.
constexpr int64_t kFar = Range::kLimit / 2;

/// Indices along one axis, of which `first` and `last` are certain to be read.
struct Interval {
  int64_t first = 0;
  int64_t last = 0;
  /// The indices between the two that are read too, if they are known.
  std::optional<Range> pattern;

  bool operator==(const Interval&) const = default;
};

/// Where a value is certain to be needed. An axis is absent if its index depends on data.
struct Need {
  std::map<AxisId, Interval> along;
  /// The last move on the way to the value, which an error points at.
  Span span;
};

Interval interval_of(const Range& range) { return {range.lb, range.last(), range}; }

/// An index that has reached kFar stays there, so that two huge, clamped offsets cannot cancel.
int64_t moved(int64_t index, int64_t offset) {
  if (index <= -kFar || index >= kFar) return index;
  return std::clamp(index + std::clamp(offset, -2 * kFar, 2 * kFar), -kFar, kFar);
}

class Checker {
 public:
  explicit Checker(Environment& environment)
      : environment_(environment), m_(environment.module()) {}

  void run(const Statement& statement, std::span<const ResolvedSet> resolved_sets) {
    std::vector<Expr> roots = expressions_of(statement);
    const std::vector<Expr> order = topological_order(roots);
    for (Expr e : order) {
      const bool divides = e->op == Op::Where || (e->op == Op::At && e->data_dependent());
      if (e->op == Op::Let || e->op == Op::Scan || e->op == Op::Iterate)
        data_variables_.insert(e->variable());
      selective_[e] = divides || std::ranges::any_of(e->operands, [&](Expr operand) {
                        return selective_[operand];
                      });
    }
    Statement controls = {
        .segments = statement.segments, .value = statement.value, .ranges = statement.ranges};
    for (Segment& segment : controls.segments) segment.outputs.clear();
    for (Expr e : expressions_of(controls)) add(e, {{}, statement.span});
    for (const ResolvedSet& resolved : resolved_sets) {
      Need need{{}, statement.span};
      for (const AxisId axis : resolved.axes) need.along[axis] = interval_of(resolved.along(axis));
      for (const Output& output : statement.segments[resolved.segment].outputs)
        add(output.value, {need.along, output.span ? output.span : need.span});
    }
    for (auto e = order.rbegin(); e != order.rend(); ++e) {
      auto entry = needs_.extract(*e);
      for (size_t n = 0; entry && n < entry.mapped().size(); ++n) visit(*e, entry.mapped()[n]);
    }
  }

 private:
  int64_t integer(Expr e) { return evaluate(environment_, e).bits; }

  void add(Expr e, Need need) {
    if (e->is_literal()) return;
    std::erase_if(need.along, [&](const auto& entry) { return !e->axes.has(entry.first); });
    std::vector<Need>& needs = needs_[e];
    if (e->op == Op::Field) {
      check_field(e, need);
    } else if (needs.empty() || (selective_[e] && needs.size() < kMaxNeeds)) {
      if (std::ranges::count(needs, need.along, &Need::along) == 0)
        needs.push_back(std::move(need));
    } else {
      // Below here each axis is checked alone, so only the extremes matter.
      for (auto& entry : needs.back().along) entry.second.pattern.reset();
      for (const auto& [axis, interval] : need.along) {
        Interval& all = needs.back().along.try_emplace(axis, interval).first->second;
        all = {std::min(all.first, interval.first), std::max(all.last, interval.last)};
      }
    }
  }

  void require(const Need& need, AxisId axis, Range has, const std::string& what,
               const char* remedy) const {
    const auto found = need.along.find(axis);
    if (found == need.along.end() || (found->second.first >= has.lb && found->second.last < has.ub))
      return;
    const Interval& needed = found->second;
    const std::string wanted = needed.first <= -kFar || needed.last >= kFar
                                   ? "an index far beyond that"
                                   : describe(m_, axis, needed.first, needed.last + 1);
    fail_at(need.span,
            fmt::format("{} has {}, but this needs {}", what, describe(m_, axis, has.lb, has.ub),
                        wanted),
            remedy);
  }

  void check_rows(Expr e, Need need) {
    const Connectivity& link = m_.connectivities[e->ref];
    const Run rows = environment_.topology().present_rows(request_for(m_, e->ref),
                                                          environment_.count(link.from));
    if (e->span) need.span = e->span;
    require(need, link.from, {rows.start, rows.stop}, "the table of " + link.name,
            "make the index set smaller, or guard the read with `concat_where`");
  }

  /// The elements that a move is certain to reach, as far as a partial field may lack them.
  std::optional<Interval> neighbors_reached(Expr e, const Need& need) {
    const Connectivity& link = m_.connectivities[e->ref];
    const auto rows = need.along.find(link.from);
    Expr slot = (*e)[0];
    const bool is_any_slot = slot->op == Op::Var && !data_variables_.contains(slot->ref);
    if (rows == need.along.end() || !rows->second.pattern ||
        (!slot->is_literal() && !is_any_slot) ||
        std::ranges::none_of(m_.fields, &FieldDecl::is_partial))
      return std::nullopt;
    const Links links = environment_.links(e->ref);
    const Range& pattern = *rows->second.pattern;
    Interval reached{kFar, -1};
    for (int64_t row = rows->second.first; row <= rows->second.last;
         row = pattern.first_from(row + 1)) {
      for (int s = 0; s < link.width; ++s) {
        const int64_t entry = is_any_slot || slot->is(s) ? links.table.neighbor(row, s) : -1;
        if (entry >= 0) reached = {std::min(reached.first, entry), std::max(reached.last, entry)};
      }
    }
    return reached.last < 0 ? std::nullopt : std::optional(reached);
  }

  void check_field(Expr e, const Need& need) {
    const FieldDecl& field = m_.fields[e->ref];
    const std::string& name =
        field.role == FieldRole::Snapshot ? m_.fields[field.of].name : field.name;
    for (const AxisId axis : e->axes) {
      require(
          need, axis, environment_.bounds(e->ref, axis), "`" + name + "`",
          field.role == FieldRole::Temporary
              ? "make the index set smaller, or guard the read with `concat_where`; a temporary "
                "has the range that the parameters share unless its declaration gives one"
              : "make the index set or the range smaller, or guard the read with `concat_where`");
    }
  }

  void visit(Expr e, const Need& need) {
    if (e->op == Op::Where) {
      visit_where(e, need);
    } else if (e->op == Op::Scan) {
      visit_scan(e, need);
    } else if (is_move(e->op)) {
      add((*e)[0], need);
      add((*e)[1], after_move(e, need));
    } else {
      for (size_t i = 0; i < e->operands.size() && !e->guards(i); ++i) add((*e)[i], need);
    }
  }

  Need after_move(Expr e, Need need) {
    if (e->op == Op::Neighbor) {
      check_rows(e, need);
      const std::optional<Interval> reached = neighbors_reached(e, need);
      need.along.erase(m_.connectivities[e->ref].to);
      if (reached) need.along[m_.connectivities[e->ref].to] = *reached;
      if (reached && e->span) need.span = e->span;
      return need;
    }
    const AxisId axis = e->ref;
    if (e->span) need.span = e->span;
    // Only some engines find out that an index which was written to vary is the same everywhere.
    const bool is_simplified = e->data_dependent() && (*e)[0]->uniform();
    if (is_simplified ||
        (m_.axes[axis].is_periodic && (e->op == Op::Shift || e->data_dependent()))) {
      need.along.erase(axis);
      return need;
    }
    AxisSet used;
    const std::optional<Interval> amount = range_of((*e)[0], need, used);
    for (const AxisId source : used) need.along[source].pattern.reset();
    if (!amount || (e->op == Op::Shift && (!need.along.contains(axis) || used.has(axis)))) {
      need.along.erase(axis);
    } else if (e->op == Op::At) {
      need.along[axis] = *amount;
    } else {
      Interval& at = need.along[axis];
      const bool exact = at.pattern && used.empty() && std::abs(amount->first) < kFar / 4 &&
                         std::abs(at.pattern->lb) < kFar;
      at = {moved(at.first, amount->first), moved(at.last, amount->last),
            exact ? std::optional(at.pattern->shifted(amount->first)) : std::nullopt};
    }
    if (m_.axes[axis].kind == AxisKind::Location && !m_.axes[axis].is_open) {
      require(need, axis, {0, environment_.count(axis)}, "the mesh", "elements count from 0");
    }
    return need;
  }

  /// The extremes of an index, if it is monotonic in indices that each occur once, so that both are
  /// reached.
  std::optional<Interval> range_of(Expr e, const Need& need, AxisSet& used) {
    if (e->uniform()) {
      const int64_t value = moved(0, integer(e));
      return Interval{value, value, Range{value, value + 1}};
    }
    if (e->op == Op::Index) {
      if (used.has(e->ref) || !need.along.contains(e->ref)) return std::nullopt;
      used |= AxisSet::of(e->ref);
      return Interval{need.along.at(e->ref).first, need.along.at(e->ref).last};
    }
    const bool divides = (e->op == Op::Div || e->op == Op::FloorDiv) && (*e)[1]->uniform();
    constexpr std::array monotonic = {Op::Add, Op::Sub, Op::Mul, Op::Neg, Op::Min, Op::Max};
    if (e->dtype != DType::Int64 || e->depth > 64 ||
        (!divides && std::ranges::count(monotonic, e->op) == 0))
      return std::nullopt;
    const std::optional<Interval> a = range_of((*e)[0], need, used);
    const std::optional<Interval> b = e->op == Op::Neg ? a : range_of((*e)[1], need, used);
    if (!a || !b) return std::nullopt;
    Interval all{kFar, -kFar};
    for (const int64_t x : {a->first, a->last}) {
      for (const int64_t y : {b->first, b->last}) {
        int64_t product = 0;
        if (std::max(std::abs(x), std::abs(y)) >= kFar ||
            (e->op == Op::Mul && __builtin_mul_overflow(x, y, &product)))
          return std::nullopt;
        const int64_t corner = moved(0, apply(e->op, {DType::Int64, x}, {DType::Int64, y}).bits);
        all = {std::min(all.first, corner), std::max(all.last, corner)};
      }
    }
    return all;
  }

  void visit_where(Expr e, const Need& need) {
    add((*e)[0], need);
    add((*e)[1], need);
    const auto found = need.along.find(e->ref);
    if (found == need.along.end() || !found->second.pattern) return;
    const Interval& whole = found->second;
    const int64_t lb = moved(0, integer((*e)[0]));
    const int64_t ub = std::max(lb, moved(0, integer((*e)[1])));
    for (const auto& [from, to, branch] :
         {std::tuple(-kFar, lb, 3), std::tuple(lb, ub, 2), std::tuple(ub, kFar, 3)}) {
      Range side = *whole.pattern;
      side.ub = std::min(to, whole.last + 1);
      const int64_t first = side.empty() ? side.ub : side.first_from(std::max(from, whole.first));
      if (first >= side.ub) continue;
      Need part = need;
      part.along[e->ref] = {first, side.last(), side};
      add((*e)[branch], std::move(part));
    }
  }

  void visit_scan(Expr e, Need need) {
    const Range levels{moved(0, integer((*e)[0])), moved(0, integer((*e)[1]))};
    const Span reader = std::exchange(need.span, e->span);
    require(need, e->ref, levels, "this scan",
            "assign only those levels, or give the scan a range as its fourth argument");
    need.span = reader;
    add((*e)[0], need);
    add((*e)[1], need);
    if (levels.empty()) return;
    need.along[e->ref] = interval_of(levels);
    for (Expr operand : std::span(e->operands).subspan(2)) add(operand, need);
  }

  Environment& environment_;
  const Module& m_;
  /// Whether what is read below a node depends on more than the extremes of where it is needed.
  std::unordered_map<Expr, bool> selective_;
  std::unordered_map<Expr, std::vector<Need>> needs_;
  /// The variables of Let nodes and the states of loops. Any other slot variable belongs to a
  /// reduction over all slots.
  std::set<int> data_variables_;
};

}  // namespace

void check_bounds(Environment& environment, const Statement& statement,
                  std::span<const ResolvedSet> resolved_sets) {
  Checker(environment).run(statement, resolved_sets);
}

}  // namespace fencil
