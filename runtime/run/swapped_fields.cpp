#include "runtime/run/swapped_fields.hpp"

#include <algorithm>

#include "runtime/data/field_copy.hpp"
#include "runtime/data/field_partition.hpp"
#include "runtime/run/evaluator.hpp"
#include "runtime/run/observer.hpp"

namespace fencil {
namespace {

/// Calls `visit` for the parts of `box` that lie between the holes of the field's location.
template <typename Visit>
void for_each_stretch(const Field& field, const Box& box, const Visit& visit) {
  const auto numbered = std::ranges::find_if(
      field.dimensions, [](const Dimension& dimension) { return dimension.numbering != nullptr; });
  if (numbered == field.dimensions.end()) {
    visit(box);
    return;
  }
  const auto d = numbered - field.dimensions.begin();
  const std::vector<int32_t>& numbers = numbered->numbering->number;
  for (Box part = box; part.start[d] < box.stop[d]; part.start[d] = part.stop[d] + 1) {
    part.stop[d] = part.start[d];
    while (part.stop[d] < box.stop[d] && numbers[part.stop[d]] >= 0) ++part.stop[d];
    if (part.extent(static_cast<int>(d)) > 0) visit(part);
  }
}

}  // namespace

void SwappedFields::run(const Statement& statement, const Statement* cause, Backlog* backlog) {
  const FieldId a = statement.target;
  const FieldId b = statement.partner;
  if (environment_.observer) causes_[a] = causes_[b] = cause;
  if (statement.ranges.empty()) {
    swap(a, b);
    return;
  }
  const std::vector<AxisId>& axes = environment_.module().fields[a].axes;
  const Box whole = environment_.field(a).bounds();
  Box inside = whole;
  for (const AxisRange& range : statement.ranges) {
    const int d = dimension_of(axes, range.axis);
    inside.start[d] = std::max(whole.start[d], evaluate(environment_, range.lb).bits);
    inside.stop[d] = std::min(whole.stop[d], evaluate(environment_, range.ub).bits);
  }
  const auto move = [&](const Box& box) {
    const Transfer::Kind kind = is_spare(b) ? Transfer::Kind::Copy : Transfer::Kind::Exchange;
    if (box.empty()) return;
    backlog ? backlog->add(statement, transfer_of(kind, a, b, box))
            : move_values(kind, a, b, box, cause);
  };
  if (inside.volume() <= whole.volume() / 2) {
    move(inside);
    return;
  }
  swap(a, b);
  Box rest = whole;
  for (int d = 0; d < whole.rank; ++d) {
    std::array sides = {rest, rest};
    rest.start[d] = sides[0].stop[d] = inside.start[d];
    rest.stop[d] = sides[1].start[d] = inside.stop[d];
    for (const Box& side : sides) move(side);
  }
}

void SwappedFields::swap(FieldId a, FieldId b) {
  std::swap(hosts_.try_emplace(a, a).first->second, hosts_.try_emplace(b, b).first->second);
  environment_.swap(a, b);
}

bool SwappedFields::restore() {
  bool has_moved = false;
  for (const auto& [id, host] : hosts_) {
    if (host == id || environment_.module().fields[id].role != FieldRole::Parameter) continue;
    const FieldId guest =
        std::ranges::find(hosts_, id, &std::pair<const FieldId, FieldId>::second)->first;
    move_values(is_spare(guest) ? Transfer::Kind::Copy : Transfer::Kind::Exchange, guest, id,
                environment_.field(id).bounds(), causes_[id]);
    swap(id, guest);
    has_moved = true;
  }
  return has_moved;
}

Transfer SwappedFields::transfer_of(Transfer::Kind kind, FieldId to, FieldId from, const Box& box) {
  const Field& target = environment_.field(to);
  return {kind, &target, target.data, environment_.field(from).data, box};
}

void SwappedFields::move_values(Transfer::Kind kind, FieldId to, FieldId from, const Box& box,
                                const Statement* cause) {
  constexpr int64_t kElementsPerTile = 1 << 16;
  const ObservedActivity scope(environment_.observer, Activity::Copy, cause);
  const Field& first = environment_.field(to);
  const Field& second = environment_.field(from);
  for (const Field* field : {&first, &second}) {
    if (field->distributed) field->distributed->note_write();
  }
  const Transfer transfer = transfer_of(kind, to, from, intersect(box, first.slice()));
  const auto move = [&](const Box& tile, int /*worker*/) {
    for_each_stretch(first, tile, [&](const Box& part) {
      if (!first.distributed) {
        transfer.run(part);
      } else {
        kind == Transfer::Kind::Copy ? copy_box(first, second, part)
                                     : swap_box(first, second, part);
      }
    });
  };
  if (transfer.box.volume() <= kElementsPerTile) {
    move(transfer.box, 0);
    return;
  }
  Work work{transfer.box};
  const int outermost = first.order()[0];
  work.tile[outermost] =
      1 + kElementsPerTile / (work.bounds.volume() / work.bounds.extent(outermost));
  threads_->run(work, std::cref(move));
}

}  // namespace fencil
