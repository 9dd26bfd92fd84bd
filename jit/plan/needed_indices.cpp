#include "jit/plan/needed_indices.hpp"

#include <algorithm>

#include "frontend/ir/branches.hpp"
#include "frontend/ir/rewriter.hpp"
#include "frontend/ir/stored_temporaries.hpp"
#include "jit/plan/index_ranges.hpp"
#include "jit/plan/stages.hpp"

namespace fencil {
namespace {

/// No temporary reaches beyond this index, so sums of bounds and small offsets cannot overflow.
constexpr int64_t kFarthestIndex = int64_t{1} << 40;

double count_in(Halo room) { return static_cast<double>(room.size() + 1); }

}  // namespace

double volume_of(const NeededBox& box) {
  double product = 1;
  for (const auto& entry : box) product *= entry.second.expected;
  return product;
}

Expr NeededIndices::folded(Expr e) {
  Rewriter counted(m_, [this](Expr node, Rewriter& self) {
    const bool is_count = node->op == Op::Hi && node->attr == kNone &&
                          m_.axes[node->ref].kind == AxisKind::Location &&
                          !m_.axes[node->ref].is_open;
    return is_count ? m_.integer(count_of_(node->ref)) : self.operands_of(node);
  });
  e = counted(e);
  const std::optional<int64_t> value = e->is_literal() ? e->attr : known_value(m_, e);
  return value ? m_.integer(*value) : e;
}

Expr NeededIndices::clamped(Expr index, Halo room) {
  return m_.apply(Op::Min, m_.apply(Op::Max, folded(index), m_.integer(room.least)),
                  m_.integer(room.most + 1));
}

std::optional<Halo> NeededIndices::known(Extent extent) {
  if (!extent) return std::nullopt;
  Expr lo = folded(extent.lo);
  Expr hi = folded(extent.hi);
  if (!lo->is_literal() || !hi->is_literal() || hi->attr <= lo->attr) return std::nullopt;
  return Halo{lo->attr, hi->attr - 1};
}

Extent NeededIndices::limits_of(Expr e, AxisId axis) {
  Extent all;
  for (Expr limit : limits_(e, axis)) {
    const Extent own = extent_of_limit(m_, limit, axis);
    all = intersect(m_, all, {folded(own.lo), folded(own.hi)});
  }
  return all;
}

Needed NeededIndices::whole(std::optional<Halo> room) {
  if (!room || room->least < -kFarthestIndex || room->most > kFarthestIndex ||
      room->most < room->least)
    return {};
  return {room, {m_.integer(room->least), m_.integer(room->most + 1)}, count_in(*room)};
}

Needed NeededIndices::part_of(std::optional<Halo> room, Extent extent) {
  const Needed all = whole(room);
  if (!all.room) return all;
  const Extent now{clamped(extent.lo, *all.room), clamped(extent.hi, *all.room)};
  if (now.lo->is_literal() && now.hi->is_literal()) return whole(known(now));
  return {all.room, now, all.expected / 2};
}

NeededBox NeededIndices::of_segment(const Segment& segment, bool is_fold) {
  const FieldId target = segment.outputs[0].target;
  const Halos counters = counters_of(m_, segment);
  NeededBox box;
  for (const AxisId axis : AxisSet::of(m_.fields[target].axes) | segment.ranged()) {
    const Axis& along = m_.axes[axis];
    std::optional<Halo> room;
    if (counters.contains(axis)) room = counters.at(axis);
    if (along.kind == AxisKind::Location && !along.is_open) room = {0, count_of_(axis) - 1};
    const AxisRange* range = segment.range(axis);
    box[axis] = range ? part_of(room, {range->lb, range->ub}) : whole(room);
    if (!along.is_periodic) continue;
    // A temporary wraps around its own bounds, so it must have those of the fields that it meets.
    std::vector<Expr> meeting = {m_.field(target)};
    if (is_fold) meeting = {segment.outputs[0].value};
    const Needed period = whole(known(period_of(m_, meeting, axis)));
    const bool is_inside = room && period.room && (*room | *period.room) == *period.room;
    box[axis].room = is_inside && box[axis].room ? period.room : std::nullopt;
  }
  return box;
}

Needed NeededIndices::after_move(Expr move, const NeededBox& box) {
  const AxisId axis = move->op == Op::Neighbor ? m_.connectivities[move->ref].to : move->ref;
  const Axis& along = m_.axes[axis];
  if (along.kind == AxisKind::Location && !along.is_open) return whole({{0, count_of_(axis) - 1}});
  if (along.kind != AxisKind::Cartesian) return {};
  const Needed before = box.contains(axis) ? box.at(axis) : Needed();
  if (along.is_periodic) return move->op == Op::Shift ? whole(before.room) : Needed();

  Expr amount = (*move)[0];
  std::optional<Halo> room = known(limits_of((*move)[1], axis));
  if (before.room && fencil::after_move(m_, Known::Fully, move) == Known::Fully) {
    const Needed moved{
        *before.room + Halo{amount->attr, amount->attr},
        {m_.apply(Op::Add, before.now.lo, amount), m_.apply(Op::Add, before.now.hi, amount)},
        before.expected};
    return room ? narrowed(moved, whole(room).now) : moved;
  }
  if (!room) {
    Halos counters;
    for (const auto& [other, needed] : box) {
      if (needed.room && !m_.axes[other].is_periodic) counters[other] = *needed.room;
    }
    room = IndexRanges(m_, counters)
               .of(move->op == Op::At ? amount : m_.apply(Op::Add, m_.index(axis), amount));
  }
  if (move->op == Op::Shift || !amount->uniform()) return whole(room);
  Needed single = whole(room);
  if (!single.room) return single;
  Expr index = clamped(amount, *single.room);
  single = part_of(room, {index, m_.apply(Op::Add, index, m_.integer(1))});
  single.expected = 1;
  return single;
}

Needed NeededIndices::in_scan(Expr scan, const Needed& outside) {
  IndexRanges ranges(m_);
  const std::optional<Halo> first = ranges.of((*scan)[0]);
  const std::optional<Halo> stop = ranges.of((*scan)[1]);
  if (!first || !stop) return {};
  const Needed levels = part_of({{first->least, stop->most - 1}}, {(*scan)[0], (*scan)[1]});
  return m_.axes[scan->ref].is_periodic && levels.room != outside.room ? Needed() : levels;
}

Needed NeededIndices::narrowed(const Needed& all, Extent extent) {
  if (!all.room || !extent) return all;
  const std::optional<Halo> room =
      known({clamped(extent.lo, *all.room), clamped(extent.hi, *all.room)});
  if (!room || room == all.room) return all;
  const Needed part = part_of(room, all.now);
  return part.room ? part : all;
}

void NeededIndices::narrow_to_branch(Expr choice, size_t i, NeededBox& box) {
  const std::optional<BranchRegion> region = region_of_branch(m_, choice, i);
  if (!region) return;
  Needed& along = box[region->axis];
  if (m_.axes[region->axis].is_periodic || !along.room) return;
  const Extent all = whole(along.room).now;
  const Extent inside{clamped(region->extent.lo, *along.room),
                      clamped(region->extent.hi, *along.room)};
  if (region->is_inside) {
    along = narrowed(along, inside);
  } else if (inside.lo == all.lo || inside.hi == all.hi) {
    along = narrowed(along,
                     inside.lo == all.lo ? Extent{inside.hi, all.hi} : Extent{all.lo, inside.lo});
  }
}

NeededBox NeededIndices::of_operand(Expr e, size_t i, NeededBox box) {
  if (is_move(e->op) && i == 1) {
    const Needed there = after_move(e, box);
    box[e->op == Op::Neighbor ? m_.connectivities[e->ref].to : e->ref] = there;
  } else if (e->op == Op::Scan) {
    box[e->ref] = in_scan(e, box[e->ref]);
  } else if (e->guards(i)) {
    narrow_to_branch(e, i, box);
  }
  NeededBox own;
  for (const AxisId axis : (*e)[i]->axes) own[axis] = box[axis];
  return own;
}

void NeededIndices::join(NeededBox& all, const NeededBox& more) {
  for (auto& [axis, a] : all) {
    const Needed& b = more.at(axis);
    if (!a.room || !b.room || (m_.axes[axis].is_periodic && a.room != b.room)) {
      a = {};
      continue;
    }
    if (a.room == b.room && a.now.lo == b.now.lo && a.now.hi == b.now.hi) continue;
    a.room = *a.room | *b.room;
    a.now = {m_.apply(Op::Min, a.now.lo, b.now.lo), m_.apply(Op::Max, a.now.hi, b.now.hi)};
    a.expected = a.now.lo->is_literal() && a.now.hi->is_literal()
                     ? static_cast<double>(a.now.hi->attr - a.now.lo->attr)
                     : std::min(a.expected + b.expected, count_in(*a.room));
  }
}

}  // namespace fencil
