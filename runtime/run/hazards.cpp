#include "runtime/run/hazards.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "runtime/run/evaluator.hpp"

namespace fencil {
namespace {

constexpr size_t kMaxAccesses = 512;
constexpr int64_t kMaxOffset = int64_t{1} << 40;

/// How the index of a read along one axis follows from the index being written.
struct Reach {
  enum class Kind : uint8_t {
    Offset,
    Fixed,
    Column,  ///< anywhere, but within a scan, which is finished before its column is written
    Anywhere,
  };
  Kind kind = Kind::Offset;
  int64_t value = 0;
  /// For an Offset, the indices at which the value is used. A choice discards it elsewhere.
  int64_t first = -Range::kLimit;
  int64_t stop = Range::kLimit;

  auto operator<=>(const Reach&) const = default;
};

/// Whether to count only the reads whose values are used, or all that a kernel may make.
enum class Reads : uint8_t { Used, Loaded };

/// An absent axis is read at the index being written.
using Access = std::map<AxisId, Reach>;

Access after_move(Environment& environment, Expr e, Access access) {
  const AxisId axis =
      e->op == Op::Neighbor ? environment.module().connectivities[e->ref].to : e->ref;
  Reach& reach = access[axis];
  if (reach.kind == Reach::Kind::Column) return access;
  const bool known = e->op != Op::Neighbor && (!e->data_dependent() || (*e)[0]->is_literal());
  const int64_t amount = known ? evaluate(environment, (*e)[0]).bits : 0;
  if (!known || amount < -kMaxOffset || amount > kMaxOffset) {
    reach = {Reach::Kind::Anywhere};
  } else if (e->op == Op::At) {
    reach = {Reach::Kind::Fixed, amount};
  } else if (reach.kind != Reach::Kind::Anywhere) {
    reach.value += amount;
    if (reach.first > -Range::kLimit) reach.first += amount;
    if (reach.stop < Range::kLimit) reach.stop += amount;
  }
  if (reach == Reach{}) access.erase(axis);
  return access;
}

/// The ways in which operand `i` of the Where `e` is used, if `e` is used as `access`.
std::vector<Access> on_side(const Module& m, Expr e, size_t i, const Access& access) {
  if (i < 2 || m.axes[e->ref].is_periodic) return {access};
  const Reach reach = access.contains(e->ref) ? access.at(e->ref) : Reach{};
  if (reach.kind != Reach::Kind::Offset || !(*e)[0]->is_literal() || !(*e)[1]->is_literal())
    return {access};
  std::vector<Access> ways;
  const auto add = [&](int64_t first, int64_t stop) {
    const Reach part{reach.kind, reach.value, std::max(reach.first, first),
                     std::min(reach.stop, stop)};
    if (part.first < part.stop) ways.emplace_back(access)[e->ref] = part;
  };
  const auto [lb, ub] = std::pair((*e)[0]->literal().bits, (*e)[1]->literal().bits);
  if (i == 2) {
    add(lb, ub);
  } else {
    add(-Range::kLimit, lb);
    add(ub, Range::kLimit);
  }
  return ways;
}

/// The ways in which a segment reads each of `fields`.
std::map<FieldId, std::set<Access>> accesses_of(Environment& environment, const Segment& segment,
                                                const std::set<FieldId>& fields, Reads counted) {
  std::vector<Expr> roots(segment.outputs.size());
  std::ranges::transform(segment.outputs, roots.begin(), &Output::value);
  const std::vector<Expr> order = topological_order(roots);
  std::unordered_map<Expr, std::set<Access>> at;
  for (Expr e : order) {
    const bool reads = e->op == Op::Field && fields.contains(e->ref);
    if (reads ||
        std::ranges::any_of(e->operands, [&](Expr operand) { return at.contains(operand); }))
      at[e];
  }
  const auto add = [&](Expr e, Access access) {
    const auto found = at.find(e);
    if (found == at.end()) return;
    std::erase_if(access, [&](const auto& entry) { return !e->axes.has(entry.first); });
    if (found->second.size() >= kMaxAccesses) {
      for (const AxisId axis : e->axes) access[axis] = {Reach::Kind::Anywhere};
    }
    found->second.insert(std::move(access));
  };
  for (Expr root : roots) add(root, {});

  std::map<FieldId, std::set<Access>> found;
  for (auto it = order.rbegin(); it != order.rend(); ++it) {
    Expr e = *it;
    if (!at.contains(e)) continue;
    if (e->op == Op::Field) found[e->ref] = at[e];
    for (Access access : at[e]) {
      if (e->op == Op::Scan) access[e->ref] = {Reach::Kind::Column};
      for (size_t i = 0; i < e->operands.size(); ++i) {
        if (is_move(e->op) && i == 1) {
          add((*e)[i], after_move(environment, e, access));
        } else if (e->op != Op::Where || counted == Reads::Loaded) {
          add((*e)[i], access);
        } else {
          for (const Access& way : on_side(environment.module(), e, i, access)) add((*e)[i], way);
        }
      }
    }
  }
  return found;
}

IndexSet indices_read(Environment& environment, FieldId field, const Access& access,
                      const ResolvedSet& reader) {
  IndexSet set;
  for (const AxisId axis : environment.module().fields[field].axes) {
    const Reach reach = access.contains(axis) ? access.at(axis) : Reach{};
    if (reach.kind == Reach::Kind::Offset) {
      Range& range = set.emplace_back(reader.along(axis).shifted(reach.value));
      if (range.dense()) range.lb = std::max(range.lb, reach.first);
      range.ub = std::min(range.ub, reach.stop);
    } else {
      set.push_back(reach.kind == Reach::Kind::Fixed ? Range{reach.value, reach.value + 1}
                                                     : environment.bounds(field, axis));
    }
  }
  return set;
}

bool is_periodic(const Environment& environment, FieldId field, size_t d) {
  const Module& m = environment.module();
  return m.axes[m.fields[field].axes[d]].is_periodic;
}

/// Whether a read of the indices `read` meets one of `written`, which lie in the period. `read`
/// spans at most one period.
bool overlap_around(const Range& read, const Range& written, Period period) {
  const Range first = read.shifted(period.wrap(read.lb) - read.lb);
  return overlap(first, written) || overlap(first.shifted(-period.count), written);
}

Box storage_of(Environment& environment, FieldId field, const IndexSet& set) {
  const Field& memory = environment.field(field);
  if (is_empty(set)) return intersect(memory.bounds(), {memory.bounds().rank});
  Box box = intersect(bounds_of(set), memory.bounds());
  for (int d = 0; d < box.rank; ++d) {
    const bool wraps =
        is_periodic(environment, field, d) && box.extent(d) < set[d].last() + 1 - set[d].lb;
    if (!memory.dimensions[d].numbering && !wraps) continue;
    box.start[d] = memory.dimensions[d].lo;
    box.stop[d] = memory.dimensions[d].hi;
  }
  return box;
}

bool overwrites(Environment& environment, const Statement& statement, const ResolvedSet& writer,
                FieldId field, const IndexSet& read, bool own_elements) {
  return std::ranges::any_of(statement.segments[writer.segment].outputs, [&](const Output& output) {
    if (!environment.field(output.target).overlaps(environment.field(field))) return false;
    if (!environment.field(output.target).is_same_view(environment.field(field))) return true;
    if (own_elements) return false;
    for (size_t d = 0; d < read.size(); ++d) {
      const Range& written = writer.along(environment.module().fields[field].axes[d]);
      const Dimension& dimension = environment.field(field).dimensions[d];
      if (is_periodic(environment, field, d)
              ? !overlap_around(read[d], written, {dimension.lo, dimension.extent()})
              : !overlap(read[d], written))
        return false;
    }
    return true;
  });
}

}  // namespace

std::map<FieldId, Box> find_hazards(Environment& environment, const Statement& statement,
                                    std::span<const ResolvedSet> resolved_sets) {
  if (statement.kind != Statement::Kind::Assign) return {};
  const std::vector<FieldId> targets = targets_of(statement);
  std::set<FieldId> at_risk;
  for (Expr e : topological_order(expressions_of(statement))) {
    const auto shares_memory = [&](FieldId target) {
      return environment.field(target).overlaps(environment.field(e->ref));
    };
    if (e->op == Op::Field && std::ranges::any_of(targets, shares_memory)) at_risk.insert(e->ref);
  }
  if (at_risk.empty()) return {};
  std::vector<std::map<FieldId, std::set<Access>>> accesses;
  accesses.reserve(statement.segments.size());
  for (const Segment& segment : statement.segments)
    accesses.push_back(accesses_of(environment, segment, at_risk, Reads::Used));

  std::map<FieldId, Box> boxes;
  std::set<FieldId> copied;
  for (const ResolvedSet& reader : resolved_sets) {
    for (const auto& [field, ways] : accesses[reader.segment]) {
      for (const Access& access : ways) {
        const IndexSet read = indices_read(environment, field, access, reader);
        const Box box = storage_of(environment, field, read);
        Box& all = boxes.try_emplace(field, box).first->second;
        all = hull(all, box);
        if (is_empty(read)) continue;
        const bool in_place = std::ranges::all_of(access, [](const auto& entry) {
          const Reach& reach = entry.second;
          return reach.kind == Reach::Kind::Column ||
                 (reach.kind == Reach::Kind::Offset && reach.value == 0);
        });
        const auto endangers = [&](const ResolvedSet& writer) {
          // A rank may have one set several times, with windows that do not meet.
          const bool is_same = writer.segment == reader.segment && writer.set == reader.set;
          return overwrites(environment, statement, writer, field, read, in_place && is_same);
        };
        if (!copied.contains(field) && std::ranges::any_of(resolved_sets, endangers))
          copied.insert(field);
      }
    }
  }
  std::erase_if(boxes, [&](const auto& entry) { return !copied.contains(entry.first); });
  return boxes;
}

std::map<FieldId, Box> boxes_loaded(Environment& environment, const Segment& segment,
                                    const ResolvedSet& resolved, const std::set<FieldId>& fields) {
  ResolvedSet dense = resolved;
  const Box window = resolved.window.value_or(bounds_of(resolved.set));
  for (int d = 0; d < window.rank; ++d) dense.set[d] = {window.start[d], window.stop[d]};
  std::map<FieldId, Box> boxes;
  for (const auto& [field, ways] : accesses_of(environment, segment, fields, Reads::Loaded)) {
    Box all{static_cast<int>(environment.field(field).dimensions.size())};
    for (const Access& access : ways) {
      const IndexSet read = indices_read(environment, field, access, dense);
      if (!is_empty(read)) all = hull(all, bounds_of(read));
    }
    Box limits = environment.field(field).bounds();
    for (int d = 0; d < all.rank; ++d) {
      if (!is_periodic(environment, field, d)) continue;
      limits.start[d] = all.start[d];
      limits.stop[d] = all.stop[d];
    }
    boxes[field] = intersect(all, limits);
  }
  return boxes;
}

bool stays_without_hazards(Environment& environment, const Statement& statement,
                           ReadPatterns& reads, std::span<const ResolvedSet> before,
                           std::span<const ResolvedSet> now) {
  if (statement.kind != Statement::Kind::Assign || now.empty()) return true;
  const std::optional<AxisSet> moved = moved_axes(before, now);
  if (!moved) return false;
  // Unless a region stays behind, whether a read meets a write depends only on where the two lie
  // relative to each other.
  const auto has_region = [&](AxisId axis) {
    return std::ranges::any_of(topological_order(expressions_of(statement)),
                               [&](Expr e) { return e->op == Op::Where && e->ref == axis; });
  };
  const auto stays = [&](const AxisRead& read, AxisId axis) {
    const IndexPattern& at = read.indices;
    if (!at.terms.empty() || at.base == IndexPattern::Base::Unknown) return false;
    if (!moved->has(axis)) return true;
    if (at.base != IndexPattern::Base::Position || now.size() > 1) return false;
    const Range& old = before[0].along(axis);
    const Range& range = now[0].along(axis);
    return (at.least == 0 && at.most == 0) ||
           (old.shifted(range.lb - old.lb) == range && !has_region(axis));
  };
  const auto is_safe = [&](FieldId target, FieldId id) {
    if (id != target)
      return !environment.has_aliases() ||
             !environment.field(target).overlaps(environment.field(id));
    return std::ranges::all_of(environment.module().fields[id].axes, [&](AxisId axis) {
      return std::ranges::all_of(reads.along(axis), [&](const AxisRead& read) {
        return read.field != id || stays(read, axis);
      });
    });
  };
  for (const ResolvedSet& resolved : now) {
    for (const Output& output : statement.segments[resolved.segment].outputs) {
      for (const FieldId id : reads.fields()) {
        if (!is_safe(output.target, id)) return false;
      }
    }
  }
  return true;
}

}  // namespace fencil
