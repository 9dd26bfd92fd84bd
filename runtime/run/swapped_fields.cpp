#include "runtime/run/swapped_fields.hpp"

#include <algorithm>

#include "runtime/data/field_copy.hpp"
#include "runtime/data/field_partition.hpp"
#include "runtime/run/evaluator.hpp"
#include "runtime/run/observer.hpp"

namespace fencil {

void SwappedFields::run(const Statement& statement) {
  const FieldId a = statement.target;
  const FieldId b = statement.partner;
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
  if (inside.volume() <= whole.volume() / 2) {
    swap_values(a, b, inside);
    return;
  }
  swap(a, b);
  Box rest = whole;
  for (int d = 0; d < whole.rank; ++d) {
    std::array sides = {rest, rest};
    rest.start[d] = sides[0].stop[d] = inside.start[d];
    rest.stop[d] = sides[1].start[d] = inside.stop[d];
    for (const Box& side : sides) swap_values(a, b, side);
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
    swap_values(id, guest, environment_.field(id).bounds());
    swap(id, guest);
    has_moved = true;
  }
  return has_moved;
}

void SwappedFields::swap_values(FieldId a, FieldId b, const Box& box) {
  if (box.empty()) return;
  constexpr int64_t kElementsPerTile = 1 << 16;
  const ObservedActivity scope(environment_.observer, Activity::Copy);
  const Field& first = environment_.field(a);
  const Field& second = environment_.field(b);
  for (const Field* field : {&first, &second}) {
    if (field->distributed) field->distributed->note_write();
  }
  Work work{intersect(box, first.slice())};
  if (work.bounds.empty()) return;
  const int outermost = first.order()[0];
  work.tile[outermost] =
      1 + kElementsPerTile / (work.bounds.volume() / work.bounds.extent(outermost));
  threads_->run(work, [&](const Box& tile, int /*worker*/) { swap_box(first, second, tile); });
}

}  // namespace fencil
